package remote

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
)

// keyFile is an IdentityFile, read but not decrypted.
type keyFile struct {
	path      string
	public    ssh.PublicKey // nil for an encrypted PEM key without a .pub file
	signer    ssh.Signer    // nil if the key is encrypted or unusable
	encrypted []byte
	problem   error // why only an agent could sign for it
}

func readKeyFile(path string) keyFile {
	key := keyFile{path: path}
	data, err := os.ReadFile(path)
	if err == nil {
		key.signer, err = ssh.ParsePrivateKey(data)
	}
	var locked *ssh.PassphraseMissingError
	var unreadable *fs.PathError
	switch {
	case err == nil:
		key.public = key.signer.PublicKey()
	case errors.As(err, &locked):
		key.public, key.encrypted = locked.PublicKey, data
	case errors.As(err, &unreadable):
		key.problem = unreadable.Err
	default:
		key.problem = fmt.Errorf("not a usable private key: %w", err)
		key.public = readPublicKey(path) // naming a public key picks it from the agent
	}
	if key.public == nil {
		key.public = readPublicKey(path + ".pub")
	}
	return key
}

// readPublicKey returns nil if path holds none.
func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

// keyring decrypts keys, asking for each passphrase once however many hosts want the key.
type keyring struct {
	ask func(prompt string) (string, error)

	mu       sync.Mutex
	unlocked map[string]unlockedKey // by the file's contents, whatever path led to it
}

type unlockedKey struct {
	signer ssh.Signer
	err    error
}

func (k *keyring) unlock(ctx context.Context, key keyFile) (ssh.Signer, error) {
	if k.ask == nil {
		return nil, errors.New("the key needs a passphrase, and there is no terminal to ask for it; use ssh-agent")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	result, asked := k.unlocked[string(key.encrypted)]
	if !asked {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result.signer, result.err = k.decrypt(key)
		k.unlocked[string(key.encrypted)] = result
	}
	return result.signer, result.err
}

func (k *keyring) decrypt(key keyFile) (ssh.Signer, error) {
	passphrase, err := k.ask(fmt.Sprintf("Passphrase for key %s: ", key.path))
	if err != nil {
		return nil, fmt.Errorf("no passphrase: %w", err)
	}
	if passphrase == "" {
		return nil, errors.New("no passphrase was given")
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(key.encrypted, []byte(passphrase))
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errors.New("wrong passphrase")
	}
	return signer, err
}

// lazySigner offers a public key, and fetches the private one only if the host would take it.
type lazySigner struct {
	public ssh.PublicKey
	fetch  func() (ssh.Signer, error)
	failed func(error)
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s lazySigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer, err := s.fetch()
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok && err == nil {
		signature, err = chooser.SignWithAlgorithm(random, data, algorithm)
	} else if err == nil {
		signature, err = signer.Sign(random, data)
	}
	if err != nil {
		s.failed(err)
	}
	return signature, err
}
