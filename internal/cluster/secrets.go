package cluster

import (
	"regexp"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// AllSecrets are those of the whole inventory, whatever its problems. A Cluster
// that was read for its roles alone knows only some.
func AllSecrets(inv *inventory.Inventory) []string {
	c, _ := Load(inv, Request{Growth: AllGrowth, MayBeLive: true, supposed: map[string]any{}})
	if c == nil {
		return inv.Secrets()
	}
	return c.Secrets
}

var passwordInURL = regexp.MustCompile(`://[^/:@\s]+:([^/\s]+)@`)

var secretName = regexp.MustCompile(`(?i)(password|passwd|_pass|secret_?key|_secret|_secrets|_token|access_?key|_ak|account_?key|admin_key|user_key)$`)

// looksSecret covers the variables that are not declared too.
func looksSecret(name string) bool {
	if v, declared := declarations[name]; declared {
		return v.secret && v.kind == kindText
	}
	return secretName.MatchString(name) && !strings.HasSuffix(name, "pull_secret")
}

// MayBeStored reports whether a variable's value, given as text, is known to
// hold no secret. An operator's own variable may well hold one.
func MayBeStored(name, value string) bool {
	v, declared := declarations[name]
	return declared && !v.secret && !passwordInURL.MatchString(value)
}

func (r *reader) keepSecret(value any) {
	if _, isSwitch := asBoolean(value); isSwitch {
		return
	}
	if text, ok := asText(value); ok {
		r.secrets[text] = true
	}
}

func (r *reader) keepURLPasswords(text string) {
	for _, match := range passwordInURL.FindAllStringSubmatch(text, -1) {
		r.secrets[match[1]] = true
	}
}

// keepSecretsIn finds the passwords among a container's variables.
func (r *reader) keepSecretsIn(value any) {
	switch v := value.(type) {
	case string:
		r.keepURLPasswords(v)
	case []any:
		for _, item := range v {
			r.keepSecretsIn(item)
		}
	case map[string]any:
		if name, _ := v["name"].(string); secretName.MatchString(name) {
			r.keepSecret(v["value"])
		}
		for _, item := range v {
			r.keepSecretsIn(item)
		}
	}
}
