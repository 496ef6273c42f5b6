package kube

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestAReadThatHangsIsRepeatedWhileEtcdIsReachable(t *testing.T) {
	for name, test := range map[string]struct {
		hangs, etcdStatus, reads int
		want                     error
	}{
		"one member has died": {2, http.StatusOK, 3, nil},
		"it never ends":       {9, http.StatusOK, 3, errNoAnswer},
		"etcd is down":        {9, http.StatusInternalServerError, 1, errNoAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var reads atomic.Int64
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/healthz/etcd":
					w.WriteHeader(test.etcdStatus)
				case int(reads.Add(1)) <= test.hangs:
					<-r.Context().Done()
				default:
					_, _ = io.WriteString(w, "{}")
				}
			}))
			defer server.Close()
			client, err := New(Endpoint{
				Address: server.Listener.Addr().String(), ServerName: "example.com",
				CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
				Dial: func(ctx context.Context, address string) (net.Conn, error) {
					return new(net.Dialer).DialContext(ctx, "tcp", address)
				},
			})
			if err != nil {
				t.Fatal(err)
			}
			client.timeout = 3 * time.Second
			if err := client.Get(t.Context(), Ref{Kind: "Node"}, &struct{}{}); !errors.Is(err, test.want) || int(reads.Load()) != test.reads {
				t.Errorf("%v after %d reads, want %v after %d", err, reads.Load(), test.want, test.reads)
			}
		})
	}
}
