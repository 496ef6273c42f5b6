package kubelet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/docker"
)

// The labels by which a kubelet finds its containers again.
const (
	podLabel       = "io.kubernetes.pod.name"
	namespaceLabel = "io.kubernetes.pod.namespace"
	uidLabel       = "io.kubernetes.pod.uid"
	containerLabel = "io.kubernetes.container.name"
	attemptLabel   = "annotation.io.kubernetes.container.restartCount"
)

const (
	stopGrace = 30 * time.Second
	// backOff is the pause after a run that was shorter than steadyRun, unless it was the first.
	backOff, steadyRun = 3 * time.Second, 10 * time.Second
)

// staticPods keeps docker's containers equal to the manifests, and needs no API.
type staticPods struct {
	*kubelet
	// stopping holds the IDs of the containers that have been told to.
	stopping sync.Map
}

func newStaticPods(k *kubelet) *staticPods { return &staticPods{kubelet: k} }

func (s *staticPods) reconcile(context.Context) error {
	containers, err := docker.Containers()
	if err != nil {
		return err
	}
	pods, failures := s.readManifests()
	// A pod waits for its forerunner to let go of its ports.
	leaving := map[string]bool{}
	for _, c := range containers {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return string(pod.UID) == c.Labels[uidLabel] }) {
			continue
		}
		if c.Running() {
			leaving[c.Labels[podLabel]] = true
			s.stop(c)
		} else {
			failures = errors.Join(failures, docker.Remove(c.ID))
		}
	}
	for _, pod := range pods {
		if leaving[pod.Name] {
			continue
		}
		for _, container := range pod.Spec.Containers {
			attempts := slices.DeleteFunc(slices.Clone(containers), func(c docker.Container) bool {
				return c.Labels[uidLabel] != string(pod.UID) || c.Labels[containerLabel] != container.Name
			})
			if err := s.keepRunning(pod, container, attempts); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s %s (\"%s(%[2]s)\"), skipping: %[4]w", "Error syncing pod", pod.UID, fullName(pod), err))
			}
		}
	}
	return failures
}

func (s *staticPods) stop(c docker.Container) {
	if _, told := s.stopping.LoadOrStore(c.ID, true); told {
		return
	}
	go func() {
		defer s.stopping.Delete(c.ID)
		if err := docker.Stop(c.ID, stopGrace); err != nil {
			klog.Errorf("stopping %s: %v", c.Name, err)
		}
	}()
}

// keepRunning takes the container's attempts newest first, and keeps the last that has exited.
func (s *staticPods) keepRunning(pod *corev1.Pod, container corev1.Container, attempts []docker.Container) error {
	if len(attempts) == 0 {
		return s.start(pod, container, 0)
	}
	last := attempts[0]
	if last.Running() {
		return nil
	}
	for _, old := range attempts[1:] {
		if err := docker.Remove(old.ID); err != nil {
			return err
		}
	}
	if policy := pod.Spec.RestartPolicy; policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && last.ExitCode == 0 {
		return nil
	}
	attempt, _ := strconv.Atoi(last.Labels[attemptLabel])
	if attempt > 0 && last.Finished.Sub(last.Started) < steadyRun && time.Since(last.Finished) < backOff {
		return fmt.Errorf(`failed to "StartContainer" for %q with CrashLoopBackOff: "Back-off %s restarting failed container"`, container.Name, backOff)
	}
	return s.start(pod, container, attempt+1)
}

func (s *staticPods) start(pod *corev1.Pod, container corev1.Container, attempt int) error {
	if err := s.ensureSandboxImage(); err != nil {
		return fmt.Errorf(`failed to "CreatePodSandbox" with CreatePodSandboxError: %w`, err)
	}
	if err := ensureImage(container.Image); err != nil {
		return fmt.Errorf(`failed to "StartContainer" for %q with ErrImagePull: %w`, container.Name, err)
	}
	spec := docker.Spec{
		Name:  fmt.Sprintf("k8s_%s_%s_%s_%d", container.Name, fullName(pod), pod.UID, attempt),
		Image: container.Image, WorkingDir: container.WorkingDir, Command: slices.Concat(container.Command, container.Args),
		Labels: map[string]string{
			podLabel: pod.Name, namespaceLabel: pod.Namespace, uidLabel: string(pod.UID),
			containerLabel: container.Name, attemptLabel: strconv.Itoa(attempt),
		},
	}
	for _, variable := range container.Env {
		spec.Env = append(spec.Env, variable.Name+"="+variable.Value)
	}
	err := prepareVolumes(pod, container)
	if err == nil {
		err = docker.Start(spec)
	}
	if err != nil {
		return fmt.Errorf(`failed to "StartContainer" for %q with RunContainerError: %w`, container.Name, err)
	}
	klog.Infof("started %s", spec.Name)
	return nil
}

// ensureSandboxImage is all that there is of a pod's sandbox.
func (k *kubelet) ensureSandboxImage() error {
	image := k.last("pod-infra-container-image")
	if err := ensureImage(image); err != nil {
		return fmt.Errorf("failed pulling image %q: %w", image, err)
	}
	return nil
}
