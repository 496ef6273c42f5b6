package render

import "strings"

// Account is a service account.
func Account(namespace, name string) Object {
	return object("v1", "ServiceAccount", namespace, name, Tree{})
}

func accountSubject(namespace, name string) Tree {
	return Tree{"kind": "ServiceAccount", "namespace": namespace, "name": name}
}

// binding gives a cluster role to subjects: in one namespace, or with none in all.
func binding(namespace, name, clusterRole string, subjects ...Tree) Object {
	kind := "RoleBinding"
	if namespace == "" {
		kind = "ClusterRoleBinding"
	}
	return object(rbacGroup+"/v1", kind, namespace, name, Tree{
		"roleRef": Tree{"apiGroup": rbacGroup, "kind": "ClusterRole", "name": clusterRole}, "subjects": subjects,
	})
}

func clusterRole(name string, rules ...Tree) Object {
	return object(rbacGroup+"/v1", "ClusterRole", "", name, Tree{"rules": rules})
}

// may is a rule of a role. It takes its resources and verbs as words.
func may(group, resources, verbs string) Tree {
	return Tree{"apiGroups": []string{group}, "resources": strings.Fields(resources), "verbs": strings.Fields(verbs)}
}

// Administrators binds the role cluster-admin to users. The binding is shiftctl's own, so that those made by hand stay.
func Administrators(users []string) Object {
	var subjects []Tree
	for _, user := range users {
		subjects = append(subjects, Tree{"apiGroup": rbacGroup, "kind": "User", "name": user})
	}
	return binding("", "shiftctl-cluster-admins", "cluster-admin", subjects...)
}
