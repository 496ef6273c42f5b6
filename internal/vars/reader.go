package vars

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

// Reader gives typed values of one host's variables. A bad value is recorded
// as a problem and read as the default, so that one pass finds every problem.
// Messages never quote a value that might be a secret.
type Reader struct {
	Host *inventory.Host
	*Source
}

func (r *Reader) Position(name string) inventory.Position {
	position, _ := r.Host.Origin(name)
	return position
}

// Report reports a problem with a variable, unless its value is not the one that the operator meant.
func (r *Reader) Report(severity Severity, name, what, fix string) {
	if severity != Unsupported && !r.Reliable(name) {
		return
	}
	at := r.Position(name)
	found := finding{Problem: Problem{at, severity, name + " " + what, fix}, variable: name, place: r.placeOf(name, at)}
	// Two wrong values are two mistakes, but one want can leave many variables idle.
	if severity == Unsupported || severity == Warning && strings.HasPrefix(what, NoEffect) {
		found.subject = name
	}
	r.record(found)
}

// NoEffect begins what is said of a variable that changes nothing.
const NoEffect = "has no effect"

func (r *Reader) Refuse(name, what, fix string) { r.Report(Error, name, what, fix) }

// RefuseOr blames another line where the variable has its default.
func (r *Reader) RefuseOr(other inventory.Position, name, what, fix string) {
	if r.IsSet(name) {
		r.Refuse(name, what, fix)
	} else {
		r.record(finding{Problem: Problem{Position: other, Message: name + " " + what, Fix: fix}, variable: name})
	}
}

func (r *Reader) NotSupported(name, what, fix string) { r.Report(Unsupported, name, what, fix) }

func (r *Reader) Warn(name, what, fix string) { r.Report(Warning, name, what, fix) }

func (r *Reader) ReportHost(severity Severity, what, fix string) {
	r.record(finding{Problem: Problem{r.Host.Position(), severity, r.Host.Name() + " " + what, fix}, subject: r.Host.Name()})
}

func (r *Reader) RefuseHost(what, fix string) { r.ReportHost(Error, what, fix) }

// Locate names a variable with its place, for messages printed during a run.
func (r *Reader) Locate(name string) string {
	if position, set := r.Host.Origin(name); set {
		return fmt.Sprintf("%s (%s)", name, position)
	}
	return name
}

func (r *Reader) IsSet(name string) bool {
	if value, is := r.Overrides[name]; is {
		return value != nil
	}
	_, set := r.Host.Origin(name)
	return set
}

// FirstSet picks among spellings of one setting, strongest first. With none
// set it gives the last, whose declaration holds the default.
func (r *Reader) FirstSet(names ...string) string {
	if i := slices.IndexFunc(names, r.IsSet); i >= 0 {
		return names[i]
	}
	return names[len(names)-1]
}

// Read converts a variable, or else its default.
func Read[T any](r *Reader, name string, convert func(any) (T, bool), wanted string) T {
	if value := r.Value(name); value != nil {
		if converted, ok := convert(value); ok {
			return converted
		}
		if placeholder, isText := value.(T); isText && r.guessed[r.SettingOf(name)] {
			return placeholder
		}
		r.Refuse(name, "is not "+wanted, hintFor(r.Table.Declared(name), value))
		r.unreadable[r.SettingOf(name)] = true
	}
	var fallback T
	if text := r.Table.Declared(name).Default; text != "" {
		fallback, _ = convert(text)
	}
	return fallback
}

// strayCharacter is a character that no name, number or address has.
var strayCharacter = regexp.MustCompile(`[^-\w.:/${}*,=@+~]`)

func hintFor(declared Variable, value any) string {
	wanted := declared.Kind
	text, isText := value.(string)
	_, isScalar := AsText(value)
	switch {
	case isText && (wanted == KindList || wanted == KindMapping || strings.HasPrefix(text, "{")):
		return whyNotStructured(text)
	case isText && strings.Contains(text, " #"):
		return "a comment after text is part of the value, so move it to a line of its own"
	case isText && !declared.IsSecret && strayCharacter.MatchString(text):
		return fmt.Sprintf("it has the character %#U", []rune(strayCharacter.FindString(text))[0])
	case wanted == KindText && !isScalar:
		return "put it in quotes"
	default:
		return "correct or remove it"
	}
}

func (r *Reader) Text(name string) string { return Read(r, name, AsLine, "one line of text") }

func (r *Reader) Boolean(name string) bool { return Read(r, name, AsBoolean, "true or false") }

func (r *Reader) Integer(name string, lowest, highest int) int {
	return Read(r, name, func(value any) (int, bool) {
		n, ok := AsInteger(value)
		return n, ok && n >= lowest && n <= highest
	}, fmt.Sprintf("a whole number from %d to %d", lowest, highest))
}

func (r *Reader) Port(name string) int { return r.Integer(name, 1, HighestPort) }

// Words reads a list, or text with commas.
func (r *Reader) Words(name string) []string {
	return Read(r, name, AsWords, "a list of words")
}

func (r *Reader) WordsMatching(name string, valid func(string) bool, wanted string) []string {
	words := r.Words(name)
	if i := slices.IndexFunc(words, func(word string) bool { return !valid(word) }); i >= 0 {
		r.Refuse(name, fmt.Sprintf("has an item, number %d, that is not %s", i+1, wanted), "correct it")
	}
	return words
}

func (r *Reader) Mapping(name string) map[string]any { return Read(r, name, AsMapping, "a mapping") }

func (r *Reader) OneOf(name string, allowed ...string) string {
	return Read(r, name, func(value any) (string, bool) {
		text, ok := AsText(value)
		return text, ok && slices.Contains(allowed, text)
	}, strings.Join(allowed, " or "))
}

// Matching accepts empty text as unset.
func (r *Reader) Matching(name string, pattern *regexp.Regexp, wanted string) string {
	return r.Satisfying(name, pattern.MatchString, wanted)
}

// Satisfying reads one line of text that is empty or valid.
func (r *Reader) Satisfying(name string, valid func(string) bool, wanted string) string {
	return Read(r, name, func(value any) (string, bool) {
		text, ok := AsLine(value)
		return text, ok && (text == "" || valid(text))
	}, wanted)
}

func (r *Reader) Hostname(name string) string {
	return strings.ToLower(r.Matching(name, DomainName, "a host name"))
}

func (r *Reader) Address(name string) string {
	return Read(r, name, func(value any) (string, bool) {
		text, _ := value.(string)
		_, err := netip.ParseAddr(text)
		return text, err == nil || value == ""
	}, "an IP address")
}

func (r *Reader) Network(name string) netip.Prefix {
	return Read(r, name, func(value any) (netip.Prefix, bool) {
		text, _ := value.(string)
		prefix, err := netip.ParsePrefix(text)
		return prefix, err == nil && prefix.Addr().Is4() && prefix == prefix.Masked() && prefix.Bits() <= 30
	}, "an IPv4 network such as 10.128.0.0/14")
}

// Entries reads a list of mappings.
func (r *Reader) Entries(name string) []*Entry {
	return r.EntriesOf(name, "entry", Read(r, name, AsList, "a list"))
}

// Single reads a mapping key by key. It returns nil for one that is unset or empty.
func (r *Reader) Single(name string) *Entry {
	if fields := r.Mapping(name); len(fields) > 0 {
		return r.EntryOf(name, "", fields)
	}
	return nil
}

// Amount is spelled as the API will give it back, or 2.5G would look edited by hand.
func (r *Reader) Amount(name string) string {
	return Read(r, name, func(value any) (string, bool) {
		text, ok := AsText(value)
		if ok && text == "" {
			return "", true
		}
		parsed, err := resource.ParseQuantity(text)
		return parsed.String(), err == nil && parsed.Sign() > 0
	}, "an amount such as 500m or 2Gi")
}

func (r *Reader) ObjectName(name string) string {
	return cmp.Or(r.Matching(name, ObjectNamePattern, "a name of lower-case letters, digits and dashes"), r.Table.Declared(name).Default)
}
