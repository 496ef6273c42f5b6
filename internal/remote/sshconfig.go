package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxIncludeDepth = 16

// configReader applies ssh_config(5) files to one host. The libraries for this refuse a whole file
// for a Match block, such as the one that Red Hat ships, and "ssh -G" needs ssh and ignores $HOME.
type configReader struct {
	alias    string
	settings settings

	final, wantsFinal bool // ssh reads the files a second time if it meets "Match final"
}

// read applies the file given with -F, or else the user's and the system's.
func (r *configReader) read(ctx context.Context, chosen, systemFile string) error {
	userDir := filepath.Join(homeDir(), ".ssh")
	pass := func() error {
		switch chosen {
		case "none":
			return nil
		case "":
			if err := r.readIfPresent(ctx, filepath.Join(userDir, "config"), userDir, 0); err != nil {
				return err
			}
			return r.readIfPresent(ctx, systemFile, filepath.Dir(systemFile), 0)
		}
		return r.readFile(ctx, expandHome(chosen), userDir, 0)
	}
	if err := pass(); err != nil || !r.wantsFinal {
		return err
	}
	r.settings.add(setting{"HostName", quote(r.alias), "the inventory"}) // settled by the first pass
	r.final = true
	return pass()
}

func (r *configReader) readIfPresent(ctx context.Context, file, includeDir string, depth int) error {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return r.readFile(ctx, file, includeDir, depth)
}

func (r *configReader) readFile(ctx context.Context, file, includeDir string, depth int) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return unreachable("Check the path and its permissions.", "cannot read the SSH configuration: %w", err)
	}
	active := true
	for i, line := range strings.Split(string(data), "\n") {
		s := parseSetting(line, fmt.Sprintf("%s:%d", file, i+1))
		switch key := s.key(); {
		case key == "host":
			active, err = r.matchesHost(s)
		case key == "match":
			active, err = r.matches(ctx, s)
		case !active:
		case key == "include":
			err = r.include(ctx, s, includeDir, depth)
		case key == "proxycommand":
			r.settings.add(s) // its text is for a shell to split
		case slices.Contains(honouredOptions, key), slices.Contains(weightyOptions, key):
			_, err = s.words()
			r.settings.add(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *configReader) include(ctx context.Context, s setting, includeDir string, depth int) error {
	if depth == maxIncludeDepth {
		return s.invalid(errors.New("the files include each other"))
	}
	patterns, err := s.words()
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		if pattern = expandHome(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(includeDir, pattern)
		}
		files, err := filepath.Glob(pattern)
		if err != nil {
			return s.invalid(err)
		}
		for _, file := range files {
			// Unlike a shell's, Go's * matches dot-files, such as an editor's copies.
			hidden := strings.HasPrefix(filepath.Base(file), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if info, err := os.Stat(file); err != nil || info.IsDir() || hidden {
				continue
			}
			if err := r.readFile(ctx, file, includeDir, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *configReader) matchesHost(s setting) (bool, error) {
	patterns, err := s.words()
	if r.final {
		return matchesPatterns(r.tokens().hostname, patterns), err
	}
	return matchesPatterns(r.alias, patterns), err
}

// matches evaluates a Match line. A criterion that it cannot check is an error, unless another
// criterion rules the block out.
func (r *configReader) matches(ctx context.Context, s setting) (bool, error) {
	words, err := s.words()
	if err != nil {
		return false, err
	}
	all, unknown := true, ""
	for len(words) > 0 {
		criterion, value, joined := strings.Cut(words[0], "=")
		criterion, negated := strings.CutPrefix(strings.ToLower(criterion), "!")
		words = words[1:]
		if !joined && !slices.Contains([]string{"all", "final", "canonical"}, criterion) {
			if len(words) == 0 {
				return false, s.invalid(fmt.Errorf("%s needs a value", criterion))
			}
			value, words = words[0], words[1:]
		}
		if criterion == "exec" && !all {
			continue
		}
		holds, err := r.holds(ctx, criterion, value)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
			unknown = criterion
		case err != nil:
			return false, s.invalid(err)
		case holds == negated:
			all = false
		}
	}
	if all && unknown != "" {
		return false, setting{keyword: "Match " + unknown, origin: s.origin}.unsupported()
	}
	return all, nil
}

func (r *configReader) holds(ctx context.Context, criterion, value string) (bool, error) {
	t, patterns := r.tokens(), strings.Split(value, ",")
	switch criterion {
	case "all":
		return true, nil
	case "final":
		r.wantsFinal = true
		return r.final, nil
	case "canonical":
		return r.final, nil
	case "host":
		return matchesPatterns(t.hostname, patterns), nil
	case "originalhost":
		return matchesPatterns(r.alias, patterns), nil
	case "user":
		return matchesPatterns(t.user, patterns), nil
	case "localuser":
		return matchesPatterns(localUser(), patterns), nil
	case "exec":
		command, err := t.expandCommand(value)
		return err == nil && exec.CommandContext(ctx, "/bin/sh", "-c", command).Run() == nil, err
	}
	return false, errors.ErrUnsupported
}

// tokens describes the host by the settings obtained so far.
func (r *configReader) tokens() tokens {
	hostname := strings.NewReplacer("%h", r.alias, "%%", "%").Replace(r.settings.word("hostname"))
	return tokens{
		alias:        r.alias,
		hostname:     cmp.Or(hostname, r.alias),
		port:         cmp.Or(r.settings.word("port"), "22"),
		user:         cmp.Or(r.settings.word("user"), localUser()),
		hostKeyAlias: r.settings.word("hostkeyalias"),
	}
}

// matchesPatterns reports whether name fits some pattern, and none that starts with "!".
func matchesPatterns(name string, patterns []string) bool {
	onlyWildcards := strings.NewReplacer(`\`, `\\`, `[`, `\[`)
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if fits, _ := path.Match(onlyWildcards.Replace(strings.ToLower(pattern)), strings.ToLower(name)); fits {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}
