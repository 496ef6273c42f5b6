package rhel7

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// option matches a program with one of the options, within one command.
func option(program, options string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s(|;&'"])(` + program + `)( [^|;&)\n]*)? (` + options + `)($|[\s=)])`)
}

// tooNew has, for each version that RHEL 7 ships, what came later, with an example.
var tooNew = []struct {
	version string
	pattern *regexp.Regexp
	example string
}{
	{"bash 4.2", option("mapfile|readarray", "-d"), `mapfile -t -d '' all`},
	{"bash 4.2", option("wait|local|declare", "-n"), `local -n ref=$1`},
	{"bash 4.2", regexp.MustCompile(`\$\{[^}]+@[QEPAaUuLK]\}`), `echo "${1@Q}"`},
	{"bash 4.2", regexp.MustCompile(`\b(EPOCHSECONDS|EPOCHREALTIME|SRANDOM|inherit_errexit)\b`), `now=$EPOCHSECONDS`},
	{"coreutils 8.22", regexp.MustCompile(`(?m)(^\s*|[;&|] )sync (-[-df]|["$/])`), `mv a b; sync -f "$1"`},
	{"coreutils 8.22", option("head|tail|cut|paste", "-z|--zero-terminated"), `head -z -n 1`},
	{"coreutils 8.22", option("env", "-C|-S|--chdir"), `env -C / ls`},
	{"coreutils 8.22", option("sha256sum|md5sum", "--ignore-missing|-z"), `sha256sum -c --ignore-missing`},
	{"coreutils 8.22", option("dd", "status=progress"), `dd if=a status=progress`},
	{"coreutils 8.22", option("rm", "--preserve-root=all"), `rm -rf --preserve-root=all a`},
	{"coreutils 8.22", option("mv", "--exchange|--no-copy|--update=[a-z-]+"), `mv -T --exchange a b`},
	{"util-linux 2.23", option("lsblk|findmnt|wipefs", "-J|--json"), `lsblk --json`},
	{"util-linux 2.23", option("wipefs", "--output|--noheadings"), `wipefs --noheadings /dev/a`},
	{"util-linux 2.23", option("findmnt", "--mountpoint|--real"), `findmnt --mountpoint /`},
	{"util-linux 2.23", option("umount", "-q|--quiet|-N|--namespace"), `umount --lazy --quiet a`},
	{"util-linux 2.23", option("flock", "-F|--no-fork|--verbose"), `flock -n --no-fork a true`},
	{"util-linux 2.23", option("setsid", "-f|--fork"), `setsid -f sleep 1`},
	{
		"systemd 219", option("systemctl", "--value|--wait|-P|--timestamp|revert|NRestarts|InvocationID"),
		`$(systemctl show -p MainPID --value a)`,
	},
	{"systemd 219", option("journalctl", "--grep|-g|--no-hostname|--output-fields|--sync|--rotate"), `journalctl -u a --grep b`},
	{"systemd 219", option("timedatectl", "show|timesync-status"), `timedatectl show`},
	{"systemd 219", option("systemd-run", "--wait|--pipe|--collect"), `systemd-run --collect a`},
	{"iproute 4.11", option("ip", "-j|-json"), `ip -4 -j route`},
	{
		"yum 3.4", option("yum", "--refresh|--best|--nobest|--allowerasing|--repo|--repofrompath|--noautoremove|repoquery"),
		`yum -y --refresh install a`,
	},
	{"docker 1.13", option("docker", "--platform|--until|--password-stdin|--mount"), `docker logs --until 1m a`},
	{"docker 1.13", option("docker pull", "-q|--quiet"), `docker pull -q a`},
	{"crictl 1.11", option("crictl ps", "--name|--namespace|--image"), `crictl ps --quiet --name a`},
	{"crictl 1.11", option("crictl (rm|rmp|stop|stopp)", "-f|--force|-a|--all"), `crictl rmp --force a`},
	{
		"curl 7.29", option("curl", "--retry-connrefused|--retry-all-errors|--fail-with-body|--no-progress-meter"),
		`curl --retry 3 --retry-connrefused a`,
	},
	{"openssl 1.0.2", option("openssl", "-addext|-ext|-pbkdf2"), `openssl x509 -noout -ext subjectAltName`},
	{"tar 1.26", option("tar", "--sort|--zstd|--one-top-level|--verbatim-files-from"), `tar --sort=name -c a`},
}

func TestEachPatternFindsItsExample(t *testing.T) {
	for _, lacking := range tooNew {
		if !lacking.pattern.MatchString(lacking.example) {
			t.Errorf("%s misses %s", lacking.pattern, lacking.example)
		}
	}
}

// scriptsIn gives a shell file whole, and of a Go file every string, since a short script may be in either kind of quotes.
func scriptsIn(name string, content []byte) (scripts []string) {
	switch {
	case path.Ext(name) == ".sh", path.Ext(name) == ".bash":
		return []string{string(content)}
	case path.Ext(name) != ".go", strings.HasSuffix(name, "_test.go"):
		return nil
	}
	var source scanner.Scanner
	source.Init(token.NewFileSet().AddFile(name, -1, len(content)), content, nil, 0)
	for _, kind, text := source.Scan(); kind != token.EOF; _, kind, text = source.Scan() {
		if script, err := strconv.Unquote(text); kind == token.STRING && err == nil {
			scripts = append(scripts, script)
		}
	}
	return scripts
}

func TestScriptsAreFoundInBothKindsOfQuotes(t *testing.T) {
	if got := scriptsIn("a.go", []byte("const a, b = `one`, \"two\\nthree\" // \"four\"")); !slices.Equal(got, []string{"one", "two\nthree"}) {
		t.Errorf("%q", got)
	}
}

var comment = regexp.MustCompile(`(?m)^\s*#.*`)

func TestScriptsUseNothingNewerThanRHEL7(t *testing.T) {
	repository, seen := os.DirFS("../.."), 0
	judge := func(name string, entry fs.DirEntry, err error) error {
		if name == "internal/lab" || path.Base(name) == "testdata" {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(repository, name)
		for _, script := range scriptsIn(name, content) {
			seen++
			script = comment.ReplaceAllString(script, "")
			for _, lacking := range tooNew {
				if found := lacking.pattern.FindString(script); found != "" {
					t.Errorf("%s: %s does not have %q", name, lacking.version, strings.TrimSpace(found))
				}
			}
		}
		return err
	}
	for _, directory := range []string{"internal", "phases"} {
		if err := fs.WalkDir(repository, directory, judge); err != nil {
			t.Fatal(err)
		}
	}
	if seen < 100 {
		t.Errorf("only %d scripts were found", seen)
	}
}
