package preflight

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/version"
)

// packageQuery is what yum says of the packages that a host lacks.
type packageQuery struct {
	missing resource.Packages
	// offers has each package's VERSION-RELEASE pairs, oldest first.
	offers map[string][]string
	// conflicts are yum's reasons why it could not install them all.
	conflicts []string
}

// choice is the version that yum would install, or empty.
func (s packageQuery) choice(p resource.Package) string {
	for _, offer := range slices.Backward(s.offers[p.Name]) {
		if p.Accepts(offer) {
			version, _, _ := strings.Cut(offer, "-")
			return version
		}
	}
	return ""
}

// conflict is the refusal of a transaction that has conflicts. The verb is yum's.
func (s packageQuery) conflict(verb string) error {
	return &engine.Problem{
		Cause: "yum cannot " + verb + " the packages because of dependency problems", Details: s.conflicts,
		Fix: "Enable a repository that has the missing dependencies, or remove the conflicting package.",
	}
}

// PackageQueries keeps each host's survey for a run, since every node is compared with the master's.
type PackageQueries struct{ byHost sync.Map }

type keptQuery struct {
	sync.Mutex
	done   bool
	survey packageQuery
	err    error
}

func (all *PackageQueries) of(ctx context.Context, s Subject) (packageQuery, error) {
	stored, _ := all.byHost.LoadOrStore(s.Host.Name, new(keptQuery))
	kept := stored.(*keptQuery)
	kept.Lock()
	defer kept.Unlock()
	if !kept.done {
		kept.survey, kept.err = queryPackages(ctx, s)
		// A step starts over once a lost connection is back.
		kept.done = !shell.IsUnreachable(kept.err)
	}
	return kept.survey, kept.err
}

const resolvingMark = "-- resolving"

// offersScript runs yum on a private copy of the planned repository files, and keeps its cache and logs there too.
// Standard input has the site's CAs, then each file's name and text.
// The host's own files may have passwords in URLs, which must not reach the log.
// Only dnf has logdir, and yum's warning of it would be taken for the cause of a failure.
const offersScript = `# list what the planned repositories offer
` + resource.YumOptions + `set -e -o pipefail
work=$(mktemp -d /var/tmp/shiftctl-yum.XXXXXX)
trap 'rm -rf -- "$work"' EXIT
IFS= read -r -d '' authorities
if [ -n "$authorities" ]; then
  cat /etc/pki/tls/certs/ca-bundle.crt - <<< "$authorities" > "$work/ca.crt"
  options+=(--setopt=sslcacert="$work/ca.crt")
fi
mkdir "$work/repos"
while IFS= read -r -d '' name && IFS= read -r -d '' text; do printf %s "$text" > "$work/repos/$name"; done
ask() {
  TMPDIR=$work yum "${options[@]}" --setopt=reposdir="$work/repos" --setopt=cachedir="$work/cache" --setopt=persistdir="$work/state" \
    --setopt=logdir="$work" --setopt=logfile="$work/yum.log" --setopt=retries=2 "$@" < /dev/null 2>&1 |
    sed -e 's,://[^/ ]*@,://,g' -e '/have a logdir attr/d'
}
ask -y --showduplicates list "${@%-3.11*}"
echo '` + resolvingMark + `'
ask -q --assumeno install "$@" || :`

func queryPackages(ctx context.Context, s Subject) (packageQuery, error) {
	missing, err := s.Packages().Missing(ctx, s.Exec)
	if len(missing) == 0 {
		return packageQuery{}, err
	}
	return askYum(ctx, s, missing)
}

func askYum(ctx context.Context, s Subject, missing resource.Packages) (packageQuery, error) {
	files, err := plannedFiles(ctx, s)
	if err != nil {
		return packageQuery{}, err
	}
	repositories, err := readRepositories(ctx, s, files)
	if err == nil && awaitsSubscription(s, repositories) {
		s.notice("package availability was not checked, because the host has no repositories until it is subscribed")
		return packageQuery{}, nil
	}
	if err == nil {
		err = repositoriesAnswer(ctx, s, repositories)
	}
	if err != nil {
		return packageQuery{}, err
	}
	command := remote.Command{
		Script: offersScript, Stdin: fmt.Appendf(s.Exec.Yum().YumInput(), "%s\x00", s.Host.SiteCAs), Timeout: 10 * time.Minute,
	}
	for _, wanted := range missing {
		command.Args = append(command.Args, wanted.String())
	}
	for _, file := range files {
		command.Stdin = fmt.Appendf(command.Stdin, "%s\x00%s\x00", path.Base(file.path), file.text)
	}
	inTime := s.remarkAfter(defaultTimeout.remark, "yum on %s is still reading its repositories", s.Host.Name)
	result, err := s.Exec.Try(ctx, command)
	inTime()
	if err != nil {
		return packageQuery{}, err
	}
	listed, resolved, complete := strings.Cut(string(result.Stdout), resolvingMark)
	if !complete && !strings.Contains(listed, "No matching Packages") {
		return packageQuery{}, explainYum(result, repositories)
	}
	return packageQuery{missing: missing, offers: parseOffers(listed), conflicts: parseConflicts(resolved)},
		keysAnswer(ctx, s, repositories)
}

// parseOffers reads `yum list` word by word, since yum breaks long rows anywhere.
// A row is NAME.ARCH, [EPOCH:]VERSION-RELEASE and a repository.
func parseOffers(out string) map[string][]string {
	offers := map[string][]string{}
	words := strings.Fields(out)
	for i := 0; i+1 < len(words); i++ {
		dot, version := strings.LastIndex(words[i], "."), words[i+1]
		if dot < 1 || !slices.Contains([]string{"x86_64", "noarch", "ppc64le", "aarch64", "s390x"}, words[i][dot+1:]) {
			continue
		}
		name := words[i][:dot]
		offers[name] = append(offers[name], version[strings.Index(version, ":")+1:])
	}
	for name := range offers {
		slices.SortFunc(offers[name], version.Compare)
		offers[name] = slices.Compact(offers[name])
	}
	return offers
}

var dependencyTrouble = regexp.MustCompile(`(?m)^(Error: Package: |Error: .* conflicts with |Error: +Multilib|Error: ` +
	`Protected multilib| *Problem( \d+)?: )`)

// parseConflicts knows the words of yum and of dnf. Both also fail when they are told no.
func parseConflicts(out string) []string {
	start := dependencyTrouble.FindStringIndex(out)
	if start == nil {
		return nil
	}
	var lines []string
	for line := range strings.Lines(out[start[0]:]) {
		if !strings.Contains(line, "You could try") && !strings.HasPrefix(line, "(try to") && len(lines) < 8 {
			lines = append(lines, line)
		}
	}
	return shell.LastLines(strings.Join(lines, ""))
}
