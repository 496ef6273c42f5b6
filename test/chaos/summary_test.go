package chaos

import (
	"fmt"
	"strings"
)

const (
	complete    = "Complete"
	notStarted  = "Not Started"
	inProgress  = "In Progress"
	interrupted = "Interrupted"
)

type hostStatus struct{ Name, Status string }

// summary is the documented JSON.
type summary struct {
	Succeeded bool
	Changes   int
	Phases    []struct {
		Name, Status string
		Unfinished   int
		Hosts        []hostStatus
		Failures     []struct {
			Host, Step, Cause string
			Details           []string
		}
	}
}

func (m summary) failures() string {
	var text strings.Builder
	for _, phase := range m.Phases {
		for _, f := range phase.Failures {
			fmt.Fprintf(&text, "\n    %s/%s on %s: %s %q", phase.Name, f.Step, f.Host, f.Cause, f.Details)
		}
	}
	return text.String()
}

// statuses has the status of every phase, each followed by those of its hosts.
func (m summary) statuses() []string {
	var all []string
	for _, phase := range m.Phases {
		all = append(all, phase.Status)
		for _, host := range phase.Hosts {
			all = append(all, host.Status)
		}
	}
	return all
}

// leftChangeOpen tells whether the phase began a change that may land on a host after the run has ended.
func (m summary) leftChangeOpen(name string) bool {
	for _, phase := range m.Phases {
		if phase.Name == name {
			return phase.Unfinished > 0
		}
	}
	return false
}

func shortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}
