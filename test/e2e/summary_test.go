package e2e

import "github.com/shiftctl/shiftctl/internal/report"

// jsonSummary is what `-o json` prints, as a script would read it.
type jsonSummary struct {
	Changes        int
	Phases         []phaseResult
	Log            string
	InventoryEdits []string
	Differences    []report.Difference
}

type phaseResult struct {
	Name, Title, Status, Reason string
	Changes, LeftOut            int
	Hosts                       []struct{ Name, Status string }
	Failures                    []phaseFailure
}

type phaseFailure struct {
	Host, Step, Cause string
	Details           []string
	Fix               string
}
