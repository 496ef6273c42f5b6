package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

const ansiblesCatalogCA pki.Pair = "/etc/origin/service-catalog/ca"

// servingEnd is the date by which the controllers go, without looking at the certificate.
var servingEnd = regexp.MustCompile(`("service.alpha.openshift.io/expiry": ")[^"]+`)

// age edits the secrets and every host's files. It restarts nothing.
func (b *bastion) age(t *testing.T, end time.Time, withCAs bool) {
	t.Helper()
	a := &pkitest.Aging{T: t, End: end, WithCAs: withCAs}
	for _, ca := range []pki.Pair{pki.ClusterCA, pki.FrontProxyCA, pki.ServiceSigner, pki.EtcdCA, ansiblesCatalogCA} {
		both := []byte(b.on(t, "master1", "[ ! -e "+ca.Key()+" ] || cat "+ca.Cert()+" "+ca.Key()))
		if len(both) == 0 && ca == ansiblesCatalogCA {
			continue
		}
		pair, err := tls.X509KeyPair(both, both)
		if err != nil {
			t.Fatal(err)
		}
		a.Signers = append(a.Signers, pair)
	}
	feed := func(content []byte, command string) string {
		return fmt.Sprintf("echo %s | base64 -d | %s\n", base64.StdEncoding.EncodeToString(content), command)
	}
	for line := range strings.Lines(b.on(t, "master1",
		`oc get secrets --all-namespaces --no-headers | awk '$2 !~ /-token-|-dockercfg-/ { print $1, $2 }'`)) {
		live := []byte(b.on(t, "master1", "oc get secret -o json -n "+line))
		if aged := a.Text(live); !bytes.Equal(aged, live) {
			aged = servingEnd.ReplaceAll(aged, []byte("${1}"+end.UTC().Format(time.RFC3339)))
			b.on(t, "master1", feed(aged, "oc replace -f -"))
		}
	}
	for _, host := range b.Hosts() {
		listing := b.on(t, host,
			`for file in /etc/origin/{master,node}/*.{crt,kubeconfig} /etc/origin/node/certificates/*-current.pem /etc/etcd/{,ca/}*.crt \
				/root/.kube/config; do
			[ ! -f $file ] || echo $file $(base64 -w 0 $file); done`)
		for line := range strings.Lines(listing) {
			path, encoded, _ := strings.Cut(strings.TrimSpace(line), " ")
			live, _ := base64.StdEncoding.DecodeString(encoded)
			if aged := a.Text(live); !bytes.Equal(aged, live) {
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
