package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Workload is any object that keeps pods running, or a Job.
type Workload struct {
	Kind     string
	Metadata Metadata
	Spec     struct {
		Replicas, MinReadySeconds int
		UpdateStrategy            struct{ Type string }
		Selector                  json.RawMessage
		Template                  struct {
			Metadata Metadata
			Spec     struct {
				Containers []struct {
					Image string
					Env   []struct{ Name, Value string }
				}
			}
		}
	}
	Status struct {
		ObservedGeneration, LatestVersion        int
		Replicas, UpdatedReplicas, ReadyReplicas int
		DesiredNumberScheduled, NumberReady      int
		UpdatedNumberScheduled                   int
		Succeeded                                int
		Conditions                               []Condition
	}
}

// PodLabels is the selector of its pods.
func (w Workload) PodLabels() string {
	var nested struct{ MatchLabels map[string]string }
	if json.Unmarshal(w.Spec.Selector, &nested) != nil || nested.MatchLabels == nil {
		_ = json.Unmarshal(w.Spec.Selector, &nested.MatchLabels) // The older kinds have a plain mapping.
	}
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(nested.MatchLabels)) {
		terms = append(terms, key+"="+nested.MatchLabels[key])
	}
	return strings.Join(terms, ",")
}

// Setting is the value of a variable in its containers' environment. It is empty for one that comes from elsewhere, such as a secret.
func (w Workload) Setting(name string) string { return w.environment()[name] }

// HasSetting tells whether its containers' environment has a variable.
func (w Workload) HasSetting(name string) bool {
	_, has := w.environment()[name]
	return has
}

func (w Workload) environment() map[string]string {
	values := map[string]string{}
	for _, container := range w.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			values[variable.Name] = variable.Value
		}
	}
	return values
}

func (w Workload) condition(kind string) Condition {
	if i := slices.IndexFunc(w.Status.Conditions, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return w.Status.Conditions[i]
	}
	return Condition{}
}

// GivenUp is why its controller has stopped trying, or empty.
func (w Workload) GivenUp() string {
	if failed := w.condition("Failed"); failed.Status == "True" {
		return failed.Message
	}
	if progress := w.condition("Progressing"); w.Kind == "DeploymentConfig" && progress.Status == "False" &&
		w.Status.ObservedGeneration >= w.Metadata.Generation {
		return progress.Message
	}
	return ""
}

// rollsOut reports whether it is a DaemonSet that replaces its pods by itself, and promptly.
// openshift-ansible's Fluentd pauses for ten minutes after each node.
func (w Workload) rollsOut() bool {
	return w.Kind == "DaemonSet" && w.Spec.UpdateStrategy.Type == "RollingUpdate" && w.Spec.MinReadySeconds < 60
}

// Ready says why not all of its pods are ready and of its present template.
func (w Workload) Ready() error {
	ready, wanted := w.Status.ReadyReplicas, w.Spec.Replicas
	switch {
	case w.Kind == "Job" && w.Status.Succeeded == 0:
		return errors.New("the job has not finished")
	case w.Kind == "Job":
		return nil
	case w.Status.ObservedGeneration < w.Metadata.Generation:
		return errors.New("the controller has not processed the latest change yet")
	case w.rollsOut() && w.Status.UpdatedNumberScheduled < w.Status.DesiredNumberScheduled:
		// Between one pod and the next, all of them are ready.
		return fmt.Errorf("%d of %d pods are up to date", w.Status.UpdatedNumberScheduled, w.Status.DesiredNumberScheduled)
	case w.Kind == "DaemonSet":
		ready, wanted = w.Status.NumberReady, w.Status.DesiredNumberScheduled
	case w.Kind == "DeploymentConfig" && w.condition("Progressing").Reason != "NewReplicationControllerAvailable" && wanted > 0:
		return fmt.Errorf("deployment %d has not finished", w.Status.LatestVersion)
	case (w.Kind == "Deployment" || w.Kind == "DeploymentConfig") && w.Status.UpdatedReplicas < w.Status.Replicas:
		return errors.New("old pods are still being replaced")
	}
	if ready < wanted {
		return fmt.Errorf("%d of %d pods are ready", ready, wanted)
	}
	return nil
}

// Redeploy starts a new deployment of a DeploymentConfig.
func (c *Client) Redeploy(ctx context.Context, ref Ref) error {
	request := map[string]any{
		"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentRequest", "name": ref.Name, "latest": true, "force": true,
	}
	return c.send(ctx, c.rest.Post().AbsPath(ref.Path("instantiate")).SetHeader("Content-Type", "application/json"), request, nil)
}
