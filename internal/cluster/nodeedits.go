package cluster

import (
	"cmp"
	"maps"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// shape is the type of a place in the node's configuration.
type shape struct {
	// wanted describes it, for messages.
	wanted string
	// A mapping has keys, or others for any key. A list has items, and a scalar fits.
	keys          map[string]*shape
	others, items *shape
	fits          func(any) bool
	// isClosed is true of a mapping that must have no other keys, isFlag of a flag's value, and isRequired of what must not be null.
	isClosed, isFlag, isRequired bool
}

func mappingOf(keys map[string]*shape) *shape { return &shape{wanted: "a mapping", keys: keys} }

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func textThat(wanted string, fits func(string) bool) *shape {
	return &shape{wanted: wanted, fits: func(value any) bool {
		text, ok := value.(string)
		return ok && fits(text)
	}}
}

func required(s *shape) *shape {
	copied := *s
	copied.isRequired = true
	return &copied
}

// isPeriod is false of zero, at which the node's timers panic.
func isPeriod(text string) bool {
	length, err := time.ParseDuration(text)
	return err == nil && length > 0
}

// nodeConfigShape is 3.11's NodeConfig. The node logs any other key, and refuses to start on a value of another type.
var nodeConfigShape = func() *shape {
	text := &shape{wanted: "text", fits: is[string]}
	truth := &shape{wanted: "true or false", fits: is[bool]}
	whole := &shape{wanted: "a whole number", fits: func(value any) bool {
		n, ok := value.(int)
		return ok && n >= 0 && n <= math.MaxInt32
	}}
	number := &shape{wanted: "a number", fits: func(value any) bool { return is[int](value) || is[float64](value) }}
	positive := required(&shape{wanted: "a whole number above 0", fits: func(value any) bool { return whole.fits(value) && value != 0 }})
	duration := required(textThat("a duration such as 30s", vars.Duration.MatchString))
	address := textThat("an IP address", func(text string) bool { return text == "" || net.ParseIP(text) != nil })
	amount := &shape{wanted: "an amount such as 512Mi", fits: func(value any) bool {
		text, _ := vars.AsText(value)
		_, err := resource.ParseQuantity(text)
		return err == nil
	}}
	texts := &shape{wanted: "a list", items: text}
	type keys = map[string]*shape
	return mappingOf(keys{
		"apiVersion": text, "kind": text, "nodeName": text, "nodeIP": address, "masterKubeConfig": text, "volumeDirectory": text,
		"dnsDomain": text, "dnsIP": address, "dnsBindAddress": text, "dnsNameservers": texts, "dnsRecursiveResolvConf": text,
		"networkPluginName": text, "allowDisabledDocker": truth, "enableUnidling": truth,
		"iptablesSyncPeriod": required(textThat("a duration such as 30s", isPeriod)),
		"kubeletArguments":   kubeletFlags(), "proxyArguments": {wanted: "a mapping", others: textFlag},
		"servingInfo": mappingOf(keys{
			"bindAddress": text, "bindNetwork": text, "certFile": text, "keyFile": text, "clientCA": text, "minTLSVersion": text,
			"cipherSuites":      texts,
			"namedCertificates": {wanted: "a list", items: mappingOf(keys{"names": texts, "certFile": text, "keyFile": text})},
		}),
		"masterClientConnectionOverrides": mappingOf(keys{"acceptContentTypes": text, "contentType": text, "qps": number, "burst": whole}),
		"networkConfig":                   mappingOf(keys{"networkPluginName": text, "mtu": positive}),
		"imageConfig":                     mappingOf(keys{"format": text, "latest": truth}),
		"podManifestConfig":               mappingOf(keys{"path": text, "fileCheckIntervalSeconds": whole}),
		"dockerConfig":                    mappingOf(keys{"execHandlerName": text, "dockerShimSocket": text, "dockerShimRootDirectory": text}),
		"volumeConfig":                    mappingOf(keys{"localQuota": mappingOf(keys{"perFSGroup": amount})}),
		"authConfig": mappingOf(keys{
			"authenticationCacheTTL": duration, "authenticationCacheSize": whole, "authorizationCacheTTL": duration, "authorizationCacheSize": whole,
		}),
	})
}()

func (s *shape) isMapping() bool { return s.keys != nil || s.others != nil }

// child gives nil, with a problem, for a key that the node does not know.
func (s *shape) child(e *vars.Entry, at, key string) *shape {
	if child := cmp.Or(s.keys[key], s.others); child != nil {
		return child
	}
	place, known := strings.TrimPrefix(at+"."+key, "."), slices.Sorted(maps.Keys(s.keys))
	if s.isClosed {
		e.Refuse("sets "+place+", which is not a flag of the 3.11 kubelet", vars.DidYouMean(key, known, "remove it"))
	} else {
		e.Warn("sets "+place+", which is not a node configuration key", vars.DidYouMean(key, known, ""))
	}
	return nil
}

// conform returns a value with its flags as text, and refuses what does not fit.
func (s *shape) conform(e *vars.Entry, at string, value any) any {
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	switch {
	case s == nil, value == nil && !s.isFlag && !s.isRequired:
	case isMapping && s.isMapping():
		mapping = maps.Clone(mapping)
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			mapping[key] = s.child(e, at, key).conform(e, at+"."+key, mapping[key])
		}
		return mapping
	case isList && s.items != nil:
		list = slices.Clone(list)
		for i := range list {
			list[i] = s.items.conform(e, at, list[i])
		}
		return list
	case s.fits == nil || !s.fits(value):
		fix := "correct it"
		if _, isScalar := vars.AsText(value); isScalar && s.wanted == "text" {
			fix = "give it in quotes, with 'value_type': 'str'"
		}
		e.Refuse("gives "+at+" something other than "+s.wanted, fix)
	case s.isFlag:
		texts, _ := vars.AsTexts([]any{value})
		return texts[0]
	}
	return value
}

func readNodeEdits(group *vars.Entry) (edits []Edit) {
	for _, e := range group.Reader.EntriesOf(group.Variable, group.Label+", edit", group.List("edits")) {
		if edit, ok := readFileEdit(e); ok && fitToNodeConfig(e, &edit) {
			edits = append(edits, edit)
		}
	}
	return edits
}

// fitToNodeConfig reports whether the edit is to be made.
func fitToNodeConfig(e *vars.Entry, edit *Edit) bool {
	place, at := nodeConfigShape, ""
	for _, step := range edit.Path() {
		switch {
		case step.Key != "" && place.isMapping():
			if place = place.child(e, at, step.Key); place == nil {
				return true
			}
			at = strings.TrimPrefix(at+"."+step.Key, ".")
		case step.Key == "" && place.items != nil:
			place = place.items
		default:
			e.Refuse("has a key that descends into "+at+", which is "+place.wanted, "correct it")
			return false
		}
	}
	switch {
	case at == "kubeletArguments.node-labels":
		e.Warn(vars.NoEffect+": the group's labels override it", "move them to labels")
		return false
	case edit.Action == "put", edit.Action == "update" && place.isMapping():
	case place.items == nil:
		e.Warn(vars.NoEffect+": "+at+" is not a list", "remove the action")
		return false
	default:
		place = place.items
	}
	if written, isText := e.Fields["value"].(string); isText && place.isFlag && !is[string](edit.Value) && place.fits(edit.Value) {
		edit.Value = written // As a number, 1.10 would lose its zero.
	}
	if edit.Value = place.conform(e, at, edit.Value); edit.Replaces != nil {
		edit.Replaces = place.conform(e, at, edit.Replaces)
	}
	return true
}
