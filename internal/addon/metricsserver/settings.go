package metricsserver

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_metrics_server_"

var feature = cluster.Feature{
	Name: phase, Title: "metrics-server", Switches: []string{prefix + "install"}, Prefixes: []string{prefix}, Read: read,
	Implied: func(r *cluster.Reader) bool {
		return !r.IsSet(prefix+"install") && r.Boolean("openshift_metrics_install_metrics")
	},
	Variables: []vars.Variable{
		vars.Boolean(prefix+"install", "false", "install metrics-server; by default the value of openshift_metrics_install_metrics"),
		vars.Text(prefix+"image", "", "the metrics-server image"),
		vars.Text(prefix+"node_selector", "", "metrics-server's node selector; by default the infra nodes"),
		vars.Text(prefix+"resolution", "30s", "how often metrics-server scrapes the kubelets"),
	},
	Images: []cluster.ImageRule{
		{Variable: prefix + "image", PlacedBy: prefix + "node_selector", Origin: cluster.ComponentImage("metrics-server")},
	},
	Placements: []cluster.Placement{cluster.OnInfra("metrics-server", prefix+"node_selector")},
}

type settings struct {
	cluster.PodSet
	Resolution string
}

func settingsOf(s cluster.HasSettings) settings { return cluster.SettingsOf[settings](s) }

func read(r *cluster.Reader) any {
	return settings{r.Deployment(prefix+"image", prefix+"node_selector"), r.Matching(prefix+"resolution", vars.Duration, "a time such as 30s")}
}
