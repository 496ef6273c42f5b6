package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

const deployerLabel = "openshift.io/deployer-pod-for.name"

// deploy does a deployer pod's work with that pod's own account: it scales the
// older controllers down and the new one up. It reports whether the new pods are ready.
func (b *boundPods) deploy(ctx context.Context, pod *corev1.Pod) (done bool, err error) {
	as, err := b.accountOf(ctx, pod)
	if err != nil {
		return false, err
	}
	defer as.http.CloseIdleConnections()
	collection := "/api/v1/namespaces/" + pod.Namespace + "/replicationcontrollers"
	var own corev1.ReplicationController
	if err := as.get(ctx, collection+"/"+pod.Labels[deployerLabel], &own); err != nil {
		return false, err
	}
	const configLabel = "openshift.io/deployment-config.name"
	var all corev1.ReplicationControllerList
	if err := as.get(ctx, collection+"?labelSelector="+configLabel+"%3D"+own.Labels[configLabel], &all); err != nil {
		return false, err
	}
	desired, _ := strconv.Atoi(own.Annotations["kubectl.kubernetes.io/desired-replicas"])
	for _, controller := range all.Items {
		replicas := 0
		if controller.Name == own.Name {
			replicas = desired
		}
		if int(*controller.Spec.Replicas) == replicas {
			continue
		}
		scale := object{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": object{"name": controller.Name, "namespace": pod.Namespace}, "spec": object{"replicas": replicas}}
		if err := as.do(ctx, http.MethodPut, collection+"/"+controller.Name+"/scale", scale, nil); err != nil {
			return false, err
		}
	}
	return int(own.Status.ReadyReplicas) == desired, nil
}

func (b *boundPods) accountOf(ctx context.Context, pod *corev1.Pod) (*api, error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		var secret corev1.Secret
		if err := b.api.get(ctx, "/api/v1/namespaces/"+pod.Namespace+"/secrets/"+volume.Secret.SecretName, &secret); err != nil {
			return nil, err
		}
		if secret.Type == corev1.SecretTypeServiceAccountToken {
			trust := &tls.Config{RootCAs: b.api.http.Transport.(*http.Transport).TLSClientConfig.RootCAs}
			return &api{b.api.server, string(secret.Data["token"]), &http.Client{Transport: &http.Transport{TLSClientConfig: trust}, Timeout: b.api.http.Timeout}}, nil
		}
	}
	return nil, errors.New("it has no service account token")
}
