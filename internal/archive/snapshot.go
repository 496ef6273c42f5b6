package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
)

// A bbolt database begins with the header of a page, and then this number.
const (
	boltMagic   = 0xED0CDAED
	boltMagicAt = 16
)

// copy passes the snapshot on, and says at the end whether it was the one described, and whole.
func (s Snapshot) copy(to io.Writer, from io.Reader) error {
	var head, tail bytes.Buffer
	sum := sha256.New()
	headSize, tailSize := int64(boltMagicAt+4), int64(sha256.Size)
	if s.Size < headSize+tailSize {
		return errors.New("the snapshot is too short to be an etcd database")
	}
	if _, err := io.CopyN(io.MultiWriter(to, sum, &head), from, headSize); err != nil {
		return unexpected(err)
	}
	if _, err := io.CopyN(io.MultiWriter(to, sum), from, s.Size-headSize-tailSize); err != nil {
		return unexpected(err)
	}
	ofDatabase := sum.Sum(nil)
	if _, err := io.CopyN(io.MultiWriter(to, sum, &tail), from, tailSize); err != nil {
		return unexpected(err)
	}
	switch {
	case hex.EncodeToString(sum.Sum(nil)) != s.SHA256:
		return errors.New("the snapshot does not match its checksum")
	case binary.LittleEndian.Uint32(head.Bytes()[boltMagicAt:]) != boltMagic:
		return errors.New("the snapshot is not an etcd database")
	case !s.Copied && !bytes.Equal(tail.Bytes(), ofDatabase):
		return errors.New("the snapshot does not end with a valid etcd checksum")
	default:
		return nil
	}
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
