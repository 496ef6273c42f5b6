package cluster

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// SupportStatus is what shiftctl makes of a variable.
type SupportStatus string

const (
	// Supported variables do what they do for openshift-ansible.
	Supported SupportStatus = "honoured"
	// NotInstalled variables are read by openshift-ansible for something that shiftctl does not do.
	NotInstalled SupportStatus = "not installed"
	NoEffect     SupportStatus = "no effect"
	// Retired variables are refused by 3.11 itself.
	Retired SupportStatus = "retired"
	// Unknown variables are read by neither.
	Unknown SupportStatus = "unknown"
)

// installerPrefixes begin the names that are plainly meant for the installer.
var installerPrefixes = []string{
	"openshift_", "osm_", "osn_", "oreg_", "os_firewall", "os_sdn_", "container_runtime_", "rhsub_", "ansible_", "template_service_broker_",
}

// statusOf gives the reason too, as the end of a sentence.
func (s *Schema) statusOf(name string) (SupportStatus, string) {
	if v, ok := s.Table[name]; ok && !v.IsOnlyChecked {
		return Supported, ""
	}
	if fix := retirement(name); fix != "" {
		return Retired, fix
	}
	for _, known := range withoutEffect {
		if name == known.name || strings.HasSuffix(known.name, "_") && strings.HasPrefix(name, known.name) {
			return NoEffect, known.reason
		}
	}
	_, declared := s.Table[name]
	switch p := s.featureOf(name); {
	case !declared && !upstreamReads(name) && p == nil && strings.HasPrefix(name, "ansible_"):
		return NoEffect, "it is not one of the connection variables that shiftctl reads"
	case !declared && !upstreamReads(name):
		return Unknown, "3.11 does not read it in an install"
	case p != nil:
		return NotInstalled, "it belongs to " + p.describe()
	default:
		return NotInstalled, "it is for " + subjectOf(name)
	}
}

// accountForVariables sees to it that each of a host's variables is honoured,
// reported as without effect, or refused. secretAt holds the settings that an
// earlier host has accounted for.
func accountForVariables(r, master *Reader, secretAt map[vars.Setting]bool) {
	for _, name := range r.Host.VariableNames() {
		at := r.SettingOf(name)
		isSecret, accounted := secretAt[at]
		if !accounted {
			isSecret = r.Table.LooksSecret(name)
			secretAt[at] = isSecret
		}
		if isSecret {
			// Not through r.value: one that is broken and unused is no problem.
			if value, _, err := r.Host.Lookup(name); err == nil {
				r.KeepSecret(value)
			}
		}
		if accounted {
			continue
		}
		switch status, reason := r.schema.statusOf(name); status {
		case Supported:
			if r.Table[name].Scope == vars.ClusterWide && at != master.SettingOf(name) {
				checkAgreement(r, master, name)
			}
			warnOfIdle(r, name)
		case Retired:
			r.Refuse(name, "is no longer valid in 3.11", reason)
		case NoEffect:
			r.Warn(name, "has no effect: "+reason, "")
		case NotInstalled:
			accountForUninstalled(r, name, reason)
		case Unknown:
			accountForUnknown(r, name, reason)
		}
	}
}

// warnOfIdle is for a setting of a part that is off, or that lacks a companion.
func warnOfIdle(r *Reader, name string) {
	p := r.schema.featureOf(name)
	isOff := p != nil && !r.AsksFor(p.Name) && !slices.Contains(p.Switches, name)
	lacking := slices.IndexFunc(r.Table[name].Companions, func(c vars.Companion) bool { return !r.anyHostHas(c) })
	switch {
	case isExported(r, name):
	case lacking >= 0 && (!isOff || p.isCore):
		if value, _, _ := r.Host.Lookup(name); !isDefault(r.Table[name], value) {
			r.Warn(name, vars.NoEffect+" without "+r.Table.Spell(r.Table[name].Companions[lacking]), "")
		}
	case isOff:
		r.Warn(name, vars.NoEffect+": it belongs to "+p.describe()+", which is disabled", p.turnOn())
	}
}

func checkAgreement(r, master *Reader, name string) {
	own, _, _ := r.Host.Lookup(name)
	masters, _, _ := master.Host.Lookup(name)
	switch {
	case reflect.DeepEqual(own, masters):
	case slices.Contains(r.masters, r.Host.Name()):
		r.Refuse(name, "is cluster-wide, and differs between the masters", "set it once, in [OSEv3:vars]")
	default:
		r.Warn(name, "has no effect here: it is cluster-wide, so the masters' value is used", "set it once, in [OSEv3:vars]")
	}
}

func accountForUninstalled(r *Reader, name, reason string) {
	p := r.schema.featureOf(name)
	value, _, err := r.Host.Lookup(name)
	switch {
	case p != nil && r.AsksFor(p.Name) && p.IsMissing:
		// The part itself is refused.
	case p != nil && !r.AsksFor(p.Name):
		r.Warn(name, "has no effect: "+reason+", which is disabled", p.turnOn())
	case err == nil && asksForNothing(r.Table[name], name, value):
	case p != nil:
		r.NotSupported(name, "is a setting of "+p.describe()+" that shiftctl does not support", "remove it")
	case strings.HasPrefix(name, "openshift_cloudprovider_") && name != cloudKind:
		if kind := r.Text(cloudKind); kind == "" {
			r.Warn(name, "has no effect without "+cloudKind, "")
		} else if strings.HasPrefix(name, cloudPrefix+kind) {
			r.NotSupported(name, "is for "+subjectOf(name)+", which shiftctl does not support", "remove it")
		}
	default:
		r.NotSupported(name, "is for "+subjectOf(name)+", which shiftctl does not support", "remove it")
	}
}

// asksForNothing reports a value that is empty, or that an install would have anyway.
func asksForNothing(declared vars.Variable, name string, value any) bool {
	truth, isSwitch := vars.AsBoolean(value)
	return vars.IsEmpty(value) || isUpstreamDefault(name, value) || isDefault(declared, value) ||
		isSwitch && !truth && strings.HasPrefix(name, "openshift_use_")
}

func isDefault(declared vars.Variable, value any) bool {
	if truth, ok := vars.AsBoolean(value); ok && declared.Kind == vars.KindBoolean {
		return strconv.FormatBool(truth) == declared.Default
	}
	words, ok := vars.AsWords(value)
	return ok && strings.Join(words, ",") == declared.Default
}

func accountForUnknown(r *Reader, name, reason string) {
	suggestions := vars.Nearest(name, r.schema.knownNames(), 1)
	switch {
	case r.Referenced(name):
	case len(suggestions) > 0:
		r.Warn(name, "has no effect: "+reason, "did you mean "+suggestions[0]+"?")
	case hasAnyPrefix(name, installerPrefixes):
		r.Warn(name, "has no effect: "+reason, "")
	default:
		r.Add(vars.Problem{
			Position: r.Position(name), Severity: vars.Note, Message: name + " is not an installer variable; treating it as user-defined",
		})
	}
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
