package mirror

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	connectTimeout = 30 * time.Second
	// silenceTimeout is long, as a registry says nothing while it stores a large blob.
	silenceTimeout = 5 * time.Minute
)

var errPlainHTTP = errors.New("plain HTTP is not allowed")

// proxyRefusal names only the proxy's host, as its URL may hold a password.
type proxyRefusal struct {
	host   string
	status int
}

func (r proxyRefusal) Error() string {
	return fmt.Sprintf("the proxy %s returned %d %s", r.host, r.status, http.StatusText(r.status))
}

// trustingTransport waives TLS host by host, so that a lax mirror does not expose the source's password.
type trustingTransport struct {
	strict, lax *http.Transport
	insecure    []string
}

func newTransport(caFiles, insecure []string) (*trustingTransport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, path := range caFiles {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if !roots.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("%s contains no PEM certificate", path)
		}
	}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	with := func(trust *tls.Config) *http.Transport {
		return &http.Transport{
			TLSClientConfig: trust, TLSHandshakeTimeout: connectTimeout, DialContext: dial,
			MaxIdleConnsPerHost: 2 * blobsAtOnce, IdleConnTimeout: time.Minute, DisableCompression: true,
			Proxy: func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
			OnProxyConnectResponse: func(_ context.Context, through *url.URL, _ *http.Request, response *http.Response) error {
				if response.StatusCode == http.StatusOK {
					return nil
				}
				return proxyRefusal{through.Host, response.StatusCode}
			},
		}
	}
	return &trustingTransport{with(&tls.Config{RootCAs: roots}), with(&tls.Config{InsecureSkipVerify: true}), insecure}, nil
}

func (t *trustingTransport) waives(host string) bool { return slices.Contains(t.insecure, host) }

func (t *trustingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case t.waives(request.URL.Host):
		return t.lax.RoundTrip(request)
	case request.URL.Scheme == "https":
		return t.strict.RoundTrip(request)
	}
	// Unasked, the library would fall back to it for any private address, login and all.
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, fmt.Errorf("%w for %s", errPlainHTTP, request.URL.Host)
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

// watchedConn fails when nothing moves either way. A limit on the whole would fail a slow line.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout))
	return c.Conn.Write(p)
}
