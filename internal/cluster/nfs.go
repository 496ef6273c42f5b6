package cluster

import (
	"slices"
	"strings"
)

// nfsPort is the only one that version 4 needs.
const nfsPort = 2049

// Export is a directory that the host in [nfs] may serve.
type Export struct {
	Path string
	// Clients is empty for the cluster's nodes.
	Clients string
	// Spare is true if its component has another kind of storage. openshift-ansible exports those too, and operators make volumes of them.
	Spare bool
}

func readExports(r *Reader, c *Cluster) (exports []Export) {
	a := c.AddOnStorage
	for _, storage := range []Storage{readStorage(r, registryStorage, ObjectStorage), a.Metrics, a.Logging, a.LoggingOps, a.Broker} {
		export := Export{storage.NFSPath(), storage.NFSOptions, storage.Kind != NFSStorage}
		same := slices.IndexFunc(exports, func(other Export) bool { return other.Path == export.Path })
		switch {
		case !storage.NFSIsOurs:
		case storage.NFSDirectory == "" || storage.VolumeName == "":
			r.Refuse(r.FirstSet(storage.Prefix+"nfs_directory", storage.Prefix+"volume_name"), "does not give the export its own directory",
				"set both the directory and the volume name")
		case same >= 0 && exports[same].Clients != export.Clients:
			r.Refuse(r.FirstSet(storage.Prefix+"volume_name", storage.Prefix+"nfs_options"),
				"exports "+export.Path+" a second time, with different options", "give each component a unique volume name")
		case same >= 0:
			exports[same].Spare = exports[same].Spare && export.Spare
		default:
			exports = append(exports, export)
			if !export.Spare && slices.ContainsFunc(strings.Fields(export.Clients), isEveryHost) {
				r.Warn(storage.Prefix+"nfs_options", "lets every host that reaches the server mount "+export.Path,
					"remove it to export only to the cluster's nodes")
			}
		}
	}
	return exports
}

func isEveryHost(client string) bool { return client == "*" || strings.HasPrefix(client, "*(") }
