// Package e2e installs clusters on lab hosts with the real command.
package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// bastion is a booted lab with a built shiftctl and an inventory.
type bastion struct {
	*lab.Lab
	shiftctl, dir string
	// encrypts leaves backups to the default, which wants a key.
	encrypts bool
}

// Light hosts take every phase before the container runtime, and cluster hosts take them all.
var (
	lightHosts   = lab.Options{Light: true}
	clusterHosts = lab.Options{}
)

func newBastion(t *testing.T, options lab.Options) *bastion {
	t.Helper()
	options.OpenShiftBin = os.Getenv("OPENSHIFT_BIN")
	labtest.Require(t, options)
	b := &bastion{shiftctl: labtest.BuildShiftctl(t), dir: t.TempDir()}
	b.Lab = labtest.Start(t, options)
	b.write(t, "hosts", b.Inventory())
	return b
}

func (b *bastion) write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(b.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// outcome is one run of shiftctl.
type outcome struct {
	jsonSummary
	progress, summary string
}

func (b *bastion) command(t *testing.T, verb string, args ...string) *exec.Cmd {
	// Tests that are about something else read their backups in plain text.
	saysHow := slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, "encrypt") || strings.HasPrefix(arg, "--passphrase-file") || strings.HasPrefix(arg, "--phase")
	})
	if !b.encrypts && !saysHow && slices.Contains([]string{"backup", "restore", "uninstall", "upgrade"}, verb) {
		args = append(slices.Clone(args), "--no-encrypt")
	}
	cmd := b.Command(t.Context(), slices.Concat([]string{b.shiftctl}, strings.Fields(verb),
		[]string{"-i", filepath.Join(b.dir, "hosts"), "-o", "json"}, args)...)
	cmd.Env = append(cmd.Environ(), "HOME="+b.dir, "XDG_STATE_HOME=", "SSH_AUTH_SOCK=")
	return cmd
}

func (b *bastion) install(t *testing.T, status int, args ...string) outcome {
	t.Helper()
	return b.run(t, status, "install", args...)
}

// run fails the test unless the command ends with the given status.
func (b *bastion) run(t *testing.T, status int, verb string, args ...string) outcome {
	t.Helper()
	return b.start(t, verb, args...).wait(status)
}

// running is a command that has not been waited for.
type running struct {
	t        *testing.T
	cmd      *exec.Cmd
	started  time.Time
	stdout   bytes.Buffer
	stderr   *bufio.Reader
	progress strings.Builder
}

func (b *bastion) start(t *testing.T, verb string, args ...string) *running {
	t.Helper()
	r := &running{t: t, cmd: b.command(t, verb, args...), started: time.Now()}
	r.cmd.Stdout = &r.stdout
	pipe, err := r.cmd.StderrPipe()
	if err == nil {
		err = r.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	r.stderr = bufio.NewReader(io.TeeReader(pipe, &r.progress))
	return r
}

// await reads the progress up to a line that has the phrase.
func (r *running) await(phrase string) {
	r.t.Helper()
	for {
		line, err := r.stderr.ReadString('\n')
		if strings.Contains(line, phrase) {
			return
		} else if err != nil {
			r.t.Fatalf("no %q in:\n%s", phrase, &r.progress)
		}
	}
}

func (r *running) signal(signal os.Signal) {
	r.t.Helper()
	if err := r.cmd.Process.Signal(signal); err != nil {
		r.t.Fatal(err)
	}
}

// killed stands for the exit status of a command that left no summary.
const killed = -1

func (r *running) wait(status int) outcome {
	r.t.Helper()
	_, _ = io.Copy(io.Discard, r.stderr)
	err := r.cmd.Wait()
	o := outcome{progress: r.progress.String(), summary: r.stdout.String()}
	args := r.cmd.Args[slices.Index(r.cmd.Args, "-i")-1:]
	if status != killed && json.Unmarshal(r.stdout.Bytes(), &o.jsonSummary) != nil {
		r.t.Fatalf("%q: %v, and no summary\n%s\n%s", args, err, o.progress, o.summary)
	}
	if r.cmd.ProcessState.ExitCode() != status {
		r.t.Fatalf("%q: %v, want exit status %d\n%s\nfailures: %+v\ndifferences: %+v", args, err, status, o.progress, o.failures(), o.Differences)
	}
	r.t.Logf("%s %q: %d changes in %.1f s", args[0], args[5:], o.Changes, time.Since(r.started).Seconds())
	return o
}

// statuses leaves out the phases that the inventory does not ask for.
func (o outcome) statuses() string {
	var words []string
	for _, phase := range o.Phases {
		if len(phase.Hosts) > 0 {
			words = append(words, phase.Name+":"+phase.Status)
		}
	}
	return strings.Join(words, " ")
}

func (o outcome) failures() []phaseFailure {
	var all []phaseFailure
	for _, phase := range o.Phases {
		all = append(all, phase.Failures...)
	}
	return all
}

// wantFailures checks that there are so many failures, and that each has all the phrases.
func (o outcome) wantFailures(t *testing.T, count int, phrases ...string) {
	t.Helper()
	failures := o.failures()
	if len(failures) != count {
		t.Fatalf("%d failures, want %d: %+v", len(failures), count, failures)
	}
	for _, failure := range failures {
		for _, phrase := range phrases {
			if !strings.Contains(fmt.Sprintf("%+v", failure), phrase) {
				t.Errorf("no %q in %+v", phrase, failure)
			}
		}
	}
}

// wantSomeFailure is for a run that the first failure stops, however many hosts would have met it.
func (o outcome) wantSomeFailure(t *testing.T, phrases ...string) {
	t.Helper()
	o.wantFailures(t, max(1, len(o.failures())), phrases...)
}

// wantFailureWith checks that one of the failures has all the phrases.
func (o outcome) wantFailureWith(t *testing.T, phrases ...string) {
	t.Helper()
	failures := o.failures()
	if !slices.ContainsFunc(failures, func(failure phaseFailure) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(fmt.Sprintf("%+v", failure), phrase) })
	}) {
		t.Errorf("no failure has all of %q: %+v", phrases, failures)
	}
}

func (o outcome) wantNoChange(t *testing.T) {
	t.Helper()
	if o.Changes != 0 {
		t.Errorf("%d changes, want none:\n%s", o.Changes, o.progress)
	}
}

func (b *bastion) on(t *testing.T, host, script string) string {
	t.Helper()
	out, err := b.SSH(t.Context(), host, script)
	if err != nil {
		t.Fatalf("%s: %s: %v\n%s", host, script, err, out)
	}
	return strings.TrimSpace(out)
}

func (b *bastion) wantOn(t *testing.T, host, script, want string) {
	t.Helper()
	if got := b.on(t, host, script); got != want {
		t.Errorf("%s: %s\n got: %s\nwant: %s", host, script, got, want)
	}
}

// onAll joins what a script prints on each host.
func (b *bastion) onAll(t *testing.T, script string) string {
	t.Helper()
	var all []string
	for _, host := range b.Hosts() {
		all = append(all, "== "+host, b.on(t, host, script))
	}
	return strings.Join(all, "\n")
}

// processes identifies every running service and container, so that a restart shows.
// It leaves out the pods of verification, the services that the lab's hosts bring, and those that exit when idle.
func (b *bastion) processes(t *testing.T) string {
	t.Helper()
	return b.onAll(t, `
		for unit in $(systemctl list-units --type=service --state=active --plain --no-legend | cut -d ' ' -f 1 |
			grep -v '^user\|^lab-\|-dispatcher\|hostnamed'); do
			echo $unit $(systemctl show -p MainPID -p ActiveEnterTimestampMonotonic $unit)
		done
		! systemctl -q is-active crio || for id in $(crictl ps --quiet | sort); do
			[[ $(crictl inspect $id || echo shiftctl-verify) == *shiftctl-verify* ]] || echo $id
		done
		systemctl -q is-active docker || exit 0
		docker ps --all --format '{{.Names}} {{.ID}} {{.Status}}' | cut -d ' ' -f 1-3 | grep -v shiftctl-verify | sort`)
}

func (b *bastion) wantThreeReadyNodes(t *testing.T) {
	t.Helper()
	b.wantOn(t, "master1", `oc get nodes --no-headers | awk '{ print $1, $2, $3 }'`,
		"master1.lab.example Ready infra,master\nnode1.lab.example Ready compute\nnode2.lab.example Ready compute")
}

// until polls a script on the master, and shows the cluster's events if it never succeeds.
func (b *bastion) until(t *testing.T, script string) {
	t.Helper()
	b.on(t, "master1", `for i in $(seq 360); do ( `+script+` ) && exit; sleep 0.5; done; oc get events --all-namespaces | tail -n 20; exit 1`)
}

func (b *bastion) requireRealServers(t *testing.T) {
	t.Helper()
	if !b.RealPayload() {
		t.Skip("skipped: this needs the real servers (OPENSHIFT_BIN), and the payload is the stand-in")
	}
}

type step struct {
	name string
	run  func(*bastion, *testing.T)
}

// steps runs subtests that build on one another, and stops at the first that does not reach its end.
func (b *bastion) steps(t *testing.T, steps []step) {
	for _, s := range steps {
		ended := false
		passed := t.Run(s.name, func(t *testing.T) {
			s.run(b, t)
			ended = true
		})
		if !passed && !ended {
			return
		}
	}
}
