package preflight

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// noLeftovers finds what an earlier cluster has left, and a kubelet would pick up.
func noLeftovers(ctx context.Context, s Subject) error {
	return errors.Join(noForeignCredentials(ctx, s), noStrayControlPlane(ctx, s), noOtherKubelet(ctx, s))
}

func noForeignCredentials(ctx context.Context, s Subject) error {
	ours, _ := pki.ParseCertificates(s.CA)
	files, err := s.readFiles(ctx, layout.BootstrapKubeconfig, layout.NodeKubeconfig,
		layout.CertificatesDir+"/kubelet-client-current.pem", layout.CertificatesDir+"/kubelet-server-current.pem")
	if err != nil || len(ours) == 0 {
		return err
	}
	var foreign []string
	for _, file := range files[:2] {
		trusted := trustedBy(file.text)
		authorities, _ := pki.ParseCertificates(trusted)
		if len(authorities) > 0 && !slices.ContainsFunc(authorities,
			func(ca *x509.Certificate) bool { return slices.ContainsFunc(ours, ca.Equal) }) {
			foreign = append(foreign, file.path+" trusts "+pki.Fingerprint(trusted))
		}
	}
	for _, file := range files[2:] {
		// Names will do: a cluster's CA is named after the second in which it was made.
		chain, _ := pki.ParseCertificates([]byte(file.text))
		if len(chain) > 0 && !slices.ContainsFunc(ours,
			func(ca *x509.Certificate) bool { return ca.Subject.CommonName == chain[0].Issuer.CommonName }) {
			foreign = append(foreign, file.path+" was issued by "+chain[0].Issuer.CommonName)
		}
	}
	if len(foreign) == 0 {
		return nil
	}
	return &engine.Problem{
		Cause: "the host has credentials for another cluster, so its kubelet would never join this cluster", Details: foreign,
		Fix: "When the other cluster no longer needs the host, stop its kubelet and remove " + layout.NodeDir + ".",
	}
}

// trustedBy gives the CAs that a kubeconfig holds.
func trustedBy(kubeconfig string) []byte {
	var config struct {
		Clusters []struct {
			Cluster struct {
				CA []byte `json:"certificate-authority-data"`
			}
		}
	}
	_ = yaml.Unmarshal([]byte(kubeconfig), &config) // An unreadable one is no evidence.
	var bundle []byte
	for _, entry := range config.Clusters {
		bundle = append(append(bundle, entry.Cluster.CA...), '\n')
	}
	return bundle
}

func noStrayControlPlane(ctx context.Context, s Subject) error {
	if s.Host.IsMaster {
		return nil
	}
	files, err := s.readFiles(ctx, layout.APIPodPath, layout.ControllersPodPath, layout.EtcdPodPath)
	var stray []string
	for _, file := range files {
		if file.text != "" {
			stray = append(stray, file.path)
		}
	}
	if len(stray) == 0 {
		return err
	}
	return Refusal("Remove those files, or add the host to [masters].",
		"the host is not in [masters], but its kubelet would start a control plane from %s", strings.Join(stray, ", "))
}

const activeUnitsScript = `# list the units that are active
for unit; do ! systemctl -q is-active "$unit" || echo "$unit"; done`

func noOtherKubelet(ctx context.Context, s Subject) error {
	active, err := s.read(ctx, activeUnitsScript, "kubelet", "k3s", "k3s-agent")
	if active == "" {
		return err
	}
	units := strings.Join(strings.Fields(active), " ")
	return Refusal("Remove the host from that cluster, and run `systemctl disable --now "+units+"`.",
		"another Kubernetes installation runs on this host, as the unit %s", units)
}
