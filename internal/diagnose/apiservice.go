package diagnose

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// Extension follows an API that the masters pass on to pods, once those are ready.
type Extension struct {
	API *api.Client
	// Name is the name of its APIService, Server what serves it, and Logs the arguments of `oc logs` for that.
	Name, Server, Logs string

	unavailable Streak
}

// extensionTime spans two of the rounds in which the API tries its extensions again.
const extensionTime = 75 * time.Second

// Available says why the API does not reach it.
func (e *Extension) Available(ctx context.Context) error {
	var live struct {
		Status struct{ Conditions []kube.Condition }
	}
	if err := e.API.Get(ctx, kube.Ref{Kind: "APIService", Name: e.Name}, &live); err != nil {
		return err
	}
	problem := &engine.Problem{
		Cause: e.Server + " is running, but the API server cannot reach it",
		Fix:   "Check that the masters can reach service IP addresses, and see `oc logs " + e.Logs + "`.",
	}
	for _, condition := range live.Status.Conditions {
		if condition.Type != "Available" || condition.Status != "True" {
			problem.Details = append(problem.Details, condition.Reason+": "+condition.Message)
			continue
		}
		// The API calls it available some seconds before it passes requests on, and a client that starts meanwhile exits.
		version, group, _ := strings.Cut(e.Name, ".")
		_, err := e.API.Fetch(ctx, "/apis/"+group+"/"+version)
		if err == nil {
			return nil
		}
		problem.Details = append(problem.Details, err.Error())
	}
	return e.unavailable.Evaluate(problem, extensionTime)
}
