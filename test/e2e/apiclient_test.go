package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// apiClient reaches the API of one host from the bastion, under a name, and trusts one CA alone.
type apiClient struct {
	http.Client
	name, token string
}

func (b *bastion) apiClient(host, name string, ca []byte) *apiClient {
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(ca)
	return &apiClient{name: name, Client: http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{
		TLSClientConfig: trust,
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return b.Dial(ctx, host, 8443) },
	}}}
}

// writersToken makes an account that may do anything.
func (b *bastion) writersToken(t *testing.T) string {
	return b.on(t, "master1",
		`oc create serviceaccount writer > /dev/null &&
			oc create clusterrolebinding writer --clusterrole=cluster-admin --serviceaccount=default:writer > /dev/null
		for i in $(seq 60); do secret=$(oc get secrets -o name | grep -m 1 writer-token) && break; sleep 0.5; done
		oc get $secret -o jsonpath={.data.token} | base64 -d`)
}

func (c *apiClient) do(ctx context.Context, method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "https://"+c.name+":8443"+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %.200s", response.Status, answer)
	}
	return string(answer), err
}

func (c *apiClient) get(t *testing.T, path string) string {
	t.Helper()
	answer, err := c.do(t.Context(), http.MethodGet, path, "")
	if err != nil {
		t.Errorf("%s%s: %v", c.name, path, err)
	}
	return answer
}

// keepWriting makes ConfigMaps until the function that it returns is called,
// which checks that every one that was acknowledged is there.
func (c *apiClient) keepWriting(t *testing.T, prefix string) (stop func()) {
	const collection = "/api/v1/namespaces/default/configmaps"
	ctx, cancel := context.WithCancel(t.Context())
	var acknowledged []string
	var failed int
	var longestGap time.Duration
	done := make(chan struct{})
	go func() {
		defer close(done)
		last := time.Now()
		for i := 0; ctx.Err() == nil; i++ {
			name := fmt.Sprint(prefix, "-", i)
			_, err := c.do(ctx, http.MethodPost, collection, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "`+name+`"}}`)
			if longestGap = max(longestGap, time.Since(last)); err == nil {
				acknowledged, last = append(acknowledged, name), time.Now()
			} else if ctx.Err() == nil {
				failed++
			}
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return func() {
		t.Helper()
		cancel()
		<-done
		stored := c.get(t, collection)
		for _, name := range acknowledged {
			if !strings.Contains(stored, `"`+name+`"`) {
				t.Errorf("the acknowledged write of %s is lost", name)
			}
		}
		if len(acknowledged) == 0 {
			t.Error("no write was acknowledged")
		}
		t.Logf("%d writes were acknowledged and %d failed; the longest gap was %.1f s", len(acknowledged), failed, longestGap.Seconds())
	}
}
