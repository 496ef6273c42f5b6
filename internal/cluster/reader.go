package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shiftctl/shiftctl/inventory"
)

// reader gives typed values of one host's variables. A bad value is recorded
// as a problem and read as the default, so that one pass finds every problem.
// Messages never quote a value that might be a secret.
type reader struct {
	host *inventory.Host
	*source
}

func (r *reader) position(name string) inventory.Position {
	position, _ := r.host.Origin(name)
	return position
}

// about reports a problem with a variable, unless its value is not the one that the operator meant.
func (r *reader) about(severity Severity, name, what, fix string) {
	if severity == Unsupported || r.reliable(name) {
		r.add(Problem{Position: r.position(name), Severity: severity, Message: name + " " + what, Fix: fix})
	}
}

func (r *reader) refuse(name, what, fix string) { r.about(Error, name, what, fix) }

// refuseOr blames another line where the variable has its default.
func (r *reader) refuseOr(other inventory.Position, name, what, fix string) {
	if r.isSet(name) {
		r.refuse(name, what, fix)
	} else {
		r.add(Problem{Position: other, Message: name + " " + what, Fix: fix})
	}
}

func (r *reader) lack(name, what, fix string) { r.about(Unsupported, name, what, fix) }

func (r *reader) warn(name, what, fix string) { r.about(Warning, name, what, fix) }

func (r *reader) aboutHost(severity Severity, what, fix string) {
	r.add(Problem{Position: r.host.Position(), Severity: severity, Message: r.host.Name() + " " + what, Fix: fix})
}

func (r *reader) refuseHost(what, fix string) { r.aboutHost(Error, what, fix) }

// setting names a variable with its place, for messages printed during a run.
func (r *reader) setting(name string) string {
	if position, set := r.host.Origin(name); set {
		return fmt.Sprintf("%s (%s)", name, position)
	}
	return name
}

func (r *reader) isSet(name string) bool {
	if value, is := r.supposed[name]; is {
		return value != nil
	}
	_, set := r.host.Origin(name)
	return set
}

// firstSet picks among spellings of one setting, strongest first. With none
// set it gives the last, whose declaration holds the default.
func (r *reader) firstSet(names ...string) string {
	if i := slices.IndexFunc(names, r.isSet); i >= 0 {
		return names[i]
	}
	return names[len(names)-1]
}

// read converts a variable, or else its default.
func read[T any](r *reader, name string, convert func(any) (T, bool), wanted string) T {
	if value := r.value(name); value != nil {
		if converted, ok := convert(value); ok {
			return converted
		}
		if placeholder, isText := value.(T); isText && r.guessed[r.placed(name)] {
			return placeholder
		}
		r.refuse(name, "is not "+wanted, hintFor(declaration(name), value))
		r.unreadable[r.placed(name)] = true
	}
	var fallback T
	if text := declaration(name).fallback; text != "" {
		fallback, _ = convert(text)
	}
	return fallback
}

// strayCharacter is one that no name, number or address has.
var strayCharacter = regexp.MustCompile(`[^-\w.:/${}*,=@+~]`)

func hintFor(declared declared, value any) string {
	wanted := declared.kind
	text, isText := value.(string)
	switch {
	case isText && (wanted == kindList || wanted == kindMapping || strings.HasPrefix(text, "{")):
		return whyNotStructured(text)
	case isText && strings.Contains(text, " #"):
		return "a comment after text is part of the value, so move it to a line of its own"
	case isText && !declared.secret && strayCharacter.MatchString(text):
		return fmt.Sprintf("it has the character %#U", []rune(strayCharacter.FindString(text))[0])
	case wanted == kindText && !isText:
		return "put it in quotes"
	default:
		return "correct or remove it"
	}
}

func (r *reader) text(name string) string { return read(r, name, asLine, "one line of text") }

func (r *reader) boolean(name string) bool { return read(r, name, asBoolean, "true or false") }

func (r *reader) integer(name string, lowest, highest int) int {
	return read(r, name, func(value any) (int, bool) {
		n, ok := asInteger(value)
		return n, ok && n >= lowest && n <= highest
	}, fmt.Sprintf("a whole number from %d to %d", lowest, highest))
}

func (r *reader) port(name string) int { return r.integer(name, 1, highestPort) }

// words reads a list, or text with commas.
func (r *reader) words(name string) []string {
	return read(r, name, asWords, "a list of words")
}

func (r *reader) wordsMatching(name string, valid func(string) bool, wanted string) []string {
	words := r.words(name)
	if i := slices.IndexFunc(words, func(word string) bool { return !valid(word) }); i >= 0 {
		r.refuse(name, fmt.Sprintf("has an item, number %d, that is not %s", i+1, wanted), "correct it")
	}
	return words
}

func (r *reader) mapping(name string) map[string]any { return read(r, name, asMapping, "a mapping") }

func (r *reader) oneOf(name string, allowed ...string) string {
	return read(r, name, func(value any) (string, bool) {
		text, ok := asText(value)
		return text, ok && slices.Contains(allowed, text)
	}, strings.Join(allowed, " or "))
}

// matching accepts empty text as unset.
func (r *reader) matching(name string, pattern *regexp.Regexp, wanted string) string {
	return read(r, name, func(value any) (string, bool) {
		text, ok := asLine(value)
		return text, ok && (text == "" || pattern.MatchString(text))
	}, wanted)
}

// longestHostname is the limit of a certificate's common name and a label's value.
const longestHostname = 63

var domainName = regexp.MustCompile(`^[A-Za-z0-9]([-A-Za-z0-9.]{0,251}[A-Za-z0-9])?$`)

func (r *reader) hostname(name string) string {
	return strings.ToLower(r.matching(name, domainName, "a host name"))
}

func (r *reader) address(name string) string {
	return read(r, name, func(value any) (string, bool) {
		text, _ := value.(string)
		_, err := netip.ParseAddr(text)
		return text, err == nil || value == ""
	}, "an IP address")
}

func (r *reader) network(name string) netip.Prefix {
	return read(r, name, func(value any) (netip.Prefix, bool) {
		text, _ := value.(string)
		prefix, err := netip.ParsePrefix(text)
		return prefix, err == nil && prefix.Addr().Is4() && prefix == prefix.Masked() && prefix.Bits() <= 30
	}, "an IPv4 network such as 10.128.0.0/14")
}

// entries reads a list of mappings.
func (r *reader) entries(name string) []*entry {
	return r.entriesOf(name, "entry", read(r, name, asList, "a list"))
}

// single reads a mapping key by key. It returns nil for one that is unset or empty.
func (r *reader) single(name string) *entry {
	if fields := r.mapping(name); len(fields) > 0 {
		return r.entryOf(name, "", fields)
	}
	return nil
}

// amount is spelled as the API will give it back, or 2.5G would look edited by hand.
func (r *reader) amount(name string) string {
	return read(r, name, func(value any) (string, bool) {
		text, ok := asText(value)
		if ok && text == "" {
			return "", true
		}
		parsed, err := resource.ParseQuantity(text)
		return parsed.String(), err == nil && parsed.Sign() > 0
	}, "an amount such as 500m or 2Gi")
}

func (r *reader) objectName(name string) string {
	return cmp.Or(r.matching(name, objectName, "a name of lower-case letters, digits and dashes"), declaration(name).fallback)
}

func (r *reader) pairs(name string) []Label {
	var labels []Label
	for key, value := range read(r, name, asTextMapping, "a mapping of texts") {
		labels = append(labels, Label{key, value})
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}
