package cluster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Repository is a yum repository that the install adds.
type Repository struct {
	// ID is the section's name and File the file's, without ".repo".
	ID, File, Description, BaseURL, GPGKey string
	Enabled, GPGCheck, SSLVerify           bool
	ClientKey, ClientCert, CACert          string
	// Default marks the one that no variable spells out. A file of that name
	// that is already on a host may well work, so it is never replaced.
	Default bool
}

// PlannedRepositories leaves out CentOS's on Fedora, which has the packages itself, and on a host that needs none of them.
func (h *Host) PlannedRepositories() []Repository {
	if h.Facts.Atomic {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.repositories), func(r Repository) bool {
		return r.Default && (h.Facts.Distribution == "fedora" || !h.IsNode)
	})
}

// Package is one argument to yum.
type Package struct {
	Name string
	// Version is a suffix such as "-3.11*", or empty for any.
	Version string
}

// Packages lists all that a host needs. What only Ansible itself needed is left out, and an Atomic Host takes none.
func (c *Cluster) Packages(h *Host) []Package {
	if h.Facts.Atomic {
		return nil
	}
	var packages []Package
	var names []string
	if h.IsNode {
		version := exactly(h.RunningVersion, c.Product.PackageVersion)
		for _, suffix := range []string{"", "-hyperkube", "-node", "-clients"} {
			packages = append(packages, Package{c.Product.Name() + suffix, version})
		}
		for _, excluder := range c.Excluders(h) {
			packages = append(packages, Package{excluder, version})
		}
		names = append(h.nodeTools(), h.cockpitPackages...)
	}
	if h.RunsEtcdService() {
		packages = append(packages, Package{"etcd", exactly(h.runningEtcdVersion, "")})
	}
	if h.IsNFS && !h.IsNode {
		names = append(names, "nfs-utils")
	}
	if h.Balancer != nil {
		names = append(names, "haproxy")
	}
	switch h.Firewall.Kind {
	case IPTables:
		names = append(names, "iptables-services")
	case Firewalld:
		names = append(names, "firewalld")
	case NoFirewall:
	}
	if h.ManageClock && !h.Facts.UsesNTPD {
		names = append(names, "chrony")
	}
	for _, name := range names {
		wanted := Package{Name: name}
		if name == "docker" {
			wanted.Version = h.Docker.Version
		}
		packages = append(packages, wanted)
	}
	return packages
}

func exactly(versionRelease, otherwise string) string {
	if versionRelease == "" {
		return otherwise
	}
	return "-" + versionRelease
}

func (h *Host) nodeTools() []string {
	names := []string{
		"skopeo", "iproute", "iptables", "conntrack-tools", "dnsmasq", "bind-utils", "openssl", "tuned",
		"yum-utils", "logrotate", "bash-completion", "httpd-tools", "NetworkManager",
		// The kubelet's volume plugins call these.
		"nfs-utils", "cifs-utils", "samba-common", "samba-client",
	}
	if !h.WithoutDocker {
		names = append([]string{"docker"}, names...)
	}
	if h.CRIO {
		names = append(names, "cri-o", "cri-tools")
	}
	clients := map[string][]string{
		"ceph": {"ceph-common"}, "glusterfs": {"glusterfs-fuse"}, "iscsi": {"iscsi-initiator-utils", "device-mapper-multipath"},
	}
	for _, plugin := range lists.Unique(h.storagePlugins) {
		names = append(names, clients[plugin]...)
	}
	return names
}

// Excluders names the packages, and their commands, that hide updates from yum.
func (c *Cluster) Excluders(h *Host) []string {
	if h.Facts.Atomic {
		return nil
	}
	var names []string
	if h.ProductExcluder {
		names = append(names, c.Product.Name()+"-excluder")
	}
	if h.DockerExcluder {
		names = append(names, c.Product.Name()+"-docker-excluder")
	}
	return names
}

// PackagesFix says which settings decide where packages come from.
const PackagesFix = "Enable a repository that has them (openshift_additional_repos), " +
	"or correct openshift_release and openshift_pkg_version."

// Vault is the URL of CentOS 7's last release, which has left the mirrors.
func Vault(architecture string) string {
	if architecture == "x86_64" {
		return vault
	}
	return "https://vault.centos.org/altarch/7.9.2009/"
}

const (
	vault = "https://vault.centos.org/7.9.2009/"
	// OriginKey signs OKD's packages, and is the package OriginKeyPackage once rpm has imported it.
	OriginKey        = "https://www.centos.org/keys/RPM-GPG-KEY-CentOS-SIG-PaaS"
	OriginKeyPackage = "gpg-pubkey-2f297ecc"
)

var (
	repositoryID     = regexp.MustCompile(`^\w[-\w.:]*$`)
	retiredMirror    = regexp.MustCompile(`://mirror(list)?\.centos\.org/`)
	originRepository = Repository{
		ID: "centos-openshift-origin311", File: "CentOS-OpenShift-Origin311", Description: "OKD 3.11 from the CentOS vault",
		BaseURL: vault + "paas/x86_64/openshift-origin311/", GPGKey: OriginKey,
		Enabled: true, GPGCheck: true, SSLVerify: true, Default: true,
	}
	testingRepository = Repository{
		ID: "centos-openshift-origin311-buildlogs", File: "CentOS-OpenShift-Origin311-Testing", Description: "Test builds of OKD 3.11",
		// These packages are not signed, so only TLS vouches for them.
		BaseURL: "https://buildlogs.centos.org/centos/7/paas/x86_64/openshift-origin311/", Enabled: true, SSLVerify: true, Default: true,
	}
)

const testingRepositoryVariable = "openshift_repos_enable_testing"

func readRepositories(r *Reader, product Product) []Repository {
	var repositories []Repository
	if r.Boolean("openshift_enable_origin_repo") && !product.Enterprise {
		repositories = append(repositories, originRepository)
	}
	switch testing := r.Boolean(testingRepositoryVariable); {
	case testing && product.Enterprise:
		r.Warn(testingRepositoryVariable, vars.NoEffect+": only origin has that repository", "")
	case testing && len(repositories) > 0:
		repositories = append(repositories, testingRepository)
	}
	taken := map[string]bool{}
	for _, e := range r.Entries("openshift_additional_repos") {
		name := e.Text("name", e.Text("id", ""))
		repository := Repository{
			// Upstream names the section after `name`, where yum forbids blanks.
			ID: strings.ReplaceAll(name, " ", "-"), Description: e.Text("description", name),
			BaseURL: e.Required("baseurl"), GPGKey: e.Text("gpgkey", ""),
			Enabled: e.Boolean("enabled", false), GPGCheck: e.Boolean("gpgcheck", true), SSLVerify: e.Boolean("sslverify", true),
			ClientKey: e.Text("sslclientkey", ""), ClientCert: e.Text("sslclientcert", ""), CACert: e.Text("sslcacert", ""),
		}
		repository.File = repository.ID
		if !repositoryID.MatchString(repository.ID) || taken[repository.ID] {
			e.Refuse("needs a unique name that is valid as a file name", "use letters, digits, dots and dashes")
		}
		taken[repository.ID] = true
		if e.Fields["enabled"] == nil {
			r.Warn(e.Variable, e.Label+" has no 'enabled' key, so it is written as disabled, as openshift-ansible does",
				"add 'enabled': 1 to use it")
		}
		r.KeepURLPasswords(repository.BaseURL + " " + repository.GPGKey)
		if repository.Enabled && retiredMirror.MatchString(repository.BaseURL) {
			e.Refuse("is on CentOS's mirrors, which no longer carry version 7", "point it at "+vault+" or at a local mirror")
		}
		e.Finish()
		repositories = append(repositories, repository)
	}
	return repositories
}
