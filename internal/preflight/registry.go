package preflight

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// timeout is how long a server may take.
type timeout struct {
	// connect is short: a server that is merely slow still takes the connection.
	connect time.Duration
	// remark is when the operator is told what the wait is for, and answer when it ends.
	remark, answer time.Duration
}

var defaultTimeout = timeout{connect: probeSeconds * time.Second, remark: 6 * time.Second, answer: time.Minute}

// registryProbe asks one registry for images.
type registryProbe struct {
	subject   Subject
	host      string
	insecure  bool
	login     cluster.RegistryLogin
	transport *http.Transport
	timeout   timeout
	// proxy is nil for a direct connection.
	proxy *proxy
	// useless is set by an outcome that every other image would repeat.
	useless bool
	// verdict is that outcome, if it was a refusal.
	verdict *engine.Problem
}

func (p *registryProbe) find(ctx context.Context, image string) error {
	bounded, cancel := context.WithTimeout(ctx, p.timeout.answer)
	defer cancel()
	defer p.subject.remarkAfter(p.timeout.remark, "%s has not answered for %s; waiting up to %s", p.host, p.timeout.remark,
		p.timeout.answer)()
	var options []name.Option
	if p.insecure {
		options = append(options, name.Insecure)
	}
	reference, err := name.ParseReference(image, options...)
	if err != nil {
		return Refusal("Check "+p.subject.Cluster.Images.Settings+".", "%v", err)
	}
	credentials := authn.Anonymous
	if p.login.User != "" {
		credentials = &authn.Basic{Username: p.login.User, Password: p.login.Password}
	}
	once := []registry.Option{
		registry.WithContext(bounded), registry.WithTransport(p.transport), registry.WithAuth(credentials),
		registry.WithRetryPredicate(func(error) bool { return false }), registry.WithRetryStatusCodes(),
	}
	// Docker Hub does not count a HEAD against its limit. Only a server's passing trouble is worth a second try.
	_, err = registry.Head(reference, once...)
	if answer, answered := errors.AsType[*transport.Error](err); answered &&
		(answer.StatusCode >= 500 || answer.StatusCode == http.StatusMethodNotAllowed) ||
		err != nil && strings.Contains(err.Error(), "response did not include") {
		// Some registries and caches serve only the GET that docker sends.
		_, err = registry.Get(reference, once...)
	}
	if err == nil || shell.IsUnreachable(err) {
		return err
	}
	if answer, answered := errors.AsType[*transport.Error](err); answered {
		return p.explainAnswer(image, answer)
	}
	p.useless = true
	return p.explainFailure(image, err)
}

// remarkAfter gives a notice unless the function that it returns is called in time.
func (s Subject) remarkAfter(delay time.Duration, format string, args ...any) func() {
	given := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(given)
		s.notice(format, args...)
	})
	return func() {
		if !timer.Stop() {
			<-given
		}
	}
}

func (p *registryProbe) explainAnswer(image string, answer *transport.Error) error {
	status := answer.StatusCode
	mirrorFix := "Check " + p.subject.Cluster.Images.Settings + ", or mirror the image."
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	// A registry that hands out tokens has checked the login by then, and hides what does not exist.
	hadToken := answer.Request != nil && strings.HasPrefix(answer.Request.Header.Get("Authorization"), "Bearer ")
	switch {
	case status == http.StatusNotFound && strings.Contains(image, "@"):
		return Refusal("A new host gets the same build of each image as the masters. Put that build back in the registry, or pull the "+
			"image's tag again on every master so that new hosts get the registry's current build.", "%s: not found (404)", image)
	case status == http.StatusNotFound:
		return Refusal(mirrorFix, "%s: not found (404)", image)
	case denied && hadToken && p.login.User != "":
		return Refusal(mirrorFix, "%s: not found, or not accessible to user %q, whose login was accepted (%d)", image, p.login.User, status)
	case denied && hadToken:
		return Refusal(mirrorFix+" For a private image, set "+cluster.LoginSettings+".", "%s: not found, or private (%d)", image, status)
	}
	p.useless = true
	switch {
	case status == http.StatusProxyAuthRequired && p.proxy != nil:
		return Refusal(p.proxy.fix(), "%s: %v", image, proxyRefusal{p.proxy.url.Host, status})
	case denied && p.login.User == "":
		return Refusal("Set "+cluster.LoginSettings+".", "%s: the registry requires a login (%d)", image, status)
	case denied:
		return Refusal("Check "+p.login.Setting+".", "%s: login rejected (%d) for user %q", image, status, p.login.User)
	case status == http.StatusTooManyRequests:
		return Refusal("Wait, log in to the registry, or use a mirror.", "%s: rate-limited by the registry (429)", image)
	default:
		return Refusal("Check the registry log on "+p.host+".", "%s: the registry returned %d %s", image, status, http.StatusText(status))
	}
}

func (p *registryProbe) explainFailure(image string, err error) error {
	fix := "Check that the host can resolve and reach " + p.host + "."
	if p.proxy != nil {
		fix = p.proxy.fix()
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if outdated(untrusted.UnverifiedCertificates) {
			p.subject.notice("the images of %s were not checked: its certificate uses SHA-1 or only a common name, "+
				"which docker 1.13 accepts and shiftctl cannot verify", p.host)
			return nil
		}
		return Refusal("Add the registry's CA to "+cluster.SiteCAsSetting+", copy the CA to /etc/docker/certs.d/"+p.host+
			"/ on the host, or list the registry in "+cluster.InsecureRegistriesSetting+".",
			"%s: the registry's certificate is not trusted: %v", image, untrusted.Err)
	}
	if failed, ok := errors.AsType[dialFailure](err); ok {
		return Refusal(fix, "%s: %v", image, failed)
	}
	if refused, ok := errors.AsType[proxyRefusal](err); ok {
		return Refusal(fix, "%s: %v", image, refused)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Refusal("Check the load and the registry log on "+p.host+".", "%s: timed out: connected, but no response within %s", image,
			p.timeout.answer)
	case errors.Is(err, http.ErrSchemeMismatch) && !p.insecure:
		return Refusal("Add the registry to "+cluster.InsecureRegistriesSetting+".",
			"%s: the registry is not trusted, because it uses plain HTTP", image)
	default:
		return Refusal(fix, "%s: %v", image, err)
	}
}

// outdated is true of a chain that today's Go rejects whatever is trusted.
func outdated(chain []*x509.Certificate) bool {
	if len(chain) > 0 && len(chain[0].DNSNames)+len(chain[0].IPAddresses) == 0 {
		return true
	}
	return slices.ContainsFunc(chain, pki.DependsOnSHA1)
}
