package remote

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// setting is one keyword of ssh_config(5), from a file or from the SSH arguments.
type setting struct {
	keyword string // as it was spelt
	text    string // the rest of the line, untouched
	origin  string // for messages
}

// parseSetting splits "Keyword value" or "Keyword=value".
func parseSetting(line, origin string) setting {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		return setting{keyword: line, origin: origin}
	}
	text := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[end:]), "="))
	return setting{keyword: line[:end], text: text, origin: origin}
}

func (s setting) key() string {
	key := strings.ToLower(s.keyword)
	if key == "challengeresponseauthentication" {
		return "kbdinteractiveauthentication"
	}
	return key
}

func (s setting) words() ([]string, error) {
	words, err := splitWords(s.text)
	if err == nil && len(words) == 0 {
		err = errors.New("it has no value")
	}
	if err != nil {
		return nil, s.invalid(err)
	}
	return words, nil
}

func (s setting) invalid(cause error) error {
	return unreachable("Correct that setting.", "%s: %s: %w", s.origin, s.keyword, cause)
}

func (s setting) unsupported() error {
	return unreachable("Remove the option for this host; shiftctl's built-in SSH client does not implement it.",
		"%s: the SSH option %s is not supported", s.origin, s.keyword)
}

// settings holds, for each keyword, the values in the order obtained. As in ssh, the first wins.
type settings map[string][]setting

func (all settings) add(s setting) {
	key := s.key()
	// These two compete for one place.
	if key == "proxyjump" && all["proxycommand"] != nil || key == "proxycommand" && all["proxyjump"] != nil {
		return
	}
	if !slices.Contains(all[key], s) {
		all[key] = append(all[key], s)
	}
}

func (all settings) first(key string) (setting, bool) {
	if len(all[key]) == 0 {
		return setting{}, false
	}
	return all[key][0], true
}

// word returns the winning value of a keyword that takes one word, or "".
func (all settings) word(key string) string {
	s, _ := all.first(key)
	if words, _ := splitWords(s.text); len(words) > 0 {
		return words[0]
	}
	return ""
}

// is reports whether the keyword is set to one of values.
func (all settings) is(key string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(all.word(key)))
}

// The keywords by what becomes of them. Any other is refused in the SSH arguments, and passed over
// in a file, which is written for every use of ssh and for versions newer than this list.
var (
	honouredOptions = strings.Fields(`addressfamily certificatefile connecttimeout globalknownhostsfile
		hashknownhosts hostkeyalias hostname identitiesonly identityagent identityfile kbdinteractiveauthentication
		passwordauthentication port preferredauthentications proxycommand proxyjump pubkeyauthentication
		stricthostkeychecking user userknownhostsfile`)

	// These change neither which host is reached nor what is trusted.
	harmlessOptions = strings.Fields(`addkeystoagent batchmode checkhostip clearallforwardings compression compressionlevel
		connectionattempts controlmaster controlpath controlpersist escapechar exitonforwardfailure fingerprinthash
		forwardagent forwardx11 forwardx11trusted gssapidelegatecredentials ignoreunknown ipqos loglevel
		numberofpasswordprompts protocol rekeylimit requesttty sendenv serveralivecountmax serveraliveinterval
		tcpkeepalive updatehostkeys usekeychain useroaming visualhostkey`)

	// These change one or the other unless they are off, so they are refused in files too.
	weightyOptions = strings.Fields(`bindaddress bindinterface canonicalizehostname knownhostscommand
		proxyusefdpass revokedhostkeys`)

	algorithmOptions = strings.Fields(`casignaturealgorithms ciphers hostkeyalgorithms kexalgorithms macs
		pubkeyacceptedalgorithms pubkeyacceptedkeytypes`)
)

var switchedOff = []string{"no", "false", "none"}

// checkArgument refuses an option of the SSH arguments that would be without its intended effect.
func checkArgument(s setting) error {
	key := s.key()
	if _, err := s.words(); err != nil && key != "proxycommand" {
		return err
	}
	switch {
	case slices.Contains(honouredOptions, key), slices.Contains(harmlessOptions, key):
	case slices.Contains(algorithmOptions, key) && strings.HasPrefix(s.text, "+"):
		// This re-enables what a newer ssh has dropped, and the defaults here suit OpenSSH 7.4.
	case slices.Contains(switchedOff, strings.ToLower(s.text)) && isFeature(key):
	default:
		return s.unsupported()
	}
	return nil
}

// isFeature reports whether key names something that is absent here, and so may be switched off.
func isFeature(key string) bool {
	return slices.Contains(weightyOptions, key) || strings.HasPrefix(key, "gssapi") ||
		slices.Contains([]string{"hostbasedauthentication", "permitlocalcommand", "pkcs11provider", "remotecommand", "verifyhostkeydns"}, key)
}

// splitWords splits at spaces, minding quotes, backslashes and comments as a shell does, but
// expanding nothing.
func splitWords(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var inWord bool
	var quote byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && escapes(quote, text[i+1]):
			i++
			word.WriteByte(text[i])
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case c == '#' && !inWord:
			return words, nil
		case c < unicode.MaxASCII && unicode.IsSpace(rune(c)):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c quote is not closed", quote)
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// escapes reports whether a backslash before c is an escape, inside the given quote.
func escapes(quote, c byte) bool {
	switch quote {
	case '\'':
		return false
	case '"':
		return c == '"' || c == '\\'
	}
	return strings.IndexByte("\"'\\ #", c) >= 0
}
