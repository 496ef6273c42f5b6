package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// ScratchLabel marks the projects of Scratch; its value is the UID of the Node that one proves.
const ScratchLabel = "shiftctl.io/scratch-for-node"

const probePort = 8080

// Scratch is a project in which one node is proven.
type Scratch struct{ Name, NodeUID, HostnameLabel, Image string }

// Project lets its pods run on any node.
func (s Scratch) Project() Object {
	return labelled(Project(s.Name, ""), tree{ScratchLabel: s.NodeUID})
}

// pod ends by itself if nothing deletes it.
func (s Scratch) pod(name string, container, spec tree) Object {
	container["name"] = "probe"
	spec["containers"], spec["tolerations"] = []tree{container}, []tree{{"operator": "Exists"}}
	spec["restartPolicy"], spec["activeDeadlineSeconds"], spec["terminationGracePeriodSeconds"] = "Never", 900, 0
	return object("v1", "Pod", s.Name, name, tree{"metadata": tree{"labels": tree{"probe": name}}, "spec": spec})
}

func (s Scratch) onNode() tree {
	return tree{"nodeSelector": tree{cluster.HostnameLabel: s.HostnameLabel}}
}

func (s Scratch) server(env tree) tree {
	env["WORD"], env["PORT"] = s.Name, strconv.Itoa(probePort)
	return tree{"image": s.Image, "command": []string{"/bin/bash", "-c", string(Fixed("probe.sh"))}, "env": environment(env)}
}

// FarPod answers with the project's name, from another node unless the node is alone.
func (s Scratch) FarPod(alone bool) Object {
	if alone {
		return s.pod("far", s.server(tree{}), s.onNode())
	}
	elsewhere := tree{"matchExpressions": []tree{{"key": cluster.HostnameLabel, "operator": "NotIn", "values": []string{s.HostnameLabel}}}}
	return s.pod("far", s.server(tree{}), tree{"affinity": tree{"nodeAffinity": tree{
		"requiredDuringSchedulingIgnoredDuringExecution": tree{"nodeSelectorTerms": []tree{elsewhere}},
	}}})
}

// NearPod answers likewise from the node, and logs how far it gets towards FarPod.
func (s Scratch) NearPod(farIP, serviceIP string) Object {
	return s.pod("near", s.server(tree{"PEER": farIP, "SERVICE_IP": serviceIP, "SERVICE": "far." + s.Name + ".svc"}), s.onNode())
}

// Service is that of one of the two pods.
func (s Scratch) Service(pod string) Object {
	return tcpService(s.Name, pod, tree{"probe": pod}, probePort)
}

// Route leads to NearPod.
func (s Scratch) Route() Object {
	return object("route.openshift.io/v1", "Route", s.Name, "near", tree{"spec": tree{"to": tree{"kind": "Service", "name": "near"}}})
}

// PullingPod has the node pull an image, which need not be able to run.
func (s Scratch) PullingPod(image string) Object {
	return s.pod("pull", tree{"image": image, "imagePullPolicy": "Always", "command": []string{"/probe"}}, s.onNode())
}

// ProbeLabel marks the pods of ProbePod; its value is the Node's UID.
const ProbeLabel = "shiftctl.io/verifies-node"

// ProbePod proves that a node can be scheduled to and can start a pod on the
// pod network. It ends by itself if nothing deletes it.
func ProbePod(nodeUID, hostnameLabel, image string, command ...string) Object {
	container := tree{"name": "probe", "image": image}
	if len(command) > 0 {
		container["command"] = command
	}
	return Object{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": tree{"generateName": "shiftctl-verify-", "namespace": NodeNamespace, "labels": tree{ProbeLabel: nodeUID}},
		"spec": tree{
			"nodeSelector":                  tree{cluster.HostnameLabel: hostnameLabel},
			"tolerations":                   []tree{{"operator": "Exists"}},
			"automountServiceAccountToken":  false,
			"restartPolicy":                 "Never",
			"activeDeadlineSeconds":         900,
			"terminationGracePeriodSeconds": 0,
			"containers":                    []tree{container},
		},
	}
}
