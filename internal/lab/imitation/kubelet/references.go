package kubelet

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// source is a secret or a ConfigMap that a pod names, with the keys that it asks for.
type source struct {
	collection, name string
	keys             []string
	optional         *bool
}

func (b *boundPods) lacks(ctx context.Context, pod *corev1.Pod, s source) error {
	if s.optional != nil && *s.optional {
		return nil
	}
	var found struct{ Data, BinaryData map[string]any }
	if err := b.api.get(ctx, "/api/v1/namespaces/"+pod.Namespace+"/"+s.collection+"/"+s.name, &found); err != nil {
		return err
	}
	for _, key := range s.keys {
		if found.Data[key] == nil && found.BinaryData[key] == nil {
			return fmt.Errorf("couldn't find key %s in %s %s/%s", key, s.collection, pod.Namespace, s.name)
		}
	}
	return nil
}

func keysOf(items []corev1.KeyToPath) (keys []string) {
	for _, item := range items {
		keys = append(keys, item.Key)
	}
	return keys
}

// unmountable says which volume a kubelet would wait for.
func (b *boundPods) unmountable(ctx context.Context, pod *corev1.Pod) error {
	for _, volume := range pod.Spec.Volumes {
		var err error
		switch {
		case volume.Secret != nil:
			err = b.lacks(ctx, pod, source{"secrets", volume.Secret.SecretName, keysOf(volume.Secret.Items), volume.Secret.Optional})
		case volume.ConfigMap != nil:
			err = b.lacks(ctx, pod, source{"configmaps", volume.ConfigMap.Name, keysOf(volume.ConfigMap.Items), volume.ConfigMap.Optional})
		}
		if err != nil {
			return fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)
		}
	}
	return nil
}

// unconfigurable says which value of a container's environment cannot be had.
func (b *boundPods) unconfigurable(ctx context.Context, pod *corev1.Pod, container corev1.Container) error {
	for _, variable := range container.Env {
		var err error
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			err = b.lacks(ctx, pod, source{"secrets", from.SecretKeyRef.Name, []string{from.SecretKeyRef.Key}, from.SecretKeyRef.Optional})
		case from.ConfigMapKeyRef != nil:
			err = b.lacks(ctx, pod, source{"configmaps", from.ConfigMapKeyRef.Name, []string{from.ConfigMapKeyRef.Key}, from.ConfigMapKeyRef.Optional})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
