package cluster

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strings"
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
	Edits                                    []ObjectEdit

	Storage Storage
	// Bucket is set for ObjectStorage, and GlusterAddresses for a GlusterFS that the install does not make.
	Bucket           *Bucket
	GlusterAddresses []string
}

const (
	registryPrefix  = "openshift_hosted_registry_"
	registryStorage = registryPrefix + "storage_"
)

var registryVariables = variableSection{"Integrated registry", slices.Concat([]variable{
	{"openshift_hosted_manage_registry", kindSwitch, clusterWide, "true", public, "install the registry"},
	{registryPrefix + "selector", kindText, clusterWide, "", public, "its nodes; by default openshift_hosted_infra_selector"},
	{"openshift_registry_selector", kindText, clusterWide, "", public, "older name of openshift_hosted_registry_selector"},
	{registryPrefix + "replicas", kindNumber, clusterWide, "1", public, "its pods"},
	{registryPrefix + "registryurl", kindText, clusterWide, "", public, "its image, or a format like oreg_url"},
	{registryPrefix + "clusterip", kindText, clusterWide, "", public, "its service's address"},
	{registryPrefix + "cert_expire_days", kindNumber, clusterWide, "730", public, "the lifetime of its certificate"},
	{registryPrefix + "routehost", kindText, clusterWide, "", public, "the name of its route"},
	{registryPrefix + "routetermination", kindText, clusterWide, "passthrough", public, "passthrough or reencrypt"},
	{registryPrefix + "routecertificates", kindMapping, clusterWide, "", public, "the certificate of its route: certfile, keyfile, cafile"},
	{registryPrefix + "log_level", kindText, clusterWide, "info", public, "error, warn, info or debug"},
	{registryPrefix + "pullthrough", kindSwitch, clusterWide, "true", public, "serve the images that streams import from elsewhere"},
	{registryPrefix + "acceptschema2", kindSwitch, clusterWide, "true", public, "accept manifests of schema 2"},
	{registryPrefix + "enforcequota", kindSwitch, clusterWide, "false", public, "hold pushes to the projects' limits"},
	{registryPrefix + "env_vars", kindMapping, clusterWide, "", public, "further variables of its environment"},
	{registryPrefix + "edits", kindList, clusterWide, "", public, "changes to its DeploymentConfig: key, value, action"},
	{registryStorage + "glusterfs_ips", kindList, clusterWide, "", public, "the servers of an existing GlusterFS"},
}, storageVariables(registryStorage, "the registry, by default a directory on one of its nodes; also object", "registry", "5Gi", "ReadWriteMany", "true"), bucketVariables())}

func readRegistry(r *reader, c *Cluster) *Registry {
	if !r.boolean("openshift_hosted_manage_registry") {
		return nil
	}
	g := &Registry{
		Image: c.Images.following(r.text(registryPrefix+"registryurl"), "docker-registry"), ClusterIP: r.address(registryPrefix + "clusterip"),
		Replicas: r.integer(registryPrefix+"replicas", 0, 10000), CertificateDays: r.integer(registryPrefix+"cert_expire_days", 1, 36500),
		Insecure:   r.boolean(r.firstSet("openshift_docker_hosted_registry_insecure", "openshift_hosted_docker_registry_insecure_default")),
		RouteHost:  cmp.Or(r.hostname(registryPrefix+"routehost"), "docker-registry-default."+c.Master.Subdomain),
		Reencrypts: r.oneOf(registryPrefix+"routetermination", "passthrough", "reencrypt") == "reencrypt",
		LogLevel:   r.oneOf(registryPrefix+"log_level", "error", "warn", "info", "debug"),

		PullThrough: r.boolean(registryPrefix + "pullthrough"), AcceptSchema2: r.boolean(registryPrefix + "acceptschema2"), EnforceQuota: r.boolean(registryPrefix + "enforcequota"),
		Certificate: c.Certificates.keepPair(r.single(registryPrefix+"routecertificates"), "registry-"),
		Proxy:       readProxy(r), Environment: readRegistryEnvironment(r), Edits: readObjectEdits(r.entries(registryPrefix + "edits")),
		Storage:          readStorage(r, registryStorage, ObjectStorage),
		GlusterAddresses: r.wordsMatching(registryStorage+"glusterfs_ips", isAddress, "an IP address"),
	}
	_, g.Selector = registryPlacement.selector(r)
	if g.Storage.Kind == ObjectStorage {
		g.Bucket = readBucket(r)
	}
	if g.ClusterIP != "" && !inNetwork(c.Network.Services, g.ClusterIP) {
		r.refuse(registryPrefix+"clusterip", "is outside the service network "+c.Network.Services.String(), "choose an address in it")
	}
	g.settleStorage(r, c)
	g.judgeCertificate(r, c.Certificates)
	return g
}

func (g *Registry) settleStorage(r *reader, c *Cluster) {
	s := &g.Storage
	if !s.Named {
		// The names differ from a host path's, so that the one can be moved to the other.
		s.Kind, s.VolumeName, s.AccessModes, s.CreateVolume = NodeStorage, s.VolumeName+"-node", accessModes[:1], true
	}
	switch {
	case g.Replicas <= 1:
	case s.Kind == EmptyStorage:
		r.warn(registryPrefix+"replicas", "is more than one, and the pods share no storage, so each has only some of the images", "set "+registryStorage+"kind to nfs, glusterfs or object")
	case s.Kind == NodeStorage, s.Kind == HostPathStorage:
		r.refuse(registryPrefix+"replicas", "is more than one, and a directory on a node serves only one", "set it to 1, or "+registryStorage+"kind to nfs, glusterfs or object")
	}
	c.checkHostPath(r, registryStorage, *s, g.Selector, registryPrefix+"selector="+HostnameLabel+"=NODE")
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

func readRegistryEnvironment(r *reader) (environment []Label) {
	const name = registryPrefix + "env_vars"
	given := r.mapping(name)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, ok := asText(given[key])
		switch {
		case !ok:
			r.refuse(name, "gives "+key+" something other than text", "correct it")
		case (key == "OPENSHIFT_DEFAULT_REGISTRY" || key == "REGISTRY_OPENSHIFT_SERVER_ADDR") && value != RegistryHost+":5000":
			r.refuse(name, "sets "+key+" to a name that the masters and nodes do not use, so pulls would fail", "remove it")
		default:
			r.keepSecretsIn(map[string]any{"name": key, "value": value})
		}
		environment = append(environment, Label{key, value})
	}
	return environment
}

func (g *Registry) judgeCertificate(r *reader, supplied Certificates) {
	const name = registryPrefix + "routecertificates"
	if g.Certificate == nil {
		// The router then shows its own.
		return
	}
	pair, err := tls.X509KeyPair(supplied.Files[g.Certificate.Cert], supplied.Files[g.Certificate.Key])
	switch {
	case g.Insecure:
		r.warn(name, "has no effect: an insecure registry has no route", "")
	case err != nil:
	case !g.Reencrypts && !covers(namesIn(pair.Leaf), RegistryHost):
		r.refuse(name, "does not cover "+RegistryHost+", under which the nodes pull", "set "+registryPrefix+"routetermination=reencrypt")
	case !covers(namesIn(pair.Leaf), g.RouteHost):
		r.warn(name, "does not cover the route's name "+g.RouteHost, "set "+registryPrefix+"routehost")
	}
}

// following is a component's image under a format of its own, if that is not empty.
func (i Images) following(format, component string) string {
	i.Format = cmp.Or(strings.TrimSpace(format), i.Format)
	return i.Component(component)
}
