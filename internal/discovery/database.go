package discovery

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/shiftctl/shiftctl/internal/kube"
)

// nodesInDatabase reads the Nodes from a copy of etcd's file, for a cluster whose servers cannot be asked.
func nodesInDatabase(content io.Reader) (nodes []kube.Node, err error) {
	file, err := os.CreateTemp("", "shiftctl")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// It has every secret of the cluster, so it has no name while it is filled.
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	if _, err := io.Copy(file, content); err != nil {
		return nil, err
	}
	// bbolt maps the file, and panics or faults at damage.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if damage := recover(); damage != nil {
			err = fmt.Errorf("the database is damaged: %v", damage)
		}
	}()
	db, err := bbolt.Open(file.Name(), 0, &bbolt.Options{
		ReadOnly: true, OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	latest := map[string]kube.Node{}
	err = db.View(func(tx *bbolt.Tx) error {
		revisions := tx.Bucket([]byte("key"))
		if revisions == nil {
			return errors.New("the database has no keys")
		}
		return revisions.ForEach(func(revision, record []byte) error {
			name, isNode := bytes.CutPrefix(field(record, 1), []byte("/kubernetes.io/minions/"))
			// A revision has 17 bytes, and one more if it deletes its key.
			if isNode && len(revision) > 17 {
				delete(latest, string(name))
			} else if isNode {
				latest[string(name)] = decodeNode(string(name), field(record, 5))
			}
			return nil
		})
	})
	return slices.Collect(maps.Values(latest)), err
}

// decodeNode uses the field numbers of Kubernetes's protocol buffers.
// The API's own types would add megabytes to the program for four fields.
func decodeNode(name string, stored []byte) kube.Node {
	object := field(bytes.TrimPrefix(stored, []byte("k8s\x00")), 2)
	metadata, status := field(object, 1), field(object, 3)
	node := kube.Node{Metadata: kube.Metadata{Name: name, Labels: map[string]string{}}}
	for _, label := range fields(metadata, 11) {
		node.Metadata.Labels[string(field(label, 1))] = string(field(label, 2))
	}
	for _, address := range fields(status, 5) {
		node.Status.Addresses = append(node.Status.Addresses,
			kube.NodeAddress{Type: string(field(address, 1)), Address: string(field(address, 2))})
	}
	node.Status.NodeInfo.ContainerRuntimeVersion = string(field(field(status, 7), 6))
	return node
}

// fields gives the texts and messages that a message has under a number.
func fields(message []byte, wanted protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}

func field(message []byte, wanted protowire.Number) []byte {
	if values := fields(message, wanted); len(values) > 0 {
		return values[0]
	}
	return nil
}
