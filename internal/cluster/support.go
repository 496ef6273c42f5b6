package cluster

import (
	_ "embed"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/lists"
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

// upstreamNames lists the variables that openshift-ansible release-3.11 reads
// in an install, apart from those of the network plugins and its roles' own r_*.
//
//go:embed upstream_names.txt
var upstreamNames string

var upstreamSet = sync.OnceValue(func() map[string]bool { return lists.Set(strings.Fields(upstreamNames)) })

// composedName matches the variable names that upstream puts together at run time, or that the list leaves out.
var composedName = regexp.MustCompile(`^(r_openshift_|r_etcd_|(calico|contiv|flannel|kuryr|nsx|nuage)_|` +
	`openshift_(hosted_registry|hosted_etcd|metrics|logging|loggingops)_storage_` +
	`(kind|host|labels|annotations|access_modes|create_pvc?|volume_(name|size)|nfs_(directory|options))$)`)

func upstreamReads(name string) bool { return upstreamSet()[name] || composedName.MatchString(name) }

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
			if strings.HasPrefix(name, cloudPrefix) && name != cloudKind && master.Text(cloudKind) == "" {
				r.Warn(name, "has no effect without "+cloudKind, "")
			}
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

// warnOfIdle is for a setting of a part that is off. Storage is exported even then.
func warnOfIdle(r *Reader, name string) {
	p := r.schema.featureOf(name)
	if p == nil || r.AsksFor(p.Name) || slices.Contains(p.Switches, name) {
		return
	}
	for _, user := range storageUsers {
		if strings.HasPrefix(name, user.prefix) && r.AsksFor("nfs") {
			return
		}
	}
	r.Warn(name, "has no effect: it belongs to "+p.describe()+", which is off", "")
}

func checkAgreement(r, master *Reader, name string) {
	own, _, _ := r.Host.Lookup(name)
	masters, _, _ := master.Host.Lookup(name)
	switch {
	case reflect.DeepEqual(own, masters):
	case slices.Contains(r.masters, r.Host.Name()):
		r.Refuse(name, "is cluster-wide, and differs between the masters", "set it once, in [OSEv3:vars]")
	default:
		r.Warn(name, "has no effect here: it is cluster-wide, and is taken from the masters", "set it once, in [OSEv3:vars]")
	}
}

func accountForUninstalled(r *Reader, name, reason string) {
	p := r.schema.featureOf(name)
	value, _, err := r.Host.Lookup(name)
	switch {
	case p != nil && r.AsksFor(p.Name) && p.IsMissing:
		// The part itself is refused.
	case p != nil && r.AsksFor(p.Name):
		if err != nil || !isOff(r.Table[name].Default, name, value) {
			r.NotSupported(name, "is a setting of "+p.describe()+" that shiftctl does not have", "remove it")
		}
	case p != nil:
		r.Warn(name, "has no effect: "+reason+", which is off", "")
	case strings.HasPrefix(name, "openshift_cloudprovider_") && name != cloudKind:
		if kind := r.Text(cloudKind); kind == "" {
			r.Warn(name, "has no effect without "+cloudKind, "")
		} else if strings.HasPrefix(name, cloudPrefix+kind) {
			r.NotSupported(name, "is for "+subjectOf(name)+", which shiftctl does not set up", "remove it")
		}
	case err == nil && isOff(r.Table[name].Default, name, value):
	default:
		r.NotSupported(name, "is for "+subjectOf(name)+", which shiftctl does not set up", "remove it")
	}
}

// isOff reports a value that asks for nothing. False counts only where that is the default.
func isOff(byDefault, name string, value any) bool {
	if truth, ok := vars.AsBoolean(value); ok {
		return !truth && (byDefault == "false" || strings.HasPrefix(name, "openshift_use_"))
	}
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	return value == nil || value == "" || isList && len(list) == 0 || isMapping && len(mapping) == 0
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
			Position: r.Position(name), Severity: vars.Note, Message: name + " has no effect: " + reason + ", so it is taken for your own",
		})
	}
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
