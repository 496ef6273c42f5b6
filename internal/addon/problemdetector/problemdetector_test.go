package problemdetector

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"
)

func TestTheRulesMatchWhatTheKernelAndDockerLog(t *testing.T) {
	var rules []struct{ Reason, Pattern string }
	for _, file := range []string{"kernel-monitor.json", "docker-monitor.json"} {
		var monitor struct {
			Rules []struct{ Reason, Pattern string }
		}
		content, _ := files.ReadFile("manifests/" + file)
		if err := json.Unmarshal(content, &monitor); err != nil {
			t.Fatal(file, err)
		}
		rules = append(rules, monitor.Rules...)
	}
	for line, want := range map[string][]string{
		"INFO: task dockerd-current:1412 blocked for more than 120 seconds.":                                    {"DockerHung", "TaskHung"},
		"INFO: task kworker/0:1:44 blocked for more than 120 seconds.":                                          {"TaskHung"},
		"Killed process 912 (java), UID 0, total-vm:4000kB, anon-rss:900kB, file-rss:0kB, shmem-rss:0kB":        {"OOMKilling"},
		"BUG: unable to handle kernel NULL pointer dereference at 0000000000000010":                             {"KernelOops"},
		"unregister_netdevice: waiting for lo to become free. Usage count = 1":                                  {"UnregisterNetDevice"},
		`msg="failed to register layer: rename /var/lib/docker/image/a /var/lib/docker/b: directory not empty"`: {"CorruptDockerImage"},
		"device veth0 entered promiscuous mode":                                                                 nil,
	} {
		var got []string
		for _, rule := range rules {
			// The detector wants a pattern to match up to the end of the line.
			if regexp.MustCompile(rule.Pattern + `\z`).MatchString(line) {
				got = append(got, rule.Reason)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
