package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
)

// Options are mostly connection defaults, which an inventory's own variables override.
type Options struct {
	Local            bool
	User, PrivateKey string
	Port             int
	Password         string
	Become           bool
	BecomePassword   string
	// SSHArgs and SSHCommonArgs are options as the ssh command takes them: the
	// defaults of ansible_ssh_args and ansible_ssh_common_args.
	SSHArgs, SSHCommonArgs string
	// SkipHostKeyCheck accepts new host keys unasked. Neither it nor SSHArgs, which stand for ansible.cfg, lets a changed key through.
	SkipHostKeyCheck bool
	// MayBeLive lets the operator's certificates be absent from this machine. A
	// run then takes them from the masters, and is refused if they have none.
	MayBeLive bool
}

// allButTheHosts is what a command ignores that installs no add-on.
const allButTheHosts = cluster.AddOns | cluster.MissingAddOns | cluster.Upgrades

func (o Options) request(ignores cluster.Topic) cluster.Request {
	return cluster.Request{MayBeLive: o.MayBeLive, Ignores: ignores, Defaults: cluster.ConnectionDefaults{
		Connection: cluster.Connection{
			Local: o.Local, User: o.User, KeyFile: o.PrivateKey, Port: o.Port, Password: o.Password,
			Become: o.Become, BecomePassword: o.BecomePassword, DefaultSSHArgs: o.SSHArgs, AcceptNewHostKeys: o.SkipHostKeyCheck,
		},
		SSHCommonArgs: o.SSHCommonArgs,
	}}
}

// forRoles is for a command that goes by the cluster. It minds only the roles and the ways to the hosts, and takes in those new_* groups.
func (o Options) forRoles(growth cluster.ScaleupRoles) cluster.Request {
	request := o.request(allButTheHosts)
	request.Scaleup, request.OnlyRoles = growth, true
	return request
}
