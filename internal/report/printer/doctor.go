// Package printer writes the results of the commands that run no plan, as text or JSON.
package printer

import (
	"fmt"
	"io"
	"strings"

	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/report"
)

// listed bounds the hosts and the symptoms of a finding. The JSON has them all.
const listed = 6

// WriteDiagnosis prints each finding with its evidence, what follows from it and its fix, and then the verdict.
func WriteDiagnosis(w io.Writer, d doctor.Diagnosis, color bool) error {
	const indent = "    "
	var lines []string
	for _, f := range d.Findings {
		heading := map[doctor.Severity]report.Style{
			doctor.Fault: report.Red, doctor.Warning: report.Yellow,
		}[f.Severity].Paint(strings.ToUpper(string(f.Severity)), color)
		where := "cluster"
		if len(f.Hosts) > 0 {
			where = strings.Join(atMost(f.Hosts), ", ")
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s: %s", heading, f.Layer, report.Harmless(where), report.Harmless(f.Cause)))
		for _, detail := range f.Details {
			lines = append(lines, report.Indented(detail, indent)...)
		}
		for _, symptom := range atMost(f.Symptoms) {
			lines = append(lines, indent+"Symptom: "+report.Harmless(symptom))
		}
		lines = append(lines, indent+"Fix: "+report.Harmless(f.Fix), "")
	}
	for _, gap := range d.NotExamined {
		lines = append(lines, "Not examined: "+report.Harmless(gap))
	}
	verdict := "No problems found"
	if len(d.Findings) > 0 {
		verdict = report.Count(d.Count(doctor.Fault), "fault") + " and " + report.Count(d.Count(doctor.Warning), "warning")
	}
	lines = append(lines, verdict+" on "+report.Count(d.Hosts, "host")+".")
	if d.Bundle != "" {
		lines = append(lines, "Support bundle: "+report.Harmless(d.Bundle)+". It contains hostnames and IP addresses; "+
			"review it before you share it.")
	}
	_, err := io.WriteString(w, report.JoinLines(lines))
	return err
}

func atMost(items []string) []string {
	if len(items) <= listed {
		return items
	}
	return append(items[:listed-1:listed-1], fmt.Sprintf("and %d more", len(items)-listed+1))
}
