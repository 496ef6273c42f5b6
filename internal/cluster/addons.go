package cluster

// readCatalogMetricsAndLogging gives the web console its links to them, too.
func (c *Cluster) readCatalogMetricsAndLogging(r *reader, asked askedFor) {
	c.Catalog, c.Metrics, c.Logging = readCatalog(r, c, asked), readMetrics(r, c, asked), readLogging(r, c, asked)
	if c.Metrics != nil && !c.Metrics.Standalone {
		c.WebConsole.MetricsURL = "https://" + c.Metrics.Route.Host + "/hawkular/metrics"
	}
	if c.Logging != nil {
		c.WebConsole.LoggingURL = "https://" + c.Logging.Stores[0].Route.Host
	}
}

// readConsolesAndOperators reads the settings of those that are off too, so that a mistake in one does not wait to be found.
func (c *Cluster) readConsolesAndOperators(r *reader, asked askedFor) {
	c.WebConsole, c.Console = readConsoles(r, c, asked)
	c.RegistryConsole, c.Hosts[0].cockpitPackages = readRegistryConsole(r, c), readCockpit(r, c)
	c.Monitoring, c.MetricsServer, c.OLM = readMonitoring(r, c, asked), readMetricsServer(r, c), readOLM(r, c, asked)
}
