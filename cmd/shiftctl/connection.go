package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

const sshArgumentsFlag = "ssh-common-args"

// connectionFlags override ansible.cfg, and the inventory's variables override them.
type connectionFlags struct {
	options                    phases.Options
	askPassword, askBecomePass bool
}

func (f *connectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.options.User, "user", "u", "", "`user` to log in as over SSH")
	flags.StringVar(&f.options.PrivateKey, "private-key", "", "private key `file` for SSH")
	flags.BoolVarP(&f.askPassword, "ask-pass", "k", false, "ask for the SSH password")
	flags.BoolVarP(&f.options.Become, "become", "b", false, "become root through sudo")
	flags.BoolVarP(&f.askBecomePass, "ask-become-pass", "K", false, "ask for the sudo password")
	flags.StringVar(&f.options.SSHCommonArgs, sshArgumentsFlag, "", "extra SSH `options`, such as '-J bastion'")
}

// resolve fills in what the configuration has, and asks for the passwords that are promised.
func (f *connectionFlags) resolve(config *inventory.Config) (options phases.Options, err error) {
	options = f.options
	options.User, options.PrivateKey = cmp.Or(options.User, config.RemoteUser), cmp.Or(options.PrivateKey, config.PrivateKeyFile)
	options.Port = config.RemotePort
	options.SSHArgs = config.SSHArgs
	options.SkipHostKeyCheck = config.SkipHostKeyCheck
	options.Become, options.Local = options.Become || config.Become, config.Transport == "local"
	if cmp.Or(config.BecomeMethod, "sudo") != "sudo" || cmp.Or(config.BecomeUser, "root") != "root" {
		return options, fmt.Errorf("%s sets become_method or become_user, but shiftctl supports only sudo to root; remove the setting",
			cmp.Or(config.Path, "the environment"))
	}
	if f.askPassword || config.AskPass {
		if options.Password, err = askFor("--ask-pass", "SSH password: ", "-e @FILE"); err != nil {
			return options, err
		}
	}
	if f.askBecomePass || config.AskBecomePass {
		options.BecomePassword, err = askFor("--ask-become-pass", "sudo password: ", "-e @FILE")
	}
	return options, err
}
