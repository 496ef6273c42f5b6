package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// Names in the API that the servers or upstream's tools expect.
const (
	SyncAccount = "sync"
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

func object(apiVersion, kind, namespace, name string, fields Tree) Object {
	metadata, _ := fields["metadata"].(Tree)
	if metadata == nil {
		metadata = Tree{}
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
	return object("v1", "Namespace", "", name, Tree{"metadata": Tree{"annotations": Tree{"openshift.io/node-selector": nodeSelector}}})
}

// PlainProject has the default node selector.
func PlainProject(name string) Object { return object("v1", "Namespace", "", name, Tree{}) }

// Labelled returns an object with those labels.
func Labelled(o Object, labels Tree) Object {
	return WithValue(o, []string{"metadata", "labels"}, labels)
}

// LabelsOf returns labels as the API takes them.
func LabelsOf(labels []cluster.Label) Tree {
	mapping := Tree{}
	for _, label := range labels {
		mapping[label.Key] = label.Value
	}
	return mapping
}

func annotatedWith(o Object, annotations Tree) Object {
	for key, value := range annotations {
		o = WithValue(o, []string{"metadata", "annotations", key}, value)
	}
	return o
}
