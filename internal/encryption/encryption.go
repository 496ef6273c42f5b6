// Package encryption reads the file by which an API server encrypts what it stores in etcd, and says what such a server can read.
package encryption

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/lists"
)

// Flag is the API server's, which names the file.
const Flag = "experimental-encryption-provider-config"

// Config is an EncryptionConfig. Nil stands for a server without one.
type Config struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Rules      []Rule `json:"resources"`
}

// Rule gives some resources their providers, of which the first writes.
type Rule struct {
	Resources []string   `json:"resources"`
	Providers []Provider `json:"providers"`
}

// Provider has one entry, by its kind.
type Provider map[string]Settings

// Settings are a cipher's keys, or the name and the socket of a KMS plugin.
type Settings struct {
	Keys      []NamedKey `json:"keys,omitempty"`
	Name      string     `json:"name,omitempty"`
	Endpoint  string     `json:"endpoint,omitempty"`
	CacheSize int        `json:"cachesize,omitempty"`
}

// NamedKey has its secret in base64.
type NamedKey struct {
	Name   string `json:"name"`
	Secret string `json:"secret"`
}

const (
	identity = "identity"
	kms      = "kms"
	// mark begins every value that is encrypted.
	mark = "k8s:enc:"
)

var keySizes = map[string][]int{"aescbc": {16, 24, 32}, "aesgcm": {16, 24, 32}, "secretbox": {32}}

// CoreResources are the stored resources of the API group without a name.
var CoreResources = []string{
	"configmaps", "endpoints", "events", "limitranges", "namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes", "pods",
	"podtemplates", "replicationcontrollers", "resourcequotas", "secrets", "serviceaccounts", "services",
}

// Encrypts reports whether a server applies a rule for that resource. It ignores an unknown name, and OpenShift's own groups.
func Encrypts(resource string) bool {
	name, group, _ := strings.Cut(resource, ".")
	return group == "" && slices.Contains(CoreResources, name) || group != "" && !strings.HasSuffix(group, "openshift.io")
}

// Parse quotes nothing of the content but the names of keys.
func Parse(content []byte) (*Config, error) {
	c := new(Config)
	if yaml.Unmarshal(content, c) != nil || c.Kind != "EncryptionConfig" {
		return nil, errors.New("is not an EncryptionConfig")
	}
	return c, nil
}

// Validate says why a server would not start with the configuration, or would not use all of it.
func (c *Config) Validate() error {
	if len(c.Resources()) == 0 {
		return errors.New("names no resources")
	}
	for _, resource := range c.Resources() {
		var kinds []string
		for _, provider := range c.providers(resource) {
			if len(provider) != 1 {
				return errors.New("has a provider that is not exactly one of aescbc, aesgcm, secretbox, kms and identity")
			}
			for kind, settings := range provider {
				if slices.Contains(kinds, kind) && kind != kms {
					return fmt.Errorf("gives %s two providers of kind %s, and the API would try only the first", resource, kind)
				}
				if err := settings.validate(kind); err != nil {
					return err
				}
				kinds = append(kinds, kind)
			}
		}
		if len(kinds) == 0 {
			return errors.New("gives " + resource + " no provider")
		}
	}
	return nil
}

func (s Settings) validate(kind string) error {
	sizes, isCipher := keySizes[kind]
	switch {
	case kind == identity, kind == kms && s.Name != "" && s.Endpoint != "":
		return nil
	case kind == kms:
		return errors.New("has a kms provider without its name and endpoint")
	case !isCipher:
		return fmt.Errorf("has a provider of the unknown kind %.20q", kind)
	case len(s.Keys) == 0:
		return errors.New("has a provider without keys")
	}
	for i, key := range s.Keys {
		if key.Name == "" || slices.ContainsFunc(s.Keys[:i], func(other NamedKey) bool { return other.Name == key.Name }) {
			return errors.New("has a key without a unique name")
		}
		if secret, err := base64.StdEncoding.DecodeString(key.Secret); err != nil || !slices.Contains(sizes, len(secret)) {
			return fmt.Errorf("has the key %s, whose secret is not 32 bytes in base64", key.Name)
		}
	}
	return nil
}

// YAML is the file's content.
func (c *Config) YAML() []byte {
	content, _ := yaml.Marshal(c) // It has only text and numbers.
	return content
}

// Resources lists those that any of some configurations names, sorted.
func Resources(configs ...*Config) (all []string) {
	for _, c := range configs {
		all = append(all, c.Resources()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// Resources lists those that it names.
func (c *Config) Resources() (all []string) {
	if c == nil {
		return nil
	}
	for _, rule := range c.Rules {
		all = append(all, rule.Resources...)
	}
	return lists.Unique(all)
}

func (c *Config) providers(resource string) (all []Provider) {
	if !slices.Contains(c.Resources(), resource) {
		return []Provider{{identity: {}}}
	}
	for _, rule := range c.Rules {
		if slices.Contains(rule.Resources, resource) {
			all = append(all, rule.Providers...)
		}
	}
	return all
}

// Key is one way in which a value may be stored, plain text included.
type Key struct {
	Kind, Name, Secret string
}

// IsPlain is true of the key that encrypts nothing.
func (k Key) IsPlain() bool { return k.Kind == identity }

func (k Key) String() string {
	if k.IsPlain() {
		return "the provider identity"
	}
	return "the key " + k.Name
}

// Wrote reports whether a stored value is one that only this key can read.
func (k Key) Wrote(value []byte) bool {
	if k.IsPlain() {
		return !strings.HasPrefix(string(value), mark)
	}
	return strings.HasPrefix(string(value), mark+k.Kind+":v1:"+k.Name+":")
}

// Keys lists those by which a server reads a resource. It writes with the first.
func (c *Config) Keys(resource string) (keys []Key) {
	for _, provider := range c.providers(resource) {
		for kind, settings := range provider {
			if kind == identity || kind == kms {
				keys = append(keys, Key{Kind: kind, Name: settings.Name})
			}
			for _, key := range settings.Keys {
				keys = append(keys, Key{kind, key.Name, key.Secret})
			}
		}
	}
	return keys
}

// Reads reports whether a server with this configuration reads all that one with another writes.
func (c *Config) Reads(other *Config) bool {
	return !slices.ContainsFunc(Resources(c, other), func(resource string) bool {
		writes := other.Keys(resource)
		return len(writes) > 0 && !slices.Contains(c.Keys(resource), writes[0])
	})
}

// AlsoReading returns a configuration that writes as this one does, and reads what either does.
func (c *Config) AlsoReading(other *Config) *Config {
	both := &Config{Kind: other.Kind, APIVersion: other.APIVersion}
	for _, resource := range Resources(c, other) {
		rule := Rule{Resources: []string{resource}}
		for _, provider := range slices.Concat(c.providers(resource), other.providers(resource)) {
			for kind, settings := range provider {
				rule.add(kind, settings)
			}
		}
		both.Rules = append(both.Rules, rule)
	}
	return both
}

// add keeps a cipher's keys together, since the API tries only the first provider of a kind.
func (r *Rule) add(kind string, settings Settings) {
	for _, provider := range r.Providers {
		if had, found := provider[kind]; found && had.Name == settings.Name {
			had.Keys = lists.Unique(slices.Concat(had.Keys, settings.Keys))
			provider[kind] = had
			return
		}
	}
	r.Providers = append(r.Providers, Provider{kind: settings})
}
