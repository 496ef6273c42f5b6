package discovery

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
)

func (d *discoverer) hostSettings(ctx context.Context) error {
	section := d.draft.Section("The hosts, as that master is set up.")
	section.Set("os_firewall_enabled", d.Facts.Firewall != cluster.NoFirewall)
	section.Set("os_firewall_use_firewalld", d.Facts.Firewall == cluster.Firewalld)
	section.Set("openshift_clock_enabled", d.Facts.KeepsTime)
	section.Set("openshift_node_debug_level", d.variable(d.nodeSysconfig(), "DEBUG_LOGLEVEL"))
	d.dockerOptions(section)
	d.registries(section)
	if err := d.packages(ctx, section); err != nil {
		return err
	}
	return d.proxy(section)
}

func (d *discoverer) dockerOptions(section *draft.Section) {
	if d.files[dockerSysconfig] == nil {
		return
	}
	var logOptions, others []string
	words := strings.Fields(d.variable(dockerSysconfig, "OPTIONS"))
	if d.Facts.SELinux {
		section.Set("openshift_docker_selinux_enabled", slices.Contains(words, "--selinux-enabled"))
	}
	for i := 0; i < len(words); i++ {
		flag, value, hasValue := strings.Cut(words[i], "=")
		if !hasValue && i+1 < len(words) && (flag == "--log-driver" || flag == "--log-opt") {
			i++
			value = words[i]
		}
		switch flag {
		case "--selinux-enabled":
		case "--signature-verification":
			section.Set("openshift_docker_signature_verification", !strings.EqualFold(value, "false"))
		case "--log-driver":
			section.Set("openshift_docker_log_driver", value)
		case "--log-opt":
			logOptions = append(logOptions, value)
		default:
			others = append(others, words[i])
		}
	}
	section.Set("openshift_docker_log_options", logOptions)
	section.Set("openshift_docker_options", strings.Join(others, " "))
}

var (
	registryLists = regexp.MustCompile(`(?m)^\[registries\.(\w+)\]\s+(?:#.*\s+)*registries\s*=\s*\[([^\]]*)\]`)
	quoted        = regexp.MustCompile(`["']([^"']+)["']`)
)

func (d *discoverer) registries(section *draft.Section) {
	variables := map[string]string{"search": "additional", "insecure": "insecure", "block": "blocked"}
	for _, list := range registryLists.FindAllStringSubmatch(string(d.files[registriesConf]), -1) {
		var names []string
		for _, name := range quoted.FindAllStringSubmatch(list[2], -1) {
			names = append(names, name[1])
		}
		if variable := variables[list[1]]; variable != "" {
			section.Set("openshift_docker_"+variable+"_registries", names)
		}
	}
}

func (d *discoverer) logins(section *draft.Section, own string) {
	var config struct {
		Auths map[string]struct{ Auth []byte }
	}
	if content := d.files[layout.KubeletDockerConfig]; content != nil && json.Unmarshal(content, &config) != nil {
		d.missing = append(d.missing, "the registry credentials, since "+layout.KubeletDockerConfig+" cannot be parsed")
	}
	var others []map[string]string
	for _, registry := range slices.Sorted(maps.Keys(config.Auths)) {
		switch user, password, found := strings.Cut(string(config.Auths[registry].Auth), ":"); {
		case !found:
		case registry == own || registry == render.LoginKey(own):
			section.Set("oreg_auth_user", user)
			section.Set("oreg_auth_password", password)
		default:
			others = append(others, map[string]string{"host": registry, "user": user, "password": password})
		}
	}
	section.Set("openshift_additional_registry_credentials", others)
}

// proxy leaves out the exceptions that follow from the hosts.
func (d *discoverer) proxy(section *draft.Section) error {
	section.Set("openshift_http_proxy", d.variable(layout.MasterEnvPath, "HTTP_PROXY"))
	section.Set("openshift_https_proxy", d.variable(layout.MasterEnvPath, "HTTPS_PROXY"))
	c, err := d.draft.Cluster()
	if err != nil || !c.HasProxy() {
		return err
	}
	derived := slices.Concat(c.ControlPlaneProxy(c.Hosts[0]).Except, []string{d.Facts.IP, d.Facts.Hostname, ""})
	given := slices.DeleteFunc(strings.Split(d.variable(layout.MasterEnvPath, "NO_PROXY"), ","), func(name string) bool {
		return slices.Contains(derived, name)
	})
	section.Set("openshift_no_proxy", strings.Join(given, ","))
	return nil
}

// packagesScript prints the excluders, and the section of the repository that the kubelet's package came from, unless a subscription
// provides that.
const packagesScript = `# find where the packages came from
for name in "$1"-{,docker-}excluder; do ! rpm -q --quiet "$name" || echo "$name=installed"; done
from=$(yum --cacheonly --disableplugin='*' --disableexcludes=all list installed "$1-node" 2> /dev/null | grep -oE '@[^ ]+' | tail -n 1)
for file in /etc/yum.repos.d/*.repo; do
  [ -z "$from" ] || [ "${file##*/}" = redhat.repo ] ||
    awk -v wanted="[${from#@}]" '/^\[/ { inside = $1 == wanted; if (inside) print "id=" substr($1, 2, length($1) - 2) }
      inside && /^[a-z]+ *=/' "$file"
done
true`

func (d *discoverer) packages(ctx context.Context, section *draft.Section) error {
	if d.Facts.Atomic {
		return nil
	}
	product := strings.TrimSuffix(d.Facts.NodeUnits[0], "-node")
	out, err := d.On.Run(ctx, packagesScript, product)
	said := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		said[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	section.Set("openshift_enable_openshift_excluder", said[product+"-excluder"] != "")
	section.Set("openshift_enable_docker_excluder", said[product+"-docker-excluder"] != "")
	section.Set("openshift_enable_origin_repo", d.files[originRepoFile] != nil)
	if said["baseurl"] == "" || said["id"] == "centos-openshift-origin311" {
		return err
	}
	repository := map[string]any{"id": said["id"], "enabled": said["enabled"] != "0"}
	if said["name"] != said["id"] {
		repository["description"] = said["name"]
	}
	for _, key := range []string{"baseurl", "gpgcheck", "gpgkey", "sslverify", "sslcacert", "sslclientcert", "sslclientkey"} {
		if said[key] != "" {
			repository[key] = said[key]
		}
	}
	section.Set("openshift_additional_repos", []any{repository})
	return err
}
