package phases

import (
	"path"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	keysStored = stage{"ca", "certificates"}
	caTrusted  = stage{"ca", "trust"}
)

// controlPlane is what restarts for a file that both servers read.
var controlPlane = []string{render.API, render.Controllers}

// The files beside the catalogue that each master has of its own.
const (
	serialPath               = pki.MasterDir + "/ca.serial.txt"
	adminKubeconfigPath      = pki.MasterDir + "/admin.kubeconfig"
	aggregatorKubeconfigPath = string(pki.Aggregator) + ".kubeconfig"
)

func (r *run) certificateAuthority() engine.Phase {
	keys := r.onEach(func(s *site) []hostStep {
		if !s.HoldsKeys() {
			return nil
		}
		return []hostStep{{stage: keysStored, needs: after(packagesInstalled.on(s)), items: r.keys}}
	})
	// No node trusts a CA before its key is safe on every master.
	trust := r.onNodes(func(s *site) []hostStep {
		return []hostStep{{stage: caTrusted, needs: after(packagesInstalled.on(s), keysStored.everywhere()), items: r.nodeTrust}}
	})
	return engine.Phase{Name: "ca", Title: "Certificate Authority", Steps: append(keys, trust...)}
}

func (r *run) keys(s *site) []resource.Item {
	signerDir := path.Dir(pki.EtcdCA.Key())
	// The service reads its own files there.
	etcdDir, owner := resource.Directory{Path: pki.EtcdDir, Mode: 0o755}, etcdAccount
	var items []resource.Item
	if s.IsMaster {
		etcdDir.Mode, owner = 0o700, ""
		items = []resource.Item{
			resource.Directory{Path: pki.MasterDir, Mode: 0o700},
			// Without this file `oc adm ca` takes the CA for absent, and replaces it.
			resource.File{Path: serialPath, Mode: 0o644, Content: []byte("00\n"), Seed: true, Needed: true},
			r.sessionSecretsFile(),
		}
	}
	items = append(items, etcdDir, resource.Directory{Path: signerDir, Mode: 0o700})
	if s.material == nil {
		return items
	}
	for _, entry := range pki.Files(s.roles()) {
		file := resource.File{
			Path: entry.Path, Mode: entry.Mode, Content: s.material[entry.Path],
			Irreplaceable: entry.Irreplaceable && pki.Damage(entry.Path, s.stored[entry.Path]) == nil, Secret: strings.HasSuffix(entry.Path, ".key"),
		}
		switch path.Dir(entry.Path) {
		case pki.MasterDir:
			file.Restarts = controlPlane
		case pki.EtcdDir:
			file.Restarts, file.Owner = []string{render.Etcd}, owner
		}
		items = append(items, file)
	}
	if !s.IsMaster {
		return items
	}
	admin := kubeconfig(adminKubeconfigPath, r.adminKubeconfig(s))
	// Operators log in with this one, which adds to it.
	admin.Format = merge.YAML
	return append(items, admin,
		kubeconfig(render.LoopbackKubeconfig, s.material.Kubeconfig(pki.Loopback, pki.LoopbackUser, r.cluster.LoopbackURL(s.Host)), controlPlane...),
		kubeconfig(aggregatorKubeconfigPath, s.material.Kubeconfig(pki.Aggregator, pki.AggregatorUser, r.cluster.LoopbackURL(s.Host))),
	)
}

// sessionSecretsFile keeps generated keys for good. An install follows the inventory's.
func (r *run) sessionSecretsFile() resource.File {
	file := resource.File{Path: render.SessionSecretsPath, Mode: 0o600, Content: r.sessionSecrets, Seed: true, Needed: true, Secret: true, Restarts: []string{render.API}}
	file.Whole = render.AreSessionSecrets
	if keys := r.cluster.Master.OAuth.SessionKeys; len(keys) > 0 && r.command != scaleupCommand {
		file.Content, file.Seed = render.SessionSecrets(keys...), false
		file.SecretKeys = []string{"authentication", "encryption"}
	}
	return file
}

func (r *run) adminKubeconfig(master *site) pki.Kubeconfig {
	return master.material.Kubeconfig(pki.Admin, pki.AdminUser, r.cluster.APIURL(), r.cluster.PublicURL(master.Host))
}

func kubeconfig(path string, config pki.Kubeconfig, restarts ...string) resource.File {
	return resource.File{Path: path, Mode: 0o600, Content: config.YAML(), Secret: true, Restarts: restarts}
}

const systemTrust = "ca-trust"

var systemTrustRefresh = resource.Refresh{Name: systemTrust, Summary: "update the system's trusted CAs", Script: `update-ca-trust extract`}

func (r *run) nodeTrust(s *site) []resource.Item {
	kubelet := r.cluster.Product.NodeUnit()
	items := []resource.Item{resource.Directory{Path: render.NodeDir, Mode: 0o700}}
	if r.material != nil {
		// Whoever a CA in this file vouches for may command the kubelet, so the wider bundle will not do.
		items = append(items, resource.File{Path: render.NodeCAPath, Mode: 0o644, Content: r.material[pki.ClientCABundle], Restarts: []string{kubelet, systemTrust}})
	}
	if r.material != nil && s.IsMaster {
		// A master's kubelet starts the API, so it cannot wait for a token from it.
		items = append(items,
			kubeconfig(render.BootstrapKubeconfig, r.adminKubeconfig(s)),
			kubeconfig(render.NodeKubeconfig, r.adminKubeconfig(s), kubelet),
		)
	}
	return append(items,
		resource.Link{Path: "/etc/pki/ca-trust/source/anchors/node-client-ca.crt", Target: render.NodeCAPath, Restarts: []string{systemTrust}},
		systemTrustRefresh,
	)
}
