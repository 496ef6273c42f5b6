package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// CRIOConfig has the settings that 3.11 needs. CRI-O's own defaults stand for the rest, and it reads its registries from registries.conf.
func CRIOConfig(c *cluster.Cluster, h *cluster.Host) []byte {
	return lines(
		"[crio]",
		`storage_driver = "overlay"`,
		"# EL7's kernel has what overlay needs, under an older number.",
		`storage_option = ["overlay.override_kernel_check=1"]`,
		"file_locking = false",
		"",
		"[crio.api]",
		`listen = "/var/run/crio/crio.sock"`,
		"# Empty is the host's own address, which CRI-O also reports as that of each pod in the host's network.",
		`stream_address = ""`,
		fmt.Sprintf(`stream_port = "%d"`, cluster.CRIOStreamPort),
		"",
		"[crio.runtime]",
		`runtime = "/usr/bin/runc"`,
		`conmon = "/usr/libexec/crio/conmon"`,
		`cgroup_manager = "systemd"`,
		fmt.Sprintf("selinux = %t", h.Facts.SELinux),
		`default_mounts = ["/usr/share/rhel/secrets:/run/secrets"]`,
		"pids_limit = 1024",
		fmt.Sprint("log_size_max = ", 50<<20),
		"",
		"[crio.image]",
		fmt.Sprintf("pause_image = %q", cmp.Or(h.PauseImage, c.Images.OfServers("pod"))),
		`pause_command = "/usr/bin/pod"`,
		"",
		"[crio.network]",
		`network_dir = "/etc/cni/net.d/"`,
		`plugin_dir = "/opt/cni/bin/"`,
	)
}

// SDNNetwork tells CRI-O of the plugin before the plugin itself can.
func SDNNetwork() []byte {
	return JSON(Tree{"cniVersion": "0.1.0", "name": "openshift-sdn", "type": "openshift-sdn"})
}

// MasterScript is one of master-exec, master-logs and master-restart, for the host's runtime.
func MasterScript(h *cluster.Host, name string) []byte {
	script := string(Fixed(name + ".sh"))
	if !h.CRIO {
		return []byte(script)
	}
	return []byte(strings.NewReplacer(
		"--filter label=", "--label ", `--filter "label=`, `--label "`, "docker stop --time", "crictl stop --timeout", "docker ", "crictl ",
	).Replace(script))
}
