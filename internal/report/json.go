package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// JSONFormat changes only when a field goes or changes its meaning. The types
// below are apart from the engine's so that nothing changes it by accident.
const JSONFormat = 1

type jsonSummary struct {
	Format     int          `json:"format"`
	Command    string       `json:"command"`
	Status     string       `json:"status"`
	Check      bool         `json:"check"`
	Ended      bool         `json:"ended"`
	Succeeded  bool         `json:"succeeded"`
	Seconds    float64      `json:"seconds"`
	Changes    int          `json:"changes"`
	Phases     []jsonPhase  `json:"phases"`
	Restart    string       `json:"restart,omitempty"`
	Log        string       `json:"log,omitempty"`
	Edits      []string     `json:"inventoryEdits,omitempty"`
	NextExpiry *Certificate `json:"nextExpiry,omitempty"`
	Backup     *Backup      `json:"backup,omitempty"`
	NextSteps  []string     `json:"nextSteps,omitempty"`

	Differences []Difference   `json:"differences,omitempty"`
	LeftBehind  []jsonLeftover `json:"leftBehind,omitempty"`
}

type jsonLeftover struct {
	Host  string `json:"host,omitempty"`
	State string `json:"state"`
}

type jsonPhase struct {
	Name       string        `json:"name"`
	Title      string        `json:"title"`
	Status     string        `json:"status"`
	Reason     string        `json:"reason,omitempty"`
	Seconds    float64       `json:"seconds"`
	Changes    int           `json:"changes"`
	Unfinished int           `json:"unfinished,omitempty"`
	Hosts      []jsonHost    `json:"hosts"`
	LeftOut    int           `json:"leftOut,omitempty"`
	Failures   []jsonFailure `json:"failures,omitempty"`
}

type jsonHost struct {
	Name     string  `json:"name"`
	Status   string  `json:"status"`
	Done     int     `json:"done"`
	Steps    int     `json:"steps"`
	Changes  int     `json:"changes"`
	Activity string  `json:"activity,omitempty"`
	Start    float64 `json:"start"`
	Seconds  float64 `json:"seconds"`
}

type jsonFailure struct {
	Host    string   `json:"host,omitempty"`
	Step    string   `json:"step"`
	Cause   string   `json:"cause"`
	Details []string `json:"details,omitempty"`
	Fix     string   `json:"fix,omitempty"`
	Class   string   `json:"class,omitempty"`
}

// WriteSummaryJSON prints the status block's content for programs.
func WriteSummaryJSON(w io.Writer, command string, s engine.Summary, f Footer) error {
	out := jsonSummary{
		Format: JSONFormat, Command: command, Status: string(s.Status()), Check: s.Check, Ended: s.Ended, Succeeded: s.Succeeded(),
		Seconds: seconds(s.Elapsed), Changes: s.Changes(), Phases: []jsonPhase{}, Log: f.LogPath, Edits: f.editsDue(s), NextExpiry: f.NextExpiry,
		NextSteps: f.NextSteps, Backup: f.Backup, Differences: f.Differences,
	}
	if restartPoint(s) >= 0 {
		out.Restart = f.Restart
	}
	for _, phase := range s.Phases {
		out.Phases = append(out.Phases, phaseAsJSON(phase))
	}
	for _, leftover := range s.LeftBehind {
		out.LeftBehind = append(out.LeftBehind, jsonLeftover(leftover))
	}
	return WriteJSON(w, out)
}

func phaseAsJSON(p engine.PhaseSummary) jsonPhase {
	out := jsonPhase{
		Name: p.Name, Title: p.Title, Status: string(p.Status), Reason: p.Reason,
		Seconds: seconds(p.Elapsed), Changes: p.Changes, Unfinished: p.Unfinished, LeftOut: p.LeftOut, Hosts: []jsonHost{},
	}
	for _, h := range namedHosts(p) {
		out.Hosts = append(out.Hosts, jsonHost{
			Name: h.Name, Status: string(h.Status), Done: h.Done, Steps: h.Steps, Changes: h.Changes, Activity: h.Activity,
			Start: seconds(h.Start), Seconds: seconds(h.Elapsed),
		})
	}
	for _, f := range p.Failures {
		out.Failures = append(out.Failures, jsonFailure{
			Host: f.Host, Step: f.Step, Cause: f.Cause, Details: f.Details, Fix: f.Fix, Class: string(f.Class),
		})
	}
	return out
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// WriteJSON prints a command's answer for programs.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
