package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// Approver approves kubelets' requests between runs. It has no right to delete
// old ones, as upstream's has: the controllers do that.
func Approver(c *cluster.Cluster) []Object {
	const p, name, role, group = inProject(InfraNamespace), "bootstrap-autoapprover", "system:node-bootstrap-autoapprover", "certificates.k8s.io"
	labels := tree{"app": name}
	return []Object{
		p.account(name),
		clusterRole(role, may(group, "certificatesigningrequests", "get list watch"), may(group, "certificatesigningrequests/approval", "create update")),
		p.clusterWide(name, role, name),
		p.object("apps/v1", "StatefulSet", name, nil, tree{"spec": tree{
			"replicas": 1, "selector": tree{"matchLabels": labels}, "updateStrategy": tree{"type": "RollingUpdate"},
			"template": tree{"metadata": tree{"labels": labels}, "spec": tree{
				"serviceAccountName": name, "nodeSelector": tree{"node-role.kubernetes.io/master": "true"}, "terminationGracePeriodSeconds": 1,
				"containers": []tree{{"name": "signer", "image": c.Images.Component("node"), "command": []string{"/bin/bash", "-c", string(Fixed("approver.sh"))}}},
			}},
		}}),
	}
}
