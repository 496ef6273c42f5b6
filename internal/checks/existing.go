package checks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/render"
)

// The checks here refuse what a cluster that exists would not survive.

// KeepsItsBalancer refuses to replace the configuration of a haproxy that serves something else.
func KeepsItsBalancer(host facts.Report, overwrite bool) error {
	if !host.HaproxyRunning || host.IsBalancer && host.Managed || overwrite {
		return nil
	}
	return &engine.Problem{
		Cause: "haproxy runs with a configuration that shiftctl did not write", Class: engine.Conflict,
		Fix: "If openshift-ansible wrote it, run `shiftctl adopt`. Otherwise take the host out of [lb] to keep it as an outside balancer, or have " + render.BalancerConfigPath + " replaced with --overwrite.",
	}
}

// KeepsItsKindOfMember refuses to run a pod and a service on the same data.
func KeepsItsKindOfMember(h *cluster.Host, found facts.Report) error {
	problem := &engine.Problem{Host: h.Name, Fix: "Keep its roles as they were, or take it out with `shiftctl remove` and add it in the new ones."}
	switch {
	case h.IsMaster && (found.EtcdRunning || found.EtcdEnabled):
		problem.Cause = "its etcd is a service, and on a master it would be a pod"
	case !h.IsMaster && found.HasEtcdPod:
		problem.Cause = "its etcd is a pod, and on a host that is no master it would be a service"
	default:
		return nil
	}
	return problem
}

// KeepsItsFirewall refuses to start a firewall under a running node, which
// would drop the rules of docker and the pod network.
func KeepsItsFirewall(wanted cluster.FirewallKind, host facts.Report) error {
	if wanted == cluster.NoFirewall || !host.IsNode() || !host.DockerRunning || host.Firewall == wanted {
		return nil
	}
	return &engine.Problem{
		Cause: fmt.Sprintf("it is a running node, and starting %s on it would cut off its pods", wanted),
		Fix:   fmt.Sprintf("Keep the inventory's firewall settings as they were, or drain the node, start %s and restart docker.", wanted),
	}
}

// KeepsItsPeers refuses an inventory that lacks masters or members which the
// cluster has, as after a scaleup: an install would drop them from every list.
func KeepsItsPeers(ctx context.Context, master Subject) error {
	content, err := master.On.ReadBaseline(ctx, render.MasterConfigPath)
	if content == nil && err == nil && master.Adopts {
		content, err = master.On.ReadFile(ctx, render.MasterConfigPath)
	}
	applied, unreadable := render.ParseLiveConfig(content)
	if unreadable != nil {
		return err
	}
	const fix = "Move the hosts that have been added from their new_ groups to the ordinary ones. Take out one that is lost with `shiftctl remove HOST --dead`."
	var problems []error
	if listed := len(master.Cluster.Masters()); applied.MasterCount() > listed {
		problems = append(problems, refusal(fix, "the cluster has %d masters, and [masters] lists %d", applied.MasterCount(), listed))
	}
	for _, name := range applied.EtcdHosts() {
		if !slices.ContainsFunc(master.Cluster.EtcdMembers(), func(h *cluster.Host) bool { return h.Facts.Hostname == name }) {
			problems = append(problems, refusal(fix, "the cluster has the etcd member %s, and [etcd] does not list it", name))
		}
	}
	return errors.Join(problems...)
}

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
	var problems []error
	for _, file := range []struct {
		path   string
		wanted []byte
	}{
		{render.MasterConfigPath, render.MasterConfig(master.Cluster, master.Host)},
		{render.APIPodPath, render.APIPod(master.Cluster)},
		{render.EtcdPodPath, render.EtcdPod(master.Cluster, master.Host)},
	} {
		live, err := master.On.ReadFile(ctx, file.path)
		if err != nil {
			return err
		}
		baseline, err := master.On.ReadBaseline(ctx, file.path)
		if err != nil {
			return err
		}
		now, applied, wanted := foundationsOf(live), foundationsOf(baseline), foundationsOf(file.wanted)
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
