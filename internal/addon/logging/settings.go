package logging

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Settings describe Fluentd on every node, and the stores that it writes to.
type Settings struct {
	// Stores has the applications' first, and then perhaps the ops one.
	Stores []Store
	// Fluentd's selector is one label.
	Fluentd cluster.PodSet
	// EventRouter is nil if it is off.
	EventRouter *cluster.PodSet

	// PrometheusNamespace has the account that may read Elasticsearch's own metrics.
	PrometheusNamespace string
	KibanaIndexMode     string
	// ManualRollout leaves a working Elasticsearch as it runs.
	ManualRollout                bool
	AuditsEngine, MergeJSON      bool
	AuditFile, AuditPositionFile string
}

// Store is an Elasticsearch with its Kibana and its Curator.
type Store struct {
	// Suffix ends the names of its objects: it is empty, or "-ops".
	Suffix                                      string
	Elasticsearch, Kibana, KibanaProxy, Curator cluster.PodSet
	MetricsProxyImage                           string
	Shards, ReplicaShards                       int
	Route                                       cluster.PublicRoute
	Days, Hour, Minute                          int

	// adopted has the names of the first members, where openshift-ansible has made those.
	adopted []string

	Storage cluster.Storage
	// Claims has a claim for each member, or none if the logs last only as long as the pods.
	Claims       []cluster.DataClaim
	StorageGroup int
}

// MemberName is the name of a member's DeploymentConfig.
func (s Store) MemberName(member int) string {
	if member < len(s.adopted) {
		return s.adopted[member]
	}
	return fmt.Sprintf("logging-es%s-data-master-%d", s.Suffix, member)
}

// member is a member of Elasticsearch that exists. Claim is empty if it has none.
type member struct{ Name, Claim string }

// withMembers returns a copy in which a store's first members are those, with their names and claims.
func (l *Settings) withMembers(at int, members []member) *Settings {
	copied := *l
	copied.Stores = slices.Clone(l.Stores)
	store := &copied.Stores[at]
	store.Claims = slices.Clone(store.Claims)
	for i, member := range members {
		if store.adopted = append(store.adopted, member.Name); i < len(store.Claims) && member.Claim != "" {
			store.Claims[i].Name = member.Claim
		}
	}
	return &copied
}

// OpsStore is the store that gets the cluster's own logs.
func (l *Settings) OpsStore() Store { return l.Stores[len(l.Stores)-1] }

// MetricsReader is the user that may read Elasticsearch's own metrics.
func (l *Settings) MetricsReader() string {
	return "system:serviceaccount:" + l.PrometheusNamespace + ":prometheus"
}

// SettingsOf returns nil if the inventory does not ask for logging.
func SettingsOf(s cluster.HasSettings) *Settings { return cluster.SettingsOf[*Settings](s) }

func read(r *cluster.Reader) any {
	if !r.AsksFor(phase) {
		return nil
	}
	const fluentd = prefix + "fluentd_"
	l := &Settings{
		Stores:          []Store{readStore(r, "", r.Cluster.AddOnStorage.Logging)},
		Fluentd:         readPods(r, fluentd, "fluentd_image", 0),
		KibanaIndexMode: r.OneOf(prefix+"elasticsearch_kibana_index_mode", "unique", "shared_ops", "shared_non_ops"),
		ManualRollout:   r.Boolean("logging_elasticsearch_rollout_override"),
		AuditsEngine:    r.Boolean(fluentd + "audit_container_engine"), MergeJSON: r.Boolean(fluentd + "merge_json_log"),
		AuditFile:         r.Matching(fluentd+"audit_file", vars.AbsolutePath, "an absolute path"),
		AuditPositionFile: r.Matching(fluentd+"audit_pos_file", vars.AbsolutePath, "an absolute path"),

		PrometheusNamespace: r.ObjectName("openshift_prometheus_namespace"),
	}
	if len(l.Fluentd.Selector) != 1 {
		r.Refuse(fluentd+"nodeselector", "must have exactly one label", "set a single label, such as {'logging-infra-fluentd': 'true'}")
	}
	if r.Boolean(prefix + "use_ops") {
		l.Stores = append(l.Stores, readStore(r, "ops_", r.Cluster.AddOnStorage.LoggingOps))
	}
	if r.Boolean(prefix + "install_eventrouter") {
		l.EventRouter = new(readPods(r, prefix+"eventrouter_", "eventrouter_image", 1))
	}
	return l
}

func readAllowance(r *cluster.Reader, prefix string) cluster.ComputeResources {
	memory := r.Amount(prefix + "memory_limit")
	return cluster.ComputeResources{
		CPURequest: r.RequestWithin(prefix+"cpu_request", prefix+"cpu_limit"), CPULimit: r.Amount(prefix + "cpu_limit"), MemoryRequest: memory,
		MemoryLimit: memory,
	}
}

func readPods(r *cluster.Reader, own, image string, replicas int) cluster.PodSet {
	return cluster.PodSet{
		Image: r.Image(prefix + image), Selector: r.Selector(own + "nodeselector"), Replicas: replicas, ComputeResources: readAllowance(r, own),
	}
}

func readStore(r *cluster.Reader, ops string, storage cluster.Storage) Store {
	es, kibana, curator := prefix+"es_"+ops, prefix+"kibana_"+ops, prefix+"curator_"+ops
	suffix := strings.TrimSuffix("-"+strings.TrimSuffix(ops, "_"), "-")
	s := Store{
		Suffix:            suffix,
		Elasticsearch:     readPods(r, es, "elasticsearch_image", r.Integer(es+"cluster_size", 1, cluster.MaxPods)),
		MetricsProxyImage: r.Image(prefix + "elasticsearch_proxy_image"),
		Kibana:            readPods(r, kibana, "kibana_image", r.Integer(kibana+"replica_count", 0, cluster.MaxPods)),
		KibanaProxy:       cluster.PodSet{Image: r.Image(prefix + "kibana_proxy_image"), ComputeResources: readAllowance(r, kibana+"proxy_")},
		Curator:           readPods(r, curator, "curator_image", 1),
		Shards:            r.Integer(es+"number_of_shards", 1, 1024), ReplicaShards: r.Integer(es+"number_of_replicas", 0, cluster.MaxPods),
		Route: r.PublicRoute(kibana+"hostname", "kibana"+suffix+"."+r.Cluster.Master.Subdomain, kibana+"cert", kibana+"key", kibana+"ca"),
		Days:  r.Integer(curator+"default_days", 1, 36500), Hour: r.Integer(curator+"run_hour", 0, 23),
		Minute:  r.Integer(curator+"run_minute", 0, 59),
		Storage: storage, StorageGroup: r.Integer(es+"storage_group", 0, math.MaxInt32),
	}
	if s.Elasticsearch.MemoryLimit == "" {
		r.Refuse(es+"memory_limit", "is empty, but Elasticsearch needs it to size its heap", "give an amount, such as 16Gi")
	}
	size := r.Amount(es + "pvc_size")
	class := r.Text(es + "pvc_storage_class_name")
	dynamic := r.Boolean(es + "pvc_dynamic")
	kind := r.OneOf(prefix+"elasticsearch_storage_type", "pvc", "emptydir")
	if kind == "pvc" || kind == "" && (dynamic || size != "" || class != "" || storage.UsesClaim()) {
		var names []string
		for i := range s.Elasticsearch.Replicas {
			names = append(names, fmt.Sprint(r.ObjectName(es+"pvc_prefix"), "-", i))
		}
		s.Claims = storage.Claims(r, es, names, dynamic)
		r.CheckHostPath(storage, s.Elasticsearch.Selector, cluster.PinByMapping(es+"nodeselector"))
	} else if r.Text(prefix+"elasticsearch_storage_type") == "" && !storage.Named {
		r.Refuse(prefix+"install_logging", "is true, but Elasticsearch"+suffix+" has no storage, so a restart would lose the logs",
			"set "+es+"pvc_size or "+storage.Prefix+"kind, or accept that with "+prefix+"elasticsearch_storage_type=emptydir")
	}
	return s
}
