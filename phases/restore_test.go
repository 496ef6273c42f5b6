package phases_test

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/archive/archivetest"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/phases"
)

// archived saves the files that the masters and members have now, after an edit of each host's.
func (c *fakeCluster) archived(edit func(*archive.Host)) string {
	c.succeed(with(phases.Backup, phases.BackupOptions{}), onlyInit)
	snapshot, described := archivetest.Snapshot("data")
	manifest := archive.Manifest{Created: time.Now(), Cluster: "api.example.com", Snapshot: described}
	for _, h := range c.live.ControlPlane {
		own, err := backup.ReadOwnFiles(c.t.Context(), h)
		c.must(err)
		entries := own.Entries
		own.Entries = []archive.Entry{archivetest.File(layout.NodeConfigPath, "kind: NodeConfig\n")}
		for _, entry := range entries {
			if entry.Content != nil {
				own.Entries = append(own.Entries, archivetest.File(entry.Path, string(entry.Content)))
			}
		}
		edit(own)
		slices.SortFunc(own.Entries, func(a, b archive.Entry) int { return strings.Compare(a.Path, b.Path) })
		manifest.Hosts = append(manifest.Hosts, *own)
	}
	path := filepath.Join(c.t.TempDir(), "backup.tar.gz")
	c.must(archive.Save(path, manifest, bytes.NewReader(snapshot), nil))
	return path
}

func asItIs(*archive.Host) {}

// changing edits one file of an archive. Where the result is empty, it takes the file out.
func changing(path string, edit func(string) string) func(*archive.Host) {
	return func(saved *archive.Host) {
		content := edit(string(saved.File(path)))
		saved.Entries = slices.DeleteFunc(saved.Entries, func(entry archive.Entry) bool { return entry.Path == path })
		if content != "" {
			saved.Entries = append(saved.Entries, archivetest.File(path, content))
		}
	}
}

func (c *fakeCluster) rebuildMasters() {
	for _, name := range masters {
		c.bash(c.hosts[name], "rm -r $ROOT/etc/{origin,etcd,systemd} $ROOT/var")
	}
}

func TestRestoreChecksTheHosts(t *testing.T) {
	t.Parallel()
	other := pkitest.Issue(t, nil, "other", pkitest.Authority())
	expired := pkitest.Issue(t, other, "old", x509.Certificate{NotAfter: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)})
	becomes := func(path string, content []byte) func(*archive.Host) {
		return changing(path, func(string) string { return string(content) })
	}
	write := func(host, path string, content []byte) func(*fakeCluster) {
		return func(c *fakeCluster) { c.hosts[host].Write(path, string(content), 0o600) }
	}
	rebuild := (*fakeCluster).rebuildMasters
	rotate := func(c *fakeCluster) {
		write(firstMaster, pki.ClusterCA.Cert(), other.Cert)(c)
		write(firstNode, layout.NodeCAPath, other.Cert)(c)
	}
	type changes = []func(*fakeCluster)
	dataOnly := phases.RestoreOptions{DataOnly: true}
	resumed := phases.RestoreOptions{OnlyContinue: true}
	for name, test := range map[string]struct {
		saved   func(*archive.Host)
		since   changes
		options phases.RestoreOptions
		want    string
	}{
		"as it was":                {want: "restore its keys and configuration"},
		"rebuilt":                  {since: changes{rebuild}, want: "install its packages and all its files"},
		"only the data":            {options: dataOnly, want: "with its current keys and configuration"},
		"only the data, rebuilt":   {since: changes{rebuild}, options: dataOnly, want: "no keys and configuration"},
		"another key, the same CA": {since: changes{write(firstMaster, pki.ServiceAccountKey, []byte("theirs"))}, want: "from another cluster"},
		"rebuilt, another's node": {
			since: changes{rebuild, write(firstNode, layout.NodeCAPath, other.Cert)}, want: firstNode + ": the archive is from another",
		},
		"rebuilt, another's member": {since: changes{rebuild, write(firstMaster, pki.MemberEtcdCA, other.Cert)}, want: "a different etcd CA"},
		"a new CA":                  {since: changes{rotate}, want: "add --data-only"},
		"a new CA, only the data":   {since: changes{rotate}, options: dataOnly, want: "with its current keys and configuration"},
		"another address": {
			saved: func(h *archive.Host) { h.IP = "192.0.2.99" }, since: changes{rebuild}, want: "for m1.example.com at 192.0.2.99",
		},
		"an API that never ran": {saved: becomes(layout.APIPodPath, nil), since: changes{rebuild},
			want: "neither the archive nor this host has the files for"},
		"expired, since renewed": {saved: becomes(pki.APIServer.Cert(), expired.Cert), want: "Add --data-only"},
		"expired, and all there is": {saved: becomes(pki.APIServer.Cert(), expired.Cert), since: changes{rebuild},
			want: "will not work until you renew"},
		"CRI-O on the host": {
			since: changes{func(c *fakeCluster) { c.hosts[firstMaster].facts["node_uses_crio"] = "yes" }}, want: "CRI-O: true",
		},
		"CRI-O in the archive": {
			saved: becomes(layout.NodeConfigPath, []byte("  - remote\n")), since: changes{rebuild}, want: "CRI-O: true",
		},
		"resumed, never begun": {since: changes{rebuild}, options: resumed, want: "no restore is in progress"},
		"resumed, and begun":   {since: changes{beginRestore}, options: resumed, want: "restore its keys and configuration"},
		"another port": {
			saved: changing(layout.MasterConfigPath, strings.NewReplacer(":8443", ":443").Replace), since: changes{rebuild}, want: "port 443",
		},
		"a log kept apart": {
			saved: changing(layout.EtcdConfigPath, func(config string) string { return config + "ETCD_WAL_DIR=/wal\n" }),
			want:  "its WAL in a separate directory",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			if test.saved == nil {
				test.saved = asItIs
			}
			test.options.Archive = c.archived(test.saved)
			opened, err := archive.Open(test.options.Archive, archive.Keys{})
			c.must(err)
			c.hosts[firstMaster].Write("archive", opened.ID, 0o600)
			for _, change := range test.since {
				change(c)
			}
			var asked []string
			c.options.Prompts.Confirm = func(lines []string) bool {
				asked = lines
				return true
			}
			said := c.run(with(phases.Restore, test.options), onlyInit)
			c.wantSaid(fmt.Sprint(said, asked, " CRI-O: ", c.live.Primary.Exec.UsesCRIO, " port ", c.live.Cluster.Master.APIPort), test.want)
		})
	}
}

// beginRestore leaves the record of a restore of the archive whose ID the first master has noted.
func beginRestore(c *fakeCluster) {
	h := c.hosts[firstMaster]
	h.Write(resource.StateDir+"/restore/record.json", `{"archive": "`+h.Read("archive")+`", "token": "t", "stage": "begun"}`, 0o600)
}

func TestARestoredMasterListsNoLostMember(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	saved := c.archived(asItIs)
	c.switchOff(secondNode)
	c.lines = []string{moreHosts, "[etcd]", secondMaster}
	c.wantSaid(c.succeed(with(phases.Restore, phases.RestoreOptions{Archive: saved}), onlyInit), secondNode+" is not restored")
	c.must(step.Ensure(t.Context(), c.wanted("replace/files@"+firstMaster, "")...))
	if config := c.hosts[firstMaster].Read(layout.MasterConfigPath); strings.Contains(config, secondNode) ||
		!strings.Contains(config, secondMaster+":2379") {
		t.Error(config)
	}
}

func TestRestoreStopsOnlyTheKubeletsThatItStartsAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	c.succeed(with(phases.Restore, phases.RestoreOptions{Archive: c.archived(asItIs)}), onlyInit)
	for name, want := range map[string]bool{firstMaster: true, secondNode: false} {
		stops := func(r engine.Resource) bool { return r.ID() == "stop and disable origin-node" }
		if got := slices.ContainsFunc(c.wanted("stop/control-plane@"+name, ""), stops); got != want {
			t.Errorf("the kubelet of %s is stopped: %v", name, got)
		}
	}
}

func TestARotatedMasterVouchesForNoOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	restore := with(phases.Restore, phases.RestoreOptions{Archive: c.archived(asItIs), DataOnly: true})
	change, err := pki.NewAccountKeyChange([]byte(c.hosts[firstMaster].Read(pki.ServiceAccountKey)),
		pkitest.Issue(t, nil, "next", pkitest.Authority()).Key)
	c.must(err)
	for _, name := range masters {
		c.hosts[name].Write(pki.ServiceAccountKey, string(change.PrivateKey()), 0o600)
		c.hosts[name].Write(pki.RetiredAccountKeys, string(change.Retired(nil)), 0o600)
	}
	c.wantOutcome(c.run(restore, onlyInit), "")
	c.hosts[secondMaster].Write(pki.ServiceAccountKey, "theirs", 0o600)
	c.hosts[secondMaster].Write(pki.RetiredAccountKeys, "", 0o600)
	c.wantOutcome(c.run(restore, onlyInit), "from another cluster")
}

// withContainers has either runtime list and stop them. Each is known by docker's name for it, without the slash.
func withContainers(m *resourcetest.Machine, runtime string, names ...string) {
	m.Write("containers", strings.Join(names, "\n")+"\n", 0o600)
	m.Write("stopped", "", 0o600)
	m.Program("systemctl", `[ "$2" != is-active ] || [ "$3" = `+runtime+` ]`)
	const program = `case $1 in
ps) while IFS=_ read -r _ container pod namespace rest; do
    for word; do
      case ${word#label=} in io.kubernetes.container.name=$container | io.kubernetes.pod.name=$pod | \
        io.kubernetes.pod.namespace=$namespace) ;; *=*) continue 2 ;; esac
    done
    echo "k8s_${container}_${pod}_${namespace}_$rest$([[ $* != *--format* ]] || echo ' Up')"
  done < $ROOT/containers ;;
stop) for id in "${@:4}"; do echo "$id" >> $ROOT/stopped; sed -i "/^$id$/d" $ROOT/containers; done ;;
esac`
	m.Program("docker", program)
	m.Program("crictl", program)
}

func TestARestoreRestartsOnlyTheClustersOwnWatchers(t *testing.T) {
	t.Parallel()
	own := []string{
		"k8s_sdn_sdn-a_openshift-sdn_1_0", "k8s_router_router-1-a_default_2_0", "k8s_router_shard-1-a_edge_3_0",
		"k8s_router_manager-a_kube-service-catalog_7_0",
	}
	others := []string{
		"k8s_router_router-1-a_shop_4_0", "k8s_sdn_sdn-a_shop_5_0", "k8s_router_web-1-a_default_6_0", "k8s_POD_router-1-a_default_2_0",
	}
	for _, runtime := range []string{"docker", "crio"} {
		c := newCluster(t)
		for _, pod := range []struct{ namespace, name, variable string }{
			{"default", "router-1-a", "ROUTER_SERVICE_NAMESPACE"}, {"edge", "shard-1-a", "ROUTER_SERVICE_NAMESPACE"}, {"shop", "router-1-a", "PORT"},
			{"default", "web-1-a", "PORT"},
			{"kube-service-catalog", "manager-a", "PORT"},
		} {
			c.store.Objects["/api/v1/pods/"+pod.namespace+"-"+pod.name] = render.Object{
				"metadata": render.Object{"name": pod.name, "namespace": pod.namespace, "labels": render.Object{"router": "x"}},
				"spec": render.Object{
					"nodeName": firstNode, "restartPolicy": "Always",
					"containers": []render.Object{{"name": "router", "env": []render.Object{{"name": pod.variable}}}},
				},
			}
		}
		m := c.hosts[firstNode]
		c.succeed(with(phases.Restore, phases.RestoreOptions{Archive: c.archived(asItIs)}), onlyInit)
		withContainers(m.Machine, runtime, append(others, own...)...)
		err := step.Ensure(t.Context(), c.wanted("nodes/kubelet@"+firstNode, "")[0])
		if got := m.Read("stopped"); err != nil || got != strings.Join(own, "\n")+"\n" {
			t.Errorf("%s has stopped:\n%s%v", runtime, got, err)
		}
	}
}

func TestARestoreStopsNoNamesakeOfTheControlPlane(t *testing.T) {
	t.Parallel()
	const own = "k8s_api_master-api-m1.example.com_kube-system_1_0"
	m := resourcetest.New(t)
	withContainers(m, "docker", "k8s_api_master-api-1-a_shop_2_0", own)
	if err := step.Ensure(t.Context(), m.Host().Place(resource.StoppedPod{Component: layout.API})[0]); err != nil ||
		m.Read("stopped") != own+"\n" {
		t.Errorf("stopped:\n%s%v", m.Read("stopped"), err)
	}
}
