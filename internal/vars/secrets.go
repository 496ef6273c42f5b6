package vars

import (
	"regexp"
	"strings"
)

var PasswordInURL = regexp.MustCompile(`://[^/:@\s]+:([^/\s]+)@`)

var secretName = regexp.MustCompile(
	`(?i)(password|passwd|(^|[-_])(pass|secrets?|token|ak)|(secret|access|account|api)[-_]?key|admin_key|user_key)$`)

// IsSecretName reports whether a name, such as one in an environment, is like a secret's.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// LooksSecret reports whether a variable's whole value is a secret. It covers the variables that are not declared too.
func (t Table) LooksSecret(name string) bool {
	if v, declared := t[name]; declared {
		return v.IsSecret && v.Kind == KindText
	}
	return secretName.MatchString(name) && !strings.HasSuffix(name, "pull_secret")
}

// MayBeStored reports whether a variable's value, given as text, is known to
// hold no secret. An operator's own variable may well hold one.
func (t Table) MayBeStored(name, value string) bool {
	v, declared := t[name]
	return declared && !v.IsSecret && !PasswordInURL.MatchString(value)
}

func (s *Source) KeepSecret(value any) {
	if _, isSwitch := AsBoolean(value); isSwitch {
		return
	}
	if text, ok := AsText(value); ok {
		s.AddSecret(text)
	}
}

func (s *Source) KeepURLPasswords(text string) {
	for _, match := range PasswordInURL.FindAllStringSubmatch(text, -1) {
		s.AddSecret(match[1])
	}
}

// KeepSecretNamed keeps the value of a setting whose name is like a secret's, and the password of any URL.
func (s *Source) KeepSecretNamed(name, value string) {
	s.KeepSecretsIn(map[string]any{"name": name, "value": value})
}

// KeepSecretsIn finds the passwords among a container's variables.
func (s *Source) KeepSecretsIn(value any) {
	switch v := value.(type) {
	case string:
		s.KeepURLPasswords(v)
	case []any:
		for _, item := range v {
			s.KeepSecretsIn(item)
		}
	case map[string]any:
		if name, _ := v["name"].(string); secretName.MatchString(name) {
			s.KeepSecret(v["value"])
		}
		for _, item := range v {
			s.KeepSecretsIn(item)
		}
	}
}
