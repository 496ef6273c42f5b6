// Package addons lists the add-ons. All that shiftctl knows of them as a whole follows from that list.
package addons

import (
	"context"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/addon/console"
	"github.com/shiftctl/shiftctl/internal/addon/dockergc"
	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/addon/localstorage"
	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/metrics"
	"github.com/shiftctl/shiftctl/internal/addon/metricsserver"
	"github.com/shiftctl/shiftctl/internal/addon/monitoring"
	"github.com/shiftctl/shiftctl/internal/addon/olm"
	"github.com/shiftctl/shiftctl/internal/addon/problemdetector"
	"github.com/shiftctl/shiftctl/internal/addon/webconsole"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// All are in the order of their phases.
var All = []addon.AddOn{
	glusterfs.AddOn,
	monitoring.AddOn,
	webconsole.AddOn,
	console.AddOn,
	metrics.AddOn,
	metricsserver.AddOn,
	logging.AddOn,
	catalog.AddOn,
	olm.AddOn,
	problemdetector.AddOn,
	localstorage.AddOn,
	dockergc.AddOn,
}

// Missing are openshift-ansible's add-ons that shiftctl does not have, by their directories below playbooks/.
var Missing = map[string]cluster.Feature{
	"openshift-metering":   cluster.Missing("metering", "openshift_metering_", "openshift_metering_install"),
	"openshift-management": cluster.Missing("management", "openshift_management_", "openshift_management_install_management"),
	"openshift-monitor-availability": cluster.Missing("the availability monitor", "openshift_monitor_",
		"openshift_monitor_availability_install"),
	"openshift-descheduler": cluster.Missing("the descheduler", "openshift_descheduler_", "openshift_descheduler_install"),
	"openshift-autoheal":    cluster.Missing("auto-heal", "openshift_autoheal_", "openshift_autoheal_deploy"),
	"openshift-cluster-autoscaler": cluster.Missing("the cluster autoscaler", "openshift_cluster_autoscaler_",
		"openshift_cluster_autoscaler_install", "openshift_cluster_autoscaler_deploy"),
}

// Schema is all that an inventory may say.
var Schema = func() *cluster.Schema {
	var features []cluster.Feature
	for _, a := range All {
		features = append(features, a.Feature)
	}
	for _, directory := range slices.Sorted(maps.Keys(Missing)) {
		features = append(features, Missing[directory])
	}
	return cluster.NewSchema(features...)
}()

// Storage are those that provide storage, and AfterHosted the others.
var (
	Storage     = slices.DeleteFunc(slices.Clone(All), func(a addon.AddOn) bool { return !a.ProvidesStorage })
	AfterHosted = slices.DeleteFunc(slices.Clone(All), func(a addon.AddOn) bool { return a.ProvidesStorage })
)

// Names lists the phases' names of some add-ons.
func Names(list []addon.AddOn) (names []string) {
	for _, a := range list {
		names = append(names, a.Name)
	}
	return names
}

// Named finds an add-on by its phase.
func Named(name string) (addon.AddOn, bool) {
	if i := slices.Index(Names(All), name); i >= 0 {
		return All[i], true
	}
	return addon.AddOn{}, false
}

// Phases lays some add-ons out.
func Phases(s *session.Session, list []addon.AddOn) (phases []engine.Phase) {
	for _, a := range list {
		phases = append(phases, a.Phase(s))
	}
	return phases
}

// BeforeInstall is an init task with that of each add-on which the inventory asks for.
func BeforeInstall(ctx context.Context, l *session.Live) error {
	return runTasks(ctx, l, func(a addon.AddOn) session.InitTask { return a.BeforeInstall })
}

// Discover is an init task with that of each add-on which the inventory asks for.
func Discover(ctx context.Context, l *session.Live) error {
	return runTasks(ctx, l, func(a addon.AddOn) session.InitTask { return a.Discover })
}

func runTasks(ctx context.Context, l *session.Live, taskOf func(addon.AddOn) session.InitTask) error {
	for _, a := range All {
		if task := taskOf(a); task != nil && l.Spec.OptionalPhases[a.Name].AskedFor {
			if err := task(ctx, l); err != nil {
				return err
			}
		}
	}
	return nil
}
