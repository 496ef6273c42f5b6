package upgrade

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const ansiblePlaybook = "ansible-playbook"

// hooksOf lists the hooks that this run has for a host.
func (u *Upgrade) hooksOf(h *session.Host) (hooks []cluster.Hook) {
	switch {
	case !u.due(h):
	case h.IsMaster:
		hooks = cluster.MasterHooks
	case !h.InControlPlane():
		hooks = cluster.NodeHooks
	}
	return slices.DeleteFunc(slices.Clone(hooks), func(hook cluster.Hook) bool { return h.Hooks[hook] == "" })
}

// prepareHooks refuses an upgrade whose hooks could not run.
func (u *Upgrade) prepareHooks(_ context.Context, l *session.Live) error {
	var problems []error
	seen := map[string]bool{}
	for _, h := range l.Hosts() {
		for _, hook := range u.hooksOf(h) {
			file := h.Hooks[hook]
			if seen[file] {
				continue
			}
			seen[file] = true
			if _, err := exec.LookPath(ansiblePlaybook); err != nil {
				return &engine.Problem{
					Cause: string(hook) + " is set to an Ansible task file, but this machine has no " + ansiblePlaybook,
					Fix:   "Install Ansible on this machine, or remove the hooks from the inventory and run their tasks manually.",
				}
			}
			if _, err := os.ReadFile(file); err != nil {
				problems = append(problems, &engine.Problem{
					Cause: fmt.Sprintf("%s names %s, which cannot be read: %v", hook, file, errors.Unwrap(err)),
					Fix:   "Set it to a readable file on this machine.",
				})
			}
		}
	}
	u.forAnsible = sync.OnceValues(l.Cluster.ForAnsible)
	return errors.Join(problems...)
}

// hook returns a part that runs one, if the host has it.
func (u *Upgrade) hook(h *session.Host, hook cluster.Hook) engine.Part {
	if !slices.Contains(u.hooksOf(h), hook) {
		return engine.Part{}
	}
	return step.Want(&step.Action{Summary: fmt.Sprintf("run %s (%s)", h.Hooks[hook], hook), Do: func(ctx context.Context) error {
		inventory, err := u.forAnsible()
		if err != nil {
			return err
		}
		return runTasks(ctx, inventory, h.Name, h.Hooks[hook])
	}})
}

// runTasks hands Ansible the inventory through a pipe, so that its secrets reach no disk.
func runTasks(ctx context.Context, inventory []byte, host, tasks string) error {
	dir, err := os.MkdirTemp("", "shiftctl-hook")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if tasks, err = filepath.Abs(tasks); err != nil {
		return err
	}
	play, _ := json.Marshal([]map[string]any{{"hosts": []string{host}, "tasks": []map[string]string{{"include_tasks": tasks}}}})
	script, playbook := filepath.Join(dir, "inventory"), filepath.Join(dir, "hook.yml")
	if err := errors.Join(os.WriteFile(script, []byte("#!/bin/sh\nexec cat\n"), 0o700), os.WriteFile(playbook, play, 0o600)); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, ansiblePlaybook, "--inventory", script, playbook)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(inventory), 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	// Ansible succeeds, having done nothing, on an inventory that it cannot read.
	cmd.Env = append(cmd.Environ(), "ANSIBLE_INVENTORY_ENABLED=script", "ANSIBLE_INVENTORY_UNPARSED_FAILED=true",
		"ANSIBLE_HOST_PATTERN_MISMATCH=error", "ANSIBLE_NOCOLOR=true", "ANSIBLE_RETRY_FILES_ENABLED=false")
	out, err := cmd.CombinedOutput()
	problem := &engine.Problem{Details: excerpt.Last(string(out), 15)}
	switch {
	case err != nil:
		problem.Cause = fmt.Sprintf("the hook %s failed: %v", tasks, err)
		problem.Fix = "Fix the hook, and run `shiftctl resume`, which runs the hook again."
	case bytes.Contains(out, []byte("Not waiting for response to prompt")):
		problem.Cause = "the hook " + tasks + " prompts for input, but hooks run without a terminal"
		problem.Fix = "Make the hook wait for a file or a port instead, and run `shiftctl resume`."
	default:
		return nil
	}
	return problem
}
