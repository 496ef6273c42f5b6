package render

import "strings"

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

// may is a rule of a role. It takes its resources and verbs as words.
func may(group, resources, verbs string) tree {
	return tree{"apiGroups": []string{group}, "resources": strings.Fields(resources), "verbs": strings.Fields(verbs)}
}

func mayOnly(resource, name, verbs string) tree {
	return joined(may("", resource, verbs), tree{"resourceNames": []string{name}})
}
