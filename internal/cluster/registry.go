package cluster

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// RegistryHost is the one name of the integrated registry, everywhere.
const RegistryHost = "docker-registry.default.svc"

// Registry is the integrated one.
type Registry struct {
	Image, ClusterIP string
	Replicas         int
	Selector         []Label
	// Insecure ones serve plain HTTP, and have no route.
	Insecure        bool
	CertificateDays int
	RouteHost       string
	// Reencrypts is true if the router shows Certificate, and false if the registry itself does.
	Reencrypts  bool
	Certificate *NamedCertificate

	LogLevel                                 string
	PullThrough, AcceptSchema2, EnforceQuota bool
	Proxy                                    Proxy
	Environment                              []Label
	Edits                                    []Edit

	Storage Storage
	// Bucket is set for ObjectStorage, and GlusterAddresses for a GlusterFS that the install does not make.
	Bucket           *Bucket
	GlusterAddresses []string
}

const (
	registryPrefix  = "openshift_hosted_registry_"
	registryStorage = registryPrefix + "storage_"
)

var registryVariables = vars.Section{Title: "Integrated registry", Variables: slices.Concat([]vars.Variable{
	vars.Boolean("openshift_hosted_manage_registry", "true", "install the registry"),
	vars.Text(registryPrefix+"selector", "", "the registry's node selector; by default openshift_hosted_infra_selector"),
	vars.Text("openshift_registry_selector", "", "older name of openshift_hosted_registry_selector"),
	vars.Number(registryPrefix+"replicas", "1", "the number of registry pods"),
	vars.Text(registryPrefix+"registryurl", "", "the registry image, or a format like oreg_url"),
	vars.Text(registryPrefix+"clusterip", "", "the IP address of the registry's service"),
	vars.Number(registryPrefix+"cert_expire_days", "730", "the lifetime of the registry's certificate, in days"),
	vars.Text(registryPrefix+"routehost", "", "the hostname of the registry's route"),
	vars.Text(registryPrefix+"routetermination", "passthrough", "the TLS termination of the registry's route: passthrough or reencrypt"),
	vars.Mapping(registryPrefix+"routecertificates", "", "the certificate of the registry's route: certfile, keyfile, cafile"),
	vars.Text(registryPrefix+"log_level", "info", "the registry's log level: error, warn, info or debug"),
	vars.Boolean(registryPrefix+"pullthrough", "true", "serve images that image streams import from other registries"),
	vars.Boolean(registryPrefix+"acceptschema2", "true", "accept manifests of schema 2"),
	vars.Boolean(registryPrefix+"enforcequota", "false", "enforce project quotas on pushes"),
	vars.Mapping(registryPrefix+"env_vars", "", "additional environment variables for the registry"),
	vars.List(registryPrefix+"edits", "", "edits to the registry's DeploymentConfig: key, value, action"),
	vars.List(registryStorage+"glusterfs_ips", "", "the servers of an existing GlusterFS"),
}, storageVariables(registryStorage, "the registry, by default a directory on one of its nodes; also object", "registry", "5Gi",
	"ReadWriteMany", "true"), bucketVariables())}

func readRegistry(r *Reader, c *Cluster) *Registry {
	if !r.Boolean("openshift_hosted_manage_registry") {
		return nil
	}
	g := &Registry{
		Image: c.Images.following(r.Text(registryPrefix+"registryurl"), "docker-registry"), ClusterIP: r.Address(registryPrefix + "clusterip"),
		Replicas: r.Integer(registryPrefix+"replicas", 0, 10000), CertificateDays: r.Integer(registryPrefix+"cert_expire_days", 1, 36500),
		Insecure:   r.Boolean(r.FirstSet("openshift_docker_hosted_registry_insecure", "openshift_hosted_docker_registry_insecure_default")),
		RouteHost:  cmp.Or(r.Hostname(registryPrefix+"routehost"), "docker-registry-default."+c.Master.Subdomain),
		Reencrypts: r.OneOf(registryPrefix+"routetermination", "passthrough", "reencrypt") == "reencrypt",
		LogLevel:   r.OneOf(registryPrefix+"log_level", "error", "warn", "info", "debug"),

		PullThrough: r.Boolean(registryPrefix + "pullthrough"), AcceptSchema2: r.Boolean(registryPrefix + "acceptschema2"),
		EnforceQuota: r.Boolean(registryPrefix + "enforcequota"),
		Certificate:  c.Certificates.keepPair(r, r.Single(registryPrefix+"routecertificates"), "registry-", ""),
		Proxy:        r.Proxy(), Environment: readRegistryEnvironment(r), Edits: readEdits(r.Entries(registryPrefix + "edits")),
		Storage:          readStorage(r, registryStorage, ObjectStorage),
		GlusterAddresses: r.WordsMatching(registryStorage+"glusterfs_ips", vars.IsAddress, "an IP address"),
	}
	_, g.Selector = registryPlacement.read(r)
	if g.Storage.Kind == ObjectStorage {
		g.Bucket = readBucket(r)
	}
	if g.ClusterIP != "" && !inNetwork(c.Network.Services, g.ClusterIP) {
		r.Refuse(registryPrefix+"clusterip", "is outside the service network "+c.Network.Services.String(), "choose an address in it")
	}
	g.settleStorage(r)
	g.validateCertificate(r, c.Certificates)
	return g
}

func (g *Registry) settleStorage(r *Reader) {
	s := &g.Storage
	if !s.Named {
		// The names differ from a host path's, so that the one can be moved to the other.
		s.Kind, s.VolumeName, s.AccessModes, s.CreateVolume = NodeStorage, s.VolumeName+"-node", accessModes[:1], true
	}
	switch {
	case g.Replicas <= 1:
	case s.Kind == EmptyStorage:
		r.Warn(registryPrefix+"replicas", "is more than one, but the pods share no storage, so each pod has only some of the images",
			"set "+registryStorage+"kind to nfs, glusterfs or object")
	case s.Kind == NodeStorage, s.Kind == HostPathStorage:
		r.Warn(registryPrefix+"replicas", "is more than one, but all pods run on the node that has the storage directory, so they fail together",
			"set "+registryStorage+"kind to nfs, glusterfs or object")
	}
	r.CheckHostPath(*s, g.Selector, registryPrefix+"selector="+HostnameLabel+"=NODE")
}

// EmptyDirRegistrySetting is the inventory line for a registry that loses its images with its pod.
const EmptyDirRegistrySetting = registryStorage + "kind=emptydir"

// HostPathRegistrySettings are the inventory lines for a registry that keeps its images on one node.
func HostPathRegistrySettings(node string) []string {
	return []string{registryStorage + "kind=hostpath", registryPrefix + "selector=" + HostnameLabel + "=" + node}
}

// NoLastingStorage is the Place of a registry that keeps its images in its pod.
const NoLastingStorage = "no lasting storage"

// Place says where the images are. It changes only if they would be elsewhere.
func (g *Registry) Place() string {
	switch {
	case g.Bucket != nil:
		return g.Bucket.Driver + " " + spell(slices.DeleteFunc(slices.Clone(g.Bucket.Settings), func(setting Label) bool {
			return !slices.Contains([]string{"bucket", "rootdirectory", "accountname", "container"}, setting.Key)
		}))
	case g.Storage.UsesClaim():
		return "the claim " + g.Storage.ClaimName() + " (" + string(g.Storage.Kind) + ")"
	default:
		return NoLastingStorage
	}
}

func readRegistryEnvironment(r *Reader) (environment []Label) {
	const name = registryPrefix + "env_vars"
	given := r.Mapping(name)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, ok := vars.AsText(given[key])
		switch {
		case !ok:
			r.Refuse(name, "gives "+key+" something other than text", "correct it")
		case (key == "OPENSHIFT_DEFAULT_REGISTRY" || key == "REGISTRY_OPENSHIFT_SERVER_ADDR") && value != RegistryHost+":5000":
			r.Refuse(name, "sets "+key+" to a name that the masters and nodes do not use, so pulls would fail", "remove it")
		default:
			r.KeepSecretNamed(key, value)
		}
		environment = append(environment, Label{key, value})
	}
	return environment
}

func (g *Registry) validateCertificate(r *Reader, supplied Certificates) {
	const name = registryPrefix + "routecertificates"
	if g.Certificate == nil {
		// The router then shows its own.
		return
	}
	pair, err := tls.X509KeyPair(supplied.Files[g.Certificate.Cert], supplied.Files[g.Certificate.Key])
	switch {
	case g.Insecure:
		r.Warn(name, "has no effect: an insecure registry has no route", "")
	case err != nil:
	case !g.Reencrypts && !Covers(pair.Leaf, RegistryHost):
		r.Refuse(name, "does not cover "+RegistryHost+", the name that nodes pull from", "set "+registryPrefix+"routetermination=reencrypt")
	case !Covers(pair.Leaf, g.RouteHost):
		r.Warn(name, "does not cover the route's name "+g.RouteHost, "set "+registryPrefix+"routehost")
	}
}

// following is a component's image under a format of its own, if that is not empty.
func (i Images) following(format, component string) string {
	i.Format = cmp.Or(strings.TrimSpace(format), i.Format)
	return i.Component(component)
}
