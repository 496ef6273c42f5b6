package phases_test

import (
	"context"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/step"
)

// takeRestarts gives the restart counts of the workers since the last call, fewest first.
func (c *fakeCluster) takeRestarts() (counts []int) {
	for _, name := range []string{firstNode, secondNode} {
		m := c.hosts[name]
		counts = append(counts, len(strings.Fields(m.Read("restarts"))))
		m.Write("restarts", "", 0o600)
	}
	slices.Sort(counts)
	return counts
}

func TestABadChangeOfAServiceReachesOneHostAndIsRolledBack(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		step, file, bad string
	}{
		{"runtime/docker", "/etc/sysconfig/docker", "openshift_docker_options=--fatal"},
		{"node-config/kubelet", "/etc/sysconfig/origin-node", "openshift_http_proxy=http://fatal.example.com:3128"},
	} {
		t.Run(test.step, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			for _, h := range c.hosts {
				h.Program("journalctl", `echo 'Error starting daemon: unknown option fatal'`)
			}
			install := func(lines ...string) string { return c.run(install, steps(test.step+"@n"), lines...) }
			c.wantSaid(install())
			c.takeRestarts()
			want := func(when string, restarts ...int) {
				t.Helper()
				files := c.hosts[firstNode].Read(test.file) + c.hosts[secondNode].Read(test.file)
				if got := c.takeRestarts(); !slices.Equal(got, restarts) || strings.Contains(files, "fatal") {
					t.Errorf("%s: restarts %v, want %v; the files:\n%s", when, got, restarts, files)
				}
			}
			c.wantSaid(install(test.bad), "unknown option fatal", "was rolled back")
			want("after the bad change", 0, 2)
			c.wantSaid(install())
			want("after correcting it", 0, 0)

			c.killAfter("update " + test.file)
			install(test.bad)
			c.wantSaid(install())
			want("after withdrawing a change that was never loaded", 0, 0)

			c.killAfter("restart ")
			install(test.bad)
			c.wantSaid(install(test.bad), "was rolled back")
			if restarts := c.takeRestarts(); restarts[0] != 0 {
				t.Errorf("an interrupted change has reached a second host: restarts %v", restarts)
			}
		})
	}
}

func TestAMastersHealthIsCheckedBeforeTheRun(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	// As if the run's own restart of docker had just taken the API away.
	c.sees = func(event engine.Event) bool {
		if event.Kind == engine.StepStarted && event.Step == step.API.Name {
			c.hosts[firstMaster].Write("crashing", "", 0o600)
		}
		return false
	}
	c.wantSaid(c.run(install, steps("master/api@"+firstMaster), fatalArgument), "was rolled back")
	if strings.Contains(c.hosts[firstMaster].Read(layout.MasterConfigPath), "fatal") {
		t.Error("the change has stayed")
	}
}

const fatalArgument = "osm_api_server_args={'fatal': ['1']}"

func TestAFatalSettingStopsAtOneMasterAndIsRolledBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	install := func(lines ...string) string { return c.run(install, steps("master/api"), lines...) }
	c.wantSaid(install())
	configs := map[string]string{}
	for _, name := range []string{firstMaster, secondMaster} {
		configs[name] = c.hosts[name].Read(layout.MasterConfigPath)
		c.hosts[name].Write("restarts", "", 0o600)
	}
	// The next run finds the files in place, and an API that is down.
	c.killAfter("restart pod master-api")
	install(fatalArgument)
	said := install(fatalArgument)
	c.wantSaid(said, "keeps exiting", "--fatal", "was rolled back")
	c.wantSaid(install())
	for name, config := range configs {
		m := c.hosts[name]
		if restarted := m.Read("restarts") != ""; m.Read(layout.MasterConfigPath) != config || restarted != strings.HasPrefix(said, name) {
			t.Errorf("after %q, %s has been restarted (%t) and has:\n%s", said, name, restarted, m.Read(layout.MasterConfigPath))
		}
	}
}

// runSyncPods rejects a configuration with the word fatal, after installing it as openshift-ansible's pod would.
func (c *fakeCluster) runSyncPods(sysconfig string) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var pods sync.WaitGroup
	c.t.Cleanup(func() {
		cancel()
		pods.Wait()
	})
	for _, name := range []string{firstNode, secondNode} {
		pods.Go(func() {
			for m, last := c.hosts[name], ""; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				var group struct{ Data map[string]string }
				err := c.api.Get(ctx, kube.Ref{
					Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: render.FollowedGroup([]byte(m.Read(sysconfig))),
				}, &group)
				config, annotation := group.Data[layout.NodeConfigKey], render.SyncAnnotation
				if err != nil || config == last {
					continue
				}
				if strings.Contains(config, "fatal") {
					annotation = render.RejectedAnnotation
				}
				// The pod of a kubelet that is down is gone, and repairs nothing.
				if !strings.Contains(last, "fatal") {
					m.Write(layout.NodeDir+"/"+layout.NodeConfigKey, config, 0o600)
				}
				last = config
				_ = c.api.Patch(ctx, kube.Ref{Kind: "Node", Name: name},
					render.Object{"metadata": render.Object{"annotations": render.Object{annotation: fmt.Sprintf("%x", md5.Sum([]byte(config)))}}})
			}
		})
	}
}

func TestAGroupChangesOnlyOnceOneNodeRunsWithTheChange(t *testing.T) {
	t.Parallel()
	const sysconfig, config = "/etc/sysconfig/origin-node", layout.NodeDir + "/" + layout.NodeConfigKey
	c := newCluster(t)
	install := func(value string) string {
		return c.run(install, steps("master/group node-config-compute"),
			`openshift_node_groups=[{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [{'key': `+
				`'kubeletArguments.cgroup-root', 'value': ['`+value+`']}]}, `+
				`{'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true', 'node-role.kubernetes.io/infra=true']}]`)
	}
	wantOnNodes := func(value string) {
		t.Helper()
		for _, name := range []string{firstNode, secondNode} {
			m := c.hosts[name]
			for deadline := time.Now().Add(20 * time.Second); !strings.Contains(m.Read(config), value); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s lacks %s:\n%s", name, value, m.Read(config))
				}
			}
			if got := render.FollowedGroup([]byte(m.Read(sysconfig))); got != "node-config-compute" {
				t.Errorf("%s follows %s", name, got)
			}
		}
		if err := c.api.Get(t.Context(), kube.Ref{
			Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: render.TrialGroup("node-config-compute"),
		}, nil); !kube.IsNotFound(err) {
			t.Errorf("the trial's ConfigMap: %v", err)
		}
	}
	for _, m := range c.hosts {
		m.Write(sysconfig, "BOOTSTRAP_CONFIG_NAME=node-config-compute\n", 0o644)
	}
	c.runSyncPods(sysconfig)
	c.wantSaid(install("7701"))
	wantOnNodes("7701")

	said := install("fatal")
	c.wantSaid(said, "failed with the new configuration", "was rolled back")
	wantOnNodes("7701")
	for _, name := range []string{firstNode, secondNode} {
		if restarts := c.hosts[name].Read("restarts"); (restarts != "") != strings.HasPrefix(said, name) {
			t.Errorf("after %q, %s has had the restarts %q", said, name, restarts)
		}
	}
	c.wantSaid(install("8802"))
	wantOnNodes("8802")

	// The next run finds the trial begun.
	c.killAfter("test the change")
	install("fatal")
	c.wantSaid(install("fatal"), "was rolled back")
	wantOnNodes("8802")
}
