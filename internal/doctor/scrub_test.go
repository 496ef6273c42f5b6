package doctor

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/shell"
)

const planted = "Planted0Secret1Planted2Secret3"

func TestWhatLooksLikeASecretIsMasked(t *testing.T) {
	for _, text := range []string{
		"bindPassword: @", `{"clientSecret":"a b @"}`, `body={\"password\":\"a @\"}`, "password = 'it''s @'", "AWS_SECRET_ACCESS_KEY=@",
		"REGISTRY_HTTP_SECRET=@",
		"GET /x?access_token=@&y=1", "GET /cb?code=@", "Authorization: Bearer @", `Authorization:[Basic @]`, "--token @", "--password=@",
		"https://user:p%40@" + "\x00proxy:3128", "GET /apis/oauth.openshift.io/v1/oauthaccesstokens/@: 200",
		`oauthaccesstokens.oauth.openshift.io "@" not found`,
		"eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiJrdWJl.@", "ann:$2y$05$@", "ann:$apr1$salt$@", "tls.key: LS0tLS1CRUdJTi@", `"auth": "@"`,
		"- authentication: @",
		"http://user:a/@\x00proxy:3128", "HTTP_PROXY=user:@\x00proxy:3128", "https://@\x00git.example.com/a.git", "HEKETI_ADMIN_KEY=@",
	} {
		text = strings.NewReplacer("@", planted, "\x00", "@").Replace(text)
		if got := NewScrubber().Scrub(text); strings.Contains(got, planted[8:]) {
			t.Errorf("%s\n gives %s", text, got)
		}
	}
}

func TestAKeyIsMaskedHoweverALogHasCutIt(t *testing.T) {
	key := string(pkitest.Issue(t, nil, "a", pkitest.Authority()).Key)
	lines := strings.Split(strings.TrimSpace(key), "\n")
	for name, text := range map[string]string{
		"whole": key, "escaped": strings.ReplaceAll(key, "\n", `\n`), "without its start": key[300:],
		"without its end": strings.Join(lines[:9], "\n"),
		"in a journal":    "t host unit[1]: " + strings.Join(lines[3:], "\nt host unit[1]: "),
	} {
		got := NewScrubber().Scrub(text)
		for _, line := range lines[1 : len(lines)-1] {
			if strings.Contains(got, line) {
				t.Errorf("%s: %s is left", name, line)
			}
		}
	}
}

func TestWhatExplainsAFailureStays(t *testing.T) {
	const text = `MountVolume.SetUp failed for volume "certs" : secrets "registry-certificates" not found
keyFile: master.server.key
Unable to authenticate the request due to an error: x509: certificate has expired
removing container 0f9e8d7c6b5a49382716f5e4d3c2b1a00f9e8d7c6b5a49382716f5e4d3c2b1a0
dial https://master1.example.com:8443/api/v1/nodes
pulling docker://registry.example.com:5000/origin-pod@sha256:0f9e`
	if got := NewScrubber().Scrub(text); got != text {
		t.Error(got)
	}
}

func TestTheSecretsInAHostsFilesAreKnownWithoutTheirNames(t *testing.T) {
	s := NewScrubber()
	s.learn(`    bindPassword: two words here
    clientSecret:
      value: "in the long form"
      keyFile: /etc/origin/master/kept.key
    url: ldap://kept.example.com
    password: a value that is
      folded over lines
- authentication: 'it''s quoted'
HTTP_PROXY=http://user:of-the-proxy@proxy:3128
{"auths": {"r": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("puller:of-the-registry")) + `"}}}
`)
	for _, secret := range []string{
		"two words here", "in the long form", "folded over lines", "it's quoted", "of-the-proxy", "of-the-registry",
	} {
		if got := s.Scrub("rejected " + secret + " today"); got != "rejected ******** today" {
			t.Errorf("%s gives %s", secret, got)
		}
	}
	if text := "/etc/origin/master/kept.key ldap://kept.example.com"; s.Scrub(text) != text {
		t.Error(s.Scrub(text))
	}
}

func TestAKnownSecretHidesNoOther(t *testing.T) {
	known := string(pkitest.Issue(t, nil, "a", pkitest.Authority()).Key)
	other := "-----BEGIN RSA PRIVATE KEY-----\\n" + planted + "\\n-----END RSA PRIVATE KEY-----"
	for _, text := range []string{"password: " + planted, "client_secret=" + planted, "--password " + planted, other} {
		if got := NewScrubber("pass", "secret", known).Scrub(text); strings.Contains(got, planted) {
			t.Errorf("%s\n gives %s", text, got)
		}
	}
}

func TestAFilesSecretsGoByTheirPlaces(t *testing.T) {
	const file = `provider:
  bindPassword: a b
  # bindPassword: the old one
  clientSecret:
    value: abc
  password: |
    one

    two
  keyFile: kept.key
env:
- name: GIT_LOGIN
  value: of the builds
- name: NEXT
`
	const want = `provider:
  bindPassword: ********
  # bindPassword: ********
  clientSecret: ********
  password: ********
  keyFile: kept.key
env:
- name: GIT_LOGIN
  value: ********
- name: NEXT
`
	if got := withoutValues(file); got != want {
		t.Error(got)
	}
}

// silentHost answers no command.
type silentHost struct{ shell.Transport }

func (silentHost) Run(context.Context, remote.Command) (remote.Result, error) {
	return remote.Result{TimedOut: true}, nil
}

func TestThereIsNoBundleWithoutAHostsSecrets(t *testing.T) {
	v := &Visit{
		Scrubber: NewScrubber(), hosts: []*visitedHost{
			{Host: &Host{Name: "m1", Bare: true}, on: resource.NewHost(shell.Runner{Transport: silentHost{}}, resource.State{})},
		},
	}
	var packed bytes.Buffer
	if err := v.WriteBundle(t.Context(), &packed, nil); err == nil || !strings.Contains(err.Error(), "the secrets on m1") || packed.Len() > 0 {
		t.Errorf("%v, and %d bytes", err, packed.Len())
	}
}

func TestADiagnosisIsMasked(t *testing.T) {
	said := []string{planted}
	d := NewScrubber(planted).Diagnosis(Diagnosis{
		NotExamined: said, Findings: []Finding{{Cause: planted, Fix: planted, Details: said, Symptoms: said}},
	})
	if f := d.Findings[0]; strings.Contains(f.Cause+f.Fix+f.Details[0]+f.Symptoms[0]+d.NotExamined[0], planted) {
		t.Errorf("%+v", d)
	}
}

func TestABundleHasMaskedLogsUnderSafeNames(t *testing.T) {
	m := resourcetest.New(t)
	for _, program := range []string{"timeout", "iptables", "systemctl"} {
		m.Program(program, "")
	}
	m.Program("journalctl", "echo the kubelet says "+planted)
	m.Program("docker", `case $1 in ps) printf 'new Up\nold Exited\n' ;; logs) echo "log of $4: token=unknown-to-all" >&2 ;; esac`)
	host := &Host{Name: "../../m1", Kubelet: Unit{Name: "origin-node"}, API: &Server{Component: "api", Manifest: "api.yaml"}}
	v := &Visit{Scrubber: NewScrubber(planted), hosts: []*visitedHost{{Host: host, on: m.Host(), secretsKnown: true}}}
	var packed bytes.Buffer
	if err := v.WriteBundle(t.Context(), &packed,
		map[string]string{"findings.txt": base64.StdEncoding.EncodeToString([]byte(planted))}); err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(&packed)
	if err != nil {
		t.Fatal(err)
	}
	files, archive := map[string]string{}, tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		text, _ := io.ReadAll(archive)
		files[header.Name] = strings.TrimSpace(string(text))
	}
	for name, want := range map[string]string{
		"findings.txt": "********", "hosts/____m1/origin-node.log": "the kubelet says ********",
		"hosts/____m1/api.log": "log of new: token=********", "hosts/____m1/api.previous.log": "log of old: token=********",
	} {
		if got := files[bundleRoot+"/"+name]; got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}
