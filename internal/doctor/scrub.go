package doctor

import (
	"context"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Scrubber masks the secrets that it has been told of, those that it has found
// in the hosts' files, and whatever else has the shape of one.
type Scrubber struct{ known engine.Redactor }

// NewScrubber takes the inventory's secrets.
func NewScrubber(secrets ...string) *Scrubber {
	s := new(Scrubber)
	s.known.Add(secrets...)
	return s
}

// secretName ends the name of a setting whose value is one.
const secretName = `(?:passw(?:or)?d|passphrase|[_-]pass|secret|token|` +
	`(?:secret|access|account|api|private|admin|user|cli|activation)[_-]?key(?:_id)?|-key-data|\bauth|\bauthentication|\bencryption)`

// loggedName allows for a known secret that is such a word or a part of one, and has been masked in the name.
const loggedName = `(?:` + secretName + `|\*{8}[\w-]*)`

// Each shape's first group is kept, and the rest of the match is the secret. Those of keys and
// tokens go before the known secrets, which share their first lines and headers and would spoil them.
var keyShapes = []*regexp.Regexp{
	// A log that was cut may have lost either end of a key.
	regexp.MustCompile(`()-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?-----END [A-Z ]*PRIVATE KEY-----|[^\n]*)`),
	regexp.MustCompile(
		`(?m)(^|[ \t])(?:[A-Za-z0-9+/]{60,}={0,2}\r?\n(?:.*[ \t])?)*[A-Za-z0-9+/]+={0,2}\r?\n.*-----END [A-Z ]*PRIVATE KEY-----`),
	regexp.MustCompile(`(?m)(^|[ \t])[0-9a-f]*[g-zA-Z+/][A-Za-z0-9+/]{58,}={0,2}\r?$`),
	// "-----BEGIN" in base64, as in a kubeconfig or a Secret.
	regexp.MustCompile(`()LS0tLS1CRUdJTi[A-Za-z0-9+/=]+`),
	regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
}

var namedShapes = []*regexp.Regexp{
	regexp.MustCompile(`(?i)(\bbearer\s+|authorization\W+basic\s+)[\w.~+/=-]{8,}`),
	// In 3.11 the name of such an object is the token itself.
	regexp.MustCompile(`(?i)(oauth(?:access|authorize)tokens?(?:\.oauth\.openshift\.io)?(?:/| \\?"))[\w~-]{20,}`),
	regexp.MustCompile(`([?&]code=)[\w~%-]+`),
	regexp.MustCompile(`()(?:\$(?:2[aby]|apr1|[156])\$|\{SHA\})[\w./$+=]{16,}`),
	regexp.MustCompile(`(?i)(--[\w-]*` + loggedName + ` +)[^\s-]\S*`),
}

var (
	// A password may have a slash, but what begins with a port and a slash is a path. A proxy may lack its scheme.
	inURL = regexp.MustCompile(`(?i)((?:\w://|proxy\\?["']?[ \t]*[:=][ \t]*\\?["']?)[^\s/:@]*:)(\d*[^\s\d/]\S*|\d+)@`)
	// A token may stand alone in a URL, as the user.
	tokenInURL = regexp.MustCompile(`(https?://)[\w.~%-]{20,}@`)
	setting    = regexp.MustCompile(`(?i)(` + loggedName +
		`\\?["']?[ \t]*[:=][ \t]*)(\\"(?:[^\\\n]|\\[^"])*\\"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'|[^\s&]+)`)
	// In a file an unquoted value runs to the end of its line, and in YAML it may be on the lines beneath.
	inFile = regexp.MustCompile(`(?im)^([ \t#-]*)["']?[\w.-]*` + secretName + `["']?[ \t]*[:=][ \t]*(.*)$`)
	// Nothing says which of the variables that a master gives to builds are secret.
	variable = regexp.MustCompile(`(?m)^([ \t#-]*)value:[ \t]*(.*)$`)
)

// Scrub masks too much rather than too little.
func (s *Scrubber) Scrub(text string) string {
	for _, shape := range keyShapes {
		text = shape.ReplaceAllString(text, "${1}"+engine.Mask)
	}
	text = s.known.Redact(text)
	for _, shape := range namedShapes {
		text = shape.ReplaceAllString(text, "${1}"+engine.Mask)
	}
	for _, shape := range []*regexp.Regexp{inURL, tokenInURL} {
		text = shape.ReplaceAllString(text, "${1}"+engine.Mask+"@")
	}
	return setting.ReplaceAllString(text, "${1}"+engine.Mask)
}

// withoutValues takes a configuration file's secrets out by their places in it,
// so that one goes too which is short or has not been learnt.
func withoutValues(file string) string {
	var kept strings.Builder
	within := -1
	for line := range strings.Lines(file) {
		if text := strings.TrimLeft(line, " "); within >= 0 && (len(line)-len(text) > within || strings.TrimSpace(text) == "") {
			continue
		}
		within = -1
		for _, shape := range []*regexp.Regexp{inFile, variable} {
			if at := shape.FindStringSubmatchIndex(line); at != nil {
				name := line[:at[4]]
				if strings.HasSuffix(name, ":") {
					name += " "
				}
				line, within = name+engine.Mask+"\n", at[3]
				break
			}
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// A cluster that was built by other hands has secrets that its inventory does not know.
const secretsScript = `# read the files that hold secrets
cd /etc/origin 2> /dev/null
for file in master/{master-config.yaml,session-secrets.yaml,master.env,htpasswd} node/bootstrap.kubeconfig cloudprovider/* \
  /etc/sysconfig/{docker,crio-network,*-node} /root/.docker/config.json /var/lib/origin/.docker/config.json; do
  [ ! -f "$file" ] || { head -c 1000000 -- "$file"; echo; }
done`

func (s *Scrubber) learnFrom(ctx context.Context, on *resource.Host) error {
	text, err := on.Run(ctx, secretsScript)
	s.learn(text)
	return err
}

// learn finds the secrets in configuration files, so that they are masked where a log has them without their names.
func (s *Scrubber) learn(text string) {
	var values []string
	for _, match := range setting.FindAllStringSubmatch(text, -1) {
		values = append(values, match[2])
	}
	for _, match := range inURL.FindAllStringSubmatch(text, -1) {
		values = append(values, match[2])
	}
	for _, at := range inFile.FindAllStringSubmatchIndex(text, -1) {
		values = append(append(values, text[at[4]:at[5]]), linesBeneath(text[at[1]:], at[3]-at[2])...)
	}
	for _, value := range values {
		value = unquote(strings.TrimSuffix(strings.TrimSpace(value), ","))
		// A registry's login is "user:password" in base64.
		if login, err := base64.StdEncoding.DecodeString(value); err == nil {
			_, password, _ := strings.Cut(string(login), ":")
			s.add(password)
		}
		s.add(value)
	}
}

// add passes over what would garble every log: short words, switches and paths.
func (s *Scrubber) add(value string) {
	if len(value) >= 6 && !strings.HasPrefix(value, "/etc/") {
		s.known.Add(value)
	}
}

// linesBeneath gives the rest of a YAML value: folded lines, a block, or 3.11's form with "value:".
func linesBeneath(rest string, indent int) (values []string) {
	for line := range strings.Lines(strings.TrimPrefix(rest, "\n")) {
		text := strings.TrimLeft(line, " ")
		if len(line)-len(text) <= indent {
			break
		}
		if key, value, found := strings.Cut(text, ":"); found && slices.Contains([]string{"value", "env", "file", "keyFile"}, key) {
			if key != "value" {
				continue
			}
			text = value
		}
		values = append(values, text)
	}
	return values
}

func unquote(value string) string {
	if len(value) < 2 || value[0] != value[len(value)-1] {
		return strings.Trim(value, `"'`)
	}
	switch inner := value[1 : len(value)-1]; value[0] {
	case '\'':
		return strings.ReplaceAll(inner, "''", "'")
	case '"':
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(inner)
	default:
		return value
	}
}

// Diagnosis masks all that was quoted from the hosts.
func (s *Scrubber) Diagnosis(d Diagnosis) Diagnosis {
	all := func(lines []string) (scrubbed []string) {
		for _, line := range lines {
			scrubbed = append(scrubbed, s.Scrub(line))
		}
		return scrubbed
	}
	d.Findings, d.NotExamined = slices.Clone(d.Findings), all(d.NotExamined)
	for i := range d.Findings {
		f := &d.Findings[i]
		f.Cause, f.Fix, f.Details, f.Symptoms = s.Scrub(f.Cause), s.known.Redact(f.Fix), all(f.Details), all(f.Symptoms)
	}
	return d
}
