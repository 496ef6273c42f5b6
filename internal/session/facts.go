package session

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
)

func (h *Host) gatherFacts(ctx context.Context) (err error) {
	h.Found, err = facts.Gather(ctx, h.Exec, h.Link().LoginUser())
	// Containers are looked for where the kubelet puts them, unless the run sets the host up by the inventory.
	if h.Found.KubeletConfigured && !h.Live.InstallsOn(&h.HostSpec) {
		h.Exec.UsesCRIO = h.Found.KubeletUsesCRIO
	}
	h.Exec.ForgetBaseline = !h.Found.IsNode() && !h.Found.HasEtcdData && !h.Found.IsBalancer && !h.Found.HasExports
	if err != nil || !h.IsNode {
		return err
	}
	return errors.Join(h.askCloud(ctx), h.findNFSSource(ctx))
}

// askCloud gives a node the name that its kubelet will take.
func (h *Host) askCloud(ctx context.Context) (err error) {
	cloud := h.Live.Cluster.Cloud
	if cloud == nil {
		return nil
	}
	h.Instance, err = facts.AskCloud(ctx, h.Exec, cloud.Kind)
	name := h.Instance.NodeName
	if err == nil && name == "" && (cloud.Kind == "aws" || cloud.Kind == "openstack") && !h.Found.IsNode() {
		h.Notify("the cloud metadata service did not return the instance name; make sure that it is " + h.Found.NodeName)
	}
	if err != nil || name == "" || name == h.Found.NodeName {
		return err
	}
	if h.Found.KubeletRunning && !h.Found.KubeletUsesCloud {
		return &engine.Problem{
			Cause: "enabling the cloud provider would rename the node " + h.Found.NodeName + " to " +
				name + ", and it would lose its pods and certificates",
			Fix: "Remove the cloud provider from the inventory, or rename the cloud instance to the node's name.",
		}
	}
	// openshift-sdn has no setting for the node's name.
	if h.Live.Cluster.Network.SDN && !h.Found.IsNode() && h.Live.InstallsOn(&h.HostSpec) {
		return &engine.Problem{
			Cause: "the cloud provider names this node " + name + ", but openshift-sdn would look for " + h.Found.NodeName,
			Fix:   "Run `hostnamectl set-hostname " + name + "` on the host, and set preserve_hostname: true in cloud-init.",
		}
	}
	h.Instance.Names = append(h.Instance.Names, h.Found.NodeName)
	h.Found.NodeName = name
	return nil
}

// findNFSSource allows for a node that reaches the server over a storage network, and not from its usual address.
func (h *Host) findNFSSource(ctx context.Context) (err error) {
	if spec := h.Live.Spec; len(spec.Exports) > 0 {
		servers := spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.IsNFS })
		h.NFSSource, err = facts.SourceAddress(ctx, h.Exec, servers[0].Name)
	}
	return err
}
