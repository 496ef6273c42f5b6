package archive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"
)

// Lock is whom an archive is encrypted to. An empty one leaves it plain.
type Lock []age.Recipient

// NewLock takes a passphrase or else recipients, each a public key of age's or a file that lists some.
func NewLock(recipients []string, passphrase string) (Lock, error) {
	if passphrase != "" {
		if len(recipients) > 0 {
			return nil, errors.New("a backup is encrypted with either a passphrase or --encrypt-to keys; give only one of them")
		}
		recipient, err := age.NewScryptRecipient(passphrase)
		return Lock{recipient}, err
	}
	var lock Lock
	for _, recipient := range recipients {
		if strings.HasPrefix(strings.ToUpper(recipient), "AGE-SECRET-KEY-") {
			return nil, errors.New("--encrypt-to was given a secret key; give the public key, which `age-keygen -y` prints")
		}
		list, err := os.ReadFile(recipient)
		if err != nil && !strings.HasPrefix(recipient, "age1") {
			return nil, fmt.Errorf("--encrypt-to takes a public key that starts with age1, or a file of such keys: %w", err)
		} else if err != nil {
			list = []byte(recipient)
		}
		if strings.Contains(string(list), "AGE-SECRET-KEY-") {
			return nil, errors.New(recipient + " contains a secret key; give the public key, which `age-keygen -y` prints")
		}
		parsed, err := age.ParseRecipients(strings.NewReader(string(list)))
		if err != nil {
			return nil, fmt.Errorf("the recipient %s: %w", recipient, err)
		}
		lock = append(lock, parsed...)
	}
	if len(lock) > 1 {
		// Some kinds of key cannot be mixed, which is better learnt before the snapshot.
		if _, err := age.Encrypt(io.Discard, lock...); err != nil {
			return nil, err
		}
	}
	return lock, nil
}

// AskNewPassphrase asks twice, since a typing error would make the archive useless.
func AskNewPassphrase(ask func(prompt string) (string, error)) (string, error) {
	passphrase, err := ask("Passphrase for the backup: ")
	if err != nil {
		return "", err
	}
	again, err := ask("Repeat the passphrase: ")
	if err == nil && (again != passphrase || passphrase == "") {
		err = errors.New("the passphrases are empty or do not match")
	}
	return passphrase, err
}

// SameLock is a lock that the keys which opened this archive open too. It is empty for a plain archive.
func (a *Archive) SameLock() (lock Lock, _ error) {
	if !a.Encrypted {
		return nil, nil
	}
	if len(a.keys.IdentityFiles) == 0 {
		passphrase, err := a.keys.Passphrase()
		if err != nil {
			return nil, err
		}
		return NewLock(nil, passphrase)
	}
	identities, err := a.keys.fromFiles()
	for _, identity := range identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			lock = append(lock, identity.Recipient())
		case *age.HybridIdentity:
			return Lock{identity.Recipient()}, nil // It cannot be mixed with the other kind.
		}
	}
	return lock, err
}

// Keys open encrypted archives.
type Keys struct {
	// IdentityFiles hold secret keys, as age-keygen writes them.
	IdentityFiles []string
	// Passphrase, if set, is called for an archive that has one, each time that it is read.
	Passphrase func() (string, error)

	// fileKey opens the one archive that has just been written.
	fileKey []byte
}

const ageIntro = "age-encryption.org/"

func (k Keys) unlock(from *bufio.Reader) (plain io.Reader, encrypted bool, err error) {
	start, err := from.Peek(64)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, err
	case !strings.HasPrefix(string(start), ageIntro):
		return from, false, nil
	}
	identities, wrong := k.fromFiles, "none of the keys given with --identity decrypts the archive"
	if strings.Contains(string(start), "\n-> scrypt ") {
		identities, wrong = k.fromPassphrase, "the passphrase is wrong"
	}
	if k.fileKey != nil {
		identities = func() ([]age.Identity, error) { return []age.Identity{age.NewInjectedFileKeyIdentity(k.fileKey)}, nil }
	}
	found, err := identities()
	if err != nil {
		return nil, true, err
	}
	plain, err = age.Decrypt(from, found...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		return nil, true, errors.New(wrong + ", or the archive's header is damaged")
	} else if err != nil {
		return nil, true, damaged(err)
	}
	return plain, true, nil
}

func (k Keys) fromPassphrase() ([]age.Identity, error) {
	if k.Passphrase == nil {
		return nil, errors.New("the archive is encrypted with a passphrase; pass it with --passphrase-file")
	}
	passphrase, err := k.Passphrase()
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	return []age.Identity{identity}, err
}

func (k Keys) fromFiles() (identities []age.Identity, err error) {
	if len(k.IdentityFiles) == 0 {
		return nil, errors.New("the archive is encrypted to an age key; pass the secret key's file with --identity")
	}
	for _, path := range k.IdentityFiles {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		parsed, err := age.ParseIdentities(strings.NewReader(string(content)))
		if err != nil {
			// The library's words may quote the key.
			return nil, errors.New(path + " is not an age secret key file, as written by age-keygen")
		}
		identities = append(identities, parsed...)
	}
	return identities, nil
}
