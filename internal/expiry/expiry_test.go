package expiry

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func endingIn(t *testing.T, ca *pkitest.Pair, name string, days int) *pkitest.Pair {
	template := pkitest.Server(name)
	template.NotBefore = time.Now().AddDate(-2, 0, 0)
	template.NotAfter = time.Now().AddDate(0, 0, days)
	return pkitest.Issue(t, ca, name, template)
}

func lines(all []Certificate) (lines []string) {
	for _, c := range all {
		lines = append(lines, fmt.Sprintf("%s %s %s unused=%t", c.Path, c.Part, c.Subject, c.Unused))
	}
	return lines
}

func TestAHostsCertificatesComeSoonestFirstAndItsKeysStay(t *testing.T) {
	ca := pkitest.Issue(t, nil, "signer", pkitest.Authority())
	admin := endingIn(t, ca, "admin", 5)
	node := endingIn(t, ca, "node", -1)
	bought := endingIn(t, ca, "bought", 9)
	encoded := base64.StdEncoding.EncodeToString
	m := resourcetest.New(t)
	for path, content := range map[string]string{
		"etc/origin/master/master-config.yaml":                    "certFile: named_certificates/bought.pem",
		"etc/origin/master/etcd.server.crt":                       string(endingIn(t, ca, "left", -9).Cert),
		"etc/origin/master/master.etcd-client.crt":                string(endingIn(t, ca, "client", 7).Cert),
		"etc/origin/master/named_certificates/bought.pem":         string(bought.Key) + string(bought.Cert),
		"etc/origin/node/certificates/kubelet-client-current.pem": string(node.Cert) + string(node.Key),
		"etc/origin/node/certificates/kubelet-client-2019.pem":    string(endingIn(t, ca, "former", -99).Cert),
		"etc/origin/node/server.crt":                              string(endingIn(t, ca, "of 3.9", -8).Cert),
		"etc/etcd/peer.crt":                                       string(node.Cert[:200]) + "\n" + string(node.Key),
		"etc/origin/node/bootstrap.kubeconfig": fmt.Sprintf(`{"certificate-authority-data":"%s","token":"planted"}`,
			encoded(ca.Cert)),
		"home/ops/.kube/config": string(pki.Kubeconfig{
			Servers: []string{"https://a", "https://b"}, CA: ca.Cert, Cert: admin.Cert, Key: admin.Key,
		}.YAML()),
	} {
		m.Write(path, content, 0o600)
	}
	places, err := under(t.Context(), m.Root, "m1", m.Host(), []string{"/root", "/home/ops"})
	if err != nil {
		t.Fatal(err)
	}
	all := List(places)
	if diff := cmp.Diff([]string{
		"/etc/etcd/peer.crt etcd  unused=false",
		"/etc/origin/master/etcd.server.crt master left unused=true",
		"/etc/origin/node/server.crt node of 3.9 unused=true",
		"/etc/origin/node/certificates/kubelet-client-current.pem node node unused=false",
		"/home/ops/.kube/config master admin unused=false",
		"/etc/origin/master/master.etcd-client.crt etcd client unused=false",
		"/etc/origin/master/named_certificates/bought.pem named bought unused=false",
		"/etc/origin/node/bootstrap.kubeconfig node signer unused=false",
		"/home/ops/.kube/config master signer unused=false",
	}, lines(all)); diff != "" {
		t.Fatal(diff)
	}
	if now := time.Now(); !all[0].Damaged() || !all[0].EndsBy(now) || all[1].EndsBy(now) || all[2].EndsBy(now) || !all[3].EndsBy(now) ||
		all[4].EndsBy(now) {
		t.Error("only the damaged and the expired one that is in use should count as ended")
	}
	if next, _ := Next(all[1:]); next.Subject != "node" {
		t.Errorf("next is %s, want node", next.Subject)
	}
	for _, place := range places {
		for _, secret := range []string{"planted", "PRIVATE", strings.Split(string(node.Key), "\n")[3], encoded(admin.Key)[100:160]} {
			if strings.Contains(string(place.Text), secret) {
				t.Errorf("%q has left the host in %s", secret, place.Path)
			}
		}
	}
}

func TestOnlyTheInstallersSecretsAreListed(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	put := func(project, name, kind string, days int) {
		store.Objects["/api/v1/namespaces/"+project] = map[string]any{"metadata": map[string]any{"name": project}}
		store.Objects["/api/v1/namespaces/"+project+"/secrets/"+name] = map[string]any{
			"metadata": map[string]any{"namespace": project, "name": name}, "type": kind,
			"data": map[string]any{"tls.crt": endingIn(t, nil, name, days).Cert, "password": []byte("x")},
		}
	}
	put("default", "router-certs", "kubernetes.io/tls", 3)
	put("default", "registry-certificates", "Opaque", 2)
	put("default", "router-token", "kubernetes.io/service-account-token", 1)
	put("openshift-console", "console-serving-cert", "kubernetes.io/tls", 4)
	put("shop", "front", "kubernetes.io/tls", 1)
	places, err := InSecrets(t.Context(), apiClient)
	if diff := cmp.Diff([]string{
		"default/registry-certificates/tls.crt registry registry-certificates unused=false",
		"default/router-certs/tls.crt router router-certs unused=false",
		"openshift-console/console-serving-cert/tls.crt service console-serving-cert unused=false",
	}, lines(List(places))); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
