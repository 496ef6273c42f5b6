package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/phases"
)

func playbookCommand() *cobra.Command {
	var f playbookFlags
	var list, onlyPrint bool
	cmd := &cobra.Command{
		Use:   "playbook PATH... -i INVENTORY",
		Short: "Run the shiftctl equivalent of an openshift-ansible playbook",
		Long: `Playbook takes an ansible-playbook command line, prints the equivalent shiftctl command, and
runs it. The playbook is identified by its path under playbooks/; the file is not read and need
not exist.

If a playbook or flag has no exact equivalent, nothing runs, and the error says what to use
instead.`,
		Example: `  shiftctl playbook -i hosts playbooks/deploy_cluster.yml
  shiftctl playbook -i hosts playbooks/openshift-node/scaleup.yml --print
  shiftctl playbook --list`,
		ValidArgsFunction: completePlaybooks,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if list {
				return listPlaybooks()
			}
			translations, err := f.translate(paths)
			if err != nil {
				return err
			}
			for _, t := range translations {
				if onlyPrint {
					report.Note(os.Stdout, t.shown)
					continue
				}
				report.Note(os.Stderr, t.playbook+" is equivalent to: "+t.shown)
				root := rootCommand()
				root.SetArgs(t.args)
				if err := root.ExecuteContext(cmd.Context()); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&onlyPrint, "print", false, "print the equivalent command without running it")
	cmd.Flags().BoolVar(&list, "list", false, "list the supported playbooks and their equivalent commands")
	f.register(cmd.Flags())
	return cmd
}

type translation struct {
	playbook, shown string
	args            []string
}

// translate checks all playbooks before any is run.
func (f *playbookFlags) translate(paths []string) (all []translation, err error) {
	if len(paths) > 0 && path.Base(paths[0]) == "ansible-playbook" {
		paths = paths[1:]
	}
	problems := f.refusals
	if len(paths) == 0 {
		problems = append(problems, errors.New("playbook needs the path of a playbook; `shiftctl playbook --list` shows the supported ones"))
	}
	for _, given := range paths {
		t, err := f.translateOne(given)
		all, problems = append(all, t), append(problems, err)
	}
	return all, errors.Join(problems...)
}

func (f *playbookFlags) translateOne(given string) (t translation, err error) {
	var point entryPoint
	if t.playbook, point, err = findEntryPoint(given); err != nil {
		return t, err
	}
	command, err := f.commandFor(point)
	if err != nil {
		return t, err
	}
	t.args = strings.Fields(command)
	target, _, err := rootCommand().Find(t.args)
	if err != nil {
		return t, err
	}
	shown := slices.Clone(t.args)
	for _, flag := range f.passed {
		// To drop --check or --limit would do more than was asked.
		if target.Flags().Lookup(flag.name) == nil {
			return t, fmt.Errorf("%s is equivalent to `shiftctl %s`, which does not support --%s", given, command, flag.name)
		}
		t.args, shown = append(t.args, flag.words()...), append(shown, flag.shown()...)
	}
	for i, word := range shown {
		shown[i] = shellWord(word)
	}
	t.shown = "shiftctl " + strings.Join(shown, " ")
	return t, nil
}

// commandFor reads the inventory only for a playbook whose work depends on it.
func (f *playbookFlags) commandFor(point entryPoint) (string, error) {
	if point.removes == "" && point.needs == "" {
		return point.runs, nil
	}
	plan, err := f.installPlan()
	if err != nil {
		return "", err
	}
	for _, phase := range plan.Phases() {
		switch {
		case phase.Skipped == "":
		case phase.Name == point.removes:
			return "uninstall --phase " + phase.Name, nil
		case phase.Name == point.needs:
			return "",
				fmt.Errorf("the phase %s has nothing to do (%s); enable it in the inventory, or remove it with `shiftctl uninstall --phase %[1]s`",
					phase.Name, phase.Skipped)
		}
	}
	return point.runs, nil
}

func (f *playbookFlags) installPlan() (*phases.Plan, error) {
	var input inventoryFlags
	var reader cobra.Command
	input.register(&reader)
	for _, flag := range f.passed {
		if reader.Flags().Lookup(flag.name) == nil {
			continue
		}
		if err := reader.Flags().Set(flag.name, flag.value); err != nil {
			return nil, err
		}
	}
	inv, err := input.load()
	if err != nil {
		return nil, err
	}
	return phases.Install(inv, phases.Options{MayBeLive: true})
}

func runnablePlaybooks() []string {
	names := slices.Concat(slices.Sorted(maps.Keys(entryPoints)), slices.Sorted(maps.Keys(formerPaths)))
	return slices.DeleteFunc(names, func(name string) bool { return entryPoints[name].runs+entryPoints[formerPaths[name]].runs == "" })
}

func listPlaybooks() error {
	var rows [][2]string
	for _, name := range runnablePlaybooks() {
		point, known := entryPoints[name]
		if !known {
			point = entryPoints[formerPaths[name]]
		}
		rows = append(rows, [2]string{"playbooks/" + name, "shiftctl " + point.runs})
	}
	return report.WriteColumns(os.Stdout, rows)
}
