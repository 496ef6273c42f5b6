package kubelet

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// object is a part of an API object.
type object = map[string]any

type api struct {
	server, token string
	http          *http.Client
}

func loadKubeconfig(path string) (*rest.Config, error) {
	loaded, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*loaded, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	return config, rest.LoadTLSFiles(config)
}

// newAPI presents the pair that is in pairPath at each connection, or without that the kubeconfig's own.
func newAPI(config *rest.Config, pairPath string) (*api, error) {
	secure, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	if secure != nil && pairPath != "" {
		secure.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return loadPair(pairPath) }
	}
	// HTTP/1.1 drops a connection on which a request has failed, so the next may reach another master.
	transport := &http.Transport{TLSClientConfig: secure, MaxIdleConnsPerHost: 4, IdleConnTimeout: 30 * time.Second}
	return &api{config.Host, config.BearerToken, &http.Client{Transport: transport, Timeout: 10 * time.Second}}, nil
}

func (a *api) get(ctx context.Context, path string, result any) error {
	return a.do(ctx, http.MethodGet, path, nil, result)
}

func (a *api) patch(ctx context.Context, path string, patch any) error {
	return a.do(ctx, http.MethodPatch, path, patch, nil)
}

func (a *api) do(ctx context.Context, method, path string, body, result any) (err error) {
	var content []byte
	if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.server+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "shiftctl-lab-kubelet-imitation")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := a.http.Do(request)
	if err != nil {
		a.http.CloseIdleConnections()
		return err
	}
	defer response.Body.Close()
	if content, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.StatusCode >= http.StatusInternalServerError {
		a.http.CloseIdleConnections()
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		var status metav1.Status
		if json.Unmarshal(content, &status) != nil || status.Message == "" {
			return fmt.Errorf("%s %s: %s", method, path, response.Status)
		}
		return &apierrors.StatusError{ErrStatus: status}
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(content, result)
}
