package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// boundPods reports the pods that the API binds to this node as running, once their images, secrets and ConfigMaps are there.
type boundPods struct {
	*kubelet
	sync *syncPod
}

func (b *boundPods) reconcile(ctx context.Context) error {
	var list corev1.PodList
	if err := b.api.get(ctx, "/api/v1/pods?fieldSelector=spec.nodeName%3D"+b.name, &list); err != nil {
		return fmt.Errorf("failed to list *v1.Pod: %w", err)
	}
	var failures error
	for i := range list.Items {
		pod := &list.Items[i]
		var err error
		switch {
		case pod.DeletionTimestamp != nil:
			b.running.Delete(pod.Namespace + "/" + pod.Name)
			err = b.api.do(ctx, http.MethodDelete, podPath(pod), object{
				"apiVersion": "v1", "kind": "DeleteOptions", "gracePeriodSeconds": 0, "preconditions": object{"uid": pod.UID},
			}, nil)
		case pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded:
		case pod.Status.Phase != corev1.PodRunning || !isReady(pod):
			err = b.start(ctx, pod, list.Items)
		case pod.Labels[deployerLabel] != "":
			var done bool
			if done, err = b.deploy(ctx, pod); done {
				err = b.finish(ctx, pod)
			}
		case len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "Job":
			err = b.finish(ctx, pod)
		default:
			b.running.Store(pod.Namespace+"/"+pod.Name, pod.Name)
			if isSyncPod(pod) {
				err = b.sync.follow(ctx, pod)
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			failures = errors.Join(failures, fmt.Errorf("pod %s: %w", fullName(pod), err))
		}
	}
	return failures
}

func podPath(pod *corev1.Pod) string {
	return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// start also restores the readiness that the controllers take from the pods of a silent node.
func (b *boundPods) start(ctx context.Context, pod *corev1.Pod, all []corev1.Pod) error {
	if err := b.ensureSandboxImage(); err != nil {
		return err
	}
	now := metav1.Now()
	phase, ready := corev1.PodRunning, corev1.ConditionTrue
	var containers []object
	unmountable := b.unmountable(ctx, pod)
	for i, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		status, made := b.statusOf(ctx, pod, container, unmountable)
		if !made {
			phase = corev1.PodPending
		}
		if status["ready"] == false {
			ready = corev1.ConditionFalse
		}
		if i < len(pod.Spec.Containers) {
			containers = append(containers, status)
		}
	}
	if phase == corev1.PodRunning {
		b.running.Store(pod.Namespace+"/"+pod.Name, pod.Name)
	}
	if pod.Status.PodIP == "" {
		pod.Status.PodIP = b.addressFor(pod, all)
	}
	return b.api.patch(ctx, podPath(pod)+"/status", object{"metadata": object{"uid": pod.UID}, "status": object{
		"phase": phase, "hostIP": b.address, "podIP": pod.Status.PodIP, "startTime": now, "containerStatuses": containers,
		"conditions": []object{
			{"type": corev1.PodInitialized, "status": corev1.ConditionTrue, "lastTransitionTime": now},
			{"type": corev1.PodReady, "status": ready, "lastTransitionTime": now},
		},
	}})
}

func (b *boundPods) finish(ctx context.Context, pod *corev1.Pod) error {
	return b.api.patch(ctx, podPath(pod)+"/status", object{"metadata": object{"uid": pod.UID}, "status": object{"phase": corev1.PodSucceeded}})
}

// crashingTag marks an image whose program exits at once.
const crashingTag = ":crashing"

// statusOf also reports whether the container has been made.
func (b *boundPods) statusOf(ctx context.Context, pod *corev1.Pod, container corev1.Container, unmountable error) (status object, made bool) {
	now := metav1.Now()
	status = object{"name": container.Name, "image": container.Image, "ready": false}
	waiting := func(reason string, why error) object {
		status["state"] = object{"waiting": object{"reason": reason, "message": why.Error()}}
		return status
	}
	if unmountable != nil {
		return waiting("ContainerCreating", unmountable), false
	}
	if err := ensureImage(container.Image); err != nil {
		return waiting("ErrImagePull", err), false
	}
	if err := b.unconfigurable(ctx, pod, container); err != nil {
		return waiting("CreateContainerConfigError", err), false
	}
	if strings.HasSuffix(container.Image, crashingTag) {
		// A kubelet starts it again at once, then after 10 s, and then after 20 s more.
		age, restarts := now.Sub(pod.CreationTimestamp.Time), 0
		for _, after := range []time.Duration{2 * time.Second, 12 * time.Second, 32 * time.Second} {
			if age > after {
				restarts++
			}
		}
		status["restartCount"], status["lastState"] = restarts, object{"terminated": object{
			"exitCode": 1, "reason": "Error", "containerID": fmt.Sprint("docker://", pod.UID, "-", restarts), "startedAt": now, "finishedAt": now,
		}}
		return waiting("CrashLoopBackOff", fmt.Errorf("Back-off %s restarting failed container=%s", 5*time.Second<<restarts, container.Name)), true //nolint:staticcheck // the kubelet's words
	}
	status["ready"], status["state"] = true, object{"running": object{"startedAt": now}}
	return status, true
}

// addressFor picks one of the host's pod subnet, on which nothing answers.
func (b *boundPods) addressFor(pod *corev1.Pod, all []corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return b.address
	}
	host := net.ParseIP(b.address)
	for last := 2; last < 255; last++ {
		address := fmt.Sprintf("10.128.%d.%d", host[len(host)-1], last)
		if !slices.ContainsFunc(all, func(other corev1.Pod) bool { return other.Status.PodIP == address }) {
			return address
		}
	}
	return ""
}
