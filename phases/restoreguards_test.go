package phases

import (
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/archive/archivetest"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// restoreCase is a master and a node, and an archive of the master. Its member's ports are closed ones of this machine.
type restoreCase struct {
	archived, own map[string][]byte
	master, node  facts.Report
	savedIP       string
	wanted        RestoreOptions
}

func (c *restoreCase) rebuild() { c.own, c.master = map[string][]byte{}, facts.Report{} }

func (c *restoreCase) judge(t *testing.T) (*restorer, error) {
	saved := archive.Host{Name: "m1.example.com", Hostname: "m1.example.com", IP: c.savedIP, Master: true, Etcd: true}
	for _, path := range slices.Sorted(maps.Keys(c.archived)) {
		saved.Entries = append(saved.Entries, archivetest.File(path, string(c.archived[path])))
	}
	r := (&Plan{cluster: clustertest.Cluster(t)}).newRun(selection{}, RunOptions{})
	for name, found := range map[string]facts.Report{"m1.example.com": c.master, "n1.example.com": c.node} {
		machine := resourcetest.New(t)
		machine.Files = c.own
		r.sites[name].found, r.sites[name].on = found, machine.Host()
		r.followRuntime(r.sites[name])
	}
	r.holders = []*site{r.control}
	x := newRestorer(r, &archive.Archive{ID: "id", Manifest: archive.Manifest{Hosts: []archive.Host{saved}}}, c.wanted)
	err := x.judge(t.Context())
	if err == nil && c.wanted.OnlyContinue {
		r.options.Confirm = func([]string) bool { return true }
		err = x.ask(t.Context())
	}
	return x, err
}

func TestRestoreJudgesTheHosts(t *testing.T) {
	ca, otherCA := pkitest.Issue(t, nil, "ca", pkitest.Authority()), pkitest.Issue(t, nil, "other", pkitest.Authority())
	leaf := pkitest.Issue(t, ca, "leaf", pkitest.Server("alias.example.com"))
	expired := pkitest.Issue(t, ca, "old", x509.Certificate{NotAfter: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)})
	files := map[string][]byte{
		pki.ServiceAccountKey: []byte("ours"), pki.ClusterCA.Cert(): ca.Cert, pki.CABundle: ca.Cert, pki.MemberEtcdCA: ca.Cert,
		render.APIPodPath: []byte("{}"), render.ControllersPodPath: []byte("{}"),
		render.MasterConfigPath: []byte("etcdClientInfo:\n  urls: [\"https://lost.example.com:2379\", \"https://alias.example.com:2379\"]\nservingInfo:\n  bindAddress: 0.0.0.0:443\n"),
		render.EtcdConfigPath:   []byte("ETCD_NAME=m1\nETCD_INITIAL_ADVERTISE_PEER_URLS=https://127.0.0.1:1\nETCD_ADVERTISE_CLIENT_URLS=https://127.0.0.1:1\n"),
	}
	for _, pair := range []pki.Pair{pki.Admin, pki.EtcdPeer, pki.EtcdServer} {
		files[pair.Cert()], files[pair.Key()] = leaf.Cert, leaf.Key
	}
	node := facts.Report{NodeUnits: []string{"origin-node"}, NodeCA: ca.Cert}
	rotate := func(c *restoreCase) {
		c.own[pki.ClusterCA.Cert()], c.master.NodeCA, c.node.NodeCA = otherCA.Cert, otherCA.Cert, otherCA.Cert
	}
	for name, test := range map[string]struct {
		change func(*restoreCase)
		want   string
	}{
		"as it was":                 {func(*restoreCase) {}, "the archive's files, rebuilt: false, <nil>"},
		"rebuilt":                   {(*restoreCase).rebuild, "the archive's files, rebuilt: true, <nil>"},
		"only the data":             {func(c *restoreCase) { c.wanted.DataOnly = true }, "its own files, rebuilt: false, <nil>"},
		"only the data, rebuilt":    {func(c *restoreCase) { c.rebuild(); c.wanted.DataOnly = true }, "no keys and configuration of its own"},
		"another key, the same CA":  {func(c *restoreCase) { c.own[pki.ServiceAccountKey] = []byte("theirs") }, "of another cluster"},
		"rebuilt, another's node":   {func(c *restoreCase) { c.rebuild(); c.node.NodeCA = otherCA.Cert }, "n1.example.com the archive is of another cluster"},
		"rebuilt, another's member": {func(c *restoreCase) { c.rebuild(); c.own[pki.MemberEtcdCA] = otherCA.Cert }, "another CA for etcd"},
		"a new CA":                  {rotate, "add --data-only"},
		"a new CA, only the data":   {func(c *restoreCase) { rotate(c); c.wanted.DataOnly = true }, "its own files"},
		"another address":           {func(c *restoreCase) { c.rebuild(); c.savedIP = "192.0.2.99" }, "for m1.example.com at 192.0.2.99"},
		"an API that never ran":     {func(c *restoreCase) { c.rebuild(); delete(c.archived, render.APIPodPath) }, "neither the archive nor the host"},
		"expired, since renewed":    {func(c *restoreCase) { c.archived[pki.APIServer.Cert()] = expired.Cert }, "Keep those, with --data-only"},
		"expired, and all there is": {func(c *restoreCase) { c.rebuild(); c.archived[pki.APIServer.Cert()] = expired.Cert }, "true, files and data are restored, but"},
		"CRI-O on the host":         {func(c *restoreCase) { c.master.KubeletConfigured, c.master.KubeletUsesCRIO = true, true }, "CRI-O: true"},
		"CRI-O in the archive": {func(c *restoreCase) {
			c.rebuild()
			c.archived[render.NodeDir+"/node-config.yaml"] = []byte("  - remote\n")
		}, "CRI-O: true"},
		"resumed, never begun": {func(c *restoreCase) { c.rebuild(); c.wanted.OnlyContinue = true }, "no restore is under way"},
		"resumed, and begun": {
			func(c *restoreCase) {
				c.wanted.OnlyContinue, c.own["/var/lib/shiftctl/restore/record.json"] = true, []byte(`{"archive": "id", "token": "t", "stage": "begun"}`)
			}, "the archive's files",
		},
		"a log kept apart": {
			func(c *restoreCase) {
				c.archived[render.EtcdConfigPath] = append([]byte("ETCD_WAL_DIR=/wal\n"), files[render.EtcdConfigPath]...)
			}, "log apart",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := &restoreCase{archived: maps.Clone(files), own: maps.Clone(files), master: node, node: node, savedIP: "192.0.2.11"}
			test.change(c)
			x, err := c.judge(t)
			got := fmt.Sprint(engine.Problems(err))
			if h := x.hosts["m1.example.com"]; err == nil {
				got = fmt.Sprintf("%s files, rebuilt: %v, %v", map[bool]string{true: "its own", false: "the archive's"}[h.source == h.own], h.rebuilt, x.expired)
				config, _ := x.withoutLost(files[render.MasterConfigPath])
				if strings.Contains(string(config), "lost.") || !strings.Contains(string(config), "alias.") || x.cluster.Master.APIPort != 443 || x.underWay() {
					t.Errorf("port %d, under way %v:\n%s", x.cluster.Master.APIPort, x.underWay(), config)
				}
			}
			if got += fmt.Sprint(", CRI-O: ", x.control.on.UsesCRIO); !strings.Contains(got, test.want) {
				t.Errorf("got %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestRestoreStopsOnlyTheKubeletsThatItStartsAgain(t *testing.T) {
	x := newRestorer((&Plan{cluster: clustertest.Cluster(t)}).newRun(selection{}, RunOptions{}), nil, RestoreOptions{})
	x.hosts[firstNode].IsEtcd = true
	for name, want := range map[string]bool{firstMaster: true, firstNode: false} {
		if got := x.stopped(x.hosts[name])[0].ID() == "stop and disable origin-node"; got != want {
			t.Errorf("the kubelet of %s is stopped: %v", name, got)
		}
	}
}

func TestARotatedMasterVouchesForNoOther(t *testing.T) {
	old := pkitest.Issue(t, nil, "accounts", pkitest.Authority()).Key
	change, err := pki.NewAccountKeyChange(old, pkitest.Issue(t, nil, "next", pkitest.Authority()).Key)
	if err != nil {
		t.Fatal(err)
	}
	holding := func(key, retired []byte) *archive.Host {
		return &archive.Host{Entries: []archive.Entry{archivetest.File(pki.ServiceAccountKey, string(key)), archivetest.File(pki.RetiredAccountKeys, string(retired))}}
	}
	r := (&Plan{cluster: clustertest.Cluster(t, moreHosts)}).newRun(selection{}, RunOptions{})
	x := newRestorer(r, &archive.Archive{Manifest: archive.Manifest{Hosts: []archive.Host{*holding(old, nil)}}}, RestoreOptions{DataOnly: true})
	rotated := holding(change.PrivateKey(), change.Retired(nil))
	x.hosts[firstMaster].own, x.hosts[secondMaster].own = rotated, rotated
	wantProblem(t, x.refuseOtherCluster(t.Context()))
	x.hosts[secondMaster].own = holding([]byte("theirs"), nil)
	wantProblem(t, x.refuseOtherCluster(t.Context()), "of another cluster")
}
