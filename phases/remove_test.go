package phases_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/phases"
)

// leave carries out those phases of a removal that are about the host itself.
func (c *fakeCluster) leave(removal phases.Removal) string {
	c.t.Helper()
	if h := c.hosts[removal.Host]; h != nil {
		h.Program("docker", ":")
		h.Program("systemctl", "exit 1")
	}
	return c.succeed(with(phases.Remove, removal), steps("stop/", "keys/"))
}

// switchOff takes a host off the network.
func (c *fakeCluster) switchOff(name string) {
	h := c.hosts[name]
	h.down = true
	maps.DeleteFunc(c.servers, func(address string, _ *httptest.Server) bool { return strings.HasPrefix(address, h.ip+":") })
	delete(c.store.Texts, nodeRef(name).Path("proxy", "healthz"))
}

// newRemovable lists its Nodes.
func newRemovable(t *testing.T) *fakeCluster {
	c := newCluster(t, threeMembers)
	c.put(kube.Ref{Kind: "Node"}, `{"items": [{"metadata": {"name": "`+firstNode+`"}}, {"metadata": {"name": "gone.example.com"},
		"status": {"conditions": [{"type": "Ready", "status": "True"}]}}]}`)
	return c
}

func TestADeadHostsKeysAreSaidToBeOutThere(t *testing.T) {
	t.Parallel()
	c := newRemovable(t)
	c.wantSaid(c.leave(phases.Removal{Host: "gone.example.com", Dead: true}), "if it was a master or an etcd member")
	c.switchOff(firstMaster)
	c.wantSaid(c.leave(phases.Removal{Host: firstMaster, Dead: true}), "signing keys", "certs rotate-ca")
}

func TestOnlyADeadHostLeavesDuringARotation(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	c.put(kube.Ref{Kind: "Node"}, `{"items": []}`)
	c.succeed(rotateTo("trust"), whole)
	c.wantSaid(c.run(with(phases.Remove, phases.Removal{Host: secondMaster}), whole), "is unfinished")
	c.switchOff(firstMaster)
	c.wantSaid(c.leave(phases.Removal{Host: firstMaster, Dead: true}), "signing keys")
}

// copiesOn lists the files of a host's disk that have the content, packed or not.
func (c *fakeCluster) copiesOn(host, content string) (paths []string) {
	for _, directory := range []string{"etc", "root", "var"} {
		_ = filepath.WalkDir(c.hosts[host].Path(directory), func(path string, _ fs.DirEntry, _ error) error {
			found, _ := os.ReadFile(path)
			if packed, err := gzip.NewReader(bytes.NewReader(found)); err == nil {
				found, _ = io.ReadAll(packed)
			}
			if strings.Contains(string(found), content) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

func TestARemovedHostKeepsNoKeyAndNoneIsLost(t *testing.T) {
	t.Parallel()
	c := newRemovable(t)
	stays, leaves := c.hosts[firstMaster], c.hosts[secondMaster]
	shared := map[string]string{}
	for _, path := range []string{
		pki.ClusterCA.Key(), pki.FrontProxyCA.Key(), pki.EtcdCA.Key(), pki.ServiceAccountKey, layout.SessionSecretsPath, pki.Admin.Key(),
	} {
		shared[path] = stays.Read(path)
	}
	leaves.Write("var/lib/shiftctl/backup/20200101T000000Z/etc/etcd/ca/ca.key", shared[pki.EtcdCA.Key()], 0o600)
	// The other master has lost one, and openshift-ansible leaves the rest on a single host.
	signer := stays.Read(pki.ServiceSigner.Key())
	logging := string(pkitest.Issue(t, nil, "logging", pkitest.Authority()).Key)
	stays.Write(pki.ServiceSigner.Key(), "", 0o600)
	leaves.Write("etc/origin/logging/ca.key", logging, 0o600)
	leaves.Write("etc/etcd/etcd_ca.tgz", "packed", 0o600)

	admin, member := leaves.Read(layout.AdminKubeconfig), leaves.Read(pki.EtcdPeer.Key())
	leaves.Write("root/.kube/config", admin, 0o600)
	leaves.Write("var/lib/shiftctl/backup/20200101T000000Z/rotation.json", `{"key": "-----BEGIN RSA PRIVATE KEY-----\nin JSON"}`, 0o600)
	leaves.Write("var/lib/shiftctl/backup/20200101T000000Z/certificates.tar.gz", "our archive", 0o600)
	leaves.Write(layout.EtcdDataDir+"/member/snap/db", "every token", 0o600)

	c.wantSaid(c.leave(phases.Removal{Host: secondMaster}), "saved on the first remaining master")
	c.wantSaid(c.leave(phases.Removal{Host: secondMaster}))
	for _, secret := range []string{admin, member, signer, logging, "packed", "in JSON", "our archive", "every token"} {
		if left := c.copiesOn(secondMaster, secret); left != nil {
			t.Errorf("%.40q is left as %q", secret, left)
		}
	}
	for path, content := range shared {
		if left := c.copiesOn(secondMaster, content); left != nil || stays.Read(path) != content {
			t.Errorf("%s is left as %q, or is gone from the host that stays", path, left)
		}
	}
	for _, only := range []string{signer, logging, "packed"} {
		if c.copiesOn(firstMaster, only) == nil {
			t.Errorf("the only copy of %.40q is lost", only)
		}
	}

	if said := c.leave(phases.Removal{Host: secondNode}); c.copiesOn(secondNode, shared[pki.EtcdCA.Key()]) != nil {
		t.Errorf("a member that is no master keeps etcd's CA: %s", said)
	}
	c.wantSaid(c.leave(phases.Removal{Host: firstNode}))

	// Both can be added again.
	stays.Write(pki.ServiceSigner.Key(), signer, 0o600)
	c.run(install, onlyInit)
	if all, err := pki.Complete(c.live.Keys.Policy(), c.live.Keys.Holders(), true, time.Now()); err != nil ||
		string(all[secondNode][pki.EtcdCA.Key()]) != shared[pki.EtcdCA.Key()] {
		t.Errorf("on their return: %v", err)
	}
}

func TestAnInterruptedRemovalLeavesNoCordon(t *testing.T) {
	t.Parallel()
	c := newRemovable(t)
	c.put(heldPod, heldPodObject)
	interrupted, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.sees = func(event engine.Event) bool {
		if event.Kind == engine.Waiting {
			cancel()
		}
		return false
	}
	c.wantSaid(c.runUntil(interrupted, with(phases.Remove, phases.Removal{Host: firstNode}), steps("drain/")), "The drain was cancelled")
	if node := c.store.Objects[nodeRef(firstNode).Path()]; node["spec"].(render.Object)["unschedulable"] == true {
		t.Errorf("the node is left as %v", node)
	}
}

func TestARemovedHostKeepsKeysOnANetworkFileSystem(t *testing.T) {
	t.Parallel()
	c := newRemovable(t)
	c.hosts[secondMaster].Program("stat", `case $1:${!#} in -f:*/etcd/*) echo nfs ;; *) exec /usr/bin/stat "$@" ;; esac`)
	c.wantSaid(c.leave(phases.Removal{Host: secondMaster}), "other hosts may share", pki.EtcdCA.Key())
	for path, want := range map[string]int{pki.EtcdCA.Key(): 1, pki.ClusterCA.Key(): 0} {
		if left := c.copiesOn(secondMaster, c.hosts[firstMaster].Read(path)); len(left) != want {
			t.Errorf("%s is left as %q", path, left)
		}
	}
}

func TestTheOnlyEtcdCAIsNotNeededToLeaveAndIsPassedOn(t *testing.T) {
	t.Parallel()
	c := newRemovable(t)
	key := c.hosts[secondMaster].Read(pki.EtcdCA.Key())
	for _, name := range []string{firstMaster, secondNode} {
		if err := os.RemoveAll(c.hosts[name].Path(filepath.Dir(pki.EtcdCA.Key()))); err != nil {
			t.Fatal(err)
		}
	}
	c.leave(phases.Removal{Host: secondMaster})
	for _, name := range []string{firstMaster, secondNode} {
		if c.hosts[name].Read(pki.EtcdCA.Key()) != key {
			t.Errorf("%s lacks the key of etcd's CA", name)
		}
	}
}
