package cluster

import (
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Subscription registers a RHEL host with Red Hat or a Satellite, by a login or else by an activation key.
type Subscription struct {
	User, Password              string
	Organization, ActivationKey string
	// Pool is an ID or a pattern for a name. Empty is any of OpenShift's.
	Pool string
	// Satellite is a server's name, or empty for Red Hat's own.
	Satellite string
}

// subscriptionSettings names where a subscription comes from, for messages.
const subscriptionSettings = "rhsub_user and rhsub_pass, or rhsub_ak and rhsub_orgid"

var siteVariables = vars.Section{Title: "Subscriptions, trust and Atomic Host", Variables: []vars.Variable{
	vars.Text("rhsub_user", "", "the Red Hat account that registers a RHEL host (openshift-enterprise only)").PerHost(),
	vars.Text("rhsub_pass", "", "the password of rhsub_user").PerHost().Secret(),
	vars.Text("rhsub_ak", "", "an activation key, instead of rhsub_user; the key determines the pool and the repositories").PerHost().Secret(),
	vars.Text("rhsub_orgid", "", "the organization ID for the activation key or the account").PerHost(),
	vars.Text("rhsub_pool", "", "the pool to attach, by ID or name; by default one of OpenShift's").PerHost(),
	vars.Text("rhsub_server", "", "the Satellite to register with").PerHost(),
	vars.List(SiteCAsSetting, "", "PEM files on the bastion with CAs for the host to trust: those of registries, repositories and proxies").
		PerHost(),
	vars.List(systemMountsVariable, "", "additional mounts for an Atomic Host's node container: type, source, destination, options").PerHost(),
	vars.Text(systemRegistryVariable, "docker",
		"the registry for an Atomic Host's node container, if oreg_url names none; set to docker to pull it through docker").PerHost(),
}}

var serverAndPort = regexp.MustCompile(`^\w[-\w.]*(:\d+)?$`)

func readSubscription(r *Reader, product Product) *Subscription {
	s := &Subscription{
		User: r.Text("rhsub_user"), Password: r.Text("rhsub_pass"), ActivationKey: r.Text("rhsub_ak"), Organization: r.Text("rhsub_orgid"),
		Pool: r.Text("rhsub_pool"), Satellite: r.Matching("rhsub_server", serverAndPort, "a server's name, without http://"),
	}
	names := []string{"rhsub_user", "rhsub_pass", "rhsub_ak", "rhsub_orgid", "rhsub_pool", "rhsub_server"}
	given := slices.IndexFunc(names, r.IsSet)
	byLogin, byKey := s.User != "" && s.Password != "", s.ActivationKey != "" && s.Organization != ""
	switch {
	case given < 0, !r.Reliable(names...):
	case !product.Enterprise:
		r.Warn(names[given], "has no effect: only openshift-enterprise registers its hosts", "")
	case !byLogin && !byKey:
		r.Warn(names[given], "has no effect without "+subscriptionSettings,
			"set both variables of one pair; if they come from environment variables, check that those are set")
	case byLogin && byKey:
		r.Refuse("rhsub_ak", "is set, and so are rhsub_user and rhsub_pass", "keep either the activation key or the user and password")
	case byLogin:
		s.ActivationKey = ""
		return s
	default:
		if s.Pool != "" {
			r.Warn("rhsub_pool", "has no effect: the activation key chooses the pool", "")
		}
		return s
	}
	return nil
}

// PlannedSubscription is nil on a host that is not RHEL, or is not to be registered.
func (h *Host) PlannedSubscription() *Subscription {
	if h.Facts.Known && h.Facts.Distribution != "rhel" {
		return nil
	}
	return h.subscription
}
