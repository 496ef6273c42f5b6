package recovery

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/remote"
)

// Where a bbolt database's first two pages keep what is needed to find its root.
const (
	pageSizeAt, rootAt, transactionAt = 24, 32, 64
	headerSize                        = transactionAt + 8
	largestPage                       = 64 << 10
)

// appliedKey is followed by its value. Its bucket is small, so it lies within the root page.
const appliedKey = "consistent_index"

// applied is the last entry of etcd's log that the member's database has, or 0 if that cannot be told.
// It reads the file, since etcdctl may exist only in an image, and waits for the lock of a member that runs.
func (m Member) applied(ctx context.Context) (uint64, error) {
	read := func(size, skip uint64) ([]byte, error) {
		return unlogged(ctx, m.On, remote.Command{
			Script: pieceScript, Args: []string{m.database(), strconv.FormatUint(size, 10), strconv.FormatUint(skip, 10)},
		})
	}
	start, err := read(largestPage+headerSize, 0)
	if err != nil || len(start) < headerSize {
		return 0, err
	}
	order := binary.LittleEndian
	pageSize := uint64(order.Uint32(start[pageSizeAt:]))
	if pageSize < headerSize || pageSize+headerSize > uint64(len(start)) {
		return 0, nil
	}
	if second := start[pageSize:]; order.Uint64(second[transactionAt:]) > order.Uint64(start[transactionAt:]) {
		start = second
	}
	root, err := read(pageSize, uint64(order.Uint32(start[rootAt:])))
	if _, value, found := bytes.Cut(root, []byte(appliedKey)); found && len(value) >= 8 {
		return binary.BigEndian.Uint64(value), nil
	}
	return 0, err
}
