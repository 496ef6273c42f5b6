package smoketest

import (
	"context"
	"regexp"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// RegistryLayer is what can stand between a node and the integrated registry.
type RegistryLayer string

const (
	RegistryCertificate RegistryLayer = "the registry's certificate"
	NodeTrust           RegistryLayer = "the node's CA trust"
	NodeDNS             RegistryLayer = "the node's DNS"
	RegistryService     RegistryLayer = "the registry's service"
	RegistryLogin       RegistryLayer = "the registry's login"
	RegistryItself      RegistryLayer = "the registry"
)

var registryFaults = []struct {
	sign  *regexp.Regexp
	layer RegistryLayer
	fix   string
}{
	{
		regexp.MustCompile(`x509: (certificate is valid for|cannot validate|certificate has expired)`), RegistryCertificate,
		"Delete the secret default/" + render.RegistryCertificateSecret + " and run `shiftctl install`.",
	},
	{
		regexp.MustCompile(`x509`), NodeTrust,
		"See /etc/docker/certs.d/" + layout.InternalRegistry + "/ on the host; `shiftctl install` restores the link to the cluster's CA.",
	},
	{
		regexp.MustCompile(`no such host|lookup `), NodeDNS,
		"Check that /etc/resolv.conf points to the node's dnsmasq, and that its search list has " + cluster.DNSDomain + ".",
	},
	{
		regexp.MustCompile(`proxyconnect|Get \S+ (Forbidden|Proxy Authentication Required|Bad Gateway|Service Unavailable|Gateway Timeout)`),
		RegistryService, "The request went through a proxy. Check that the container runtime's NO_PROXY includes .svc and the service network.",
	},
	{
		regexp.MustCompile(
			`no route to host|network is unreachable|connection (refused|reset)|i/o timeout|handshake timeout|request canceled|: EOF|HTTP ` +
				`response to HTTPS`), RegistryService,
		"See `oc get -n default endpoints " + layout.RegistryName + "`, and the log of the node's sdn pod.",
	},
	{
		regexp.MustCompile(`unauthorized|authentication required|denied`), RegistryLogin,
		"See `oc logs -n default dc/" + layout.RegistryName + "`, and check that the hosts' clocks are in sync.",
	},
}

// RegistryFault reads the error of a runtime's push or pull. The verb is "push to" or "pull from".
func RegistryFault(verb, said string) (RegistryLayer, *engine.Problem) {
	layer := RegistryItself
	fix := "See `oc logs -n default dc/" + layout.RegistryName + "`; HTTP 500 usually means that the registry cannot write to its storage."
	for _, fault := range registryFaults {
		if fault.sign.MatchString(said) {
			layer, fix = fault.layer, fault.fix
			break
		}
	}
	return layer, &engine.Problem{
		Cause: string(layer) + ": the node cannot " + verb + " the integrated registry", Details: shell.LastLines(said), Fix: fix,
	}
}

// Reached is true of the layers of an error that the registry itself has sent.
func (l RegistryLayer) Reached() bool { return l == RegistryLogin || l == RegistryItself }

// TryRegistry has a node's runtime ask for an image that does not exist, so that its own trust, DNS and proxy are
// tried and nothing is stored. It gives the runtime's error.
func TryRegistry(ctx context.Context, on *resource.Host, registry string) (string, error) {
	return on.PullError(ctx, registry+"/shiftctl-probe/absent:latest", 10*time.Second)
}
