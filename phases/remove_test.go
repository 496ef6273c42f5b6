package phases

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
)

// leave carries out those phases of a removal that are about the host itself.
func (c trusting) leave(removal Removal) string {
	r := c.beginPlan(&Plan{command: removeCommand, removal: removal}, threeMembers)
	r.holders, r.leaver = nil, new(leaver)
	for _, name := range trustingMembers {
		if r.sites[name].IsEtcd, r.sites[name].found.Known = true, true; name != removal.Host {
			r.holders = append(r.holders, r.sites[name])
			wantProblem(c.t, r.sites[name].readKeysAndConfig(c.t.Context()))
		}
	}
	wantProblem(c.t, r.reachWhatStays(c.t.Context()))
	r.api, _ = c.lifeline()
	if m := c.machines[removal.Host]; m != nil {
		m.Program("docker", ":")
		m.Program("systemctl", "exit 1")
	}
	phases := slices.DeleteFunc(removePhases(r), func(p engine.Phase) bool { return p.Name != "stop" && p.Name != "keys" })
	for _, phase := range phases {
		for i := range phase.Steps {
			phase.Steps[i].Needs = slices.DeleteFunc(slices.Clone(phase.Steps[i].Needs), func(n engine.Need) bool { return n.Phase != "stop" })
		}
	}
	said := c.carryOutPhases(c.t.Context(), phases...)
	if c.failed {
		c.t.Fatal(said)
	}
	return said
}

// copiesOn lists the files of a host's disk that have the content, packed or not.
func (c trusting) copiesOn(host, content string) (paths []string) {
	for _, folder := range []string{"etc", "state", "root", "var"} {
		_ = filepath.WalkDir(c.machines[host].Path(folder), func(path string, _ fs.DirEntry, _ error) error {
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
	c := newTrusting(t, time.Now())
	c.wantSaid(c.leave(Removal{Host: firstMaster, Dead: true}), "signing keys", "certs rotate-ca")
	c.wantSaid(c.leave(Removal{Host: "gone.example.com", Dead: true}), "if it was a master or a member")

	stays, leaves := c.machines[firstMaster], c.machines[secondMaster]
	shared := map[string]string{}
	for _, path := range []string{pki.ClusterCA.Key(), pki.FrontProxyCA.Key(), pki.EtcdCA.Key(), pki.ServiceAccountKey, render.SessionSecretsPath, pki.Admin.Key()} {
		shared[path] = stays.Read(path)
	}
	leaves.Write("state/backup/20200101T000000Z/etc/etcd/ca/ca.key", shared[pki.EtcdCA.Key()], 0o600)
	// The other master has lost one, and openshift-ansible leaves the rest on a single host.
	signer, logging := stays.Read(pki.ServiceSigner.Key()), string(pkitest.Issue(t, nil, "logging", pkitest.Authority()).Key)
	stays.Write(pki.ServiceSigner.Key(), "", 0o600)
	leaves.Write("etc/origin/logging/ca.key", logging, 0o600)
	leaves.Write("etc/etcd/etcd_ca.tgz", "packed", 0o600)

	admin, member := leaves.Read(adminKubeconfigPath), leaves.Read(pki.EtcdPeer.Key())
	leaves.Write("root/.kube/config", admin, 0o600)
	leaves.Write("state/backup/20200101T000000Z/rotation.json", `{"key": "-----BEGIN RSA PRIVATE KEY-----\nin JSON"}`, 0o600)
	leaves.Write("state/backup/20200101T000000Z/certificates.tar.gz", "our archive", 0o600)
	leaves.Write(render.EtcdDataDir+"/member/snap/db", "every token", 0o600)

	c.wantSaid(c.leave(Removal{Host: secondMaster}), "saved on the first master that stays")
	c.wantSaid(c.leave(Removal{Host: secondMaster}))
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

	if said := c.leave(Removal{Host: secondNode}); c.copiesOn(secondNode, shared[pki.EtcdCA.Key()]) != nil {
		t.Errorf("a member that is no master keeps etcd's CA: %s", said)
	}
	c.wantSaid(c.leave(Removal{Host: firstNode}))

	// Both can be added again.
	r := c.begin(threeMembers)
	r.holders = nil
	stays.Write(pki.ServiceSigner.Key(), signer, 0o600)
	for _, name := range trustingMembers {
		s := r.sites[name]
		s.IsEtcd, r.holders = true, append(r.holders, s)
		if err := s.readKeysAndConfig(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if all, err := pki.Complete(r.keyPolicy(), r.keyHolders(), true, time.Now()); err != nil || string(all[secondNode][pki.EtcdCA.Key()]) != shared[pki.EtcdCA.Key()] {
		t.Errorf("on their return: %v", err)
	}
}

func TestAnInterruptedRemovalLeavesNoCordon(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	r := c.beginPlan(&Plan{command: removeCommand, removal: Removal{Host: firstNode}})
	r.leaver = &leaver{node: firstNode}
	c.store.Objects["/api/v1/pods/held"] = render.Object{
		"metadata": render.Object{"name": "held", "namespace": "a", "ownerReferences": []any{render.Object{"kind": "ReplicaSet"}}}, "spec": render.Object{"nodeName": firstNode},
	}
	interrupted, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.sees = func(event engine.Event) bool {
		if event.Kind == engine.Waiting {
			cancel()
		}
		return false
	}
	c.wantSaid(c.carryOutPhases(interrupted, r.drain()), "The drain was given up")
	if node := c.store.Objects[nodeRef(r.sites[firstNode]).Path()]; node["spec"].(render.Object)["unschedulable"] == true {
		t.Errorf("the node is left as %v", node)
	}
}

func TestARemovedHostKeepsKeysOnANetworkFileSystem(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	c.machines[secondMaster].Program("stat", `case $1:${!#} in -f:*/etcd/*) echo nfs ;; *) exec /usr/bin/stat "$@" ;; esac`)
	c.wantSaid(c.leave(Removal{Host: secondMaster}), "other hosts may share", pki.EtcdCA.Key())
	for path, want := range map[string]int{pki.EtcdCA.Key(): 1, pki.ClusterCA.Key(): 0} {
		if left := c.copiesOn(secondMaster, c.machines[firstMaster].Read(path)); len(left) != want {
			t.Errorf("%s is left as %q", path, left)
		}
	}
}

func TestTheOnlyEtcdCAIsNotNeededToLeaveAndIsPassedOn(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	key := c.machines[secondMaster].Read(pki.EtcdCA.Key())
	for _, name := range []string{firstMaster, secondNode} {
		if err := os.RemoveAll(c.machines[name].Path(filepath.Dir(pki.EtcdCA.Key()))); err != nil {
			t.Fatal(err)
		}
	}
	c.leave(Removal{Host: secondMaster})
	for _, name := range []string{firstMaster, secondNode} {
		if c.machines[name].Read(pki.EtcdCA.Key()) != key {
			t.Errorf("%s lacks the key of etcd's CA", name)
		}
	}
}
