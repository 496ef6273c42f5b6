package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// CheckSettings tune a host's health checks.
type CheckSettings struct {
	disabled []string
	// memoryGiB is 0 where the role decides.
	memoryGiB float64
	// diskGB is by path, then by inventory group; the group "" is every host.
	diskGB map[string]map[string]float64

	// These are the percentages of docker's storage that may be in use.
	MaxOverlayUsage, MaxPoolDataUsage, MaxPoolMetadataUsage float64
}

// DisableCheckFix tells how a health check is turned off.
const DisableCheckFix = "to skip individual checks, list them in openshift_disable_check"

// What to tell an operator whose host falls short.
const (
	MemoryFix = "Add memory, or lower openshift_check_min_host_memory_gb."
	DiskFix   = "Free or add space, or lower openshift_check_min_host_disk_gb."

	OverlayUsageFix      = "Free or add space, or raise max_overlay_usage_percent."
	PoolDataUsageFix     = "Remove images, extend the volume group, or raise max_thinpool_data_usage_percent."
	PoolMetadataUsageFix = "Remove images, extend the volume group, or raise max_thinpool_meta_usage_percent."
	EtcdAddressFix       = "Make the name resolve to that address, or set etcd_ip to the address that the name resolves to."
	DockerBridgeFix      = "Choose another range, or move the bridge with --bip in openshift_docker_options."
)

// The settings that a check's message may point to.
const (
	ServiceNetworkSetting = "openshift_portal_net"
	PodNetworkSetting     = "osm_cluster_network_cidr"
	PackageVersionSetting = "openshift_pkg_version"
)

// Disabled reports whether the inventory turns a check off.
func (s CheckSettings) Disabled(check string) bool {
	return slices.Contains(s.disabled, check) || slices.Contains(s.disabled, "*")
}

// MinimumMemoryGiB is what the host's role or the inventory asks for.
func (h *Host) MinimumMemoryGiB() float64 {
	switch {
	case h.Checks.memoryGiB > 0:
		return h.Checks.memoryGiB
	case h.IsMaster:
		return 16
	default:
		return 8
	}
}

// MinimumDiskGB gives the free space wanted under each path.
func (h *Host) MinimumDiskGB() map[string]float64 {
	wanted := map[string]float64{"/var": 15, "/usr/local/bin": 1, "/tmp": 1}
	if h.IsEtcd {
		wanted["/var"] = 20
	}
	if h.IsMaster {
		wanted["/var"] = 40
	}
	member := map[string]bool{"": true, "nodes": h.IsNode, "masters": h.IsMaster, "etcd": h.IsEtcd}
	for path, byGroup := range h.Checks.diskGB {
		var sizes []float64
		for group, size := range byGroup {
			if member[group] {
				sizes = append(sizes, size)
			}
		}
		if len(sizes) > 0 {
			wanted[path] = slices.Max(sizes)
		}
	}
	return wanted
}

// CheckNames are the health checks that an inventory may name. The first line has upstream's.
var CheckNames = []string{
	"memory_availability", "disk_availability", "package_availability", "package_version", "docker_image_availability", "docker_storage",
	"host_names", "dns_wildcard", "host_reachability", "network_ranges", "network_manager", "port_availability",
	"clock_skew", "kernel_settings", "selinux", "file_systems", "leftovers",
}

func readCheckSettings(r *Reader) CheckSettings {
	settings := CheckSettings{
		disabled:  r.Words("openshift_disable_check"),
		memoryGiB: vars.Read(r.Reader, "openshift_check_min_host_memory_gb", vars.AsNumber, "a number"),
		diskGB:    vars.Read(r.Reader, "openshift_check_min_host_disk_gb", asDiskSizes, "a number, or a mapping of paths to groups to numbers"),

		MaxOverlayUsage:      r.percentage("max_overlay_usage_percent"),
		MaxPoolDataUsage:     r.percentage("max_thinpool_data_usage_percent"),
		MaxPoolMetadataUsage: r.percentage("max_thinpool_meta_usage_percent"),
	}
	for _, check := range settings.disabled {
		if check != "*" && !slices.Contains(CheckNames, check) {
			r.Warn("openshift_disable_check", "names "+check+", which is not a preflight check that shiftctl runs",
				vars.DidYouMean(check, CheckNames, ""))
		}
	}
	return settings
}

func (r *Reader) percentage(name string) float64 {
	return vars.Read(r.Reader, name, func(value any) (float64, bool) {
		n, ok := vars.AsNumber(value)
		return n, ok && n >= 0 && n <= 100
	}, "a number from 0 to 100")
}

func asDiskSizes(value any) (map[string]map[string]float64, bool) {
	if size, ok := vars.AsNumber(value); ok {
		return map[string]map[string]float64{"/var": {"": size}}, true
	}
	paths, ok := value.(map[string]any)
	if !ok {
		return nil, false
	}
	sizes := map[string]map[string]float64{}
	for path := range maps.Keys(paths) {
		groups, ok := paths[path].(map[string]any)
		if !ok || !strings.HasPrefix(path, "/") {
			return nil, false
		}
		sizes[path] = map[string]float64{}
		for group, size := range groups {
			// Upstream's own names for the groups are oo_masters_to_config and so on.
			group = strings.TrimSuffix(strings.TrimPrefix(group, "oo_"), "_to_config")
			if sizes[path][group], ok = vars.AsNumber(size); !ok {
				return nil, false
			}
		}
	}
	return sizes, true
}
