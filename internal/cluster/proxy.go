package cluster

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Proxy is the way out of a site. The zero value is none.
type Proxy struct {
	HTTP, HTTPS string
	// Except is sorted. Only some programs understand the networks in it.
	Except []string
}

// ProxySettings names where the inventory's proxy comes from, for messages.
const ProxySettings = "openshift_https_proxy, openshift_http_proxy and openshift_no_proxy"

var proxyVariables = vars.Section{Title: "Proxy", Variables: []vars.Variable{
	vars.Text("openshift_http_proxy", "", "the proxy for HTTP").PerHost(),
	vars.Text("openshift_https_proxy", "", "the proxy for HTTPS").PerHost(),
	vars.List("openshift_no_proxy", "", "hosts and domains that bypass the proxy, in addition to the cluster's own").PerHost(),
	vars.Boolean("openshift_generate_no_proxy_hosts", "true",
		"false omits the nodes from the masters' NO_PROXY list; cover them with a domain in openshift_no_proxy"),
}}

// IsSet is false of no proxy.
func (p Proxy) IsSet() bool { return p.HTTP != "" || p.HTTPS != "" }

// NoProxy is the value of NO_PROXY.
func (p Proxy) NoProxy() string { return strings.Join(p.Except, ",") }

// Environment has the variables that are set.
func (p Proxy) Environment() []Label {
	all := []Label{{"HTTP_PROXY", p.HTTP}, {"HTTPS_PROXY", p.HTTPS}, {"NO_PROXY", p.NoProxy()}}
	return slices.DeleteFunc(all, func(l Label) bool { return l.Value == "" })
}

// Excepting returns a copy with further exceptions.
func (p Proxy) Excepting(names ...string) Proxy {
	if p.IsSet() {
		p.Except = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Except, names)))),
			func(name string) bool { return name == "" })
	}
	return p
}

// ProxyOf is the proxy of a host's runtime, kubelet and yum. It names no other node, so that a new one restarts nothing there.
func (c *Cluster) ProxyOf(h *Host) Proxy { return h.proxy.Excepting(append(h.Names(), c.APIHost())...) }

// ControlPlaneProxy is the proxy of a master's servers, which reach etcd and every kubelet.
func (c *Cluster) ControlPlaneProxy(master *Host) Proxy {
	if !master.proxy.IsSet() {
		return Proxy{}
	}
	return c.ProxyOf(master).Excepting(c.NamesForMasters(c.Hosts)...)
}

// NamesForMasters are those under which the control plane reaches some hosts.
func (c *Cluster) NamesForMasters(hosts []*Host) (names []string) {
	for _, host := range hosts {
		if host.InControlPlane() || host.IsNode && c.exceptsNodes {
			names = append(names, host.Names()...)
		}
	}
	return names
}

// HasProxy reports whether the masters do.
func (c *Cluster) HasProxy() bool {
	return slices.ContainsFunc(c.Masters(), func(h *Host) bool { return h.proxy.IsSet() })
}

// Names are a host's names and addresses, as far as they are known.
func (h *Host) Names() []string {
	if !h.Facts.Known {
		return []string{h.Name}
	}
	return []string{h.Name, h.Facts.Hostname, h.Facts.NodeName, h.Facts.IP, h.EtcdIP()}
}

var urlHost = regexp.MustCompile(`(?:^|//)([^\s:/]+)[:/]`)

// readProxy gives the list that everything shares, pods included.
// Proxy reads the proxy settings of the host.
func (r *Reader) Proxy() Proxy {
	p := Proxy{HTTP: r.proxy("openshift_http_proxy"), HTTPS: r.proxy("openshift_https_proxy")}
	given := r.Words("openshift_no_proxy")
	if !p.IsSet() {
		return p
	}
	master := r.For(r.masters[0])
	network := Network{Services: master.Network("openshift_portal_net"), Pods: master.Network("osm_cluster_network_cidr")}
	// A mirror on one of the cluster's hosts is inside the site.
	sources, _, _ := r.Host.Lookup("openshift_additional_repos")
	text, _ := vars.AsText(r.Value("oreg_url"))
	for _, match := range urlHost.FindAllStringSubmatch(text+" "+strings.Join(repositoryURLs(sources), " "), -1) {
		if r.withRole[match[1]] {
			given = append(given, match[1])
		}
	}
	return p.Excepting(append(given,
		"localhost", "127.0.0.1", ".svc", "."+DNSDomain, network.APIServiceIP(), network.Services.String(), network.Pods.String(),
		master.Hostname("openshift_master_cluster_hostname"), metadataAddress,
	)...)
}

func repositoryURLs(repositories any) (urls []string) {
	list, _ := vars.AsList(repositories)
	for _, item := range list {
		fields, _ := vars.AsMapping(item)
		text, _ := vars.AsText(fields["baseurl"])
		urls = append(urls, text)
	}
	return urls
}

func (r *Reader) proxy(name string) string {
	text := r.Text(name)
	if text == "" {
		return ""
	}
	r.KeepURLPasswords(text)
	if parsed, err := url.Parse(text); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		r.Refuse(name, "is not a valid proxy URL", "write it as http://host:port, with any special character of a password percent-encoded")
	}
	return text
}
