package render

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

const (
	olmNamespace = "operator-lifecycle-manager"
	olmAccount   = "olm-operator-serviceaccount"
	olmGroup     = "operators.coreos.com"
)

func column(name, kind, path string) tree { return tree{"name": name, "type": kind, "JSONPath": path} }

// olmKind defines a kind whose spec must have some fields. The operators judge the rest.
func olmKind(kind string, shortNames, required []string, columns ...tree) Object {
	singular := strings.ToLower(kind)
	return object("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "", singular+"s."+olmGroup, tree{"spec": tree{
		"group": olmGroup, "version": "v1alpha1", "scope": "Namespaced", "subresources": tree{"status": tree{}}, "additionalPrinterColumns": columns,
		"names": withoutUnset(tree{
			"kind": kind, "listKind": kind + "List", "singular": singular, "plural": singular + "s", "shortNames": shortNames, "categories": []string{"all", "olm"},
		}, "shortNames"),
		"validation": tree{"openAPIV3Schema": tree{"properties": tree{"spec": tree{"type": "object", "required": required}}}},
	}})
}

func olmKinds() []Object {
	return []Object{
		olmKind("ClusterServiceVersion", []string{"csv"}, []string{"displayName", "install"},
			column("Display", "string", ".spec.displayName"), column("Version", "string", ".spec.version"),
			column("Replaces", "string", ".spec.replaces"), column("Phase", "string", ".status.phase")),
		olmKind("CatalogSource", nil, []string{"sourceType"},
			column("Name", "string", ".spec.displayName"), column("Type", "string", ".spec.sourceType"),
			column("Publisher", "string", ".spec.publisher"), column("Age", "date", ".metadata.creationTimestamp")),
		olmKind("InstallPlan", nil, []string{"clusterServiceVersionNames", "approval"},
			column("CSV", "string", ".spec.clusterServiceVersionNames[0]"), column("Source", "string", ".spec.source"),
			column("Approval", "string", ".spec.approval"), column("Approved", "boolean", ".spec.approved")),
		olmKind("Subscription", nil, []string{"source", "name"},
			column("Package", "string", ".spec.name"), column("Source", "string", ".spec.source"), column("Channel", "string", ".spec.channel")),
	}
}

func olmOperator(name string, pods cluster.Deployment, container tree) Object {
	const port = 8080
	container["imagePullPolicy"], container["ports"] = "IfNotPresent", []tree{{"containerPort": port}}
	container["livenessProbe"], container["readinessProbe"] = probeAt("HTTP", port, "/healthz"), probeAt("HTTP", port, "/healthz")
	return deployed{namespace: olmNamespace, name: name, pods: pods, labels: tree{"app": name}, pod: tree{"serviceAccountName": olmAccount}, container: container}.object()
}

// OLM is the operator lifecycle manager, with no catalog.
func OLM(o cluster.OLM) []Object {
	const role, aggregate = "system:controller:" + olmNamespace, rbacGroup + "/aggregate-to-"
	const kinds = "clusterserviceversions catalogsources installplans subscriptions"
	return append(olmKinds(),
		Project(olmNamespace, ""), Account(olmNamespace, olmAccount),
		// It grants the operators that it installs whatever they ask for.
		clusterRole(role, may("*", "*", "*"), tree{"nonResourceURLs": []string{"*"}, "verbs": []string{"*"}}),
		binding("", "olm-operator-binding-"+olmNamespace, role, accountSubject(olmNamespace, olmAccount)),
		labelled(clusterRole("aggregate-olm-edit", may(olmGroup, kinds, "get list watch create update patch delete")),
			tree{aggregate + "admin": "true", aggregate + "edit": "true"}),
		labelled(clusterRole("aggregate-olm-view", may(olmGroup, kinds, "get list watch")),
			tree{aggregate + "admin": "true", aggregate + "edit": "true", aggregate + "view": "true"}),
		olmOperator("olm-operator", o.Operator, tree{
			"command": []string{"/bin/olm"}, "env": environment(tree{"OPERATOR_NAMESPACE": fromField("metadata.namespace"), "OPERATOR_NAME": "olm-operator"}),
		}),
		olmOperator("catalog-operator", o.Catalog, tree{"command": []string{"/bin/catalog", "-namespace", olmNamespace, "-debug"}}),
	)
}
