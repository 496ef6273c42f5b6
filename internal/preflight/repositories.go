package preflight

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/render"
)

const (
	yumConf   = "/etc/yum.conf"
	reposDir  = "/etc/yum.repos.d"
	repoFix   = "Correct or disable the repository."
	noneProxy = "_none_"
)

// repository is an enabled one, with the settings of yum.conf that it inherits.
type repository struct {
	id, file string
	// sources are its base URLs and mirror lists.
	sources []string
	proxy   string
	// keys are the URLs of those that sign its packages.
	keys []string
	// optional is true if yum may go on without it.
	optional bool
}

// plannedFiles are those of /etc/yum.repos.d as the run will leave them.
func plannedFiles(ctx context.Context, s Subject) ([]hostFile, error) {
	files, err := s.readDirectory(ctx, reposDir, "*.repo")
	for i, file := range files {
		if slices.Contains(s.Found.RetiredRepositories, file.path) {
			files[i].text = string(render.OnVault([]byte(file.text), s.Found.Architecture))
		}
	}
	for _, planned := range s.Host.PlannedRepositories() {
		file := hostFile{reposDir + "/" + planned.File + ".repo", string(render.Repository(planned))}
		if i := slices.IndexFunc(files, func(f hostFile) bool { return f.path == file.path }); i < 0 {
			files = append(files, file)
		} else if !planned.Default {
			files[i] = file
		}
	}
	return files, err
}

// readRepositories are those that the files enable.
func readRepositories(ctx context.Context, s Subject, files []hostFile) ([]repository, error) {
	conf, err := s.Exec.ReadFile(ctx, yumConf)
	main := iniSections(string(conf))["main"]
	var enabled []repository
	for _, file := range files {
		sections := iniSections(file.text)
		for _, id := range slices.Sorted(maps.Keys(sections)) {
			settings := sections[id]
			if isNo(settings["enabled"]) {
				continue
			}
			proxy, ownProxy := settings["proxy"]
			if !ownProxy {
				proxy = cmp.Or(main["proxy"], plannedProxy(s, settings["baseurl"]))
			}
			enabled = append(enabled, repository{
				id: id, file: file.path, keys: signingKeys(settings, main), proxy: strings.TrimPrefix(proxy, noneProxy),
				sources: strings.Fields(strings.ReplaceAll(settings["baseurl"], ",", " ") + " " + settings["mirrorlist"] + " " + settings["metalink"]),
				// Without yum.conf it is dnf, whose settings are elsewhere.
				optional: conf == nil || !isNo(cmp.Or(settings["skip_if_unavailable"], main["skip_if_unavailable"], "0")),
			})
		}
	}
	return enabled, err
}

// awaitsSubscription is true until subscription-manager has enabled a repository of the product.
func awaitsSubscription(s Subject, enabled []repository) bool {
	return s.Host.PlannedSubscription() != nil && !slices.ContainsFunc(enabled, func(r repository) bool {
		return r.file == reposDir+"/redhat.repo" && strings.Contains(r.id, "-ose-3.11")
	})
}

// plannedProxy is the inventory's, which yum finds in its environment.
func plannedProxy(s Subject, source string) string {
	planned := s.Cluster.ProxyOf(s.Host)
	target, err := url.Parse(source)
	if err != nil || !planned.IsSet() {
		return ""
	}
	if through, _ := (&httpproxy.Config{
		HTTPProxy: planned.HTTP, HTTPSProxy: planned.HTTPS, NoProxy: planned.NoProxy(),
	}).ProxyFunc()(target); through != nil {
		return through.String()
	}
	return ""
}

func iniSections(text string) map[string]map[string]string {
	sections := map[string]map[string]string{}
	section, key := map[string]string{}, ""
	for line := range strings.Lines(text) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case line[0] == '[':
			section = map[string]string{}
			sections[strings.Trim(trimmed, "[]")] = section
		case line[0] == ' ' || line[0] == '\t':
			section[key] += " " + trimmed
		default:
			name, value, _ := strings.Cut(trimmed, "=")
			key = strings.TrimSpace(name)
			section[key] = strings.TrimSpace(value)
		}
	}
	return sections
}

// firstHop is the one server without which yum cannot read the repository, if there is one.
func (r repository) firstHop() string {
	if r.optional || len(r.sources) != 1 || !strings.HasPrefix(r.sources[0], "http") {
		return ""
	}
	target, err := url.Parse(cmp.Or(r.proxy, r.sources[0]))
	// Without a port, curl has its own idea of a proxy's.
	if err != nil || target.Hostname() == "" || r.proxy != "" && target.Port() == "" {
		return ""
	}
	return net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme]))
}

// repositoriesAnswer finds a server that drops connections, on which yum would
// spend minutes. Any other failure is quick, and is left to yum and its plugins.
func repositoriesAnswer(ctx context.Context, s Subject, repositories []repository) error {
	users := map[string][]repository{}
	for _, r := range repositories {
		if hop := r.firstHop(); hop != "" {
			users[hop] = append(users[hop], r)
		}
	}
	return errors.Join(parallel.Each(parallel.All, slices.Sorted(maps.Keys(users)), func(_ int, hop string) error {
		return serverAnswers(ctx, s, hop, users[hop])
	})...)
}

func serverAnswers(ctx context.Context, s Subject, hop string, users []repository) error {
	name, port, _ := net.SplitHostPort(hop)
	what, fix := "the server", "Check that the host can reach that server, or disable the repository."
	if users[0].proxy != "" {
		what, fix = "the proxy", yumProxyFix
	}
	found, err := s.resolveAsHost(ctx, name)
	if found.silent {
		return Refusal("Check the name servers in /etc/resolv.conf.", "repository %s: timed out: cannot resolve %s: %s", idsOf(users), name,
			s.whyUnresolved(found))
	}
	if len(found.addresses) == 0 {
		return err
	}
	answer, err := s.probe(ctx, found.addresses, port)
	if answer != unanswered {
		return err
	}
	return Refusal(fix, "repository %s: timed out: %s %s gives %s", idsOf(users), what, hop, answer)
}

func idsOf(repositories []repository) string {
	var ids []string
	for _, r := range repositories {
		ids = append(ids, r.id)
	}
	return strings.Join(ids, ", ")
}
