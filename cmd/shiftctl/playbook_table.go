package main

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/addons"
)

// entryPoint says what one of openshift-ansible's playbooks stands for. It has runs or instead.
type entryPoint struct {
	// runs does no more than the playbook would.
	runs string
	// removes is the add-on that the playbook takes away when the inventory has it off.
	removes string
	// needs is the phase that the playbook would act on even though the inventory has it off.
	needs string
	// instead is for a playbook that no command matches. It follows "has no exact equivalent".
	instead string
}

func runs(command string) entryPoint { return entryPoint{runs: command} }

func installs(phase string) entryPoint { return runs("install --phase " + phase) }

// partOf is for a playbook whose work no command does alone.
func partOf(command string) entryPoint {
	return entryPoint{instead: "`shiftctl " + command + "` does that and more; preview it with --check"}
}

func lacks(what string) entryPoint {
	return entryPoint{instead: "shiftctl does not support " + what + "; use openshift-ansible for it"}
}

// entryPoints are release-3.11's, by their path below playbooks/.
var entryPoints = withAddOns(map[string]entryPoint{
	"prerequisites.yml":  installs("prerequisites,registry-auth,runtime"),
	"deploy_cluster.yml": runs("install"),

	"openshift-checks/pre-install.yml": runs("check"),
	"openshift-checks/adhoc.yml":       {instead: "`shiftctl check` runs every preflight check that is not listed in openshift_disable_check"},
	"byo/openshift_facts.yml": {
		instead: "shiftctl stores no facts; `shiftctl check` inspects the hosts, and `shiftctl inventory --list` prints the variables",
	},

	"container-runtime/config.yml":        installs("registry-auth,runtime"),
	"container-runtime/setup_storage.yml": partOf("install --phase runtime"),
	"updates/registry_auth.yml":           installs("registry-auth"),
	"openshift-node/bootstrap.yml":        installs("node-config"),
	"openshift-node/join.yml":             installs("node-join"),
	"openshift-node/network_manager.yml": {
		instead: "install and start NetworkManager on each node yourself; `shiftctl check` says where it is missing",
	},
	"openshift-node/imageconfig.yml":    partOf("install"),
	"openshift-etcd/config.yml":         installs("etcd"),
	"openshift-etcd/certificates.yml":   partOf("install --phase ca"),
	"openshift-nfs/config.yml":          installs("nfs"),
	"openshift-loadbalancer/config.yml": installs("load-balancer"),

	"openshift-master/config.yml":               installs("master"),
	"openshift-master/additional_config.yml":    installs("master-additional"),
	"openshift-master/certificates.yml":         partOf("install --phase ca"),
	"openshift-master/enable_bootstrap.yml":     partOf("install --phase master,master-additional"),
	"openshift-master/openshift_node_group.yml": partOf("install --phase master,node-join"),
	"openshift-master/components.yml": installs(strings.Join(slices.Concat(addons.Names(addons.Storage), []string{"hosted"},
		addons.Names(addons.AfterHosted)), ",")),

	"openshift-glusterfs/registry.yml":     partOf("install --phase glusterfs,hosted"),
	"openshift-hosted/config.yml":          installs("hosted"),
	"openshift-hosted/deploy_registry.yml": partOf("install --phase hosted"),
	"openshift-hosted/deploy_router.yml":   partOf("install --phase hosted"),

	"openshift-master/scaleup.yml": runs("scaleup masters"),
	"openshift-node/scaleup.yml":   runs("scaleup nodes"),
	"openshift-etcd/scaleup.yml":   runs("scaleup etcd"),

	"openshift-checks/health.yml": runs("doctor"),
	"openshift-glusterfs/cluster_health_check.yml": {
		instead: "`shiftctl doctor` checks the whole cluster, but not the health of GlusterFS volumes",
	},
	"byo/rhel_subscribe.yml": partOf("install --phase prerequisites"),

	"openshift-checks/certificate_expiry/default.yaml":                            runs("certs check --days 365"),
	"openshift-checks/certificate_expiry/easy-mode.yaml":                          runs("certs check --days 365"),
	"openshift-checks/certificate_expiry/html_and_json_default_paths.yaml":        runs("certs check --days 365"),
	"openshift-checks/certificate_expiry/html_and_json_timestamp.yaml":            runs("certs check --days 365"),
	"openshift-checks/certificate_expiry/longer_warning_period.yaml":              runs("certs check --days 1500"),
	"openshift-checks/certificate_expiry/longer-warning-period-json-results.yaml": runs("certs check --days 1500"),
	"openshift-checks/certificate_expiry/easy-mode-upload.yaml": {
		instead: "`shiftctl certs check -o json` prints a report, but does not upload it to the masters",
	},

	"redeploy-certificates.yml":                           runs("certs renew"),
	"openshift-etcd/redeploy-certificates.yml":            runs("certs renew --only etcd"),
	"openshift-master/redeploy-certificates.yml":          runs("certs renew --only master"),
	"openshift-master/redeploy-named-certificates.yml":    runs("certs renew --only named"),
	"openshift-hosted/redeploy-router-certificates.yml":   runs("certs renew --only router"),
	"openshift-hosted/redeploy-registry-certificates.yml": runs("certs renew --only registry"),
	"openshift-console/redeploy-certificates.yml":         partOf("certs renew --only service"),
	"openshift-web-console/redeploy-certificates.yml":     partOf("certs renew --only service"),
	"openshift-monitoring/redeploy-certificates.yml":      partOf("certs renew --only service"),
	"openshift-logging/redeploy-certificates.yml": {
		instead: "`shiftctl install --phase logging` issues the logging certificates that are missing or have expired",
	},
	"openshift-service-catalog/redeploy-certificates.yml": {
		instead: "`shiftctl install --phase service-catalog` replaces a certificate that is no longer valid for the catalog",
	},
	"openshift-etcd/redeploy-ca.yml":                       partOf("certs rotate-ca --ca etcd"),
	"openshift-master/redeploy-openshift-ca.yml":           partOf("certs rotate-ca --ca cluster"),
	"byo/openshift-cluster/redeploy-node-certificates.yml": runs("certs renew --only node"),

	"adhoc/uninstall.yml":           runs("uninstall"),
	"adhoc/uninstall_openshift.yml": runs("uninstall"),

	"openshift-etcd/restart.yml":   runs("restart etcd"),
	"openshift-master/restart.yml": runs("restart masters"),
	"openshift-node/restart.yml":   runs("restart nodes"),

	"byo/openshift-cluster/upgrades/v3_11/upgrade.yml":               runs("upgrade"),
	"byo/openshift-cluster/upgrades/v3_11/upgrade_control_plane.yml": runs("upgrade control-plane"),
	"byo/openshift-cluster/upgrades/v3_11/upgrade_nodes.yml":         runs("upgrade nodes"),

	"openshift-etcd/remove-etcdv2-data.yml":             lacks("removing etcd v2 data"),
	"byo/openshift-cluster/upgrades/docker/upgrade.yml": lacks("upgrading only docker"),
})

func withAddOns(points map[string]entryPoint) map[string]entryPoint {
	for _, a := range addons.All {
		install := "install --phase " + a.Name
		for playbook, action := range a.Playbooks {
			points[playbook] = map[addon.Action]entryPoint{
				addon.Installs:          runs(install),
				addon.InstallsAnyway:    {runs: install, needs: a.Name},
				addon.InstallsOrRemoves: {runs: install, removes: a.Name},
				addon.InstallsPart:      partOf(install),
				addon.Removes:           runs("uninstall --phase " + a.Name),
			}[action]
		}
	}
	return points
}

// formerPaths are those of 3.7 and before, each with the playbook that took its place.
var formerPaths = map[string]string{
	"byo/config.yml":                              "deploy_cluster.yml",
	"byo/openshift-cluster/config.yml":            "deploy_cluster.yml",
	"byo/openshift-cluster/openshift-hosted.yml":  "openshift-hosted/config.yml",
	"byo/openshift-cluster/openshift-logging.yml": "openshift-logging/config.yml",
	"byo/openshift-cluster/openshift-metrics.yml": "openshift-metrics/config.yml",
	"byo/openshift-cluster/service-catalog.yml":   "openshift-service-catalog/config.yml",
	"byo/openshift-checks/adhoc.yml":              "openshift-checks/adhoc.yml",
	"byo/openshift-checks/pre-install.yml":        "openshift-checks/pre-install.yml",
	"byo/openshift-etcd/certificates.yml":         "openshift-etcd/certificates.yml",
	"byo/openshift-etcd/config.yml":               "openshift-etcd/config.yml",
	"byo/openshift-etcd/scaleup.yml":              "openshift-etcd/scaleup.yml",
	"byo/openshift-glusterfs/config.yml":          "openshift-glusterfs/config.yml",
	"byo/openshift-glusterfs/registry.yml":        "openshift-glusterfs/registry.yml",
	"byo/openshift-loadbalancer/config.yml":       "openshift-loadbalancer/config.yml",
	"byo/openshift-master/additional_config.yml":  "openshift-master/additional_config.yml",
	"byo/openshift-master/certificates.yml":       "openshift-master/certificates.yml",
	"byo/openshift-master/config.yml":             "openshift-master/config.yml",
	"byo/openshift-master/scaleup.yml":            "openshift-master/scaleup.yml",
	"byo/openshift-nfs/config.yml":                "openshift-nfs/config.yml",
	"byo/openshift-node/network_manager.yml":      "openshift-node/network_manager.yml",
	"byo/openshift-node/scaleup.yml":              "openshift-node/scaleup.yml",
	"byo/openshift-etcd/restart.yml":              "openshift-etcd/restart.yml",
	"byo/openshift-master/restart.yml":            "openshift-master/restart.yml",
	"byo/openshift-node/restart.yml":              "openshift-node/restart.yml",

	"byo/openshift-checks/health.yml":                                    "openshift-checks/health.yml",
	"byo/" + expiryPlaybooks + "default.yaml":                            expiryPlaybooks + "default.yaml",
	"byo/" + expiryPlaybooks + "easy-mode-upload.yaml":                   expiryPlaybooks + "easy-mode-upload.yaml",
	"byo/" + expiryPlaybooks + "easy-mode.yaml":                          expiryPlaybooks + "easy-mode.yaml",
	"byo/" + expiryPlaybooks + "html_and_json_default_paths.yaml":        expiryPlaybooks + "html_and_json_default_paths.yaml",
	"byo/" + expiryPlaybooks + "html_and_json_timestamp.yaml":            expiryPlaybooks + "html_and_json_timestamp.yaml",
	"byo/" + expiryPlaybooks + "longer-warning-period-json-results.yaml": expiryPlaybooks + "longer-warning-period-json-results.yaml",
	"byo/" + expiryPlaybooks + "longer_warning_period.yaml":              expiryPlaybooks + "longer_warning_period.yaml",

	"byo/openshift-cluster/redeploy-certificates.yml":          "redeploy-certificates.yml",
	"byo/openshift-cluster/redeploy-etcd-ca.yml":               "openshift-etcd/redeploy-ca.yml",
	"byo/openshift-cluster/redeploy-etcd-certificates.yml":     "openshift-etcd/redeploy-certificates.yml",
	"byo/openshift-cluster/redeploy-master-certificates.yml":   "openshift-master/redeploy-certificates.yml",
	"byo/openshift-cluster/redeploy-openshift-ca.yml":          "openshift-master/redeploy-openshift-ca.yml",
	"byo/openshift-cluster/redeploy-registry-certificates.yml": "openshift-hosted/redeploy-registry-certificates.yml",
	"byo/openshift-cluster/redeploy-router-certificates.yml":   "openshift-hosted/redeploy-router-certificates.yml",
}

const expiryPlaybooks = "openshift-checks/certificate_expiry/"

// refusedFamilies explain a refusal. No pattern ever leads to a command.
var refusedFamilies = []struct {
	pattern *regexp.Regexp
	reason  string
}{
	{regexp.MustCompile(`^(init|common)/|/private/`),
		"is imported by other playbooks and is not an entry point; name the playbook that imports it"},
	{
		regexp.MustCompile(`^(aws|azure|gcp|openstack|ovirt|cluster-operator)/`),
		"provisions machines, which shiftctl does not do; list your hosts in an inventory, and run `shiftctl install`",
	},
	{
		regexp.MustCompile(`^byo/openshift-cluster/upgrades/v(3_(\d|10)|4_0)[/_]`),
		"is for another release, and shiftctl supports only 3.11; use that release's openshift-ansible",
	},
	{
		regexp.MustCompile(`^(byo/)?(calico|openshift-provisioners|` + strings.Join(slices.Collect(maps.Keys(addons.Missing)), "|") + `)/`),
		"is for a component that shiftctl does not support; use openshift-ansible for it",
	},
}

// findEntryPoint gives the playbook's path below playbooks/ too. Its error says what to use.
func findEntryPoint(given string) (name string, point entryPoint, err error) {
	name = belowPlaybooks(given)
	if successor, former := formerPaths[name]; former {
		name = successor
	}
	switch point, known := entryPoints[name]; {
	case known && point.runs != "":
		return name, point, nil
	case known:
		return "", point, fmt.Errorf("%s has no exact equivalent: %s", given, point.instead)
	}
	for _, family := range refusedFamilies {
		if family.pattern.MatchString(name) {
			return "", point, fmt.Errorf("%s %s", given, family.reason)
		}
	}
	return "", point,
		fmt.Errorf("%s has no shiftctl equivalent, and shiftctl does not run Ansible; use ansible-playbook, or see `shiftctl playbook --list`",
			given)
}

// belowPlaybooks needs no checkout. It is empty for a file that lies in no such
// directory, which is the operator's own whatever its name.
func belowPlaybooks(given string) string {
	const directory = "/playbooks/"
	_, err := os.Stat(given)
	whole := "/" + path.Clean(given)
	if err == nil {
		whole = filepath.ToSlash(absolutePath(given))
	}
	if at := strings.LastIndex(whole, directory); at >= 0 {
		return whole[at+len(directory):]
	}
	if err == nil {
		return ""
	}
	return path.Clean(given)
}
