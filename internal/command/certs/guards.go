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
		return &engine.Problem{Cause: "no control plane is installed on the masters", Fix: "Check that this is the cluster's inventory."}
	}
	return l.ForEach(joinedHosts(l), func(h *session.Host) error {
		refuse := func(cause, fix string) error { return &engine.Problem{Cause: cause, Fix: fix} }
		unit, port := h.Kubelet().Unit, l.Cluster.Master.APIPort
		switch {
		case h.IsMaster && !h.Found.HasAPIPod, h.IsEtcd && !h.Found.HasEtcdData:
			return refuse("the inventory lists this host as a master or etcd member, but it is not installed as one",
				"Remove it from [masters], [etcd] and their new_* groups until it is installed.")
		case h.IsMaster && h.IsEtcd && !h.Found.HasEtcdPod:
			return refuse("etcd on this master does not run as a static pod, as it must in 3.11", "Finish the upgrade to 3.11 first.")
		case h.Found.IsNode() && !slices.Contains(h.Found.NodeUnits, unit):
			return refuse(fmt.Sprintf("the kubelet unit is %s, but the inventory implies %s", h.Found.NodeUnits[0], unit),
				"Correct openshift_deployment_type.")
		case h.MasterConfig != nil && h.MasterConfig.Running().APIPort != port:
			return refuse(fmt.Sprintf("the API port is %d, but the inventory says %d", h.MasterConfig.Running().APIPort, port),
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
				Cause: fmt.Sprintf("the host's clock says %s UTC, but this machine's says %s",
					there.Format(time.DateTime), time.Now().UTC().Format(time.DateTime)),
				Fix: "Correct whichever clock is wrong. You do not need to set a clock back to renew expired certificates.",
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
				Cause: fmt.Sprintf("the %s certificates have also expired", place.Part), Fix: "Add that group to --only, or omit --only.",
			}
		}
	}
	if err == nil {
		return nil
	}
	problem := engine.Problems(session.AsProblems(err))[0]
	if w.rotation != nil {
		problem.Fix = "Add their CA to --ca, or omit --ca to replace all CAs."
	}
	return &problem
}
