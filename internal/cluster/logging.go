package cluster

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Logging is Fluentd on every node, and the stores that it writes to.
type Logging struct {
	// Stores has the applications' first, and then perhaps the ops one.
	Stores []LogStore
	// Fluentd's selector is one label.
	Fluentd PodSet
	// EventRouter is nil if it is off.
	EventRouter *PodSet

	// PrometheusNamespace has the account that may read Elasticsearch's own metrics.
	PrometheusNamespace string
	KibanaIndexMode     string
	// ManualRollout leaves a working Elasticsearch as it runs.
	ManualRollout           bool
	AuditsEngine, MergeJSON bool
	AuditFile, AuditPlace   string
}

// LogStore is an Elasticsearch with its Kibana and its Curator.
type LogStore struct {
	// Suffix ends the names of its objects: it is empty, or "-ops".
	Suffix                                      string
	Elasticsearch, Kibana, KibanaProxy, Curator PodSet
	MetricsProxyImage                           string
	Shards, Copies                              int
	Route                                       PublicRoute
	Days, Hour, Minute                          int

	// adopted has the names of the first members, where openshift-ansible has made those.
	adopted []string

	Storage Storage
	// Claims has one for each member, or none if the logs last only as long as the pods.
	Claims       []DataClaim
	StorageGroup int
}

// MemberName is that of a member's DeploymentConfig.
func (s LogStore) MemberName(member int) string {
	if member < len(s.adopted) {
		return s.adopted[member]
	}
	return fmt.Sprintf("logging-es%s-data-master-%d", s.Suffix, member)
}

// LogMember is a member of Elasticsearch that exists. Claim is empty if it has none.
type LogMember struct{ Name, Claim string }

// WithLogMembers returns a copy in which a store's first members are those, with their names and claims.
func (c *Cluster) WithLogMembers(at int, members []LogMember) *Cluster {
	copied, logging := *c, *c.Logging
	copied.Logging, logging.Stores = &logging, slices.Clone(logging.Stores)
	store := &logging.Stores[at]
	store.Claims = slices.Clone(store.Claims)
	for i, member := range members {
		if store.adopted = append(store.adopted, member.Name); i < len(store.Claims) && member.Claim != "" {
			store.Claims[i].Name = member.Claim
		}
	}
	return &copied
}

// MetricsReader is the user that may read Elasticsearch's own metrics.
func (l *Logging) MetricsReader() string {
	return "system:serviceaccount:" + l.PrometheusNamespace + ":prometheus"
}

const loggingPrefix = "openshift_logging_"

func readLogging(r *reader, c *Cluster, asked askedFor) *Logging {
	if !asked["logging"] {
		return nil
	}
	const prefix, fluentd = loggingPrefix, loggingPrefix + "fluentd_"
	l := &Logging{
		Stores:          []LogStore{readLogStore(r, c, "", loggingStoragePrefix, c.AddOnStorage.Logging)},
		Fluentd:         readLoggingPods(r, c, fluentd, "fluentd_image", 0),
		KibanaIndexMode: r.oneOf(prefix+"elasticsearch_kibana_index_mode", "unique", "shared_ops", "shared_non_ops"),
		ManualRollout:   r.boolean("logging_elasticsearch_rollout_override"),
		AuditsEngine:    r.boolean(fluentd + "audit_container_engine"), MergeJSON: r.boolean(fluentd + "merge_json_log"),
		AuditFile:  r.matching(fluentd+"audit_file", absolutePath, "an absolute path"),
		AuditPlace: r.matching(fluentd+"audit_pos_file", absolutePath, "an absolute path"),

		PrometheusNamespace: r.objectName("openshift_prometheus_namespace"),
	}
	if len(l.Fluentd.Selector) != 1 {
		r.refuse(fluentd+"nodeselector", "is not one label", "give one, such as {'logging-infra-fluentd': 'true'}")
	}
	if r.boolean(prefix + "use_ops") {
		l.Stores = append(l.Stores, readLogStore(r, c, "ops_", loggingOpsStoragePrefix, c.AddOnStorage.LoggingOps))
	}
	if r.boolean(prefix + "install_eventrouter") {
		l.EventRouter = new(readLoggingPods(r, c, prefix+"eventrouter_", "eventrouter_image", 1))
	}
	return l
}

func readLoggingAllowance(r *reader, prefix string) Allowance {
	memory := r.amount(prefix + "memory_limit")
	return Allowance{CPURequest: r.requestWithin(prefix+"cpu_request", prefix+"cpu_limit"), CPULimit: r.amount(prefix + "cpu_limit"), MemoryRequest: memory, MemoryLimit: memory}
}

func readLoggingPods(r *reader, c *Cluster, prefix, image string, replicas int) PodSet {
	return PodSet{Image: r.imageNamedBy(c, loggingPrefix+image), Selector: r.selector(prefix + "nodeselector"), Replicas: replicas, Allowance: readLoggingAllowance(r, prefix)}
}

func readLogStore(r *reader, c *Cluster, ops, storagePrefix string, storage Storage) LogStore {
	es, kibana, curator := loggingPrefix+"es_"+ops, loggingPrefix+"kibana_"+ops, loggingPrefix+"curator_"+ops
	suffix := strings.TrimSuffix("-"+strings.TrimSuffix(ops, "_"), "-")
	s := LogStore{
		Suffix:            suffix,
		Elasticsearch:     readLoggingPods(r, c, es, "elasticsearch_image", r.integer(es+"cluster_size", 1, mostPods)),
		MetricsProxyImage: r.imageNamedBy(c, loggingPrefix+"elasticsearch_proxy_image"),
		Kibana:            readLoggingPods(r, c, kibana, "kibana_image", r.integer(kibana+"replica_count", 0, mostPods)),
		KibanaProxy:       PodSet{Image: r.imageNamedBy(c, loggingPrefix+"kibana_proxy_image"), Allowance: readLoggingAllowance(r, kibana+"proxy_")},
		Curator:           readLoggingPods(r, c, curator, "curator_image", 1),
		Shards:            r.integer(es+"number_of_shards", 1, 1024), Copies: r.integer(es+"number_of_replicas", 0, mostPods),
		Route: r.publicRoute(kibana+"hostname", "kibana"+suffix+"."+c.Master.Subdomain, kibana+"cert", kibana+"key", kibana+"ca"),
		Days:  r.integer(curator+"default_days", 1, 36500), Hour: r.integer(curator+"run_hour", 0, 23), Minute: r.integer(curator+"run_minute", 0, 59),
		Storage: storage, StorageGroup: r.integer(es+"storage_group", 0, math.MaxInt32),
	}
	if s.Elasticsearch.MemoryLimit == "" {
		r.refuse(es+"memory_limit", "is empty, and Elasticsearch sizes its heap by it", "give an amount, such as 16Gi")
	}
	size, class, dynamic := r.amount(es+"pvc_size"), r.text(es+"pvc_storage_class_name"), r.boolean(es+"pvc_dynamic")
	kind := r.oneOf(loggingPrefix+"elasticsearch_storage_type", "pvc", "emptydir")
	if kind == "pvc" || kind == "" && (dynamic || size != "" || class != "" || storage.UsesClaim()) {
		var names []string
		for i := range s.Elasticsearch.Replicas {
			names = append(names, fmt.Sprint(r.objectName(es+"pvc_prefix"), "-", i))
		}
		s.Claims = storage.claimsFor(r, storagePrefix, es, names, dynamic)
		c.checkHostPath(r, storagePrefix, storage, s.Elasticsearch.Selector, pinByMapping(es+"nodeselector"))
	} else if r.text(loggingPrefix+"elasticsearch_storage_type") == "" && !storage.Named {
		r.refuse(loggingPrefix+"install_logging", "is true, and Elasticsearch"+suffix+" has no storage, so a restart would lose the logs",
			"set "+es+"pvc_size or "+storagePrefix+"kind, or accept that with "+loggingPrefix+"elasticsearch_storage_type=emptydir")
	}
	return s
}
