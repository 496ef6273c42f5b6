package lab

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Playbook runs a playbook of openshift-ansible, such as deploy_cluster.yml, from the bastion. Meanwhile the hosts pass for Fedora.
func (l *Lab) Playbook(ctx context.Context, log io.Writer, inventoryFile, playbook string, args ...string) (err error) {
	if l.state.OpenShiftAnsible == "" {
		return errors.New("the lab was booted without openshift-ansible: set OPENSHIFT_ANSIBLE to a checkout of its branch release-3.11")
	}
	if inventoryFile, err = filepath.Abs(inventoryFile); err != nil {
		return err
	}
	// Its control sockets, cache of facts and log go there. A socket's path must be short.
	home, err := os.MkdirTemp("", "ansible")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home), l.passFor(context.WithoutCancel(ctx), "centos")) }()
	if err := l.passFor(ctx, "fedora"); err != nil {
		return err
	}
	bin := filepath.Join(l.state.Ansible, "bin")
	cmd := l.Command(ctx, slices.Concat(l.AnsiblePlaybook(), []string{"--inventory", inventoryFile, filepath.Join("playbooks", playbook)},
		args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = l.state.OpenShiftAnsible, log, log
	cmd.Env = []string{
		"HOME=" + home, "LANG=C.UTF-8", "PATH=" + bin + ":/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE=1",
		"ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3", "ANSIBLE_CONFIG=" + filepath.Join(cmd.Dir, "ansible.cfg"),
	}
	return cmd.Run()
}

// AnsiblePlaybook returns the command line that runs ansible-playbook, whose own first line names the directory that it was built in.
func (l *Lab) AnsiblePlaybook() []string {
	return []string{filepath.Join(l.state.Ansible, "bin/python"), filepath.Join(l.state.Ansible, "bin/ansible-playbook")}
}

func (l *Lab) passFor(ctx context.Context, distribution string) (err error) {
	for _, host := range l.Hosts() {
		_, failed := l.SSH(ctx, host, "/usr/libexec/lab/pass-for "+distribution)
		err = errors.Join(err, failed)
	}
	return err
}
