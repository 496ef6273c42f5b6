package engine

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func redactorOf(secrets ...string) *Redactor {
	r := &Redactor{}
	r.Add(secrets...)
	return r
}

func TestRedactMasksASecretHoweverItIsQuoted(t *testing.T) {
	const secret = `it's "a" <pass>/word\`
	inJSON, _ := json.Marshal(secret)
	for text, expected := range map[string]string{
		"x" + secret + "y":                                "x" + Mask + "y",
		string(inJSON):                                    `"` + Mask + `"`,
		fmt.Sprintf("%q", secret):                         `"` + Mask + `"`,
		url.QueryEscape(secret):                           Mask,
		url.PathEscape(secret):                            Mask,
		`'it'\''s "a" <pass>/word\'`:                      "'" + Mask + "'",
		`'it''s "a" <pass>/word\'`:                        "'" + Mask + "'",
		base64.StdEncoding.EncodeToString([]byte(secret)): Mask,
		"nothing here":                                    "nothing here",
	} {
		expect(t, text, redactorOf(secret).Redact(text), expected)
	}
}

func TestRedactMasksBase64AtEveryAlignment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[!-~]{4,24}`).Draw(t, "secret")
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		r := redactorOf(secret)
		for before := range 6 {
			for trailing := range 4 {
				// Bytes that no secret holds, so that only the secret can match.
				encoded := encoding.EncodeToString([]byte(strings.Repeat("\x80", before) + secret + strings.Repeat("\x80", trailing)))
				head, tail, masked := strings.Cut(r.Redact(encoded), Mask)
				// One character at each end mixes the secret's bits with its neighbour's.
				if !masked || 6*len(head) >= 8*before+6 || 6*(len(encoded)-len(tail)) <= 8*(before+len(secret))-6 {
					t.Fatalf("at offset %d, %s became %s", before, encoded, r.Redact(encoded))
				}
			}
		}
	})
}

func TestRedactMasksAKeyLineByLine(t *testing.T) {
	r := redactorOf("key:\nMIIEowIBAAKCAQEAv7Zq0lT1\nq83hTmW2nZx9Yb4Rk1uLs0Pe\n", "from-a-file\n")
	expect(t, "diff", r.Redact("+  key:\n+  MIIEowIBAAKCAQEAv7Zq0lT1\n+  q83hTmW2nZx9Yb4Rk1uLs0Pe\n"), "+  key:\n+  "+Mask+"\n+  "+Mask+"\n")
	expect(t, "trimmed", r.Redact("bad password from-a-file."), "bad password "+Mask+".")
}

func TestRedactorEdges(t *testing.T) {
	expect(t, "nil", (*Redactor)(nil).Redact("text"), "text")
	expect(t, "too short to mask", redactorOf("", "e", "tex").Redact("text"), "text")
	r := redactorOf("pass")
	expect(t, "first secret", r.Redact("password"), Mask+"word")
	r.Add("password")
	expect(t, "a longer one, added later", r.Redact("password"), Mask)
}

func TestNoSecretLeavesTheEngine(t *testing.T) {
	const secret = "hunter2"
	for _, check := range []bool{false, true} {
		redactor := &Redactor{}
		events := NewStream(redactor, nil)
		problem := &Problem{Cause: secret, Details: []string{secret}, Fix: secret}
		learn := func(context.Context) error {
			redactor.Add(secret)
			events.Reporter("").Notify(secret)
			events.Reporter("").Log(secret, secret)
			return nil
		}
		r := runPlan(t, Options{Events: events, Check: check}, phase("a", toyStep{
			Inspect: learn, Want: want(&toy{id: secret}),
			Until: &Condition{What: secret, Timeout: cleanupTime, Check: answers(problem, Permanent(problem))},
		}))
		all := fmt.Sprint(r.events, r.Summary)
		if strings.Contains(all, secret) || !strings.Contains(all, "create "+Mask) {
			t.Errorf("check %v: %s", check, all)
		}
		expect(t, "the caller's own details", problem.Details, []string{secret})
	}
}
