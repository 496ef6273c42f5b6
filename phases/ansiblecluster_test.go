package phases

import (
	"encoding/base64"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// These are about what openshift-ansible leaves in another shape than shiftctl does.

func TestARestartNeedsNoKeyOfEtcdsCA(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	for _, m := range c.machines {
		wantProblem(t, os.RemoveAll(m.Path(path.Dir(pki.EtcdCA.Key()))))
	}
	before, _ := os.Readlink(c.machines[firstMaster].Path("running-api"))
	c.run(func(inv *inventory.Inventory) (*Plan, error) {
		plan, err := Restart(inv, Restarts{Role: mastersRole}, Options{})
		if err == nil {
			plan.conduct.ignoresOthers = true // The fixture has no SSH with which to glance at them.
		}
		return plan, err
	})
	if after, _ := os.Readlink(c.machines[firstMaster].Path("running-api")); after == before {
		t.Error("the API has not been restarted")
	}
}

func TestARenewalMovesTheCatalogToTheClustersCA(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	catalog, encoded := extensions()[0], base64.StdEncoding.EncodeToString
	theirs := pkitest.Issue(t, nil, "service-catalog-signer", pkitest.Authority())
	server := pkitest.Issue(t, theirs, "apiserver", pkitest.Server(render.CatalogNames()...))
	c.put(catalog.registration, fmt.Sprintf(`{"metadata": {}, "spec": {"caBundle": %q}}`, encoded(theirs.Cert)))
	c.put(catalog.secret, fmt.Sprintf(`{"metadata": {}, "data": {"tls.crt": %q, "tls.key": %q}}`, encoded(append(server.Cert, theirs.Cert...)), encoded(server.Key)))
	field := func(of kube.Ref, part, key string) []byte {
		text, _ := base64.StdEncoding.DecodeString(c.store.Objects[of.Path()][part].(render.Object)[key].(string))
		return text
	}

	c.run(func(inv *inventory.Inventory) (*Plan, error) {
		return RenewCertificates(inv, []string{"service"}, Options{})
	})
	bundle, served := field(catalog.registration, "spec", "caBundle"), field(catalog.secret, "data", "tls.crt")
	if ca := []byte(c.machines[firstMaster].Read(pki.ClusterCA.Cert())); !pki.Trusts(ca, served) || !pki.Trusts(bundle, served) {
		t.Errorf("the server shows\n%s\nand the masters trust\n%s", served, bundle)
	}
}

func TestElasticsearchKeepsItsMembersAndGetsNoRival(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	member := func(name, claim string) string {
		return `{"metadata": {"name": "` + name + `"}, "spec": {"template": {"spec": {"volumes": [{}, {"persistentVolumeClaim": {"claimName": "` + claim + `"}}]}}}}`
	}
	c.put(kube.Ref{Kind: "DeploymentConfig", Namespace: render.LoggingNamespace},
		`{"items": [`+member("logging-es-data-master-aq2w3e4r", "logs-1")+","+member("logging-es-data-master-z9x8c7v6", "logs-0")+`]}`)
	r := c.begin("openshift_logging_install_logging=true", "openshift_logging_es_cluster_size=3", "openshift_logging_es_pvc_size=1Gi",
		"openshift_logging_es_nodeselector={'node-role.kubernetes.io/infra': 'true'}")
	rival := func() error { _, err := (noSecondLogging{r.api, r.cluster.Logging}).Observe(t.Context()); return err }
	wantProblem(t, rival(), "logging-es-data-master-z9x8c7v6")

	wantProblem(t, r.findLogMembers(t.Context()))
	wantProblem(t, rival())
	store := r.cluster.Logging.Stores[0]
	for i, want := range [][2]string{{"z9x8c7v6", "logs-0"}, {"aq2w3e4r", "logs-1"}, {"2", "logging-es-2"}} {
		got := string(render.YAML(render.ElasticsearchMember(r.cluster.Logging, store, i)))
		if !strings.Contains(got, "name: logging-es-data-master-"+want[0]+"\n") || !strings.Contains(got, "claimName: "+want[1]+"\n") {
			t.Errorf("member %d is not %q:\n%s", i, want, got)
		}
	}

	c.put(kube.Ref{Kind: "DaemonSet"}, `{"items": [{"metadata": {"namespace": "logging", "name": "logging-fluentd"}}]}`)
	wantProblem(t, rival(), "logging runs in the project logging")
}

func TestAnInstallAddsNoMasterThatWouldDifferFromItsPeers(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	for live, phrases := range map[string][]string{"kind: MasterConfig\n": nil, "kind: MasterConfig\noauthConfig: {by: hand}\n": {render.MasterConfigPath, "[new_masters]"}} {
		m, r := c.machines[firstMaster], c.begin()
		m.Write(render.MasterConfigPath, live, 0o600)
		m.Write("state/baseline"+m.Path(render.MasterConfigPath), "kind: MasterConfig\n", 0o600)
		r.control, r.sites[secondMaster].found.HasAPIPod = r.sites[firstMaster], false
		wantProblem(t, r.refuseUnlikeMasters(t.Context()), phrases...)
	}
}

func TestAKubeletWithoutANodeIsNotTakenForDrained(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	delete(c.store.Objects, kube.Ref{Kind: "Node", Name: firstNode}.Path())
	r := &restarter{run: c.begin(), asked: Restarts{Drain: true, ID: "a"}, drains: new(resource.Drains)}
	r.selection.hosts = map[string]bool{firstNode: true}
	c.wantSaid(c.carryOut(t.Context(), r.steps(nodesRole)...), "the API has no Node "+firstNode)
	if restarts := c.machines[firstNode].Read("restarts"); restarts != "" {
		t.Errorf("restarted: %s", restarts)
	}
}
