package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

const adminConfig = "admin.kubeconfig"

func holding(stored Material) []Holder {
	h := spec
	h.Stored = stored
	return []Holder{h}
}

func oldCluster(t *testing.T) Material {
	t.Helper()
	files := fresh(t)
	files[adminConfig] = append([]byte("# mine\n"), files.Kubeconfig(Admin, AdminUser, "https://m1.example.com").YAML()...)
	return files
}

func yearsOn(years int) time.Time { return now.AddDate(years, 0, 1) }

// rewritten does to all files what a pass does, in a run of its own.
func rewritten(t *testing.T, files Material, rotation *Rotation, scope Scope, now time.Time) Material {
	t.Helper()
	r, err := NewRenewal(policy, holding(files), rotation, now)
	if err != nil {
		t.Fatal(err)
	}
	after := maps.Clone(files)
	for path, content := range files {
		pair := Pair(strings.TrimSuffix(strings.TrimSuffix(path, ".crt"), ".key"))
		scope.Beside = [][]byte{files[pair.Cert()], files[pair.Key()]}
		if scope.OfClients = path == ClientCABundle; !IsSigner(path) {
			if after[path], err = r.Rewrite(content, scope); err != nil {
				t.Fatal(path, err)
			}
		}
	}
	_, signers := r.SignerFiles(scope.Stage, onBoth)
	maps.Copy(after, signers)
	return after
}

func differing(before, after Material) (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if !bytes.Equal(before[path], after[path]) {
			paths = append(paths, path)
		}
	}
	return paths
}

// accepts checks each of one host's certificates against another's trust.
func accepts(t *testing.T, trusting, shown Material, now time.Time) {
	t.Helper()
	for pair, trust := range map[Pair]string{
		APIServer: CABundle, Admin: ClientCABundle, Aggregator: FrontProxyCA.Cert(), EtcdPeer: MemberEtcdCA, EtcdServer: MasterEtcdCA,
	} {
		parsed, err := tls.X509KeyPair(shown[pair.Cert()], shown[pair.Key()])
		if err == nil {
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(trusting[trust])
			_, err = parsed.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: parsed.Leaf.ExtKeyUsage})
		}
		if err != nil {
			t.Errorf("%s by %s: %v", pair, trust, err)
		}
	}
}

// wantNothingToInstall has an install agree with the result, to the byte.
func wantNothingToInstall(t *testing.T, policy Policy, files Material, now time.Time) {
	t.Helper()
	all, err := Complete(policy, holding(files), true, now)
	if paths := differing(files, all["m1"]); err != nil || len(paths) > 0 {
		t.Errorf("an install would change %q: %v", paths, err)
	}
	if want := "# mine\n" + string(files.Kubeconfig(Admin, AdminUser, "https://m1.example.com").YAML()); string(files[adminConfig]) != want {
		t.Error("the kubeconfig is not that of the pair beside it")
	}
}

func TestARenewalChangesOnlyDates(t *testing.T) {
	before, now := oldCluster(t), yearsOn(3)
	after := rewritten(t, before, nil, Scope{Early: Early{Any: true}}, now)
	accepts(t, before, after, now)
	wantNothingToInstall(t, policy, after, now)
	for _, path := range differing(before, after) {
		was, _ := Embedded(before[path])
		is, _ := Embedded(after[path])
		if len(was) != len(is) || !slices.EqualFunc(was, is,
			func(a, b *x509.Certificate) bool { return identity(a, a.PublicKey) == identity(b, b.PublicKey) }) {
			t.Errorf("%s has changed in more than its dates", path)
		}
	}
	if !bytes.Equal(before[EtcdPeer.Cert()], after[EtcdPeer.Cert()]) {
		t.Error("a certificate that ends with its CA gains nothing, and was reissued")
	}
	if paths := differing(after, rewritten(t, after, nil, Scope{Early: Early{Any: true}}, now.Add(time.Hour))); len(paths) > 0 {
		t.Errorf("a second renewal changes %q", paths)
	}
	accepts(t, before, rewritten(t, after, nil, Scope{}, yearsOn(1)), yearsOn(1)) // as after a bastion's clock was ahead
	cutShort := maps.Clone(after)
	cutShort[adminConfig] = before[adminConfig]
	if paths := differing(after, rewritten(t, cutShort, nil, Scope{Early: Early{Any: true}}, now.Add(time.Hour))); len(paths) > 0 {
		t.Errorf("after a run that was cut short, %q differ", paths)
	}
}

// The controllers date a kubelet's certificate back by five minutes, which is less than shiftctl does.
func TestForceRenewsWhatOthersHaveJustIssuedButNothingTwice(t *testing.T) {
	force, now := Scope{Early: Early{Any: true, Force: true}}, yearsOn(1)
	before := rewritten(t, oldCluster(t), nil, force, now.Add(backdating-5*time.Minute))
	after := rewritten(t, before, nil, force, now)
	if bytes.Equal(before[Admin.Cert()], after[Admin.Cert()]) {
		t.Error("a certificate that began five minutes ago was not renewed")
	}
	if paths := differing(after, rewritten(t, after, nil, force, now)); len(paths) > 0 {
		t.Errorf("a second pass of the same run changes %q", paths)
	}
}

func TestOnlyWhatTheClusterSignedIsSignedAgain(t *testing.T) {
	files := oldCluster(t)
	r, err := NewRenewal(policy, holding(files), nil, yearsOn(3))
	if err != nil {
		t.Fatal(err)
	}
	ca, _ := ParseCertificates(files[ClusterCA.Cert()])
	namesake := pkitest.Issue(t, nil, ca[0].Subject.CommonName, pkitest.Authority())
	for _, algorithm := range []x509.SignatureAlgorithm{x509.SHA256WithRSA, x509.SHA1WithRSA} {
		forged := pkitest.Issue(t, namesake, AdminUser,
			x509.Certificate{NotBefore: now, NotAfter: yearsOn(1), SignatureAlgorithm: algorithm}).Cert
		if after, err := r.Rewrite(forged, Scope{Early: Early{Any: true}}); err != nil || !bytes.Equal(after, forged) {
			t.Errorf("a certificate from a CA of the same name, with %s, was signed: %v", algorithm, err)
		}
		if !Trusts(namesake.Cert, forged) {
			t.Errorf("its own CA does not vouch for it with %s", algorithm)
		}
	}
	if after, _ := r.Rewrite(files[Admin.Cert()], Scope{May: func(*x509.Certificate) bool { return false }}); !bytes.Equal(after,
		files[Admin.Cert()]) {
		t.Error("one that is out of place was signed")
	}
}

func TestARenewalNamesTheCAThatCannotSign(t *testing.T) {
	lost := oldCluster(t)
	delete(lost, ClusterCA.Key())
	for want, c := range map[string]struct {
		files Material
		years int
	}{"expired on 2034-12-31": {oldCluster(t), 6}, "ca.key, was not found on any host": {lost, 3}} {
		r, err := NewRenewal(policy, holding(c.files), nil, yearsOn(c.years))
		if err == nil {
			_, err = r.Rewrite(c.files[Admin.Cert()], Scope{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func rotation(t *testing.T, policy Policy, files Material, now time.Time, cas ...CA) *Rotation {
	t.Helper()
	made, err := Rotate(policy, holding(files), cas, now)
	if err != nil {
		t.Fatal(err)
	}
	read, err := ParseRotation(made.At(Unchanged, Unchanged))
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func wantNoneOf(t *testing.T, rotation *Rotation, files Material) {
	t.Helper()
	for _, s := range rotation.Successions {
		old, _ := ParseCertificates([]byte(s.Old))
		for path, content := range files {
			if held, _ := Embedded(content); slices.ContainsFunc(held, func(c *x509.Certificate) bool { return Issued(old[0], c) }) {
				t.Errorf("%s still has the old %s CA, or what it signed", path, s.CA)
			}
		}
	}
}

func TestHostsOneStageApartAcceptEachOther(t *testing.T) {
	files, now := oldCluster(t), yearsOn(1)
	delete(files, EtcdCA.Key())
	r := rotation(t, policy, files, now, CAs...)
	for stage := BothTrusted; stage <= OldDropped; stage++ {
		next := rewritten(t, files, r, Scope{Stage: stage}, now)
		accepts(t, files, next, now)
		accepts(t, next, files, now)
		if paths := differing(next, rewritten(t, next, r, Scope{Stage: stage}, now.Add(time.Hour))); len(paths) > 0 {
			t.Errorf("stage %d changes %q when it is repeated", stage, paths)
		}
		if held, _ := ParseCertificates(next[ClusterCA.Cert()]); len(held) != 1 {
			t.Errorf("at stage %d the controllers' signer has %d certificates", stage, len(held))
		}
		if _, err := tls.X509KeyPair(next[ServiceSigner.Cert()], next[ServiceSigner.Key()]); err != nil {
			t.Errorf("at stage %d: %v", stage, err)
		}
		files = next
	}
	wantNoneOf(t, r, files)
	wantNothingToInstall(t, policy, files, now)
}

func TestACAUnderWhichNothingWorksIsReplacedAtOnce(t *testing.T) {
	lost := oldCluster(t)
	delete(lost, ClusterCA.Key())
	for years, c := range map[int]struct {
		files Material
		cas   []CA
	}{6: {oldCluster(t), CAs}, 3: {lost, []CA{OfCluster}}} {
		r := rotation(t, policy, c.files, yearsOn(years), c.cas...)
		after := rewritten(t, c.files, r, Scope{Stage: BothTrusted}, yearsOn(years))
		accepts(t, after, after, yearsOn(years))
		wantNoneOf(t, r, after)
		wantNothingToInstall(t, policy, after, yearsOn(years))
	}
}

func TestTheOperatorsIntermediateSucceedsAndItsRootVouchesForNoClient(t *testing.T) {
	lasting := pkitest.Authority()
	lasting.NotBefore, lasting.NotAfter = now, yearsOn(9)
	root := pkitest.Issue(t, nil, "root", lasting)
	own := pkitest.Issue(t, root, "intermediate", lasting)
	policy, files, now := policy, oldCluster(t), yearsOn(1)
	policy.OwnCA = &OwnCA{Cert: slices.Concat(own.Cert, root.Cert), Key: own.Key}
	files = rewritten(t, files, rotation(t, policy, files, now, OfCluster), Scope{Stage: OldDropped}, now)
	if !bytes.Equal(files[ClusterCA.Cert()], own.Cert) || Contains(files[ClientCABundle], root.Cert) ||
		!Trusts(root.Cert, files[APIServer.Cert()]) {
		t.Error("want the intermediate alone for clients, and its chain after the API's certificate")
	}
	wantNothingToInstall(t, policy, files, now)
	if _, err := Rotate(policy, holding(files), []CA{OfCluster}, now); err == nil || !strings.Contains(err.Error(), "no new CA can be read") {
		t.Errorf("rotating to the CA in use: %v", err)
	}
}

func TestARecordOfAnotherFormatIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		`{"format": 3}`: "newer shiftctl", `{"format": 1, "cas": [{"key": "planted`: "damaged", ``: "damaged",
	} {
		if _, err := ParseRotation([]byte(content)); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "planted") {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
	first, err := ParseRotation(
		[]byte(`{"format": 1, "done": 2, "cas": [{"ca": "etcd", "old": "a", "new": "b", "key": "c", "atOnce": true}]}`))
	if err != nil || first.Done != Reissued || first.Successions[0] != (Succession{OfEtcd, "a", "b", "c", true}) {
		t.Errorf("format 1 reads as %+v: %v", first, err)
	}
}
