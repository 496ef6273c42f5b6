package report

import "strings"

// Difference is a setting that a cluster has and its inventory does not, or without a Key a whole file.
type Difference struct {
	Hosts     []string `json:"hosts,omitempty"`
	In        string   `json:"in"`
	Key       string   `json:"key,omitempty"`
	Cluster   string   `json:"cluster,omitempty"`
	Inventory string   `json:"inventory,omitempty"`
	Line      string   `json:"line,omitempty"`
}

func differenceLines(differences []Difference) (lines []string) {
	var settings, files []string
	for _, d := range differences {
		place := d.In
		if len(d.Hosts) > 0 {
			place += " on " + strings.Join(d.Hosts, ", ")
		}
		if d.Key == "" {
			files = append(files, "    "+Harmless(place))
			continue
		}
		settings = append(settings, "    "+Harmless(d.Key+" in "+place), "        cluster:   "+Harmless(d.Cluster),
			"        inventory: "+Harmless(d.Inventory))
		if d.Line != "" {
			settings = append(settings, "        to match:  "+Harmless(d.Line))
		}
	}
	if len(files) > 0 {
		lines = append([]string{"", "Files that differ from what shiftctl would write:"}, files...)
	}
	if len(settings) > 0 {
		lines = append(append(lines, "", "Settings that differ from the inventory:"), settings...)
	}
	return lines
}
