package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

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
}

func mappingOf(keys map[string]*shape) *shape { return &shape{wanted: "a mapping", keys: keys} }

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// flagValue takes any scalar, since the edit is given it as text.
var flagValue = &shape{wanted: "one line of text", fits: func(value any) bool {
	_, ok := vars.AsLine(value)
	return ok
}}

// nodeConfigShape is 3.11's NodeConfig. The node logs any other key, and refuses to start on a value of another type.
var nodeConfigShape = func() *shape {
	text := &shape{wanted: "text", fits: is[string]}
	truth := &shape{wanted: "true or false", fits: is[bool]}
	whole := &shape{wanted: "a whole number", fits: func(value any) bool {
		n, ok := value.(int)
		return ok && n >= 0 && n <= math.MaxInt32
	}}
	number := &shape{wanted: "a number", fits: func(value any) bool { return is[int](value) || is[float64](value) }}
	duration := &shape{wanted: "a duration such as 30s", fits: func(value any) bool {
		text, _ := value.(string)
		return vars.Duration.MatchString(text)
	}}
	amount := &shape{wanted: "an amount such as 512Mi", fits: func(value any) bool {
		text, _ := vars.AsText(value)
		_, err := resource.ParseQuantity(text)
		return err == nil
	}}
	texts := &shape{wanted: "a list", items: text}
	flags := &shape{wanted: "a mapping", others: &shape{wanted: "a list such as ['250']", items: flagValue}}
	type keys = map[string]*shape
	return mappingOf(keys{
		"apiVersion": text, "kind": text, "nodeName": text, "nodeIP": text, "masterKubeConfig": text, "volumeDirectory": text,
		"dnsDomain": text, "dnsIP": text, "dnsBindAddress": text, "dnsNameservers": texts, "dnsRecursiveResolvConf": text,
		"networkPluginName": text, "allowDisabledDocker": truth, "enableUnidling": truth, "iptablesSyncPeriod": duration,
		"kubeletArguments": flags, "proxyArguments": flags,
		"servingInfo": mappingOf(keys{
			"bindAddress": text, "bindNetwork": text, "certFile": text, "keyFile": text, "clientCA": text, "minTLSVersion": text,
			"cipherSuites":      texts,
			"namedCertificates": {wanted: "a list", items: mappingOf(keys{"names": texts, "certFile": text, "keyFile": text})},
		}),
		"masterClientConnectionOverrides": mappingOf(keys{"acceptContentTypes": text, "contentType": text, "qps": number, "burst": whole}),
		"networkConfig":                   mappingOf(keys{"networkPluginName": text, "mtu": whole}),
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

// child gives nil, with a warning, for a key that the node does not know.
func (s *shape) child(e *vars.Entry, at, key string) *shape {
	if child := cmp.Or(s.keys[key], s.others); child != nil {
		return child
	}
	e.Warn("sets "+strings.TrimPrefix(at+"."+key, ".")+", which is not a node configuration key",
		vars.DidYouMean(key, slices.Sorted(maps.Keys(s.keys)), ""))
	return nil
}

// conform returns a value with its flags as text, and refuses what does not fit.
func (s *shape) conform(e *vars.Entry, at string, value any) any {
	list, isList := value.([]any)
	mapping, isMapping := value.(map[string]any)
	switch {
	case s == nil, value == nil && s != flagValue:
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
	case s == flagValue:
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
	if written, isText := e.Fields["value"].(string); isText && place == flagValue && !is[string](edit.Value) && place.fits(edit.Value) {
		edit.Value = written // As a number, 1.10 would lose its zero.
	}
	if edit.Value = place.conform(e, at, edit.Value); edit.Replaces != nil {
		edit.Replaces = place.conform(e, at, edit.Replaces)
	}
	return true
}
