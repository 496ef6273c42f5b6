package facts

import (
	"slices"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestNamesAndAddressComeFromTheDefaultRoute(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("uname", "echo M1")
	m.Program("hostname", "echo m1.example.com")
	m.Program("systemctl", "")
	m.Program("sshd", `printf 'port 22\nport 2222\n'`)
	m.Program("ip", `case $* in
		*"route show"*) printf 'default via 192.0.2.1 dev eth1 metric 100\ndefault via 198.51.100.1 dev eth0 metric 200\n' ;;
		*"route get 192.0.2.1 oif eth1") echo '192.0.2.1 dev eth1 src 192.0.2.11' ;;
		*"link show dev eth1") echo '3: eth1: <UP> mtu 9000 qdisc mq' ;;
	esac`)
	m.Write("state/baseline/x", "", 0o600)
	got, err := Gather(t.Context(), m.Host(), "root")
	if err != nil || got.NodeName != "m1" || got.Hostname != "m1.example.com" || got.IP != "192.0.2.11" || got.MTU != 9000 ||
		!slices.Equal(got.SSHPorts, []int{22, 2222}) || !got.Managed || !got.NetworkManager || got.MemoryBytes == 0 {
		t.Errorf("%+v (%v)", got, err)
	}
}

func TestDnsmasqIsNeverHandedItsOwnAddress(t *testing.T) {
	got := parse("ip=192.0.2.11\nnameservers=127.0.0.1 192.0.2.11 192.0.2.1 /zone/192.0.2.3 192.0.2.1 192.0.2.2\n").Nameservers
	if !slices.Equal(got, []string{"192.0.2.1", "192.0.2.2"}) {
		t.Errorf("got %q", got)
	}
}

func TestANodeHasTheNameThatItsKubeletIsGiven(t *testing.T) {
	if got := parse("nodename=m1\nkubelet_name=Old.example.com\n"); got.NodeName != "old.example.com" || !got.KubeletNamed {
		t.Errorf("got %+v", got)
	}
}
