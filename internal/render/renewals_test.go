package render

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

func TestTheApproverTakesOnlyWhatANodeAsksForItself(t *testing.T) {
	sshtest.RequireGNU(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	type request = x509.CertificateRequest
	encode := func(r request) []byte {
		if r.Subject.CommonName == "" {
			r.Subject = pkix.Name{Organization: []string{"system:nodes"}, CommonName: "system:node:n1"}
		}
		der, err := x509.CreateCertificateRequest(rand.Reader, &r, key)
		if err != nil {
			t.Fatal(err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
	}
	at := func(addresses ...string) (r request) {
		for _, address := range addresses {
			r.IPAddresses = append(r.IPAddresses, net.ParseIP(address))
		}
		return r
	}
	whole := at("192.0.2.1", "10.129.0.1", "2001:db8::1")
	whole.DNSNames = []string{"n1", "", "n1.example.com"}
	named := func(names ...string) []byte { return encode(request{DNSNames: names}) }
	as := func(name string, groups ...string) []byte {
		return encode(request{Subject: pkix.Name{Organization: groups, CommonName: name}})
	}
	asCA := request{
		DNSNames: []string{"n1"}, ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Value: []byte{48, 0}}},
	}
	const own, bootstrap = "system%3Anode%3An1", "system%3Aserviceaccount%3Aopenshift-infra%3Anode-bootstrapper"
	functions, _, _ := strings.Cut(string(Fixed("renewal-approver.sh")), "\nwhile true")
	const oc = `oc() { if [ $1 = adm ]; then echo approved $4; elif [[ $2 = hostsubnets* ]]; then printf 10.129.0.0/23
		else [ $5 = kubelet-n1 ] && printf 'n1 n1.example.com,192.0.2.1 2001:0db8:0000:0000:0000:0000:0000:0001'; fi; }`
	for name, test := range map[string]struct {
		user, usage string
		pem         []byte
		approved    bool
	}{
		"a client's":                 {own, "client", encode(request{}), true},
		"a server's":                 {own, "server", encode(whole), true},
		"the bootstrap token":        {bootstrap, "client", encode(request{}), false},
		"another node's subject":     {own, "client", as("system:node:n2", "system:nodes"), false},
		"a node without a record":    {"system%3Anode%3An2", "client", as("system:node:n2", "system:nodes"), false},
		"a further group":            {own, "client", as("system:node:n1", "system:nodes", "system:masters"), false},
		"a client's with names":      {own, "client", named("n1"), false},
		"a further usage":            {own, "server+auth,client", encode(whole), false},
		"another's name":             {own, "server", named("n1", "n2"), false},
		"a name behind a line's end": {own, "server", named("n1\n", "kubernetes"), false},
		"a name with a NUL":          {own, "server", named("n1\x00"), false},
		"another's address":          {own, "server", encode(at("192.0.2.1", "192.0.2.11")), false},
		"a pod's address":            {own, "server", encode(at("10.129.0.2")), false},
		"another plugin's address":   {own, "server", encode(at("10.130.7.2")), true},
		"the API's service":          {own, "server", encode(at("172.30.0.1")), false},
		"another's IPv6 address":     {own, "server", encode(at("2001:db8::2")), false},
		"an e-mail address":          {own, "server", encode(request{EmailAddresses: []string{"n1"}}), false},
		"a further extension":        {own, "server", encode(asCA), false},
		"one request before another": {own, "server", append(named("n2"), named("n1")...), false},
	} {
		cmd := exec.Command("bash", "-c", functions+"\n"+oc+"\napprove_pending")
		if strings.Contains(name, "plugin") {
			cmd.Env = append(cmd.Environ(), "POD_NETWORK=176160768/4294705152")
		}
		cmd.Stdin = strings.NewReader("csr-1 " + test.user + " " + base64.StdEncoding.EncodeToString(test.pem) +
			" digital+signature,key+encipherment," + test.usage + "+auth,\n")
		if out, err := cmd.CombinedOutput(); err != nil || (string(out) == "approved csr-1\n") != test.approved {
			t.Errorf("%s: %v: %s", name, err, out)
		}
	}
}
