package discovery

import (
	"context"
	"crypto/md5"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
)

func (d *discoverer) readNodeGroups(ctx context.Context) error {
	if d.API == nil {
		return nil
	}
	var list kube.List[struct {
		Metadata kube.Metadata
		Data     map[string]string
	}]
	_, err := d.get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace}, &list)
	d.groups = map[string][]byte{}
	for _, group := range list.Items {
		if config, has := group.Data[layout.NodeConfigKey]; has && !strings.HasSuffix(group.Metadata.Name, ".shiftctl-trial") {
			d.groups[group.Metadata.Name] = []byte(config)
		}
	}
	return err
}

type groupConfig struct {
	KubeletArguments map[string][]string
	NetworkConfig    struct{ MTU int }
}

func parseGroup(content []byte) (config groupConfig) {
	_ = yaml.Unmarshal(content, &config) // A kubelet could not start with it either, so no node is in that group.
	return config
}

func (g groupConfig) labels() []string {
	return strings.FieldsFunc(strings.Join(g.KubeletArguments["node-labels"], ","), func(r rune) bool { return r == ',' })
}

// groupOf matches the checksum of the node's configuration, which its sync pod reports, or else the labels.
// Only the host itself has the name.
func (d *discoverer) groupOf(h *host, isSelf bool) string {
	if own := d.variable(d.nodeSysconfig(), "BOOTSTRAP_CONFIG_NAME"); isSelf && hostWord.MatchString(own) {
		return own
	}
	best, mostLabels := defaultGroupOf(h), 0
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		if fmt.Sprintf("%x", md5.Sum(d.groups[name])) == strings.TrimSpace(h.annotations["node.openshift.io/md5sum"]) {
			return name
		}
		config := parseGroup(d.groups[name])
		lacks := func(label string) bool {
			key, value, _ := strings.Cut(label, "=")
			return h.labels[key] != value
		}
		usesCRIO := slices.Contains(config.KubeletArguments["container-runtime"], "remote")
		if labels := config.labels(); len(labels) > mostLabels && usesCRIO == h.usesCRIO && !slices.ContainsFunc(labels, lacks) {
			best, mostLabels = name, len(labels)
		}
	}
	return best
}

func defaultGroupOf(h *host) string {
	name := "node-config-compute"
	switch master, infra := hasRole(h.labels, "master"), hasRole(h.labels, "infra"); {
	case master && infra && hasRole(h.labels, "compute"):
		name = "node-config-all-in-one"
	case master && infra:
		name = "node-config-master-infra"
	case master:
		name = "node-config-master"
	case infra:
		name = "node-config-infra"
	}
	if h.usesCRIO {
		name += "-crio"
	}
	return name
}

// nodeGroups lists none while the cluster has just the default ones, as they are by default.
func (d *discoverer) nodeGroups(context.Context) error {
	section := d.draft.Section("The node groups.")
	const vxlanOverhead = 50
	if mtu := parseGroup(d.groups[d.variable(d.nodeSysconfig(), "BOOTSTRAP_CONFIG_NAME")]).NetworkConfig.MTU; mtu != 0 &&
		mtu != d.Facts.MTU-vxlanOverhead {
		section.Set("openshift_node_sdn_mtu", mtu)
	}
	c, err := d.draft.Cluster()
	if err != nil {
		return err
	}
	differs := func(group draft.LiveGroup) bool { return len(group.Paths) > 0 }
	if live := d.compareGroups(c); len(live) == len(d.groups) && len(live) == len(c.NodeGroups) &&
		!slices.ContainsFunc(slices.Collect(maps.Values(live)), differs) {
		return nil
	}
	var plain []map[string]any
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		plain = append(plain, map[string]any{"name": name, "labels": append([]string{}, parseGroup(d.groups[name]).labels()...)})
	}
	section.Set("openshift_node_groups", plain)
	if c, err = d.draft.Cluster(); err != nil {
		return err
	}
	section.Add(draft.MatchingNodeGroups(c, d.compareGroups(c)))
	return nil
}

func (d *discoverer) compareGroups(c *cluster.Cluster) map[string]draft.LiveGroup {
	live := map[string]draft.LiveGroup{}
	for _, group := range c.NodeGroups {
		if d.groups[group.Name] == nil {
			continue
		}
		differences, config := merge.Compare(merge.YAML, d.groups[group.Name], render.NodeConfig(c, group))
		compared := draft.LiveGroup{Config: config}
		for _, difference := range differences {
			// The MTU follows the hosts.
			if len(difference.Path) > 0 && !slices.Equal(difference.Path, []string{"networkConfig", "mtu"}) {
				compared.Paths = append(compared.Paths, difference.Path)
			}
		}
		live[group.Name] = compared
	}
	return live
}
