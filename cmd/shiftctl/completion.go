package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// addCompletions goes by a flag's name, so that a new command has them without a word.
func addCompletions(cmd *cobra.Command) {
	completeFlags(cmd, phaseCompletions(func(*cobra.Command) []string { return phases.InstallPhaseNames() }))
	completeFlags(cmd, map[string]cobra.CompletionFunc{
		"limit": afterSeparator(",:!&", hostsAndGroups), "host": afterSeparator("", hostNames),
		"output": cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp),
	})
	if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = argumentCompletion(cmd.Use)
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

func completeFlags(cmd *cobra.Command, byFlag map[string]cobra.CompletionFunc) {
	for name, complete := range byFlag {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // It fails only for a flag that is absent, or has its own.
	}
}

func phaseCompletions(names func(*cobra.Command) []string) map[string]cobra.CompletionFunc {
	list := afterSeparator(",", names)
	return map[string]cobra.CompletionFunc{"phase": list, "skip-phase": list, "from": afterSeparator("", names)}
}

// argumentCompletion goes by the word that follows the command in its usage.
func argumentCompletion(use string) cobra.CompletionFunc {
	names := map[string]func(*cobra.Command) []string{
		"HOST": hostNames, "VARIABLE": func(*cobra.Command) []string { return addons.Schema.DeclaredNames() },
	}
	words := append(strings.Fields(use), "-")
	switch first := words[1]; {
	case names[first] != nil:
		return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return afterSeparator("", names[first])(cmd, args, typed)
		}
	case strings.HasPrefix(strings.TrimLeft(first, "[{"), "-"):
		return cobra.NoFileCompletions
	default:
		return nil
	}
}

// afterSeparator completes the last item of a list.
func afterSeparator(separators string, names func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndexAny(typed, separators)+1]
		listed := strings.FieldsFunc(before, func(r rune) bool { return strings.ContainsRune(separators, r) })
		for _, name := range names(cmd) {
			if strings.HasPrefix(before+name, typed) && !slices.Contains(listed, name) {
				found = append(found, before+name)
			}
		}
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func hostNames(cmd *cobra.Command) []string {
	if inv := typedInventory(cmd); inv != nil {
		return inv.Hosts("all")
	}
	return nil
}

func hostsAndGroups(cmd *cobra.Command) []string {
	if inv := typedInventory(cmd); inv != nil {
		return slices.Concat(inv.Hosts("all"), inv.Groups())
	}
	return nil
}

// typedInventory is the inventory of the line so far, or of ansible.cfg, or nil. It never asks for a password.
func typedInventory(cmd *cobra.Command) *inventory.Inventory {
	var input inventoryFlags
	// Cobra parses a line twice to complete it, which doubles a repeatable flag.
	once := func(name string) (values []string) {
		given, _ := cmd.Flags().GetStringArray(name)
		for _, value := range given {
			if !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return values
	}
	input.sources = once("inventory")
	input.vaultFiles = once("vault-password-file")
	input.vaultIDs = once("vault-id")
	options, err := input.options()
	if err != nil {
		return nil
	}
	options.AskVaultPassword = nil
	inv, err := inventory.Load(options)
	if err != nil {
		return nil
	}
	return inv
}

func completePlaybooks(_ *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
	for _, name := range runnablePlaybooks() {
		if strings.HasPrefix("playbooks/"+name, typed) {
			found = append(found, "playbooks/"+name)
		}
	}
	return found, cobra.ShellCompDirectiveDefault
}
