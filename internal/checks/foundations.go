package checks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
)

// foundations are the settings that the data in etcd and the nodes' credentials
// are built on. They are read from master-config.yaml and the pods' manifests alike.
type foundations struct {
	NetworkConfig struct {
		ServiceNetworkCIDR string
		ClusterNetworks    []struct {
			CIDR             string
			HostSubnetLength int
		}
	}
	KubernetesMasterConfig struct{ MasterIP string }
	OAuthConfig            struct{ MasterURL string }
	Spec                   struct {
		Containers []struct{ Name, Image string }
	}
}

const versionOf = "the version of "

// foundationsOf leaves out what is absent or unreadable.
func foundationsOf(content []byte) map[string]string {
	var f foundations
	_ = yaml.Unmarshal(content, &f)
	found := map[string]string{
		"the service network":          f.NetworkConfig.ServiceNetworkCIDR,
		"the master's address":         f.KubernetesMasterConfig.MasterIP,
		"the API's URL, for the nodes": f.OAuthConfig.MasterURL,
	}
	if networks := f.NetworkConfig.ClusterNetworks; len(networks) > 0 {
		found["the pod network"] = fmt.Sprintf("%s with %d bits a node", networks[0].CIDR, networks[0].HostSubnetLength)
	}
	if containers := f.Spec.Containers; len(containers) > 0 {
		// The registry may change, as it does on a move to a mirror.
		found[versionOf+containers[0].Name] = containers[0].Image[strings.LastIndex(containers[0].Image, ":")+1:]
	}
	return found
}

// SameFoundations refuses an inventory that changes a foundation. One that
// follows a change made by hand, or leaves it alone, is accepted.
func SameFoundations(ctx context.Context, master Subject) error {
	paths := []string{render.MasterConfigPath, render.APIPodPath, render.EtcdPodPath}
	rendered := [][]byte{render.MasterConfig(master.Cluster, master.Host), render.APIPod(master.Cluster), render.EtcdPod(master.Cluster, master.Host)}
	live, baselines, err := master.On.ReadWithBaselines(ctx, paths...)
	if err != nil {
		return err
	}
	var problems []error
	for i := range paths {
		now, applied, wanted := foundationsOf(live[i]), foundationsOf(baselines[i]), foundationsOf(rendered[i])
		for _, what := range slices.Sorted(maps.Keys(wanted)) {
			isVersion := strings.HasPrefix(what, versionOf)
			if now[what] == "" || wanted[what] == now[what] || wanted[what] == applied[what] || isVersion && master.Upgrades {
				continue
			}
			problem := &engine.Problem{
				Host: master.Host.Name, Cause: fmt.Sprintf("%s would change from %s to %s, which an install cannot do to an existing cluster", what, now[what], wanted[what]),
				Fix: "Go back to " + now[what] + ".",
			}
			if master.Adopts {
				problem.Cause = fmt.Sprintf("%s is %s in the cluster and %s in the inventory", what, now[what], wanted[what])
				problem.Fix = "Have the inventory say " + now[what] + " before the cluster is adopted."
			} else if isVersion {
				problem.Fix += " `shiftctl upgrade` takes a cluster to a later version."
			}
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}
