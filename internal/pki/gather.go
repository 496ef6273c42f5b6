package pki

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Refusal is a reason why signing material cannot be used.
type Refusal struct {
	// Host is empty when no single one is to blame.
	Host, Cause, Fix string
	Details          []string
}

func (r *Refusal) Error() string { return r.Cause }

// gathering finds the cluster's signing material on whichever hosts have it.
type gathering struct {
	holders     []Holder
	established bool
	now         time.Time
	found       Material
	refusals    []error
}

func (g *gathering) refuse(r Refusal) { g.refusals = append(g.refusals, &r) }

func gather(policy Policy, holders []Holder, established bool, now time.Time) (Material, error) {
	g := &gathering{holders: holders, established: established, now: now, found: Material{}}
	for _, a := range policy.authorities() {
		certificate := g.certificate(a.pair.Cert())
		g.key(a.pair.Key(), certificate)
		g.require(a.on, a.pair.Key(), a.pair.Cert())
	}
	g.key(ServiceAccountKey, nil)
	g.require(onMasters, ServiceAccountKey)
	if policy.OwnCA != nil && len(g.refusals) == 0 {
		g.adopt(*policy.OwnCA)
	}
	return g.found, errors.Join(g.refusals...)
}

func (g *gathering) having(file string) []Holder {
	return slices.DeleteFunc(slices.Clone(g.holders), func(h Holder) bool { return h.Stored[file] == nil })
}

const fromElsewhere = "If another host has a valid copy, move this file away and run the command again. " +
	"Otherwise restore the file from a backup."

// certificate is the CA on which all hosts that have one agree, or nil.
func (g *gathering) certificate(file string) *x509.Certificate {
	var first *x509.Certificate
	var seen []string
	differ := false
	for _, h := range g.having(file) {
		parsed, err := ParseCertificates(h.Stored[file])
		if err != nil {
			continue
		}
		if seen = append(seen, h.Name+": "+Fingerprint(h.Stored[file])); first == nil {
			first, g.found[file] = parsed[0], h.Stored[file]
		}
		differ = differ || !first.Equal(parsed[0])
	}
	switch {
	case differ:
		g.refuse(Refusal{
			Cause: file + " differs between the hosts, so they do not belong to the same cluster", Details: seen,
			Fix: "Delete the other cluster's hosts from the inventory, or reinstall them.",
		})
		return nil
	case first != nil && g.now.After(first.NotAfter):
		g.refuse(Refusal{Cause: file + " expired on " + first.NotAfter.Format(time.DateOnly), Fix: "Replace it with `shiftctl certs rotate-ca`."})
	}
	return first
}

// key takes the key of a certificate or, without one, the key on which the hosts agree.
func (g *gathering) key(file string, of *x509.Certificate) {
	var public *rsa.PublicKey
	owner := ""
	if of != nil {
		public, _ = of.PublicKey.(*rsa.PublicKey)
		owner = "the key of " + Fingerprint(EncodeCertificates(of))
	} else if g.found[strings.TrimSuffix(file, ".key")+".crt"] != nil {
		return // The certificates differ, which has been said.
	}
	for _, h := range g.having(file) {
		key, err := parseKey(h.Stored[file])
		switch {
		case err != nil:
		case owner != "" && (public == nil || !public.Equal(key.Public())):
			g.refuse(Refusal{Host: h.Name, Cause: file + " is not " + owner, Fix: fromElsewhere})
		case g.found[file] == nil:
			g.found[file] = h.Stored[file]
			if owner == "" {
				public, owner = &key.PublicKey, "the key that "+h.Name+" has"
			}
		}
	}
}

// require refuses the loss of files. They are written in the order given, so on
// a cluster that has never run only one before the last that exists can be lost.
func (g *gathering) require(on Roles, files ...string) {
	var names []string
	for _, h := range g.holders {
		if h.share(on) {
			names = append(names, h.Name)
		}
	}
	for _, file := range files {
		if len(g.having(file)) == 0 && (g.established || len(g.having(files[len(files)-1])) > 0) {
			refusal := Refusal{
				Cause: fmt.Sprintf("%s is missing from an existing cluster: there is no valid copy on %s, and shiftctl never regenerates this file",
					file,
					strings.Join(names, ", ")),
				Fix: "Copy it there from a backup (docs/guides/backup-restore.md, \"Restore one file\"), and run the command again.",
			}
			if file == EtcdCA.Key() {
				refusal.Fix += " If it was lost with the first etcd member, where openshift-ansible keeps it, " +
					"replace that CA with `shiftctl certs rotate-ca --ca etcd`."
			}
			g.refuse(refusal)
		}
	}
}

// adopt makes the operator's CA the cluster's, unless that has another.
func (g *gathering) adopt(own OwnCA) {
	running := g.found[ClusterCA.Cert()]
	if running != nil {
		if own.Cert != nil && !Contains(running, own.Cert) {
			g.refuse(Refusal{
				Cause:   "the CA in the inventory differs from the cluster's CA, and install never replaces a CA",
				Details: []string{"inventory: " + Fingerprint(own.Cert), "cluster:   " + Fingerprint(running)},
				Fix: "Set openshift_master_ca_certificate to the cluster's CA, or remove it. To switch to the new CA, " +
					"run `shiftctl certs rotate-ca --ca cluster`.",
			})
		}
		return
	}
	chain, certErr := ParseCertificates(own.Cert)
	key, keyErr := parseKey(own.Key)
	if certErr != nil || keyErr != nil {
		g.refuse(Refusal{
			Cause: "the inventory's CA cannot be read on this machine, and no master has it yet",
			Fix:   "Put the certificate and key at the paths in openshift_master_ca_certificate.",
		})
		return
	}
	if begun, err := parseKey(g.found[ClusterCA.Key()]); err == nil && !begun.Equal(key) {
		g.refuse(Refusal{
			Cause: ClusterCA.Key() + " is not the key of the inventory's CA, and is never replaced",
			Fix:   "Move the file away on each master; nothing has been signed with it.",
		})
		return
	}
	// The signer of kubelets' requests takes a file of one certificate, and this
	// is also the file of CAs whose clients the API believes.
	g.found[ClusterCA.Cert()] = EncodeCertificates(chain[0])
	if bytes.Count(own.Cert, []byte("-----BEGIN")) == 1 {
		g.found[ClusterCA.Cert()] = own.Cert
	}
	if g.found[ClusterCA.Key()] == nil {
		g.found[ClusterCA.Key()] = encodeKey(key)
	}
}
