package cluster

import (
	"regexp"
	"slices"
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

var siteVariables = variableSection{"Subscriptions, trust and Atomic Host", []variable{
	{"rhsub_user", kindText, perHost, "", public, "the Red Hat account that registers a RHEL host (openshift-enterprise only)"},
	{"rhsub_pass", kindText, perHost, "", secret, "its password"},
	{"rhsub_ak", kindText, perHost, "", secret, "an activation key, in place of the account; it chooses the pool and the repositories"},
	{"rhsub_orgid", kindText, perHost, "", public, "the key's organization, or the account's"},
	{"rhsub_pool", kindText, perHost, "", public, "the pool to attach, by ID or name; by default one of OpenShift's"},
	{"rhsub_server", kindText, perHost, "", public, "the Satellite to register with"},
	{SiteCAsSetting, kindList, perHost, "", public, "PEM files on the bastion with the CAs of registries, repositories and proxies, which the host is to trust"},
	{systemMountsVariable, kindList, perHost, "", public, "further mounts of an Atomic Host's node container: type, source, destination, options"},
	{systemRegistryVariable, kindText, perHost, "docker", public, "where an Atomic Host gets its node container, if oreg_url names no registry; with docker, wherever docker finds it"},
}}

var serverAndPort = regexp.MustCompile(`^\w[-\w.]*(:\d+)?$`)

func readSubscription(r *reader, product Product) *Subscription {
	s := &Subscription{
		User: r.text("rhsub_user"), Password: r.text("rhsub_pass"), ActivationKey: r.text("rhsub_ak"), Organization: r.text("rhsub_orgid"),
		Pool: r.text("rhsub_pool"), Satellite: r.matching("rhsub_server", serverAndPort, "a server's name, without http://"),
	}
	names := []string{"rhsub_user", "rhsub_pass", "rhsub_ak", "rhsub_orgid", "rhsub_pool", "rhsub_server"}
	given := slices.IndexFunc(names, r.isSet)
	byLogin, byKey := s.User != "" && s.Password != "", s.ActivationKey != "" && s.Organization != ""
	switch {
	case given < 0, !r.reliable(names...):
	case !product.Enterprise:
		r.warn(names[given], "has no effect: only openshift-enterprise registers its hosts", "")
	case !byLogin && !byKey:
		r.warn(names[given], "has no effect without "+subscriptionSettings, "set a pair, and check the environment if it comes from there")
	case byLogin && byKey:
		r.refuse("rhsub_ak", "is set, and so are rhsub_user and rhsub_pass", "keep the key or the login")
	case byLogin:
		s.ActivationKey = ""
		return s
	default:
		if s.Pool != "" {
			r.warn("rhsub_pool", "has no effect: the activation key chooses the pool", "")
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
