package preflight

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestPackagesAreCheckedOnThePlannedRepositories(t *testing.T) {
	m := newHost(t)
	m.Program("rpm", `for name in "${@:3}"; do
		[[ $name == origin* || $name == dnsmasq ]] || { [ $2 != --qf ] || echo "$name 1-1"; continue; }
		[ $2 = --qf ] || echo "no package provides $name"
	done`)
	// yum 3.4 breaks a long row over two lines.
	m.Program("yum", `for arg; do [[ $arg != --setopt=reposdir=* ]] || cat "${arg##*=}/extra.repo" > "$ROOT/seen"; done
		printf 'Available Packages\norigin.x86_64 3.10.0-1.el7 extra\n'
		for name in origin-{hyperkube,node,clients,excluder,docker-excluder}; do printf '%s.noarch\n   1:3.11.0-1.el7 extra\n' $name; done`)
	const repository = "openshift_additional_repos=[{'name': 'extra', 'baseurl': 'http://r.example.com/$releasever', 'enabled': 1}]"
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), worker(t, m, repository)), "no enabled repository has dnsmasq",
		"origin-3.11*: available versions are 3.10.0-1.el7")
	if !strings.Contains(m.Read("seen"), "baseurl=http://r.example.com/$releasever\n") {
		t.Errorf("yum saw %q", m.Read("seen"))
	}
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), worker(t, m, repository, "openshift_disable_check=package_version")),
		"has dnsmasq")

	m.Program("yum", `echo 'Cannot find a valid baseurl for repo: base' >&2; exit 1`)
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), worker(t, m)),
		"cannot read repository base [Cannot find a valid baseurl for repo: base]")
}

// offering is a host that lacks only origin-node, and whose yum lists these versions of it.
func offering(t *testing.T, installed string, versions ...string) *resourcetest.Machine {
	m := newHost(t)
	m.Write("installed", installed, 0o600)
	m.Program("rpm", `[ "$3" != '%{VERSION}' ] || { grep . "$ROOT/installed"; exit; }
		for name in "${@:3}"; do
			if [ "$name" != origin-node ]; then [ $2 != --qf ] || echo "$name 3.11.0-1"; elif [ $2 != --qf ]; then
				echo "no package provides $name"; fi
		done`)
	m.Program("yum", `[[ $* != *list* ]] || printf 'origin-node.x86_64 %s-1.el7 paas\n' `+strings.Join(versions, " "))
	return m
}

func TestANodeMustGetTheMastersVersion(t *testing.T) {
	for name, test := range map[string]struct {
		master, node *resourcetest.Machine
		lines        string
		want         []string
	}{
		"the same": {master: offering(t, "3.11.9"), node: offering(t, "", "3.11.9")},
		"moved on": {
			master: offering(t, "3.11.9"), node: offering(t, "", "3.11.9", "3.11.10"),
			want: []string{
				"runs origin-node 3.11.9, but this host would get 3.11.10 [versions available on this host: 3.11.9-1.el7, " +
					"3.11.10-1.el7] Set openshift_pkg_version=-3.11.9.",
			},
		},
		"behind": {
			master: offering(t, "", "3.11.10"), node: offering(t, "", "3.11.9"), want: []string{"enable a repository with that version " +
				"on this host"},
		},
		"not compared": {master: offering(t, "3.11.9"), node: offering(t, "", "3.11.10"), lines: "openshift_disable_check=package_version"},
	} {
		t.Run(name, func(t *testing.T) {
			_, node := pair(t, test.master, test.node, test.lines)
			resourcetest.WantProblems(t, packagesOnOffer(t.Context(), node), test.want...)
		})
	}
}

func TestPackagesThatCannotGoTogether(t *testing.T) {
	m := offering(t, "")
	m.Program("yum", `[[ $* != *showduplicates* ]] || exec echo origin-node.x86_64 3.11.0-1 paas
		printf 'Error: Package: origin-node-3.11.0-1.x86_64 (paas)\n   Requires: socat\n You could try using --skip-broken\n'; exit 1`)
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), worker(t, m)),
		"dependency problems [Error: Package: origin-node-3.11.0-1.x86_64 (paas) Requires: socat]")
}

func TestRepositoryFailuresAreToldApart(t *testing.T) {
	const giveUp = "\nfailure: repodata/repomd.xml from paas: [Errno 256] No more mirrors to try.\n"
	repositories := []repository{
		{id: "paas", file: "paas.repo"},
		{id: "base", sources: []string{"http://mirrorlist.centos.org/?repo=os"}},
		{id: "extras", sources: []string{"http://mirror.centos.org/extras"}},
	}
	for said, want := range map[string]string{
		"[Errno 14] HTTP Error 404 - Not Found" + giveUp:                               "paas (paas.repo): not found",
		"[Errno 14] HTTPS Error 403 - Forbidden" + giveUp:                              "login rejected",
		"[Errno 14] HTTP Error 407 - Proxy Authentication Required" + giveUp:           "login rejected (407) by the proxy",
		"[Errno 14] HTTP Error 429 - Too Many Requests" + giveUp:                       "rate-limited",
		`[Errno 14] curl#60 - "Peer's Certificate issuer is not recognized."` + giveUp: "not trusted",
		"[Errno 12] Timeout on http://r/repomd.xml: (28, 'too slow')" + giveUp:         "timed out",
		`[Errno 14] curl#5 - "Could not resolve proxy: p; Unknown error"` + giveUp:     "cannot resolve the proxy",
		"Cannot find a valid baseurl for repo: base/7/x86_64":                          "Point base, extras at",
	} {
		resourcetest.WantProblems(t, explainYum(remote.Result{Stdout: []byte(said)}, repositories), want)
	}
}

func TestOnlyARepositoryThatYumNeedsIsTriedFirst(t *testing.T) {
	m := offering(t, "", "3.11.0")
	m.Files[yumConf] = []byte("[main]\n")
	inDirectory(m, map[string]string{reposDir + "/site.repo": `[needed]
baseurl=http://192.0.2.7/a
[off]
enabled=0
baseurl=http://192.0.2.7/b
[optional]
skip_if_unavailable=1
baseurl=http://192.0.2.7/c
[two]
baseurl=http://192.0.2.7/d
  http://192.0.2.8/d
[proxied]
proxy=http://user:secret@192.0.2.9:3128
baseurl=http://192.0.2.7/e
`})
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), worker(t, m)), "repository needed: timed out: the server 192.0.2.7:80",
		"repository proxied: timed out: the proxy 192.0.2.9:3128 gives")
}

func TestStockRepositoriesAreCheckedAsTheyWillBe(t *testing.T) {
	const retired = "[base]\nmirrorlist=http://mirrorlist.centos.org/?release=7&repo=os\n"
	m := offering(t, "")
	m.Program("yum",
		`for arg; do [[ $arg != --setopt=reposdir=* ]] || grep -h '^[bm]' "${arg##*=}"/{CentOS-Base,site}.repo > "$ROOT/seen"; done
		echo origin-node.x86_64 3.11.0-1 paas`)
	inDirectory(m, map[string]string{reposDir + "/CentOS-Base.repo": retired, reposDir + "/site.repo": retired})
	s := worker(t, m)
	s.Found.Architecture = "x86_64"
	s.Found.RetiredRepositories = []string{reposDir + "/CentOS-Base.repo"}
	resourcetest.WantProblems(t, packagesOnOffer(t.Context(), s))
	if got := m.Read("seen"); got != "baseurl=https://vault.centos.org/7.9.2009/os/$basearch/\n"+retired[len("[base]\n"):] {
		t.Errorf("yum saw %q", got)
	}
}

func TestOKDsKeyIsFetchedBeforeTheDownload(t *testing.T) {
	m := newHost(t)
	m.Program("curl", `cat > "$ROOT/asked"; echo 'curl: (56) Received HTTP code 403 from proxy after CONNECT' >&2; exit 56`)
	origin := []repository{{id: "centos-openshift-origin311", keys: []string{cluster.OriginKey}, proxy: "http://u:p@proxy:3128"}}
	m.Program("rpm", "exit 1")
	resourcetest.WantProblems(t, keysAnswer(t.Context(), worker(t, m), origin),
		"RPM-GPG-KEY-CentOS-SIG-PaaS, which yum needs to verify the OKD")
	if asked := m.Read("asked"); !strings.Contains(asked, `proxy = "http://u:p@proxy:3128"`) {
		t.Errorf("curl was told %q", asked)
	}
	m.Program("rpm", `[ "$2" = gpg-pubkey-2f297ecc ]`)
	resourcetest.WantProblems(t, keysAnswer(t.Context(), worker(t, m), origin))
}
