package preflight

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/net/http/httpproxy"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// newRegistryProbe sets up the way to a registry as docker on the host will have it.
func newRegistryProbe(ctx context.Context, s Subject, host string) (*registryProbe, error) {
	p := &registryProbe{subject: s, host: host, timeout: defaultTimeout}
	settings, err := readDockerSettings(ctx, s)
	if err != nil {
		return nil, err
	}
	if p.insecure, err = waivesTLS(ctx, s, settings, host); err != nil {
		return nil, err
	}
	trust, err := registryTrust(ctx, s, host)
	if err != nil {
		return nil, err
	}
	trust.InsecureSkipVerify = p.insecure
	proxies, source, err := dockerProxies(ctx, s, settings)
	if err != nil {
		return nil, err
	}
	choose := proxies.ProxyFunc()
	if through, _ := choose(&url.URL{Scheme: "https", Host: host}); through != nil {
		p.proxy = &proxy{through, source}
	}
	p.transport = &http.Transport{
		DialContext: p.dial, TLSClientConfig: trust,
		Proxy: func(request *http.Request) (*url.URL, error) { return choose(request.URL) },
		OnProxyConnectResponse: func(_ context.Context, through *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode == http.StatusOK {
				return nil
			}
			return proxyRefusal{through.Host, response.StatusCode}
		},
	}
	if host == "docker.io" && len(settings.options("registry-mirror", "registry-mirrors")) > 0 {
		s.notice("the images of docker.io were not checked, because docker uses a mirror for it")
		p.useless = true
	}
	p.login, err = registryLogin(ctx, s, host)
	return p, err
}

// waivesTLS follows docker, which matches a listed network against the addresses of a registry's name.
func waivesTLS(ctx context.Context, s Subject, settings dockerSettings, host string) (bool, error) {
	docker := cluster.Docker{
		Insecure: slices.Concat(s.Host.Docker.Insecure, settings.options("insecure-registry", "insecure-registries"), []string{"127.0.0.0/8"}),
	}
	name, _, _ := strings.Cut(host, ":")
	hasNetworks := slices.ContainsFunc(docker.Insecure[:len(docker.Insecure)-1], func(item string) bool { return strings.Contains(item, "/") })
	if docker.IsInsecure(host) || !hasNetworks && name != "localhost" {
		return docker.IsInsecure(host), nil
	}
	found, err := s.resolveAsHost(ctx, name)
	return slices.ContainsFunc(found.addresses, func(address netip.Addr) bool { return docker.IsInsecure(address.String()) }), err
}

// registryTrust holds the CAs and the client certificates that docker has for a registry.
func registryTrust(ctx context.Context, s Subject, host string) (*tls.Config, error) {
	files, err := s.readDirectory(ctx, "/etc/docker/certs.d/"+host, "*")
	if err != nil {
		return nil, err
	}
	system, err := s.readFiles(ctx, "/etc/pki/tls/certs/ca-bundle.crt")
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(s.Host.SiteCAs)
	for _, file := range append(files, system...) {
		if strings.HasSuffix(file.path, ".crt") {
			trust.RootCAs.AppendCertsFromPEM([]byte(file.text))
		}
		stem, isClient := strings.CutSuffix(file.path, ".cert")
		if i := slices.IndexFunc(files, func(key hostFile) bool { return key.path == stem+".key" }); isClient && i >= 0 {
			if pair, unusable := tls.X509KeyPair([]byte(file.text), []byte(files[i].text)); unusable == nil {
				trust.Certificates = append(trust.Certificates, pair)
			}
		}
	}
	return trust, err
}

// registryLogin is the inventory's, or else what `docker login` has left for root.
func registryLogin(ctx context.Context, s Subject, host string) (cluster.RegistryLogin, error) {
	for _, login := range slices.Backward(s.Host.Logins) {
		if login.Registry == host {
			return login, nil
		}
	}
	content, err := s.Exec.ReadFile(ctx, layout.RootDockerConfig)
	var config struct{ Auths map[string]authn.AuthConfig }
	if err != nil || json.Unmarshal(content, &config) != nil {
		return cluster.RegistryLogin{}, err
	}
	entry := cmp.Or(config.Auths[render.LoginKey(host)], config.Auths["https://"+host])
	return cluster.RegistryLogin{User: entry.Username, Password: entry.Password, Setting: layout.RootDockerConfig + " on the host"}, nil
}

// proxy is a proxy that docker uses. Its URL may hold a password, so only the host is shown.
type proxy struct {
	url    *url.URL
	source string
}

func (p *proxy) fix() string {
	return "Check the proxy " + p.url.Host + ", which is set by " + p.source + "."
}

type proxyRefusal struct {
	host   string
	status int
}

func (r proxyRefusal) Error() string {
	// tinyproxy answers a wrong password with 401.
	if r.status == http.StatusProxyAuthRequired || r.status == http.StatusUnauthorized {
		return fmt.Sprintf("login rejected (%d) by the proxy %s", r.status, r.host)
	}
	return fmt.Sprintf("the proxy %s returned %d %s", r.host, r.status, http.StatusText(r.status))
}

// dockerProxies are the inventory's, or else those that the host has set up for docker.
func dockerProxies(ctx context.Context, s Subject, settings dockerSettings) (config httpproxy.Config, source string, err error) {
	if planned := s.Cluster.ProxyOf(s.Host); planned.IsSet() {
		return httpproxy.Config{
			HTTPProxy: planned.HTTP, HTTPSProxy: cmp.Or(planned.HTTPS, planned.HTTP), NoProxy: planned.NoProxy(),
		}, cluster.ProxySettings, nil
	}
	values, files, err := dockerEnvironment(ctx, s, settings)
	either := func(from map[string]string, name string) string {
		return cmp.Or(from[name], from[strings.ToLower(name)])
	}
	// The Go of docker 1.13 sends HTTPS through HTTP_PROXY too, if there is no other.
	config = httpproxy.Config{
		HTTPProxy: either(values, "HTTP_PROXY"), HTTPSProxy: cmp.Or(either(values, "HTTPS_PROXY"), either(values, "HTTP_PROXY")),
		NoProxy: either(values, "NO_PROXY"),
	}
	return config, cmp.Or(either(files, "HTTPS_PROXY"), either(files, "HTTP_PROXY")) + " on the host", err
}

// dialFailure says why no connection came about.
type dialFailure string

func (f dialFailure) Error() string { return string(f) }

// dial looks the name up itself. sshd would stall every check of the host
// while it did, and would not tell a failed lookup from a refusal.
func (p *registryProbe) dial(ctx context.Context, _, endpoint string) (net.Conn, error) {
	name, port, _ := net.SplitHostPort(endpoint)
	role := ""
	if p.proxy != nil && name == p.proxy.url.Hostname() {
		role = "the proxy "
	}
	found, err := p.subject.resolveAsHost(ctx, name)
	if err != nil {
		return nil, err
	}
	failure := dialFailure(fmt.Sprintf("cannot resolve %s%s: %s", role, name, p.subject.whyUnresolved(found)))
	for _, address := range found.addresses {
		bounded, cancel := context.WithTimeout(ctx, p.timeout.connect)
		conn, err := p.subject.Exec.Dial(bounded, net.JoinHostPort(address.String(), port))
		cancel()
		switch {
		case err == nil, shell.IsUnreachable(err), ctx.Err() != nil:
			return conn, err
		case errors.Is(err, context.DeadlineExceeded):
			failure = dialFailure(fmt.Sprintf("timed out: no connection to %s%s within %s", role, endpoint, p.timeout.connect))
		default:
			failure = dialFailure(fmt.Sprintf("cannot reach %s%s: %v", role, endpoint, err))
		}
	}
	return nil, failure
}
