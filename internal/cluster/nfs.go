package cluster

import "slices"

// nfsPort is the only one that version 4 needs.
const nfsPort = 2049

// Export is a folder that the host in [nfs] serves.
type Export struct{ Path, Clients string }

// readExports has one for each component, whatever its kind of storage: operators make volumes of their own from them.
func readExports(r *reader, c *Cluster) (exports []Export) {
	for _, user := range []struct {
		prefix  string
		storage Storage
	}{
		{registryStorage, readStorage(r, registryStorage, ObjectStorage)},
		{metricsStoragePrefix, c.AddOnStorage.Metrics}, {loggingStoragePrefix, c.AddOnStorage.Logging},
		{loggingOpsStoragePrefix, c.AddOnStorage.LoggingOps}, {brokerStoragePrefix, c.AddOnStorage.Broker},
	} {
		export := Export{user.storage.NFSPath(), user.storage.NFSOptions}
		switch {
		case !user.storage.NFSIsOurs, slices.Contains(exports, export):
		case export.Clients == "":
			r.refuse(user.prefix+"nfs_options", "is empty", "name the clients, such as *(rw,root_squash)")
		case user.storage.NFSDirectory == "" || user.storage.VolumeName == "":
			r.refuse(r.firstSet(user.prefix+"nfs_directory", user.prefix+"volume_name"), "leaves the export without a folder of its own", "give both the directory and the volume's name")
		case slices.ContainsFunc(exports, func(other Export) bool { return other.Path == export.Path }):
			r.refuse(r.firstSet(user.prefix+"volume_name", user.prefix+"nfs_options"), "exports "+export.Path+" a second time, with other options", "give each component a volume name of its own")
		default:
			exports = append(exports, export)
		}
	}
	return exports
}
