package e2e

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
)

const ansiblesCatalogCA pki.Pair = "/etc/origin/service-catalog/ca"

// aging signs a cluster's certificates again with an earlier end, as the years would leave them.
type aging struct {
	t       *testing.T
	signers []tls.Certificate
	end     time.Time
	withCAs bool
	aged    map[string][]byte
}

var (
	pemCertificate = regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n`)
	pemInBase64    = regexp.MustCompile(`LS0tLS1CRUdJTi[A-Za-z0-9+/=]+`)
)

func (a *aging) text(text []byte) []byte {
	text = pemInBase64.ReplaceAllFunc(text, func(encoded []byte) []byte {
		decoded, err := base64.StdEncoding.DecodeString(string(encoded))
		if err != nil {
			a.t.Fatal(err)
		}
		return base64.StdEncoding.AppendEncode(nil, a.text(decoded))
	})
	return pemCertificate.ReplaceAllFunc(text, func(block []byte) []byte {
		if a.aged[string(block)] == nil {
			a.aged[string(block)] = a.certificate(block)
		}
		return a.aged[string(block)]
	})
}

func (a *aging) certificate(block []byte) []byte {
	parsed, err := pki.ParseCertificates(block)
	if err != nil {
		a.t.Fatal(err)
	}
	c := *parsed[0]
	at := slices.IndexFunc(a.signers, func(ca tls.Certificate) bool { return pki.Issued(ca.Leaf, &c) })
	if at < 0 || c.IsCA && !a.withCAs {
		return block
	}
	c.NotBefore, c.NotAfter, c.ExtraExtensions = a.end.AddDate(-2, 0, 0), a.end, c.Extensions
	der, err := x509.CreateCertificate(rand.Reader, &c, a.signers[at].Leaf, c.PublicKey, a.signers[at].PrivateKey.(crypto.Signer))
	if err != nil {
		a.t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// age edits the secrets of the default project and every host's files. It restarts nothing.
func (b *bastion) age(t *testing.T, end time.Time, withCAs bool) {
	t.Helper()
	a := &aging{t: t, end: end, withCAs: withCAs, aged: map[string][]byte{}}
	for _, ca := range []pki.Pair{pki.ClusterCA, pki.FrontProxyCA, pki.ServiceSigner, pki.EtcdCA, ansiblesCatalogCA} {
		both := []byte(b.on(t, "master1", "[ ! -e "+ca.Key()+" ] || cat "+ca.Cert()+" "+ca.Key()))
		if len(both) == 0 && ca == ansiblesCatalogCA {
			continue
		}
		pair, err := tls.X509KeyPair(both, both)
		if err != nil {
			t.Fatal(err)
		}
		a.signers = append(a.signers, pair)
	}
	feed := func(content []byte, command string) string {
		return fmt.Sprintf("echo %s | base64 -d | %s\n", base64.StdEncoding.EncodeToString(content), command)
	}
	for line := range strings.Lines(b.on(t, "master1", `oc get secrets --all-namespaces --no-headers | awk '$2 !~ /-token-|-dockercfg-/ { print $1, $2 }'`)) {
		live := []byte(b.on(t, "master1", "oc get secret -o json -n "+line))
		if aged := a.text(live); !bytes.Equal(aged, live) {
			b.on(t, "master1", feed(aged, "oc replace -f -"))
		}
	}
	for _, host := range b.Hosts() {
		listing := b.on(t, host, `for file in /etc/origin/{master,node}/*.{crt,kubeconfig} /etc/origin/node/certificates/*-current.pem /etc/etcd/{,ca/}*.crt /root/.kube/config; do
			[ ! -f $file ] || echo $file $(base64 -w 0 $file); done`)
		for line := range strings.Lines(listing) {
			path, encoded, _ := strings.Cut(strings.TrimSpace(line), " ")
			live, _ := base64.StdEncoding.DecodeString(encoded)
			if aged := a.text(live); !bytes.Equal(aged, live) {
				b.on(t, host, feed(aged, "cat > "+path))
			}
		}
	}
}

// restartEverything has each server read its files again, as after a power cut.
func (b *bastion) restartEverything(t *testing.T) {
	t.Helper()
	b.onAll(t, `! systemctl -q is-enabled etcd 2> /dev/null || systemctl --no-block restart etcd
		systemctl -q is-active docker || exit 0
		systemctl --no-block restart origin-node
		for id in $(docker ps --format '{{.ID}}'); do docker stop $id > /dev/null; done`)
}
