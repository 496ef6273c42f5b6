package cluster_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

// testCase is a paragraph of a file in testdata, here or an add-on's: lines that are added to the
// minimal inventory, and after "=> " what is expected of them.
type testCase struct{ lines, wants []string }

func readCases(t *testing.T, pattern string) []testCase {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	ofAddOns, _ := filepath.Glob(filepath.Join("..", "addon", "*", "testdata", pattern))
	var content []byte
	for _, path := range append(paths, ofAddOns...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		content = slices.Concat(content, bytes.TrimSpace(text), []byte("\n\n"))
	}
	var cases []testCase
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		var c testCase
		for line := range strings.SplitSeq(paragraph, "\n") {
			if want, isWant := strings.CutPrefix(line, "=> "); isWant {
				c.wants = append(c.wants, want)
			} else if !strings.HasPrefix(line, "#") {
				c.lines = append(c.lines, line)
			}
		}
		if len(c.lines) > 0 {
			cases = append(cases, c)
		}
	}
	return cases
}

// amongCaseFiles moves the test to a directory with the files that the cases name.
func amongCaseFiles(t *testing.T) {
	t.Helper()
	files := map[string][]byte{
		"dnsmasq.conf": []byte("# {{ ansible_managed }}\r\naddress=/{{ openshift_master_default_subdomain }}/192.0.2.9\r\n"),
		"users":        []byte("filed:{SHA}abc=\n"),
		"policy.yaml":  []byte("apiVersion: audit.k8s.io/v1beta1\nkind: Policy\nrules:\n- level: Metadata\n"),
		"examples/own.yml": []byte("{apiVersion: v1, kind: Template, metadata: {name: own, resourceVersion: '7'}}\n---\n" +
			"items: [{kind: ImageStream, metadata: {name: nodejs}, spec: {tags: [{name: '1', from: {kind: DockerImage, name: " +
			"'registry.example.com/own-nodejs:1'}}]}}]\n"),
	}
	root, authority := pkitest.Issue(t, nil, "root", pkitest.Authority()), func(limit func(*x509.Certificate)) x509.Certificate {
		template := pkitest.Authority()
		limit(&template)
		return template
	}
	expired, early := pkitest.Server("old.example.org"), pkitest.Server("new.example.org")
	expired.NotAfter = time.Date(2020, 2, 3, 12, 0, 0, 0, time.UTC)
	early.NotBefore = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
	early.NotAfter = time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC)
	pairs := map[string]*pkitest.Pair{
		"ca": root, "other": pkitest.Issue(t, nil, "other", pkitest.Authority()), "sub": pkitest.Issue(t, root, "sub", pkitest.Authority()),
		"www":     pkitest.Issue(t, root, "", pkitest.Server("*.example.com")),
		"common":  pkitest.Issue(t, root, "api.example.org", pkitest.Server("www.example.org")),
		"bare":    pkitest.Issue(t, root, "api.example.org", pkitest.Server()),
		"expired": pkitest.Issue(t, root, "", expired), "early": pkitest.Issue(t, root, "", early),
		"limited": pkitest.Issue(t, root, "limited", authority(func(c *x509.Certificate) {
			c.PermittedDNSDomains = []string{"example.com"}
			c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
			c.NotAfter = time.Now().AddDate(0, 1, 0)
		})),
	}
	for name, pair := range pairs {
		files[name+".crt"], files[name+".key"] = pair.Cert, pair.Key
	}
	issued := pkitest.Issue(t, pairs["sub"], "", pkitest.Server("*.example.com"))
	files["issued.crt"], files["issued.key"] = issued.Cert, issued.Key
	files["chain.crt"] = slices.Concat(pairs["sub"].Cert, root.Cert)
	files["broken-chain.crt"] = slices.Concat(pairs["sub"].Cert, pairs["other"].Cert)
	files["elsewhere/www.crt"], files["wrong/policy.yaml"] = pairs["early"].Cert, files["policy.yaml"]
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
