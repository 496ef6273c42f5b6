package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// passedFlags are spelled alike here and there; the last five are shiftctl's own.
var passedFlags = []struct {
	name, short string
	// value is empty for a switch.
	value string
}{
	{"inventory", "i", "file"}, {"extra-vars", "e", "variables"}, {"limit", "l", "pattern"}, {"forks", "f", "number"},
	{"check", "C", ""}, {"diff", "D", ""}, {"verbose", "v", ""},
	{"user", "u", "name"}, {"private-key", "", "file"}, {"timeout", "T", "seconds"}, {"ssh-common-args", "", "options"},
	{"ask-pass", "k", ""}, {"become", "b", ""}, {"ask-become-pass", "K", ""},
	{"vault-password-file", "", "file"}, {"vault-id", "", "id@file"}, {"ask-vault-pass", "", ""},
	{"yes", "y", ""}, {"overwrite", "", ""}, {"wipe", "", "host:device"}, {"output", "o", "format"}, {"state-dir", "", "directory"},
}

var otherSpellings = map[string]string{
	"inventory-file": "inventory", "key-file": "private-key", "vault-pass-file": "vault-password-file",
	"ask-vault-password": "ask-vault-pass", "sudo": "become", "ask-sudo-pass": "ask-become-pass",
}

const choosePhases = "shiftctl has phases instead of tags; use `shiftctl install` with --phase, --from or --skip-phase"

// ansibleOnlyFlags are refused with the fix, unless their value says what shiftctl does anyway.
var ansibleOnlyFlags = []struct {
	name, short, value string
	harmless           []string
	fix                string
}{
	{"connection", "c", "type", []string{"ssh", "smart", "paramiko"}, "set ansible_connection in the inventory"},
	{"become-method", "", "name", []string{"sudo"}, "shiftctl becomes root only through sudo"},
	{"become-user", "", "name", []string{"root"}, "shiftctl can only become root"},
	{"flush-cache", "", "", []string{"true"}, ""},
	{"force-handlers", "", "", []string{"true"}, ""},
	{"tags", "t", "tags", []string{"all"}, choosePhases},
	{"skip-tags", "", "tags", nil, choosePhases},
	{"start-at-task", "", "task", nil, "`shiftctl resume` continues a run"},
	{"step", "", "", nil, "--check --diff shows what would be done"},
	{"syntax-check", "", "", nil, "`shiftctl validate` checks an inventory"},
	{"list-hosts", "", "", nil, "`shiftctl plan` lists each phase's hosts"},
	{"list-tasks", "", "", nil, "`shiftctl plan` lists the phases"},
	{"list-tags", "", "", nil, "`shiftctl plan` lists the phases"},
	{"ssh-extra-args", "", "options", nil, "use --ssh-common-args"},
	{"sftp-extra-args", "", "options", nil, "use --ssh-common-args"},
	{"scp-extra-args", "", "options", nil, "use --ssh-common-args"},
	{"module-path", "M", "directory", nil, "shiftctl runs no Ansible modules"},
}

// givenFlag is one use of a flag that is passed on.
type givenFlag struct {
	name, short, value string
	isSwitch           bool
}

func (g givenFlag) words() []string {
	spelled := "--" + g.name
	switch {
	case g.isSwitch && g.value != "true":
		return []string{spelled + "=" + g.value}
	case slices.Contains([]string{"i", "e", "v"}, g.short):
		spelled = "-" + g.short
	}
	if g.isSwitch {
		return []string{spelled}
	}
	return []string{spelled, g.value}
}

// shown is words without the values of -e that may be secrets.
func (g givenFlag) shown() []string {
	if g.name != "extra-vars" {
		return g.words()
	}
	stored := storable([]string{g.value})
	if len(stored) > 0 && !slices.ContainsFunc(stored, isWithheld) {
		return g.words()
	}
	if len(stored) == 0 {
		return []string{"-e", "..."}
	}
	var words []string
	for _, variable := range stored {
		if isWithheld(variable) {
			variable += "=..."
		}
		words = append(words, "-e", variable)
	}
	return words
}

// playbookFlags collects an ansible-playbook command line's flags, in order.
type playbookFlags struct {
	passed []givenFlag
	// refusals wait until the flags have been parsed, for pflag would quote the value.
	refusals []error
}

func (f *playbookFlags) register(flags *pflag.FlagSet) {
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if usual, known := otherSpellings[name]; known {
			name = usual
		}
		return pflag.NormalizedName(name)
	})
	add := func(name, short, value string, take func(string)) {
		set := func(text string) error {
			take(text)
			return nil
		}
		if value == "" {
			flags.BoolFuncP(name, short, "passed to the equivalent command", set)
		} else {
			flags.FuncP(name, short, "`"+value+"` to pass to the equivalent command", set)
		}
	}
	for _, flag := range passedFlags {
		add(flag.name, flag.short, flag.value, func(text string) {
			f.passed = append(f.passed, givenFlag{flag.name, flag.short, text, flag.value == ""})
		})
	}
	for _, flag := range ansibleOnlyFlags {
		add(flag.name, flag.short, flag.value, func(text string) {
			if !slices.Contains(flag.harmless, strings.TrimSpace(text)) {
				f.refusals = append(f.refusals, fmt.Errorf("--%s has no equivalent: %s", flag.name, flag.fix))
			}
		})
		flags.Lookup(flag.name).Hidden = true
	}
}
