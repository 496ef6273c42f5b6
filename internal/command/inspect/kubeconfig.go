package inspect

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Kubeconfig is an administrator's access to a cluster's public address.
type Kubeconfig struct {
	Content []byte
	Server  string
	Expires time.Time
}

// KubeconfigPolicy asks about no host's key but the masters'.
func KubeconfigPolicy() session.Policy {
	return session.Policy{Targets: func(host *cluster.HostSpec) bool { return host.IsMaster }, SkipOthers: true}
}

// IssueKubeconfig has the first master that answers sign a new key. Otherwise it returns each one's failure.
func IssueKubeconfig(ctx context.Context, s *session.Session, lifetime time.Duration) (_ Kubeconfig, failures []error) {
	i := s.Inspect(ctx, s.Redactor.Redact)
	defer i.Close()
	for _, h := range i.Locked() {
		var issued Kubeconfig
		err := readMaster(ctx, i, h)
		if err == nil {
			issued, err = sign(ctx, i, h, lifetime)
		}
		if err == nil {
			return issued, nil
		}
		if failures = append(failures, onHost(h, session.AsProblems(err))); ctx.Err() != nil {
			break
		}
	}
	return Kubeconfig{}, failures
}

func sign(ctx context.Context, i *session.Inspection, h *session.Host, lifetime time.Duration) (Kubeconfig, error) {
	pair, expires, err := h.StoredKeys.Administrator(lifetime, time.Now())
	if err != nil {
		return Kubeconfig{}, err
	}
	config := pki.Kubeconfig{
		Servers: []string{h.MasterConfig.PublicURL()}, CA: h.StoredKeys[pki.CABundle], User: pki.AdminUser, Cert: pair.Cert, Key: pair.Key,
	}
	for _, named := range h.MasterConfig.NamedCertificates() {
		shown, err := h.Exec.ReadFile(ctx, named.Cert)
		if err != nil {
			return Kubeconfig{}, err
		}
		// With a CA of its own, oc would not ask the system's, which know a public issuer.
		if named.Covers(h.MasterConfig.Running().PublicHost) && !pki.Trusts(config.CA, shown) {
			config.CA = nil
		}
	}
	h.StoredKeys[pki.Admin.Cert()] = pair.Cert
	h.StoredKeys[pki.Admin.Key()] = pair.Key
	if err := h.ServesAsFound(ctx); err != nil {
		i.Warn("the kubeconfig was not tested, because the API on " + h.Name + " does not answer: " + err.Error())
	}
	return Kubeconfig{config.YAML(), config.Servers[0], expires}, nil
}
