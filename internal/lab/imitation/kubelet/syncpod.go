package kubelet

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

// The files of the sync pod's script.
const (
	nodeConfig     = "/etc/origin/node/node-config.yaml"
	stagedConfig   = "/etc/origin/node/.node-config.yaml"
	syncDir        = "/etc/origin/node/tmp"
	nudge          = syncDir + "/look-now"
	restartDue     = syncDir + "/restart-due"
	previousConfig = syncDir + "/previous.yaml"
	rejectedConfig = syncDir + "/rejected.yaml"
	clusterAnchor  = "/etc/pki/ca-trust/source/anchors/openshift-ca.crt"
)

// Its times.
const (
	lookInterval, retryInterval = 3 * time.Minute, 4 * time.Second
	// A kubelet has trialTime to stay up for provenTime with a new configuration.
	trialTime, provenTime = 45 * time.Second, 15 * time.Second
)

// syncPod does the work of the sync DaemonSet's script.
type syncPod struct {
	*kubelet
	restartKubelet func()
	uid            types.UID
	nextLook       time.Time
}

func isSyncPod(pod *corev1.Pod) bool {
	return pod.Namespace == "openshift-node" && pod.Labels["app"] == "sync"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func holds(path string, content []byte) bool {
	held, err := os.ReadFile(path)
	return err == nil && bytes.Equal(held, content)
}

// takeBackFatalConfig is done as a kubelet starts, since no pod outlives the one that failed.
func takeBackFatalConfig() error {
	if mark, err := os.Stat(restartDue); err == nil && time.Since(mark.ModTime()) > trialTime && exists(previousConfig) {
		return errors.Join(os.Rename(nodeConfig, rejectedConfig), os.Rename(previousConfig, nodeConfig), os.Remove(restartDue))
	}
	return nil
}

func (s *syncPod) follow(ctx context.Context, pod *corev1.Pod) error {
	if exists(restartDue) {
		if time.Since(s.started) < provenTime {
			return nil
		}
		if err := errors.Join(os.RemoveAll(restartDue), os.RemoveAll(previousConfig)); err != nil {
			return err
		}
	}
	if pod.UID == s.uid && time.Now().Before(s.nextLook) && !exists(nudge) {
		return nil
	}
	s.uid, s.nextLook = pod.UID, time.Now().Add(retryInterval)
	if err := errors.Join(os.MkdirAll(syncDir, 0o755), os.RemoveAll(nudge), s.trustClusterCA(ctx, pod), s.followGroup(ctx, pod)); err != nil {
		return fmt.Errorf("sync: %s", err.Error())
	}
	s.nextLook = time.Now().Add(lookInterval)
	return nil
}

// trustClusterCA takes the authority from the pod's token, where the script finds it.
func (s *syncPod) trustClusterCA(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		var secret corev1.Secret
		if err := s.api.get(ctx, "/api/v1/namespaces/"+pod.Namespace+"/secrets/"+volume.Secret.SecretName, &secret); err != nil {
			return err
		}
		if authority := secret.Data["ca.crt"]; authority != nil && !holds(clusterAnchor, authority) {
			return errors.Join(os.WriteFile(clusterAnchor, authority, 0o644), exec.CommandContext(ctx, "update-ca-trust", "extract").Run())
		}
	}
	return nil
}

var groupSetting = regexp.MustCompile(`(?m)^BOOTSTRAP_CONFIG_NAME=(.+)$`)

func groupOf(pod *corev1.Pod) (string, error) {
	for _, variable := range pod.Spec.Containers[0].Env {
		if variable.Name == "NODE_SYSCONFIG" {
			settings, _ := os.ReadFile(variable.Value)
			if match := groupSetting.FindSubmatch(settings); match != nil {
				return string(match[1]), nil
			}
		}
	}
	return "", errors.New("NODE_SYSCONFIG names no file with BOOTSTRAP_CONFIG_NAME")
}

// followGroup reads node.kubeconfig anew, as each of the script's calls to oc does.
func (s *syncPod) followGroup(ctx context.Context, pod *corev1.Pod) error {
	group, err := groupOf(pod)
	if err != nil {
		return err
	}
	config, err := loadKubeconfig(s.last("kubeconfig"))
	if err != nil {
		return err
	}
	oc, err := newAPI(config, "")
	if err != nil {
		return err
	}
	defer oc.http.CloseIdleConnections()
	var configMap corev1.ConfigMap
	if err := oc.get(ctx, "/api/v1/namespaces/openshift-node/configmaps/"+group, &configMap); err != nil {
		return err
	}
	wanted := []byte(configMap.Data["node-config.yaml"])
	if !holds(rejectedConfig, wanted) {
		if err := os.RemoveAll(rejectedConfig); err != nil {
			return err
		}
		if !holds(nodeConfig, wanted) {
			if err := s.install(ctx, oc, wanted); err != nil || exists(restartDue) {
				return err
			}
		}
	}
	return oc.patch(ctx, s.nodePath(), object{"metadata": object{"annotations": object{
		"node.openshift.io/md5sum": sumOf(nodeConfig), "shiftctl.io/rejected-md5sum": sumOf(rejectedConfig),
	}}})
}

// sumOf is nil for a missing file, which removes an annotation.
func sumOf(path string) any {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return fmt.Sprintf("%x", md5.Sum(content))
}

// install rejects a configuration that openshift-node-config refuses, and otherwise restarts the kubelet with it.
func (s *syncPod) install(ctx context.Context, oc *api, config []byte) error {
	if err := os.WriteFile(stagedConfig, config, 0o600); err != nil {
		return err
	}
	printed, err := exec.CommandContext(ctx, "openshift-node-config", "--config="+stagedConfig).Output()
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return os.Rename(stagedConfig, rejectedConfig)
	}
	labels := parseFlags(strings.Fields(strings.ReplaceAll(string(printed), "'", ""))).labels()
	if err := oc.patch(ctx, s.nodePath(), object{"metadata": object{"labels": labels}}); err != nil {
		return err
	}
	if previous, err := os.ReadFile(nodeConfig); err == nil {
		if err := os.WriteFile(previousConfig, previous, 0o600); err != nil {
			return err
		}
	}
	if err := errors.Join(os.WriteFile(restartDue, nil, 0o644), os.Rename(stagedConfig, nodeConfig)); err != nil {
		return err
	}
	klog.Info("sync: the configuration has changed; restarting the kubelet")
	s.restartKubelet()
	return nil
}
