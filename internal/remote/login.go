package remote

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const (
	byKey      = "publickey"
	byPassword = "password"
	byDialogue = "keyboard-interactive"
)

// attempt is one credential. Each key is an attempt of its own, so that one that cannot be
// unlocked does not end the turn of those after it, and a refusal can say what was tried.
type attempt struct {
	label   string
	method  string
	auth    func() (ssh.AuthMethod, error)
	tried   bool
	problem error // why it could not be used
}

// login authenticates one connection.
type login struct {
	endpoint *endpoint
	hostKey  *hostKeyCheck
	unlock   func(keyFile) (ssh.Signer, error)

	attempts  []*attempt
	offered   []ssh.PublicKey
	agentKeys []agentKey
	close     func()

	begun   bool
	allowed []string // the methods that the host last named
	partly  bool     // the host accepted something, and wanted more
}

type agentKey struct {
	ssh.Signer
	comment string
}

// newLogin orders the credentials. A host allows few tries (MaxAuthTries, six by default), so
// what was named for it goes before whatever else the agent holds.
func newLogin(ctx context.Context, e *endpoint, keys *keyring, clock *watchdog, hostKey *hostKeyCheck) *login {
	l := &login{endpoint: e, hostKey: hostKey, close: func() {}}
	l.unlock = func(key keyFile) (ssh.Signer, error) {
		defer clock.suspend()()
		return keys.unlock(ctx, key)
	}
	l.listAgentKeys(ctx)
	for _, path := range e.identityFiles {
		l.addKeyFile(readKeyFile(path))
	}
	l.addPassword()
	if !e.identitiesOnly {
		for _, key := range l.agentKeys {
			l.addKey("agent key "+key.comment, key.PublicKey(), atHand(key.Signer))
		}
	}
	for _, path := range e.fallbackFiles {
		if key := readKeyFile(path); !errors.Is(key.problem, fs.ErrNotExist) {
			l.addKeyFile(key)
		}
	}
	return l
}

func (l *login) listAgentKeys(ctx context.Context) {
	socket := l.endpoint.agentSocket
	if socket == "" {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		l.addUnusable("ssh-agent", err)
		return
	}
	l.close = func() { conn.Close() }
	context.AfterFunc(ctx, l.close)
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		l.addUnusable("ssh-agent", err)
	}
	for _, signer := range signers {
		name := ssh.FingerprintSHA256(signer.PublicKey())
		if key, ok := signer.PublicKey().(*agent.Key); ok && key.Comment != "" {
			name = lastLines(key.Comment)
		}
		l.agentKeys = append(l.agentKeys, agentKey{signer, name})
	}
}

func (l *login) addUnusable(label string, problem error) {
	l.attempts = append(l.attempts, &attempt{label: label, problem: problem})
}

func (l *login) addKeyFile(key keyFile) {
	label := "key " + key.path
	inAgent := slices.IndexFunc(l.agentKeys, func(held agentKey) bool {
		return key.public != nil && sameKey(held.PublicKey(), key.public)
	})
	fetch := func() (ssh.Signer, error) { return l.unlock(key) }
	switch {
	case key.signer != nil:
		fetch = atHand(key.signer)
	case inAgent >= 0:
		fetch = atHand(l.agentKeys[inAgent].Signer)
	case key.problem != nil:
		l.addUnusable(label, key.problem)
		return
	case key.public == nil:
		// It cannot even be offered without its passphrase.
		l.attempts = append(l.attempts, &attempt{label: label, method: byKey, auth: func() (ssh.AuthMethod, error) {
			signer, err := fetch()
			return ssh.PublicKeys(signer), err
		}})
		return
	}
	l.addKey(label, key.public, fetch, key.path+"-cert.pub")
}

func atHand(signer ssh.Signer) func() (ssh.Signer, error) {
	return func() (ssh.Signer, error) { return signer, nil }
}

// addKey adds a key, after any certificates that are found for it.
func (l *login) addKey(label string, public ssh.PublicKey, fetch func() (ssh.Signer, error), certificateFiles ...string) {
	if slices.ContainsFunc(l.offered, func(offered ssh.PublicKey) bool { return sameKey(offered, public) }) {
		return
	}
	l.offered = append(l.offered, public)
	add := func(label string, wrap func(ssh.Signer) (ssh.Signer, error)) {
		a := &attempt{label: label, method: byKey}
		a.auth = func() (ssh.AuthMethod, error) {
			signer, err := wrap(lazySigner{public, fetch, func(err error) { a.problem = err }})
			return ssh.PublicKeys(signer), err
		}
		l.attempts = append(l.attempts, a)
	}
	for _, path := range slices.Concat(l.endpoint.certificateFiles, certificateFiles) {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok && sameKey(certificate.Key, public) {
			add("certificate "+path, func(s ssh.Signer) (ssh.Signer, error) { return ssh.NewCertSigner(certificate, s) })
		}
	}
	add(label, func(s ssh.Signer) (ssh.Signer, error) { return s, nil })
}

func (l *login) addPassword() {
	password := l.endpoint.password
	if password == "" {
		return
	}
	add := func(label, method string, auth ssh.AuthMethod) *attempt {
		a := &attempt{label: label, method: method, auth: func() (ssh.AuthMethod, error) {
			if l.hostKey.changed {
				return nil, errors.New("not sent, because the host key has changed")
			}
			return auth, nil
		}}
		l.attempts = append(l.attempts, a)
		return a
	}
	add("the password", byPassword, ssh.Password(password))

	var dialogue *attempt
	answered := false
	dialogue = add("the password (keyboard-interactive)", byDialogue,
		ssh.KeyboardInteractive(func(_, _ string, questions []string, echoes []bool) ([]string, error) {
			// Empty answers to anything else (a code, a new password) end the dialogue in good order.
			answers := make([]string, len(questions))
			for i, question := range questions {
				if answered || echoes[i] {
					dialogue.problem = fmt.Errorf("the host also asked %q", strings.TrimSpace(question))
					continue
				}
				answers[i], answered = password, true
			}
			return answers, nil
		}))
}

// next is the ssh.ClientAuthCallback: it picks the first untried credential that the host allows.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.begun, l.allowed, l.partly = true, state.AllowedMethods, len(state.PartialSuccessMethods) > 0
	for _, a := range l.attempts {
		if a.tried || a.problem != nil || !slices.Contains(l.allowed, a.method) || !slices.Contains(l.endpoint.methods, a.method) {
			continue
		}
		auth, err := a.auth()
		if a.problem = err; err == nil {
			a.tried = true
			return auth, nil
		}
	}
	return nil, nil
}

// explain turns a failed handshake into a refused login, if it got that far.
func (l *login) explain(err error) error {
	if !l.begun {
		if cause := errors.Unwrap(err); cause != nil {
			return cause // without the library's "handshake failed"
		}
		return err
	}
	var tried, clauses []string
	for _, a := range l.attempts {
		if a.problem != nil {
			clauses = append(clauses, fmt.Sprintf("could not use %s (%v)", a.label, a.problem))
		} else if a.tried {
			tried = append(tried, a.label)
		}
	}
	if len(tried) > 0 {
		clauses = slices.Insert(clauses, 0, "tried "+strings.Join(tried, ", "))
	} else if len(clauses) == 0 {
		clauses = []string{"found no key or password to offer"}
	}
	if l.partly {
		clauses = append(clauses, "the host requires an additional authentication method: "+strings.Join(l.allowed, ", "))
	} else {
		clauses = append(clauses, "the host accepts "+strings.Join(l.allowed, ", "))
	}

	fix := l.endpoint.fix("Check ansible_user, and use a key that the host accepts (ansible_ssh_private_key_file, " +
		"--private-key or ssh-add) or a password (ansible_password or --ask-pass).")
	if strings.Contains(strings.ToLower(err.Error()), "too many authentication") {
		clauses = append(clauses, "sshd disconnected after too many authentication failures")
		fix = l.endpoint.fix("Select the right key with ansible_ssh_private_key_file or --private-key, so that it is tried first, " +
			"and check ansible_user.")
	}
	if endsStream(err) {
		clauses = append(clauses, "sshd disconnected without giving a reason")
	}
	refusal := fmt.Errorf("%s refused the login of user %q: %s", l.endpoint.address(), l.endpoint.user, strings.Join(clauses, "; "))
	// A password is not tried again, which could lock the account.
	if endsStream(err) && !slices.ContainsFunc(l.attempts, func(a *attempt) bool { return a.tried && a.method != byKey }) {
		refusal = hangUpError{refusal}
	}
	return &UnreachableError{Err: refusal, Fix: fix}
}
