package phases_test

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/phases"
)

// killedAtEachStep repeats a command until it ends by itself. No change may part two programs that run.
func (c *fakeCluster) killedAtEachStep(planOf planner) (killedAt map[string]bool) {
	killedAt = map[string]bool{}
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed {
			return false
		}
		if err := c.distrust(); err != nil {
			c.t.Errorf("after %s: %s:\n%v", event.Host, event.Message, err)
		}
		step := event.Phase + " " + event.Step
		first := !killedAt[step] && step != "drop end" // Nothing is left to repeat then.
		killedAt[step] = true
		return first || c.t.Failed()
	}
	for !c.t.Failed() {
		if c.succeed(planOf, whole); !c.killed.Load() {
			return killedAt
		}
	}
	c.t.FailNow()
	return nil
}

// eachCertificate goes through what is on the disks, and what every program has started from.
func (c *fakeCluster) eachCertificate(visit func(where string, found []*x509.Certificate)) {
	for host, m := range c.hosts {
		for _, directory := range []string{
			"etc", "running-kubelet/etc/origin/node", "running-api/etc/origin/master", "running-controllers/etc/origin/master",
		} {
			_ = filepath.WalkDir(m.Path(directory), func(path string, _ fs.DirEntry, _ error) error {
				content, _ := os.ReadFile(path) // A directory, or one that the host lacks, has none.
				found, _ := pki.Embedded(content)
				visit(host+": "+strings.TrimPrefix(path, m.Root), found)
				return nil
			})
		}
	}
}

func TestARotationKeepsEveryConnectionAndSurvivesKills(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	if err := c.distrust(); err != nil {
		t.Fatal(err)
	}
	old := c.authorities()
	keys := c.keys()
	for done, phase := range []string{"trust", "reissue", "drop"} {
		killedAt := c.killedAtEachStep(rotateTo(phase))
		if phase != "drop" {
			if c.wantSaid(c.succeed(rotateAll, whole), "continuing the rotation"); !strings.Contains(c.hosts[firstMaster].Read(session.RotationPath),
				fmt.Sprintf(`"done": %d,`+"\n"+`  "begun": %[1]d`, done+1)) {
				t.Fatalf("it has not stopped after %s", phase)
			}
		}
		for _, step := range []string{"files", "etcd", "api", "controllers", "kubelet", "record"} {
			if !killedAt[phase+" "+step] {
				t.Errorf("%s %s changed nothing", phase, step)
			}
		}
	}
	c.wantRotated(old)
	for place, key := range c.keys() {
		if key == keys[place] {
			t.Errorf("%s has stayed", place)
		}
	}
	// A run that was killed in its last step leaves no record on the hosts.
	c.sees, c.options.Earlier.Begun = nil, []string{"drop"}
	for _, command := range []planner{rotateAll, rotateTo("drop")} {
		if c.wantSaid(c.succeed(command, whole)); c.hosts[firstMaster].Read(session.RotationPath) != "(absent)" {
			t.Fatal("resuming it has begun another rotation")
		}
	}
}

// keys are the private ones of a master and of its kubelet.
func (c *fakeCluster) keys() map[string]string {
	m, keys := c.hosts[firstMaster], map[string]string{}
	paths := []string{kubeletClientFile, kubeletServerFile, layout.SessionSecretsPath}
	for _, file := range pki.Files(pki.Roles{Master: true, Etcd: true}) {
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		if content := m.Read(path); !strings.HasSuffix(path, ".crt") {
			keys[path] = content[max(0, len(content)-100):]
		}
	}
	return keys
}

// rotateTo names only the phases after the first, as an operator would.
func rotateTo(phase string) planner {
	if phase == "trust" {
		return rotateAll
	}
	return rotateAll.only(phases.Selection{Phases: []string{phase}})
}

func TestARotationRevivesACluster(t *testing.T) {
	t.Parallel()
	for name, withCAs := range map[string]bool{
		"whose CAs have expired": true, "whose certificates have expired, and whose CA's key is lost": false,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, threeMembers)
			c.age(time.Now().AddDate(0, -1, 0), withCAs)
			for _, master := range masters {
				if !withCAs {
					c.must(os.Remove(c.hosts[master].Path(pki.ClusterCA.Key())))
				}
			}
			old := c.authorities()
			if c.distrust() == nil {
				t.Fatal("it is not broken")
			}
			c.wantSaid(c.succeed(rotateAll, whole), "the old cluster CA")
			if err := c.distrust(); err != nil {
				t.Error(err)
			}
			c.wantRotated(old)
		})
	}
}

var rotateAll = with(phases.RotateCAs, nil)

func (c *fakeCluster) authorities() (all []*x509.Certificate) {
	for _, ca := range authorityFiles {
		found, _ := pki.Embedded([]byte(c.hosts[firstMaster].Read(ca.Cert())))
		all = append(all, found[0])
	}
	return all
}

func (c *fakeCluster) wantRotated(old []*x509.Certificate) {
	c.eachCertificate(func(where string, found []*x509.Certificate) {
		for _, certificate := range found {
			for _, ca := range old {
				if pki.Issued(ca, certificate) {
					c.t.Errorf("%s has %s, of the old %s", where, certificate.Subject, ca.Subject)
				}
			}
		}
	})
	for _, master := range masters {
		if record := c.hosts[master].Read(session.RotationPath); record != "(absent)" {
			c.t.Errorf("%s still has the record", master)
		}
	}
}

func TestARenewalKeepsEveryConnectionAndSurvivesKills(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	ca := c.hosts[firstMaster].Read(pki.ClusterCA.Cert())
	c.age(time.Now().AddDate(0, 0, 30), false)
	renew := with(phases.RenewCertificates, phases.Renewal{})
	c.killedAtEachStep(renew)
	c.eachCertificate(func(where string, found []*x509.Certificate) {
		for _, certificate := range found {
			if time.Until(certificate.NotAfter) < 40*24*time.Hour {
				t.Errorf("%s has %s, which ends on %s", where, certificate.Subject, certificate.NotAfter)
			}
		}
	})
	if c.hosts[secondMaster].Read(pki.ClusterCA.Cert()) != ca {
		t.Error("the CA has changed")
	}
	if changed := c.killedAtEachStep(renew); len(changed) > 0 {
		t.Errorf("a second renewal made changes in %v", changed)
	}
}

func TestARenewalWithADeadlineFinishesItsOwnWorkAndNoOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	c.age(time.Now().AddDate(0, 0, 30), false)
	within := func(days int) planner { return with(phases.RenewCertificates, phases.Renewal{WithinDays: &days}) }
	c.succeed(within(20), whole)
	if skipped := c.summary.Phases[3].Reason; !strings.HasPrefix(skipped, "no certificate expires by") {
		t.Errorf("with nothing due, the restarts are skipped for %q", skipped)
	}
	killedAt := c.killedAtEachStep(within(60))
	if !killedAt["control-plane api"] || !killedAt["hosted end"] {
		t.Errorf("it made changes in %v", killedAt)
	}
}

func TestARenewalMovesTheCatalogToTheClustersCA(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	registration := kube.Ref{Kind: "APIService", Name: "v1beta1.servicecatalog.k8s.io"}
	secret := kube.Ref{Kind: "Secret", Namespace: "kube-service-catalog", Name: "apiserver-ssl"}
	encoded := base64.StdEncoding.EncodeToString
	theirs := pkitest.Issue(t, nil, "service-catalog-signer", pkitest.Authority())
	server := pkitest.Issue(t, theirs, "apiserver", pkitest.Server(catalog.ServerNames()...))
	c.put(registration, fmt.Sprintf(`{"metadata": {}, "spec": {"caBundle": %q}}`, encoded(theirs.Cert)))
	c.put(secret, fmt.Sprintf(`{"metadata": {}, "data": {"tls.crt": %q, "tls.key": %q}}`, encoded(append(server.Cert, theirs.Cert...)),
		encoded(server.Key)))
	field := func(of kube.Ref, part, key string) []byte {
		text, _ := base64.StdEncoding.DecodeString(c.store.Objects[of.Path()][part].(render.Object)[key].(string))
		return text
	}

	c.succeed(with(phases.RenewCertificates, phases.Renewal{Parts: []string{"service"}}), whole)
	bundle, served := field(registration, "spec", "caBundle"), field(secret, "data", "tls.crt")
	if ca := []byte(c.hosts[firstMaster].Read(pki.ClusterCA.Cert())); !pki.Trusts(ca, served) || !pki.Trusts(bundle, served) {
		t.Errorf("the server shows\n%s\nand the masters trust\n%s", served, bundle)
	}
}
