package kubelet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strconv"

	certutil "k8s.io/client-go/util/cert"
)

// newServer lets in any client of the cluster's authority. As the real one does, it reads that authority only once.
func (k *kubelet) newServer() (*http.Server, error) {
	authorities, err := certutil.NewPool(k.last("client-ca-file"))
	if err != nil {
		return nil, fmt.Errorf("unable to load client CA file: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	return &http.Server{
		Addr: net.JoinHostPort(k.last("address"), strconv.Itoa(k.port)),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(r.TLS.VerifiedChains) == 0 {
				http.Error(w, "Forbidden (user=system:anonymous)", http.StatusForbidden)
				return
			}
			mux.ServeHTTP(w, r)
		}),
		TLSConfig: &tls.Config{
			ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: authorities,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				pair, err := loadPair(k.pairPath(server))
				if err != nil {
					return nil, fmt.Errorf("no serving certificate available for the kubelet: %w", err)
				}
				return pair, nil
			},
		},
	}, nil
}

func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	pod, bound := k.running.Load(r.PathValue("namespace") + "/" + r.PathValue("pod"))
	if !bound {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}
	fmt.Fprintf(w, "the lab's imitation of the kubelet reports %s as running, and runs nothing\n", pod)
}

func serve(ctx context.Context, server *http.Server) error {
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServeTLS("", ""); ctx.Err() == nil {
		return err
	}
	return nil
}
