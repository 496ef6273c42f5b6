package problemdetector

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_node_problem_detector_"

var feature = cluster.Feature{
	Name: name, Title: "Node problem detector", Switches: []string{prefix + "install"}, Prefixes: []string{prefix}, Read: read,
	Variables: []vars.Variable{
		vars.Boolean(prefix+"install", "false", "install the node problem detector on every node"),
		vars.Text(prefix+"image", "", "the node problem detector image"),
		vars.Text(prefix+"image_pull_policy", "IfNotPresent", "Always, Never or IfNotPresent"),
		vars.Text(prefix+"state", "present", "must be present; `shiftctl uninstall --phase "+name+"` removes the add-on").OnlyChecked(),
	},
	Images: []cluster.ImageRule{{Variable: prefix + "image", Origin: cluster.ComponentImage(name)}},
}

type settings struct{ Image, PullPolicy string }

func read(r *cluster.Reader) any {
	if r.OneOf(prefix+"state", "present", "absent") == "absent" && r.AsksFor(name) {
		r.NotSupported(prefix+"state", "is absent, but install never removes an add-on",
			"set "+prefix+"install to false, and run `shiftctl uninstall --phase "+name+"`")
	}
	return settings{r.Image(prefix + "image"), r.OneOf(prefix+"image_pull_policy", "Always", "Never", "IfNotPresent")}
}
