package olm

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

var feature = cluster.Feature{
	Name: phase, Title: "Operator lifecycle manager", Switches: []string{"openshift_enable_olm"}, Prefixes: []string{"olm_"}, Read: read,
	Variables: []vars.Variable{
		vars.Boolean("openshift_enable_olm", "false", "install the Operator Lifecycle Manager, without any catalog"),
		vars.Text("olm_operator_image", "", "the image of olm-operator"),
		vars.Text("olm_catalog_operator_image", "", "the image of catalog-operator"),
	},
	Images: []cluster.ImageRule{
		{Variable: "olm_operator_image", Origin: cluster.FixedImage("quay.io/coreos/olm:0.7.1"), Enterprise: enterpriseImage},
		{Variable: "olm_catalog_operator_image", Origin: cluster.FixedImage("quay.io/coreos/catalog:0.7.1"), Enterprise: enterpriseImage},
	},
}

var enterpriseImage = cluster.ComponentImage("operator-lifecycle-manager")

type settings struct{ OperatorImage, CatalogImage string }

func read(r *cluster.Reader) any {
	if r.AsksFor(phase) {
		r.Warn("openshift_enable_olm", "installs OLM without the catalogs rh-operators and certified-operators",
			"create the catalog sources that you need")
	}
	return settings{r.Image("olm_operator_image"), r.Image("olm_catalog_operator_image")}
}
