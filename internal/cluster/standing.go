package cluster

import (
	_ "embed"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Standing is what shiftctl makes of a variable.
type Standing string

const (
	// Honoured variables do what they do for openshift-ansible.
	Honoured Standing = "honoured"
	// NotInstalled variables are read by openshift-ansible for something that shiftctl does not do.
	NotInstalled Standing = "not installed"
	NoEffect     Standing = "no effect"
	// Retired variables are refused by 3.11 itself.
	Retired Standing = "retired"
	// Unknown variables are read by neither.
	Unknown Standing = "unknown"
)

// upstreamNames lists the variables that openshift-ansible release-3.11 reads
// in an install, apart from those of the network plugins and its roles' own r_*.
//
//go:embed upstream_names.txt
var upstreamNames string

var upstreamSet = sync.OnceValue(func() map[string]bool { return setOf(strings.Fields(upstreamNames)) })

// composedName matches those that upstream puts together at run time, or that the list leaves out.
var composedName = regexp.MustCompile(`^(r_openshift_|r_etcd_|(calico|contiv|flannel|kuryr|nsx|nuage)_|` +
	`openshift_(hosted_registry|hosted_etcd|metrics|logging|loggingops)_storage_(kind|host|labels|annotations|access_modes|create_pvc?|volume_(name|size)|nfs_(directory|options))$)`)

func upstreamReads(name string) bool { return upstreamSet()[name] || composedName.MatchString(name) }

// installerPrefixes begin the names that are plainly meant for the installer.
var installerPrefixes = []string{"openshift_", "osm_", "osn_", "oreg_", "os_firewall", "os_sdn_", "container_runtime_", "rhsub_", "ansible_", "template_service_broker_"}

// standingOf gives the reason too, as the end of a sentence.
func standingOf(name string) (Standing, string) {
	if v, ok := declarations[name]; ok && !v.onlyChecked {
		return Honoured, ""
	}
	if fix := retirement(name); fix != "" {
		return Retired, fix
	}
	for _, known := range withoutEffect {
		if name == known.name || strings.HasSuffix(known.name, "_") && strings.HasPrefix(name, known.name) {
			return NoEffect, known.reason
		}
	}
	_, declared := declarations[name]
	switch p := partTunedBy(name); {
	case !declared && !upstreamReads(name) && p == nil && strings.HasPrefix(name, "ansible_"):
		return NoEffect, "it is not one of the connection variables that shiftctl reads"
	case !declared && !upstreamReads(name):
		return Unknown, "3.11 does not read it in an install"
	case p != nil:
		return NotInstalled, "it belongs to " + p.String()
	default:
		return NotInstalled, "it is for " + subjectOf(name)
	}
}

// accountForVariables sees to it that each of a host's variables is honoured,
// reported as without effect, or refused. secretAt holds the settings that an
// earlier host has accounted for.
func accountForVariables(r, master *reader, asked askedFor, secretAt map[placed]bool) {
	for _, name := range r.host.VariableNames() {
		at := r.placed(name)
		isSecret, accounted := secretAt[at]
		if !accounted {
			isSecret = looksSecret(name)
			secretAt[at] = isSecret
		}
		if isSecret {
			// Not through r.value: one that is broken and unused is no problem.
			if value, _, err := r.host.Lookup(name); err == nil {
				r.keepSecret(value)
			}
		}
		if accounted {
			continue
		}
		switch standing, reason := standingOf(name); standing {
		case Honoured:
			if strings.HasPrefix(name, cloudPrefix) && name != cloudKind && master.text(cloudKind) == "" {
				r.warn(name, "has no effect without "+cloudKind, "")
			}
			if declarations[name].scope == clusterWide && at != master.placed(name) {
				checkAgreement(r, master, name)
			}
			warnOfIdle(r, name, asked)
		case Retired:
			r.refuse(name, "is no longer valid in 3.11", reason)
		case NoEffect:
			r.warn(name, "has no effect: "+reason, "")
		case NotInstalled:
			accountForUninstalled(r, name, reason, asked)
		case Unknown:
			accountForUnknown(r, name, reason)
		}
	}
}

// warnOfIdle is for a setting of a part that is off. Storage is exported even then.
func warnOfIdle(r *reader, name string, asked askedFor) {
	p := partTunedBy(name)
	if p == nil || asked[p.name] || slices.Contains(p.switches, name) {
		return
	}
	for _, user := range storageUsers {
		if strings.HasPrefix(name, user.prefix) && asked["nfs"] {
			return
		}
	}
	r.warn(name, "has no effect: it belongs to "+p.String()+", which is off", "")
}

func checkAgreement(r, master *reader, name string) {
	own, _, _ := r.host.Lookup(name)
	masters, _, _ := master.host.Lookup(name)
	switch {
	case reflect.DeepEqual(own, masters):
	case slices.Contains(r.masters, r.host.Name()):
		r.refuse(name, "is cluster-wide, and differs between the masters", "set it once, in [OSEv3:vars]")
	default:
		r.warn(name, "has no effect here: it is cluster-wide, and is taken from the masters", "set it once, in [OSEv3:vars]")
	}
}

func accountForUninstalled(r *reader, name, reason string, asked askedFor) {
	p := partTunedBy(name)
	value, _, err := r.host.Lookup(name)
	switch {
	case p != nil && asked[p.name] && !p.isPhase:
		// The part itself is refused.
	case p != nil && asked[p.name]:
		if err != nil || !isOff(name, value) {
			r.lack(name, "is a setting of "+p.String()+" that shiftctl does not have", "remove it")
		}
	case p != nil:
		r.warn(name, "has no effect: "+reason+", which is off", "")
	case strings.HasPrefix(name, "openshift_cloudprovider_") && name != cloudKind:
		if kind := r.text(cloudKind); kind == "" {
			r.warn(name, "has no effect without "+cloudKind, "")
		} else if strings.HasPrefix(name, cloudPrefix+kind) {
			r.lack(name, "is for "+subjectOf(name)+", which shiftctl does not set up", "remove it")
		}
	case err == nil && isOff(name, value):
	default:
		r.lack(name, "is for "+subjectOf(name)+", which shiftctl does not set up", "remove it")
	}
}

// isOff reports a value that asks for nothing. False counts only where that is the default.
func isOff(name string, value any) bool {
	if truth, ok := asBoolean(value); ok {
		return !truth && (declarations[name].fallback == "false" || strings.HasPrefix(name, "openshift_use_"))
	}
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	return value == nil || value == "" || isList && len(list) == 0 || isMapping && len(mapping) == 0
}

func accountForUnknown(r *reader, name, reason string) {
	suggestions := nearNames(name, 1)
	switch {
	case r.Referenced(name):
	case len(suggestions) > 0:
		r.warn(name, "has no effect: "+reason, "did you mean "+suggestions[0]+"?")
	case hasAnyPrefix(name, installerPrefixes):
		r.warn(name, "has no effect: "+reason, "")
	default:
		r.add(Problem{Position: r.position(name), Severity: Note, Message: name + " has no effect: " + reason + ", so it is taken for your own"})
	}
}

// knownNames are those worth suggesting, sorted.
var knownNames = sync.OnceValue(func() []string {
	names := slices.Concat(slices.Collect(maps.Keys(declarations)), slices.Collect(maps.Keys(upstreamSet())))
	slices.Sort(names)
	return slices.Compact(names)
})
