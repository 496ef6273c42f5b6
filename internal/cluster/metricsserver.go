package cluster

// MetricsServer serves the API that autoscalers and `oc adm top` read.
type MetricsServer struct {
	Deployment
	Resolution string
}

func readMetricsServer(r *reader, c *Cluster) MetricsServer {
	const prefix = "openshift_metrics_server_"
	return MetricsServer{readDeployment(r, c, prefix+"image", prefix+"node_selector"), r.matching(prefix+"resolution", duration, "a time such as 30s")}
}
