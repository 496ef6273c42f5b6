package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// inventoryFlags are those of every command that reads an inventory.
type inventoryFlags struct {
	sources, extraVars   []string
	vaultFiles, vaultIDs []string
	askVaultPassword     bool
	// config is ansible.cfg with the environment over it, once load has run.
	config *inventory.Config
}

func (f *inventoryFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.sources, "inventory", "i", nil, "inventory `file`, directory or script; may be repeated")
	flags.StringArrayVarP(&f.extraVars, "extra-vars", "e", nil, "`variables` that override the inventory: key=value, JSON, or @file")
	flags.StringArrayVar(&f.vaultFiles, "vault-password-file", nil, "`file` with the vault password, or a program that prints it")
	flags.StringArrayVar(&f.vaultIDs, "vault-id", nil, "vault ID and its password file, as `id@file`")
	flags.BoolVar(&f.askVaultPassword, "ask-vault-pass", false, "ask for the vault password")
}

var errNoInventory = errors.New("no inventory was given; name one with -i")

func (f *inventoryFlags) load() (*inventory.Inventory, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	if len(f.sources)+len(f.config.Inventory) == 0 {
		return nil, errNoInventory
	}
	return inventory.Load(options)
}

func (f *inventoryFlags) options() (options inventory.Options, err error) {
	if f.config, err = inventory.LoadConfig(); err != nil {
		return options, err
	}
	options = inventory.Options{
		Sources: f.sources, ExtraVars: f.extraVars, VaultPasswordFiles: slices.Concat(f.vaultFiles, f.vaultIDs), Config: f.config,
	}
	if f.askVaultPassword || f.config.AskVaultPass {
		options.AskVaultPassword = askVaultPassword
	}
	return options, nil
}

var askVaultPassword = sync.OnceValues(func() (string, error) {
	return askFor("--ask-vault-pass", "Vault password: ", "--vault-password-file")
})

// offlinePlan is for commands that connect to nothing, and so can do without what is unsupported.
func (f *inventoryFlags) offlinePlan() (*phases.Plan, error) {
	return f.offlineSelection(func(_ *inventory.Inventory, whole *phases.Plan) (*phases.Plan, error) { return whole, nil })
}

func (f *inventoryFlags) offlineSelection(cut func(*inventory.Inventory, *phases.Plan) (*phases.Plan, error)) (*phases.Plan, error) {
	inv, err := f.load()
	if err != nil {
		return nil, err
	}
	plan, err := phases.Install(inv, phases.Options{})
	if err == nil {
		plan, err = cut(inv, plan)
	}
	if err != nil {
		return nil, err
	}
	warnOf(plan, phases.SeverityWarning, "")
	warnOf(plan, phases.SeverityUnsupported, "unsupported, so ignored here and refused by install: ")
	return plan, nil
}

func warnOf(plan *phases.Plan, severity, prefix string) {
	for _, problem := range plan.Problems() {
		if problem.Severity == severity {
			problem.Message = prefix + problem.Message
			report.Warn(os.Stderr, problem.Error())
		}
	}
}

// outputFlag is -o.
type outputFlag struct {
	json, prometheus bool
	// hasGauges is set before register by a command that can write for Prometheus.
	hasGauges bool
}

func (f *outputFlag) formats() string {
	if f.hasGauges {
		return "text, json or prometheus"
	}
	return "text or json"
}

func (f *outputFlag) register(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "`format` of standard output: "+f.formats())
}

func (f *outputFlag) Type() string { return "string" }

func (f *outputFlag) String() string {
	switch {
	case f.json:
		return "json"
	case f.prometheus:
		return "prometheus"
	default:
		return "text"
	}
}

func (f *outputFlag) Set(value string) error {
	f.json, f.prometheus = value == "json", value == "prometheus" && f.hasGauges
	if f.String() != value {
		return errors.New("use " + f.formats())
	}
	return nil
}

// refuseEmpty refuses the first of some flags that was given with nothing in it.
// A script's unset variable must not widen a run, or leave a backup in plain text or elsewhere.
func refuseEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		value := flags.Lookup(name).Value
		if list, isList := value.(pflag.SliceValue); value.String() == "" || isList && len(list.GetSlice()) == 0 {
			return fmt.Errorf("--%s is empty; give it a value, or omit the flag", name)
		}
	}
	return nil
}
