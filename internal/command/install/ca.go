package install

import (
	"path"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var caTrusted = step.ID{Phase: step.Certificates.Phase, Name: "trust"}

// CertificateAuthority stores the keys on the control plane, and has the nodes trust the CA.
func CertificateAuthority(s *session.Session, source Source) engine.Phase {
	phase := engine.Phase{Name: step.Certificates.Phase, Title: "Certificate Authority"}
	for _, host := range s.Spec.HostsWhere((*cluster.HostSpec).InControlPlane) {
		phase.Steps = append(phase.Steps, s.HostStep(step.Certificates, host, step.After(step.Packages.On(host.Name)),
			func(h *session.Host) engine.Work {
				return h.Apply(keyFiles(h, source)...)
			}))
	}
	for _, host := range s.Spec.Nodes() {
		// No node trusts a CA before its key is safe on every master.
		needs := step.After(step.Packages.On(host.Name), step.Certificates.Everywhere())
		phase.Steps = append(phase.Steps, s.HostStep(caTrusted, host, needs, trustCA))
	}
	return phase
}

func keyFiles(h *session.Host, source Source) (items []resource.Item) {
	// An etcd that is a service reads its own files in that directory.
	etcdDir := resource.Directory{Path: pki.EtcdDir, Mode: 0o755}
	owner := etcdAccount
	if h.IsMaster {
		etcdDir.Mode = 0o700
		owner = ""
		items = []resource.Item{
			resource.Directory{Path: pki.MasterDir, Mode: 0o700},
			// Without this file `oc adm ca` takes the CA for absent, and replaces it.
			resource.File{Path: layout.CASerialPath, Mode: 0o644, Content: []byte("00\n"), CreateOnly: true, Needed: true},
			sessionSecretsFile(h.Live, source),
		}
	}
	items = append(items, etcdDir, resource.Directory{Path: path.Dir(pki.EtcdCA.Key()), Mode: 0o700})
	if h.Live.Offline {
		return items
	}
	for _, entry := range pki.Files(h.KeyRoles()) {
		file := resource.File{
			Path: entry.Path, Mode: entry.Mode, Content: h.Keys[entry.Path], Secret: strings.HasSuffix(entry.Path, ".key"),
			Irreplaceable: entry.Irreplaceable && pki.Damage(entry.Path, h.StoredKeys[entry.Path]) == nil,
		}
		switch path.Dir(entry.Path) {
		case pki.MasterDir:
			file.Restarts = layout.ControlPlane
		case pki.EtcdDir:
			file.Restarts = []string{layout.Etcd}
			file.Owner = owner
		}
		items = append(items, file)
	}
	if !h.IsMaster {
		return items
	}
	admin := kubeconfig(layout.AdminKubeconfig, adminKubeconfig(h))
	// Operators log in with this file, which adds to it.
	admin.Format = merge.YAML
	loopback := h.Live.Cluster.LoopbackURL(h.Host)
	return append(items, admin,
		kubeconfig(layout.LoopbackKubeconfig, h.Keys.Kubeconfig(pki.Loopback, pki.LoopbackUser, loopback), layout.ControlPlane...),
		kubeconfig(layout.AggregatorKubeconfig, h.Keys.Kubeconfig(pki.Aggregator, pki.AggregatorUser, loopback)),
	)
}

// sessionSecretsFile keeps generated keys for good, and follows those that the source names.
func sessionSecretsFile(l *session.Live, source Source) resource.File {
	file := resource.File{
		Path: layout.SessionSecretsPath, Mode: 0o600, Content: l.Keys.SessionSecrets, Restarts: []string{layout.API},
		CreateOnly: true, Needed: true, Secret: true, Whole: render.AreSessionSecrets,
	}
	if keys := source.SessionKeys(l); len(keys) > 0 {
		file.Content = render.SessionSecrets(keys...)
		file.CreateOnly = false
		file.SecretKeys = []string{"authentication", "encryption"}
	}
	return file
}

func adminKubeconfig(master *session.Host) pki.Kubeconfig {
	c := master.Live.Cluster
	return master.Keys.Kubeconfig(pki.Admin, pki.AdminUser, c.APIURL(), c.PublicURL(master.Host))
}

// SystemTrust updates the system's trusted CAs, when a changed file has called for it by its name.
var SystemTrust = resource.Refresh{Name: "ca-trust", Summary: "update the system's trusted CAs", Script: `update-ca-trust extract`}

func trustCA(h *session.Host) engine.Work {
	l, kubelet := h.Live, h.Kubelet().Unit
	items := []resource.Item{resource.Directory{Path: layout.NodeDir, Mode: 0o700}}
	if !l.Offline {
		// Whoever a CA in this file vouches for may command the kubelet, so the wider bundle will not do.
		items = append(items, resource.File{
			Path: layout.NodeCAPath, Mode: 0o644, Content: l.Keys.Shared[pki.ClientCABundle], Restarts: []string{kubelet, SystemTrust.Name},
		})
	}
	if !l.Offline && h.IsMaster {
		// A master's kubelet starts the API, so it cannot wait for a token from it.
		admin := adminKubeconfig(h)
		items = append(items, kubeconfig(layout.BootstrapKubeconfig, admin), kubeconfig(layout.NodeKubeconfig, admin, kubelet))
	}
	const anchor = "/etc/pki/ca-trust/source/anchors/node-client-ca.crt"
	return h.Apply(append(items, resource.Link{Path: anchor, Target: layout.NodeCAPath, Restarts: []string{SystemTrust.Name}}, SystemTrust)...)
}
