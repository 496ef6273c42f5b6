package cluster

import (
	"cmp"
	"crypto/tls"
	"regexp"
	"strings"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// WebConsole is the developers' console, which the API serves under /console/.
type WebConsole struct {
	Deployment
	// The URLs are empty where there is nothing to link to.
	LogoutURL, AdminConsoleURL, MetricsURL, LoggingURL string
	InactivityMinutes                                  int
	ResourceOverrides                                  bool
	Scripts, Stylesheets                               []string
	Properties                                         map[string]string
}

// Console is the administrators' console, which has a route.
type Console struct {
	Deployment
	Hostname, LogoutURL, LoginCAFile string
	Branding, DocumentationURL       string
	LinksToWebConsole                bool
	// Cert, Key and CA are nil where the router's own certificate serves.
	Cert, Key, CA []byte
}

var webAddress = regexp.MustCompile(`^https?://[-\w.~:/?#@!&=+,%\[\]]+$`)

const mostConsoles = 1000

func readConsoles(r *reader, c *Cluster, asked askedFor) (WebConsole, Console) {
	web, admin := readWebConsole(r, c), readConsole(r, c, asked)
	web.LogoutURL = admin.LogoutURL
	if r.boolean("openshift_web_console_enable_context_selector") && asked["web-console"] && asked["console"] {
		web.AdminConsoleURL, admin.LinksToWebConsole = "https://"+admin.Hostname+"/", true
	}
	return web, admin
}

func consoleDeployment(r *reader, c *Cluster, prefix, image string) Deployment {
	pods := readDeployment(r, c, prefix+image, prefix+"nodeselector")
	if pods.Replicas = len(c.Masters()); r.isSet(prefix + "replica_count") {
		pods.Replicas = r.integer(prefix+"replica_count", 0, mostConsoles)
	}
	return pods
}

func readWebConsole(r *reader, c *Cluster) WebConsole {
	const prefix, secureURL = "openshift_web_console_", "an https:// URL"
	// A browser would not load any other into a secure page.
	secure := func(url string) bool { return webAddress.MatchString(url) && strings.HasPrefix(url, "https:") }
	return WebConsole{
		Deployment:        consoleDeployment(r, c, prefix, "image"),
		InactivityMinutes: r.integer(prefix+"inactivity_timeout_minutes", 0, 1<<20),
		ResourceOverrides: r.boolean(prefix + "cluster_resource_overrides_enabled"),
		Scripts:           r.wordsMatching(prefix+"extension_script_urls", secure, secureURL),
		Stylesheets:       r.wordsMatching(prefix+"extension_stylesheet_urls", secure, secureURL),
		Properties:        read(r, prefix+"extension_properties", asTextMapping, "a mapping of names to text"),
	}
}

func readConsole(r *reader, c *Cluster, asked askedFor) Console {
	const prefix = "openshift_console_"
	branding, documentation := "okd", "https://docs.okd.io/3.11/"
	if c.Product.Enterprise {
		branding, documentation = "ocp", "https://docs.openshift.com/container-platform/3.11/"
	}
	console := Console{
		Deployment:       consoleDeployment(r, c, prefix, "image_name"),
		Hostname:         cmp.Or(r.hostname(prefix+"hostname"), "console."+c.Master.Subdomain),
		LogoutURL:        r.matching("openshift_master_logout_url", webAddress, "a URL"),
		LoginCAFile:      r.matching(prefix+"auth_ca_file", absolutePath, "an absolute path"),
		Branding:         cmp.Or(r.oneOf(prefix+"branding", "okd", "ocp", "origin", "online", "dedicated", "azure"), branding),
		DocumentationURL: cmp.Or(r.matching(prefix+"documentation_base_url", webAddress, "a URL"), documentation),
	}
	if asked["console"] {
		console.readCertificate(r, prefix+"cert", prefix+"key", prefix+"ca")
	}
	return console
}

// readCertificate refuses what a router would: it drops a route whose pair is unsound.
func (c *Console) readCertificate(r *reader, cert, key, ca string) {
	c.Cert, c.Key, c.CA = r.file(cert), r.file(key), r.file(ca)
	if _, err := pki.ParseCertificates(c.CA); c.CA != nil && err != nil {
		r.refuse(ca, "names a file that is no certificate", "give it in PEM")
	}
	if (r.text(cert) == "") != (r.text(key) == "") {
		r.refuse(r.firstSet(cert, key), "is half of a pair", "set both "+cert+" and "+key)
	}
	if c.Cert == nil || c.Key == nil {
		return
	}
	if pair, err := tls.X509KeyPair(c.Cert, c.Key); err != nil {
		r.refuse(cert, "and "+key+" are no pair: "+err.Error(), "name a certificate and its key, in PEM")
	} else if !covers(namesIn(pair.Leaf), c.Hostname) {
		r.warn(cert, "does not cover "+c.Hostname+", so browsers will warn of it", "check openshift_console_hostname")
	}
}
