package cluster

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/shiftctl/shiftctl/internal/vars"
)

const (
	brokerStoragePrefix     = "openshift_hosted_etcd_storage_"
	metricsStoragePrefix    = "openshift_metrics_storage_"
	loggingStoragePrefix    = "openshift_logging_storage_"
	loggingOpsStoragePrefix = "openshift_loggingops_storage_"
)

var addOnStorageVariables = vars.Section{Title: "Storage of add-ons", Variables: slices.Concat(
	storageVariables(brokerStoragePrefix, "the Ansible broker", "etcd", "1Gi", "ReadWriteOnce", "false"),
	storageVariables(metricsStoragePrefix, "metrics", "metrics", "10Gi", "ReadWriteOnce", "false"),
	storageVariables(loggingStoragePrefix, "logging", "logging-es", "10Gi", "ReadWriteOnce", "false"),
	storageVariables(loggingOpsStoragePrefix, "ops logging", "logging-es-ops", "10Gi", "ReadWriteOnce", "false"),
)}

// AddOnStorage is read for add-ons that are off too, since an NFS server exports it all.
type AddOnStorage struct{ Broker, Metrics, Logging, LoggingOps Storage }

func readAddOnStorage(r *Reader) AddOnStorage {
	return AddOnStorage{
		Broker: readStorage(r, brokerStoragePrefix), Metrics: readStorage(r, metricsStoragePrefix),
		Logging: readStorage(r, loggingStoragePrefix), LoggingOps: readStorage(r, loggingOpsStoragePrefix),
	}
}

// DataClaim is the claim of one pod that holds data.
type DataClaim struct {
	Name, Size  string
	AccessModes []string
	Selector    []Label
	// Class is nil for the default one.
	Class *string
	// ClassSetting names the variable that gives it, where it must exist already.
	ClassSetting string
}

// Claims gives each name a claim. The first gets the volume that the install makes, if there is one.
func (s Storage) Claims(r *Reader, claimPrefix string, names []string, dynamic bool) []DataClaim {
	s.checkFit(r, claimPrefix+"pvc_size")
	size := r.Amount(claimPrefix + "pvc_size")
	classVariable := r.FirstSet(claimPrefix+"pvc_storage_class_name", s.Prefix+"storageclass")
	class := r.Text(classVariable)
	claims := make([]DataClaim, len(names))
	for i, name := range names {
		claim := DataClaim{Name: name, Size: cmp.Or(size, s.Size), AccessModes: s.AccessModes}
		if class != "" {
			claim.Class, claim.ClassSetting = &class, r.Locate(classVariable)
		}
		// A provisioner refuses a claim that has a selector.
		if !dynamic && s.Kind != DynamicStorage {
			claim.Selector = s.Labels
		}
		if i == 0 && s.MakesVolume() {
			claim.Class, claim.ClassSetting = cmp.Or(s.Class, new(string)), ""
		}
		if i == 0 && s.UsesClaim() && s.CreateVolume && s.CreateClaim {
			claim.Name = s.ClaimName()
		}
		claims[i] = claim
	}
	return claims
}

// checkFit refuses a claim that would wait for ever beside the volume that is made for it.
func (s Storage) checkFit(r *Reader, claimSize string) {
	asked, has := r.Amount(claimSize), r.Amount(s.Prefix+"volume_size")
	if !s.MakesVolume() || asked == "" || has == "" {
		return
	}
	if parsed := resource.MustParse(asked); parsed.Cmp(resource.MustParse(has)) > 0 {
		r.Refuse(claimSize, "is larger than the volume size of "+has, "lower it, or raise "+s.Prefix+"volume_size")
	}
}
