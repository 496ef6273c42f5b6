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
