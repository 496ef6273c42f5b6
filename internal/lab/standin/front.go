package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"

	legacyconfig "github.com/openshift/api/legacyconfig/v1"
)

// front serves the API's port, because kube-apiserver has no /healthz/ready. It hands on a client
// certificate's identity in request headers, under the configuration's own front proxy certificate.
type front struct {
	tls                     *tls.Config
	apiServer               string
	userHeader, groupHeader string
	// The API server believes the headers only on a connection from vouching.
	vouching, plain http.RoundTripper
}

func newFront(c *legacyconfig.MasterConfig, apiServer string) (*front, error) {
	headers := c.AuthConfig.RequestHeader
	if len(headers.UsernameHeaders) == 0 || len(headers.GroupHeaders) == 0 {
		return nil, errors.New("authConfig.requestHeader needs usernameHeaders and groupHeaders")
	}
	proxyPair, err := loadPair(c.AggregatorConfig.ProxyClientInfo)
	if err != nil {
		return nil, err
	}
	serving := &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	authorities, err := os.ReadFile(c.ServingInfo.ClientCA)
	if err != nil || !serving.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, errors.Join(errors.New("servingInfo.clientCA holds no certificate"), err)
	}
	if serving.GetCertificate, err = certificateByName(c.ServingInfo.ServingInfo); err != nil {
		return nil, err
	}
	return &front{
		tls: serving, apiServer: apiServer,
		userHeader: headers.UsernameHeaders[0], groupHeader: headers.GroupHeaders[0],
		vouching: loopbackTransport(proxyPair), plain: loopbackTransport(),
	}, nil
}

// certificateByName chooses as 3.11 does: by the names that the configuration gives, whatever names
// the certificates hold. An exact name wins over a wildcard, and a client without SNI gets the default.
func certificateByName(serving legacyconfig.ServingInfo) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	fallback, err := loadPair(serving.CertInfo)
	if err != nil {
		return nil, err
	}
	named := map[string]*tls.Certificate{}
	for _, entry := range serving.NamedCertificates {
		if len(entry.Names) == 0 {
			return nil, fmt.Errorf("servingInfo.namedCertificates: %s has no names", entry.CertFile)
		}
		pair, err := loadPair(entry.CertInfo)
		if err != nil {
			return nil, err
		}
		for _, name := range entry.Names {
			if named[name] != nil {
				return nil, fmt.Errorf("servingInfo.namedCertificates: %s is already used in another named certificate", name)
			}
			named[name] = &pair
		}
	}
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		name := strings.ToLower(hello.ServerName)
		_, parent, _ := strings.Cut(name, ".")
		return cmp.Or(named[name], named["*."+parent], &fallback), nil
	}, nil
}

func loadPair(files legacyconfig.CertInfo) (tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		return pair, fmt.Errorf("loading %s: %w", files.CertFile, err)
	}
	return pair, nil
}

// loopbackTransport does not verify the server, whose certificate names no loopback address.
func loopbackTransport(identity ...tls.Certificate) http.RoundTripper {
	return &http.Transport{
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true, Certificates: identity},
		MaxIdleConnsPerHost: 100,
		DisableCompression:  true,
	}
}

// send makes a request to the API server, as the user if there is one.
func (f *front) send(request *http.Request, user string, groups []string) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host = "https", f.apiServer
	if user == "" {
		return f.plain.RoundTrip(request)
	}
	request.Header.Set(f.userHeader, user)
	request.Header.Del(f.groupHeader)
	for _, group := range groups {
		request.Header.Add(f.groupHeader, group)
	}
	return f.vouching.RoundTrip(request)
}

func (f *front) asMaster(request *http.Request) (*http.Response, error) {
	return f.send(request, "system:openshift-master", []string{"system:masters"})
}

// RoundTrip passes on a client's request.
func (f *front) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/healthz/ready" {
		request = request.Clone(request.Context())
		request.URL.Path = "/healthz"
	}
	if len(request.TLS.VerifiedChains) == 0 {
		return f.send(request, "", nil)
	}
	subject := request.TLS.VerifiedChains[0][0].Subject
	return f.send(request, subject.CommonName, subject.Organization)
}

func (f *front) serve(ctx context.Context, address, port string) error {
	addresses := []string{address}
	// The wildcard address would take the port from kube-apiserver.
	if net.ParseIP(address).IsUnspecified() {
		own, err := net.InterfaceAddrs()
		if err != nil {
			return err
		}
		addresses = nil
		for _, network := range own {
			if ip := network.(*net.IPNet).IP.To4(); ip != nil {
				addresses = append(addresses, ip.String())
			}
		}
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: f, FlushInterval: -1,
		// Every watch that a client drops would be logged.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	return serveTLS(ctx, proxy, f.tls, port, addresses...)
}

// serveTLS serves until the context ends or a listener fails.
func serveTLS(ctx context.Context, handler http.Handler, config *tls.Config, port string, addresses ...string) error {
	failed := make(chan error, len(addresses))
	for _, address := range addresses {
		server := &http.Server{Addr: net.JoinHostPort(address, port), Handler: handler, TLSConfig: config.Clone()}
		defer server.Close()
		go func() { failed <- server.ListenAndServeTLS("", "") }()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-failed:
		return err
	}
}
