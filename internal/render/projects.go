package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// The project of ManageIQ, and its accounts.
const (
	ManageIQNamespace = "management-infra"
	ManageIQAdmin     = "management-admin"
	ManageIQInspector = "inspector-admin"
)

// ManageIQ is what that product needs to watch the cluster.
func ManageIQ() []Object {
	admin := accountSubject(ManageIQNamespace, ManageIQAdmin)
	objects := []Object{
		object("v1", "Namespace", "", ManageIQNamespace, tree{"metadata": tree{"annotations": tree{"openshift.io/description": "Management Infrastructure"}}}),
		Account(ManageIQNamespace, ManageIQAdmin), Account(ManageIQNamespace, ManageIQInspector),
		clusterRole("management-infra-admin", may("", "pods/log", "get"), may("", "pods/proxy", "*")),
		clusterRole("hawkular-metrics-admin", may("", "hawkular-alerts hawkular-metrics", "*")),
		binding(ManageIQNamespace, "admin", "admin", admin),
		binding("", "manageiq-system:image-puller", "system:image-puller", accountSubject(ManageIQNamespace, ManageIQInspector)),
	}
	for _, role := range []string{"management-infra-admin", "hawkular-metrics-admin", "cluster-reader", "self-provisioner", "system:image-auditor"} {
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
	var parameters []tree
	for _, name := range []string{"NAME", "DISPLAYNAME", "DESCRIPTION", "ADMIN_USER", "REQUESTING_USER"} {
		parameters = append(parameters, tree{"name": "PROJECT_" + name})
	}
	return template(t.Namespace, t.Name, tree{}, parameters,
		object("project.openshift.io/v1", "Project", "", project, tree{"metadata": tree{"annotations": tree{
			"openshift.io/description": "${PROJECT_DESCRIPTION}", "openshift.io/display-name": "${PROJECT_DISPLAYNAME}", "openshift.io/requester": "${PROJECT_REQUESTING_USER}",
		}}}),
		binding(project, "system:image-pullers", "system:image-puller", tree{"apiGroup": rbacGroup, "kind": "Group", "name": "system:serviceaccounts:" + project}),
		binding(project, "system:image-builders", "system:image-builder", accountSubject(project, "builder")),
		binding(project, "system:deployers", "system:deployer", accountSubject(project, "deployer")),
		binding(project, "admin", "admin", tree{"apiGroup": rbacGroup, "kind": "User", "name": "${PROJECT_ADMIN_USER}"}),
	)
}

func template(namespace, name string, annotations tree, parameters []tree, objects ...Object) Object {
	return object("template.openshift.io/v1", "Template", namespace, name, tree{"metadata": tree{"annotations": annotations}, "parameters": parameters, "objects": objects})
}
