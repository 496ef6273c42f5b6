package resource_test

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource"
)

func TestASystemContainerIsUpdatedOnlyForAnotherImageOrValue(t *testing.T) {
	m := withSystemd(t)
	m.Program("rm", "")
	m.Program("atomic", `echo "$*" >> "$ROOT/calls"; mkdir -p "$ROOT/node"; cp "$ROOT/next" "$ROOT/node/info"`)
	container := resource.SystemContainer{Path: m.Path("node"), Image: "r/node:1", Values: map[string]string{"MOUNTS": `,{"a":1,"b":2}`}}
	wantCall := func(leaves, summary, call string) {
		t.Helper()
		m.Write("calls", "", 0o644)
		m.Write("next", leaves, 0o644)
		wantChanges(t, m, items(container), summary)
		wantChanges(t, m, items(container))
		if got := m.Read("calls"); got != call+"\n" {
			t.Errorf("atomic %s\nwant   %s", got, call)
		}
	}
	// This is how openshift-ansible spells the same mounts.
	wantCall(`{"image": "r/node:1", "values": {"HOST_UID": 0, "MOUNTS": ",{\"b\": 2, \"a\": 1}"}}`,
		"install the system container node from r/node:1",
		`install --system --system-package=no --name=node --set=SHIFTCTL_IMAGE=r/node:1 --set=MOUNTS=,{"a":1,"b":2} docker:r/node:1`)
	container.Values["MOUNTS"] = ""
	wantCall(`{"image": "r/node:1", "values": {"MOUNTS": ""}}`, "update the system container node",
		`containers update --set=SHIFTCTL_IMAGE=r/node:1 --set=MOUNTS= node`)
	container.Image = "mirror/node:1"
	wantCall(`{"image": "mirror/node:1", "values": {"MOUNTS": ""}}`, "update the system container node",
		`containers update --rebase=docker:mirror/node:1 --set=SHIFTCTL_IMAGE=mirror/node:1 --set=MOUNTS= node`)
}

func TestAProgramFollowsItsSource(t *testing.T) {
	m := withSystemd(t)
	for _, content := range []string{"one", "two"} {
		m.Write("source", content, 0o700)
		wantChanges(t, m, items(resource.Program(m.Path("oc"), m.Path("source"))), "copy source to oc")
		wantFile(t, m, "oc", content, 0o755)
	}
}
