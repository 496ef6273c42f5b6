package discovery

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/vars"
)

func (d *discoverer) product(context.Context) error {
	section := d.draft.Section("The product and its images.")
	section.Set("openshift_deployment_type",
		map[bool]string{true: "origin", false: "openshift-enterprise"}[d.Facts.NodeUnits[0] == "origin-node"])
	running, controlPlane := d.Config.Running(), render.ImageOf(d.files[layout.APIPodPath])
	section.Set("oreg_url", running.ImageFormat)
	if at := strings.LastIndex(controlPlane, ":"); at > strings.LastIndex(controlPlane, "/") && !strings.Contains(controlPlane, "@") {
		section.Set("openshift_image_tag", controlPlane[at+1:])
	}
	section.Set("osm_etcd_image", render.ImageOf(d.files[layout.EtcdPodPath]))
	c, err := d.draft.Cluster()
	if err == nil {
		d.logins(section, c.Images.Registry())
	}
	return err
}

// controlPlane sets the names and networks first, since much else follows from them.
func (d *discoverer) controlPlane(context.Context) error {
	running, section := d.Config.Running(), d.draft.Section("The API's names and the networks.")
	if running.APIHost != d.Facts.Hostname || len(d.draft.Groups[0].Hosts) > 1 {
		section.Set("openshift_master_cluster_hostname", running.APIHost)
	}
	if running.PublicHost != d.Facts.Hostname {
		section.Set("openshift_master_cluster_public_hostname", running.PublicHost)
	}
	section.Set("openshift_master_api_port", running.APIPort)
	section.Set("openshift_master_console_port", running.APIPort)
	section.Set("os_sdn_network_plugin_name", running.Plugin)
	section.Set("openshift_use_openshift_sdn", strings.HasPrefix(running.Plugin, "redhat/openshift-ovs-"))

	section = d.draft.Section("The masters' configuration.")
	section.Set("openshift_master_debug_level", d.variable(layout.MasterEnvPath, "DEBUG_LOGLEVEL"))
	d.namedCertificates(section)
	c, err := d.draft.Cluster()
	if err != nil {
		return err
	}
	differences, config := merge.Compare(merge.YAML, d.files[layout.MasterConfigPath], render.MasterConfig(c, c.Hosts[0]))
	for _, difference := range differences {
		// Offline, the names of the hosts themselves are only placeholders.
		section.Add(slices.DeleteFunc(draft.MatchingMasterConfig(config, difference.Path, ""), func(a vars.Assignment) bool {
			return strings.HasPrefix(a.Name, "openshift_master_cluster_")
		}))
	}
	if strings.Contains(string(d.files[layout.MasterConfigPath]), "HTPasswdPasswordIdentityProvider") {
		section.Note("The users stay in the masters' own htpasswd file.")
		section.Set("openshift_master_manage_htpasswd", false)
	}
	if d.Facts.KubeletUsesCloud {
		d.missing = append(d.missing, "the cloud provider's variables; set openshift_cloudprovider_kind and its settings before a scaleup")
	}
	differences, policy := merge.Compare(merge.JSON, d.files[layout.SchedulerPath], render.SchedulerPolicy(c))
	for _, difference := range differences {
		if len(difference.Path) > 0 {
			section.Add(draft.MatchingScheduler(policy, difference.Path[0]))
		}
	}
	return nil
}

// namedCertificates names the files where the masters have them, from which a run takes those that the bastion lacks.
func (d *discoverer) namedCertificates(section *draft.Section) {
	var entries []map[string]any
	for _, named := range d.Config.NamedCertificates() {
		if path.Dir(named.Cert) != cluster.NamedCertificatesDir || path.Dir(named.Key) != cluster.NamedCertificatesDir {
			section.Note("Left out: the named certificates, since %s is not in %s.", named.Cert, cluster.NamedCertificatesDir)
			return
		}
		entries = append(entries, map[string]any{"certfile": named.Cert, "keyfile": named.Key, "names": named.Names})
	}
	if len(entries) > 0 {
		section.Set("openshift_master_named_certificates", entries)
		section.Set("openshift_named_certificate_omit_cafile", true)
	}
}
