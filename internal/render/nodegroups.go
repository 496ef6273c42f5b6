package render

import (
	"fmt"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// NodeGroupConfigMap is where the sync pods find a group's configuration.
func NodeGroupConfigMap(c *cluster.Cluster, group cluster.NodeGroup) Object {
	data := tree{NodeConfigKey: string(NodeConfig(c, group))}
	// shiftctl writes this file itself. Upstream's sync pod expects to find it here too.
	if quota := VolumeConfig(c); quota != nil {
		data[volumeConfigKey] = string(quota)
	}
	return object("v1", "ConfigMap", NodeNamespace, group.Name, tree{"data": data})
}

// Node is what shiftctl sets on a host's Node. The kubelet applies its labels
// only when it first registers.
func Node(c *cluster.Cluster, h *cluster.Host) Object {
	labels, spec := labelsOf(c.Group(h).Labels), tree{}
	if !h.Schedulable {
		spec["unschedulable"] = true
	}
	return object("v1", "Node", "", h.Facts.NodeName, tree{"metadata": tree{"labels": labels}, "spec": spec})
}

// SyncAccess is the account of the sync pods, and its right to read the groups.
func SyncAccess() []Object {
	return []Object{
		Account(NodeNamespace, SyncAccount),
		inProject(NodeNamespace).bind("sync-node-config-reader-binding", NodeConfigReader, accountSubject(NodeNamespace, SyncAccount)),
	}
}

// Sync keeps each node's configuration equal to its group's. The image is
// named outright, so that no pod waits for a trigger; the stream and the
// trigger are there because upstream's updates work through them.
func Sync(c *cluster.Cluster) []Object {
	image := c.Images.Component("node")
	volumes, mounts := hostVolumes(
		hostMount{name: "host-config", path: NodeDir},
		hostMount{name: "host-sysconfig-node", path: "/etc/sysconfig", readOnly: true},
		hostMount{name: "var-run-dbus", path: "/var/run/dbus", readOnly: true},
		hostMount{name: "run-systemd-system", path: "/run/systemd/system", readOnly: true},
		hostMount{name: "host-pki", path: "/etc/pki"},
		hostMount{name: "host-pki-usr", path: "/usr/share/pki"},
	)
	return []Object{
		nodeImageStream(c, NodeNamespace),
		object("apps/v1", "DaemonSet", NodeNamespace, "sync", tree{
			"metadata": tree{"annotations": nodeImageTrigger("sync")},
			"spec": tree{
				"selector":       tree{"matchLabels": tree{"app": "sync"}},
				"updateStrategy": tree{"type": "RollingUpdate", "rollingUpdate": tree{"maxUnavailable": "50%"}},
				"template": tree{
					"metadata": tree{
						"labels":      tree{"app": "sync", "component": "network", "type": "infra", "openshift.io/component": "sync"},
						"annotations": tree{criticalPodAnnotation: ""},
					},
					"spec": tree{
						"serviceAccountName": SyncAccount,
						// It signals the kubelet, and must run before any pod network does.
						"hostPID": true, "hostNetwork": true,
						"priorityClassName":             "system-node-critical",
						"terminationGracePeriodSeconds": 1,
						"tolerations":                   []tree{{"operator": "Exists"}},
						"volumes":                       volumes,
						"containers": []tree{{
							"name": "sync", "image": image,
							"command": []string{"/bin/bash", "-c", string(Fixed("sync.sh"))},
							"env": []tree{
								{"name": "NODE_NAME", "valueFrom": tree{"fieldRef": tree{"fieldPath": "spec.nodeName"}}},
								{"name": "NODE_SYSCONFIG", "value": NodeSysconfigPath(c)},
							},
							"securityContext": tree{"runAsUser": 0, "privileged": true},
							"volumeMounts":    mounts,
						}},
					},
				},
			},
		}),
	}
}

func nodeImageStream(c *cluster.Cluster, namespace string) Object {
	return object("image.openshift.io/v1", "ImageStream", namespace, "node", tree{"spec": tree{"tags": []tree{{
		"name": nodeImageTag, "reference": true, "from": tree{"kind": "DockerImage", "name": c.Images.Component("node")},
	}}}})
}

func nodeImageTrigger(container string) tree {
	const format = `[{"from":{"kind":"ImageStreamTag","name":"node:%s"},"fieldPath":"spec.template.spec.containers[?(@.name==\"%s\")].image"}]`
	return tree{"image.openshift.io/triggers": fmt.Sprintf(format, nodeImageTag, container)}
}
