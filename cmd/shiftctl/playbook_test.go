package main

import (
	"strings"
	"testing"
)

func TestEachPlaybooksCommandParses(t *testing.T) {
	for name, point := range entryPoints {
		if (point.runs == "") == (point.instead == "") {
			t.Errorf("%s needs either a command or what to use instead", name)
		}
		commands := []string{"shiftctl " + point.runs}
		if point.runs == "" {
			commands = nil
		}
		if point.removes != "" {
			commands = append(commands, "shiftctl uninstall --phase "+point.removes)
		}
		for _, span := range quoted.FindAllStringSubmatch(point.instead, -1) {
			commands = append(commands, span[1])
		}
		for _, command := range commands {
			args, _ := invocationIn(command + " -i hosts")
			if _, err := parse(args); err != nil {
				t.Errorf("%s: %s: %v", name, command, err)
			}
		}
	}
	for former, successor := range formerPaths {
		if _, known := entryPoints[successor]; !known || !strings.HasPrefix(former, "byo/") {
			t.Errorf("%s leads to %s, which is no entry point", former, successor)
		}
	}
}

func TestPassedFlagsMeanTheSameToInstall(t *testing.T) {
	for _, passed := range passedFlags {
		flag := installCommand().Flags().Lookup(passed.name)
		if flag == nil || flag.Shorthand != passed.short || (flag.NoOptDefVal != "") != (passed.value == "") {
			t.Errorf("--%s is %+v", passed.name, flag)
		}
	}
}
