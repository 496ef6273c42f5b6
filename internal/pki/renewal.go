package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Renewal reissues a cluster's certificates from what they say themselves: the same subject,
// names and usages, with new dates. No inventory has a part in it. Keys stay, except under a new CA.
type Renewal struct {
	policy   Policy
	now      time.Time
	lineages []*lineage
	made     *made
}

// made keeps the copies of a certificate and of its key alike, across runs too.
type made struct {
	sync.Mutex
	// certificates are by identity, and keys by purpose.
	certificates map[string][]*x509.Certificate
	keys         map[string]crypto.Signer
}

const (
	// worthwhile is the least that an early renewal must gain, so that repeating one changes nothing.
	worthwhile = 24 * time.Hour
	// kubeletDays is what the controllers give.
	kubeletDays = 365
)

// NewRenewal finds the CAs on whichever holders have them. The rotation may be nil.
func NewRenewal(policy Policy, holders []Holder, rotation *Rotation, now time.Time) (*Renewal, error) {
	r := &Renewal{policy: policy, now: now, made: &made{certificates: map[string][]*x509.Certificate{}, keys: map[string]crypto.Signer{}}}
	var refusals []error
	valid := withoutDamage(holders)
	for _, a := range policy.authorities() {
		l, err := findLineage(a, valid, rotation)
		r.lineages, refusals = append(r.lineages, l), append(refusals, err)
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, err
	}
	for _, c := range storedLeaves(holders) {
		id := identity(c, c.PublicKey)
		r.made.certificates[id] = append(r.made.certificates[id], c)
	}
	if r.rotates() {
		r.recallNewKeys(holders)
	}
	return r, nil
}

func (r *Renewal) lineage(ca CA) *lineage {
	return r.lineages[slices.IndexFunc(r.lineages, func(l *lineage) bool { return l.ca == ca })]
}

// Named finds one of the cluster's CAs by its common name.
func (r *Renewal) Named(name string) (CA, bool) {
	for _, l := range r.lineages {
		if l.old.Subject.CommonName == name || l.next != nil && l.next.certificate.Subject.CommonName == name {
			return l.ca, true
		}
	}
	return "", false
}

// Obstacle says why a CA that is not being replaced cannot sign.
func (r *Renewal) Obstacle(ca CA) error {
	if l := r.lineage(ca); l.next == nil {
		return l.obstacle(r.now)
	}
	return nil
}

// AtOnce is true of a CA that is replaced without a time of trust in both.
func (r *Renewal) AtOnce(ca CA) bool { return r.lineage(ca).atOnce }

// Lapsed lists the CAs that are in a text, or have signed something there, and have let it expire.
func (r *Renewal) Lapsed(text []byte) (cas []CA) {
	found, _ := Embedded(text)
	for _, l := range r.lineages {
		if slices.ContainsFunc(found, func(c *x509.Certificate) bool { return r.now.After(c.NotAfter) && (c.Equal(l.old) || Issued(l.old, c)) }) {
			cas = append(cas, l.ca)
		}
	}
	return cas
}

// Early says which certificates are renewed though they have not expired. The zero value takes none.
type Early struct {
	// Any takes those that would gain more than a day, and with Force all.
	Any, Force bool
	// EndingBy, if set, leaves out those that last longer.
	EndingBy time.Time
}

// Takes reports whether a certificate that ends then is among them.
func (e Early) Takes(end time.Time) bool {
	return e.Any && (e.EndingBy.IsZero() || end.Before(e.EndingBy))
}

// Scope says how far one text is to be changed.
type Scope struct {
	Stage Stage
	Early Early
	// OfClients is for a list of CAs that vouch for clients, which must not gain a new CA's issuers.
	OfClients bool
	// May, if set, picks the certificates that may be reissued there.
	May func(*x509.Certificate) bool
	// Beside are the texts that belong with it, such as a certificate's key or a key's certificate.
	Beside [][]byte

	keys newKeys
}

// Rewrite brings PEM text, a kubeconfig or a Java key store up to date. What none of its CAs has signed stays.
func (r *Renewal) Rewrite(text []byte, scope Scope) (_ []byte, failure error) {
	if isKeyStore(text) {
		return editKeyStore(text, func(list []byte) ([]byte, error) { return r.Rewrite(list, scope) })
	}
	if scope.keys, failure = r.newKeysFor(append([][]byte{text}, scope.Beside...), scope); failure != nil {
		return text, failure
	}
	text = editLists(text, func(list []byte) []byte {
		for _, l := range r.lineages {
			list = l.withExtendedCA(list)
			if held, _ := Embedded(list); slices.ContainsFunc(held, func(c *x509.Certificate) bool { return !c.IsCA }) {
				var err error
				list, err = r.rewriteChain(list, held, l, scope)
				failure = errors.Join(failure, err)
			} else {
				list = l.rewriteTrust(list, held, scope)
			}
		}
		return scope.keys.rewrite(list)
	})
	return text, failure
}

// rewriteTrust puts the new CA just after the old, so that it ends up in its place.
func (l *lineage) rewriteTrust(list []byte, held []*x509.Certificate, scope Scope) []byte {
	stage := l.at(scope.Stage)
	if stage == Unchanged {
		return list
	}
	added := l.next.chain
	if scope.OfClients {
		added = added[:1]
	}
	added = slices.DeleteFunc(slices.Clone(added), func(c *x509.Certificate) bool { return slices.ContainsFunc(held, c.Equal) })
	return editBlocks(list, func(c *x509.Certificate) []*x509.Certificate {
		instead := []*x509.Certificate{c}
		if c.Equal(l.old) {
			if stage == OldDropped {
				instead = nil
			}
			instead, added = append(instead, added...), nil
		}
		return instead
	})
}

// rewriteChain is for a certificate that may be followed by its issuers.
func (r *Renewal) rewriteChain(list []byte, held []*x509.Certificate, l *lineage, scope Scope) (_ []byte, failure error) {
	moved := false
	list = editBlocks(list, func(c *x509.Certificate) []*x509.Certificate {
		if !c.IsCA && (scope.May == nil || scope.May(c)) {
			renewed, err := r.renewed(c, l, scope)
			failure = errors.Join(failure, err)
			moved = moved || l.next != nil && renewed != c && Issued(l.next.certificate, renewed)
			c = renewed
		}
		return []*x509.Certificate{c}
	})
	// The controllers append both CAs to what they sign during a rotation.
	if !moved && (l.at(scope.Stage) < OldDropped || !slices.ContainsFunc(held, l.next.certificate.Equal)) {
		return list, failure
	}
	former := Chain(l.old, held)
	return editBlocks(list, func(c *x509.Certificate) []*x509.Certificate {
		switch {
		case c.Equal(l.old):
			return l.next.chain
		case slices.ContainsFunc(held, l.old.Equal) && (slices.ContainsFunc(former, c.Equal) || slices.ContainsFunc(l.next.chain, c.Equal)):
			return nil
		default:
			return []*x509.Certificate{c}
		}
	}), failure
}

// renewed returns c itself if it is to stay.
func (r *Renewal) renewed(c *x509.Certificate, l *lineage, scope Scope) (*x509.Certificate, error) {
	expired, by := isOutOfDate(c, r.now), signer{certificate: l.old, key: l.oldKey}
	switch {
	case l.next != nil && expired && Issued(l.next.certificate, c), l.handsOver(c, scope.Stage, r.now):
		by = *l.next
	case slices.ContainsFunc(l.former, func(ca *x509.Certificate) bool { return Issued(ca, c) }):
	case !Issued(l.old, c):
		return c, nil
	case !expired && (!scope.Early.Takes(c.NotAfter) || r.willDo(c, r.newEnd(c, l, by), scope)):
		return c, nil
	case l.obstacle(r.now) != nil:
		return c, l.obstacle(r.now)
	}
	end, public := r.newEnd(c, l, by), c.PublicKey
	if key := scope.keys[string(publicDER(public))]; key != nil {
		public = key.Public()
	}
	r.made.Lock()
	defer r.made.Unlock()
	id := identity(c, public)
	for _, twin := range r.made.certificates[id] {
		if Issued(by.certificate, twin) && r.willDo(twin, end, scope) {
			return twin, nil
		}
	}
	renewed, err := reissue(c, public, by, r.now, end)
	if err != nil {
		return c, fmt.Errorf("reissuing the certificate of %s: %w", c.Subject.CommonName, err)
	}
	r.made.certificates[id] = append(r.made.certificates[id], renewed)
	return renewed, nil
}

// isOutOfDate is true too of one that is not valid yet, which was made under a wrong clock.
func isOutOfDate(c *x509.Certificate, now time.Time) bool {
	return now.After(c.NotAfter) || now.Before(c.NotBefore)
}

func (r *Renewal) isFresh(c *x509.Certificate, end time.Time) bool {
	return r.now.After(c.NotBefore) && r.now.Before(c.NotAfter) && end.Sub(c.NotAfter) <= worthwhile
}

// willDo is isFresh, but under Force only of what this run has made.
func (r *Renewal) willDo(c *x509.Certificate, end time.Time, scope Scope) bool {
	return r.isFresh(c, end) && (!scope.Early.Force || c.NotBefore.Equal(r.now.Add(-backdating).Truncate(time.Second)))
}

// newEnd shortens no certificate, unless its CA ends first.
func (r *Renewal) newEnd(c *x509.Certificate, l *lineage, by signer) time.Time {
	days := r.policy.LeafDays
	if l.ca == OfEtcd {
		days = r.policy.EtcdDays
	} else if strings.HasPrefix(c.Subject.CommonName, NodeUser("")) {
		days = kubeletDays
	}
	end := slices.MaxFunc([]time.Time{r.now.AddDate(0, 0, days), c.NotAfter}, time.Time.Compare)
	return slices.MinFunc([]time.Time{end, by.certificate.NotAfter}, time.Time.Compare)
}

// The extensions that are carried over as they are. Parsed and written again, a kubelet's empty name would be refused.
var carried = []asn1.ObjectIdentifier{{2, 5, 29, 15}, {2, 5, 29, 17}, {2, 5, 29, 37}} // usage, names, extended usage

func carriedOver(c *x509.Certificate) (extensions []pkix.Extension) {
	for _, id := range carried {
		if i := slices.IndexFunc(c.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(id) }); i >= 0 {
			extensions = append(extensions, c.Extensions[i])
		}
	}
	return extensions
}

// purpose is all that a certificate says but for its key, its issuer and its dates.
func purpose(c *x509.Certificate) string {
	parts := [][]byte{c.RawSubject}
	for _, extension := range carriedOver(c) {
		parts = append(parts, extension.Value)
	}
	return string(bytes.Join(parts, nil))
}

func identity(c *x509.Certificate, key crypto.PublicKey) string {
	return string(publicDER(key)) + purpose(c)
}

func reissue(c *x509.Certificate, key crypto.PublicKey, by signer, now, end time.Time) (*x509.Certificate, error) {
	t, err := template(pkix.Name{}, 0, now)
	if err != nil {
		return nil, err
	}
	t.RawSubject, t.NotAfter, t.KeyUsage, t.ExtraExtensions = c.RawSubject, end, 0, carriedOver(c)
	der, err := x509.CreateCertificate(rand.Reader, t, by.certificate, key, by.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// Behind is true of a list that trusts a CA which is being replaced, and not yet its successor.
func (r *Renewal) Behind(list []byte) bool {
	held, _ := Embedded(list)
	return slices.ContainsFunc(r.lineages, func(l *lineage) bool {
		return l.next != nil && slices.ContainsFunc(held, l.old.Equal) && !slices.ContainsFunc(held, l.next.certificate.Equal)
	})
}

// HasOldLeaf is true of a text with a certificate that a CA which is being replaced has signed.
func (r *Renewal) HasOldLeaf(text []byte) bool {
	return r.hasLeafOf(text, func(l *lineage) *x509.Certificate { return l.old })
}

// HasNewLeaf is true of a text with a certificate that such a CA's successor has signed.
func (r *Renewal) HasNewLeaf(text []byte) bool {
	return r.hasLeafOf(text, func(l *lineage) *x509.Certificate { return l.next.certificate })
}

func (r *Renewal) hasLeafOf(text []byte, ca func(*lineage) *x509.Certificate) bool {
	held, _ := Embedded(text)
	return slices.ContainsFunc(r.lineages, func(l *lineage) bool {
		return l.next != nil && slices.ContainsFunc(held, func(c *x509.Certificate) bool { return !c.IsCA && Issued(ca(l), c) })
	})
}

// ServesOnly is true of a certificate that the controllers could have made for a service of a project.
func (r *Renewal) ServesOnly(c *x509.Certificate, project string) bool {
	return Issued(r.lineage(OfServices).old, c) && len(c.IPAddresses) == 0 &&
		slices.Equal(c.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}) &&
		!slices.ContainsFunc(append([]string{c.Subject.CommonName}, c.DNSNames...), func(name string) bool {
			return !strings.HasSuffix(strings.TrimSuffix(name, ".cluster.local"), "."+project+".svc")
		})
}
