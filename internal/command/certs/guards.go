package certs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// requireAsInventoried refuses hosts that are not what the inventory says, in the ways that the steps rely on.
func requireAsInventoried(_ context.Context, l *session.Live) error {
	if !l.HasAPIPod() {
		return &engine.Problem{Cause: "the masters have no control plane", Fix: "Check that this is the cluster's inventory."}
	}
	return l.ForEach(joinedHosts(l), func(h *session.Host) error {
		refuse := func(cause, fix string) error { return &engine.Problem{Cause: cause, Fix: fix} }
		unit, port := h.Kubelet().Unit, l.Cluster.Master.APIPort
		switch {
		case h.IsMaster && !h.Found.HasAPIPod, h.IsEtcd && !h.Found.HasEtcdData:
			return refuse("it has not been set up as the master or member that the inventory says",
				"Take it out of those groups, and their new_* ones, until it has.")
		case h.IsMaster && h.IsEtcd && !h.Found.HasEtcdPod:
			return refuse("its etcd member is not a static pod, as 3.11 has it on a master", "Finish the upgrade to 3.11 first.")
		case h.Found.IsNode() && !slices.Contains(h.Found.NodeUnits, unit):
			return refuse(fmt.Sprintf("its kubelet is %s, and by the inventory %s", h.Found.NodeUnits[0], unit),
				"Correct openshift_deployment_type.")
		case h.MasterConfig != nil && h.MasterConfig.Running().APIPort != port:
			return refuse(fmt.Sprintf("its API has the port %d, and by the inventory %d", h.MasterConfig.Running().APIPort, port),
				"Correct openshift_master_api_port.")
		default:
			return nil
		}
	})
}

// clockMargin is well within the hour by which certificates are backdated.
const clockMargin = 30 * time.Minute

// checkClocks keeps the run from handing out certificates that are not valid where they land.
func checkClocks(ctx context.Context, l *session.Live) error {
	return l.ForEach(joinedHosts(l), func(h *session.Host) error {
		out, err := h.Exec.Run(ctx, "date +%s")
		seconds, unreadable := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
		if err := cmp.Or(err, unreadable); err != nil {
			return err
		}
		if there := time.Unix(seconds, 0).UTC(); time.Since(there).Abs() > clockMargin {
			return &engine.Problem{
				Cause: fmt.Sprintf("its clock says %s UTC, and the bastion's %s", there.Format(time.DateTime), time.Now().UTC().Format(time.DateTime)),
				Fix:   "Set the one that is wrong. Expired certificates are renewed without setting any clock back.",
			}
		}
		return nil
	})
}

// refuseLeftExpired keeps a run from restarting servers that it would leave with an expired certificate.
func (w *renewer) refuseLeftExpired(ctx context.Context, l *session.Live) error {
	causes := map[string]*engine.Problem{}
	for _, h := range l.ControlPlane {
		places, err := certificatesOn(ctx, h)
		if err != nil {
			return err
		}
		for _, place := range places {
			if problem := w.leftExpired(h, place); problem != nil {
				causes[problem.Cause] = problem
			}
		}
	}
	var problems []error
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		problems = append(problems, causes[cause])
	}
	return errors.Join(problems...)
}

func (w *renewer) leftExpired(h *session.Host, place expiry.Place) *engine.Problem {
	text := place.Text
	var err error
	if w.renews(h, place) {
		text, err = w.renewal.Rewrite(text, w.scope(h, place.Path, pki.OldDropped))
	}
	// No server reads an account's own kubeconfig.
	served := !place.Unused && place.Part != expiry.Named && !strings.HasSuffix(place.Path, "/.kube/config")
	for _, ca := range w.renewal.Lapsed(text) {
		if err != nil || !served || ca != pki.OfCluster && ca != pki.OfEtcd {
			continue
		}
		if err = w.renewal.Obstacle(ca); err == nil {
			return &engine.Problem{
				Cause: fmt.Sprintf("the certificates of the part %s have expired too", place.Part), Fix: "Add it to --only, or leave that out.",
			}
		}
	}
	if err == nil {
		return nil
	}
	problem := engine.Problems(session.AsProblems(err))[0]
	if w.rotation != nil {
		problem.Fix = "Add that CA to --ca, or leave --ca out to replace them all."
	}
	return &problem
}
