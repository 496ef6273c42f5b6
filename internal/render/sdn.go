package render

import (
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// The names of openshift-sdn in the API.
const (
	SDNAccount = "sdn"
)

// SDNAccess is the project and the account of openshift-sdn, with its rights.
func SDNAccess() []Object {
	subject := accountSubject(layout.SDNNamespace, SDNAccount)
	return []Object{
		Project(layout.SDNNamespace, ""), Account(layout.SDNNamespace, SDNAccount),
		binding("", "sdn-cluster-reader", "cluster-reader", subject),
		binding("", "sdn-reader", "system:sdn-reader", subject),
		binding("", "sdn-node-proxier", "system:node-proxier", subject),
	}
}

// SDNDaemonSets are named in the order in which their pods must work.
func SDNDaemonSets(c *cluster.Cluster) []string {
	if c.Network.OwnOpenVSwitch {
		return []string{"sdn"}
	}
	return []string{"ovs", "sdn"}
}

// SDN is the pod network, the service proxy and the cluster's DNS on each node.
func SDN(c *cluster.Cluster) []Object {
	objects := []Object{nodeImageStream(c, layout.SDNNamespace)}
	if !c.Network.OwnOpenVSwitch {
		objects = append(objects, networkDaemonSet(c, "ovs", Tree{
			"name": "openvswitch", "command": []string{"/bin/bash", "-c", string(Fixed("ovs.sh"))}, "resources": requests("300Mi"),
		},
			hostMount{name: "host-modules", path: "/lib/modules", readOnly: true},
			hostMount{name: "host-run-ovs", path: "/run/openvswitch"},
			hostMount{name: "host-sys", path: "/sys", readOnly: true},
			hostMount{name: "host-config-openvswitch", path: layout.OriginDir + "/openvswitch", at: "/etc/openvswitch"},
		))
	}
	return append(objects, networkDaemonSet(c, "sdn", Tree{
		"name": "sdn", "command": []string{"/bin/bash", "-c", string(Fixed("sdn.sh"))}, "resources": requests("200Mi"),
		"ports": []Tree{{"name": "healthz", "containerPort": 10256}},
		"env":   environment(Tree{"API_URL": c.APIURL(), "NODE_SYSCONFIG": NodeSysconfigPath(c), "OPENSHIFT_DNS_DOMAIN": cluster.DNSDomain}),
		// Without it the kubelet reports the node as not Ready, so that no pod is sent there meanwhile.
		"lifecycle": Tree{"preStop": Tree{"exec": Tree{"command": []string{"rm", "-f", "/etc/cni/net.d/80-openshift-network.conf"}}}},
	},
		hostMount{name: "host-config", path: layout.NodeDir, readOnly: true},
		hostMount{name: "host-sysconfig", path: "/etc/sysconfig", readOnly: true},
		hostMount{name: "host-var-run", path: "/var/run"},
		hostMount{name: "host-var-run-dbus", path: "/var/run/dbus", readOnly: true},
		hostMount{name: "host-var-run-ovs", path: "/var/run/openvswitch", readOnly: true},
		hostMount{name: "host-var-run-kubernetes", path: "/var/run/kubernetes", readOnly: true},
		hostMount{name: "host-var-run-openshift-sdn", path: "/var/run/openshift-sdn"},
		hostMount{name: "host-opt-cni-bin", path: "/opt/cni/bin", at: "/host/opt/cni/bin"},
		hostMount{name: "host-etc-cni-netd", path: "/etc/cni/net.d"},
		hostMount{name: "host-var-lib-cni-networks-openshift-sdn", path: "/var/lib/cni/networks/openshift-sdn"},
	))
}

func networkDaemonSet(c *cluster.Cluster, name string, container Tree, paths ...hostMount) Object {
	volumes, mounts := hostVolumes(paths...)
	container["image"] = c.Images.Component("node")
	container["volumeMounts"] = mounts
	container["securityContext"] = Tree{"runAsUser": 0, "privileged": true}
	return object("apps/v1", "DaemonSet", layout.SDNNamespace, name, Tree{
		"metadata": Tree{"annotations": nodeImageTrigger(fmt.Sprint(container["name"]))},
		"spec": Tree{
			"selector": Tree{"matchLabels": Tree{"app": name}},
			// A new pod cuts off the node's other pods for a while, so it waits for a drain.
			"updateStrategy": Tree{"type": "OnDelete"},
			"template": Tree{
				"metadata": Tree{
					"labels":      Tree{"app": name, "component": "network", "type": "infra", "openshift.io/component": "network"},
					"annotations": Tree{criticalPodAnnotation: ""},
				},
				"spec": Tree{
					"serviceAccountName": SDNAccount, "hostNetwork": true, "hostPID": true, "priorityClassName": "system-node-critical",
					"tolerations": []Tree{{"operator": "Exists"}}, "volumes": volumes, "containers": []Tree{container},
				},
			},
		},
	})
}
