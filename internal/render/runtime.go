package render

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// DockerSysconfig is shiftctl's part of /etc/sysconfig/docker.
func DockerSysconfig(c *cluster.Cluster, h *cluster.Host) []byte {
	var options []string
	if h.Docker.SELinux && h.Facts.SELinux {
		options = append(options, "--selinux-enabled")
	}
	if h.Docker.LogDriver != "" {
		options = append(options, "--log-driver "+h.Docker.LogDriver)
	}
	options = append(options, prefixed("--log-opt ", h.Docker.LogOptions)...)
	if h.Docker.Options != "" {
		options = append(options, h.Docker.Options)
	}
	verify := "False"
	if h.Docker.VerifySignatures {
		verify = "True"
	}
	return append(assignments("OPTIONS", strings.Join(append(options, "--signature-verification="+verify), " ")),
		exported(c.ProxyOf(h).Environment())...)
}

// DockerStorageSetup is shiftctl's part of /etc/sysconfig/docker-storage-setup.
func DockerStorageSetup(s *cluster.DockerStorage) []byte {
	options := "--storage-opt overlay2.override_kernel_check=true --graph=" + s.Path
	if s.Device == "" {
		return assignments("STORAGE_DRIVER", "overlay2", "EXTRA_STORAGE_OPTIONS", options)
	}
	return assignments(
		"STORAGE_DRIVER", "overlay2", "DEVS", s.Device, "VG", s.VolumeGroup, "WIPE_SIGNATURES", "false",
		"CONTAINER_ROOT_LV_NAME", "docker-root-lv", "CONTAINER_ROOT_LV_SIZE", "100%FREE", "CONTAINER_ROOT_LV_MOUNT_PATH", s.Path,
		"EXTRA_STORAGE_OPTIONS", options+" --storage-opt overlay2.size="+s.ContainerSize,
	)
}

// DockerNetwork gives the containers of builds the pod network's MTU.
func DockerNetwork(c *cluster.Cluster, h *cluster.Host) []byte {
	return assignments("DOCKER_NETWORK_OPTIONS", fmt.Sprint("--mtu=", mtuOrPlaceholder(c.PodMTU(h), h.Name)))
}

// RegistriesConf is TOML, whose lists of strings are spelled as JSON's.
func RegistriesConf(h *cluster.Host) []byte {
	list := func(registries []string) string {
		return "registries = " + string(must(json.Marshal(append([]string{}, registries...))))
	}
	return lines(
		"[registries.search]", list(h.Docker.Search), "",
		"[registries.insecure]", list(h.Docker.Insecure), "",
		"[registries.block]", list(h.Docker.Blocked),
	)
}

// Where docker's command line and the kubelet look for registry logins.

// LoginKey is a registry's key in those files.
func LoginKey(registry string) string {
	if registry == "docker.io" {
		return "https://index.docker.io/v1/"
	}
	return registry
}

// DockerConfig is shiftctl's part of a docker config.json.
func DockerConfig(logins ...cluster.RegistryLogin) []byte {
	auths := Tree{}
	for _, login := range logins {
		auths[LoginKey(login.Registry)] = Tree{"auth": base64.StdEncoding.EncodeToString([]byte(login.User + ":" + login.Password))}
	}
	return JSON(Tree{"auths": auths})
}

// JournalSettings is shiftctl's part of journald.conf.
func JournalSettings(h *cluster.Host) []byte {
	if h.Journal == nil {
		return Fixed("journald.conf")
	}
	content := []string{"[Journal]"}
	for _, setting := range h.Journal {
		content = append(content, setting.Key+"="+setting.Value)
	}
	return lines(content...)
}

// Repository is one file of /etc/yum.repos.d.
func Repository(r cluster.Repository) []byte {
	bit := map[bool]string{false: "0", true: "1"}
	content := []string{"[" + r.ID + "]"}
	for _, setting := range [][2]string{
		{"name", r.Description}, {"baseurl", r.BaseURL}, {"enabled", bit[r.Enabled]},
		{"gpgcheck", bit[r.GPGCheck]}, {"gpgkey", r.GPGKey}, {"sslverify", bit[r.SSLVerify]},
		{"sslcacert", r.CACert}, {"sslclientcert", r.ClientCert}, {"sslclientkey", r.ClientKey},
	} {
		if setting[1] != "" {
			content = append(content, setting[0]+"="+setting[1])
		}
	}
	return lines(content...)
}
