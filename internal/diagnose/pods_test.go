package diagnose

import (
	"context"
	"fmt"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
)

var (
	daemonSet = kube.Ref{Kind: "DaemonSet", Namespace: "ns", Name: "sync"}
	syncPod   = kube.Ref{Kind: "Pod", Namespace: "ns", Name: "sync-1"}
)

func (w *world) sync() look { return NewSyncPod(w.node, daemonSet, "group", w.worker.Path("mark")).Why }

// container gives the pod one container, of that status.
func (w *world) container(status string) {
	w.put(syncPod, `{"spec": {"nodeName": "n1"}, "status": {"phase": "Running", "containerStatuses": [{"name": "sync", `+status+`}]}}`)
}

// warning has an event repeat every 12 s.
func (w *world) warning(of kube.Ref, reason, message string) event {
	return func(second int) {
		w.put(kube.Ref{Kind: "Event", Namespace: "ns", Name: reason}, fmt.Sprintf(
			`{"involvedObject": {"kind": %q, "name": %q}, "type": "Warning", "reason": %q, "message": %q, "count": %d}`, of.Kind, of.Name, reason,
			message, 1+second/12))
	}
}

func TestAPodThatDoesNotStartIsTracedToItsLayer(t *testing.T) {
	t.Run("admission", func(t *testing.T) {
		w := newWorld(t)
		w.wantVerdict(w.sync(), w.warning(daemonSet, "FailedCreate", "forbidden: no constraint allows it"),
			"DaemonSet ns/sync has not created any pod",
			"no constraint allows it")
	})
	t.Run("scheduling", func(t *testing.T) {
		w := newWorld(t)
		w.put(syncPod, `{"status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "3 Insufficient memory"}]}}`)
		pods := Pods{API: w.node.API, ControlPlane: w.plane, Selector: kube.PodSelector{Namespace: "ns"}}
		w.wantVerdict(func(ctx context.Context) error {
			_, err := pods.Running(ctx)
			return err
		}, nil, "cannot be scheduled [3 Insufficient memory]")
	})
	t.Run("the image", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"state": {"waiting": {"reason": "ImagePullBackOff"}}`)
		w.wantVerdict(w.sync(), w.warning(syncPod, "Failed", "Failed to pull image: unauthorized"),
			"cannot pull its image [Failed to pull image: unauthorized]")
	})
	t.Run("the network", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"state": {"waiting": {"reason": "ContainerCreating"}}`)
		w.wantVerdict(w.sync(), w.warning(syncPod, "FailedCreatePodSandBox", "no IP addresses available"),
			"cannot get a sandbox or a network [no IP addresses available]")
	})
	t.Run("the cgroup", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"state": {"waiting": {"reason": "ContainerCreating"}}`)
		w.wantVerdict(w.sync(), w.warning(syncPod, "FailedCreatePodContainer", "Delegation not available"),
			"cannot get a cgroup from the kubelet [Delegation not available]")
	})
	t.Run("the container", func(t *testing.T) {
		w := newWorld(t)
		w.store.Texts[syncPod.Path("log")] = "error: You must be logged in"
		w.wantVerdict(w.sync(), func(second int) {
			w.container(fmt.Sprintf(`"restartCount": %d, "state": {"terminated": {"containerID": "c%[1]d", "exitCode": 1, "reason": "Error"}}`,
				second/10))
		}, "pod sync-1 keeps exiting", "exit status 1", "You must be logged in")
	})
}

func TestASlowPodIsWaitedFor(t *testing.T) {
	t.Run("the registry is slow", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"state": {"waiting": {"reason": "ErrImagePull"}}`)
		w.wantStillWaiting(w.sync(), w.warning(syncPod, "Failed", "Failed to pull image: context deadline exceeded"), "cannot pull")
	})
	t.Run("the network plugin is starting", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"state": {"waiting": {"reason": "ContainerCreating"}}`)
		w.put(kube.Ref{Kind: "Pod", Name: "plugin"}, `{"spec": {"nodeName": "n1", "hostNetwork": true}}`)
		w.wantStillWaiting(w.sync(), w.warning(syncPod, "FailedCreatePodSandBox", "the agent is not up"), "the agent is not up")
	})
	t.Run("its volume is being made", func(t *testing.T) {
		w, claim := newWorld(t), kube.Ref{Kind: "PersistentVolumeClaim", Namespace: "ns", Name: "data"}
		w.put(syncPod, `{"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]},
			"status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "pod has unbound PersistentVolumeClaims"}]}}`)
		w.put(claim,
			`{"metadata": {"name": "data", "annotations": {"volume.beta.kubernetes.io/storage-provisioner": "kubernetes.io/glusterfs"}}}`)
		pods := Pods{API: w.node.API, ControlPlane: w.plane, Selector: kube.PodSelector{Namespace: "ns"}}
		w.wantStillWaiting(func(ctx context.Context) error {
			_, err := pods.Running(ctx)
			return err
		}, w.warning(claim, "ProvisioningFailed", "heketi is busy"), "ns/data: heketi is busy")
	})
	t.Run("it crashed before the wait", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"restartCount": 9, "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "Back-off 5m0s restarting"}}, ` +
			`"lastState": {"terminated": {"containerID": "old"}}`)
		w.wantStillWaiting(w.sync(), nil, "will be restarted")
	})
	t.Run("it runs", func(t *testing.T) {
		w := newWorld(t)
		w.container(`"ready": true, "state": {"running": {}}`)
		w.wantStillWaiting(w.sync(), nil, "has not yet applied group")
	})
	t.Run("it is restarting the kubelet", func(t *testing.T) {
		w := newWorld(t)
		w.worker.set("mark", "")
		w.worker.set("origin-node.service", "ActiveState=failed\n")
		w.wantStillWaiting(w.sync(), nil, "is restarting the kubelet")
	})
}
