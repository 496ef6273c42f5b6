package phases

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	kubeletJoined = stage{"node-join", "kubelet"}
	nodeReady     = stage{"node-join", "node"}
)

const joinTimeout = 10 * time.Minute

func (r *run) nodeJoin() engine.Phase {
	plane := sync.OnceValue(r.watchControlPlane)
	apiSettled := after(controllersHealthy.everywhere())
	if r.command == scaleupCommand {
		apiSettled = append(apiSettled, groupsSeeded.everywhere())
	}
	if r.hasBalancer() {
		apiSettled = append(apiSettled, balancerListens.everywhere())
	}
	return engine.Phase{Name: "node-join", Title: "Node Join", Steps: r.onNodes(func(s *site) []hostStep {
		node := r.joiningNode(s, plane)
		readyNeeds := after(kubeletJoined.on(s), syncCreated.everywhere(), nodeImagePulled.on(s))
		if r.planned.Network.SDN && r.command != scaleupCommand {
			readyNeeds = append(readyNeeds, r.done(sdnCreated))
		}
		return []hostStep{
			{
				stage: kubeletJoined, needs: append(kubeletNeeds(s), apiSettled...), roll: true,
				items: r.workerKubelet, until: r.kubeletServes(s, node),
				objects: func(*site) []engine.Resource { return []engine.Resource{node().Approvals[0], node().Approvals[1]} },
			},
			{
				stage: nodeReady, needs: readyNeeds,
				objects: func(s *site) []engine.Resource {
					return []engine.Resource{resource.Object{API: r.api, Want: render.Node(r.cluster, s.Host), MadeElsewhere: true}}
				},
				until: r.nodeInSync(s, s.NodeGroup, node),
			},
		}
	})}
}

// workerKubelet is empty on a master, whose kubelet has been running since its pods needed it.
func (r *run) workerKubelet(s *site) []resource.Item {
	if s.IsMaster {
		return nil
	}
	return append([]resource.Item{r.bootstrapKubeconfig(render.BootstrapKubeconfig)}, r.runningKubelet(s)...)
}

// joiningNode gives the same node each time, with its two approvals.
func (r *run) joiningNode(s *site, plane func() *diagnose.ControlPlane) func() *diagnose.Node {
	return sync.OnceValue(func() *diagnose.Node { return r.watchNode(s, plane(), r.approvals(s)) })
}

func (r *run) approvals(s *site) []*resource.Approval {
	return []*resource.Approval{r.approval(s, resource.ClientCertificate), r.approval(s, resource.ServingCertificate)}
}

func (r *run) approval(s *site, purpose string) *resource.Approval {
	approval := &resource.Approval{
		API: r.api, Host: s.on, Purpose: purpose, NodeName: s.Facts.NodeName, Hostname: s.Facts.Hostname,
		Bootstrapper: "system:serviceaccount:" + render.InfraNamespace + ":" + bootstrapAccount, CertificatesDir: render.CertificatesDir,
	}
	if r.cluster.Cloud != nil {
		approval.FromCloud = append([]string{s.PublicHostname(), s.PublicIP()}, s.instance.Names...)
	}
	if s.IsMaster {
		approval.Bootstrapper = pki.AdminUser
	}
	return approval
}

func nodeRef(s *site) kube.Ref { return kube.Ref{Kind: "Node", Name: s.Facts.NodeName} }

// nodeIsReady says why the API does not call it so.
func (r *run) nodeIsReady(ctx context.Context, s *site) error {
	var node kube.Node
	if err := r.api.Get(ctx, nodeRef(s), &node); err != nil {
		return err
	}
	return node.Ready()
}

// kubeletServes holds once the API reaches the kubelet, which takes both of its
// certificates. The kubelet asks for the second only when it has the first, so
// the approvals are looked at again all through the wait.
func (r *run) kubeletServes(s *site, node func() *diagnose.Node) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{
		What: "the kubelet to join", Timeout: joinTimeout, Reconverge: true,
		Holds: func(ctx context.Context) error {
			// A new kubelet tells systemd that it has started only once its first request is approved.
			if err := watch.Running(ctx, s.on, r.cluster.Product.NodeUnit()); err != nil {
				return err
			}
			lacking := parallel.Each(parallel.All, node().Approvals, func(_ int, approval *resource.Approval) error {
				if held, err := approval.Held(ctx); !held {
					return cmp.Or(err, fmt.Errorf("the kubelet has no %s certificate", approval.Purpose))
				}
				return nil
			})
			if err := cmp.Or(lacking...); err != nil {
				return err
			}
			_, err := r.api.Fetch(ctx, nodeRef(s).Path("proxy", "healthz"))
			return err
		},
		Diagnose: func(ctx context.Context, _ error) error { return node().Joined(ctx) },
	}
}

func (r *run) nodeInSync(s *site, configMap string, node func() *diagnose.Node) *engine.Condition {
	pod := sync.OnceValue(func() *diagnose.SyncPod {
		return diagnose.NewSyncPod(node(), kube.Ref{Kind: "DaemonSet", Namespace: render.NodeNamespace, Name: "sync"}, configMap, render.SyncRestartPath)
	})
	sdn := r.watchSDN(s, node)
	return &engine.Condition{
		What: "the node to be Ready", Timeout: joinTimeout,
		Holds: func(ctx context.Context) error {
			if err := r.readyAndInSync(ctx, s, configMap); err != nil {
				return err
			}
			return sdn.run(ctx)
		},
		Diagnose: func(ctx context.Context, _ error) error {
			why := pod().Why(ctx)
			if engine.IsFinal(why) || node().Joined(ctx) != nil {
				return why
			}
			return cmp.Or(sdn.run(ctx), why)
		},
	}
}

func (r *run) readyAndInSync(ctx context.Context, s *site, configMap string) error {
	var node kube.Node
	if err := r.api.Get(ctx, nodeRef(s), &node); err != nil {
		return err
	}
	if err := node.Ready(); err != nil {
		return err
	}
	var group struct{ Data map[string]string }
	if err := r.api.Get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: configMap}, &group); err != nil {
		return err
	}
	switch sum := fmt.Sprintf("%x", md5.Sum([]byte(group.Data[render.NodeConfigKey]))); sum {
	case node.Metadata.Annotations[render.SyncAnnotation]:
		// Ready stays so for a while after a kubelet has gone.
		_, err := r.api.Fetch(ctx, nodeRef(s).Path("proxy", "healthz"))
		return err
	case node.Metadata.Annotations[render.RejectedAnnotation]:
		return engine.Final(&engine.Problem{
			Cause: "the kubelet does not run with the new configuration of " + s.NodeGroup + ", and has the old one back",
			Fix:   "Correct the group's edits. `journalctl -u " + r.cluster.Product.NodeUnit() + "` on the host has the kubelet's reason.",
		})
	}
	if err := s.nudgeSyncPod(ctx); err != nil {
		return err
	}
	return errors.New("the sync pod has not yet applied " + configMap)
}

func (s *site) nudgeSyncPod(ctx context.Context) error {
	_, err := s.on.Run(ctx, `[ ! -d "${1%/*}" ] || : > "$1"`, render.SyncNudgePath)
	return err
}

func (r *run) kubeletAnswers(ctx context.Context, s *site) error {
	if err := r.nodeIsReady(ctx, s); err != nil {
		return err
	}
	// Ready stays so for a while after a kubelet has gone.
	_, err := r.api.Fetch(ctx, nodeRef(s).Path("proxy", "healthz"))
	return err
}
