package metrics

import (
	"fmt"
	"math"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Settings describe Heapster, which collects metrics, with Hawkular and Cassandra, which keep them.
type Settings struct {
	Namespace string
	// Started is false for objects without pods, and Standalone true for Heapster alone.
	Started, Standalone                   bool
	Heapster, Hawkular, Cassandra, Schema cluster.PodSet

	StartupSeconds, Days int
	Resolution           string
	HeapsterUsers        []string
	UsersWrite           bool
	Route                cluster.PublicRoute
	RouteAnnotations     []cluster.Label

	// Claims has a claim for each member of Cassandra, or none if its data lasts only as long as its pods.
	Claims       []cluster.DataClaim
	StorageGroup int
}

// SettingsOf returns nil if the inventory does not ask for metrics.
func SettingsOf(s cluster.HasSettings) *Settings { return cluster.SettingsOf[*Settings](s) }

func read(r *cluster.Reader) any {
	if !r.AsksFor(phase) {
		return nil
	}
	const hawkular = prefix + "hawkular_"
	m := &Settings{
		Namespace: r.ObjectName(prefix + "project"), Started: r.Boolean(prefix + "start_cluster"),
		Standalone: r.Boolean(prefix + "heapster_standalone"),
		Heapster:   readPods(r, prefix+"heapster_", "image", 1),
		Hawkular:   readPods(r, hawkular, "metrics_image", r.Integer(hawkular+"replicas", 1, cluster.MaxPods)),
		Cassandra:  readPods(r, prefix+"cassandra_", "image", r.Integer(prefix+"cassandra_replicas", 1, cluster.MaxPods)),
		Schema:     cluster.PodSet{Image: r.Image(prefix + "schema_installer_image"), Selector: r.Selector(prefix + "schema_job_nodeselector")},

		StartupSeconds: r.Integer(prefix+"startup_timeout", 1, 86400), Days: r.Integer(prefix+"duration", 1, 7300),
		Resolution:    r.Matching(prefix+"resolution", vars.SimpleDuration, "a time such as 30s"),
		HeapsterUsers: r.Words(prefix + "heapster_allowed_users"),
		UsersWrite:    r.Boolean(hawkular + "user_write_access"),
		Route: r.PublicRoute(hawkular+"hostname", "hawkular-metrics."+r.Cluster.Master.Subdomain, hawkular+"cert", hawkular+"key",
			hawkular+"ca"),
		RouteAnnotations: r.Pairs(hawkular + "route_annotations"), StorageGroup: r.Integer(prefix+"cassandra_storage_group", 0, math.MaxInt32),
	}
	m.Claims = readCassandraClaims(r, r.Cluster.AddOnStorage.Metrics, m.Cassandra.Replicas)
	switch storage := r.Cluster.AddOnStorage.Metrics; {
	case m.Standalone:
	case m.Claims != nil:
		r.CheckHostPath(storage, m.Cassandra.Selector, cluster.PinByMapping(prefix+"cassandra_nodeselector"))
	case !storage.Named && r.Text(prefix+"cassandra_storage_type") == "":
		r.Refuse(prefix+"install_metrics", "is true, but Cassandra has no storage, so a restart would lose the metrics",
			"set "+prefix+"cassandra_storage_type to pv or dynamic, or accept that with emptydir")
	}
	return m
}

func readPods(r *cluster.Reader, prefix, image string, replicas int) cluster.PodSet {
	return cluster.PodSet{Image: r.Image(prefix + image), Selector: r.Selector(prefix + "nodeselector"), Replicas: replicas,
		ComputeResources: cluster.ComputeResources{
			CPURequest: r.RequestWithin(prefix+"requests_cpu", prefix+"limits_cpu"), CPULimit: r.Amount(prefix + "limits_cpu"),
			MemoryRequest: r.RequestWithin(prefix+"requests_memory", prefix+"limits_memory"), MemoryLimit: r.Amount(prefix + "limits_memory"),
		}}
}

func readCassandraClaims(r *cluster.Reader, storage cluster.Storage, members int) []cluster.DataClaim {
	const prefix = prefix + "cassandra_"
	kind := r.OneOf(prefix+"storage_type", "emptydir", "pv", "nfs", "dynamic")
	if kind == "emptydir" || kind == "" && !storage.UsesClaim() {
		if claimed := r.FirstSet(prefix+"pvc_size", prefix+"pvc_storage_class_name"); r.IsSet(claimed) {
			r.Warn(claimed, "has no effect: Cassandra's data lasts only as long as its pods", "set "+prefix+"storage_type to pv or dynamic")
		}
		return nil
	}
	var names []string
	for i := range members {
		names = append(names, fmt.Sprint(r.ObjectName(prefix+"pvc_prefix"), "-", i+1))
	}
	return storage.Claims(r, prefix, names, kind == "dynamic")
}
