package render

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// LogRotation is a file for /etc/logrotate.d.
func LogRotation(r cluster.LogRotation) []byte {
	content := slices.Concat(r.Logs, []string{"{"}, prefixed("  ", r.Options))
	for _, script := range r.Scripts {
		content = append(content, "  "+script.Key, "    "+script.Value, "  endscript")
	}
	return lines(append(content, "}")...)
}
