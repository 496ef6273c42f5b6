// Package labtest boots the lab for a test.
package labtest

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/artifact"
)

// Require skips the test under -short and where the lab cannot boot.
// Hosts that are not light are booted only with SHIFTCTL_LAB_CLUSTER=1: docs/dev/testing.md says why.
// With SHIFTCTL_REQUIRE_LAB=1, a lab that cannot boot fails the test instead.
func Require(t testing.TB, options lab.Options) {
	t.Helper()
	if testing.Short() {
		t.Skipf("%s boots the lab, which -short leaves out", t.Name())
	}
	if !options.Light && os.Getenv("SHIFTCTL_LAB_CLUSTER") != "1" {
		t.Skipf("%s runs containers on this machine's kernel, which only `make test-cluster` does", t.Name())
	}
	err := options.Check()
	if err == nil {
		return
	}
	if os.Getenv("SHIFTCTL_REQUIRE_LAB") == "1" {
		t.Fatalf("SHIFTCTL_REQUIRE_LAB is set, and the lab cannot boot here: %v", err)
	}
	t.Skipf("%s needs the lab, which cannot boot here: %v", t.Name(), err)
}

// RequirePrograms skips a test unless OPENSHIFT_BIN has the programs.
func RequirePrograms(t testing.TB, programs ...artifact.Program) {
	t.Helper()
	held := artifact.ProgramsIn(os.Getenv("OPENSHIFT_BIN"))
	for _, program := range programs {
		if !slices.Contains(held, program) {
			t.Skipf("%s runs %s, which needs %s in OPENSHIFT_BIN", t.Name(), program, strings.Join(program.Files(), ", "))
		}
	}
}

// RequireFaults skips a test that causes the lab's faults, unless SHIFTCTL_LAB_FAULTS=1: docs/dev/testing.md says why.
func RequireFaults(t testing.TB) {
	t.Helper()
	if os.Getenv("SHIFTCTL_LAB_FAULTS") != "1" {
		t.Skipf("%s causes faults in the lab, which only `make chaos` does", t.Name())
	}
}

// Start boots a lab that ends with the test, after waiting for any other test's lab to end.
// It skips or fails as Require does. The payload is the stand-in unless options name the real one.
func Start(t testing.TB, options lab.Options) *lab.Lab {
	t.Helper()
	Require(t, options)
	if options.Progress == nil {
		options.Progress = func(message string) { t.Log("lab:", message) }
	}
	l, err := lab.Up(t.Context(), options)
	if err != nil {
		t.Fatalf("booting the lab: %v", err)
	}
	t.Cleanup(func() {
		if hold := os.Getenv("SHIFTCTL_LAB_HOLD"); hold != "" && t.Failed() {
			holdUntilRemoved(t, hold)
		}
		if err := l.Down(); err != nil {
			t.Errorf("ending the lab: %v", err)
		}
	})
	t.Log("lab: payload is", l.Payload())
	return l
}

// holdUntilRemoved keeps a failed test's lab up for inspection, for as long as a file exists.
func holdUntilRemoved(t testing.TB, file string) {
	err := os.WriteFile(file, []byte(t.Name()+"\n"), 0o600)
	for t.Logf("the lab stays up until %s is removed", file); err == nil; _, err = os.Stat(file) {
		time.Sleep(time.Second)
	}
}
