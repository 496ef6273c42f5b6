package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/parallel"
)

// Material is the content of the catalogue's files, by path.
type Material map[string][]byte

// Complete returns each holder's part of the catalogue, by its name: stored
// files where they still fit, a peer's where those are shared, and new ones
// elsewhere. For an established cluster, one that has ever run, it makes no CA
// and no service account key. The order of the holders does not matter.
func Complete(policy Policy, holders []Holder, established bool, now time.Time) (map[string]Material, error) {
	holders = slices.SortedFunc(slices.Values(withoutDamage(holders)), func(a, b Holder) int { return strings.Compare(a.Name, b.Name) })
	recoverCertificates(holders)
	found, err := gather(policy, holders, established, now)
	if err != nil {
		return nil, err
	}
	b := &builder{policy: policy, holders: holders, found: found, now: now, made: map[string]Material{everyone: {}}}
	if err := b.build(); err != nil {
		return nil, err
	}
	shared := maps.Clone(found)
	maps.Copy(shared, b.made[everyone])
	all := map[string]Material{}
	for _, h := range holders {
		material := Material{}
		for _, file := range Files(h.Roles) {
			material[file.Path] = firstPresent(b.made[h.Name][file.Path], h.Stored[file.Path], shared[file.Path], b.anyStored(file.Path))
		}
		b.fillBundles(h, material)
		all[h.Name] = material
	}
	return all, nil
}

func firstPresent(contents ...[]byte) []byte {
	if i := slices.IndexFunc(contents, func(content []byte) bool { return len(content) > 0 }); i >= 0 {
		return contents[i]
	}
	return nil
}

// everyone stands for a holder's name in what is made once for them all.
const everyone = ""

type builder struct {
	policy  Policy
	holders []Holder
	// found is the signing material that exists.
	found Material
	now   time.Time

	mu   sync.Mutex
	made map[string]Material
}

func (b *builder) put(holder, path string, content []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.made[holder] == nil {
		b.made[holder] = Material{}
	}
	b.made[holder][path] = content
}

func (b *builder) anyStored(path string) []byte {
	for _, h := range b.holders {
		if len(h.Stored[path]) > 0 {
			return h.Stored[path]
		}
	}
	return nil
}

// build makes a leaf's key while its CA's is still being made.
func (b *builder) build() error {
	work := []func() error{b.serviceAccountKeys}
	signers := map[Pair]func() (signer, error){}
	for i, a := range b.policy.authorities() {
		ca := sync.OnceValues(func() (signer, error) { return b.authority(a, b.now.Unix()-int64(i)) })
		signers[a.pair] = ca
		work = append(work, func() error {
			_, err := ca()
			return err
		})
	}
	common := map[Pair]func() (Material, error){}
	for _, h := range b.holders {
		for _, l := range b.policy.leaves(h) {
			pair := func() (Material, error) { return l.renewed(h.Stored, signers[l.signer], b.now) }
			if _, err := parseKey(h.Stored[l.pair.Key()]); err != nil && l.shared() {
				if common[l.pair] == nil {
					common[l.pair] = sync.OnceValues(func() (Material, error) { return b.commonPair(l, signers[l.signer]) })
				}
				pair = common[l.pair]
			}
			work = append(work, func() error {
				files, err := pair()
				for path, content := range files {
					b.put(h.Name, path, content)
				}
				return err
			})
		}
	}
	return cmp.Or(parallel.Do(work...)...)
}

// commonPair is for the holders that have no key of a shared pair: a peer's if one has a key.
func (b *builder) commonPair(l leaf, ca func() (signer, error)) (Material, error) {
	for _, h := range b.holders {
		if _, err := parseKey(h.Stored[l.pair.Key()]); err == nil {
			return l.renewed(h.Stored, ca, b.now)
		}
	}
	return l.renewed(nil, ca, b.now)
}

// renewed gives both files of a pair. It keeps a valid key when it reissues:
// only the certificate then changes, so the two never mismatch on the host.
func (l leaf) renewed(stored Material, ca func() (signer, error), now time.Time) (Material, error) {
	pair := Material{l.pair.Key(): stored[l.pair.Key()], l.pair.Cert(): stored[l.pair.Cert()]}
	key, err := parseKey(pair[l.pair.Key()])
	if err != nil {
		if key, err = rsa.GenerateKey(rand.Reader, keyBits); err != nil {
			return nil, err
		}
		pair[l.pair.Key()] = encodeKey(key)
	}
	by, err := ca()
	if err != nil || l.fits(pair, by, now) {
		return pair, err
	}
	l.names = withFormerNames(l.names, pair[l.pair.Cert()], key)
	if pair[l.pair.Cert()], err = l.issue(key, by, now); err != nil {
		return nil, fmt.Errorf("generating %s: %w", l.pair.Cert(), err)
	}
	return pair, nil
}

// withFormerNames adds the names of the key's last certificate, which clients may still use.
func withFormerNames(names []string, former []byte, key *rsa.PrivateKey) []string {
	chain, err := ParseCertificates(former)
	if err != nil || !key.PublicKey.Equal(chain[0].PublicKey) {
		return names
	}
	had := slices.Clone(chain[0].DNSNames)
	for _, address := range chain[0].IPAddresses {
		had = append(had, address.String())
	}
	for _, name := range had {
		if name != "" && !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// signingKey is never replaced once it has been written anywhere.
func (b *builder) signingKey(path string, bits int) (*rsa.PrivateKey, error) {
	if content, present := b.found[path]; present {
		return parseKey(content)
	}
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err == nil {
		b.put(everyone, path, encodeKey(key))
	}
	return key, err
}

func (b *builder) authority(a authority, stamp int64) (signer, error) {
	key, err := b.signingKey(a.pair.Key(), a.bits)
	if err != nil {
		return signer{}, err
	}
	content, present := b.found[a.pair.Cert()]
	if !present {
		if content, err = a.selfSign(key, b.now, stamp); err != nil {
			return signer{}, fmt.Errorf("generating %s: %w", a.pair.Cert(), err)
		}
		b.put(everyone, a.pair.Cert(), content)
	}
	certificates, err := ParseCertificates(content)
	if err != nil {
		return signer{}, err
	}
	// The bundle is where a cluster keeps the issuers of a CA that it was given.
	issuers, _ := ParseCertificates(withAll(b.anyStored(CABundle), b.alsoTrusted()))
	return signer{certificates[0], key, Chain(certificates[0], issuers)}, nil
}

func (b *builder) alsoTrusted() []byte {
	if b.policy.OwnCA == nil {
		return b.policy.AlsoTrusted
	}
	return withAll(withAll(nil, b.policy.OwnCA.Cert), b.policy.AlsoTrusted)
}

// fillBundles never drops a further CA that someone has added.
func (b *builder) fillBundles(h Holder, material Material) {
	for _, c := range caCopies {
		if ca := material[c.of.Cert()]; c.on.share(h.Roles) && !Contains(material[c.path], ca) {
			material[c.path] = ca
		}
	}
	if h.Master {
		material[CABundle] = withAll(material[CABundle], b.alsoTrusted())
	}
}

func (b *builder) serviceAccountKeys() error {
	key, err := b.signingKey(ServiceAccountKey, keyBits)
	if err != nil {
		return err
	}
	if b.anyStored(ServiceAccountPublicKey) == nil {
		b.put(everyone, ServiceAccountPublicKey, encodePublicKey(key.Public()))
	}
	return nil
}
