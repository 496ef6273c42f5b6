package render

import (
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// fluentdConfig chains the pieces that the image holds.
func fluentdConfig() string {
	include := func(indent, folder string, names ...string) (all []string) {
		for _, name := range names {
			all = append(all, indent+"@include configs.d/"+folder+"/"+name+".conf")
		}
		return all
	}
	return string(lines(slices.Concat(
		include("", "openshift", "system", "input-pre-*"), include("", "dynamic", "input-docker-*", "input-syslog-*"), include("", "openshift", "input-post-*"),
		[]string{"<label @INGRESS>"},
		include("  ", "openshift", prefixed("filter-", []string{
			"pre-*", "retag-journal", "k8s-meta", "kibana-transform", "k8s-flatten-hash", "k8s-record-transform", "syslog-record-transform", "viaq-data-model", "post-*",
		})...),
		[]string{"</label>", "<label @OUTPUT>"},
		include("  ", "openshift", "output-pre-*", "output-operations", "output-applications"),
		[]string{"</label>"},
	)...))
}

func fluentdEnvironment(l *cluster.Logging, container, keys string) []tree {
	values := withoutUnset(tree{
		"K8S_HOST_URL": loggingAPI,
		"ES_HOST":      "logging-es", "ES_PORT": "9200", "ES_CA": keys + "/ca", "ES_CLIENT_CERT": keys + "/cert", "ES_CLIENT_KEY": keys + "/key",
		"OPS_HOST": "logging-es" + l.Stores[len(l.Stores)-1].Suffix, "OPS_PORT": "9200",
		"OPS_CA": keys + "/ops-ca", "OPS_CLIENT_CERT": keys + "/ops-cert", "OPS_CLIENT_KEY": keys + "/ops-key",
		"JOURNAL_SOURCE": "", "JOURNAL_READ_FROM_HEAD": "", "BUFFER_QUEUE_LIMIT": "32", "BUFFER_SIZE_LIMIT": "8m", "FILE_BUFFER_LIMIT": "256Mi",
		"FLUENTD_CPU_LIMIT": fromLimit(container, "cpu"), "FLUENTD_MEMORY_LIMIT": fromLimit(container, "memory"),
		"MERGE_JSON_LOG": strconv.FormatBool(l.MergeJSON), "AUDIT_FILE": l.AuditFile, "AUDIT_POS_FILE": l.AuditPlace,
	}, "AUDIT_FILE", "AUDIT_POS_FILE")
	if l.EventRouter != nil {
		values["TRANSFORM_EVENTS"] = "true"
	}
	if l.AuditsEngine {
		values["AUDIT_CONTAINER_ENGINE"], values["NODE_NAME"] = "true", fromField("spec.nodeName")
	}
	return environment(values)
}

// FluentdDaemon reads the logs of every node that has its label.
func FluentdDaemon(l *cluster.Logging) []Object {
	const name, keys, priority = "fluentd-elasticsearch", "/etc/fluent/keys", "cluster-logging"
	mounts := []tree{readOnlyMount("config", "/etc/fluent/configs.d/user"), readOnlyMount("certs", keys), readOnlyMount("dockerhostname", "/etc/docker-hostname")}
	volumes := []tree{volumeOfConfig("config", Fluentd), secretVolume("certs", Fluentd), volumeOfHost("dockerhostname", "/etc/hostname")}
	for _, shared := range []struct {
		name, path string
		mount      func(name, path string) tree
	}{
		{"runlogjournal", "/run/log/journal", mount}, {"varlog", "/var/log", mount}, {"filebufferstorage", "/var/lib/fluentd", mount},
		{"varlibdockercontainers", "/var/lib/docker", readOnlyMount}, {"localtime", "/etc/localtime", readOnlyMount}, {"originnodecfg", NodeDir, readOnlyMount},
		{"dockercfg", "/etc/sysconfig/docker", readOnlyMount}, {"dockerdaemoncfg", "/etc/docker", readOnlyMount},
	} {
		mounts, volumes = append(mounts, shared.mount(shared.name, shared.path)), append(volumes, volumeOfHost(shared.name, shared.path))
	}
	container := containerOf(name, l.Fluentd, tree{"securityContext": tree{"privileged": true}, "env": fluentdEnvironment(l, name, keys), "volumeMounts": mounts})
	labels := loggingLabels("fluentd", "fluentd")
	template := annotatedWith(templateOf(labels, l.Fluentd.Selector, tree{
		"serviceAccountName": FluentdAccount, "priorityClassName": priority, "tolerations": []tree{{"operator": "Exists"}}, "containers": []tree{container}, "volumes": volumes,
	}), tree{criticalPodAnnotation: ""})
	return []Object{
		inLogging.account(FluentdAccount), inLogging.clusterWide("logging-fluentd-cluster-reader", "cluster-reader", FluentdAccount),
		object("scheduling.k8s.io/v1beta1", "PriorityClass", "", priority, tree{"value": 100000}),
		inLogging.configMap(Fluentd, nil, tree{
			"fluent.conf":          fluentdConfig(),
			"throttle-config.yaml": "# For each project: how many lines are read at a time, as read_lines_limit: N.\n",
			"secure-forward.conf":  "# A <store> here is sent a copy of the logs.\n",
		}),
		annotatedWith(withSpec(inLogging.daemonSet(Fluentd, labels, template), tree{"selector": tree{"matchLabels": loggingSelector("fluentd")}}),
			tree{"prometheus.io/scrape": "true", "prometheus.io/port": "24231", "prometheus.io/scheme": "https"}),
	}
}
