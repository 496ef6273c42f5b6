package teardown

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// apply fails the test if there was nothing to do, or still is.
func apply(t *testing.T, h *resource.Host, item resource.Item) error {
	t.Helper()
	placed := h.Place(item)[0]
	change, err := placed.Observe(t.Context())
	if change == nil {
		t.Fatalf("no need to %s: %v", item.ID(), err)
	}
	if err := change.Apply(t.Context()); err != nil {
		return err
	}
	if left, err := placed.Observe(t.Context()); left != nil || err != nil {
		t.Fatalf("still necessary to %s: %v", item.ID(), err)
	}
	return nil
}

func wantFiles(t *testing.T, m *resourcetest.Machine, want map[string]string) {
	t.Helper()
	for path, content := range want {
		if got := m.Read(path); got != content {
			t.Errorf("%s is %q, want %q", path, got, content)
		}
	}
}

func TestNothingIsDeletedThroughAMount(t *testing.T) {
	m := resourcetest.New(t)
	const volumes = "disk/openshift.local.volumes"
	for _, path := range []string{
		"disk/.docker/config.json", volumes + "/pods/1/a b/data", volumes + "/lost+found/x", "disk/plugins/own/data", "disk2/data",
	} {
		m.Write(path, "there", 0o600)
	}
	if err := os.Symlink("disk", m.Path("origin")); err != nil {
		t.Fatal(err)
	}
	m.Write("mounts", strings.Join([]string{
		"/", m.Path(volumes), m.Path(volumes + `/pods/1/a\x20b`), m.Path("disk/plugins/own"), m.Path("disk2"),
	}, "\n")+"\n", 0o600)
	m.Program("findmnt", `cat "$ROOT/mounts"`)
	// As with a server that has gone, only a lazy one succeeds.
	m.Program("umount", `[ "$2" = --lazy ] && grep -vxF -- "${4// /\\x20}" "$ROOT/mounts" > "$ROOT/left" && mv "$ROOT/left" "$ROOT/mounts"`)
	h := m.Host()
	directories := []Directory{{Path: m.Path("origin/openshift.local.volumes")}, {Path: m.Path("origin")}, {Path: m.Path("absent")}}

	if others, err := OtherMounts(t.Context(), h, directories); err != nil || !cmp.Equal(others, []string{m.Path("disk/plugins/own")}) {
		t.Errorf("other mounts: %q, %v", others, err)
	}
	if err := apply(t, h, Unmounted(directories)); err != nil {
		t.Fatal(err)
	}
	if err := apply(t, h, directories[1].Emptied("it")); !strings.Contains(fmt.Sprint(engine.Problems(err)),
		"unmount this first: "+m.Path("disk/plugins/own")) {
		t.Errorf("with a mount left: %v", engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"disk/plugins/own/data": "there", "disk/.docker/config.json": "there"})

	m.Write("mounts", "/\n"+m.Path(volumes)+"\n", 0o600)
	for _, directory := range directories[:2] {
		if err := apply(t, h, directory.Emptied("it")); err != nil {
			t.Fatal(engine.Problems(err))
		}
	}
	wantFiles(t, m, map[string]string{
		"disk/.docker/config.json": "(absent)", volumes + "/pods/1/a b/data": "(absent)", volumes + "/lost+found/x": "there",
		"disk2/data": "there",
	})

	m.Write("disk/again", "there", 0o600)
	m.Program("findmnt", "exit 1")
	if apply(t, h, directories[1].Emptied("it")) == nil || m.Read("disk/again") != "there" {
		t.Error("it went on without knowing what is mounted")
	}
}

func TestOnlyWhatIsTheClustersGoes(t *testing.T) {
	m := resourcetest.New(t)
	const key, resolver = "state/backup/20200101T000000Z/etc/origin/master/ca.key", "state/backup/20300102T030405Z/etc/resolv.conf"
	for _, path := range []string{
		"data/member/snap/db", "data/replaced-20300102T030405Z/snap/db", "data/photos", "state/baseline/etc/x", key, resolver,
	} {
		m.Write(path, "there", 0o600)
	}
	m.Program("findmnt", "echo /")
	h := m.Host()
	for _, item := range []resource.Item{MemberData(m.Path("data")).Emptied("it"), Records(h)[1]} {
		if err := apply(t, h, item); err != nil {
			t.Fatal(engine.Problems(err))
		}
	}
	wantFiles(t, m, map[string]string{
		"data/member/snap/db": "(absent)", "data/replaced-20300102T030405Z/snap/db": "(absent)", "data/photos": "there",
		"state/baseline/etc/x": "(absent)", key: "(absent)", resolver: "there",
	})
}

func TestADirectoryOnASharedDiskKeepsWhatIsTheOperators(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("findmnt", "echo /")
	want := map[string]string{
		"disk/.docker/config.json": "(absent)", "disk/openshift.local.volumes/pods/1/x": "(absent)", "disk/member/snap/db": "(absent)",
		"disk/snapshot-20300102T030405Z.db": "(absent)", "disk/snapshot-monday.db": "there", "disk/pv/1/data": "there",
		"disk/openshift.local.volumes/mine": "there",
	}
	for path := range want {
		m.Write(path, "there", 0o600)
	}
	if err := os.Symlink("disk", m.Path("link")); err != nil {
		t.Fatal(err)
	}
	h, data := m.Host(), Directory{m.Path("link"), NodeDirectories[1].Own}
	for _, directory := range []Directory{{m.Path("link/openshift.local.volumes"), NodeDirectories[0].Own}, data, MemberData(m.Path("link"))} {
		if err := apply(t, h, directory.Emptied("it")); err != nil {
			t.Fatal(engine.Problems(err))
		}
	}
	wantFiles(t, m, want)
	if others, err := data.Others(t.Context(), h); err != nil ||
		!cmp.Equal(others, []string{m.Path("link/pv"), m.Path("link/snapshot-monday.db")}) {
		t.Errorf("said to stay: %q, %v", others, err)
	}
}

func TestADropInOfTheOperatorsStays(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("systemctl", "")
	h, item := m.Host(), dockerDropIn(m.Path("custom.conf"))
	m.Write("custom.conf", "[Service]\nLimitNOFILE=9000\n", 0o644)
	if change, err := h.Place(item)[0].Observe(t.Context()); change != nil || err != nil {
		t.Errorf("%+v, %v", change, err)
	}
	m.Write("custom.conf", "[Unit]\nPartOf=iptables.service\n", 0o644)
	if err := apply(t, h, item); err != nil || m.Read("custom.conf") != "(absent)" {
		t.Errorf("the installer's stays: %v", err)
	}
}

func TestOnlyTheKubeletsContainersGo(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("containers", "k8s_api_x\nmy_k8s_tool\nk8s_POD_x\n", 0o600)
	m.Program("systemctl", `[ "$3" = docker ]`)
	m.Program("docker", `cd "$ROOT"; case $1 in
		ps) [[ $* != *name=* ]] && cat containers ;;
		stop) echo "${@:4}" > stopped ;;
		rm) for name in "${@:2}"; do sed -i "\|^$name$|d" containers; done ;;
		esac`)
	if err := apply(t, m.Host(), NoContainers()); err != nil {
		t.Fatal(engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"containers": "my_k8s_tool\n", "stopped": "k8s_api_x k8s_POD_x\n"})
}

func TestContainersThatAKilledRunIsStillRemovingAreNoFailure(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("containers", "k8s_api_x\n", 0o600)
	m.Program("systemctl", `[ "$3" = docker ]`)
	m.Program("docker", `cd "$ROOT"; case $1 in ps) cat containers ;; rm) : > containers; echo 'No such container' >&2; exit 1 ;; esac`)
	if err := apply(t, m.Host(), NoContainers()); err != nil {
		t.Fatal(engine.Problems(err))
	}
}

func TestAPackageThatOthersNeedStays(t *testing.T) {
	for needs, want := range map[string]string{
		"origin:origin-clients":                                      "[origin-clients origin etcd] []",
		"origin:origin-clients tool:etcd":                            "[origin origin-clients] [etcd]",
		"origin:origin-clients tool:origin tool:etcd":                "[] [origin-clients origin etcd]",
		"origin:origin-clients openshift-ansible:origin-clients x:y": "[origin etcd] [origin-clients]",
	} {
		m := resourcetest.New(t)
		m.Program("rpm", `case $1 in
			-q) printf 'installed %s\n' origin-clients origin etcd; echo package haproxy is not installed ;;
			-e) [ "$2" = --test ] && for need in `+needs+`; do
				[[ " $* " != *" ${need#*:} "* || " $* " == *" ${need%:*} "* ]] || { echo "x is needed by (installed) ${need%:*}" >&2; exit 1; }
			done ;;
			esac`)
		free, needed, err := NoPackages{m.Host(), []string{"origin-clients", "origin", "etcd", "haproxy"}}.Installed(t.Context())
		if got := fmt.Sprint(free, needed); got != want || err != nil {
			t.Errorf("with %s: %s, %v; want %s", needs, got, err, want)
		}
	}
}

func TestTheRunningFirewallStaysInCharge(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("systemctl", `case $2 in
		is-active) [ "$3" = iptables ] ;;
		is-enabled) ;;
		*) echo "$*" >> "$ROOT/calls"; [ "$2" != unmask ] || rm "$ROOT/$3.service" ;;
		esac`)
	for _, unit := range []string{"firewalld", "ip6tables"} {
		if err := os.Symlink("/dev/null", m.Path(unit+".service")); err != nil {
			t.Fatal(err)
		}
	}
	unmasked := Unmasked()
	unmasked.Args = []string{m.Root}
	if err := apply(t, m.Host(), unmasked); err != nil {
		t.Fatal(engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"calls": "-q unmask firewalld\n-q disable firewalld\n"})
}

func TestTheOperatorsRulesKeepTheChain(t *testing.T) {
	open := func(source, protocol, port string) string {
		return fmt.Sprintf("-A CHAIN %s-p %[2]s -m state --state NEW -m %[2]s --dport %s -j ACCEPT\n", source, protocol, port)
	}
	const head = "*filter\n:CHAIN - [0:0]\n-A INPUT -j CHAIN\n-A INPUT -j REJECT\n"
	rules := Rules{
		Ports: []cluster.Port{{From: 8443, To: 8443, Protocol: "tcp"}}, Pods: netip.MustParsePrefix("10.128.0.0/14"), SSHPorts: []int{2222},
	}
	for _, own := range []string{
		open("", "tcp", "10050"), open("", "udp", "8443"), open("-s 192.0.2.0/24 ", "udp", "53") + "-A FORWARD -s 192.0.2.0/24 -j ACCEPT\n",
		"-A CHAIN -i eth1 -p tcp -m tcp --dport 8443 -j ACCEPT\n", "-A CHAIN -s 192.0.2.9/32 -j RETURN\n",
	} {
		tail := open("", "tcp", "2222") + own + "-A CHAIN -j RETURN\nCOMMIT\n"
		saved := strings.ReplaceAll(head+open("", "tcp", "8443")+open("-s 10.128.0.0/14 ", "udp", "53")+tail, "CHAIN", layout.FirewallChain)
		want := strings.ReplaceAll(head+tail, "CHAIN", layout.FirewallChain)
		left := rules.without([]byte(saved))
		if diff := cmp.Diff(want, string(left)) + cmp.Diff(want, string(rules.without(left))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMovedDirectoriesAreThoseThatTheKubeletHas(t *testing.T) {
	for config, want := range map[string]string{
		"": "",
		"volumeDirectory: /var/lib/origin/openshift.local.volumes/":      "",
		"volumeDirectory: /data/openshift.local.volumes":                 "/data/openshift.local.volumes /data/.docker",
		"volumeDirectory: /root/openshift.local.volumes":                 "/root/openshift.local.volumes",
		"kubeletArguments: {root-dir: [/data/kubelet], max-pods: ['9']}": "/data/kubelet",
		"volumeDirectory: /":    "refused",
		"volumeDirectory: here": "refused",
		"[":                     "refused",
	} {
		directories, err := MovedDirectories([]byte(config))
		got := strings.Join(pathsOf(directories), " ")
		if err != nil {
			got += "refused"
		}
		if got != want {
			t.Errorf("%q: %s, %v", config, got, err)
		}
	}
}

func TestResolvConfGoesBack(t *testing.T) {
	const site = "options timeout:2\nsearch example.com\nnameserver 192.0.2.1\nnameserver 192.0.2.2\n"
	for name, live := range map[string]string{
		"shiftctl's": string(render.ResolvConf([]byte(site), "192.0.2.11")),
		"upstream's": "# nameserver updated by /etc/NetworkManager/dispatcher.d/99-origin-dns.sh\noptions timeout:2\n" +
			"search cluster.local example.com\nnameserver 192.0.2.11",
		"untouched": site,
	} {
		if got := string(siteResolvConf([]byte(live), []string{"192.0.2.1", "192.0.2.2"})); got != site {
			t.Errorf("%s became:\n%s", name, got)
		}
	}
}

func TestRulesGoAndSSHStaysOpen(t *testing.T) {
	const (
		head   = "*filter\n:INPUT ACCEPT [0:0]\n:DOCKER - [0:0]\n-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT\n"
		tail   = "-A INPUT -j REJECT\n-A FORWARD -s 10.9.0.0/16 -j ACCEPT\n-A FORWARD -j DOCKER\n-A FORWARD -j REJECT\nCOMMIT\n"
		sshd   = " -p tcp -m state --state NEW -m tcp --dport 2222 -j ACCEPT"
		proxys = "*nat\n:KUBE-SERVICES - [0:0]\n:OPENSHIFT-MASQUERADE - [0:0]\n-A OUTPUT -m comment --comment \"a b\" -j KUBE-SERVICES\n" +
			"-A KUBE-SERVICES -j RETURN\nCOMMIT\n"
	)
	installed := append(render.SavedIPTables([]byte(head+tail), []string{
		"INPUT -j OS_FIREWALL_ALLOW", "OS_FIREWALL_ALLOW -p tcp -m state --state NEW -m tcp --dport 9000:10000 -j ACCEPT",
		"OS_FIREWALL_ALLOW" + sshd,
		"OS_FIREWALL_ALLOW -s 10.128.0.0/14 -p udp -m state --state NEW -m udp --dport 53 -j ACCEPT", "FORWARD -s 10.128.0.0/14 -j ACCEPT",
		"FORWARD -d 10.128.0.0/14 -j ACCEPT",
	}), proxys...)
	for _, c := range []struct {
		rules Rules
		want  string
	}{
		{Rules{SSHPorts: []int{22}, OfNode: true}, head + tail + "*nat\nCOMMIT\n"},
		{Rules{SSHPorts: []int{22, 2222}}, head + "-A INPUT" + sshd + "\n" + tail + proxys},
		{Rules{SSHPorts: []int{9022}}, head + "-A INPUT -p tcp -m state --state NEW -m tcp --dport 9000:10000 -j ACCEPT\n" + tail + proxys},
	} {
		c.rules.Ports = []cluster.Port{{From: 9000, To: 10000, Protocol: "tcp"}, {From: 2222, To: 2222, Protocol: "tcp"}}
		c.rules.Pods = netip.MustParsePrefix("10.128.0.0/14")
		if diff := cmp.Diff(c.want, string(c.rules.without(installed))); diff != "" {
			t.Errorf("%+v:\n%s", c.rules, diff)
		}
	}
	if left := (Rules{}).without(nil); left != nil {
		t.Errorf("an absent file became %q", left)
	}
}

func TestFirewalldLosesOnlyTheNamedPorts(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("now", "10250/tcp\n25/tcp\n", 0o600)
	m.Write("saved", "10250/tcp\n25/tcp\n8443/tcp\n", 0o600)
	m.Program("firewall-cmd", `file=$ROOT/now; [ "$1" != --permanent ] || { file=$ROOT/saved; shift; }
		if [ "$1" = --list-ports ]; then xargs < "$file"; else grep -qx "${1#*=}" "$file" && sed -i "\|^${1#*=}$|d" "$file"; fi`)
	if err := apply(t, m.Host(), ClosedInFirewalld([]string{"10250/tcp", "8443/tcp", "80/tcp"})); err != nil {
		t.Fatal(engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"now": "25/tcp\n", "saved": "25/tcp\n"})
}

func TestRulesThatWereSavedWithCountersGoToo(t *testing.T) {
	saved := "*filter\n:OS_FIREWALL_ALLOW - [0:0]\n[5:300] -A INPUT -j OS_FIREWALL_ALLOW\n[0:0] -A INPUT -j REJECT\n" +
		"[1:60] -A OS_FIREWALL_ALLOW -p tcp -m state --state NEW -m tcp --dport 2379 -j ACCEPT\nCOMMIT\n"
	rules := Rules{Ports: []cluster.Port{{From: 2379, To: 2379, Protocol: "tcp"}}, SSHPorts: []int{22}}
	if left := string(rules.without([]byte(saved))); left != "*filter\n[0:0] -A INPUT -j REJECT\nCOMMIT\n" {
		t.Errorf("left:\n%s", left)
	}
}

func TestTheSDNsGatewayGoesAndAVPNsStays(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("ip", `case $* in *show*) cat $ROOT/address ;; *flush*) : > $ROOT/address ;; esac`)
	m.Write("address", "inet 10.131.0.1/23", 0o600)
	m.Write("net/ovs-system/type", "1\n", 0o600)
	gateway := NoSDNGateway()
	gateway.Args = []string{m.Path("net")}

	m.Write("net/tun0/type", "65534\n", 0o600)
	if change, err := m.Host().Place(gateway)[0].Observe(t.Context()); change != nil || err != nil {
		t.Errorf("for a VPN: %+v, %v", change, err)
	}
	m.Write("net/tun0/type", "1\n", 0o600)
	if err := apply(t, m.Host(), gateway); err != nil {
		t.Error(err)
	}
}
