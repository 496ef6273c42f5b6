package cluster

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Docker holds a host's settings for the runtime.
type Docker struct {
	SELinux, VerifySignatures bool
	LogDriver                 string
	LogOptions                []string
	// Options are further flags, as one string.
	Options                   string
	Search, Insecure, Blocked []string
	// Version is a suffix for yum, or empty for any.
	Version string
	// Storage is nil where the install leaves it to the host.
	Storage *DockerStorage
}

// Root is the directory of docker's images and containers.
func (d Docker) Root() string {
	if d.Storage != nil {
		return path.Clean(d.Storage.Path)
	}
	return "/var/lib/docker"
}

// IsInsecure reports whether docker leaves a registry's certificate unchecked.
// The list may hold networks as well as names.
func (d Docker) IsInsecure(registry string) bool {
	host, _, _ := strings.Cut(registry, ":")
	address, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(d.Insecure, func(item string) bool {
		network, err := netip.ParsePrefix(item)
		return item == registry || err == nil && network.Contains(address)
	})
}

// blocks follows Red Hat's docker, where "all" spares the registries that are searched.
func (d Docker) blocks(registry string) bool {
	return slices.Contains(d.Blocked, registry) || slices.Contains(d.Blocked, "all") && !slices.Contains(d.Search, registry)
}

// RegistryLogin is what a host pulls with from one registry.
type RegistryLogin struct {
	Registry, User, Password string
	// Setting names the variable that holds it, for messages.
	Setting string
}

// LoginSettings names where a missing registry login would go, for messages.
const LoginSettings = "oreg_auth_user and oreg_auth_password, or openshift_additional_registry_credentials"

// InsecureRegistriesSetting names where TLS checks are waived, for messages.
const InsecureRegistriesSetting = "openshift_docker_insecure_registries"

// StartupImages lists what must be on a host before its kubelet starts.
func (c *Cluster) StartupImages(h *Host) []string {
	images := []string{cmp.Or(h.PauseImage, c.Images.OfServers("pod"))}
	if h.IsEtcd && h.IsMaster {
		images = append(images, c.Images.Etcd)
	}
	if h.IsMaster {
		images = append(images, c.Images.Component("control-plane"))
	}
	return images
}

// RequiredImages lists all that a host must be able to pull.
func (c *Cluster) RequiredImages(h *Host) []string {
	ofNode := []string{c.Images.Component("node")}
	if system := c.SystemImage(h); h.Facts.Atomic && system != ofNode[0] {
		ofNode = append(ofNode, system)
	}
	return slices.Concat(c.StartupImages(h), ofNode, []string{c.Images.OfServers("deployer")}, c.hostedImages(h))
}

var (
	registryName = regexp.MustCompile(`^\w[-\w.:/]*$`)
	plainWord    = regexp.MustCompile(`^[-\w.]+$`)
)

func readDocker(r *Reader, c *Cluster) Docker {
	d := Docker{
		SELinux:          r.Boolean("openshift_docker_selinux_enabled"),
		VerifySignatures: r.Boolean("openshift_docker_signature_verification"),
		LogDriver:        r.Matching("openshift_docker_log_driver", plainWord, "the name of a log driver"),
		LogOptions:       r.Words("openshift_docker_log_options"),
		Options:          r.Text("openshift_docker_options"),
		Storage:          readDockerStorage(r),
		Version:          readDockerVersion(r),
		Search:           readRegistries(r, "openshift_docker_additional_registries"),
		Insecure:         readRegistries(r, "openshift_docker_insecure_registries"),
		Blocked:          readRegistries(r, "openshift_docker_blocked_registries"),
	}
	for _, option := range slices.Concat(d.LogOptions, strings.Fields(d.Options)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(option, "--log-opt="), "=")
		r.KeepSecretNamed(name, value)
	}
	crio := r.Boolean("openshift_use_crio")
	// Upstream's own default for these two is False, and some inventories spell it out.
	for _, text := range []*string{&d.LogDriver, &d.Options} {
		if strings.EqualFold(*text, "false") {
			*text = ""
		}
	}
	if d.LogDriver == "json-file" && !r.IsSet("openshift_docker_log_options") {
		d.LogOptions = []string{"max-size=50m"}
	}
	if r.Boolean(r.FirstSet("openshift_docker_hosted_registry_insecure", "openshift_hosted_docker_registry_insecure_default")) {
		d.Options = strings.TrimSpace("--insecure-registry=" + c.Network.Services.String() + " " + d.Options)
		if crio {
			d.Insecure = append(d.Insecure, c.Network.Services.String())
		}
	}
	if crio && len(d.Blocked) > 0 {
		r.Warn("openshift_docker_blocked_registries", "is not enforced by CRI-O 1.11", "block those registries in /etc/containers/policy.json")
	}
	blocksAll := slices.Contains(d.Blocked, "all")
	if c.Product.Enterprise && (!blocksAll || !r.IsSet("oreg_url")) {
		d.Search = append(d.Search, RedHatRegistry)
	}
	if !blocksAll && !slices.Contains(d.Blocked, "docker.io") {
		d.Search = append(d.Search, "docker.io")
	}
	d.Search = lists.Unique(d.Search)
	return d
}

var dockerVersion = regexp.MustCompile(`^1\.13([.*][-\w.*+~]*)?$`)

func readDockerVersion(r *Reader) string {
	switch version := r.Matching("docker_version", dockerVersion,
		"1.13.1 or a build of it, the only docker version that 3.11 supports"); version {
	case "":
		return ""
	case "1.13":
		return "-1.13.*"
	default:
		return "-" + version
	}
}

func readRegistries(r *Reader, name string) []string {
	return r.WordsMatching(name, registryName.MatchString, "a registry's host or host:port")
}

func readLogins(r *Reader, images Images) []RegistryLogin {
	var logins []RegistryLogin
	switch user, password := r.Text("oreg_auth_user"), r.Text("oreg_auth_password"); {
	case user != "" && password != "":
		logins = append(logins, RegistryLogin{images.Registry(), user, password, r.Locate("oreg_auth_password")})
	case r.IsSet("oreg_auth_user") && !r.IsSet("oreg_auth_password"):
		r.Refuse("oreg_auth_user", "is set without oreg_auth_password", "set both")
	case r.IsSet("oreg_auth_user") && r.Reliable("oreg_auth_user", "oreg_auth_password"):
		r.Warn("oreg_auth_password", "or oreg_auth_user is empty, so there is no login",
			"if they come from environment variables, check that those are set")
	case !r.IsSet("oreg_auth_user") && images.Registry() == RedHatRegistry && r.Reliable("oreg_url"):
		r.Add(vars.Problem{
			Position: r.Position(r.FirstSet("oreg_url", "openshift_deployment_type", "deployment_type")), Message: RedHatRegistry + " needs a login",
			Fix: "set oreg_auth_user and oreg_auth_password, or point oreg_url at a mirror",
		})
	}
	const additional = "openshift_additional_registry_credentials"
	for _, e := range r.Entries(additional) {
		login := RegistryLogin{e.Required("host"), e.Text("user", "openshift"), e.Required("password"), r.Locate(additional)}
		r.AddSecret(login.Password)
		e.Finish()
		logins = append(logins, login)
	}
	for _, login := range logins {
		// This is what docker encodes, and it is long enough to mask even if the password is not.
		r.AddSecret(login.User + ":" + login.Password)
	}
	return logins
}
