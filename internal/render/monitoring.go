package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// Names that the monitoring operator expects.
const (
	MonitoringNamespace = "openshift-monitoring"
	MonitoringConfigKey = "config.yaml"

	monitoringOperator  = "cluster-monitoring-operator"
	monitoringConfigMap = "cluster-monitoring-config"
)

// MonitoringProject has the label by which Prometheus finds the projects to watch.
func MonitoringProject() Object {
	return labelled(Project(MonitoringNamespace, ""), tree{"openshift.io/cluster-monitoring": "true"})
}

// AlertmanagerConfig by default has two receivers that send nothing. One takes the alert that always fires.
func AlertmanagerConfig(m cluster.Monitoring) []byte {
	if m.AlertmanagerConfig != "" {
		return []byte(m.AlertmanagerConfig)
	}
	return YAML(tree{
		"global": tree{"resolve_timeout": "5m"}, "receivers": []tree{{"name": "default"}, {"name": "deadmansswitch"}},
		"route": tree{
			"receiver": "default", "group_wait": "30s", "group_interval": "5m", "repeat_interval": "12h",
			"routes": []tree{{"match": tree{"alertname": "DeadMansSwitch"}, "receiver": "deadmansswitch", "repeat_interval": "5m"}},
		},
	})
}

func monitoringConfig(m cluster.Monitoring) tree {
	placed := func(image string, claim *cluster.MonitoringClaim, part tree) tree {
		if part["baseImage"] = image; len(m.Selector) > 0 {
			part["nodeSelector"] = labelsOf(m.Selector)
		}
		if claim != nil {
			spec := tree{"storageClassName": claim.Class, "resources": tree{"requests": tree{"storage": claim.Size}}}
			part["volumeClaimTemplate"] = tree{"spec": withoutUnset(spec, "storageClassName")}
		}
		return part
	}
	images := m.Images
	config := tree{
		"prometheusOperator": placed(images.PrometheusOperator, nil, tree{
			"prometheusConfigReloaderBaseImage": images.PrometheusReloader, "configReloaderBaseImage": images.ConfigMapReloader,
		}),
		"prometheusK8s":    placed(images.Prometheus, m.PrometheusClaim, withoutUnset(tree{"retention": m.Retention, "externalLabels": tree{"cluster": m.ClusterID}}, "retention")),
		"alertmanagerMain": placed(images.Alertmanager, m.AlertmanagerClaim, tree{}),
		"grafana":          placed(images.Grafana, nil, tree{}),
		"kubeStateMetrics": placed(images.StateMetrics, nil, tree{}),
		"nodeExporter":     tree{"baseImage": images.NodeExporter},
		"kubeRbacProxy":    tree{"baseImage": images.RBACProxy},
		"auth":             tree{"baseImage": images.OAuthProxy},
	}
	if p := m.Proxy; p.IsSet() {
		config["http"] = withoutUnset(tree{"httpProxy": p.HTTP, "httpsProxy": p.HTTPS, "noProxy": p.NoProxy()}, "httpProxy", "httpsProxy")
	}
	switch {
	case m.WatchesEtcd && len(m.EtcdAddresses) > 0:
		config["etcd"] = tree{"targets": tree{"ips": m.EtcdAddresses}}
	case m.WatchesEtcd:
		config["etcd"] = tree{"targets": tree{"selector": tree{"openshift.io/component": "etcd", "openshift.io/control-plane": "true"}}}
	}
	return config
}

// monitoringRole holds all that the operator does and all that it hands on, since no one may grant more than they have.
func monitoringRole() Object {
	const manage, follow = "create delete get list update watch", "list watch"
	return clusterRole(monitoringOperator,
		may("", "configmaps secrets", "*"),
		may("", "serviceaccounts", manage),
		may("", "endpoints services", "create get list update watch"),
		may("", "pods", "delete get list watch"),
		may("", "namespaces nodes", "get list watch"),
		may("", "nodes/metrics", "get"),
		may("", "limitranges persistentvolumeclaims persistentvolumes replicationcontrollers resourcequotas", follow),
		may("apps", "statefulsets", "*"),
		may("apps", "daemonsets deployments", manage),
		may("apps", "replicasets", follow),
		may("extensions", "daemonsets deployments replicasets", follow),
		withValue(may("extensions", "deployments", "get update"), []string{"resourceNames"}, []string{"kube-state-metrics"}),
		may("autoscaling", "horizontalpodautoscalers", follow),
		may("batch", "cronjobs jobs", follow),
		may(rbacGroup, "clusterrolebindings clusterroles rolebindings roles", manage),
		may("route.openshift.io", "routes", manage),
		may("security.openshift.io", "securitycontextconstraints", manage),
		may("authentication.k8s.io", "tokenreviews", "create"),
		may("authorization.k8s.io", "subjectaccessreviews", "create"),
		may("apiextensions.k8s.io", "customresourcedefinitions", "*"),
		may("monitoring.coreos.com", "alertmanagers alertmanagers/finalizers prometheuses prometheuses/finalizers prometheusrules servicemonitors", "*"),
		tree{"nonResourceURLs": []string{"/metrics"}, "verbs": []string{"get"}},
	)
}

// Monitoring is the operator, which makes all the rest.
func Monitoring(c *cluster.Cluster, m cluster.Monitoring) []Object {
	const namespace, name = MonitoringNamespace, monitoringOperator
	args := []string{"-namespace=" + namespace, "-configmap=" + monitoringConfigMap, "-logtostderr=true", "-v=4"}
	if c.Product.Enterprise {
		// The tags that are built into it are OKD's.
		for _, image := range []string{
			"prometheus-operator", "prometheus-config-reloader", "config-reloader", "prometheus", "alertmanager",
			"grafana", "oauth-proxy", "node-exporter", "kube-state-metrics", "kube-rbac-proxy",
		} {
			args = append(args, "-tags="+image+"="+c.Images.Tag)
		}
	}
	return []Object{
		Account(namespace, name), monitoringRole(), binding("", name, name, accountSubject(namespace, name)),
		yamlConfigMap(namespace, monitoringConfigMap, MonitoringConfigKey, monitoringConfig(m)),
		deployed{
			namespace: namespace, name: name, pods: m.Deployment, labels: tree{"app": name}, pod: tree{"serviceAccountName": name},
			container: tree{"args": args, "ports": []tree{{"name": "http", "containerPort": 8080}}, "resources": requests("20m", "50Mi")},
		}.object(),
	}
}
