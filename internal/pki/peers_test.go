package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

func holder(name string, roles Roles, stored Material) Holder {
	return Holder{Name: name, Roles: roles, Hostname: name, IP: "192.0.2.12", EtcdIP: "192.0.2.12", APINames: []string{name}, Stored: stored}
}

func first(stored Material) Holder {
	h := spec
	h.Stored = stored
	return h
}

// refusals gives all that an error says, details and fixes too.
func refusals(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var all []string
		for _, part := range joined.Unwrap() {
			all = append(all, refusals(part))
		}
		return strings.Join(all, "\n")
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return fmt.Sprintf("%+v", *refusal)
	}
	return fmt.Sprint(err)
}

func TestANewHostGetsWhatIsSharedAndItsOwnNames(t *testing.T) {
	stored := fresh(t)
	all, err := Complete(policy, []Holder{holder("a-new", onMasters, nil), holder("e1", onMembers, nil), first(stored)}, true, now)
	if err != nil {
		t.Fatal(err)
	}
	if got := changed(stored, all["m1"]); got != nil {
		t.Errorf("the peer's %q changed", got)
	}
	own := []string{APIServer.Key(), APIServer.Cert(), EtcdClient.Key(), EtcdClient.Cert()}
	for _, file := range Files(onMasters) {
		if same := bytes.Equal(all["a-new"][file.Path], stored[file.Path]); same == slices.Contains(own, file.Path) {
			t.Errorf("%s: the same as the peer's: %t", file.Path, same)
		}
	}
	want := []string{EtcdCA.Cert(), EtcdCA.Key(), MemberEtcdCA, EtcdPeer.Cert(), EtcdPeer.Key(), EtcdServer.Cert(), EtcdServer.Key()}
	if got := slices.Sorted(maps.Keys(all["e1"])); !slices.Equal(got, slices.Sorted(slices.Values(want))) ||
		!Trusts(stored[EtcdCA.Cert()], all["e1"][EtcdPeer.Cert()]) {
		t.Errorf("a member that is no master has %q", got)
	}
}

// Row 19 of the field failures.
func TestSigningMaterialIsFoundOnAnyHost(t *testing.T) {
	whole, lacking, onlyKey := fresh(t), fresh(t), Material{EtcdCA.Key(): fresh(t)[EtcdCA.Key()]}
	delete(lacking, EtcdCA.Key())
	for _, holders := range [][]Holder{
		{first(lacking), holder("m2", onBoth, onlyKey)},
		{holder("m2", onBoth, onlyKey), first(lacking)},
	} {
		all, err := Complete(policy, holders, true, now)
		if err != nil || changed(whole, all["m1"]) != nil || !bytes.Equal(all["m2"][ClusterCA.Key()], whole[ClusterCA.Key()]) {
			t.Errorf("%v; changed %q", err, changed(whole, all["m1"]))
		}
	}
	_, err := Complete(policy, []Holder{holder("m3", onBoth, lacking), holder("m2", onBoth, lacking)}, true, now)
	if got := refusals(err); !strings.Contains(got,
		"/etc/etcd/ca/ca.key is missing from an existing cluster: there is no valid copy on m2, m3") || !strings.Contains(got, "from a backup") {
		t.Error(got)
	}
}

func TestHostsThatDisagreeAreRefused(t *testing.T) {
	ours, other := fresh(t), pkitest.Issue(t, nil, "other", pkitest.Authority())
	for phrase, theirs := range map[string]Material{
		"m2: other, SHA-256": {ClusterCA.Cert(): other.Cert, ClusterCA.Key(): other.Key},
		"Host:m2 Cause:" + ClusterCA.Key() + " is not the": {ClusterCA.Key(): other.Key},
		"private.key is not the key that m1 has":           {ServiceAccountKey: other.Key},
	} {
		if _, err := Complete(policy, []Holder{first(ours), holder("m2", onMasters, theirs)}, true, now); !strings.Contains(refusals(err),
			phrase) {
			t.Errorf("no %q in %s", phrase, refusals(err))
		}
	}
}

func TestAnIntermediateCAOfTheOperators(t *testing.T) {
	root := pkitest.Issue(t, nil, "root", pkitest.Authority())
	ca := pkitest.Issue(t, root, "intermediate", pkitest.Authority())
	also := pkitest.Issue(t, nil, "also", pkitest.Authority())
	own := policy
	own.OwnCA = &OwnCA{Cert: slices.Concat(ca.Cert, root.Cert), Key: ca.Key}
	own.AlsoTrusted = also.Cert
	// The other CAs are there, which spares the making of a long key.
	begun := fresh(t)
	maps.DeleteFunc(begun, func(path string, _ []byte) bool { return strings.HasPrefix(path, MasterDir) })
	all, err := Complete(own, []Holder{first(begun)}, false, now)
	if err != nil {
		t.Fatal(err)
	}
	m1 := all["m1"]
	if !bytes.Equal(m1[ClusterCA.Cert()], ca.Cert) || !bytes.Equal(m1[ClientCABundle], ca.Cert) ||
		!bytes.HasPrefix(m1[ClusterCA.Key()], []byte("-----BEGIN RSA PRIVATE KEY")) {
		t.Error("want the intermediate alone as the CA of clients, and its key in PKCS#1")
	}
	if !bytes.Equal(m1[CABundle], slices.Concat(ca.Cert, root.Cert, also.Cert)) {
		t.Error("want the chain and the further CA in the bundle")
	}

	// The bastion's copy is gone, and a master is added.
	own.OwnCA, own.AlsoTrusted = &OwnCA{}, nil
	all, err = Complete(own, []Holder{first(m1), holder("m2", onMasters, nil)}, true, now)
	if err != nil || changed(m1, all["m1"]) != nil {
		t.Fatalf("%v; changed %q", err, changed(m1, all["m1"]))
	}
	served, err := tls.X509KeyPair(all["m2"][APIServer.Cert()], all["m2"][APIServer.Key()])
	if err != nil {
		t.Fatal(err)
	}
	options := x509.VerifyOptions{DNSName: "m2", Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	options.Roots.AppendCertsFromPEM(root.Cert)
	options.Intermediates.AppendCertsFromPEM(all["m2"][APIServer.Cert()])
	if _, err := served.Leaf.Verify(options); err != nil {
		t.Errorf("a client that trusts only the root: %v", err)
	}

	if _, err := Complete(own, []Holder{first(nil)}, false, now); !strings.Contains(refusals(err), "no master has it yet") {
		t.Errorf("without any copy: %s", refusals(err))
	}
	own.OwnCA = &OwnCA{Cert: also.Cert, Key: also.Key}
	_, err = Complete(own, []Holder{first(m1)}, true, now)
	if got := refusals(err); !strings.Contains(got, Fingerprint(also.Cert)) || !strings.Contains(got, Fingerprint(ca.Cert)) {
		t.Errorf("want both fingerprints: %s", got)
	}
}
