// Package etcd reads and changes the membership of an etcd 3.2 cluster, and
// knows which changes its quorum survives.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client leads to etcd through the host of one member. A peer's port takes a
// certificate only from an address that is in it, so each host uses its own.
type Client struct {
	PeerURL, ClientURL string
	client             *http.Client
}

// Credentials are a member's peer pair and the CA, in PEM.
type Credentials struct{ CA, Cert, Key []byte }

// NewClient connects to nothing yet.
func NewClient(
	peerURL, clientURL string, as Credentials, dial func(ctx context.Context, address string) (net.Conn, error),
) (Client, error) {
	pair, err := tls.X509KeyPair(as.Cert, as.Key)
	if err != nil {
		return Client{}, err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	trust.RootCAs.AppendCertsFromPEM(as.CA)
	return Client{peerURL, clientURL, &http.Client{Transport: &http.Transport{
		TLSClientConfig: trust,
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
		// A connection that is kept would hide a member that no new client can reach.
		DisableKeepAlives: true,
	}}}, nil
}

const (
	// statusTimeout outlasts an election.
	statusTimeout = 6 * time.Second
	changeTimeout = 20 * time.Second
	// largestAnswer has room for the largest value, in base64.
	largestAnswer = 8 << 20
)

// statusError is an answer that is not a success.
type statusError struct {
	code int
	body string
}

func (e statusError) Error() string { return fmt.Sprintf("etcd returned %d: %s", e.code, e.body) }

func (w Client) ask(ctx context.Context, timeLimit time.Duration, method, target string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := w.client.Do(request)
	if inURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, inURL.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = statusError{response.StatusCode, strings.TrimSpace(string(answer))}
	}
	return answer, err
}

// members asks the peer port, which unlike the client's answers without a quorum.
func (w Client) members(ctx context.Context) ([]Member, error) {
	answer, err := w.ask(ctx, statusTimeout, http.MethodGet, w.PeerURL+"/members", nil)
	if err != nil {
		return nil, err
	}
	var members []Member
	err = json.Unmarshal(answer, &members)
	return members, err
}

// health says why a member does not take part in a quorum.
func (w Client) health(ctx context.Context, clientURL string) error {
	answer, err := w.ask(ctx, statusTimeout, http.MethodGet, clientURL+"/health", nil)
	// Releases differ on whether it is text or a boolean.
	var report struct{ Health any }
	if json.Unmarshal(answer, &report) == nil && report.Health != nil {
		if fmt.Sprint(report.Health) == "true" {
			return nil
		}
		if (Client{ClientURL: clientURL, client: w.client}).readsDespiteAlarm(ctx) {
			return nil
		}
		return errors.New("the etcd member has no quorum")
	}
	if err == nil {
		err = fmt.Errorf("the etcd health check returned %.80q", answer)
	}
	return err
}

// readsDespiteAlarm is for etcd 3.3, whose health is false under any alarm. The read needs a quorum.
func (w Client) readsDespiteAlarm(ctx context.Context) bool {
	member, err := w.Report(ctx)
	return err == nil && member.HasLeader && !strings.HasPrefix(member.Version, "3.2.") &&
		w.call(ctx, statusTimeout, "kv/range", map[string][]byte{"key": []byte("health")}, nil) == nil
}

// Health says why the way's own member is not healthy.
func (w Client) Health(ctx context.Context) error { return w.health(ctx, w.ClientURL) }

// Add makes a member known, which counts against the quorum from then on.
func (w Client) Add(ctx context.Context, peerURL string) error {
	body, err := json.Marshal(map[string][]string{"peerURLs": {peerURL}})
	if err != nil {
		return err
	}
	return w.change(ctx, http.MethodPost, "/v2/members", body)
}

// Remove forgets a member for good.
func (w Client) Remove(ctx context.Context, member Member) error {
	return w.change(ctx, http.MethodDelete, fmt.Sprintf("/v2/members/%x", member.ID), nil)
}

// change tries again while etcd declines, as it does until it has been in touch
// with its members for five seconds. A change that it already has is no error.
func (w Client) change(ctx context.Context, method, path string, body []byte) error {
	for deadline := time.Now().Add(changeTimeout); ; {
		_, err := w.ask(ctx, changeTimeout, method, w.ClientURL+path, body)
		answer, answered := errors.AsType[statusError](err)
		switch {
		case answered && (answer.code == http.StatusConflict || answer.code == http.StatusGone):
			return nil
		case !answered || answer.code < http.StatusInternalServerError || time.Now().After(deadline):
			return err
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
