// Package heketi talks, through a given dialler, to the server that manages a GlusterFS.
package heketi

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// Client acts as heketi's administrator.
type Client struct {
	// Address is host:port as Dial understands it. Key is empty for a heketi that asks for none.
	Address, Key string
	Dial         func(ctx context.Context, address string) (net.Conn, error)
}

// ErrKey is heketi's refusal of the key, or of the time by which it was used.
var ErrKey = errors.New("heketi rejects the admin key")

const (
	requestTimeout = 30 * time.Second
	// operationTimeout outlasts heketi's own limits on the commands that it runs.
	operationTimeout = 15 * time.Minute
	pollInterval     = 200 * time.Millisecond
	// clockAllowance is how far the bastion's clock may be from heketi's.
	clockAllowance = 10 * time.Minute
	largestAnswer  = 64 << 20
)

// token is a JSON web token that is good for one method and path.
func (c Client) token(method, path string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"iss":"admin","iat":%d,"exp":%d,"qsh":"%x"}`,
		time.Now().Add(-clockAllowance).Unix(), time.Now().Add(clockAllowance).Unix(), sha256.Sum256([]byte(method+"&"+path)))
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(claims)
	mac := hmac.New(sha256.New, []byte(c.Key))
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

// answer has next where the operation goes on, or its result lies, at another path.
type answer struct {
	body    []byte
	next    string
	pending bool
}

func (c Client) exchange(ctx context.Context, method, path string, body []byte) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.Address+path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "bearer "+c.token(method, path))
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		return c.Dial(ctx, address)
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	a := answer{pending: response.Header.Get("X-Pending") == "true"}
	a.body, err = io.ReadAll(io.LimitReader(response.Body, largestAnswer))
	switch said := strings.TrimSpace(string(a.body)); {
	case err != nil:
		return a, err
	case response.StatusCode == http.StatusUnauthorized:
		return a, fmt.Errorf("%w: %.300s", ErrKey, said)
	case response.StatusCode >= http.StatusBadRequest:
		return a, fmt.Errorf("heketi returned %s: %.1000s", response.Status, said)
	}
	if location, err := response.Location(); err == nil {
		a.next = location.Path
	}
	return a, nil
}

func (c Client) get(ctx context.Context, path string, into any) error {
	a, err := c.exchange(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	return decode(a.body, into)
}

func decode(body []byte, into any) error {
	if into == nil {
		return nil
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("decoding heketi's answer: %w", err)
	}
	return nil
}

// post sees an operation through: heketi queues it, and tells of its failure only to those who ask.
func (c Client) post(ctx context.Context, path string, request, into any) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	a, err := c.exchange(ctx, http.MethodPost, path, body)
	for err == nil && (a.pending || a.next != "") {
		if a.pending {
			select {
			case <-time.After(pollInterval):
			case <-ctx.Done():
			}
		} else {
			path = a.next
		}
		a, err = c.exchange(ctx, http.MethodGet, path, nil)
	}
	if err != nil {
		return err
	}
	return decode(a.body, into)
}

// Ping proves the way and the key.
func (c Client) Ping(ctx context.Context) error { return c.get(ctx, "/clusters", new(struct{})) }

// Database is a consistent copy of all that heketi knows.
func (c Client) Database(ctx context.Context) ([]byte, error) {
	a, err := c.exchange(ctx, http.MethodGet, "/backup/db", nil)
	return a.body, err
}
