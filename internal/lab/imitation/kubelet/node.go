package kubelet

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/docker"
)

const heartbeatInterval = 10 * time.Second

// nodeStatus registers the Node and keeps it alive. As in 3.11, a Node that is deleted
// comes back only when the kubelet restarts, and only a new Node gets the labels.
type nodeStatus struct {
	*kubelet
	registered bool
	// trouble is why the node is not ready, as last reported.
	trouble           string
	reported, changed time.Time
}

func (k *kubelet) nodePath() string { return "/api/v1/nodes/" + k.name }

func (n *nodeStatus) report(ctx context.Context) error {
	if !n.registered {
		if err := n.register(ctx); err != nil {
			return fmt.Errorf("%s %q with API server: %w", "Unable to register node", n.name, err)
		}
		n.registered = true
	}
	if trouble := n.findTrouble(); trouble != n.trouble || n.changed.IsZero() {
		n.trouble, n.changed = trouble, time.Now()
	} else if n.reported.After(n.changed) && time.Since(n.reported) < heartbeatInterval {
		return nil
	}
	if err := n.api.patch(ctx, n.nodePath()+"/status", object{"status": n.status()}); err != nil {
		return fmt.Errorf("error updating node status, will retry: %w", err)
	}
	n.reported = time.Now()
	return nil
}

func (n *nodeStatus) register(ctx context.Context) error {
	labels := map[string]string{"kubernetes.io/hostname": n.name, "beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64"}
	maps.Copy(labels, n.labels())
	err := n.api.do(ctx, http.MethodPost, "/api/v1/nodes", object{"metadata": object{
		"name": n.name, "labels": labels,
		"annotations": object{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
	}}, nil)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (n *nodeStatus) findTrouble() string {
	if _, err := docker.Containers(); err != nil {
		return "container runtime is down"
	}
	if networks, _ := filepath.Glob("/etc/cni/net.d/*"); n.last("network-plugin") == "cni" && len(networks) == 0 {
		return "runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:docker: network plugin is not ready: cni config uninitialized"
	}
	return ""
}

func (n *nodeStatus) status() object {
	condition := func(kind, status, reason, message string, since time.Time) object {
		return object{
			"type": kind, "status": status, "reason": reason, "message": message,
			"lastHeartbeatTime": metav1.Now(), "lastTransitionTime": metav1.NewTime(since),
		}
	}
	conditions := []object{condition("Ready", "True", "KubeletReady", "the imitation of a kubelet is posting ready status", n.changed)}
	if n.trouble != "" {
		conditions[0] = condition("Ready", "False", "KubeletNotReady", n.trouble, n.changed)
	}
	for _, kind := range []string{"OutOfDisk", "MemoryPressure", "DiskPressure", "PIDPressure"} {
		conditions = append(conditions, condition(kind, "False", "NotMeasured", "the imitation of a kubelet measures nothing", n.started))
	}
	capacity := object{"cpu": strconv.Itoa(runtime.NumCPU()), "memory": "3Gi", "pods": strconv.Itoa(n.maxPods)}
	return object{
		"conditions": conditions, "capacity": capacity, "allocatable": capacity,
		"addresses":       []object{{"type": "InternalIP", "address": n.address}, {"type": "Hostname", "address": n.name}},
		"daemonEndpoints": object{"kubeletEndpoint": object{"Port": n.port}},
		"nodeInfo": object{
			"kubeletVersion": "v1.11.0+imitation", "kubeProxyVersion": "v1.11.0+imitation", "containerRuntimeVersion": "docker://1.13.1",
			"operatingSystem": "linux", "architecture": "amd64",
		},
	}
}
