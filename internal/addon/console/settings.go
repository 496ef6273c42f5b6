package console

import (
	"cmp"
	"crypto/tls"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_console_"

var feature = cluster.Feature{
	Name: phase, Title: "Admin console", Switches: []string{prefix + "install"}, Prefixes: []string{prefix}, Variables: variables, Read: read,
	Images: []cluster.ImageRule{
		{Variable: prefix + "image_name", PlacedBy: prefix + "nodeselector", Origin: cluster.ComponentImage("console")},
	},
	Placements: []cluster.Placement{cluster.OnMasters("the console", prefix+"nodeselector")},
}

var variables = []vars.Variable{
	vars.Boolean(prefix+"install", "true", "install the admin console"),
	vars.Text(prefix+"image_name", "", "the admin console image"),
	vars.Text(prefix+"nodeselector", "", "the admin console's node selector; by default the masters"),
	vars.Number(prefix+"replica_count", "", "the number of admin console pods; by default the number of masters"),
	vars.Text(prefix+"hostname", "", "the admin console's hostname; by default console under the default subdomain"),
	vars.Text(prefix+"cert", "", "a file on the bastion with the certificate of the admin console's route"),
	vars.Text(prefix+"key", "", "a file on the bastion with the key of the admin console's route"),
	vars.Text(prefix+"ca", "", "a file on the bastion with the CA of the admin console's route"),
	vars.Text(prefix+"auth_ca_file", "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
		"the CA file, inside the console's pod, that is used to verify the OAuth server"),
	vars.Text(prefix+"branding", "", "okd, ocp, origin, online, dedicated or azure; by default the product's"),
	vars.Text(prefix+"documentation_base_url", "",
		"the base URL of the console's documentation links; by default the product's documentation"),
	vars.Text("openshift_master_logout_url", "", "where both consoles send a user who logs out"),
}

// Settings describe the admin console.
type Settings struct {
	cluster.PodSet
	Hostname, LogoutURL, LoginCAFile string
	Branding, DocumentationURL       string
	LinksToWebConsole                bool
	// Cert, Key and CA are nil where the router's own certificate serves.
	Cert, Key, CA []byte
}

// SettingsOf returns what the inventory says of the admin console, even if that is off.
func SettingsOf(s cluster.HasSettings) Settings { return cluster.SettingsOf[Settings](s) }

func read(r *cluster.Reader) any {
	branding, documentation := "okd", "https://docs.okd.io/3.11/"
	if r.Cluster.Product.Enterprise {
		branding, documentation = "ocp", "https://docs.openshift.com/container-platform/3.11/"
	}
	s := Settings{
		PodSet:            r.Deployment(prefix+"image_name", prefix+"nodeselector"),
		Hostname:          cmp.Or(r.Hostname(prefix+"hostname"), "console."+r.Cluster.Master.Subdomain),
		LogoutURL:         r.Matching("openshift_master_logout_url", vars.WebAddress, "a URL"),
		LoginCAFile:       r.Matching(prefix+"auth_ca_file", vars.AbsolutePath, "an absolute path"),
		Branding:          cmp.Or(r.OneOf(prefix+"branding", "okd", "ocp", "origin", "online", "dedicated", "azure"), branding),
		DocumentationURL:  cmp.Or(r.Matching(prefix+"documentation_base_url", vars.WebAddress, "a URL"), documentation),
		LinksToWebConsole: r.Boolean("openshift_web_console_enable_context_selector") && r.AsksFor("web-console") && r.AsksFor(phase),
	}
	s.Replicas = r.OneForEachMaster(prefix + "replica_count")
	if r.AsksFor(phase) {
		s.readCertificate(r, prefix+"cert", prefix+"key", prefix+"ca")
	}
	return s
}

// readCertificate refuses what a router would: it drops a route whose pair is invalid.
func (s *Settings) readCertificate(r *cluster.Reader, cert, key, ca string) {
	s.Cert, s.Key, s.CA = r.File(cert), r.File(key), r.File(ca)
	if _, err := pki.ParseCertificates(s.CA); s.CA != nil && err != nil {
		r.Refuse(ca, "names a file that is not a certificate", "use a PEM file")
	}
	if (r.Text(cert) == "") != (r.Text(key) == "") {
		r.Refuse(r.FirstSet(cert, key), "is set, but a certificate and a key are both needed", "set both "+cert+" and "+key)
	}
	if s.Cert == nil || s.Key == nil {
		return
	}
	if _, err := tls.X509KeyPair(s.Cert, s.Key); err != nil {
		r.Refuse(cert, "and "+key+" do not match: "+err.Error(), "name a certificate and its key, in PEM")
	} else {
		r.CheckRouteCertificate(cert, s.Hostname, s.Cert, s.CA)
	}
}
