package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// The functions here are the parts that the objects of every component are made of.

// Project lifts or replaces the default node selector.
func Project(name, nodeSelector string) Object {
	return object("v1", "Namespace", "", name, tree{"metadata": tree{"annotations": tree{"openshift.io/node-selector": nodeSelector}}})
}

// PlainProject has the default node selector.
func PlainProject(name string) Object { return object("v1", "Namespace", "", name, tree{}) }

// Account is a service account.
func Account(namespace, name string) Object {
	return object("v1", "ServiceAccount", namespace, name, tree{})
}

func accountSubject(namespace, name string) tree {
	return tree{"kind": "ServiceAccount", "namespace": namespace, "name": name}
}

// binding gives a cluster role to subjects: in one namespace, or with none in all.
func binding(namespace, name, clusterRole string, subjects ...tree) Object {
	kind := "RoleBinding"
	if namespace == "" {
		kind = "ClusterRoleBinding"
	}
	return object(rbacGroup+"/v1", kind, namespace, name, tree{
		"roleRef": tree{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": clusterRole}, "subjects": subjects,
	})
}

func clusterRole(name string, rules ...tree) Object {
	return object(rbacGroup+"/v1", "ClusterRole", "", name, tree{"rules": rules})
}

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

// environment is sorted by name. A value is text, or a valueFrom.
func environment(values tree) []tree {
	var list []tree
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name].(type) {
		case tree:
			list = append(list, tree{"name": name, "valueFrom": value})
		default:
			// The API drops an empty value, which would then look like a hand edit.
			list = append(list, withoutUnset(tree{"name": name, "value": value}, "value"))
		}
	}
	return list
}

func fromSecret(name, key string) tree { return tree{"secretKeyRef": tree{"name": name, "key": key}} }

func fromField(path string) tree { return tree{"fieldRef": tree{"fieldPath": path}} }

func requests(cpu, memory string) tree { return tree{"requests": tree{"cpu": cpu, "memory": memory}} }

func secretVolume(name, secret string) tree {
	return tree{"name": name, "secret": tree{"secretName": secret}}
}

func mount(name, path string) tree { return tree{"name": name, "mountPath": path} }

// SecretsOf lists the secrets that a workload's pods mount or read.
func SecretsOf(workload Object) (names []string) {
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				walk(item)
			}
		case tree:
			reference, _ := v["secretKeyRef"].(tree)
			for _, name := range []any{v["secretName"], reference["name"]} {
				if text, ok := name.(string); ok {
					names = append(names, text)
				}
			}
			for _, item := range v {
				walk(item)
			}
		}
	}
	walk(plain(workload))
	return names
}

// NodeSelectorOf spells that of an object's pods as the API takes it. It is empty for an object without any.
func NodeSelectorOf(o Object) string {
	var fields struct {
		Spec struct {
			podsOf
			Replicas    *int
			JobTemplate struct{ Spec podsOf }
		}
	}
	_ = json.Unmarshal(toJSON(o), &fields) // Another kind may have these names for other things.
	if replicas := fields.Spec.Replicas; replicas != nil && *replicas == 0 {
		return ""
	}
	var terms []string
	for _, pods := range []podsOf{fields.Spec.podsOf, fields.Spec.JobTemplate.Spec} {
		for key, value := range pods.Template.Spec.NodeSelector {
			terms = append(terms, key+"="+value)
		}
	}
	slices.Sort(terms)
	return strings.Join(terms, ",")
}

type podsOf struct {
	Template struct {
		Spec struct{ NodeSelector map[string]string }
	}
}

// plain has only the types that JSON decodes to.
func plain(o Object) (decoded tree) {
	_ = json.Unmarshal(toJSON(o), &decoded) // It has just been encoded.
	return decoded
}
