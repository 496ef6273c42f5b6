package encryption

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// configOf takes the providers of secrets, with OLD and NEW for two keys.
func configOf(t *testing.T, providers string) *Config {
	t.Helper()
	key := func(name string) string {
		return "{name: " + name + ", secret: " + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%32s", name)) + "}"
	}
	providers = strings.NewReplacer("OLD", key("old"), "NEW", key("new")).Replace(providers)
	c, err := Parse([]byte("{kind: EncryptionConfig, apiVersion: v1, resources: [{resources: [secrets], providers: [" + providers + "]}]}"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAServerLearnsToReadAKeyBeforeAnyWritesWithIt(t *testing.T) {
	wanted := configOf(t, "{aescbc: {keys: [NEW, OLD]}}, {identity: {}}")
	for want, live := range map[string]*Config{
		"[the provider identity the key new the key old]": nil,
		"[the key old the key new the provider identity]": configOf(t, "{aescbc: {keys: [OLD]}}"),
	} {
		interim := live.AlsoReading(wanted)
		if got := fmt.Sprint(interim.Keys("secrets")); got != want || interim.Validate() != nil {
			t.Errorf("got %s and %v, want %s", got, interim.Validate(), want)
		}
		if live.Reads(wanted) || !interim.Reads(wanted) || !live.Reads(interim) || !wanted.Reads(interim) {
			t.Errorf("from %v, two neighbours in the rollout cannot read each other", live.Keys("secrets"))
		}
	}
}

func TestAKeyKnowsItsOwnValues(t *testing.T) {
	keys := configOf(t, "{aescbc: {keys: [NEW, OLD]}}, {identity: {}}").Keys("secrets")
	for i, value := range []string{"k8s:enc:aescbc:v1:new:…", "k8s:enc:aescbc:v1:old:…", "k8s\x00…"} {
		for j, key := range keys {
			if key.Wrote([]byte(value)) != (i == j) {
				t.Errorf("%s, %q", key, value)
			}
		}
	}
}

func TestWhatAServerWouldNotUseIsNamed(t *testing.T) {
	for providers, want := range map[string]string{
		"{aescbc: {keys: [{name: a, secret: xxxxxxxx}]}}":  "not 32 bytes",
		"{aescbc: {keys: [NEW]}}, {aescbc: {keys: [OLD]}}": "only the first",
		"{aescbc: {keys: [NEW]}, identity: {}}":            "exactly one",
		"{aes: {keys: [NEW]}}":                             "unknown kind",
		"":                                                 "no provider",
	} {
		if err := configOf(t, providers).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", providers, err)
		}
	}
}
