package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// The names of Elasticsearch.
const (
	ElasticsearchSecret    = "logging-elasticsearch"
	ElasticsearchConfigKey = "elasticsearch.yml"

	elasticsearchAccount = "aggregated-logging-elasticsearch"
	elasticsearchKeys    = "/etc/elasticsearch/secret"
)

// ElasticsearchAccess is shared by both stores.
func ElasticsearchAccess(l *cluster.Logging) []Object {
	const p, viewer = inLogging, "prometheus-metrics-viewer"
	return []Object{
		p.account(elasticsearchAccount), binding(LoggingNamespace, "logging-elasticsearch-view-role", "view", p.subject(elasticsearchAccount)),
		clusterRole("rolebinding-reader", may("", "clusterrolebindings", "get")),
		p.clusterWide("logging-elasticsearch-rolebinding-reader", "rolebinding-reader", elasticsearchAccount),
		p.clusterWide("logging-elasticsearch-auth-delegator", "system:auth-delegator", elasticsearchAccount),
		p.role(viewer, may("metrics.openshift.io", "prometheus", "view")), p.bind(viewer, viewer, accountSubject(l.PrometheusNamespace, "prometheus")),
	}
}

// ElasticsearchClaims is a store's volume and claims.
func ElasticsearchClaims(s cluster.LogStore) []Object {
	return inLogging.dataClaims(s.Storage, s.Claims, loggingSupport)
}

func elasticsearchConfig(l *cluster.Logging, s cluster.LogStore) tree {
	const pattern, data = "/usr/share/elasticsearch/index_patterns/com.redhat.viaq-openshift.index-pattern.json", "/elasticsearch/persistent/${CLUSTER_NAME}/"
	stores := func(keys, trusted string) tree {
		return tree{
			"enabled": true, "keystore_type": "JKS", "keystore_filepath": elasticsearchKeys + "/" + keys, "keystore_password": pki.KeyStorePassword,
			"truststore_type": "JKS", "truststore_filepath": elasticsearchKeys + "/" + trusted, "truststore_password": pki.TrustStorePassword,
		}
	}
	config := tree{
		"cluster": tree{"name": "${CLUSTER_NAME}"}, "script": tree{"inline": true, "stored": true}, "network": tree{"host": "0.0.0.0"},
		"node":          tree{"name": "${DC_NAME}", "master": "${IS_MASTER}", "data": "${HAS_DATA}", "max_local_storage_nodes": 1},
		"discovery.zen": tree{"ping.unicast.hosts": "logging-es" + s.Suffix + "-cluster", "minimum_master_nodes": "${NODE_QUORUM}"},
		"gateway":       tree{"recover_after_nodes": "${NODE_QUORUM}", "expected_nodes": "${RECOVER_EXPECTED_NODES}", "recover_after_time": "${RECOVER_AFTER_TIME}"},
		"path":          tree{"data": data + "data", "logs": data + "logs"},

		"openshift.config":      tree{"use_common_data_model": true, "project_index_prefix": "project", "time_field_name": "@timestamp"},
		"openshift.searchguard": tree{"keystore.path": elasticsearchKeys + "/admin.jks", "truststore.path": elasticsearchKeys + "/searchguard.truststore"},

		"openshift.operations.allow_cluster_reader": false, "openshift.kibana.index.mode": l.KibanaIndexMode,
		"searchguard": tree{
			"authcz.admin_dn": []string{"CN=system.admin,OU=OpenShift,O=Logging"}, "config_index_name": ".searchguard",
			"ssl": tree{
				"transport": joined(stores("searchguard.key", "searchguard.truststore"), tree{"enforce_hostname_verification": false}),
				"http":      joined(stores("key", "truststore"), tree{"clientauth_mode": "OPTIONAL"}),
			},
		},
	}
	for _, kind := range []string{"app", "ops", "empty"} {
		config["io.fabric8.elasticsearch.kibana.mapping."+kind] = pattern
	}
	return tree{ElasticsearchConfigKey: string(YAML(config)), "log4j2.properties": string(Fixed("elasticsearch-log4j2.properties"))}
}

// Elasticsearch is a store's configuration and services.
func Elasticsearch(l *cluster.Logging, s cluster.LogStore) []Object {
	name, members := "logging-es"+s.Suffix, loggingSelector("es"+s.Suffix)
	return []Object{
		inLogging.configMap(ElasticsearchSecret+s.Suffix, nil, elasticsearchConfig(l, s)),
		inLogging.service(name, loggingSupport, members, tree{"port": 9200, "targetPort": "restapi"}),
		// The members must find each other before any of them is ready.
		annotatedWith(withSpec(inLogging.service(name+"-cluster", loggingSupport, members, tree{"port": 9300}), tree{"clusterIP": "None", "publishNotReadyAddresses": true}),
			tree{"service.alpha.kubernetes.io/tolerate-unready-endpoints": "true"}),
		annotatedWith(inLogging.service(name+"-prometheus", loggingSupport, members, tree{"name": "proxy", "port": 443, "targetPort": 4443}), tree{
			servingCertRequest: "prometheus-tls" + s.Suffix, "prometheus.io/scrape": "true", "prometheus.io/scheme": "https",
			"prometheus.io/path": "/_prometheus/metrics", "prometheus.io/port": "4443",
		}),
	}
}

// ElasticsearchMember has no trigger, or one change would stop all members at once.
func ElasticsearchMember(l *cluster.Logging, s cluster.LogStore, member int) Object {
	const container = "elasticsearch"
	component, size := "es"+s.Suffix, s.Elasticsearch.Replicas
	name := s.MemberName(member)
	server := containerOf(container, s.Elasticsearch, tree{
		"ports": []tree{portNamed("restapi", 9200), portNamed("cluster", 9300)},
		"env": environment(tree{
			"DC_NAME": name, "NAMESPACE": fromField("metadata.namespace"), "KUBERNETES_TRUST_CERTIFICATES": "true",
			"CLUSTER_NAME": "logging-" + component, "SERVICE_DNS": "logging-" + component + "-cluster", "POD_LABEL": "component=" + component,
			"INSTANCE_RAM": s.Elasticsearch.MemoryLimit, "HEAP_DUMP_LOCATION": "/elasticsearch/persistent/heapdump.hprof",
			"NODE_QUORUM": strconv.Itoa(size/2 + 1), "RECOVER_EXPECTED_NODES": strconv.Itoa(size), "RECOVER_AFTER_TIME": "5m",
			"READINESS_PROBE_TIMEOUT": "30", "IS_MASTER": "true", "HAS_DATA": "true", "PROMETHEUS_USER": l.MetricsReader(),
			"PRIMARY_SHARDS": strconv.Itoa(s.Shards), "REPLICA_SHARDS": strconv.Itoa(s.Copies),
		}),
		"volumeMounts": []tree{
			readOnlyMount(container, elasticsearchKeys), readOnlyMount("elasticsearch-config", "/usr/share/java/elasticsearch/config"),
			mount("elasticsearch-storage", "/elasticsearch/persistent"), readOnlyMount("podinfo", "/etc/podinfo"),
		},
		"readinessProbe": joined(runs("/usr/share/elasticsearch/probe/readiness.sh"), tree{"initialDelaySeconds": 10, "timeoutSeconds": 30, "periodSeconds": 5}),
	})
	labels := joined(loggingLabels(component, container), tree{"deployment": name})
	template := templateOf(labels, s.Elasticsearch.Selector, tree{
		"serviceAccountName": elasticsearchAccount, "securityContext": tree{"supplementalGroups": []int{s.StorageGroup}}, "affinity": loggingApart(container),
		"containers": []tree{server, elasticsearchProxy(s)},
		"volumes": []tree{
			secretVolume("proxy-tls", "prometheus-tls"+s.Suffix), secretVolume(container, ElasticsearchSecret), volumeOfConfig("elasticsearch-config", ElasticsearchSecret+s.Suffix),
			{"name": "podinfo", "downwardAPI": tree{"items": []tree{joined(fromLimit(container, "memory"), tree{"path": "mem_limit"})}}},
			volumeOfData("elasticsearch-storage", s.Claims, member),
		},
	}, elasticsearchConfig(l, s))
	return withSpec(inLogging.deploymentConfig(name, labels, 1, template), tree{
		"triggers": []tree{}, "revisionHistoryLimit": 0, "strategy": tree{"type": "Recreate", "recreateParams": tree{"timeoutSeconds": 1800}},
	})
}

func elasticsearchProxy(s cluster.LogStore) tree {
	const access = `{"namespace": "` + LoggingNamespace + `", "verb": "view", "resource": "prometheus", "group": "metrics.openshift.io"}`
	pods := cluster.PodSet{Image: s.MetricsProxyImage, Allowance: cluster.Allowance{CPURequest: "100m", MemoryRequest: "64Mi", MemoryLimit: "64Mi"}}
	return containerOf("proxy", pods, tree{
		"args": prefixed("--", []string{
			"provider=openshift", "https-address=:4443", "tls-cert=/etc/tls/private/tls.crt", "tls-key=/etc/tls/private/tls.key",
			"upstream=https://localhost:9200", "upstream-ca=" + elasticsearchKeys + "/admin-ca", "cookie-secret-file=" + elasticsearchKeys + "/cookie-secret",
			"client-id=system:serviceaccount:" + LoggingNamespace + ":" + elasticsearchAccount, "client-secret-file=/var/run/secrets/kubernetes.io/serviceaccount/token",
			"openshift-sar=" + access, `openshift-delegate-urls={"/": ` + access + "}", "pass-access-token", "pass-user-headers", "pass-user-bearer-token",
		}),
		"ports": []tree{portNamed("proxy", 4443)}, "volumeMounts": []tree{readOnlyMount("proxy-tls", "/etc/tls/private"), readOnlyMount("elasticsearch", elasticsearchKeys)},
	})
}
