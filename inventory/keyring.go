package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
	"github.com/shiftctl/shiftctl/inventory/internal/vault"
)

// keyring opens vaults, and remembers what has come out of them.
type keyring struct {
	passwords []vaultPassword // asking comes last

	mutex   sync.Mutex
	opened  map[string]string
	secrets map[string]bool
}

// vaultPassword is fetched when it is first needed, because a script may prompt.
type vaultPassword struct {
	id  string
	get func() (string, error)
}

// These follow the name of a file or a variable in a message.
var (
	errNoPassword = errors.New("is encrypted with ansible-vault, and no password is given; " +
		"use --vault-password-file or --ask-vault-pass")
	errWrongPassword = errors.New("is encrypted with ansible-vault, and none of the given passwords decrypts it; check the password, " +
		"and that the vault was not edited")
)

func (l *loader) addVaultPasswords(options Options) {
	k := l.inventory.keyring
	for i, source := range slices.Concat(options.VaultPasswordFiles, l.inventory.config.vaultPasswordFiles) {
		id, path, labelled := strings.Cut(source, "@")
		if !labelled || exists(source) {
			id, path = "", source
		}
		if path == "prompt" || path == "prompt_ask_vault_pass" {
			continue
		}
		path = expandPath(path, "")
		password := vaultPassword{id, sync.OnceValues(func() (string, error) { return readVaultPassword(id, path) })}
		// A slip on the command line shows at once. A setting may be meant for other inventories.
		if i < len(options.VaultPasswordFiles) && !isProgram(path) {
			if _, err := password.get(); err != nil {
				l.report(err)
				continue
			}
		}
		k.passwords = append(k.passwords, password)
	}
	if options.AskVaultPassword != nil {
		k.passwords = append(k.passwords, vaultPassword{get: sync.OnceValues(func() (string, error) {
			password, err := options.AskVaultPassword()
			return strings.Trim(password, asciiSpace), err
		})})
	}
}

const asciiSpace = " \t\n\r\v\f"

func readVaultPassword(id, path string) (string, error) {
	var password string
	if isProgram(path) {
		var arguments []string
		if id != "" && strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
			arguments = []string{"--vault-id", id}
		}
		ctx, cancel := context.WithTimeout(context.Background(), maxScriptTime)
		defer cancel()
		output, err := runProgram(ctx, path, arguments...)
		if err != nil {
			return "", err
		}
		password = strings.Trim(string(output), "\r\n")
	} else {
		text, err := readText(path)
		if err != nil {
			return "", err
		}
		password = strings.Trim(text, asciiSpace)
	}
	if password == "" {
		return "", errorAt(Position{File: path}, "the vault password is empty; give one")
	}
	return password, nil
}

// open tries the passwords that bear the vault's label, then the others.
func (k *keyring) open(encrypted string) (string, error) {
	k.mutex.Lock()
	text, known := k.opened[encrypted]
	k.mutex.Unlock()
	if known {
		return text, nil
	}
	envelope, err := vault.Parse(encrypted)
	if err != nil {
		return "", err
	}
	if len(k.passwords) == 0 {
		return "", errNoPassword
	}
	failure := errWrongPassword
	for _, matching := range []bool{true, false} {
		for _, source := range k.passwords {
			if (source.id != "" && source.id == envelope.ID) != matching {
				continue
			}
			password, err := source.get()
			if err != nil {
				failure = fmt.Errorf("is encrypted with ansible-vault, and the password could not be read: %w", err)
			} else if text, ok := envelope.Open(password); ok {
				k.mutex.Lock()
				k.opened[encrypted] = text
				k.mutex.Unlock()
				return text, nil
			}
		}
	}
	return "", failure
}

// note records the texts and numbers of a written value as secrets.
func (k *keyring) note(written any) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	var record func(any)
	record = func(scalar any) {
		switch scalar := scalar.(type) {
		case string:
			k.secrets[scalar], k.secrets[strings.TrimSpace(scalar)] = true, true
		case unsafeText:
			record(string(scalar))
		case bigInteger:
			record(string(scalar))
		case int:
			record(strconv.Itoa(scalar))
		case float64:
			record(jinja.FormatFloat(scalar))
		}
	}
	eachScalar(written, func(scalar any) {
		record(scalar)
		if text, ok := scalar.(string); ok {
			eachScalar(convertRendered(text), record)
		}
	})
	delete(k.secrets, "")
}

func (k *keyring) list() []string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return slices.Sorted(maps.Keys(k.secrets))
}

// Secrets returns, sorted, what has come out of vaults so far, for redaction:
// each inline value that has been used, and the texts and numbers in each used
// variable of an encrypted file. Copies made by [Inventory.WithFacts] share them.
func (inv *Inventory) Secrets() []string { return inv.keyring.list() }

// readText reads a file that may be a vault.
func (l *loader) readText(path string) (string, error) {
	text, err := readText(path)
	if err != nil || !vault.IsEncrypted(text) {
		return text, err
	}
	if text, err = l.inventory.keyring.open(text); err != nil {
		return "", &causedError{errorAt(Position{path, 1}, "the file %v", err), err}
	}
	l.encrypted[path] = true
	return DecodeText(path, []byte(text))
}
