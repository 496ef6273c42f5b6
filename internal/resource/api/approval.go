package api

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// The purposes of a kubelet's two certificates.
const (
	ClientCertificate  = "client"
	ServingCertificate = "server"
)

// CSRApproval is done when a node has no pending request, of one purpose, that
// the host bears out. Other requests are left for an administrator.
type CSRApproval struct {
	API     *Client
	Host    *resource.Host
	Purpose string
	// NodeName and Hostname are the names that a certificate may carry.
	NodeName, Hostname string
	// FromCloud are further names and addresses, which the kubelet has from its provider.
	FromCloud []string
	// Bootstrapper is the user that the kubelet acts as until it has a certificate.
	Bootstrapper string
	// CertificatesDir is where the kubelet keeps its pairs.
	CertificatesDir string

	// refused says, by the request's name, why one was passed over.
	refused map[string]error
}

func (a *CSRApproval) ID() string {
	return fmt.Sprintf("the approval of %s's %s CSR", a.NodeName, a.Purpose)
}

// CSR is a signing request with its content.
type CSR struct {
	kube.CSR
	Content *x509.CertificateRequest
}

// Requests lists the CSRs of every node for the approval's purpose, oldest first. The list must not be changed.
func (a *CSRApproval) Requests(ctx context.Context) ([]CSR, error) {
	requests, _, err := a.API.requests(ctx, a.Purpose)
	return requests, err
}

// pending lists the node's own that nobody has decided on.
func (a *CSRApproval) pending(ctx context.Context) (own []CSR, err error) {
	requests, shared, err := a.API.requests(ctx, a.Purpose)
	for _, request := range requests {
		waits := len(request.Status.Conditions) == 0 && request.From(a.NodeName)
		if waits && shared {
			if waits, err = a.API.stillPending(ctx, request); err != nil {
				return nil, err
			}
		}
		if waits {
			own = append(own, request)
		}
	}
	return own, err
}

// From reports whether the request is made in a node's name.
func (r CSR) From(nodeName string) bool {
	return r.Content.Subject.CommonName == pki.NodeUser(nodeName)
}

// Refusal says why the last observation passed a request over, or returns nil.
func (a *CSRApproval) Refusal(request CSR) error { return a.refused[request.Metadata.Name] }

func (a *CSRApproval) Observe(ctx context.Context) (*engine.Change, error) {
	requests, err := a.pending(ctx)
	if err != nil {
		return nil, err
	}
	a.refused = map[string]error{}
	var valid []kube.CSR
	for _, pending := range requests {
		switch err := a.vouch(ctx, pending.CSR, pending.Content); {
		case err == nil:
			valid = append(valid, pending.CSR)
		case shell.IsUnreachable(err), ctx.Err() != nil:
			return nil, err
		default:
			a.refused[pending.Metadata.Name] = err
		}
	}
	if len(valid) == 0 {
		return nil, nil
	}
	return &engine.Change{
		Summary: fmt.Sprintf("approve the %s CSR of %s", a.Purpose, a.NodeName),
		Apply: func(ctx context.Context) error {
			for _, request := range valid {
				// On a conflict the controllers got there first, or the next look finds it still pending.
				if err := a.API.Approve(ctx, request); err != nil && !kube.IsConflict(err) {
					return err
				}
			}
			return nil
		},
	}, nil
}

func (a *CSRApproval) vouch(ctx context.Context, pending kube.CSR, request *x509.CertificateRequest) error {
	for _, usage := range pending.Spec.Usages {
		if !slices.Contains([]string{"digital signature", "key encipherment", a.Purpose + " auth"}, usage) {
			return fmt.Errorf("the CSR also requests the usage %s", usage)
		}
	}
	if requester := pending.Spec.Username; requester != pki.NodeUser(a.NodeName) {
		if requester != a.Bootstrapper {
			return fmt.Errorf("the CSR was sent by %s", requester)
		}
		// Every worker holds the bootstrap token, so it may not speak for a node that has joined.
		if a.Bootstrapper != pki.AdminUser {
			held, err := a.Held(ctx)
			if err != nil {
				return err
			}
			if held || a.Purpose != ClientCertificate {
				return errors.New("the CSR was sent with the bootstrap token, which this node should no longer use")
			}
		}
	}
	identity := pki.NodeIdentity{NodeName: a.NodeName}
	if a.Purpose == ServingCertificate {
		out, err := a.Host.Run(ctx, `ip -o address show | awk '{ sub("/.*", "", $4); print $4 }'`)
		if err != nil {
			return err
		}
		identity.Names = append([]string{a.NodeName, a.Hostname}, a.FromCloud...)
		for _, text := range append(strings.Fields(out), a.FromCloud...) {
			if address := net.ParseIP(text); address != nil {
				identity.Addresses = append(identity.Addresses, address)
			}
		}
	}
	return identity.Vouch(request)
}

// Held reports whether the kubelet has a valid certificate of its own.
func (a *CSRApproval) Held(ctx context.Context) (bool, error) {
	// The file holds the key too, which stays on the host.
	out, err := a.Host.Run(ctx, `# print a valid certificate
[ -e "$1" ] && openssl x509 -in "$1" -checkend 0 -noout > /dev/null || exit 0
sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$1"`, a.CertificatesDir+"/kubelet-"+a.Purpose+"-current.pem")
	held, malformed := pki.ParseCertificates([]byte(out))
	return malformed == nil && held[0].Subject.CommonName == pki.NodeUser(a.NodeName), err
}
