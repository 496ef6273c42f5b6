package render

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// Approver approves kubelets' requests between runs. It has no right to delete
// old ones, as upstream's has: the controllers do that.
func Approver(c *cluster.Cluster) []Object {
	const p, name, role, group = inProject(layout.InfraNamespace), "bootstrap-autoapprover", "system:node-bootstrap-autoapprover",
		"certificates.k8s.io"
	labels := Tree{"app": name}
	return []Object{
		p.account(name),
		clusterRole(role, may(group, "certificatesigningrequests", "get list watch"),
			may(group, "certificatesigningrequests/approval", "create update")),
		p.clusterWide(name, role, name),
		p.object("apps/v1", "StatefulSet", name, nil, Tree{"spec": Tree{
			"replicas": 1, "selector": Tree{"matchLabels": labels}, "updateStrategy": Tree{"type": "RollingUpdate"},
			"template": Tree{"metadata": Tree{"labels": labels}, "spec": Tree{
				"serviceAccountName": name, "nodeSelector": Tree{"node-role.kubernetes.io/master": "true"}, "terminationGracePeriodSeconds": 1,
				"containers": []Tree{
					{"name": "signer", "image": c.Images.Component("node"), "command": []string{"/bin/bash", "-c", string(Fixed("approver.sh"))}},
				},
			}},
		}}),
	}
}
