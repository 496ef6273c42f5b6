package phases

import (
	"crypto/x509"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/inventory"
)

// killedAtEachStep repeats a command until it ends by itself. No change may part two programs that run.
func (c trusting) killedAtEachStep(planOf func(*inventory.Inventory) (*Plan, error)) (killedAt map[string]bool) {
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
		if c.run(planOf); !c.killed.Load() {
			return killedAt
		}
	}
	c.t.FailNow()
	return nil
}

// eachCertificate goes through what is on the disks, and what every program has started from.
func (c trusting) eachCertificate(visit func(where string, found []*x509.Certificate)) {
	for host, m := range c.machines {
		for _, folder := range []string{
			"etc", "running-kubelet/etc/origin/node", "running-api/etc/origin/master", "running-controllers/etc/origin/master",
		} {
			_ = filepath.WalkDir(m.Path(folder), func(path string, _ fs.DirEntry, _ error) error {
				content, _ := os.ReadFile(path) // A folder, or one that the host lacks, has none.
				found, _ := pki.Embedded(content)
				visit(host+": "+strings.TrimPrefix(path, m.Root), found)
				return nil
			})
		}
	}
}

func TestARotationKeepsEveryConnectionAndSurvivesKills(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	if err := c.distrust(); err != nil {
		t.Fatal(err)
	}
	old := c.authorities()
	keys := c.keys()
	for _, phase := range rotationPhases {
		killedAt := c.killedAtEachStep(rotateTo(phase.to))
		if phase.to < pki.OldDropped {
			if c.wantSaid(c.run(rotateAll), "going on with"); !strings.Contains(c.machines[firstMaster].Read(rotationPath), fmt.Sprintf(`"done": %d,`+"\n"+`  "begun": %[1]d`, phase.to)) {
				t.Fatalf("it has not stopped after %s", phase.name)
			}
		}
		for _, step := range []string{"files", "etcd", "api", "controllers", "kubelet", "record"} {
			if !killedAt[phase.name+" "+step] {
				t.Errorf("%s %s changed nothing", phase.name, step)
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
	c.sees, c.earlier.Begun = nil, []string{"drop"}
	for _, command := range []func(*inventory.Inventory) (*Plan, error){rotateAll, rotateTo(pki.OldDropped)} {
		if c.wantSaid(c.run(command)); c.machines[firstMaster].Read(rotationPath) != "(absent)" {
			t.Fatal("resuming it has begun another rotation")
		}
	}
}

// keys are the private ones of a master and of its kubelet.
func (c trusting) keys() map[string]string {
	m, keys := c.machines[firstMaster], map[string]string{}
	paths := []string{kubeletClientFile, kubeletServerFile, render.SessionSecretsPath}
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
func rotateTo(stage pki.Stage) func(*inventory.Inventory) (*Plan, error) {
	return func(inv *inventory.Inventory) (*Plan, error) {
		plan, err := rotateAll(inv)
		if err != nil || stage == pki.BothTrusted {
			return plan, err
		}
		return plan.Select(Selection{Phases: []string{rotationPhases[stage-1].name}})
	}
}

func TestARotationRevivesACluster(t *testing.T) {
	t.Parallel()
	for name, broken := range map[string]func(*testing.T) trusting{
		"whose CAs have expired": func(t *testing.T) trusting { return newTrusting(t, time.Now().AddDate(-6, 0, 0)) },
		"whose certificates have expired, and whose CA's key is lost": func(t *testing.T) trusting {
			c := newTrusting(t, time.Now().AddDate(-1, 0, 0))
			for _, master := range trustingMasters {
				if err := os.Remove(c.machines[master].Path(pki.ClusterCA.Key())); err != nil {
					t.Fatal(err)
				}
			}
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := broken(t)
			old := c.authorities()
			if c.distrust() == nil {
				t.Fatal("it is not broken")
			}
			c.wantSaid(c.run(rotateAll), "nothing can work under the old cluster CA")
			if err := c.distrust(); err != nil {
				t.Error(err)
			}
			c.wantRotated(old)
		})
	}
}

func rotateAll(inv *inventory.Inventory) (*Plan, error) { return RotateCAs(inv, nil, Options{}) }

func (c trusting) authorities() (all []*x509.Certificate) {
	for _, ca := range []pki.Pair{pki.ClusterCA, pki.EtcdCA, pki.ServiceSigner, pki.FrontProxyCA} {
		found, _ := pki.Embedded([]byte(c.machines[firstMaster].Read(ca.Cert())))
		all = append(all, found[0])
	}
	return all
}

func (c trusting) wantRotated(old []*x509.Certificate) {
	c.eachCertificate(func(where string, found []*x509.Certificate) {
		for _, certificate := range found {
			for _, ca := range old {
				if pki.Issued(ca, certificate) {
					c.t.Errorf("%s has %s, of the old %s", where, certificate.Subject, ca.Subject)
				}
			}
		}
	})
	for _, master := range trustingMasters {
		if record := c.machines[master].Read(rotationPath); record != "(absent)" {
			c.t.Errorf("%s still has the record", master)
		}
	}
}

func TestARenewalKeepsEveryConnectionAndSurvivesKills(t *testing.T) {
	t.Parallel()
	c := newTrusting(t, time.Now())
	ca := c.machines[firstMaster].Read(pki.ClusterCA.Cert())
	renew := func(inv *inventory.Inventory) (*Plan, error) { return RenewCertificates(inv, nil, Options{}) }
	c.killedAtEachStep(renew)
	c.eachCertificate(func(where string, found []*x509.Certificate) {
		for _, certificate := range found {
			if time.Until(certificate.NotAfter) < 40*24*time.Hour {
				t.Errorf("%s has %s, which ends on %s", where, certificate.Subject, certificate.NotAfter)
			}
		}
	})
	if c.machines[secondMaster].Read(pki.ClusterCA.Cert()) != ca {
		t.Error("the CA has changed")
	}
	if changed := c.killedAtEachStep(renew); len(changed) > 0 {
		t.Errorf("a second renewal made changes in %v", changed)
	}
}
