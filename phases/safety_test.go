package phases

import (
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
)

func wantProblem(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if (err == nil) != (len(phrases) == 0) {
		t.Fatalf("got %v, want %q", err, phrases)
	}
	for _, phrase := range phrases {
		if problem := engine.Problems(err)[0]; !strings.Contains(problem.Cause+strings.Join(problem.Details, " ")+problem.Fix, phrase) {
			t.Errorf("no %q in %+v", phrase, problem)
		}
	}
}

func (c *serving) put(ref kube.Ref, text string) {
	var object render.Object
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		c.t.Fatal(err)
	}
	c.store.Objects[ref.Path()] = object
}

func TestNobodyIsLetInOrLockedOutUnasked(t *testing.T) {
	t.Parallel()
	const named = "openshift_master_identity_providers=[{'name': 'any', 'kind': 'AllowAllPasswordIdentityProvider'}]"
	c := newServing(t)
	if help := strings.Join(c.begin().loginHelp(), " "); !strings.Contains(help, "htpasswd -cB") || c.begin(named).loginHelp() != nil {
		t.Errorf("a cluster without logins ends with %q, or one with logins says so too", help)
	}
	open, err := render.ParseLiveConfig([]byte("etcdClientInfo: {urls: [a]}\noauthConfig: {identityProviders: [{provider: {kind: AllowAllPasswordIdentityProvider}}]}"))
	if err != nil {
		t.Fatal(err)
	}
	for line, phrases := range map[string][]string{"": {"anyone can log in", "allow_all"}, named: nil} {
		r := c.begin(line)
		r.sites[secondMaster].config = &open
		wantProblem(t, r.refuseUnnamedAllowAll(), phrases...)
	}
}

func TestARegistryKeepsItsImages(t *testing.T) {
	t.Parallel()
	const managed, kind = "openshift_hosted_manage_registry=true", "openshift_hosted_registry_storage_kind="
	c := newServing(t)
	node := func(name string) string {
		return `{"metadata": {"name": "` + name + `", "labels": {"node-role.kubernetes.io/infra": "true", "kubernetes.io/hostname": "` + name + `"}}}`
	}
	c.put(kube.Ref{Kind: "Node"}, `{"items": [`+node(firstMaster)+","+node(secondMaster)+`]}`)
	c.put(kube.Ref{Kind: "PersistentVolume"}, `{"items": [{"metadata": {"name": "registry-node-volume", "annotations": {"shiftctl.io/node": "`+secondMaster+`"}}}]}`)
	learn := func(lines ...string) (registryDeployment, string) {
		r := c.begin(append(lines, managed)...)
		r.material = pki.Material{}
		d, err := r.learnRegistry(t.Context())
		wantProblem(t, err)
		return d, string(render.YAML(render.Registry(d.Registry)))
	}
	if _, got := learn(); !strings.Contains(got, "claimName: registry-node-claim") || !strings.Contains(got, "kubernetes.io/hostname: "+secondMaster) {
		t.Errorf("a new registry is not pinned to its volume's node:\n%s", got)
	}

	c.put(registryRef, `{"metadata": {"annotations": {"`+render.RegistryStorageAnnotation+`": "no lasting storage"}}}`)
	c.put(kube.Ref{Kind: "Pod", Namespace: "default", Name: "r"}, `{"metadata": {"namespace": "default", "labels": {"docker-registry": "default"}},
		"spec": {"nodeName": "`+firstMaster+`", "volumes": [{"name": "registry-storage", "emptyDir": {}}]}}`)
	d, got := learn()
	if wantProblem(t, d.frozen, "keeps its images in its pod", "kubernetes.io/hostname="+firstMaster); !strings.Contains(got, "emptyDir") {
		t.Errorf("an existing registry is given other storage:\n%s", got)
	}
	d, _ = learn(kind + "emptydir")
	wantProblem(t, d.frozen)
	d, _ = learn(kind+"hostpath", "openshift_hosted_registry_selector=kubernetes.io/hostname="+secondMaster)
	wantProblem(t, d.frozen, "keeps its images in its pod")
}

func TestMonitoringThatRunsKeepsItsStorage(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	c.put(kube.Ref{Kind: "StatefulSet", Namespace: render.MonitoringNamespace, Name: "prometheus-k8s"}, `{"spec": {}}`)
	r := c.begin("openshift_cluster_monitoring_operator_install=true")
	r.material = pki.Material{}
	if m, err := r.monitoringAsInstalled(t.Context()); err != nil || m.PrometheusClaim != nil || len(m.AlertmanagerClaim.NodeVolumes()) != 3 {
		t.Errorf("%v; Prometheus gets %+v, and Alertmanager %+v", err, m.PrometheusClaim, m.AlertmanagerClaim)
	}
}

func TestElasticsearchRegainsItsHealthBetweenRestarts(t *testing.T) {
	var watch shardWatch
	for _, look := range []struct {
		health storeHealth
		want   []string
	}{
		{storeHealth{Status: "red", Members: 2}, []string{"2 of its 3 members"}},
		{storeHealth{Status: "yellow", Members: 3, Initializing: 2}, []string{"recovering 2 shards"}},
		{storeHealth{Status: "green", Members: 3}, nil},
		{storeHealth{Status: "green", Members: 2}, []string{"with 2 members"}},
		{storeHealth{Status: "yellow", Members: 3}, []string{"was green"}},
		{storeHealth{Status: "green", Members: 3}, nil},
		{storeHealth{Name: "ops", Status: "yellow", Members: 2}, nil},
	} {
		wantProblem(t, watch.settled(look.health, map[string]int{"": 3, "ops": 2}[look.health.Name]), look.want...)
	}
}

func TestABackupIsPlainOnlyWhenAskedFor(t *testing.T) {
	asked := func(string) (string, error) { return "secret", nil }
	for name, test := range map[string]struct {
		wanted BackupOptions
		ask    func(string) (string, error)
		locks  int
		want   []string
	}{
		"without a key or a terminal": {want: []string{"no key to encrypt it with", "--no-encrypt"}},
		"on a terminal":               {ask: asked, locks: 1},
		"with --no-encrypt":           {wanted: BackupOptions{NoEncrypt: true}, ask: asked},
	} {
		to, err := test.wanted.destination()
		saved := &savedArchive{run: &run{options: RunOptions{AskSecret: test.ask}}, to: to}
		if wantProblem(t, errors.Join(err, saved.phase().Steps[0].Inspect(t.Context())), test.want...); len(saved.to.lock) != test.locks {
			t.Errorf("%s: %d recipients", name, len(saved.to.lock))
		}
	}
	if to, err := (BackupOptions{Saved: true}).destination(); err != nil || new(run).backupFirst(to).Skipped == "" {
		t.Errorf("a resumed run writes another: %v", err)
	}
}

func TestEveryQuestionSuspendsTheDisplay(t *testing.T) {
	progress := report.NewProgress(io.Discard, report.Options{})
	defer progress.Close()
	suspended := func([]string) bool { return strings.Contains(string(debug.Stack()), ".Suspend(") }
	shared := RunOptions{Confirm: suspended, ConfirmWipe: suspended, ConfirmHostKeys: suspended}.sharing(progress)
	if !shared.Confirm(nil) || !shared.ConfirmWipe(nil) || !shared.ConfirmHostKeys(nil) {
		t.Error("the display would draw over a question")
	}
}
