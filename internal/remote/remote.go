// Package remote runs commands, moves files and opens TCP connections on a host, as root.
//
// A host gets one SSH connection, and on it one long-lived root shell that takes framed requests
// (shell.bash). Nothing is installed on the host. docs/reference/ssh.md is the operator's side of this package.
package remote

import (
	"cmp"
	"time"
)

// Target says how to reach one host. What it sets wins over the SSH configuration files.
type Target struct {
	Name           string // the inventory name, for messages
	Local          bool   // this machine, without SSH
	Address        string // may be an alias in ~/.ssh/config
	Port           int    // 0: the SSH configuration's, else 22
	User           string // "": the SSH configuration's, else the local user
	Password       string
	KeyFile        string // may start with ~
	Become         bool   // use sudo; without it a login other than root is refused
	BecomePassword string
	SSHArgs        string // options as ssh takes them: -o K=V, -J, -F, -i, -p, -l ...

	SkipHostKeyCheck bool // as StrictHostKeyChecking=no

	// These two come from ansible.cfg, which is often one that openshift-ansible ships. So they may
	// accept a new host key, and never a changed one.
	DefaultSSHArgs    string // ranks before SSHArgs
	AcceptNewHostKeys bool
}

// named fills in the name from the address, or the reverse.
func (t Target) named() Target {
	t.Name, t.Address = cmp.Or(t.Name, t.Address), cmp.Or(t.Address, t.Name)
	return t
}

// Options are shared by all of a Dialer's connections. Its functions may be nil.
type Options struct {
	// AskSecret asks for a key's passphrase: once a key, one at a time, and only when the key is needed.
	AskSecret func(prompt string) (string, error)
	// Notice tells of something that the operator should see, such as a newly recorded host key.
	// It may be called from several goroutines.
	Notice func(host, message string)
	// Timeout bounds each of connecting, the handshake and the start of the shell. 0 means 30 s.
	Timeout time.Duration
}

// Command is a bash script to run as root.
type Command struct {
	Script    string        // constant text; values come only through Args or Stdin
	Args      []string      // $1 and so on; other users of the host can see them
	Stdin     []byte        // the only way to pass a secret
	Timeout   time.Duration // 0 means 2 minutes
	NoTimeout bool          // for package transactions and writes: never killed, and the next holder of the lock waits for them
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr []byte
	Exit           int
	TimedOut       bool
}
