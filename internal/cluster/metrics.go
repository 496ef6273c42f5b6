package cluster

import (
	"fmt"
	"math"
)

// Metrics is Heapster, which collects them, with Hawkular and Cassandra, which keep them.
type Metrics struct {
	Namespace string
	// Started is false for objects without pods, and Standalone true for Heapster alone.
	Started, Standalone                   bool
	Heapster, Hawkular, Cassandra, Schema PodSet

	StartupSeconds, Days int
	Resolution           string
	HeapsterUsers        []string
	// UsersWrite is True or False.
	UsersWrite       string
	Route            PublicRoute
	RouteAnnotations []Label

	// Claims has one for each member of Cassandra, or none if its data lasts only as long as its pods.
	Claims       []DataClaim
	StorageGroup int
}

const metricsPrefix = "openshift_metrics_"

func readMetrics(r *reader, c *Cluster, asked askedFor) *Metrics {
	if !asked["metrics"] {
		return nil
	}
	const prefix, hawkular = metricsPrefix, metricsPrefix + "hawkular_"
	m := &Metrics{
		Namespace: r.objectName(prefix + "project"), Started: r.boolean(prefix + "start_cluster"), Standalone: r.boolean(prefix + "heapster_standalone"),
		Heapster:  readMetricsPods(r, c, prefix+"heapster_", "image", 1),
		Hawkular:  readMetricsPods(r, c, hawkular, "metrics_image", r.integer(hawkular+"replicas", 1, mostPods)),
		Cassandra: readMetricsPods(r, c, prefix+"cassandra_", "image", r.integer(prefix+"cassandra_replicas", 1, mostPods)),
		Schema:    PodSet{Image: r.imageNamedBy(c, prefix+"schema_installer_image"), Selector: r.selector(prefix + "schema_job_nodeselector")},

		StartupSeconds: r.integer(prefix+"startup_timeout", 1, 86400), Days: r.integer(prefix+"duration", 1, 7300),
		Resolution: r.matching(prefix+"resolution", goDuration, "a time such as 30s"), HeapsterUsers: r.words(prefix + "heapster_allowed_users"),
		UsersWrite:       titled(r.boolean(hawkular + "user_write_access")),
		Route:            r.publicRoute(hawkular+"hostname", "hawkular-metrics."+c.Master.Subdomain, hawkular+"cert", hawkular+"key", hawkular+"ca"),
		RouteAnnotations: r.pairs(hawkular + "route_annotations"), StorageGroup: r.integer(prefix+"cassandra_storage_group", 0, math.MaxInt32),
	}
	m.Claims = readCassandraClaims(r, c.AddOnStorage.Metrics, m.Cassandra.Replicas)
	switch storage := c.AddOnStorage.Metrics; {
	case m.Standalone:
	case m.Claims != nil:
		c.checkHostPath(r, metricsStoragePrefix, storage, m.Cassandra.Selector, pinByMapping(prefix+"cassandra_nodeselector"))
	case !storage.Named && r.text(prefix+"cassandra_storage_type") == "":
		r.refuse(prefix+"install_metrics", "is true, and Cassandra has no storage, so a restart would lose the metrics",
			"set "+prefix+"cassandra_storage_type to pv or dynamic, or accept that with emptydir")
	}
	return m
}

func readMetricsPods(r *reader, c *Cluster, prefix, image string, replicas int) PodSet {
	return PodSet{Image: r.imageNamedBy(c, prefix+image), Selector: r.selector(prefix + "nodeselector"), Replicas: replicas, Allowance: Allowance{
		CPURequest: r.requestWithin(prefix+"requests_cpu", prefix+"limits_cpu"), CPULimit: r.amount(prefix + "limits_cpu"),
		MemoryRequest: r.requestWithin(prefix+"requests_memory", prefix+"limits_memory"), MemoryLimit: r.amount(prefix + "limits_memory"),
	}}
}

func readCassandraClaims(r *reader, storage Storage, members int) []DataClaim {
	const prefix = metricsPrefix + "cassandra_"
	kind := r.oneOf(prefix+"storage_type", "emptydir", "pv", "nfs", "dynamic")
	if kind == "emptydir" || kind == "" && !storage.UsesClaim() {
		if claimed := r.firstSet(prefix+"pvc_size", prefix+"pvc_storage_class_name"); r.isSet(claimed) {
			r.warn(claimed, "has no effect: Cassandra's data lasts only as long as its pods", "set "+prefix+"storage_type to pv or dynamic")
		}
		return nil
	}
	var names []string
	for i := range members {
		names = append(names, fmt.Sprint(r.objectName(prefix+"pvc_prefix"), "-", i+1))
	}
	return storage.claimsFor(r, metricsStoragePrefix, prefix, names, kind == "dynamic")
}
