// Package expiry finds the certificates that a cluster has, on its hosts and in
// its secrets, whoever installed it, and says when each ends. It changes nothing.
package expiry

import (
	"cmp"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// Group is what a certificate belongs to.
type Group string

// The parts, in the order in which they depend on each other.
const (
	Etcd     Group = "etcd"
	Master   Group = "master"
	Node     Group = "node"
	Router   Group = "router"
	Registry Group = "registry"
	// Service is the group of the consoles and the other add-ons.
	Service Group = "service"
	// Named certificates are the operator's, for the API's public names.
	Named Group = "named"
)

// Groups lists the certificate groups.
var Groups = []Group{Etcd, Master, Node, Router, Registry, Service, Named}

// Place is a file, or one value of a secret, that holds certificates.
type Place struct {
	// Host is empty for a secret.
	Host, Path string
	Part       Group
	// Unused is true of what an installer has left behind and no server reads.
	Unused bool
	// Text has the certificates. That of a file has no key.
	Text []byte
	// Damage, in place of Text, completes a sentence that begins with the path.
	Damage string
}

// Certificate is one certificate in one place.
type Certificate struct {
	Place
	Subject, Issuer string
	IsCA            bool
	// NotAfter is zero for one that cannot be read, which therefore comes first.
	NotAfter time.Time
}

// Damaged is true of one that cannot be read.
func (c Certificate) Damaged() bool { return c.NotAfter.IsZero() }

// EndsBy is true of one that is in use and no good after that time.
func (c Certificate) EndsBy(deadline time.Time) bool { return !c.Unused && c.NotAfter.Before(deadline) }

// List gives the certificates in the places, soonest first.
func List(places []Place) []Certificate {
	var all []Certificate
	for _, place := range places {
		found, damaged := pki.Embedded(place.Text)
		if damaged > 0 || place.Damage != "" {
			all = append(all, Certificate{Place: place})
		}
		for _, c := range found {
			all = append(all, Certificate{place, c.Subject.CommonName, c.Issuer.CommonName, c.IsCA, c.NotAfter.UTC()})
		}
	}
	slices.SortStableFunc(all, func(a, b Certificate) int {
		return cmp.Or(a.NotAfter.Compare(b.NotAfter), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Host, b.Host))
	})
	return all
}

// Next is the first to end of those in a List that are in use.
func Next(all []Certificate) (Certificate, bool) {
	if i := slices.IndexFunc(all, func(c Certificate) bool { return !c.Unused }); i >= 0 {
		return all[i], true
	}
	return Certificate{}, false
}
