package discovery

import (
	"context"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
)

type claimSpec struct {
	AccessModes                  []string
	StorageClassName, VolumeName string
	Resources                    struct{ Requests struct{ Storage string } }
}

func (d *discoverer) claim(ctx context.Context, namespace, name string) (claimSpec, error) {
	var live struct{ Spec claimSpec }
	_, err := d.get(ctx, kube.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}, &live)
	return live.Spec, err
}

const registryStorage = "openshift_hosted_registry_storage_"

// registryStorage names none for an emptyDir: naming that would allow its pod, and so its images, to be replaced.
func (d *discoverer) registryStorage(ctx context.Context, section *draft.Section) error {
	var registry workload
	if exists, err := d.get(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: layout.RegistryNamespace, Name: layout.RegistryName},
		&registry); !exists {
		return err
	}
	for _, volume := range registry.Spec.Template.Spec.Volumes {
		if volume.Secret != nil && volume.Secret.SecretName == render.RegistryConfigSecret {
			return d.bucket(ctx, section)
		}
	}
	name, isUsual := strings.CutSuffix(registry.claim(), "-claim")
	switch {
	case registry.claim() == "":
		section.Note("The registry keeps its images in its pod. docs/guides/network-router-registry.md says how to move them to a disk.")
		return nil
	case name == "registry-node":
		return nil
	case !isUsual:
		section.Note("The registry's claim, %s, has a name that no variable gives. An adoption keeps it.", registry.claim())
		return nil
	}
	claim, err := d.claim(ctx, layout.RegistryNamespace, registry.claim())
	var volume struct {
		Spec struct {
			NFS      *struct{ Server, Path string }
			HostPath *struct{ Path string }
		}
	}
	if err == nil && claim.VolumeName == name+"-volume" {
		_, err = d.get(ctx, kube.Ref{Kind: "PersistentVolume", Name: claim.VolumeName}, &volume)
	}
	switch source := volume.Spec; {
	case source.NFS != nil && path.Base(source.NFS.Path) == name:
		section.Set(registryStorage+"kind", "nfs")
		section.Set(registryStorage+"host", source.NFS.Server)
		section.Set(registryStorage+"nfs_directory", path.Dir(source.NFS.Path))
	case source.HostPath != nil:
		section.Set(registryStorage+"kind", "hostpath")
		section.Set(registryStorage+"hostpath_path", source.HostPath.Path)
	default:
		// That asks for the claim alone, which exists.
		section.Set(registryStorage+"kind", "dynamic")
		section.Set(registryStorage+"storageclass", claim.StorageClassName)
	}
	section.Set(registryStorage+"volume_name", name)
	section.Set(registryStorage+"volume_size", claim.Resources.Requests.Storage)
	section.Set(registryStorage+"access_modes", claim.AccessModes)
	return err
}

func (d *discoverer) bucket(ctx context.Context, section *draft.Section) error {
	var secret struct{ Data map[string][]byte }
	_, err := d.get(ctx, kube.Ref{Kind: "Secret", Namespace: layout.RegistryNamespace, Name: render.RegistryConfigSecret}, &secret)
	var config struct{ Storage map[string]map[string]any }
	_ = yaml.Unmarshal(secret.Data["config.yml"], &config) // Without a driver there is the note.
	settings := cluster.MatchingBucket(config.Storage)
	if section.Add(settings); len(settings) == 0 {
		section.Note("The registry has a configuration of its own in the secret %s. An adoption keeps it.", render.RegistryConfigSecret)
	}
	return err
}

// members lists the workloads of one store, with the claim of the first, and the prefix of that claim's numbered name.
func (d *discoverer) members(ctx context.Context, of kube.Ref, labels string) (all []workload, claim claimSpec, prefix string, _ error) {
	var list kube.List[workload]
	if err := d.API.List(ctx, of, labels, &list); err != nil && !kube.IsNotFound(err) {
		return nil, claim, "", err
	}
	all = slices.SortedFunc(slices.Values(list.Items), func(a, b workload) int { return strings.Compare(a.claim(), b.claim()) })
	if len(all) == 0 || all[0].claim() == "" {
		return all, claim, "", nil
	}
	claim, err := d.claim(ctx, of.Namespace, all[0].claim())
	return all, claim, strings.TrimSuffix(strings.TrimRight(all[0].claim(), "0123456789"), "-"), err
}

// cassandra names no storage for an emptyDir, which would accept the loss of its data. The draft then leaves the add-on out, and says why.
func (d *discoverer) cassandra(ctx context.Context, section *draft.Section) error {
	const prefix = "openshift_metrics_cassandra_"
	members, claim, claims, err := d.members(ctx, kube.Ref{Kind: "ReplicationController", Namespace: layout.InfraNamespace},
		"type=hawkular-cassandra")
	if section.Set("openshift_metrics_heapster_standalone", len(members) == 0); len(members) == 0 {
		return err
	}
	section.Set(prefix+"replicas", len(members))
	section.Set(prefix+"image", members[0].image(0))
	section.Set(prefix+"nodeselector", members[0].selector())
	if claims != "" {
		section.Set(prefix+"storage_type", "pv")
	}
	section.Set(prefix+"pvc_prefix", claims)
	section.Set(prefix+"pvc_size", claim.Resources.Requests.Storage)
	section.Set(prefix+"pvc_storage_class_name", claim.StorageClassName)
	return err
}

// elasticsearch treats an emptyDir as cassandra does.
func (d *discoverer) elasticsearch(ctx context.Context, section *draft.Section) error {
	for _, store := range [][2]string{{"es", "openshift_logging_es_"}, {"es-ops", "openshift_logging_es_ops_"}} {
		members, claim, claims, err := d.members(ctx, kube.Ref{Kind: "DeploymentConfig", Namespace: logging.Namespace}, "component="+store[0])
		if err != nil || len(members) == 0 {
			return err
		}
		prefix := store[1]
		section.Set(prefix+"cluster_size", len(members))
		section.Set(prefix+"nodeselector", members[0].selector())
		section.Set(prefix+"memory_limit", members[0].Spec.Template.Spec.Containers[0].Resources.Limits["memory"])
		section.Set(prefix+"pvc_prefix", claims)
		section.Set(prefix+"pvc_size", claim.Resources.Requests.Storage)
		section.Set(prefix+"pvc_storage_class_name", claim.StorageClassName)
		section.Set("openshift_logging_elasticsearch_image", members[0].image(0))
		section.Set("openshift_logging_elasticsearch_proxy_image", members[0].image(1))
	}
	return nil
}
