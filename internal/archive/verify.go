package archive

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"filippo.io/age"
)

// Checksum describes an archive's file.
type Checksum struct {
	Size   int64
	SHA256 string
}

// SaveVerified is Save, and then reads all of the file back as a restore would. One that is not whole is removed.
func SaveVerified(path string, m Manifest, snapshot io.Reader, lock Lock) (Checksum, error) {
	var keys Keys
	if len(lock) > 0 {
		lock = append(Lock{noting{lock[0], &keys.fileKey}}, lock[1:]...)
	}
	if err := Save(path, m, snapshot, lock); err != nil {
		return Checksum{}, err
	}
	if _, err := Open(path, keys); err != nil {
		_ = os.Remove(path) // The reason for removing it is what matters.
		return Checksum{}, fmt.Errorf("verifying the written backup: %w", err)
	}
	file, err := os.Open(path)
	if err != nil {
		return Checksum{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return Checksum{size, fmt.Sprintf("%x", hash.Sum(nil))}, err
}

// noting is a recipient that notes the key of the one file, since the recipients' own secret keys are best kept elsewhere.
type noting struct {
	age.Recipient
	fileKey *[]byte
}

func (n noting) WrapWithLabels(fileKey []byte) ([]*age.Stanza, []string, error) {
	*n.fileKey = append([]byte{}, fileKey...)
	if labelled, has := n.Recipient.(age.RecipientWithLabels); has {
		return labelled.WrapWithLabels(fileKey)
	}
	stanzas, err := n.Wrap(fileKey)
	return stanzas, nil, err
}
