package render

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// The functions here are the parts that the pods of every component are made of.

// TemplateSumAnnotation, on a pod template, changes with the template and with the configuration that its pods read at their start.
const TemplateSumAnnotation = "shiftctl.io/template-sum"

// TemplateSum is the value of that annotation.
func TemplateSum(spec, read any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(JSON([]any{spec, read})))
}

func probeAt(scheme string, port int, path string) Tree {
	return Tree{"httpGet": Tree{"scheme": scheme, "port": port, "path": path}}
}

const criticalPodAnnotation = "scheduler.alpha.kubernetes.io/critical-pod"

func requests(memory string) Tree { return Tree{"requests": Tree{"cpu": "100m", "memory": memory}} }

// environment is sorted by name. A value is text, or a valueFrom.
func environment(values Tree) []Tree {
	var list []Tree
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name].(type) {
		case Tree:
			list = append(list, Tree{"name": name, "valueFrom": value})
		default:
			// The API drops an empty value, which would then look like a hand edit.
			list = append(list, withoutUnset(Tree{"name": name, "value": value}, "value"))
		}
	}
	return list
}

func fromSecret(name, key string) Tree { return Tree{"secretKeyRef": Tree{"name": name, "key": key}} }

// SiteProxySecret holds the site's proxy for a project's pods, since its URL may have a password.
const SiteProxySecret = "site-proxy"
