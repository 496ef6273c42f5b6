package health

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/smoketest"
)

// NodeTimeout is how long a node may take to join, or to become Ready.
const NodeTimeout = 10 * time.Minute

// Node watches a host's kubelet.
type Node struct {
	host *session.Host
	// Watch is the node as the diagnosis knows it.
	Watch *diagnose.Node
}

// WatchNode describes a node whose kubelet has its certificates.
func WatchNode(h *session.Host, plane *diagnose.ControlPlane) Node {
	c := h.Live.Cluster
	return Node{h, &diagnose.Node{
		Host: h.Exec, Runtime: h.Exec.Runtime().Unit, Kubelet: h.Kubelet().Unit, Name: h.Facts.NodeName,
		APIAddress: session.HostPort(c.APIHost(), c.Master.APIPort), Port: strconv.Itoa(cluster.KubeletPort),
		ByAddress: !c.Master.DialsNodesByName(), NetworkDir: "/etc/cni/net.d", API: h.Live.API, ControlPlane: plane,
	}}
}

// WatchJoiningNode describes a node whose kubelet may ask for certificates.
func WatchJoiningNode(h *session.Host, plane *diagnose.ControlPlane) Node {
	n := WatchNode(h, plane)
	n.Watch.Approvals = []*api.CSRApproval{Approval(h, api.ClientCertificate), Approval(h, api.ServingCertificate)}
	return n
}

// Approval returns the approval of a kubelet's CSRs for one purpose.
func Approval(h *session.Host, purpose string) *api.CSRApproval {
	approval := &api.CSRApproval{
		API: h.Live.API, Host: h.Exec, Purpose: purpose, NodeName: h.Facts.NodeName, Hostname: h.Facts.Hostname,
		Bootstrapper: "system:serviceaccount:" + layout.InfraNamespace + ":" + layout.BootstrapAccount, CertificatesDir: layout.CertificatesDir,
	}
	if h.Live.Cluster.Cloud != nil {
		approval.FromCloud = append([]string{h.PublicHostname(), h.PublicIP()}, h.Instance.Names...)
	}
	if h.IsMaster {
		approval.Bootstrapper = pki.AdminUser
	}
	return approval
}

// Approvals returns the CSR approvals of a joining node as resources.
func (n Node) Approvals() (resources []engine.Resource) {
	for _, approval := range n.Watch.Approvals {
		resources = append(resources, approval)
	}
	return resources
}

// Joining returns what brings a kubelet its certificates: the approvals, and on a master the repair of an abandoned bootstrap.
func (n Node) Joining() []engine.Resource {
	h := n.host
	if !h.IsMaster {
		return n.Approvals()
	}
	return append(n.Approvals(), resource.KubeletBootstrap{
		Host: h.Exec, Unit: h.Kubelet().Unit, Current: layout.CertificatesDir + "/kubelet-client-current.pem", Disruptive: h.Found.IsNode(),
	})
}

// Joined waits until the API reaches the kubelet, which takes both of its certificates. The kubelet asks for the
// second only when it has the first, so the part's resources, with the approvals, are looked at all through the wait.
func (n Node) Joined() *engine.Condition {
	var watch resource.UnitWatch
	h := n.host
	return &engine.Condition{
		What: "the kubelet to join", Timeout: NodeTimeout, Reconverge: true,
		Check: func(ctx context.Context) error {
			// A new kubelet tells systemd that it has started only once its first CSR is approved.
			if err := watch.Running(ctx, h.Exec, h.Kubelet().Unit); err != nil {
				return err
			}
			lacking := parallel.Each(parallel.All, n.Watch.Approvals, func(_ int, approval *api.CSRApproval) error {
				if held, err := approval.Held(ctx); !held {
					return cmp.Or(err, fmt.Errorf("the kubelet has no %s certificate", approval.Purpose))
				}
				return nil
			})
			if err := cmp.Or(lacking...); err != nil {
				return err
			}
			return pingKubelet(ctx, h)
		},
		Diagnose: func(ctx context.Context, _ error) error { return n.Watch.Joined(ctx) },
	}
}

// NodeServes waits for a node that has joined to be Ready, with its network pods.
func NodeServes(h *session.Host) *engine.Condition {
	var watch resource.UnitWatch
	n := WatchNode(h, WatchControlPlane(h.Live))
	sdnRuns := n.sdn()
	return &engine.Condition{
		What: "the node to be Ready", Timeout: NodeTimeout,
		Check: func(ctx context.Context) error {
			if err := watch.Running(ctx, h.Exec, h.Kubelet().Unit); err != nil {
				return err
			}
			if err := KubeletAnswers(ctx, h); err != nil {
				return err
			}
			return sdnRuns(ctx)
		},
		Diagnose: func(ctx context.Context, _ error) error { return n.Watch.Ready(ctx) },
	}
}

// InSync waits for the node to be Ready with the configuration in a ConfigMap, and with its network pods.
func (n Node) InSync(configMap string) *engine.Condition {
	syncPod := diagnose.NewSyncPod(n.Watch, kube.Ref{Kind: "DaemonSet", Namespace: layout.NodeNamespace, Name: "sync"}, configMap,
		layout.SyncRestartPath)
	sdnRuns := n.sdn()
	return &engine.Condition{
		What: "the node to be Ready", Timeout: NodeTimeout,
		Check: func(ctx context.Context) error {
			if err := runsWith(ctx, n.host, configMap); err != nil {
				return err
			}
			return sdnRuns(ctx)
		},
		Diagnose: func(ctx context.Context, _ error) error {
			why := syncPod.Why(ctx)
			if engine.IsPermanent(why) || n.Watch.Joined(ctx) != nil {
				return why
			}
			return cmp.Or(sdnRuns(ctx), why)
		},
	}
}

func runsWith(ctx context.Context, h *session.Host, configMap string) error {
	var node kube.Node
	if err := h.Live.API.Get(ctx, h.NodeRef(), &node); err != nil {
		return err
	}
	if err := node.Ready(); err != nil {
		return err
	}
	var group struct{ Data map[string]string }
	if err := h.Live.API.Get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: configMap}, &group); err != nil {
		return err
	}
	switch sum := fmt.Sprintf("%x", md5.Sum([]byte(group.Data[layout.NodeConfigKey]))); sum {
	case node.Metadata.Annotations[render.SyncAnnotation]:
		return pingKubelet(ctx, h)
	case node.Metadata.Annotations[render.RejectedAnnotation]:
		return engine.Permanent(&engine.Problem{
			Cause: "the kubelet failed with the new configuration of " + h.NodeGroup + ", so the old configuration was restored",
			Fix: "Correct the node group's edits in openshift_node_groups. `journalctl -u " +
				h.Kubelet().Unit + "` on the host shows the kubelet's error.",
		})
	}
	if err := NudgeSyncPod(ctx, h); err != nil {
		return err
	}
	return errors.New("the sync pod has not yet applied " + configMap)
}

// NudgeSyncPod has a node's sync pod look at its ConfigMap at once.
func NudgeSyncPod(ctx context.Context, h *session.Host) error {
	_, err := h.Exec.Run(ctx, `[ ! -d "${1%/*}" ] || : > "$1"`, layout.SyncNudgePath)
	return err
}

// sdn returns a check of the node's openshift-sdn pods, which holds where the cluster has none.
func (n Node) sdn() func(context.Context) error {
	var all []*diagnose.Pods
	if c := n.host.Live.Cluster; c.Network.SDN {
		for _, name := range render.SDNDaemonSets(c) {
			all = append(all, &diagnose.Pods{
				API: n.Watch.API, ControlPlane: n.Watch.ControlPlane,
				Owner:    kube.Ref{Kind: "DaemonSet", Namespace: layout.SDNNamespace, Name: name},
				Selector: kube.PodSelector{Namespace: layout.SDNNamespace, Labels: "app=" + name, NodeName: n.Watch.Name},
			})
		}
	}
	return func(ctx context.Context) error {
		for _, pods := range all {
			if _, err := pods.Running(ctx); err != nil {
				return fmt.Errorf("%s: %w", pods.Owner, err)
			}
		}
		return nil
	}
}

// RunsAPod waits for a test pod on the node. Without an image it takes one that runs there.
func (n Node) RunsAPod(image string) *engine.Condition {
	pod := &smoketest.Pod{Image: image, Node: n.Watch}
	return &engine.Condition{What: "a pod to run", Timeout: 5 * time.Minute, Check: pod.Check, Diagnose: pod.Diagnose, Cleanup: pod.Cleanup}
}

// NodeIsReady returns why the API does not call a node Ready.
func NodeIsReady(ctx context.Context, h *session.Host) error {
	var node kube.Node
	if err := h.Live.API.Get(ctx, h.NodeRef(), &node); err != nil {
		return err
	}
	return node.Ready()
}

// KubeletAnswers returns nil if a node is Ready and the API reaches its kubelet.
func KubeletAnswers(ctx context.Context, h *session.Host) error {
	if err := NodeIsReady(ctx, h); err != nil {
		return err
	}
	return pingKubelet(ctx, h)
}

// pingKubelet is needed because a Node stays Ready for a while after its kubelet has gone.
func pingKubelet(ctx context.Context, h *session.Host) error {
	_, err := h.Live.API.Fetch(ctx, h.NodeRef().Path("proxy", "healthz"))
	return err
}
