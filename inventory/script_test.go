package inventory

import (
	"testing"
	"time"
)

func loadScript(t *testing.T, body string, more files) (*Inventory, error) {
	t.Helper()
	more["cloud.sh"] = "#!/bin/sh\n" + body
	more.enter(t)
	makeExecutable(t, "cloud.sh")
	return Load(Options{Sources: []string{"cloud.sh"}})
}

func TestScriptInTheFormOfOpenStacks(t *testing.T) {
	inv, err := loadScript(t, `[ "$1" = --list ] && echo '{
		"OSEv3": {"children": ["nodes", "lb"], "vars": {"a": "script", "b": "script"}},
		"_meta": {"hostvars": {"n2": {"ip": "192.0.2.2"}, "unlisted": {}}},
		"localhost": {"ansible_connection": "local", "api": "192.0.2.9"},
		"nodes": ["n2", "n[1]:22"]}'`,
		files{"group_vars/OSEv3.yml": "b: '{{ hostvars.localhost.api }} {{ ip }}'"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "OSEv3", inv.Hosts("OSEv3"), []string{"n2", "n[1]:22"})
	equal(t, "lb", inv.Hosts("lb"), []string{})
	equal(t, "localhost", inv.Hosts("localhost"), []string{"localhost"})
	equal(t, "all", len(inv.Hosts("all")), 3)
	equal(t, "a", lookup(t, inv, "n2", "a"), "script")
	equal(t, "b", lookup(t, inv, "n2", "b"), "192.0.2.9 192.0.2.2")
	equal(t, "warnings", inv.Warnings(), nil)
}

func TestScriptWithoutMetaIsAskedForEachHost(t *testing.T) {
	inv, err := loadScript(t, `case "$*" in --list) echo '{"g": {"hosts": ["a", "b"]}}';; "--host a") echo '{"x": 1}';; esac`, files{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "x", lookup(t, inv, "a", "x"), 1)
	equal(t, "b", inv.Host("b").VariableNames(), nil)
}

func TestBadScriptsAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		"echo hunter2; exit 1":                        "the script failed (exit status 1)",
		"echo hunter2":                                "the script's output for --list is not a JSON object",
		`echo '{"g": ["h"]}'; [ "$1" = --list ]`:      "the script failed",
		`echo '{"g": {"hosts": "hunter2"}}'`:          `the script's hosts of the group "g" are not a list`,
		`echo '{"g": {"vars": ["hunter2"]}}'`:         `the script's vars of the group "g" are not an object`,
		`echo '{"_meta": {"hostvars": ["hunter2"]}}'`: "_meta.hostvars in the script's output is not an object",
		"exec yes hunter2":                            "the script printed more than 64 MiB",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := loadScript(t, body, files{})
			checkRefusal(t, err, "cloud.sh: "+want)
		})
	}
}

func TestScriptThatHangsIsStopped(t *testing.T) {
	defer func(limit time.Duration) { maxScriptTime = limit }(maxScriptTime)
	maxScriptTime = 50 * time.Millisecond
	_, err := loadScript(t, "exec sleep 60", files{})
	checkRefusal(t, err, "cloud.sh: the script did not finish")
}

func TestTheExecuteBitAloneMakesNoScript(t *testing.T) {
	files{"hosts": "# note\nh", "windows.sh": "#!/bin/sh\r\necho {}\r\n"}.enter(t)
	makeExecutable(t, "hosts", "windows.sh")
	_, err := Load(Options{Sources: []string{"hosts", "windows.sh"}})
	checkRefusal(t, err, "windows.sh:1: the script's interpreter is not found")
}
