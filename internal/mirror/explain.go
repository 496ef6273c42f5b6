package mirror

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// explain says which kind of failure the library's error is, and what to do.
func (s *session) explain(err error) *failure {
	if explained, ok := errors.AsType[*failure](err); ok {
		return failf(explained.reason, "%s", explained.text).againIf(explained.again)
	}
	host := s.repository.RegistryStr()
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failf(NotTrusted, "the certificate of %s: %v; give its CA with --ca-file, or use --insecure %[1]s", host, untrusted.Err)
	}
	if refusal, ok := errors.AsType[proxyRefusal](err); ok {
		if refusal.status == http.StatusProxyAuthRequired {
			return failf(LoginRejected, "%v; check the login in HTTPS_PROXY", refusal)
		}
		return failf(Unreachable, "%s: %v", host, refusal)
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return s.explainAnswer(answer)
	}
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain || errors.Is(err, http.ErrSchemeMismatch) {
		return failf(NotTrusted, "%s uses plain HTTP; allow that with --insecure %[1]s", host)
	}
	network, broken := errors.AsType[*net.OpError](err)
	switch {
	case broken && (network.Op == "dial" || network.Op == "proxyconnect"):
		return failf(Unreachable, "%s: %v", host, network)
	case broken, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		return failf(Unreachable, "the connection to %s broke: %v", host, err).againIf(true)
	default:
		return failf(Other, "%s: %v", host, err)
	}
}

func (s *session) explainAnswer(answer *transport.Error) *failure {
	status, host := answer.StatusCode, s.repository.RegistryStr()
	denied := status == http.StatusUnauthorized || status == http.StatusForbidden
	// A registry that hands out tokens has checked the login by then, and hides what does not exist.
	hadToken := answer.Request != nil && strings.HasPrefix(answer.Request.Header.Get("Authorization"), "Bearer ")
	switch {
	case status == http.StatusNotFound:
		return failf(NotFound, "%s does not have the image (404)", host)
	case denied && hadToken && !s.pushes:
		return failf(NotFound, "%s does not have the image, or it is private (%d)", host, status)
	case denied && s.login.setting == "":
		return failf(LoginRejected, "%s requires a login (%d); run `docker login %[1]s`, or set credentials in the inventory", host, status)
	case denied && hadToken:
		return failf(LoginRejected, "%s does not let user %q push to %s (%d); check %s", host, s.login.user, s.repository.RepositoryStr(), status,
			s.login.setting)
	case denied:
		return failf(LoginRejected, "%s refuses user %q (%d); check %s", host, s.login.user, status, s.login.setting)
	default:
		return failf(Other, "%v", answer).againIf(status >= http.StatusInternalServerError || status == http.StatusTooManyRequests)
	}
}
