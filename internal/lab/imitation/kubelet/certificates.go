package kubelet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// The purposes of the kubelet's two certificates.
const client, server = "client", "server"

const requestsPath = "/apis/certificates.k8s.io/v1beta1/certificatesigningrequests"

func (k *kubelet) user() string { return "system:node:" + k.name }

func (k *kubelet) pairPath(purpose string) string {
	return filepath.Join(k.last("cert-dir"), "kubelet-"+purpose+"-current.pem")
}

// loadPair refuses a certificate that has expired.
func loadPair(path string) (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(path, path)
	if err == nil && time.Now().After(pair.Leaf.NotAfter) {
		err = fmt.Errorf("%s has expired", path)
	}
	return &pair, err
}

// storePair links the current file to a dated one, as the kubelet does.
func (k *kubelet) storePair(purpose string, certificate, key []byte) error {
	current := k.pairPath(purpose)
	dated := filepath.Join(filepath.Dir(current), "kubelet-"+purpose+time.Now().Format("-2006-01-02-15-04-05")+".pem")
	if err := os.MkdirAll(filepath.Dir(current), 0o755); err != nil {
		return err
	}
	if err := replaceFile(dated, slices.Concat(certificate, key), 0o600); err != nil {
		return err
	}
	_ = os.Remove(current + ".updated") // A kubelet that was killed may have left it.
	if err := os.Symlink(dated, current+".updated"); err != nil {
		return err
	}
	return os.Rename(current+".updated", current)
}

// bootstrap connects with the kubelet's own kubeconfig, and first gets one if there is none that is valid.
// A master is given one, whose certificate serves until keepCertificates has replaced it.
func (k *kubelet) bootstrap(ctx context.Context) error {
	if !validKubeconfig(k.last("kubeconfig")) {
		if err := k.joinWithBootstrapKubeconfig(ctx); err != nil {
			return err
		}
	}
	config, err := loadKubeconfig(k.last("kubeconfig"))
	if err != nil {
		return err
	}
	if _, missing := loadPair(k.pairPath(client)); missing != nil {
		if err := k.storePair(client, config.CertData, config.KeyData); err != nil {
			return err
		}
	}
	k.api, err = newAPI(config, k.pairPath(client))
	return err
}

func validKubeconfig(path string) bool {
	config, err := loadKubeconfig(path)
	if err != nil {
		return false
	}
	pair, err := tls.X509KeyPair(config.CertData, config.KeyData)
	return err == nil && time.Now().Before(pair.Leaf.NotAfter)
}

func (k *kubelet) joinWithBootstrapKubeconfig(ctx context.Context) error {
	config, err := loadKubeconfig(k.last("bootstrap-kubeconfig"))
	if err != nil {
		return fmt.Errorf("unable to load bootstrap kubeconfig: %w", err)
	}
	bootstrapper, err := newAPI(config, "")
	if err != nil {
		return err
	}
	// The key outlives a restart, and names the request, so that a node makes only one.
	keyPath := filepath.Join(k.last("cert-dir"), "kubelet-client.key.tmp")
	key, _, err := keyutil.LoadOrGenerateKeyFile(keyPath)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("node-csr-%.16x", sha256.Sum256(append([]byte(k.name), key...)))
	if err := k.obtain(ctx, bootstrapper, client, name, key); err != nil {
		return err
	}
	return errors.Join(os.Remove(keyPath), clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"default-cluster": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"default-auth": {ClientCertificate: k.pairPath(client), ClientKey: k.pairPath(client)}},
		Contexts:       map[string]*clientcmdapi.Context{"default-context": {Cluster: "default-cluster", AuthInfo: "default-auth", Namespace: "default"}},
		CurrentContext: "default-context",
	}, k.last("kubeconfig")))
}

// keepCertificates asks for whichever the node does not hold in its own name.
func (k *kubelet) keepCertificates(ctx context.Context) error {
	for _, purpose := range []string{client, server} {
		if pair, err := loadPair(k.pairPath(purpose)); err == nil && pair.Leaf.Subject.CommonName == k.user() {
			continue
		}
		key, err := keyutil.MakeEllipticPrivateKeyPEM()
		if err == nil {
			err = k.obtain(ctx, k.api, purpose, fmt.Sprintf("csr-%.4x", sha256.Sum256(key)), key)
		}
		if err != nil {
			return fmt.Errorf("failed while requesting a signed certificate from the master: %w", err)
		}
		// They were made with the old certificate.
		k.api.http.CloseIdleConnections()
	}
	return nil
}

// obtain makes a request, waits until it is issued, and stores the pair.
func (k *kubelet) obtain(ctx context.Context, via *api, purpose, name string, keyPEM []byte) error {
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return err
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: k.user(), Organization: []string{"system:nodes"}}}
	if purpose == server {
		template.DNSNames, template.IPAddresses = []string{k.name}, []net.IP{net.ParseIP(k.address)}
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		return err
	}
	err = via.do(ctx, http.MethodPost, requestsPath, object{"metadata": object{"name": name}, "spec": object{
		"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}),
		"usages":  []string{"digital signature", "key encipherment", purpose + " auth"},
	}}, nil)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("cannot create certificate signing request: %w", err)
	}
	certificate, err := awaitCertificate(ctx, via, name)
	if err != nil {
		return err
	}
	return k.storePair(purpose, certificate, keyPEM)
}

// awaitCertificate outlasts an API that restarts.
func awaitCertificate(ctx context.Context, via *api, name string) ([]byte, error) {
	for pause(ctx) == nil {
		var request struct {
			Status struct {
				Certificate []byte
				Conditions  []struct{ Type, Reason, Message string }
			}
		}
		if err := via.get(ctx, requestsPath+"/"+name, &request); apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("the certificate signing request %s was deleted", name)
		}
		for _, condition := range request.Status.Conditions {
			if condition.Type == "Denied" {
				return nil, fmt.Errorf("certificate signing request is not approved, reason: %s, message: %s", condition.Reason, condition.Message)
			}
		}
		if len(request.Status.Certificate) > 0 {
			return request.Status.Certificate, nil
		}
	}
	return nil, ctx.Err()
}
