// Package kube talks to the API of Kubernetes 1.11 through a given dialler. It
// uses a fixed table of kinds: no discovery, informers or server-side apply.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
)

// Endpoint is an HTTPS server that knows clients by their certificates.
type Endpoint struct {
	// Address is host:port as Dial understands it; ServerName is in the server's certificate.
	Address, ServerName string
	CA, Cert, Key       []byte
	Dial                func(ctx context.Context, address string) (net.Conn, error)
}

// Client is safe for concurrent use.
type Client struct {
	rest    *rest.RESTClient
	timeout time.Duration
}

const requestTimeout = 20 * time.Second

var errNoAnswer = fmt.Errorf("the API did not answer within %s", requestTimeout)

// client-go would otherwise write to standard error, across the progress display.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// New connects to nothing yet.
func New(e Endpoint) (*Client, error) {
	silenceKlog()
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(&rest.Config{
		Host:            "https://" + e.Address,
		TLSClientConfig: rest.TLSClientConfig{ServerName: e.ServerName, CAData: e.CA, CertData: e.Cert, KeyData: e.Key},
		Dial:            func(ctx context.Context, _, address string) (net.Conn, error) { return e.Dial(ctx, address) },
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		QPS:             -1,
		UserAgent:       "shiftctl",
		WarningHandler:  rest.NoWarnings{},
	}))
	return &Client{client, requestTimeout}, err
}

// Ref names an object or, without a name, a collection.
type Ref struct{ Kind, Namespace, Name string }

func (r Ref) String() string {
	return strings.TrimSpace(r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/"))
}

// RefOf reads an object's kind and metadata.
func RefOf(object map[string]any) Ref {
	var ref Ref
	metadata, _ := object["metadata"].(map[string]any)
	ref.Kind, _ = object["kind"].(string)
	ref.Namespace, _ = metadata["namespace"].(string)
	ref.Name, _ = metadata["name"].(string)
	return ref
}

// Path is the object's place in the API. A kind outside the table is a bug.
func (r Ref) Path(subresource ...string) string {
	kind, ok := kinds[r.Kind]
	if !ok {
		panic("kube: unknown kind " + r.Kind)
	}
	segments := []string{kind.root}
	if r.Namespace != "" {
		segments = append(segments, "namespaces", r.Namespace)
	}
	segments = append(segments, kind.plural)
	if r.Name != "" {
		segments = append(segments, r.Name)
	}
	return strings.Join(append(segments, subresource...), "/")
}

// Get decodes an object, or a list, into a struct or a map.
func (c *Client) Get(ctx context.Context, ref Ref, into any) error {
	return c.read(ctx, c.rest.Get().AbsPath(ref.Path()), into)
}

// List gets the objects of a collection that match a label selector.
func (c *Client) List(ctx context.Context, collection Ref, selector string, into any) error {
	return c.read(ctx, c.rest.Get().AbsPath(collection.Path()).Param("labelSelector", selector), into)
}

// ListByField gets the objects that match a field selector.
func (c *Client) ListByField(ctx context.Context, collection Ref, selector string, into any) error {
	return c.read(ctx, c.rest.Get().AbsPath(collection.Path()).Param("fieldSelector", selector), into)
}

// read repeats a request that got no answer while the API still reaches etcd. When an etcd member loses power, the API's
// requests to it hang for up to 40 s before they go to another member.
func (c *Client) read(ctx context.Context, request *rest.Request, into any) error {
	err := c.send(ctx, request, nil, into)
	for range 2 {
		if !errors.Is(err, errNoAnswer) || !c.reachesEtcd(ctx) {
			break
		}
		err = c.send(ctx, request, nil, into)
	}
	return err
}

func (c *Client) reachesEtcd(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, min(c.timeout, 3*time.Second))
	defer cancel()
	_, err := c.Fetch(ctx, "/healthz/etcd")
	return err == nil
}

// Create adds an object.
func (c *Client) Create(ctx context.Context, object map[string]any) error {
	collection := RefOf(object)
	collection.Name = ""
	return c.send(ctx, c.rest.Post().AbsPath(collection.Path()).SetHeader("Content-Type", "application/json"), object, nil)
}

// Patch applies a JSON merge patch.
func (c *Client) Patch(ctx context.Context, ref Ref, patch map[string]any) error {
	return c.send(ctx, c.rest.Patch(types.MergePatchType).AbsPath(ref.Path()), patch, nil)
}

// PatchAfresh is for an object that a controller writes too. It makes the patch again whenever that has come first.
// A nil one changes nothing.
func (c *Client) PatchAfresh(ctx context.Context, ref Ref, patchOf func(context.Context) (map[string]any, error)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		patch, err := patchOf(ctx)
		if patch == nil {
			return err
		}
		return c.Patch(ctx, ref, patch)
	})
}

// Delete succeeds if the object is already gone. What it owns goes too, which the older kinds would leave running.
func (c *Client) Delete(ctx context.Context, ref Ref) error {
	if err := c.send(ctx, c.rest.Delete().AbsPath(ref.Path()).Param("propagationPolicy", "Background"), nil, nil); !IsNotFound(err) {
		return err
	}
	return nil
}

// Fetch gets any path, such as a health check or a log. The body comes with an error too.
func (c *Client) Fetch(ctx context.Context, path string) ([]byte, error) {
	return c.fetch(ctx, c.rest.Get().AbsPath(path))
}

func (c *Client) fetch(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, errNoAnswer)
	defer cancel()
	body, err := request.SetHeader("Accept", "*/*").MaxRetries(0).DoRaw(ctx)
	return body, shorten(ctx, err)
}

func (c *Client) send(ctx context.Context, request *rest.Request, body, into any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, errNoAnswer)
	defer cancel()
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		request = request.Body(encoded)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil || into == nil {
		return shorten(ctx, err)
	}
	raw, _ := result.Raw()
	if err := json.Unmarshal(raw, into); err != nil {
		return fmt.Errorf("decoding the API's answer: %w", err)
	}
	return nil
}

// shorten drops the URL, whose address is only the near end of a tunnel.
func shorten(ctx context.Context, err error) error {
	if err != nil && errors.Is(context.Cause(ctx), errNoAnswer) {
		return errNoAnswer
	}
	if inURL := new(url.Error); errors.As(err, &inURL) {
		return inURL.Err
	}
	return err
}

// IsNotFound reports whether the API answered that there is no such object.
func IsNotFound(err error) bool { return apierrors.IsNotFound(err) }

// IsConflict reports whether someone else wrote the object first.
func IsConflict(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// IsRefusal reports whether the API answered, and not with trouble of its own.
func IsRefusal(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError
}
