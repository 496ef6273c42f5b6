package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// Names in the API that the servers or upstream's tools expect.
const (
	NodeNamespace  = "openshift-node"
	InfraNamespace = "openshift-infra"
	NodeConfigKey  = "node-config.yaml"
	SyncAccount    = "sync"
	// SyncAnnotation is on each Node: the MD5 sum of the configuration it runs with.
	SyncAnnotation = "node.openshift.io/md5sum"

	// RejectedAnnotation holds the sum of one that its kubelet did not survive.
	RejectedAnnotation = "shiftctl.io/rejected-md5sum"

	NodeConfigReader = "system:node-config-reader"

	nodeImageTag = "v3.11"
	rbacGroup    = "rbac.authorization.k8s.io"
)

// Object is an API object. It holds only the fields that shiftctl sets.
type Object = map[string]any

func object(apiVersion, kind, namespace, name string, fields tree) Object {
	metadata, _ := fields["metadata"].(tree)
	if metadata == nil {
		metadata = tree{}
	}
	metadata["name"] = name
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	fields["apiVersion"], fields["kind"], fields["metadata"] = apiVersion, kind, metadata
	return fields
}

// Project lifts or replaces the default node selector.
func Project(name, nodeSelector string) Object {
	return object("v1", "Namespace", "", name, tree{"metadata": tree{"annotations": tree{"openshift.io/node-selector": nodeSelector}}})
}

// PlainProject has the default node selector.
func PlainProject(name string) Object { return object("v1", "Namespace", "", name, tree{}) }

func labelled(o Object, labels tree) Object {
	return withValue(o, []string{"metadata", "labels"}, labels)
}

func labelsOf(labels []cluster.Label) tree {
	mapping := tree{}
	for _, label := range labels {
		mapping[label.Key] = label.Value
	}
	return mapping
}

func annotatedWith(o Object, annotations tree) Object {
	for key, value := range annotations {
		o = withValue(o, []string{"metadata", "annotations", key}, value)
	}
	return o
}

func withSpec(o Object, fields tree) Object {
	for key, value := range fields {
		o = withValue(o, []string{"spec", key}, value)
	}
	return o
}

func yamlConfigMap(namespace, name, key string, document tree) Object {
	return object("v1", "ConfigMap", namespace, name, tree{"data": tree{key: string(YAML(document))}})
}
