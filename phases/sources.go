package phases

import (
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// siteTrust comes before anything is fetched. Programs in Go read the trusted CAs only once, so they restart.
func siteTrust(s *site) []resource.Item {
	if len(s.SiteCAs) == 0 {
		return nil
	}
	const bundle = "site-trust"
	restarts := []string{bundle}
	if s.IsNode {
		restarts = append(restarts, registriesFile(s).Restarts...)
	}
	if s.IsMaster {
		restarts = append(restarts, controlPlane...)
	}
	return []resource.Item{
		resource.File{Path: "/etc/pki/ca-trust/source/anchors/shiftctl-site-ca.crt", Mode: 0o644, Content: s.SiteCAs, Format: merge.Text, Restarts: restarts},
		resource.Refresh{Name: bundle, Summary: "trust the site's CAs", Script: `update-ca-trust extract`},
	}
}

func subscription(s *site) []resource.Item {
	planned := s.PlannedSubscription()
	if planned == nil {
		return nil
	}
	items := []resource.Item{s.on.SubscriptionManager()}
	if planned.Satellite != "" {
		items = append(items, s.on.Satellite(planned.Satellite, s.Facts.Atomic))
	}
	var options []string
	if planned.Organization != "" {
		options = []string{"--org=" + planned.Organization}
	}
	if planned.ActivationKey != "" {
		return append(items, s.on.Registration("--activationkey="+planned.ActivationKey, options...), resource.NoCloudRepositories())
	}
	items = append(items, s.on.Registration("--password="+planned.Password, append(options, "--username="+planned.User)...), s.on.Pool(planned.Pool))
	if s.Facts.Atomic {
		return items
	}
	return append(items, resource.NoCloudRepositories(), s.on.SubscribedRepositories("rhel-7-server-rpms", "rhel-7-server-extras-rpms", "rhel-7-server-ose-3.11-rpms"))
}
