package cluster

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Explanation is all that shiftctl knows of one variable.
type Explanation struct {
	Name   string        `json:"name"`
	Status SupportStatus `json:"standing"`
	// Reason is empty for a variable that is honoured whatever its value.
	Reason  string `json:"reason,omitempty"`
	Type    string `json:"type,omitempty"`
	Scope   string `json:"scope,omitempty"`
	Default string `json:"default,omitempty"`
	Secret  bool   `json:"secret"`
	Help    string `json:"help,omitempty"`
	// Similar lists known names that an unknown one is near to, or part of.
	Similar []string `json:"similar,omitempty"`
	// Values are what an inventory gives it.
	Values []Value `json:"values,omitempty"`
}

// Value is one setting of a variable, with the hosts that get it.
type Value struct {
	Position string `json:"position"`
	// Text is JSON, a mask for a secret, or why the value cannot be had.
	Text  string   `json:"value"`
	Hosts []string `json:"hosts"`
}

// Explain describes a variable, and with an inventory its values there.
func (s *Schema) Explain(name string, inv *inventory.Inventory, mask string) Explanation {
	v := s.Table[name]
	e := Explanation{
		Name: name, Type: string(v.Kind), Scope: string(v.Scope), Default: v.Default, Help: v.Help, Secret: v.IsSecret || s.LooksSecret(name),
	}
	if e.Status, e.Reason = s.statusOf(name); e.Status == Unknown {
		const most = 5
		containing := slices.DeleteFunc(slices.Clone(s.knownNames()), func(known string) bool {
			_, declared := s.Table[known]
			return !declared || !strings.Contains(known, name)
		})
		e.Similar = lists.Unique(slices.Concat(vars.Nearest(name, s.knownNames(), most), containing))
		e.Similar = e.Similar[:min(most, len(e.Similar))]
	}
	if len(v.Companions) > 0 {
		e.Reason = "it has an effect only with " + s.Needs(name)
	}
	if i := slices.IndexFunc(s.features, func(f Feature) bool { return f.IsMissing && slices.Contains(f.Switches, name) }); i >= 0 {
		e.Reason = "must be false, because true requests " + s.features[i].Name + ", which shiftctl does not support"
	}
	if inv == nil {
		return e
	}
	inv = s.WithUpstreamDefaults(inv)
	index := map[[2]string]int{}
	for _, host := range inv.Hosts("all") {
		position, set := inv.Host(host).Origin(name)
		if !set {
			continue
		}
		key := [2]string{position.String(), shownValue(inv, host, name, e.Secret, mask)}
		if _, seen := index[key]; !seen {
			index[key] = len(e.Values)
			e.Values = append(e.Values, Value{Position: key[0], Text: key[1]})
		}
		e.Values[index[key]].Hosts = append(e.Values[index[key]].Hosts, host)
	}
	return e
}

func shownValue(inv *inventory.Inventory, host, name string, secret bool, mask string) string {
	value, _, err := inv.Host(host).Lookup(name)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	text, err := inJSON(value)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	fromVault := slices.ContainsFunc(inv.Secrets(), func(decrypted string) bool {
		// JSON spells a quote, a backslash and a line end otherwise.
		quoted, _ := inJSON(decrypted) // Text always encodes.
		return strings.Contains(text, decrypted) || strings.Contains(text, quoted[1:len(quoted)-1])
	})
	if secret || fromVault || vars.PasswordInURL.MatchString(text) {
		return mask
	}
	return text
}

func inJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(text.String()), err
}

// Needs spells the companions of a variable.
func (s *Schema) Needs(name string) string {
	var all []string
	for _, companion := range s.Table[name].Companions {
		all = append(all, s.Spell(companion))
	}
	return strings.Join(all, ", and ")
}
