package cluster

import "slices"

const (
	brokerStoragePrefix     = "openshift_hosted_etcd_storage_"
	metricsStoragePrefix    = "openshift_metrics_storage_"
	loggingStoragePrefix    = "openshift_logging_storage_"
	loggingOpsStoragePrefix = "openshift_loggingops_storage_"
)

var addOnStorageVariables = variableSection{"Storage of add-ons", slices.Concat(
	storageVariables(brokerStoragePrefix, "the Ansible broker", "etcd", "1Gi", "ReadWriteOnce", "false"),
	storageVariables(metricsStoragePrefix, "metrics", "metrics", "10Gi", "ReadWriteOnce", "false"),
	storageVariables(loggingStoragePrefix, "logging", "logging-es", "10Gi", "ReadWriteOnce", "false"),
	storageVariables(loggingOpsStoragePrefix, "ops logging", "logging-es-ops", "10Gi", "ReadWriteOnce", "false"),
)}

// AddOnStorage is read for add-ons that are off too, since an NFS server exports it all.
type AddOnStorage struct{ Broker, Metrics, Logging, LoggingOps Storage }

func readAddOnStorage(r *reader) AddOnStorage {
	return AddOnStorage{
		Broker: readStorage(r, brokerStoragePrefix), Metrics: readStorage(r, metricsStoragePrefix),
		Logging: readStorage(r, loggingStoragePrefix), LoggingOps: readStorage(r, loggingOpsStoragePrefix),
	}
}
