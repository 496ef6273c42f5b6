package render

import (
	"encoding/binary"
	"fmt"
	"net"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// RenewalApprover approves what a node asks for itself, according to its KubeletIdentity. The DaemonSet comes last.
func RenewalApprover(c *cluster.Cluster) []Object {
	const p, name, group = inProject(layout.NodeNamespace), layout.RenewalApprover, "certificates.k8s.io"
	labels := Tree{"app": name}
	env := []Tree{{"name": "HOME", "value": "/tmp"}}
	if pods := c.Network.Pods.Masked(); !c.Network.SDN {
		network := fmt.Sprintf("%d/%d", binary.BigEndian.Uint32(pods.Addr().AsSlice()), binary.BigEndian.Uint32(net.CIDRMask(pods.Bits(), 32)))
		env = append(env, Tree{"name": "POD_NETWORK", "value": network})
	}
	return []Object{
		p.account(name),
		clusterRole("shiftctl-"+name, may(group, "certificatesigningrequests", "get list"),
			may(group, "certificatesigningrequests/approval", "update"), may("network.openshift.io", "hostsubnets", "get")),
		p.clusterWide("shiftctl-"+name, "shiftctl-"+name, name),
		p.object(rbacGroup+"/v1", "Role", name, nil, Tree{"rules": []Tree{may("", "configmaps", "get")}}),
		p.bind(name, name, p.subject(name)),
		// A DaemonSet runs on masters that take no other pods.
		p.object("apps/v1", "DaemonSet", name, nil, Tree{"spec": Tree{
			"selector": Tree{"matchLabels": labels},
			"template": Tree{"metadata": Tree{"labels": labels}, "spec": Tree{
				"serviceAccountName": name, "nodeSelector": Tree{"node-role.kubernetes.io/master": "true"}, "terminationGracePeriodSeconds": 1,
				"tolerations": []Tree{{"operator": "Exists", "effect": "NoSchedule"}},
				"containers": []Tree{{
					"name": "approver", "image": c.Images.Component("node"), "command": []string{"/bin/bash", "-c", string(Fixed("renewal-approver.sh"))},
					"env":       env,
					"resources": Tree{"requests": Tree{"cpu": "5m", "memory": "50Mi"}},
				}},
			}},
		}}),
	}
}

// KubeletIdentity holds what a node may be certified as. A node can edit its own Node object, and not this.
func KubeletIdentity(node string, names, addresses []string) Object {
	return object("v1", "ConfigMap", layout.NodeNamespace, layout.KubeletIdentity(node), Tree{
		"data": Tree{"names": strings.Join(names, " "), "addresses": strings.Join(addresses, " ")},
	})
}
