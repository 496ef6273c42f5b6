package cluster

// OLM is the operator lifecycle manager's two operators.
type OLM struct{ Operator, Catalog Deployment }

func readOLM(r *reader, c *Cluster, asked askedFor) OLM {
	if asked["olm"] {
		r.warn("openshift_enable_olm", "installs the manager without the catalogs rh-operators and certified-operators", "create the catalog sources that you need")
	}
	return OLM{readDeployment(r, c, "olm_operator_image", ""), readDeployment(r, c, "olm_catalog_operator_image", "")}
}
