package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"time"

	legacyconfig "github.com/openshift/api/legacyconfig/v1"
	certutil "k8s.io/client-go/util/cert"
)

// etcdRelay takes plain connections on loopback to the first member of etcd that answers.
// Kubernetes 1.15 holds every member's certificate to the first member's name, and so,
// unlike 3.11, could use no other.
type etcdRelay struct {
	listener net.Listener
	members  []string
	dialer   tls.Dialer
}

func newEtcdRelay(info legacyconfig.EtcdConnectionInfo) (*etcdRelay, error) {
	pair, err := loadPair(info.CertInfo)
	if err != nil {
		return nil, err
	}
	authorities, err := certutil.NewPool(info.CA)
	if err != nil {
		return nil, err
	}
	r := &etcdRelay{dialer: tls.Dialer{
		NetDialer: &net.Dialer{Timeout: 3 * time.Second},
		Config:    &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: authorities, NextProtos: []string{"h2"}},
	}}
	for _, member := range info.URLs {
		parsed, err := url.Parse(member)
		if err != nil {
			return nil, fmt.Errorf("etcdClientInfo.urls: %w", err)
		}
		r.members = append(r.members, parsed.Host)
	}
	r.listener, err = net.Listen("tcp", net.JoinHostPort(apiServerAddress, "0"))
	return r, err
}

// connection stands in the place of the configuration's own.
func (r *etcdRelay) connection() legacyconfig.EtcdConnectionInfo {
	return legacyconfig.EtcdConnectionInfo{URLs: []string{"http://" + r.listener.Addr().String()}}
}

func (r *etcdRelay) serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = r.listener.Close() })()
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return err
		}
		go r.relay(ctx, client)
	}
}

func (r *etcdRelay) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	member, err := r.dial(ctx)
	if err != nil {
		fmt.Fprintf(os.Stderr, "stand-in: no member of etcd answers: %v\n", err)
		return
	}
	go func() {
		_, _ = io.Copy(member, client)
		_ = member.Close()
	}()
	_, _ = io.Copy(client, member)
}

func (r *etcdRelay) dial(ctx context.Context) (net.Conn, error) {
	var failures error
	for _, address := range r.members {
		member, err := r.dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			return member, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}
