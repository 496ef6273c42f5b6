package render

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// The project of ManageIQ, and its accounts.
const (
	ManageIQAdmin     = "management-admin"
	ManageIQInspector = "inspector-admin"
)

// ManageIQ is what that product needs to watch the cluster.
func ManageIQ() []Object {
	admin := accountSubject(layout.ManageIQNamespace, ManageIQAdmin)
	objects := []Object{
		object("v1", "Namespace", "", layout.ManageIQNamespace,
			Tree{"metadata": Tree{"annotations": Tree{"openshift.io/description": "Management Infrastructure"}}}),
		Account(layout.ManageIQNamespace, ManageIQAdmin), Account(layout.ManageIQNamespace, ManageIQInspector),
		clusterRole("management-infra-admin", may("", "pods/log", "get"), may("", "pods/proxy", "*")),
		clusterRole("hawkular-metrics-admin", may("", "hawkular-alerts hawkular-metrics", "*")),
		binding(layout.ManageIQNamespace, "admin", "admin", admin),
		binding("", "manageiq-system:image-puller", "system:image-puller", accountSubject(layout.ManageIQNamespace, ManageIQInspector)),
	}
	for _, role := range []string{
		"management-infra-admin", "hawkular-metrics-admin", "cluster-reader", "self-provisioner", "system:image-auditor",
	} {
		objects = append(objects, binding("", "manageiq-"+role, role, admin))
	}
	return objects
}

// ProjectTemplate is what the servers use when they are given none, with the operator's edits.
func ProjectTemplate(t *cluster.ProjectTemplate) Object {
	template, _ := withEdits(usualProjectTemplate(t), t.Edits)
	return template
}

func usualProjectTemplate(t *cluster.ProjectTemplate) Object {
	const project = "${PROJECT_NAME}"
	var parameters []Tree
	for _, name := range []string{"NAME", "DISPLAYNAME", "DESCRIPTION", "ADMIN_USER", "REQUESTING_USER"} {
		parameters = append(parameters, Tree{"name": "PROJECT_" + name})
	}
	return template(t.Namespace, t.Name, Tree{}, parameters,
		object("project.openshift.io/v1", "Project", "", project, Tree{"metadata": Tree{"annotations": Tree{
			"openshift.io/description": "${PROJECT_DESCRIPTION}", "openshift.io/display-name": "${PROJECT_DISPLAYNAME}",
			"openshift.io/requester": "${PROJECT_REQUESTING_USER}",
		}}}),
		binding(project, "system:image-pullers", "system:image-puller",
			Tree{"apiGroup": rbacGroup, "kind": "Group", "name": "system:serviceaccounts:" + project}),
		binding(project, "system:image-builders", "system:image-builder", accountSubject(project, "builder")),
		binding(project, "system:deployers", "system:deployer", accountSubject(project, "deployer")),
		binding(project, "admin", "admin", Tree{"apiGroup": rbacGroup, "kind": "User", "name": "${PROJECT_ADMIN_USER}"}),
	)
}

func template(namespace, name string, annotations Tree, parameters []Tree, objects ...Object) Object {
	return object("template.openshift.io/v1", "Template", namespace, name,
		Tree{"metadata": Tree{"annotations": annotations}, "parameters": parameters, "objects": objects})
}
