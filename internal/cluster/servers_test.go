package cluster_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// check puts rendered configurations before the real servers' validation, which
// opens the files that they name. So it keeps a host's /etc in a directory.
type judge struct {
	bin, root string
	// companions are the files that an install makes and a render does not.
	companions map[string][]byte
	judged     map[string]bool
	counts     map[string]int
}

func newJudge(t *testing.T) *judge {
	j := &judge{bin: os.Getenv("OPENSHIFT_BIN"), root: t.TempDir(), judged: map[string]bool{}, counts: map[string]int{}}
	if j.bin == "" {
		t.Skip("skipped: this needs the real servers (OPENSHIFT_BIN)")
	}
	const ip = "192.0.2.11"
	master := pki.Holder{Name: "m1", Roles: pki.Roles{Master: true}, Hostname: "m1", IP: ip, APINames: []string{"m1"}}
	all, err := pki.Complete(pki.Policy{CADays: 9, LeafDays: 9, EtcdDays: 9}, []pki.Holder{master}, false, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	material := all["m1"]
	kubeconfig := material.Kubeconfig(pki.Admin, pki.AdminUser, "https://127.0.0.1:1").YAML()
	key := strings.Repeat("k", 32)
	j.companions = map[string][]byte{
		layout.LoopbackKubeconfig: kubeconfig, layout.NodeKubeconfig: kubeconfig, layout.BootstrapKubeconfig: kubeconfig,
		layout.NodeCAPath:         material[pki.CABundle],
		layout.SessionSecretsPath: render.SessionSecrets(cluster.SessionKey{Authentication: key, Encryption: key}),
	}
	maps.Copy(j.companions, material)
	return j
}

var (
	addressPlaceholder = regexp.MustCompile(`__(IP|NAMESERVER)_OF_\S+?__`)
	namePlaceholder    = regexp.MustCompile(`__\w+?_OF_(\S+?)__`)
	numberPlaceholder  = regexp.MustCompile(`__POD_MTU_OF_\S+?__`)
)

func (j *judge) put(t *testing.T, path, content string) {
	content = numberPlaceholder.ReplaceAllString(addressPlaceholder.ReplaceAllString(content, "192.0.2.11"), "1450")
	content = strings.ReplaceAll(namePlaceholder.ReplaceAllString(content, "$1"), " /etc/origin/", " "+j.root+"/etc/origin/")
	if err := errors.Join(os.MkdirAll(filepath.Dir(j.root+path), 0o700), os.WriteFile(j.root+path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// objections lists what the servers hold against a file. A mistake is planted in it,
// so that they start nothing and connect to nothing, and are seen to have checked.
func (j *judge) objections(t *testing.T, path, content string) []string {
	const planted = "bindNetwork: planted"
	j.put(t, path, strings.Replace(content, "bindNetwork: tcp4", planted, 1))
	args := []string{"start", "network", "--enable=proxy"}
	if path == masterConfig {
		args = []string{"start", "master", "api"}
	}
	if !strings.Contains(content, "bindNetwork: tcp4") {
		t.Fatalf("%s has no place for the mistake", path)
	}
	cmd := exec.Command(j.bin+"/openshift", append(args, "--config="+j.root+path)...)
	cmd.Env = []string{"HOME=" + j.root}
	out, _ := cmd.CombinedOutput()
	_, list, judged := strings.Cut(string(out), j.root+path+"\n")
	if !judged || !strings.Contains(list, `"planted"`) {
		return []string{string(out)}
	}
	return slices.DeleteFunc(strings.Split(strings.TrimSpace(list), "\n"), func(line string) bool {
		return strings.Contains(line, `"planted"`)
	})
}

func (j *judge) accepts(t *testing.T, inv *inventory.Inventory) {
	plan, err := phases.Install(inv, phases.Options{})
	if err != nil {
		return
	}
	// What the operator is to put on the masters.
	c, _ := addons.Schema.Load(inv, cluster.Request{Scaleup: cluster.AllScaleupRoles})
	for _, file := range c.Master.Files {
		content := string(j.companions[pki.CABundle])
		if strings.Contains(file.Path, "login.html") {
			content = "{{.Action}}{{.Error}}{{.Names.Then}}{{.Names.CSRF}}{{.Names.Username}}{{.Names.Password}}" +
				"{{.Values.Then}}{{.Values.CSRF}}{{.Values.Username}}"
		} else if strings.Contains(file.Path, "error.html") {
			content = "{{.Error}}"
		}
		j.put(t, file.Path, content)
	}
	// A render leaves out keys.
	for _, named := range c.Certificates.Named {
		j.put(t, named.Key, string(c.Certificates.Files[named.Key]))
	}
	configs := map[string]string{}
	for name, content := range clustertest.Rendered(t, plan) {
		_, path, _ := strings.Cut(name, "/etc/origin/")
		path = "/etc/origin/" + path
		var group struct{ Data map[string]string }
		switch {
		case strings.Contains(name, "/"+layout.NodeNamespace+"/configmap/") && yaml.Unmarshal([]byte(content), &group) == nil:
			configs[group.Data[layout.NodeConfigKey]] = layout.NodeDir + "/" + layout.NodeConfigKey
		case path == masterConfig, strings.HasSuffix(path, layout.NodeConfigKey):
			configs[content] = path
		case strings.Contains(name, "/etc/origin/"):
			j.put(t, path, content)
		}
	}
	if err := os.MkdirAll(j.root+layout.PodsDir, 0o700); err != nil {
		t.Fatal(err)
	}
	for path, content := range j.companions {
		j.put(t, path, string(content))
	}
	for content, path := range configs {
		if j.judged[content] {
			continue
		}
		j.judged[content] = true
		j.counts[filepath.Base(path)]++
		if objections := j.objections(t, path, content); len(objections) > 0 {
			t.Errorf("%s: %q", path, objections)
		}
	}
}

func TestTheRealServersAcceptEachRenderedConfiguration(t *testing.T) {
	j := newJudge(t)
	for name := range meantFor311 {
		t.Run(name, func(t *testing.T) { j.accepts(t, publicInventory(t, name)) })
	}
	cases := readCases(t, "effects*.txt")
	amongCaseFiles(t)
	for _, test := range cases {
		name, _, _ := strings.Cut(test.lines[0], "=")
		t.Run(name, func(t *testing.T) { j.accepts(t, clustertest.Inventory(t, test.lines...)) })
	}
	t.Logf("different files judged: %v", j.counts)
}

// A value that is spoiled is either refused offline or still acceptable to the servers.
func TestTheRealServersAcceptWhatIsLeftOfSpoiledValues(t *testing.T) {
	j := newJudge(t)
	cases := readCases(t, "effects*.txt")
	amongCaseFiles(t)
	for _, test := range cases {
		name, value := test.setUp(t)
		if name == "osm_controller_args" {
			// The types of the servers' own flags are theirs to check.
			continue
		}
		for _, spoiled := range variants(value, " %!x") {
			t.Run(name, func(t *testing.T) {
				t.Log(spoiled)
				j.accepts(t, inventoryWith(t, name, spoiled))
			})
		}
	}
	t.Logf("different files judged: %v", j.counts)
}
