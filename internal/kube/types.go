package kube

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"
)

// The types here hold only the fields that are read.

// List is a collection of objects.
type List[T any] struct{ Items []T }

// Metadata is common to all objects.
type Metadata struct {
	Name, Namespace, UID, ResourceVersion string
	Generation                            int
	OwnerReferences                       []Owner
	CreationTimestamp                     time.Time
	DeletionTimestamp                     string
	Labels, Annotations                   map[string]string
}

// Owner is an object that another goes with.
type Owner struct{ Kind, Name string }

// Condition is one line of an object's status.
type Condition struct{ Type, Status, Reason, Message string }

// Node is a kubelet as the API knows it.
type Node struct {
	Metadata Metadata
	Spec     struct{ Unschedulable bool }
	Status   struct {
		Conditions []Condition
		Addresses  []NodeAddress
		NodeInfo   struct{ ContainerRuntimeVersion string }
	}
}

// NodeAddress is one of a node's names or addresses.
type NodeAddress struct{ Type, Address string }

// Ready says why the node is not, or returns nil.
func (n Node) Ready() error {
	for _, condition := range n.Status.Conditions {
		if condition.Type != "Ready" {
			continue
		}
		if condition.Status == "True" {
			return nil
		}
		return fmt.Errorf("%s is not Ready: %s", n.Metadata.Name, condition.Message)
	}
	return fmt.Errorf("%s has not reported its state", n.Metadata.Name)
}

// LacksNetwork reports whether the kubelet says that it has no pod network yet.
func (n Node) LacksNetwork() bool {
	for _, condition := range n.Status.Conditions {
		if condition.Type == "Ready" && condition.Status != "True" {
			return strings.Contains(condition.Message, "cni config uninitialized")
		}
	}
	return false
}

// HostSubnet is a node's share of openshift-sdn's network.
type HostSubnet struct {
	Host   string
	Subnet netip.Prefix
}

// CSR is a CertificateSigningRequest.
type CSR struct {
	Metadata Metadata
	Spec     struct {
		Request  []byte
		Username string
		Usages   []string
	}
	Status struct {
		Conditions  []Condition
		Certificate []byte
	}
}

// Approve lets the controllers sign a request.
func (c *Client) Approve(ctx context.Context, request CSR) error {
	ref := Ref{Kind: "CertificateSigningRequest", Name: request.Metadata.Name}
	var object map[string]any
	if err := c.Get(ctx, ref, &object); err != nil {
		return err
	}
	// The approval is for the request that was examined, not for another of its name.
	metadata, _ := object["metadata"].(map[string]any)
	if metadata["uid"] != request.Metadata.UID {
		return fmt.Errorf("%s was replaced while it was examined", ref)
	}
	object["status"] = map[string]any{"conditions": []map[string]any{{
		"type": "Approved", "reason": "ShiftctlVerified", "message": "The request matches a host of the inventory.",
	}}}
	return c.send(ctx, c.rest.Put().AbsPath(ref.Path("approval")).SetHeader("Content-Type", "application/json"), object, nil)
}

// ServiceAccountToken returns an account's first token.
func (c *Client) ServiceAccountToken(ctx context.Context, namespace, name string) (string, error) {
	var account struct{ Secrets []struct{ Name string } }
	if err := c.Get(ctx, Ref{"ServiceAccount", namespace, name}, &account); err != nil {
		return "", err
	}
	for _, reference := range account.Secrets {
		var secret struct{ Data struct{ Token []byte } }
		if err := c.Get(ctx, Ref{"Secret", namespace, reference.Name}, &secret); err != nil && !IsNotFound(err) {
			return "", err
		}
		if len(secret.Data.Token) > 0 {
			return string(secret.Data.Token), nil
		}
	}
	return "", fmt.Errorf("service account %s/%s has no token", namespace, name)
}
