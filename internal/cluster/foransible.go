package cluster

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// ForAnsible is the inventory of a cluster with hooks, as a script would print it for Ansible. It has what the command line
// has added and what vaults have given, so it holds secrets. Of the playbooks' own names it has those that hooks tend to use.
func (c *Cluster) ForAnsible() ([]byte, error) {
	type group struct {
		Hosts    []string `json:"hosts,omitempty"`
		Children []string `json:"children,omitempty"`
	}
	inv, masters := c.inventory, NamesOf(c.Masters())
	all := map[string]any{
		"oo_first_master": group{Hosts: masters[:1]}, "oo_masters_to_config": group{Hosts: masters},
		"oo_nodes_to_config": group{Hosts: NamesOf(c.Nodes())}, "oo_etcd_to_config": group{Hosts: NamesOf(c.EtcdMembers())},
	}
	for _, name := range inv.Groups() {
		all[name] = map[string]any{"hosts": append([]string{}, inv.OwnHosts(name)...), "children": append([]string{}, inv.Children(name)...)}
	}
	variables := map[string]map[string]any{}
	for _, name := range inv.Hosts("all") {
		variables[name] = variablesForAnsible(inv.Host(name))
	}
	for _, h := range c.Hosts {
		maps.Copy(variables[h.Name], asUnsafe(c.playbookVariables(h)).(map[string]any))
	}
	all["_meta"] = map[string]any{"hostvars": variables}
	return json.Marshal(all)
}

// variablesForAnsible leaves to Ansible the values that shiftctl cannot evaluate.
func variablesForAnsible(h *inventory.Host) map[string]any {
	variables := map[string]any{}
	for _, name := range h.VariableNames() {
		if value, found, err := h.Lookup(name); err != nil {
			variables[name], _ = h.Written(name)
		} else if found {
			variables[name] = asUnsafe(value)
		}
	}
	return variables
}

// asUnsafe keeps Ansible from evaluating text a second time.
func asUnsafe(value any) any {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "{") {
			return map[string]any{"__ansible_unsafe": value}
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = asUnsafe(item)
		}
		return list
	case map[string]any:
		mapping := map[string]any{}
		for key, item := range value {
			mapping[key] = asUnsafe(item)
		}
		return mapping
	}
	return value
}

func (c *Cluster) playbookVariables(h *Host) map[string]any {
	way := h.Connection
	variables := map[string]any{
		"openshift": map[string]any{
			"common": map[string]any{
				"config_base": "/etc/origin", "hostname": h.Facts.Hostname, "public_hostname": h.PublicHostname(), "ip": h.Facts.IP,
			},
			"node": map[string]any{"nodename": h.Facts.NodeName},
		},
		"l_kubelet_node_name": h.Facts.NodeName, "openshift_service_type": c.Product.Name(), "openshift_image_tag": c.Images.Tag,
		"openshift_client_binary": "oc", "first_master_client_binary": "oc",

		"ansible_host": way.Address, "ansible_become": way.Become,
	}
	for name, text := range map[string]string{
		"ansible_user": way.User, "ansible_password": way.Password, "ansible_ssh_private_key_file": way.KeyFile,
		"ansible_become_password": way.BecomePassword, "ansible_ssh_common_args": way.SSHArgs,
	} {
		if text != "" {
			variables[name] = text
		}
	}
	if way.Port != 0 {
		variables["ansible_port"] = way.Port
	}
	if way.Local {
		variables["ansible_connection"] = "local"
	}
	return variables
}
