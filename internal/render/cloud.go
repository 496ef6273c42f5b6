package render

import (
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// CloudConfig is the provider's file.
func CloudConfig(c *cluster.Cloud) []byte {
	if c.Whole != nil {
		return c.Whole
	}
	if c.Kind == "azure" {
		settings := Tree{}
		for _, setting := range c.Settings {
			settings[setting.Key] = setting.Value
		}
		return JSON(settings)
	}
	var content []string
	for _, section := range []string{"Global", "LoadBalancer", "BlockStorage", "Disk", "Network"} {
		inside := []string{"[" + section + "]"}
		for _, setting := range c.Settings {
			if setting.Section == section {
				// Unquoted, a # or a ; in a password would begin a comment.
				inside = append(inside, setting.Key+` = "`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(setting.Value)+`"`)
			}
		}
		if len(inside) > 1 || section == "Global" {
			content = append(content, inside...)
		}
	}
	return lines(content...)
}

// cloudFlags are those of the API, the controllers and the kubelets alike.
func cloudFlags(c *cluster.Cluster) map[string][]string {
	if c.Cloud == nil {
		return nil
	}
	return map[string][]string{"cloud-provider": {c.Cloud.Kind}, "cloud-config": {c.Cloud.ConfigPath()}}
}

// CloudClass is the provider's storage class.
func CloudClass(c *cluster.Cloud) Object {
	class := c.Class
	return object("storage.k8s.io/v1", "StorageClass", "", class.Name, withoutUnset(Tree{
		"metadata":    Tree{"annotations": Tree{"storageclass.beta.kubernetes.io/is-default-class": strconv.FormatBool(class.Default)}},
		"provisioner": class.Provisioner, "parameters": LabelsOf(class.Parameters), "reclaimPolicy": class.ReclaimPolicy,
		"mountOptions": class.MountOptions,
	}, "mountOptions"))
}

// CloudAccess has the rights that two providers need and that the servers do not grant.
func CloudAccess(c *cluster.Cloud) []Object {
	name := "system:" + c.Kind + "-cloud-provider"
	switch c.Kind {
	case "azure":
		return []Object{
			clusterRole(name, may("", "secrets", "get create")), binding("", name, name, accountSubject("kube-system", "persistent-volume-binder")),
		}
	case "vsphere":
		return []Object{
			clusterRole(name, may("", "nodes", "get list watch"), may("", "events", "create patch update")),
			binding("", name, name, accountSubject("kube-system", "vsphere-cloud-provider")),
		}
	default:
		return nil
	}
}
