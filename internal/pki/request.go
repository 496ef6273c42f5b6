package pki

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
)

// NodeUser is the name that a node's certificates are made out to.
func NodeUser(nodeName string) string { return "system:node:" + nodeName }

// NodeIdentity is what a host's kubelet may rightly ask to be certified as.
type NodeIdentity struct {
	NodeName string
	// Names and Addresses may appear in a serving certificate.
	Names     []string
	Addresses []net.IP
}

// ParseRequest reads a PEM certificate request and checks its signature.
func ParseRequest(content []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(content)
	if block == nil {
		return nil, errors.New("the CSR is not in PEM format")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return request, request.CheckSignature()
}

// Vouch says why a request asks for more than the node is, or returns nil.
func (n NodeIdentity) Vouch(request *x509.CertificateRequest) error {
	if request.Subject.CommonName != NodeUser(n.NodeName) || !slices.Equal(request.Subject.Organization, []string{"system:nodes"}) {
		return fmt.Errorf("the CSR's subject is %s", request.Subject)
	}
	if len(request.EmailAddresses)+len(request.URIs) > 0 {
		return errors.New("the CSR contains e-mail addresses or URIs")
	}
	for _, name := range request.DNSNames {
		// The kubelet of 1.11 lists its host name override even when that is empty.
		if name != "" && !slices.Contains(n.Names, name) {
			return fmt.Errorf("%s is not a name of the host", name)
		}
	}
	for _, address := range request.IPAddresses {
		if !slices.ContainsFunc(n.Addresses, address.Equal) {
			return fmt.Errorf("%s is not an address of the host", address)
		}
	}
	return nil
}
