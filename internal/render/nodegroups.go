package render

import (
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// NodeGroupConfigMap is where the sync pods find a group's configuration.
func NodeGroupConfigMap(c *cluster.Cluster, group cluster.NodeGroup) Object {
	data := Tree{layout.NodeConfigKey: string(NodeConfig(c, group))}
	// shiftctl writes this file itself. Upstream's sync pod expects to find it here too.
	if quota := VolumeConfig(c); quota != nil {
		data[layout.VolumeConfigKey] = string(quota)
	}
	return object("v1", "ConfigMap", layout.NodeNamespace, group.Name, Tree{"data": data})
}

// Node is what shiftctl sets on a host's Node. The kubelet applies its labels
// only when it first registers.
func Node(c *cluster.Cluster, h *cluster.Host) Object {
	labels, spec := LabelsOf(c.Group(&h.HostSpec).Labels), Tree{}
	if !h.Schedulable {
		spec["unschedulable"] = true
	}
	return object("v1", "Node", "", h.Facts.NodeName, Tree{"metadata": Tree{"labels": labels}, "spec": spec})
}

// SyncAccess is the account of the sync pods, and its right to read the groups.
func SyncAccess() []Object {
	return []Object{
		Account(layout.NodeNamespace, SyncAccount),
		inProject(layout.NodeNamespace).bind("sync-node-config-reader-binding", NodeConfigReader,
			accountSubject(layout.NodeNamespace, SyncAccount)),
	}
}

// Sync keeps each node's configuration equal to its group's. The image is
// named outright, so that no pod waits for a trigger; the stream and the
// trigger are there because upstream's updates work through them.
func Sync(c *cluster.Cluster) []Object {
	image := c.Images.Component("node")
	volumes, mounts := hostVolumes(
		hostMount{name: "host-config", path: layout.NodeDir},
		hostMount{name: "host-sysconfig-node", path: "/etc/sysconfig", readOnly: true},
		hostMount{name: "var-run-dbus", path: "/var/run/dbus", readOnly: true},
		hostMount{name: "run-systemd-system", path: "/run/systemd/system", readOnly: true},
		hostMount{name: "host-pki", path: "/etc/pki"},
		hostMount{name: "host-pki-usr", path: "/usr/share/pki"},
	)
	return []Object{
		nodeImageStream(c, layout.NodeNamespace),
		object("apps/v1", "DaemonSet", layout.NodeNamespace, "sync", Tree{
			"metadata": Tree{"annotations": nodeImageTrigger("sync")},
			"spec": Tree{
				"selector":       Tree{"matchLabels": Tree{"app": "sync"}},
				"updateStrategy": Tree{"type": "RollingUpdate", "rollingUpdate": Tree{"maxUnavailable": "50%"}},
				"template": Tree{
					"metadata": Tree{
						"labels":      Tree{"app": "sync", "component": "network", "type": "infra", "openshift.io/component": "sync"},
						"annotations": Tree{criticalPodAnnotation: ""},
					},
					"spec": Tree{
						"serviceAccountName": SyncAccount,
						// It signals the kubelet, and must run before any pod network does.
						"hostPID": true, "hostNetwork": true,
						"priorityClassName":             "system-node-critical",
						"terminationGracePeriodSeconds": 1,
						"tolerations":                   []Tree{{"operator": "Exists"}},
						"volumes":                       volumes,
						"containers": []Tree{{
							"name": "sync", "image": image,
							"command": []string{"/bin/bash", "-c", string(Fixed("sync.sh"))},
							"env": []Tree{
								{"name": "NODE_NAME", "valueFrom": Tree{"fieldRef": Tree{"fieldPath": "spec.nodeName"}}},
								{"name": "NODE_SYSCONFIG", "value": NodeSysconfigPath(c)},
							},
							"securityContext": Tree{"runAsUser": 0, "privileged": true},
							"volumeMounts":    mounts,
						}},
					},
				},
			},
		}),
	}
}

func nodeImageStream(c *cluster.Cluster, namespace string) Object {
	return object("image.openshift.io/v1", "ImageStream", namespace, "node", Tree{"spec": Tree{"tags": []Tree{{
		"name": nodeImageTag, "reference": true, "from": Tree{"kind": "DockerImage", "name": c.Images.Component("node")},
	}}}})
}

func nodeImageTrigger(container string) Tree {
	const format = `[{"from":{"kind":"ImageStreamTag","name":"node:%s"},"fieldPath":"spec.template.spec.containers[?(@.name==\"%s\")].image"}]`
	return Tree{"image.openshift.io/triggers": fmt.Sprintf(format, nodeImageTag, container)}
}
