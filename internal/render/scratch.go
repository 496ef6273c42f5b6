package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// ScratchLabel marks the projects of Scratch; its value is the UID of the Node that one proves.
const ScratchLabel = "shiftctl.io/scratch-for-node"

const probePort = 8080

// Scratch is a project in which one node is proven.
type Scratch struct{ Name, NodeUID, HostnameLabel, Image string }

// Project lets its pods run on any node.
func (s Scratch) Project() Object {
	return Labelled(Project(s.Name, ""), Tree{ScratchLabel: s.NodeUID})
}

// pod ends by itself if nothing deletes it.
func (s Scratch) pod(name string, container, spec Tree) Object {
	container["name"] = "probe"
	spec["containers"], spec["tolerations"] = []Tree{container}, []Tree{{"operator": "Exists"}}
	spec["restartPolicy"] = "Never"
	spec["activeDeadlineSeconds"] = 900
	spec["terminationGracePeriodSeconds"] = 0
	return object("v1", "Pod", s.Name, name, Tree{"metadata": Tree{"labels": Tree{"probe": name}}, "spec": spec})
}

func (s Scratch) onNode() Tree {
	return Tree{"nodeSelector": Tree{cluster.HostnameLabel: s.HostnameLabel}}
}

func (s Scratch) server(env Tree) Tree {
	env["WORD"], env["PORT"] = s.Name, strconv.Itoa(probePort)
	return Tree{"image": s.Image, "command": []string{"/bin/bash", "-c", string(Fixed("probe.sh"))}, "env": environment(env)}
}

// FarPod answers with the project's name, from another node unless the node is alone.
func (s Scratch) FarPod(alone bool) Object {
	if alone {
		return s.pod("far", s.server(Tree{}), s.onNode())
	}
	elsewhere := Tree{"matchExpressions": []Tree{{"key": cluster.HostnameLabel, "operator": "NotIn", "values": []string{s.HostnameLabel}}}}
	return s.pod("far", s.server(Tree{}), Tree{"affinity": Tree{"nodeAffinity": Tree{
		"requiredDuringSchedulingIgnoredDuringExecution": Tree{"nodeSelectorTerms": []Tree{elsewhere}},
	}}})
}

// NearPod answers likewise from the node, and logs how far it gets towards FarPod.
func (s Scratch) NearPod(farIP, serviceIP string) Object {
	return s.pod("near", s.server(Tree{"PEER": farIP, "SERVICE_IP": serviceIP, "SERVICE": "far." + s.Name + ".svc"}), s.onNode())
}

// Service is the service of one of the two pods.
func (s Scratch) Service(pod string) Object {
	return tcpService(s.Name, pod, Tree{"probe": pod}, probePort)
}

// Route leads to NearPod.
func (s Scratch) Route() Object {
	return object("route.openshift.io/v1", "Route", s.Name, "near", Tree{"spec": Tree{"to": Tree{"kind": "Service", "name": "near"}}})
}

// PullingPod has the node pull an image, which need not be able to run.
func (s Scratch) PullingPod(image string) Object {
	return s.pod("pull", Tree{"image": image, "imagePullPolicy": "Always", "command": []string{"/probe"}}, s.onNode())
}

// ProbeLabel marks the pods of ProbePod; its value is the Node's UID.
const ProbeLabel = "shiftctl.io/verifies-node"

// ProbePod proves that a node can be scheduled to and can start a pod on the
// pod network. It ends by itself if nothing deletes it.
func ProbePod(nodeUID, hostnameLabel, image string, command ...string) Object {
	container := Tree{"name": "probe", "image": image}
	if len(command) > 0 {
		container["command"] = command
	}
	return Object{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": Tree{"generateName": "shiftctl-verify-", "namespace": layout.NodeNamespace, "labels": Tree{ProbeLabel: nodeUID}},
		"spec": Tree{
			"nodeSelector":                  Tree{cluster.HostnameLabel: hostnameLabel},
			"tolerations":                   []Tree{{"operator": "Exists"}},
			"automountServiceAccountToken":  false,
			"restartPolicy":                 "Never",
			"activeDeadlineSeconds":         900,
			"terminationGracePeriodSeconds": 0,
			"containers":                    []Tree{container},
		},
	}
}
