package webconsole

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon/console"
	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/metrics"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_web_console_"

var feature = cluster.Feature{
	Name: phase, Title: "Web console", Switches: []string{prefix + "install"}, Prefixes: []string{prefix}, Variables: variables, Read: read,
	Images: []cluster.ImageRule{
		{Variable: prefix + "image", PlacedBy: prefix + "nodeselector", Origin: cluster.ComponentImage("web-console")},
	},
	Placements: []cluster.Placement{cluster.OnMasters("the web console", prefix+"nodeselector")},
}

var variables = []vars.Variable{
	vars.Boolean(prefix+"install", "true", "install the web console"),
	vars.Text(prefix+"image", "", "the web console image"),
	vars.Text(prefix+"nodeselector", "", "the web console's node selector; by default the masters"),
	vars.Number(prefix+"replica_count", "", "the number of web console pods; by default the number of masters"),
	vars.Number(prefix+"inactivity_timeout_minutes", "0", "the minutes after which an idle user is logged out; 0 means never"),
	vars.Boolean(prefix+"cluster_resource_overrides_enabled", "false", "hide the limits that ClusterResourceOverride sets"),
	vars.List(prefix+"extension_script_urls", "", "the URLs of extension scripts for the web console"),
	vars.List(prefix+"extension_stylesheet_urls", "", "the URLs of extension style sheets for the web console"),
	vars.Mapping(prefix+"extension_properties", "", "properties for the web console's extension scripts"),
	vars.Boolean(prefix+"enable_context_selector", "true", "link the two consoles to each other"),
}

type settings struct {
	cluster.PodSet
	InactivityMinutes    int
	ResourceOverrides    bool
	Scripts, Stylesheets []string
	Properties           map[string]string
}

func settingsOf(s cluster.HasSettings) settings { return cluster.SettingsOf[settings](s) }

func read(r *cluster.Reader) any {
	const secureURL = "an https:// URL"
	// A browser would not load any other into a secure page.
	secure := func(url string) bool { return vars.WebAddress.MatchString(url) && strings.HasPrefix(url, "https:") }
	s := settings{
		PodSet:            r.Deployment(prefix+"image", prefix+"nodeselector"),
		InactivityMinutes: r.Integer(prefix+"inactivity_timeout_minutes", 0, 1<<20),
		ResourceOverrides: r.Boolean(prefix + "cluster_resource_overrides_enabled"),
		Scripts:           r.WordsMatching(prefix+"extension_script_urls", secure, secureURL),
		Stylesheets:       r.WordsMatching(prefix+"extension_stylesheet_urls", secure, secureURL),
		Properties:        vars.Read(r.Reader, prefix+"extension_properties", vars.AsTextMapping, "a mapping of names to text"),
	}
	s.Replicas = r.OneForEachMaster(prefix + "replica_count")
	return s
}

// links are the web console's to the other add-ons. Each is empty where there is nothing to link to.
type links struct{ LogoutURL, AdminConsoleURL, MetricsURL, LoggingURL string }

func linksOf(s cluster.HasSettings) links {
	admin := console.SettingsOf(s)
	found := links{LogoutURL: admin.LogoutURL}
	if admin.LinksToWebConsole {
		found.AdminConsoleURL = "https://" + admin.Hostname + "/"
	}
	if m := metrics.SettingsOf(s); m != nil && !m.Standalone {
		found.MetricsURL = "https://" + m.Route.Host + "/hawkular/metrics"
	}
	if l := logging.SettingsOf(s); l != nil {
		found.LoggingURL = "https://" + l.Stores[0].Route.Host
	}
	return found
}
