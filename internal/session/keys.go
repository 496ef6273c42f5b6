package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Keys are the cluster's keys and secrets. Taking them into use gives a Live its API and etcd clients.
type Keys struct {
	// Shared is one master's material, for what all have in common.
	Shared         pki.Material
	SessionSecrets []byte
	live           *Live
}

// Policy returns the inventory's lifetimes and CAs.
func (k *Keys) Policy() pki.Policy {
	c := k.live.Cluster
	return pki.Policy{
		CADays: c.Master.CADays, LeafDays: c.Master.CertificateDays, EtcdDays: c.Master.EtcdDays,
		OwnCA: c.Certificates.OwnCA, AlsoTrusted: c.Certificates.AlsoTrusted(),
	}
}

// Holders describes the control plane to the pki package.
func (k *Keys) Holders() (holders []pki.Holder) {
	for _, h := range k.live.ControlPlane {
		holders = append(holders, pki.Holder{
			Name: h.Name, Roles: h.KeyRoles(), Stored: h.StoredKeys,
			Hostname: h.Facts.Hostname, IP: h.Facts.IP, EtcdIP: h.EtcdIP(), APINames: k.live.Cluster.APINames(h.Host),
		})
	}
	return holders
}

// CompleteKeys finds the cluster's keys and secrets, and makes the missing ones in memory.
func CompleteKeys(ctx context.Context, l *Live) error { return l.Keys.Complete(ctx, l.Keys.Policy()) }

// Complete is CompleteKeys with another policy than the inventory's.
func (k *Keys) Complete(ctx context.Context, policy pki.Policy) error {
	l := k.live
	if err := RefuseRotation(ctx, l); err != nil {
		return err
	}
	all, err := pki.Complete(policy, k.Holders(), l.Established(), time.Now())
	if err != nil {
		return AsProblems(err)
	}
	if err := k.use(all); err != nil {
		return err
	}
	for _, master := range l.Masters().ByName() {
		k.SessionSecrets, err = master.Exec.ReadFile(ctx, layout.SessionSecretsPath)
		if err != nil || render.AreSessionSecrets(k.SessionSecrets) {
			return err
		}
	}
	// New secrets only end the logins that are in progress.
	k.SessionSecrets = k.NewSessionSecrets()
	return nil
}

// UseStoredKeys is for a command that signs nothing, and so can do without a CA's key. openshift-ansible keeps etcd's on one host.
func UseStoredKeys(ctx context.Context, l *Live) error {
	if err := RefuseRotation(ctx, l); err != nil {
		return err
	}
	_, err := l.Keys.UseRenewed(nil)
	return err
}

// UseRenewed reaches the servers with the stored certificates, renewed in memory if need be. rotation may be nil.
func (k *Keys) UseRenewed(rotation *pki.Rotation) (*pki.Renewal, error) {
	renewal, err := pki.NewRenewal(k.Policy(), k.Holders(), rotation, time.Now())
	if err != nil {
		return nil, AsProblems(err)
	}
	stage := pki.Unchanged
	if rotation != nil {
		stage = rotation.Done + 1
	}
	return renewal, k.UseStage(renewal, stage)
}

// UseStage reaches the servers with the certificates and the trust of one stage of a renewal.
func (k *Keys) UseStage(renewal *pki.Renewal, stage pki.Stage) error {
	used := [][]string{{pki.CABundle}, {pki.MemberEtcdCA}, {pki.Admin.Cert(), pki.Admin.Key()}, {pki.EtcdPeer.Cert(), pki.EtcdPeer.Key()}}
	all := map[string]pki.Material{}
	for _, h := range k.live.ControlPlane {
		all[h.Name] = maps.Clone(h.StoredKeys)
		for _, files := range used {
			stored := k.intact(h, files)
			scope := pki.Scope{Stage: stage, Beside: [][]byte{stored[files[0]], stored[files[len(files)-1]]}}
			for _, file := range files {
				// A file that cannot be renewed is refused where it matters.
				all[h.Name][file], _ = renewal.Rewrite(stored[file], scope)
			}
		}
	}
	if err := k.use(all); err != nil {
		return fmt.Errorf("%s and %s cannot be used: %w", pki.Admin.Cert(), pki.CABundle, err)
	}
	return nil
}

// intact returns the host's own keys, unless those files are damaged there and whole on another. Any server accepts those too.
func (k *Keys) intact(h *Host, files []string) pki.Material {
	for _, candidate := range append(Hosts{h}, k.live.ControlPlane...) {
		stored := candidate.StoredKeys
		if !slices.ContainsFunc(files, func(file string) bool { return stored[file] == nil || pki.Damage(file, stored[file]) != nil }) {
			return stored
		}
	}
	return h.StoredKeys
}

// use takes each host's keys, by its name, and makes the clients of the APIs and of etcd with them.
func (k *Keys) use(all map[string]pki.Material) (err error) {
	l := k.live
	for _, h := range l.ControlPlane {
		h.Keys = all[h.Name]
	}
	for _, h := range l.Masters() {
		if h.API.Client, err = h.Client(h.Keys, l.Cluster.Master.APIPort); err != nil {
			return err
		}
	}
	k.Shared = l.Masters().ByName()[0].Keys
	l.API.Client = l.Primary.API.Client
	*l.Etcd = etcd.Cluster{SnapshotHosts: map[string]etcd.SnapshotHost{}}
	for _, h := range l.EtcdMembers() {
		if err := h.reachEtcd(); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) reachEtcd() (err error) {
	// A member that has run is where its own file says, whatever the inventory does.
	clientURL := cmp.Or(h.Etcd.configured.ClientURL, render.EtcdURL(h.Host, cluster.EtcdClientPort))
	credentials := etcd.Credentials{CA: h.Keys[pki.MemberEtcdCA], Cert: h.Keys[pki.EtcdPeer.Cert()], Key: h.Keys[pki.EtcdPeer.Key()]}
	h.Etcd.Client, err = etcd.NewClient(cmp.Or(h.Etcd.configured.PeerURL, h.PeerURL()), clientURL, credentials, h.Exec.Dial)
	if err != nil {
		return err
	}
	etcdctl := []string{
		"env", "ETCDCTL_API=3", "etcdctl", "--endpoints", clientURL,
		"--cacert", pki.MemberEtcdCA, "--cert", pki.EtcdPeer.Cert(), "--key", pki.EtcdPeer.Key(),
	}
	if h.IsMaster {
		etcdctl = append([]string{layout.MasterExecPath, layout.Etcd, layout.Etcd}, etcdctl...)
	}
	all := h.Live.Etcd
	all.Clients = append(all.Clients, h.Etcd.Client)
	all.SnapshotHosts[h.Etcd.Client.PeerURL] = etcd.SnapshotHost{Name: h.Name, Host: h.Exec, DataDir: layout.EtcdDataDir, Etcdctl: etcdctl}
	return nil
}

// Certificate returns a CA's certificate, or offline a placeholder.
func (k *Keys) Certificate(ca pki.Pair, placeholder string) []byte {
	if k.live.Offline {
		return []byte(cluster.Placeholder(placeholder, ""))
	}
	return k.Shared[ca.Cert()]
}

// BootstrapToken reads the token with which a kubelet first asks for a certificate. Offline it returns a placeholder.
func (k *Keys) BootstrapToken(ctx context.Context, apiClient *api.Client) (string, error) {
	if k.live.Offline {
		return cluster.Placeholder("BOOTSTRAP_TOKEN", ""), nil
	}
	token, err := apiClient.ServiceAccountToken(ctx, layout.InfraNamespace, layout.BootstrapAccount)
	k.live.Redactor.Add(token)
	if err != nil && !shell.IsUnreachable(err) {
		err = engine.Pending(err)
	}
	return token, err
}

// NewSecret returns 32 random characters, which is a length that AES takes.
func (k *Keys) NewSecret() string {
	secret := (rand.Text() + rand.Text())[:32]
	k.live.Redactor.Add(secret)
	return secret
}

// NewSessionSecrets returns the content of a session-secrets.yaml with new keys.
func (k *Keys) NewSessionSecrets() []byte {
	return render.SessionSecrets(cluster.SessionKey{Authentication: k.NewSecret(), Encryption: k.NewSecret()})
}

func (k *Keys) maskSessionSecrets() {
	k.SessionSecrets = render.SessionSecrets(cluster.SessionKey{Authentication: engine.Mask, Encryption: engine.Mask})
}

// AsProblems turns the refusals of the pki package into problems.
func AsProblems(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var problems []error
		for _, part := range joined.Unwrap() {
			problems = append(problems, AsProblems(part))
		}
		return errors.Join(problems...)
	}
	if refusal, ok := errors.AsType[*pki.Refusal](err); ok {
		return &engine.Problem{Host: refusal.Host, Cause: refusal.Cause, Details: refusal.Details, Fix: refusal.Fix}
	}
	return err
}
