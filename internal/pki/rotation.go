package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/parallel"
)

// CA is a certificate authority of the cluster, by the name that the command line gives it.
type CA string

// The CAs.
const (
	OfCluster    CA = "cluster"
	OfEtcd       CA = "etcd"
	OfServices   CA = "service"
	OfFrontProxy CA = "front-proxy"
)

// CAs lists the cluster's CAs.
var CAs = []CA{OfCluster, OfEtcd, OfServices, OfFrontProxy}

// Stage is a step of a rotation. Each can be reached one host at a time from the one before.
type Stage int

// The stages.
const (
	// Unchanged is before a rotation, and without one.
	Unchanged Stage = iota
	BothTrusted
	Reissued
	OldDropped
)

// rotationFormat 1 lacks begun, accounts and sessionSecrets.
const rotationFormat = 2

// Rotation is the record, kept on every master, of CAs that are being replaced. It holds their new keys.
type Rotation struct {
	Format int `json:"format"`
	// Done is the last stage that has been seen through on every host.
	Done Stage `json:"done"`
	// Begun is the last stage that the operator has agreed to.
	Begun       Stage        `json:"begun"`
	Successions []Succession `json:"cas"`
	// Accounts and SessionSecrets are replaced with the cluster's CA, whose key lies beside them.
	Accounts       *AccountKeys `json:"accounts,omitempty"`
	SessionSecrets string       `json:"sessionSecrets,omitempty"`
	// OldSessionSecrets is the line of RetiredAccountKeys for those that are replaced.
	OldSessionSecrets string `json:"oldSessionSecrets,omitempty"`
}

// AccountKeys are the service accounts' old public key and new private one, as PEM text.
type AccountKeys struct {
	Old string `json:"old"`
	Key string `json:"key"`
}

// Succession is one CA and the one that takes its place, as PEM text.
type Succession struct {
	CA  CA     `json:"ca"`
	Old string `json:"old"`
	// New is followed by its issuers.
	New string `json:"new"`
	Key string `json:"key"`
	// AtOnce is for an old CA under which nothing can work in the meantime.
	AtOnce bool `json:"atOnce"`
}

// ParseRotation quotes nothing of the content.
func ParseRotation(content []byte) (*Rotation, error) {
	r := new(Rotation)
	switch err := json.Unmarshal(content, r); {
	case r.Format > rotationFormat:
		return nil, fmt.Errorf("the file has format %d, which needs a newer shiftctl", r.Format)
	case err != nil || r.Format < 1 || len(r.Successions) == 0:
		return nil, errors.New("the file is damaged")
	}
	return r, nil
}

// At is the record's content once one stage is begun and one is done.
func (r Rotation) At(begun, done Stage) []byte {
	r.Begun, r.Done = max(r.Begun, begun), max(r.Done, done)
	content, _ := json.MarshalIndent(r, "", "  ") // Text always encodes.
	return append(content, '\n')
}

// CAs lists the CAs that it replaces. Nil replaces none.
func (r *Rotation) CAs() (names []CA) {
	if r != nil {
		for _, s := range r.Successions {
			names = append(names, s.CA)
		}
	}
	return names
}

// Rotate makes, in memory, successors for some of the holders' CAs. That of the cluster's is the operator's, if the policy has one.
func Rotate(policy Policy, holders []Holder, which []CA, now time.Time) (*Rotation, error) {
	current, err := NewRenewal(policy, holders, nil, now)
	if err != nil {
		return nil, err
	}
	lineages := slices.DeleteFunc(current.lineages, func(l *lineage) bool { return !slices.Contains(which, l.ca) })
	rotation := &Rotation{Format: rotationFormat, Successions: make([]Succession, len(lineages))}
	if slices.Contains(which, OfCluster) {
		if rotation.Accounts, err = newAccountKeys(holders); err != nil {
			return nil, err
		}
	}
	return rotation, cmp.Or(parallel.Each(parallel.All, lineages, func(i int, l *lineage) error {
		cert, key, err := l.successor(policy, now, now.Unix()-int64(i))
		atOnce := now.After(l.old.NotAfter) || l.oldKey == nil && l.hasExpiredLeaf(holders, now)
		rotation.Successions[i] = Succession{l.ca, string(EncodeCertificates(l.old)), string(cert), string(key), atOnce}
		return err
	})...)
}

// RotationBetween is the one that has led from a master's earlier files to its present ones, or nil if no CA differs.
func RotationBetween(earlier, present func(path string) []byte) *Rotation {
	rotation := &Rotation{Format: rotationFormat, Done: OldDropped}
	for _, a := range (Policy{}).authorities() {
		// No object holds a certificate of etcd's.
		if old, now := earlier(a.pair.Cert()), present(a.pair.Cert()); a.ca != OfEtcd && old != nil && now != nil && !Contains(old, now) {
			rotation.Successions = append(rotation.Successions,
				Succession{CA: a.ca, Old: string(old), New: string(now), Key: string(present(a.pair.Key())), AtOnce: true})
		}
	}
	if len(rotation.Successions) == 0 {
		return nil
	}
	return rotation
}

// newAccountKeys is nil if no holder has the old key.
func newAccountKeys(holders []Holder) (*AccountKeys, error) {
	for _, h := range holders {
		if old, err := parseKey(h.Stored[ServiceAccountKey]); err == nil {
			key, err := rsa.GenerateKey(rand.Reader, keyBits)
			if err != nil {
				return nil, err
			}
			return &AccountKeys{Old: string(encodePublicKey(old.Public())), Key: string(encodeKey(key))}, nil
		}
	}
	return nil, nil
}

// AffectsPods is false for nil, and where only etcd's CA is replaced.
func (r *Rotation) AffectsPods() bool {
	return slices.ContainsFunc(r.CAs(), func(ca CA) bool { return ca != OfEtcd })
}

// HasNoClients is true where the old CAs work for nobody, so that there is nothing to wait for between the stages.
func (r *Rotation) HasNoClients() bool {
	return slices.ContainsFunc(r.Successions, func(s Succession) bool { return s.AtOnce && s.CA == OfCluster }) ||
		!slices.ContainsFunc(r.Successions, func(s Succession) bool { return !s.AtOnce })
}

func (l *lineage) successor(policy Policy, now time.Time, stamp int64) (cert, key []byte, err error) {
	if own := policy.OwnCA; own != nil && l.ca == OfCluster {
		parsed, err := parseKey(own.Key)
		if err != nil || Contains(EncodeCertificates(l.old), own.Cert) {
			return nil, nil, &Refusal{
				Cause: "the inventory sets a custom CA, but no new CA can be read from it",
				Fix:   "Set openshift_master_ca_certificate to the new CA, remove that variable to generate a CA, or choose other CAs with --ca.",
			}
		}
		return own.Cert, encodeKey(parsed), nil
	}
	made, err := rsa.GenerateKey(rand.Reader, l.bits)
	if err != nil {
		return nil, nil, err
	}
	// Clients find an issuer by its name, so the two must not share one.
	for strings.HasSuffix(l.old.Subject.CommonName, fmt.Sprint("@", stamp)) {
		stamp += int64(len(CAs))
	}
	cert, err = l.selfSign(made, now, stamp)
	return cert, encodeKey(made), err
}

func (l *lineage) hasExpiredLeaf(holders []Holder, now time.Time) bool {
	return slices.ContainsFunc(storedLeaves(holders), func(c *x509.Certificate) bool { return now.After(c.NotAfter) && Issued(l.old, c) })
}

// SignerFiles are what a host is to have of the rotating CAs' own pairs, each key before its certificate.
func (r *Renewal) SignerFiles(stage Stage, roles Roles) (files []File, contents Material) {
	contents = Material{}
	for _, l := range r.lineages {
		if l.next == nil || !l.on.share(roles) {
			continue
		}
		// The controllers' signer takes a file of one certificate, and so does openssl.
		// The other two files are also what is trusted, and their first certificate signs.
		alone, at := l.ca == OfCluster || l.ca == OfEtcd, l.at(stage)
		var held []*x509.Certificate
		switch {
		case at < BothTrusted, at == BothTrusted && alone:
			continue
		case at == BothTrusted:
			held = []*x509.Certificate{l.old, l.next.certificate}
		case at == Reissued && !alone:
			held = []*x509.Certificate{l.next.certificate, l.old}
		default:
			held = []*x509.Certificate{l.next.certificate}
		}
		if at >= Reissued {
			files = append(files, File{Path: l.pair.Key(), Mode: 0o600})
			contents[l.pair.Key()] = encodeKey(l.next.key)
		}
		files = append(files, File{Path: l.pair.Cert(), Mode: 0o644})
		contents[l.pair.Cert()] = EncodeCertificates(held...)
	}
	return files, contents
}

// Both gives a CA and its successor while both are to be trusted, and otherwise nil.
func (r *Renewal) Both(ca CA, stage Stage) []byte {
	if l := r.lineage(ca); l.next != nil && (l.at(stage) == BothTrusted || l.at(stage) == Reissued) {
		return EncodeCertificates(l.old, l.next.certificate)
	}
	return nil
}

// IsSigner is true of the certificate's file in a CA's own pair.
func IsSigner(path string) bool {
	return slices.ContainsFunc((Policy{}).authorities(), func(a authority) bool { return a.pair.Cert() == path })
}

// Names lists the CAs that are being replaced, for a message.
func (r *Rotation) Names() string {
	var names []string
	for _, ca := range r.CAs() {
		names = append(names, string(ca))
	}
	return strings.Join(names, ", ")
}
