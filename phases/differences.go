package phases

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// differences collects those of all hosts.
type differences struct {
	mu    sync.Mutex
	found []report.Difference
	// sums has one for each difference on each host.
	sums []string
}

// add lists a difference once, under all the hosts that have it.
func (all *differences) add(d report.Difference, sum string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if slices.Contains(all.sums, sum) {
		return
	}
	all.sums = append(all.sums, sum)
	i := slices.IndexFunc(all.found, func(other report.Difference) bool {
		return other.In == d.In && other.Key == d.Key && other.Cluster == d.Cluster && other.Inventory == d.Inventory && other.Line == d.Line
	})
	if i < 0 {
		all.found = append(all.found, d)
	} else {
		all.found[i].Hosts = slices.Sorted(slices.Values(append(all.found[i].Hosts, d.Hosts...)))
	}
}

func (all *differences) sorted() []report.Difference {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.SortedFunc(slices.Values(all.found), func(a, b report.Difference) int {
		return cmp.Or(cmp.Compare(a.In, b.In), cmp.Compare(a.Key, b.Key), slices.Compare(a.Hosts, b.Hosts))
	})
}

// acceptedPath is on each master. It lists the sums of the differences that the last adoption has shown.
func acceptedPath(s *site) string { return path.Join(s.on.StateDir, resource.AcceptedName) }

// drift looks for the hand edits that no adoption has shown.
func (r *run) drift() engine.Phase {
	return r.comparison("drift", "Hand Edits", func(ctx context.Context) ([]string, error) {
		accepted, err := r.onAnyMaster(ctx, acceptedPath(r.control))
		return strings.Fields(string(accepted)), err
	})
}

func (r *run) comparison(name, title string, accepted func(context.Context) ([]string, error)) engine.Phase {
	phase, install := engine.Phase{Name: name, Title: title}, installPhases(r)
	for _, host := range r.planned.Hosts {
		phase.Steps = append(phase.Steps, engine.Step{Name: "settings", Host: host.Name, Inspect: func(ctx context.Context) error {
			known, err := accepted(ctx)
			if err != nil {
				return err
			}
			return r.compare(ctx, install, r.sites[host.Name], known)
		}})
	}
	return phase
}

// installedOn lists all that an install wants of a host that has been set up, with the objects that are listed under it.
func (r *run) installedOn(ctx context.Context, install []engine.Phase, s *site) (all []engine.Resource, err error) {
	if s.on.ForgetBaseline && s != r.apiHost() || r.control.api.Client == nil || !r.hasRun() {
		return nil, nil
	}
	for _, phase := range install {
		for _, step := range phase.Steps {
			for _, part := range step.Parts() {
				if part.Want == nil || cmp.Or(step.Host, r.apiHost().Name) != s.Name {
					continue
				}
				resources, err := part.Want(ctx)
				if err != nil && (resource.IsUnreachable(err) || r.servesAsFound(ctx, r.control) != nil) {
					return nil, err
				} else if err != nil {
					// It waits for something that an install has yet to make.
					engine.Log(ctx, phase.Name+"/"+step.Name+" is not compared", err.Error())
				}
				all = append(all, resources...)
			}
		}
	}
	return all, nil
}

func (r *run) compare(ctx context.Context, install []engine.Phase, s *site, accepted []string) error {
	resources, err := r.installedOn(ctx, install, s)
	if err != nil {
		return err
	}
	var found []resource.Difference
	for _, wanted := range resources {
		more, err := resource.Differences(ctx, wanted)
		if err != nil {
			return err
		}
		found = append(found, slices.DeleteFunc(more, withoutEffect)...)
	}
	for _, d := range found {
		shown := report.Difference{
			In: d.In, Key: strings.Join(d.Path, "."), Cluster: r.redactor.Redact(d.Live), Inventory: r.redactor.Redact(d.Want),
			Line: r.redactor.Redact(string(resource.File{}.Masked([]byte(matchingLine(r.cluster, d, found))))),
		}
		if d.Object.Kind == "" {
			shown.Hosts = []string{s.Name}
		}
		if sum := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []any{shown.Hosts, d.In, d.Path, d.Sum}))); !slices.Contains(accepted, sum) {
			r.differences.add(shown, sum)
		}
	}
	return nil
}

// withoutEffect is true where openshift-ansible spells the same in another way, or leaves to the program the default that shiftctl writes.
func withoutEffect(d resource.Difference) bool {
	switch {
	case len(d.Path) == 0:
		return false
	case d.In == render.MasterEnvPath:
		return d.Path[0] == "DEBUG_LOGLEVEL" && d.Live == merge.Absent && d.Want == "2"
	case d.In == journaldConf:
		return d.Live == "True" && d.Want == "yes" || d.Live == "False" && d.Want == "no"
	case strings.HasPrefix(d.In, "/etc/sysconfig/docker"):
		return slices.Equal(strings.Fields(d.Live), strings.Fields(d.Want))
	default:
		return d.Object.Name == "webconsole-config" && d.Want == merge.Absent && slices.Contains([]string{`""`, "0", "{}"}, d.Live)
	}
}

func isNodeGroup(d resource.Difference) bool {
	return d.Object.Kind == "ConfigMap" && d.Object.Namespace == render.NodeNamespace && len(d.Path) > 0
}

func matchingLine(c *cluster.Cluster, d resource.Difference, all []resource.Difference) string {
	switch {
	case len(d.Path) == 0:
		return ""
	case d.In == render.MasterConfigPath:
		return cluster.MatchingMasterConfig(d.Tree, d.Path, engine.Mask).String()
	case d.In == render.HtpasswdPath:
		return cluster.MatchingHtpasswd
	case d.In == render.SchedulerPath:
		return cluster.MatchingScheduler(d.Tree, d.Path[0]).String()
	case d.In == render.NodeSysconfigPath(c), d.In == render.MasterEnvPath:
		return cluster.MatchingEnvironment(d.In == render.MasterEnvPath, d.Path[0], d.Tree[d.Path[0]]).String()
	case d.Object.Kind == "DeploymentConfig" && d.Object.Namespace == render.RegistryNamespace:
		return cluster.MatchingHosted(d.Object.Name, d.Tree, d.Path[0]).String()
	case isNodeGroup(d):
		groups := map[string]cluster.LiveGroup{}
		for _, other := range all {
			if isNodeGroup(other) {
				groups[other.Object.Name] = cluster.LiveGroup{Config: other.Tree, Paths: append(groups[other.Object.Name].Paths, other.Path)}
			}
		}
		return c.MatchingNodeGroups(groups).String()
	default:
		return ""
	}
}
