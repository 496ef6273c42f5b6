package diagnose

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// crashing has a container exit every 10 s.
func (w *world) crashing(component, lastLogLines string) event {
	return func(second int) {
		id := fmt.Sprint(component, second/10)
		w.master.set("containers/"+component, id+" Exited (255) 1 second ago\n")
		w.master.set("logs/"+id, "I0101 starting\n"+lastLogLines+"\ngoroutine 1 [running]:\n")
	}
}

// complaining has the kubelet fail at a pod every 12 s.
func (w *world) complaining(component, failure string) event {
	return func(second int) {
		if second%12 == 0 {
			w.master.log(`E0101 pod_workers.go:186] Error syncing pod 1 ("master-` + component + `-m1_kube-system(1)"), skipping: ` + failure)
		}
	}
}

func TestADeadControlPlaneIsTracedToItsLayer(t *testing.T) {
	t.Run("the unit", func(t *testing.T) {
		w := newWorld(t)
		w.master.set("origin-node.service", "ActiveState=failed\nJob=\n")
		w.master.log("F0101 server.go:262] failed to run Kubelet: misconfiguration: cgroup driver")
		w.master.log("W0101 cni.go:172] No networks found in /etc/cni/net.d")
		w.wantVerdict(w.plane.API.Why, nil,
			"origin-node failed to start [F0101 server.go:262] failed to run Kubelet: misconfiguration: cgroup driver]")
	})
	t.Run("the manifest", func(t *testing.T) {
		w := newWorld(t)
		w.stop("api", "8443")
		w.master.log(`E0101 file.go:182] Can't process manifest file "` + w.plane.API.Manifest + `": invalid pod`)
		w.wantVerdict(w.plane.API.Why, nil, "the kubelet rejects the manifest", "invalid pod")
	})
	t.Run("the image", func(t *testing.T) {
		w := newWorld(t)
		w.stop("etcd", "2379")
		w.wantVerdict(w.plane.API.Why, w.complaining("etcd", "ErrImagePull: manifest unknown"),
			"api needs etcd: the kubelet cannot pull an image", "manifest unknown")
	})
	t.Run("the sandbox", func(t *testing.T) {
		w := newWorld(t)
		w.stop("api", "8443")
		w.wantVerdict(w.plane.API.Why, w.complaining("api", "CreatePodSandbox failed: oci runtime error"), "cannot create the sandbox",
			"oci runtime error")
	})
	t.Run("the container", func(t *testing.T) {
		w := newWorld(t)
		w.stop("api", "8443")
		w.wantStillWaiting(w.plane.API.Why, nil, "has not yet created the container api")
		w.wantVerdict(w.plane.API.Why, w.crashing("api", "F0101 start_api.go:68] bad certificate"),
			"the container api keeps exiting [F0101 start_api.go:68] bad certificate]")
	})
	t.Run("etcd's port, and not the API that exits for want of it", func(t *testing.T) {
		w := newWorld(t)
		w.master.close("2379", "Connection refused")
		w.master.listen("2379")
		w.stop("api", "8443")
		w.wantVerdict(w.plane.Controllers.Why, w.crashing("api", "F0101 no etcd"),
			"api needs etcd: etcd listens on m1:2379, but connections to it from the same host fail: connection refused")
	})
}

func TestASlowControlPlaneIsWaitedFor(t *testing.T) {
	t.Run("docker is slow", func(t *testing.T) {
		w := newWorld(t)
		w.stop("api", "8443")
		w.wantStillWaiting(w.plane.API.Why, w.complaining("api", "CreatePodSandbox failed: context deadline exceeded"), "deadline exceeded")
	})
	t.Run("one failure is not counted again and again", func(t *testing.T) {
		w := newWorld(t)
		w.stop("api", "8443")
		w.master.Program("journalctl", `echo "${*: -1}" >> "$ROOT/starts"; cat "$ROOT/journal"`)
		w.wantStillWaiting(w.plane.API.Why, func(second int) {
			w.master.set("journal", "")
			w.complaining("api", "RunContainerError: once")(second % 20)
		})
		// Every other query is for the manifest.
		starts := strings.Split(w.master.Read("starts"), "\n")
		if first, last := starts[1], starts[len(starts)-2]; first != last {
			t.Errorf("the journal was read from %s, and then from %s", first, last)
		}
	})
	t.Run("it does not listen yet", func(t *testing.T) {
		w := newWorld(t)
		w.master.close("8443", "Connection refused")
		w.master.set("logs/c0", "E0101 reflector.go:1] failed to list")
		w.wantStillWaiting(w.plane.API.Why, nil, "is not listening on", "failed to list")
	})
	t.Run("it is not ready yet", func(t *testing.T) {
		w := newWorld(t)
		w.unhealthy["api"] = errors.New("poststarthook failed")
		w.wantStillWaiting(w.plane.API.Why, nil, "poststarthook")
	})
	t.Run("it exited before the wait", func(t *testing.T) {
		w := newWorld(t)
		w.master.set("containers/api", "a3 Exited (1)\na2 Exited (1)\na1 Exited (1)\n")
		w.wantStillWaiting(w.plane.API.Why, nil, "the container api has exited")
	})
	t.Run("it exits while what it needs is starting", func(t *testing.T) {
		w := newWorld(t)
		w.unhealthy["api"] = errors.New("starting")
		w.wantStillWaiting(w.plane.Controllers.Why, w.crashing("controllers", "F0101 no API"), "controllers needs api")
	})
}
