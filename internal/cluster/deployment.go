package cluster

// Deployment is what an inventory says of the pods of one deployment.
type Deployment struct {
	Image    string
	Selector []Label
	Replicas int
}

// readDeployment gives one replica. Both variables are in the parts' tables; selector may be empty.
func readDeployment(r *reader, c *Cluster, image, selector string) Deployment {
	return Deployment{Image: r.imageNamedBy(c, image), Selector: r.placedBy(selector), Replicas: 1}
}

// readConsolesAndOperators reads the settings of those that are off too, so that a mistake in one does not wait to be found.
func (c *Cluster) readConsolesAndOperators(r *reader, asked askedFor) {
	c.WebConsole, c.Console = readConsoles(r, c, asked)
	c.RegistryConsole, c.Hosts[0].cockpitPackages = readRegistryConsole(r, c), readCockpit(r, c)
	c.Monitoring, c.MetricsServer, c.OLM = readMonitoring(r, c, asked), readMetricsServer(r, c), readOLM(r, c, asked)
}
