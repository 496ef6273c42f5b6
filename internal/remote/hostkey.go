package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// hostKeyPolicy is the meaning of StrictHostKeyChecking.
type hostKeyPolicy int

const (
	askAboutNewKeys hostKeyPolicy = iota
	acceptNewKeys
	acceptKnownKeys
	acceptAnyKey
)

// hostKeyCheck checks the key of one connection.
type hostKeyCheck struct {
	dialer   *Dialer
	endpoint *endpoint
	address  string // what known_hosts is searched for
	known    *knownhosts.HostKeyDB

	accepted ssh.PublicKey
	changed  bool // accepted although known_hosts has another
}

func (d *Dialer) newHostKeyCheck(e *endpoint) (*hostKeyCheck, error) {
	h := &hostKeyCheck{dialer: d, endpoint: e, address: strings.ToLower(e.address())}
	if e.hostKeyAlias != "" {
		h.address = net.JoinHostPort(e.hostKeyAlias, "22") // ssh records an alias without a port
	}
	return h, h.load()
}

func (h *hostKeyCheck) load() (err error) {
	if h.known, err = h.dialer.knownHosts.read(slices.Concat(h.endpoint.userKnownHosts, h.endpoint.globalKnownHosts)); err != nil {
		return unreachable("Fix or remove that known_hosts file.", "cannot read the known host keys: %w", err)
	}
	return nil
}

// algorithms puts first the kinds of key that can be checked. The others follow, so that a host
// with none of those kinds is reported as changed and not as a failed negotiation.
func (h *hostKeyCheck) algorithms() []string {
	var plain, certified []string
	for _, algorithm := range append(ssh.SupportedAlgorithms().HostKeys, ssh.KeyAlgoRSA, ssh.CertAlgoRSAv01) {
		if strings.Contains(algorithm, "-cert-") {
			certified = append(certified, algorithm)
		} else {
			plain = append(plain, algorithm)
		}
	}
	var preferred []string
	if len(h.authorities()) > 0 {
		preferred = certified
	}
	// For a new host, Ed25519 is what ssh would record.
	var all []string
	for _, algorithm := range slices.Concat(preferred, h.known.HostKeyAlgorithms(h.address), []string{ssh.KeyAlgoED25519}, plain) {
		if algorithm != "" && !slices.Contains(all, algorithm) {
			all = append(all, algorithm)
		}
	}
	return all
}

func (h *hostKeyCheck) authorities() []knownhosts.PublicKey {
	return slices.DeleteFunc(h.known.HostKeys(h.address), func(key knownhosts.PublicKey) bool { return !key.Cert })
}

// hasRecordedKey is false of a host that known_hosts has at most an authority for.
func (h *hostKeyCheck) hasRecordedKey() bool {
	return len(h.known.HostKeys(h.address)) > len(h.authorities())
}

// verify is the ssh.HostKeyCallback. It is called again whenever the connection is rekeyed.
func (h *hostKeyCheck) verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	if h.accepted != nil {
		if !sameKey(h.accepted, key) {
			return errors.New("the host key changed during the connection")
		}
		return nil
	}
	if h.lookUp(key) != nil {
		if err := h.validate(key); err != nil {
			return err
		}
	}
	if h.endpoint.keyOnly {
		return errKeyScanned
	}
	// The check lasts as long as the connection, and would keep its version of known_hosts in memory.
	h.accepted, h.known = key, nil
	return nil
}

func (h *hostKeyCheck) lookUp(key ssh.PublicKey) error {
	return h.known.HostKeyCallback()(h.address, tcpName(h.address), key)
}

// check decides about a key that known_hosts did not vouch for.
func (h *hostKeyCheck) validate(key ssh.PublicKey) error {
	if certificate, ok := key.(*ssh.Certificate); ok {
		// A host that should have a valid certificate is not taken on trust instead.
		if err := h.lookUp(key); h.lookUp(certificate.Key) != nil && h.endpoint.hostKeyPolicy != acceptAnyKey {
			return unreachable("Renew the host's certificate, or check the @cert-authority line in known_hosts.",
				"the host certificate of %s is not valid: %w", h.name(), err)
		}
		key = certificate.Key
	}
	// Another connection may have recorded this host meanwhile.
	h.dialer.knownHostsMu.Lock()
	defer h.dialer.knownHostsMu.Unlock()
	if err := h.load(); err != nil {
		return err
	}

	err := h.lookUp(key)
	var revoked *xknownhosts.RevokedError
	var mismatch *xknownhosts.KeyError
	if errors.As(err, &revoked) {
		return unreachable("Generate a new SSH host key on the host.", "the host key of %s (%s) is revoked by %s:%d",
			h.name(), describeKey(key), revoked.Revoked.Filename, revoked.Revoked.Line)
	}
	if !errors.As(err, &mismatch) {
		return err
	}
	authorities := h.authorities()
	recorded := slices.DeleteFunc(mismatch.Want, func(known xknownhosts.KnownKey) bool {
		return slices.ContainsFunc(authorities, func(ca knownhosts.PublicKey) bool { return sameKey(ca, known.Key) })
	})
	if len(recorded) == 0 {
		return h.checkNew(key)
	}
	sameKind := slices.IndexFunc(recorded, func(known xknownhosts.KnownKey) bool { return known.Key.Type() == key.Type() })
	return h.checkChanged(key, recorded[max(sameKind, 0)])
}

func (h *hostKeyCheck) checkChanged(key ssh.PublicKey, old xknownhosts.KnownKey) error {
	change := fmt.Sprintf("the host key of %s has changed: it is now %s, but %s:%d has %s",
		h.name(), describeKey(key), old.Filename, old.Line, describeKey(old.Key))
	if h.endpoint.hostKeyPolicy != acceptAnyKey {
		return unreachable(fmt.Sprintf("If the host was rebuilt, remove the old key: ssh-keygen -R %s -f %s. If not, "+
			"someone may be intercepting the connection.", quote(h.name()), quote(old.Filename)), "%s", change)
	}
	h.changed = true
	h.dialer.notice(h.endpoint.name, change+"; continuing, because host key checking is off")
	return nil
}

func (h *hostKeyCheck) checkNew(key ssh.PublicKey) error {
	e := h.endpoint
	file := os.DevNull
	if len(e.userKnownHosts) > 0 {
		file = e.userKnownHosts[0]
	}
	what := fmt.Sprintf("the new host key of %s (%s)", h.name(), describeKey(key))
	switch {
	case e.hostKeyPolicy == acceptKnownKeys:
		return unreachable(fmt.Sprintf("Check the fingerprint and add the key to %s, or set StrictHostKeyChecking=accept-new.", file),
			"the host key of %s (%s) is not known, and StrictHostKeyChecking is on", h.name(), describeKey(key))
	case e.hostKeyPolicy == askAboutNewKeys && !h.dialer.newKeys.isTrusted(h.name()+" "+describeKey(key)):
		return unreachable("Run the command in a terminal, which shows all new keys and asks once. Or add the keys to "+file+
			", or accept new keys with --ssh-common-args '-o StrictHostKeyChecking=accept-new'.",
			"the host key of %s (%s) is not known", h.name(), describeKey(key))
	case e.keyOnly:
	case file == os.DevNull && e.hostKeyPolicy == acceptAnyKey:
		// The operator has said twice over that keys are of no interest.
	case file == os.DevNull:
		h.dialer.notice(e.name, "accepted "+what+" without recording it")
	default:
		if err := h.record(file, key); err != nil {
			h.dialer.notice(e.name, fmt.Sprintf("accepted %s but could not record it: %v", what, err))
		} else {
			h.dialer.notice(e.name, "recorded "+what+" in "+file)
		}
	}
	return nil
}

func (h *hostKeyCheck) record(path string, key ssh.PublicKey) error {
	name := h.name()
	if h.endpoint.hashKnownHosts {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// name is the host as known_hosts spells it.
func (h *hostKeyCheck) name() string { return knownhosts.Normalize(h.address) }

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
