package render

import (
	"fmt"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// The names of logging's objects. Kibana, Curator and Fluentd each have a secret of their own name.
const (
	LoggingNamespace  = "openshift-logging"
	Kibana            = "logging-kibana"
	KibanaProxySecret = Kibana + "-proxy"
	KibanaOAuthClient = "kibana-proxy"
	Curator           = "logging-curator"
	Fluentd           = "logging-fluentd"
	FluentdAccount    = "aggregated-" + Fluentd

	loggingAPI = apiInPods + "." + cluster.DNSDomain
)

const inLogging inProject = LoggingNamespace

var loggingSupport = tree{"logging-infra": "support"}

func loggingSelector(component string) tree {
	return tree{"provider": "openshift", "component": component}
}

func loggingLabels(component, infra string) tree {
	return joined(loggingSelector(component), tree{"logging-infra": infra})
}

// loggingApart would rather not have two pods of a kind on one node.
func loggingApart(infra string) tree {
	term := tree{"topologyKey": cluster.HostnameLabel, "labelSelector": tree{"matchLabels": tree{"logging-infra": infra}}}
	return tree{"podAntiAffinity": tree{"preferredDuringSchedulingIgnoredDuringExecution": []tree{{"weight": 100, "podAffinityTerm": term}}}}
}

// Kibanas has routes that still lack their certificates, and an OAuth client that lacks its secret.
func Kibanas(l *cluster.Logging, site cluster.Proxy) []Object {
	objects := []Object{inLogging.account("aggregated-" + Kibana)}
	var redirects []string
	for _, s := range l.Stores {
		name := Kibana + s.Suffix
		redirects = append(redirects, "https://"+s.Route.Host)
		objects = append(objects,
			inLogging.service(name, loggingSupport, loggingSelector("kibana"+s.Suffix), tree{"port": 443, "targetPort": "oaproxy"}),
			inLogging.route(name, loggingLabels("support", "support"), tree{"host": s.Route.Host, "tls": tree{"termination": "reencrypt", "insecureEdgeTerminationPolicy": "Redirect"}}),
			kibanaDeployment(s, site),
		)
	}
	return append(objects, inProject("").object("oauth.openshift.io/v1", "OAuthClient", KibanaOAuthClient, loggingSupport, tree{
		"redirectURIs": redirects, "accessTokenMaxAgeSeconds": 7 * 24 * 3600,
		"scopeRestrictions": []tree{{"literals": []string{"user:info", "user:check-access", "user:list-projects"}}},
	}))
}

func kibanaDeployment(s cluster.LogStore, site cluster.Proxy) Object {
	const name, proxy = "kibana", "kibana-proxy"
	containers := []tree{
		containerOf(name, s.Kibana, tree{
			"env":            environment(tree{"ELASTICSEARCH_URL": "https://logging-es" + s.Suffix + ":9200", "KIBANA_MEMORY_LIMIT": fromLimit(name, "memory")}),
			"volumeMounts":   []tree{readOnlyMount(name, "/etc/kibana/keys")},
			"readinessProbe": joined(runs("/usr/share/kibana/probe/readiness.sh"), tree{"initialDelaySeconds": 5, "timeoutSeconds": 4, "periodSeconds": 5}),
		}),
		containerOf(proxy, s.KibanaProxy, tree{
			"args": prefixed("--", []string{
				"provider=openshift", "https-address=:3000", "tls-cert=/secret/server-cert", "tls-key=/secret/server-key",
				"upstream=http://localhost:5601", "upstream-ca=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
				"client-id=" + KibanaOAuthClient, "client-secret-file=/secret/oauth-secret", "cookie-secret-file=/secret/session-secret",
				"scope=user:info user:check-access user:list-projects", "pass-access-token", "skip-provider-button",
			}),
			"env":   environment(joined(siteProxyEnvironment(site), tree{"OAP_DEBUG": "False", "OCP_AUTH_PROXY_MEMORY_LIMIT": fromLimit(proxy, "memory")})),
			"ports": []tree{portNamed("oaproxy", 3000)}, "volumeMounts": []tree{readOnlyMount(proxy, "/secret")},
		}),
	}
	labels := loggingLabels(name+s.Suffix, name)
	return inLogging.deploymentConfig(Kibana+s.Suffix, labels, s.Kibana.Replicas, templateOf(labels, s.Kibana.Selector, tree{
		"serviceAccountName": "aggregated-" + Kibana, "affinity": loggingApart(name), "containers": containers,
		"volumes": []tree{secretVolume(name, Kibana), secretVolume(proxy, KibanaProxySecret)},
	}))
}

// Curators delete old logs once a day.
func Curators(l *cluster.Logging) []Object {
	const keys, account = "/etc/curator/keys", "aggregated-" + Curator
	objects := []Object{inLogging.account(account), inLogging.configMap(Curator, nil, tree{
		"config.yaml":  "# For each project: how long its logs are kept, as delete: {days: N}.\n",
		"actions.yaml": "# Actions in Curator's own format, which take the place of config.yaml.\n",
		"curator5.yaml": string(YAML(tree{
			"client": tree{
				"hosts": []string{"${ES_HOST}"}, "port": "${ES_PORT}", "timeout": "${CURATOR_TIMEOUT}", "master_only": false,
				"use_ssl": true, "ssl_no_validate": false, "certificate": "${ES_CA}", "client_cert": "${ES_CLIENT_CERT}", "client_key": "${ES_CLIENT_KEY}",
			},
			"logging": tree{"loglevel": "${CURATOR_LOG_LEVEL}", "logformat": "default", "blacklist": []string{"elasticsearch", "urllib3"}},
		})),
	})}
	for _, s := range l.Stores {
		container := containerOf("curator", s.Curator, tree{
			"env": environment(tree{
				"K8S_HOST_URL": loggingAPI, "ES_HOST": "logging-es" + s.Suffix, "ES_PORT": "9200", "ES_CA": keys + "/ca", "ES_CLIENT_CERT": keys + "/cert", "ES_CLIENT_KEY": keys + "/key",
				"CURATOR_DEFAULT_DAYS": strconv.Itoa(s.Days), "CURATOR_SCRIPT_LOG_LEVEL": "INFO", "CURATOR_LOG_LEVEL": "ERROR", "CURATOR_TIMEOUT": "300",
			}),
			"volumeMounts": []tree{readOnlyMount("certs", keys), readOnlyMount("config", "/etc/curator/settings")},
		})
		labels := loggingLabels("curator"+s.Suffix, "curator")
		objects = append(objects, inLogging.object("batch/v1beta1", "CronJob", Curator+s.Suffix, labels, tree{"spec": tree{
			"schedule": fmt.Sprintf("%d %d * * *", s.Minute, s.Hour), "concurrencyPolicy": "Forbid", "successfulJobsHistoryLimit": 1, "failedJobsHistoryLimit": 1,
			"jobTemplate": tree{"spec": tree{"backoffLimit": 0, "template": templateOf(labels, s.Curator.Selector, tree{
				"serviceAccountName": account, "restartPolicy": "Never", "containers": []tree{container},
				"volumes": []tree{secretVolume("certs", Curator), volumeOfConfig("config", Curator)},
			})}},
		}}))
	}
	return objects
}

// EventRouter writes the cluster's events to its log, from where Fluentd takes them.
func EventRouter(pods cluster.PodSet) []Object {
	const p, name, account = inProject("default"), "logging-eventrouter", "aggregated-logging-eventrouter"
	labels := loggingLabels("eventrouter", "eventrouter")
	return []Object{
		p.account(account), clusterRole("event-reader", may("", "events", "get list watch")), p.clusterWide("event-reader-binding", "event-reader", account),
		p.configMap(name, nil, tree{"config.json": string(toJSON(tree{"sink": "stdout"}))}),
		p.deploymentConfig(name, labels, pods.Replicas, templateOf(labels, pods.Selector, tree{
			"serviceAccountName": account, "volumes": []tree{volumeOfConfig("config-volume", name)},
			"containers": []tree{containerOf("kube-eventrouter", pods, tree{"volumeMounts": []tree{mount("config-volume", "/etc/eventrouter")}})},
		})),
	}
}
