package phases_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/phases"
)

// takeBaselines deletes all baselines, and lists the files and objects that had one.
func (c *fakeCluster) takeBaselines() (had []string) {
	const annotation = "shiftctl.io/last-applied"
	for name, h := range c.hosts {
		dir := h.Path(resource.StateDir + "/baseline")
		c.must(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				had = append(had, name+":"+strings.TrimPrefix("/"+path, h.Root))
			}
			return err
		}))
		c.must(os.RemoveAll(dir))
	}
	for path, object := range c.store.Objects {
		metadata, _ := object["metadata"].(render.Object)
		if annotations, _ := metadata["annotations"].(render.Object); annotations[annotation] != nil {
			had = append(had, path)
			delete(annotations, annotation)
		}
	}
	return had
}

func TestAnAdoptionRecordsAllThatAnInstallHas(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	installed := c.takeBaselines()
	group := kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: "node-config-compute"}.Path()
	data, _ := c.store.Objects[group]["data"].(render.Object)
	config, _ := data[layout.NodeConfigKey].(string)
	data[layout.NodeConfigKey] = strings.Replace(config, "iptablesSyncPeriod: 30s", "iptablesSyncPeriod: 77s", 1)
	if !slices.Contains(installed, group) || data[layout.NodeConfigKey] == config {
		t.Fatalf("the group has no baseline, or no edit: %q", installed)
	}

	c.succeed(plain(phases.Adopt), cut(whole).withoutWaits())
	for path := range c.store.Objects {
		if strings.HasSuffix(path, render.TrialGroup("")) {
			t.Errorf("it has made %s", path)
		}
	}
	c.sees = func(event engine.Event) bool {
		if event.Kind == engine.Changed {
			t.Errorf("the next install would %s", event.Message)
		}
		return event.Kind == engine.Changed
	}
	c.succeed(install, steps("master/group "))
	adopted := c.takeBaselines()
	if missing := slices.DeleteFunc(installed, func(one string) bool { return slices.Contains(adopted, one) }); len(missing) > 0 {
		t.Errorf("without a baseline: %q", missing)
	}
}

func TestANewReleaseKeepsAnAdoptedMastersScripts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	const script, anothers = "/usr/local/bin/master-restart", "#!/bin/bash\n# openshift-ansible's\n"
	for _, h := range c.hosts {
		if h.has(script) {
			for path, content := range map[string]string{script: anothers, resource.StateDir + "/baseline" + h.Path(script): "older\n"} {
				c.must(os.Remove(h.Path(path)))
				h.Write(path, content, 0o500)
			}
		}
	}
	c.succeed(install, steps("master/api").withoutWaits())
	if got := c.hosts[firstMaster].Read(script); got != anothers {
		t.Errorf("the script is now:\n%s", got)
	}
}
