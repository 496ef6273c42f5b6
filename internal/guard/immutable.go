package guard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
)

// immutableFields are the settings that the data in etcd and the nodes' credentials
// are built on. They are read from master-config.yaml and the pods' manifests alike.
type immutableFields struct {
	masterconfig.Fields
	Spec struct {
		Containers []struct{ Name, Image string }
	}
}

// immutableSetting names a setting for messages.
type immutableSetting struct {
	what      string
	isVersion bool
}

// immutableSettingsOf leaves out what is absent or unreadable.
func immutableSettingsOf(content []byte) map[immutableSetting]string {
	var f immutableFields
	_ = yaml.Unmarshal(content, &f)
	found := map[immutableSetting]string{
		{what: "the service network"}:  f.NetworkConfig.ServiceNetworkCIDR,
		{what: "the master's address"}: f.KubernetesMasterConfig.MasterIP,
		{what: "the internal API URL"}: f.OAuthConfig.MasterURL,
	}
	if networks := f.NetworkConfig.ClusterNetworks; len(networks) > 0 {
		found[immutableSetting{what: "the pod network"}] = fmt.Sprintf("%s with %d bits per node", networks[0].CIDR, networks[0].HostSubnetLength)
	}
	if containers := f.Spec.Containers; len(containers) > 0 {
		// The registry may change, as it does on a move to a mirror.
		found[immutableSetting{"the version of " + containers[0].Name, true}] = containers[0].Image[strings.LastIndex(containers[0].Image, ":")+
			1:]
	}
	return found
}

// Tolerance says how an inventory is compared with a cluster that exists.
type Tolerance int

const (
	// Strict lets nothing change that a cluster is built on.
	Strict Tolerance = iota
	// MayChangeVersion is Strict, except for the versions.
	MayChangeVersion
	// AsFound is for a cluster that is taken as it is, and so has no baselines yet.
	AsFound
)

// SameImmutableSettings refuses an inventory that changes a foundation. One that
// follows a change made by hand, or leaves it alone, is accepted.
func SameImmutableSettings(ctx context.Context, master preflight.Subject, tolerance Tolerance) error {
	paths := []string{layout.MasterConfigPath, layout.APIPodPath, layout.EtcdPodPath}
	rendered := [][]byte{
		render.MasterConfig(master.Cluster, master.Host), render.APIPod(master.Cluster), render.EtcdPod(master.Cluster, master.Host),
	}
	live, baselines, err := master.Exec.ReadWithBaselines(ctx, paths...)
	if err != nil {
		return err
	}
	var problems []error
	for i := range paths {
		now := immutableSettingsOf(live[i])
		applied := immutableSettingsOf(baselines[i])
		wanted := immutableSettingsOf(rendered[i])
		for _, key := range slices.SortedFunc(maps.Keys(wanted), func(a, b immutableSetting) int { return strings.Compare(a.what, b.what) }) {
			if now[key] == "" || wanted[key] == now[key] || wanted[key] == applied[key] || key.isVersion && tolerance == MayChangeVersion {
				continue
			}
			problem := &engine.Problem{
				Host:  master.Host.Name,
				Cause: fmt.Sprintf("%s would change from %s to %s, which install cannot do on an existing cluster", key.what, now[key], wanted[key]),
				Fix:   "Set the inventory back to " + now[key] + ".",
			}
			if tolerance == AsFound {
				problem.Cause = fmt.Sprintf("%s is %s in the cluster and %s in the inventory", key.what, now[key], wanted[key])
				problem.Fix = "Set the inventory to " + now[key] + " before you adopt the cluster."
			} else if key.isVersion {
				problem.Fix += " To move to a newer version, run `shiftctl upgrade`."
			}
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}
