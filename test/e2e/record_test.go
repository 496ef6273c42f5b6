package e2e

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// record is what a real run of openshift-ansible left on hosts of the same names.
const record = "../../../shared/reference/upstream-result"

var hostOfRole = map[string]string{"master": "master1", "node": "node1"}

func (b *bastion) compareWithUpstream(t *testing.T) {
	if _, err := os.Stat(record); err != nil {
		t.Skip("skipped: the record of openshift-ansible's result is not beside the checkout")
	}
	chosen := documentedDifferences(t)
	t.Run("files", func(t *testing.T) { b.compareFiles(t, chosen) })
	t.Run("certificates", func(t *testing.T) { b.compareCertificates(t, chosen) })
	t.Run("configurations", b.compareConfigurations)
	t.Run("objects", b.compareObjects)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func rows(t *testing.T, table string) [][]string {
	var all [][]string
	for _, line := range strings.Split(strings.TrimSpace(read(t, record, table)), "\n")[1:] {
		all = append(all, strings.Split(line, "\t"))
	}
	return all
}

// documentedDifferences matches the paths in the first column of that file's tables.
func documentedDifferences(t *testing.T) *regexp.Regexp {
	var patterns []string
	for line := range strings.Lines(read(t, "testdata/differences.md")) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, match := range regexp.MustCompile("`([/*][^`]*)`").FindAllStringSubmatch(cells[1], -1) {
				patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(match[1]), `\*`, ".*"))
			}
		}
	}
	return regexp.MustCompile("^(" + strings.Join(patterns, "|") + ")$")
}

func (b *bastion) onDisk(role, path string) []string {
	found, _ := filepath.Glob(filepath.Join(b.HostDisk(hostOfRole[role]), strings.ReplaceAll(path, "TIME", "2*")))
	return found
}

func (b *bastion) compareFiles(t *testing.T, chosen *regexp.Regexp) {
	agreeing, all := 0, rows(t, "files.tsv")
	for _, row := range all {
		role, path, want, got := row[0], row[1], row[2]+" "+row[3], "absent"
		if found := b.onDisk(role, path); len(found) > 0 {
			info, _ := os.Lstat(found[0])
			kind := map[fs.FileMode]string{0: "file", fs.ModeDir: "dir", fs.ModeSymlink: "link"}[info.Mode().Type()]
			got = fmt.Sprintf("%s %04o", kind, info.Mode().Perm())
		}
		if got == want {
			agreeing++
		} else if !chosen.MatchString(path) {
			t.Errorf("%s %s is %s, upstream's is %s, and testdata/differences.md does not say why", role, path, got, want)
		}
	}
	t.Logf("%d of %d rows agree; the rest are documented", agreeing, len(all))
	b.wantOn(t, "master1", `find /etc/origin /etc/etcd /usr/local/bin /var/lib/etcd ! -user root -o ! -group root`, "")
}

var stamp = regexp.MustCompile(`@\d+`)

// unordered makes one spelling of a list whose order has no meaning.
func unordered(text string) string {
	parts := regexp.MustCompile(`, ?|\+`).Split(stamp.ReplaceAllString(text, ""), -1)
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// describe gives a certificate's columns as openssl spells them in the record.
func describe(c *x509.Certificate) []string {
	list := func(items []string) string {
		if len(items) == 0 {
			return "-"
		}
		return strings.Join(items, ",")
	}
	var names, usages, purposes []string
	for _, name := range c.DNSNames {
		names = append(names, "DNS:"+name)
	}
	for _, address := range c.IPAddresses {
		names = append(names, "IP Address:"+address.String())
	}
	for bit, name := range map[x509.KeyUsage]string{
		x509.KeyUsageDigitalSignature: "Digital Signature", x509.KeyUsageKeyEncipherment: "Key Encipherment",
		x509.KeyUsageCertSign: "Certificate Sign", x509.KeyUsageCRLSign: "CRL Sign",
	} {
		if c.KeyUsage&bit != 0 {
			usages = append(usages, name)
		}
	}
	for _, usage := range c.ExtKeyUsage {
		purposes = append(purposes, "TLS Web "+map[x509.ExtKeyUsage]string{
			x509.ExtKeyUsageServerAuth: "Server", x509.ExtKeyUsageClientAuth: "Client",
		}[usage]+" Authentication")
	}
	bits := 0
	switch key := c.PublicKey.(type) {
	case *rsa.PublicKey:
		bits = key.N.BitLen()
	case *ecdsa.PublicKey:
		bits = key.Params().BitSize
	}
	return []string{
		c.Subject.String(), c.Issuer.String(), list(names), list(usages), list(purposes),
		fmt.Sprint(math.Round(c.NotAfter.Sub(c.NotBefore).Hours() / 24)), map[bool]string{true: "yes", false: "no"}[c.IsCA], fmt.Sprint(bits),
	}
}

func (b *bastion) compareCertificates(t *testing.T, chosen *regexp.Regexp) {
	spell := func(columns []string) string {
		for i := range columns {
			columns[i] = unordered(columns[i])
		}
		return strings.Join(columns, " | ")
	}
	agreeing, all := 0, rows(t, "certs.tsv")
	for _, row := range all {
		role, path, want := row[0], row[1], spell(row[2:])
		var got []string
		for _, file := range b.onDisk(role, path) {
			if certificates, err := pki.ParseCertificates([]byte(read(t, file))); err == nil {
				got = append(got, spell(describe(certificates[0])))
			}
		}
		switch {
		case slices.Contains(got, want):
			agreeing++
		case len(got) == 0 && chosen.MatchString(path):
		case strings.Contains(path, "kubelet-server") && len(got) > 0 && !b.RealPayload():
			// The stand-in's newer kubelet asks for other names.
		default:
			t.Errorf("%s %s\n got %q\nwant %q", role, path, got, want)
		}
	}
	t.Logf("%d of %d rows agree", agreeing, len(all))
}

func (b *bastion) compareConfigurations(t *testing.T) {
	for _, file := range []struct{ host, dir, name string }{
		{"master1", "/etc/origin/master", "master-config.yaml"}, {"node1", "/etc/origin/node", "node-config.yaml"},
	} {
		var got, want map[string]any
		for target, text := range map[*map[string]any]string{
			&got: read(t, b.HostDisk(file.host), file.dir, file.name), &want: read(t, record, file.name),
		} {
			if err := yaml.Unmarshal([]byte(text), target); err != nil {
				t.Fatal(err)
			}
			// Upstream's order is that of a Python set.
			origins, _ := (*target)["corsAllowedOrigins"].([]any)
			slices.SortFunc(origins, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", file.name, diff)
		}
	}
	settings := regexp.MustCompile(`(?m)^ETCD_.*$`)
	got := settings.FindAllString(read(t, b.HostDisk("master1"), "/etc/etcd/etcd.conf"), -1)
	want := settings.FindAllString(read(t, record, "etcd.conf"), -1)
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("etcd.conf:\n%s", diff)
	}
}

// compareObjects covers openshift-node: the record's other objects are those of the router, the registry and ManageIQ.
func (b *bastion) compareObjects(t *testing.T) {
	var names []string
	for _, row := range rows(t, "objects.tsv") {
		if row[1] == "openshift-node" {
			names = append(names, strings.ToLower(row[0])+"/"+row[2])
		}
	}
	b.wantOn(t, "master1", "oc get -n openshift-node -o name "+strings.Join(names, " ")+" | wc -l", "14")
	b.on(t, "master1", "oc get securitycontextconstraints privileged -o jsonpath={.users} | grep system:serviceaccount:openshift-node:sync")
}
