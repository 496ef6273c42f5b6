package render

import (
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// The functions here read an object or a manifest back.

// SecretsOf lists the secrets that a workload's pods mount or read.
func SecretsOf(workload Object) (names []string) {
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				walk(item)
			}
		case Tree:
			reference, _ := v["secretKeyRef"].(Tree)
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

// NodeSelectorOf spells the node selector of an object's pods as the API takes it. It is empty for an object without any.
func NodeSelectorOf(o Object) string {
	var fields struct {
		Spec struct {
			podsOf
			Replicas    *int
			JobTemplate struct{ Spec podsOf }
		}
	}
	_ = json.Unmarshal(JSON(o), &fields) // Another kind may have these names for other things.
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

// TemplateSumOf is the one that a workload's present pods have.
func TemplateSumOf(workload Object) string {
	var fields struct {
		Spec struct {
			Template struct {
				Metadata struct{ Annotations map[string]string }
			}
		}
	}
	_ = json.Unmarshal(JSON(workload), &fields) // It has just been encoded.
	return fields.Spec.Template.Metadata.Annotations[TemplateSumAnnotation]
}

// ImageOf reads a static pod's image from its manifest, or gives "".
func ImageOf(manifest []byte) string {
	var pod struct {
		Spec struct{ Containers []struct{ Image string } }
	}
	if yaml.Unmarshal(manifest, &pod) != nil || len(pod.Spec.Containers) == 0 {
		return ""
	}
	return pod.Spec.Containers[0].Image
}
