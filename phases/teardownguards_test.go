package phases

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// newDestroyer has two masters with members, and a worker. Only its guards may be called: the rest names this machine's own paths.
func newDestroyer(t *testing.T, ca *pkitest.Pair, limit ...string) *destroyer {
	c := clustertest.Cluster(t, "openshift_master_cluster_hostname=api.example.com", "[masters]", secondMaster, "[etcd]", secondMaster,
		"[nodes]", secondMaster+" openshift_node_group_name=node-config-master-infra")
	r := (&Plan{cluster: c}).newRun(selection{}, RunOptions{StateDir: t.TempDir()})
	for _, host := range c.Hosts {
		machine, s := resourcetest.New(t), r.sites[host.Name]
		machine.Program("findmnt", "echo /")
		s.on, s.found = machine.Host(), facts.Report{NodeUnits: []string{"origin-node"}, NodeCA: ca.Cert}
		if s.IsMaster {
			s.found.HasMasterConfig, s.found.HasAPIPod, s.found.HasEtcdPod, s.found.HasEtcdData = true, true, true, true
			s.stored = pki.Material{pki.ServiceAccountKey: []byte("ours"), pki.ClusterCA.Cert(): ca.Cert, pki.MasterEtcdCA: ca.Cert, pki.MemberEtcdCA: ca.Cert}
			r.holders = append(r.holders, s)
		}
	}
	return &destroyer{
		run: r, limited: limit != nil, saved: &savedArchive{run: r}, members: map[string]backup.Member{}, hasData: true,
		doomed: func(h *cluster.Host) bool { return limit == nil || slices.Contains(limit, h.Name) },
	}
}

func wantRefusal(t *testing.T, name string, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && !strings.Contains(fmt.Sprint(engine.Problems(err)), phrase) {
		t.Errorf("%s: got %v, want %q", name, err, phrase)
	}
}

func TestUninstallRefusesMoreThanWasAsked(t *testing.T) {
	ca, other := pkitest.Issue(t, nil, "ca", pkitest.Authority()), pkitest.Issue(t, nil, "other", pkitest.Authority())
	asItIs := func(*destroyer) {}
	foreignWorker := func(d *destroyer) { d.sites[firstNode].found.NodeCA = other.Cert }
	for name, test := range map[string]struct {
		limit  []string
		change func(*destroyer)
		want   string
	}{
		"the cluster":                     {nil, asItIs, ""},
		"a worker":                        {[]string{firstNode}, asItIs, ""},
		"one master":                      {[]string{secondMaster}, asItIs, "shiftctl remove " + secondMaster},
		"another's worker":                {nil, foreignWorker, "another cluster"},
		"another's worker, by name":       {[]string{firstNode}, foreignWorker, ""},
		"another's worker, among all but": {[]string{firstMaster, secondMaster, firstNode}, foreignWorker, "another cluster"},
		"an etcd without a CA":            {nil, func(d *destroyer) { d.sites[secondMaster].stored = nil }, "another cluster"},
		"a member that [etcd] lacks":      {nil, func(d *destroyer) { d.sites[secondMaster].IsEtcd = false }, "[etcd] lacks it"},
		"one member, its data elsewhere": {
			[]string{secondMaster}, func(d *destroyer) { d.sites[secondMaster].found = facts.Report{EtcdRunning: true} }, "shiftctl remove",
		},
	} {
		d := newDestroyer(t, ca, test.limit...)
		test.change(d)
		wantRefusal(t, name, d.refuseDamage(t.Context()), test.want)
	}
}

func TestUninstallAsksEtcdForMembersThatItCannotSee(t *testing.T) {
	ca := pkitest.Issue(t, nil, "ca", pkitest.Authority())
	leaf := pkitest.Issue(t, ca, "leaf", pkitest.Server("localhost"))
	pair, err := tls.X509KeyPair(leaf.Cert, leaf.Key)
	if err != nil {
		t.Fatal(err)
	}
	var members []etcd.Member
	var servers []*httptest.Server
	for _, name := range []string{firstMaster, secondMaster} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(members) }))
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
		at := []string{"https://localhost:" + (&url.URL{Host: server.Listener.Addr().String()}).Port()}
		members, servers = append(members, etcd.Member{Name: name, PeerURLs: at, ClientURLs: at}), append(servers, server)
	}
	for _, server := range servers {
		server.StartTLS()
		defer server.Close()
	}
	d := newDestroyer(t, ca, firstMaster, firstNode)
	files := pki.Material{
		pki.MemberEtcdCA: ca.Cert, pki.EtcdPeer.Cert(): leaf.Cert, pki.EtcdPeer.Key(): leaf.Key,
		render.EtcdConfigPath: fmt.Appendf(nil, "ETCD_LISTEN_PEER_URLS=%[1]s\nETCD_ADVERTISE_CLIENT_URLS=%[1]s\n", members[0].PeerURLs[0]),
	}
	if d.members[firstMaster], err = backup.MemberOf(firstMaster, d.control.on, func(path string) []byte { return files[path] }); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, "the other runs", d.refuseHalfAControlPlane(t.Context()), secondMaster+" is running")
	servers[1].Close()
	wantRefusal(t, "the other is lost", d.refuseHalfAControlPlane(t.Context()), "")
}

func TestUninstallDoesNotDeleteItsOwnBackup(t *testing.T) {
	d := newDestroyer(t, pkitest.Issue(t, nil, "ca", pkitest.Authority()))
	data, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(data, link); err != nil {
		t.Fatal(err)
	}
	d.members[firstMaster] = backup.Member{DataDir: data}
	for out, want := range map[string]string{"": "", "/etc/origin-backups": "", "/etc/origin/last.tar.gz": "/etc/origin is emptied", link + "/a.tar.gz": data + " is emptied"} {
		d.saved.to.out = out
		wantRefusal(t, out, d.settleBackup(t.Context()), want)
	}
	d.saved.to.out, d.options.StateDir = "", "/var/lib/shiftctl"
	wantRefusal(t, "the state folder", d.settleBackup(t.Context()), "--backup-to")
}
