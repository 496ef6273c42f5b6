package discovery

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"
)

func message(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), bytes.Join(parts, nil))
}

func text(number protowire.Number, value string) []byte { return message(number, []byte(value)) }

func TestNodesAreReadFromEtcdsFileAsTheyLastWere(t *testing.T) {
	node := func(name, address string) []byte {
		object := message(2, message(1, message(11, text(1, "role"), text(2, "infra"))),
			message(3, message(5, text(1, "InternalIP"), text(2, address))))
		return append(text(1, "/kubernetes.io/minions/"+name), message(5, []byte("k8s\x00"), object)...)
	}
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		revisions, err := tx.CreateBucket([]byte("key"))
		must(t, err)
		for i, record := range [][]byte{
			node("a", "192.0.2.1"), node("gone", "192.0.2.2"), text(1, "/kubernetes.io/pods/a"), node("a", "192.0.2.3"),
			text(1, "/kubernetes.io/minions/gone"),
		} {
			revision := append(binary.BigEndian.AppendUint64(nil, uint64(i)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
			if i == 4 {
				revision = append(revision, 't')
			}
			must(t, revisions.Put(revision, record))
		}
		return nil
	}))
	must(t, db.Close())
	content, err := os.ReadFile(path)
	must(t, err)

	nodes, err := nodesInDatabase(bytes.NewReader(content))
	if len(nodes) != 1 || fmt.Sprint(nodes[0].Metadata.Name, nodes[0].Metadata.Labels,
		nodes[0].Status.Addresses) != "amap[role:infra] [{InternalIP 192.0.2.3}]" {
		t.Errorf("got %+v, %v", nodes, err)
	}
	for _, damaged := range [][]byte{nil, content[:2*os.Getpagesize()], bytes.Repeat([]byte{7}, len(content))} {
		if _, err := nodesInDatabase(bytes.NewReader(damaged)); err == nil {
			t.Errorf("a damaged file of %d bytes is read", len(damaged))
		}
	}
}
