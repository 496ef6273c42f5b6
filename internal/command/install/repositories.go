package install

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Repositories returns all that yum needs before it can install anything.
func Repositories(h *session.Host) []resource.Item {
	const metadata = "yum-metadata"
	items := siteTrust(h)
	for _, repository := range h.PlannedRepositories() {
		items = append(items, resource.File{
			Path: "/etc/yum.repos.d/" + repository.File + ".repo", Mode: 0o644, Content: render.Repository(repository),
			Format: merge.Text, CreateOnly: repository.Default, Restarts: []string{metadata},
		})
	}
	items = append(items, Subscription(h)...)
	return append(items, resource.Refresh{Name: metadata, Summary: "expire yum's metadata", Script: `yum -q clean expire-cache`})
}

// Vault points CentOS's own repositories away from the retired mirrors: those that the host has, and further files.
func Vault(h *session.Host, further ...string) (items []resource.Item) {
	for _, path := range lists.Unique(slices.Concat(h.Found.RetiredRepositories, further)) {
		items = append(items, resource.Edit{Path: path, Mode: 0o644, Transform: func(live []byte) []byte {
			return render.OnVault(live, h.Facts.Architecture)
		}})
	}
	return items
}

// siteTrust comes before anything is fetched. Programs in Go read the trusted CAs only once, so they restart.
func siteTrust(h *session.Host) []resource.Item {
	if len(h.SiteCAs) == 0 {
		return nil
	}
	const bundle, anchor = "site-trust", "/etc/pki/ca-trust/source/anchors/shiftctl-site-ca.crt"
	restarts := []string{bundle}
	if h.IsNode {
		restarts = append(restarts, registriesFile(h).Restarts...)
	}
	if h.IsMaster {
		restarts = append(restarts, layout.ControlPlane...)
	}
	return []resource.Item{
		resource.File{Path: anchor, Mode: 0o644, Content: h.SiteCAs, Format: merge.Text, Restarts: restarts},
		resource.Refresh{Name: bundle, Summary: "add the custom CAs to the system trust store", Script: `update-ca-trust extract`},
	}
}

// Subscription registers a host, if the inventory says how.
func Subscription(h *session.Host) []resource.Item {
	wanted := h.PlannedSubscription()
	if wanted == nil {
		return nil
	}
	items := []resource.Item{h.Exec.Yum().SubscriptionManager()}
	if wanted.Satellite != "" {
		items = append(items, h.Exec.Yum().Satellite(wanted.Satellite, h.Facts.Atomic))
	}
	var options []string
	if wanted.Organization != "" {
		options = []string{"--org=" + wanted.Organization}
	}
	if wanted.ActivationKey != "" {
		return append(items, h.Exec.Yum().Registration("--activationkey="+wanted.ActivationKey, options...), resource.NoCloudRepositories())
	}
	options = append(options, "--username="+wanted.User)
	items = append(items, h.Exec.Yum().Registration("--password="+wanted.Password, options...), h.Exec.Yum().Pool(wanted.Pool))
	if h.Facts.Atomic {
		return items
	}
	repositories := h.Exec.Yum().SubscribedRepositories("rhel-7-server-rpms", "rhel-7-server-extras-rpms", "rhel-7-server-ose-3.11-rpms")
	return append(items, resource.NoCloudRepositories(), repositories)
}
