package cluster

import "strings"

// Connection says how to reach a host and become root on it.
type Connection struct {
	Local            bool
	Address          string
	Port             int
	User             string
	Password         string
	KeyFile          string
	Become           bool
	BecomePassword   string
	SSHArgs          string
	SkipHostKeyCheck bool
	// DefaultSSHArgs and AcceptNewHostKeys are what ansible.cfg says, unless the inventory overrides it.
	DefaultSSHArgs    string
	AcceptNewHostKeys bool
}

// ConnectionDefaults come from the command line and ansible.cfg.
type ConnectionDefaults struct {
	Connection
	SSHCommonArgs string
}

// readConnection lets the inventory override the command line, as Ansible does.
func readConnection(r *Reader, defaults ConnectionDefaults) Connection {
	c, common := defaults.Connection, defaults.SSHCommonArgs
	c.Address = r.Host.Name()
	override := func(field *string, names ...string) {
		if name := r.FirstSet(names...); r.IsSet(name) {
			*field = r.Text(name)
		}
	}
	override(&c.Address, "ansible_ssh_host", "ansible_host")
	override(&c.User, "ansible_ssh_user", "ansible_user")
	override(&c.Password, "ansible_ssh_password", "ansible_ssh_pass", "ansible_password")
	override(&c.KeyFile, "ansible_ssh_private_key_file", "ansible_private_key_file")
	override(&c.BecomePassword, "ansible_sudo_pass", "ansible_become_pass", "ansible_become_password")
	if r.IsSet("ansible_ssh_args") {
		c.SSHArgs, c.DefaultSSHArgs = r.Text("ansible_ssh_args"), ""
	}
	override(&common, "ansible_ssh_common_args")
	c.SSHArgs = strings.TrimSpace(strings.Join([]string{c.SSHArgs, common, r.Text("ansible_ssh_extra_args")}, " "))

	if name := r.FirstSet("ansible_ssh_port", "ansible_port"); r.IsSet(name) {
		c.Port = r.Port(name)
	}
	if name := r.FirstSet("ansible_become", "ansible_sudo"); r.IsSet(name) {
		c.Become = r.Boolean(name)
	}
	if name := r.FirstSet("ansible_ssh_host_key_checking", "ansible_host_key_checking"); r.IsSet(name) {
		c.SkipHostKeyCheck, c.AcceptNewHostKeys = !r.Boolean(name), false
	}
	if r.IsSet("ansible_connection") {
		c.Local = r.OneOf("ansible_connection", "ssh", "smart", "paramiko", "local") == "local"
	}
	r.OneOf("ansible_become_method", "sudo")
	r.OneOf("ansible_become_user", "root")
	return c
}
