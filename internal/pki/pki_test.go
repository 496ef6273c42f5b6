package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
)

var (
	now    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	policy = Policy{CADays: 1825, LeafDays: 730, EtcdDays: 1825}
	spec   = Holder{
		Name: "m1", Roles: onBoth, Hostname: "m1", IP: "192.0.2.11", EtcdIP: "192.0.2.11", APINames: []string{"172.30.0.1", "kubernetes", "m1"},
	}

	issued = sync.OnceValues(func() (Material, error) { return completeOne(spec, nil, false, now) })
)

func completeOne(h Holder, stored Material, established bool, at time.Time) (Material, error) {
	h.Stored = stored
	all, err := Complete(policy, []Holder{h}, established, at)
	return all[h.Name], err
}

func fresh(t *testing.T) Material {
	t.Helper()
	material, err := issued()
	if err != nil {
		t.Fatal(err)
	}
	return maps.Clone(material)
}

func changed(before, after Material) []string {
	var paths []string
	for _, file := range Files(onBoth) {
		if !bytes.Equal(before[file.Path], after[file.Path]) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func TestTheCatalogueMatchesWhatUpstreamIssues(t *testing.T) {
	material := fresh(t)
	const client, server = "[clientAuth]", "[serverAuth]"
	for _, test := range []struct {
		pair, signer Pair
		want         string
	}{
		{ClusterCA, ClusterCA, "openshift-signer [] [] [] [] 1825 2048"},
		{FrontProxyCA, FrontProxyCA, "openshift-signer [] [] [] [] 1825 2048"},
		{ServiceSigner, ServiceSigner, "openshift-service-serving-signer [] [] [] [] 1825 2048"},
		{EtcdCA, EtcdCA, "etcd-signer [] [] [] [] 1825 4096"},
		{APIServer, ClusterCA, "172.30.0.1 [] [kubernetes m1 172.30.0.1] [172.30.0.1] " + server + " 730 2048"},
		{Admin, ClusterCA, "system:admin [system:masters system:cluster-admins] [] [] " + client + " 730 2048"},
		{Loopback, ClusterCA, "system:openshift-master [system:masters] [] [] " + client + " 730 2048"},
		{KubeletClient, ClusterCA, "system:openshift-node-admin [system:node-admins] [] [] " + client + " 730 2048"},
		{ProxyClient, ClusterCA, "system:master-proxy [] [] [] " + client + " 730 2048"},
		{Aggregator, FrontProxyCA, "aggregator-front-proxy [] [] [] " + client + " 730 2048"},
		{EtcdClient, EtcdCA, "m1 [] [m1] [192.0.2.11] " + client + " 1825 2048"},
		{EtcdServer, EtcdCA, "m1 [] [m1] [192.0.2.11] [serverAuth clientAuth] 1825 2048"},
		{EtcdPeer, EtcdCA, "m1 [] [m1] [192.0.2.11] [clientAuth serverAuth] 1825 2048"},
	} {
		pair, err := tls.X509KeyPair(material[test.pair.Cert()], material[test.pair.Key()])
		if err != nil {
			t.Fatal(err)
		}
		c := pair.Leaf
		name, _, _ := strings.Cut(c.Subject.CommonName, "@")
		got := fmt.Sprint(name, " ", c.Subject.Organization, c.DNSNames, c.IPAddresses, c.ExtKeyUsage,
			int(c.NotAfter.Sub(now).Hours()/24), c.PublicKey.(*rsa.PublicKey).N.BitLen())
		if got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.pair, got, test.want)
		}
		by, _ := ParseCertificates(material[test.signer.Cert()])
		if err := c.CheckSignatureFrom(by[0]); err != nil || c.IsCA != (test.pair == test.signer) || !c.NotBefore.Equal(now.Add(-time.Hour)) {
			t.Errorf("%s: signature %v, CA %v, from %v", test.pair, err, c.IsCA, c.NotBefore)
		}
	}
	if len(material) != len(Files(onBoth)) {
		t.Errorf("%d files were made, and %d are listed", len(material), len(Files(onBoth)))
	}
}

func TestOnlyWhatNoLongerFitsIsReissued(t *testing.T) {
	renamed := spec
	renamed.APINames = append(slices.Clone(spec.APINames), "www.example.com")
	for name, test := range map[string]struct {
		spec   Holder
		damage func(Material)
		at     time.Time
		want   []string
	}{
		"nothing":     {spec, func(Material) {}, now, nil},
		"a new name":  {renamed, func(Material) {}, now, []string{APIServer.Cert()}},
		"a lost key":  {spec, func(m Material) { delete(m, Admin.Key()) }, now, []string{Admin.Key(), Admin.Cert()}},
		"another key": {spec, func(m Material) { m[Admin.Key()] = m[Loopback.Key()] }, now, []string{Admin.Cert()}},
		"another CA": {spec, func(m Material) {
			m[Admin.Key()], m[Admin.Cert()] = m[Aggregator.Key()], m[Aggregator.Cert()]
		}, now, []string{Admin.Cert()}},
		"a wider bundle": {spec, func(m Material) {
			m[CABundle] = slices.Concat(m[CABundle], m[ServiceSigner.Cert()])
		}, now, nil},
		"expiry": {spec, func(Material) {}, now.AddDate(3, 0, 0), []string{
			APIServer.Cert(), Admin.Cert(), Loopback.Cert(), KubeletClient.Cert(), ProxyClient.Cert(), Aggregator.Cert(),
		}},
	} {
		stored := fresh(t)
		test.damage(stored)
		material, err := completeOne(test.spec, stored, true, test.at)
		if got := changed(stored, material); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: changed %q (%v), want %q", name, got, err, test.want)
		}
	}
}

func TestAReissuedCertificateKeepsItsOtherNames(t *testing.T) {
	renamed := spec
	renamed.APINames = []string{"www.example.com"}
	material, err := completeOne(renamed, fresh(t), true, now)
	chain, unparsed := ParseCertificates(material[APIServer.Cert()])
	if err != nil || unparsed != nil {
		t.Fatal(err, unparsed)
	}
	for _, name := range append(renamed.APINames, spec.APINames...) {
		if err := chain[0].VerifyHostname(name); err != nil {
			t.Error(err)
		}
	}
}

func TestAnAdministratorsCertificateEndsWhenAskedOrWithTheCA(t *testing.T) {
	material := fresh(t)
	for lifetime, want := range map[time.Duration]time.Time{
		time.Hour: now.Add(time.Hour), 90000 * time.Hour: now.AddDate(0, 0, policy.CADays),
	} {
		pair, end, err := material.Administrator(lifetime, now)
		loaded, unfit := tls.X509KeyPair(pair.Cert, pair.Key)
		if err != nil || unfit != nil {
			t.Fatal(err, unfit)
		}
		if c := loaded.Leaf; !end.Equal(want) || !c.NotAfter.Equal(want) || bytes.Equal(pair.Key, material[Admin.Key()]) ||
			slices.Contains(c.Subject.Organization, "system:masters") {
			t.Errorf("for %v: %v until %v, said to end at %v", lifetime, c.Subject, c.NotAfter, end)
		}
	}
	if _, _, err := material.Administrator(time.Hour, now.AddDate(6, 0, 0)); err == nil {
		t.Error("a CA that has expired signs")
	}
}

func TestNoSigningKeyIsMadeForAnExistingCluster(t *testing.T) {
	for _, file := range Files(onBoth) {
		// The bundles have copies of those two certificates.
		if !file.Irreplaceable || file.Path == ClusterCA.Cert() || file.Path == EtcdCA.Cert() {
			continue
		}
		lost, damaged := fresh(t), fresh(t)
		delete(lost, file.Path)
		damaged[file.Path] = []byte("garbage")
		for _, stored := range []Material{lost, damaged} {
			if _, err := completeOne(spec, stored, true, now); err == nil || !strings.Contains(err.Error(), file.Path) {
				t.Errorf("without a sound %s: %v", file.Path, err)
			}
		}
	}
	if _, err := completeOne(spec, fresh(t), true, now.AddDate(6, 0, 0)); err == nil ||
		!strings.Contains(err.Error(), "expired on 2034-12-31") {
		t.Errorf("with expired CAs: %v", err)
	}
}

func TestARunCutShortKeepsEveryFileThatItWrote(t *testing.T) {
	whole, files := fresh(t), Files(onBoth)
	// Earlier cuts would make etcd's 4096-bit key again, and show nothing more.
	for _, cut := range []int{7, 8, 9, 15, len(files) - 1} {
		stored := Material{}
		for _, file := range files[:cut] {
			stored[file.Path] = whole[file.Path]
		}
		material, err := completeOne(spec, stored, false, now)
		if err != nil {
			t.Fatal(err)
		}
		for path, content := range stored {
			if !bytes.Equal(material[path], content) {
				t.Errorf("cut before %s: %s was replaced", files[cut].Path, path)
			}
		}
	}
}

func TestKubeconfigsAreReadByClientGo(t *testing.T) {
	material := fresh(t)
	config, err := clientcmd.Load(material.Kubeconfig(Admin, AdminUser, "https://m1.example.com:8443", "https://www.example.com").YAML())
	if err != nil {
		t.Fatal(err)
	}
	current := config.Contexts["default/m1-example-com:8443/system:admin"]
	if err := clientcmd.Validate(*config); err != nil || current != config.Contexts[config.CurrentContext] ||
		config.Clusters["www-example-com:443"] == nil {
		t.Fatalf("%v: %+v", err, config)
	}
	if !bytes.Equal(config.AuthInfos[current.AuthInfo].ClientKeyData, material[Admin.Key()]) {
		t.Error("the key is not embedded")
	}
}

func TestARequestMayNameOnlyItsOwnHost(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	node := NodeIdentity{NodeName: "n1", Names: []string{"n1"}, Addresses: []net.IP{net.ParseIP("192.0.2.21")}}
	for want, edit := range map[string]func(*x509.CertificateRequest){
		"<nil>":                    func(*x509.CertificateRequest) {},
		"the CSR's subject is":     func(r *x509.CertificateRequest) { r.Subject.Organization = []string{"system:nodes", "system:masters"} },
		"kubernetes is not a name": func(r *x509.CertificateRequest) { r.DNSNames = []string{"kubernetes"} },
		"192.0.2.11 is not an":     func(r *x509.CertificateRequest) { r.IPAddresses = []net.IP{net.ParseIP("192.0.2.11")} },
	} {
		template := &x509.CertificateRequest{
			Subject:  pkix.Name{CommonName: "system:node:n1", Organization: []string{"system:nodes"}},
			DNSNames: []string{"n1", ""}, IPAddresses: node.Addresses,
		}
		edit(template)
		der, _ := x509.CreateCertificateRequest(rand.Reader, template, key)
		request, err := ParseRequest(encode("CERTIFICATE REQUEST", der))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(node.Vouch(request)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
