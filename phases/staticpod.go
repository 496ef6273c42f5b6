package phases

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// kubeletNeeds is all that must be in place before a kubelet first starts.
func kubeletNeeds(s *site) []engine.Need {
	return after(caTrusted.on(s), kubeletConfigured.on(s), resolverSwitched.on(s), imagesPulled.on(s))
}

func (r *run) kubelet() resource.Service {
	return resource.Service{Unit: r.cluster.Product.NodeUnit(), Disruptive: true}
}

// masterKubelet starts the kubelet that is to run the static pods.
func (r *run) masterKubelet(as stage, s *site) hostStep {
	return hostStep{
		stage: as, needs: kubeletNeeds(s), roll: true,
		items: r.runningKubelet,
		until: r.kubeletRuns(s),
	}
}

// kubeletRuns looks at the runtime first, since a kubelet without one only keeps starting.
func (r *run) kubeletRuns(s *site) *engine.Condition {
	return unitsRunning(s, "the kubelet", func() []string { return []string{s.on.Runtime().Unit, r.kubelet().Unit} })
}

const masterExecPath = "/usr/local/bin/master-exec"

func masterScripts(s *site) []resource.Item {
	if !s.IsMaster {
		return nil
	}
	var items []resource.Item
	for _, at := range []string{masterExecPath, "/usr/local/bin/master-logs", "/usr/local/bin/master-restart"} {
		file := script(at, path.Base(at)+".sh")
		file.Content = render.MasterScript(s.Host, path.Base(at))
		items = append(items, file)
	}
	return items
}

func staticPod(component, path string, manifest []byte) resource.StaticPod {
	return resource.StaticPod{
		Component: component,
		Manifest:  resource.File{Path: path, Mode: 0o600, Content: manifest, Format: merge.Manifest},
	}
}

// podHealthy waits for a control plane pod to run and to pass its health check. Each call of pod gives the same one.
func podHealthy(component string, pod func() *diagnose.StaticPod) *engine.Condition {
	return &engine.Condition{
		What: component + " to be healthy", Timeout: 6 * time.Minute,
		Holds:    func(ctx context.Context) error { return pod().Runs(ctx) },
		Diagnose: func(ctx context.Context, _ error) error { return pod().Why(ctx) },
	}
}

// healthy fetches a health check whose answer must contain a word.
func healthy(ctx context.Context, client func() (*kube.Client, error), path, word string) error {
	c, err := client()
	if err != nil {
		return engine.Final(err)
	}
	body, err := c.Fetch(ctx, path)
	if err == nil && strings.Contains(string(body), word) {
		return nil
	}
	if err != nil && (len(body) == 0 || resource.IsUnreachable(err)) {
		return err
	}
	var failing []string
	for _, line := range strings.Split(string(body), "\n") {
		if !strings.HasPrefix(line, "[+]") {
			failing = append(failing, line)
		}
	}
	return &engine.Problem{Cause: fmt.Sprintf("%s does not report health", path), Details: resource.LastLines(strings.Join(failing, "\n"))}
}
