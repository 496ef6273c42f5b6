// Package render computes configuration files and API objects from a Cluster.
// It touches no host, and the same Cluster always gives the same bytes.
package render

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// Places on a host that more than one file refers to.
const ()

//go:embed files
var files embed.FS

// Fixed returns a file that is the same for every cluster, by its name in files/.
func Fixed(name string) []byte { return must(files.ReadFile("files/" + name)) }

// must is for what only a bug in this package can make fail.
func must(content []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return content
}

// YAML writes data with sorted keys, quoted for the servers' YAML 1.1.
func YAML(data any) []byte { return must(yaml.Marshal(data)) }

// JSON writes data with sorted keys.
func JSON(data any) []byte { return append(must(json.MarshalIndent(data, "", "    ")), '\n') }

var needsNoQuotes = regexp.MustCompile(`^[-\w@%+=:,./]*$`)

// assignments writes KEY=VALUE lines that a shell and systemd read alike.
func assignments(pairs ...string) []byte {
	var out strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&out, "%s=%s\n", pairs[i], quote(pairs[i+1]))
	}
	return []byte(out.String())
}

func quote(value string) string {
	switch {
	case needsNoQuotes.MatchString(value):
		return value
	case !strings.ContainsAny(value, `'\`):
		return "'" + value + "'"
	default:
		// systemd 219 takes a backslash for an escape inside single quotes too.
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value) + `"`
	}
}

func lines(all ...string) []byte {
	if len(all) == 0 {
		return []byte{}
	}
	return []byte(strings.Join(all, "\n") + "\n")
}

func prefixed(prefix string, items []string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = prefix + item
	}
	return out
}
