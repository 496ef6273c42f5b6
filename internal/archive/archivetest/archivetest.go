// Package archivetest makes up the contents of backups.
package archivetest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/archive"
)

// Database has the beginning of a real one, and then the text.
func Database(text string) []byte {
	pages := make([]byte, 1024)
	binary.LittleEndian.PutUint32(pages[16:], 0xED0CDAED)
	copy(pages[64:], text)
	return pages
}

// Snapshot is a Database as etcd hands it out, and its description.
func Snapshot(text string) ([]byte, archive.Snapshot) {
	sum := sha256.Sum256(Database(text))
	content := append(Database(text), sum[:]...)
	return content, archive.Snapshot{Host: "master1.example.com", Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
}

// File is root's, and private.
func File(path, content string) archive.Entry {
	return archive.Entry{Path: path, Kind: archive.File, Mode: 0o600, Owner: "root:root", Content: []byte(content)}
}
