package render

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

func baseNodeConfig(c *cluster.Cluster, mtu any) Tree {
	config := Tree{
		"apiVersion": "v1",
		"kind":       "NodeConfig",
		"authConfig": Tree{
			"authenticationCacheSize": 1000, "authenticationCacheTTL": "5m",
			"authorizationCacheSize": 1000, "authorizationCacheTTL": "5m",
		},
		"dnsBindAddress": "127.0.0.1:53",
		"dnsDomain":      cluster.DNSDomain,
		// This stands for the node's own address.
		"dnsIP":                  "0.0.0.0",
		"dnsNameservers":         nil,
		"dnsRecursiveResolvConf": layout.NodeResolvConf,
		"dockerConfig": Tree{
			"dockerShimRootDirectory": "/var/lib/dockershim", "dockerShimSocket": "/var/run/dockershim.sock", "execHandlerName": "native",
		},
		"enableUnidling":     true,
		"imageConfig":        imageConfig(c),
		"iptablesSyncPeriod": c.Network.IPTablesSyncPeriod,
		"kubeletArguments": Tree{
			"bootstrap-kubeconfig":            []string{layout.BootstrapKubeconfig},
			"cert-dir":                        []string{layout.CertificatesDir},
			"enable-controller-attach-detach": []string{"true"},
			"feature-gates":                   []string{"RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true"},
			"kubelet-cgroups":                 []string{"/systemd/system.slice"},
			"pod-manifest-path":               []string{layout.PodsDir},
			"rotate-certificates":             []string{"true"},
			"runtime-cgroups":                 []string{"/systemd/system.slice"},
		},
		"masterClientConnectionOverrides": clientLimits(cluster.RateLimit{QPS: 20, Burst: 40}),
		"masterKubeConfig":                path.Base(layout.NodeKubeconfig),
		"networkConfig":                   Tree{"mtu": mtu, "networkPluginName": c.Network.Plugin},
		"proxyArguments":                  Tree{"cluster-cidr": []string{c.Network.Pods.String()}},
		"servingInfo": Tree{
			"bindAddress": everyAddress(cluster.KubeletPort), "bindNetwork": "tcp4", "clientCA": path.Base(layout.NodeCAPath),
		},
		"volumeConfig": Tree{"localQuota": Tree{"perFSGroup": nil}},
		// The kubelet looks for registry credentials relative to this and to its working directory.
		"volumeDirectory": layout.DataDir + "/openshift.local.volumes",
	}
	for name, values := range cloudFlags(c) {
		config = WithValue(config, []string{"kubeletArguments", name}, values)
	}
	return config
}

func mtuOrPlaceholder(mtu int, of string) any {
	if mtu == 0 {
		return cluster.Placeholder("POD_MTU", of)
	}
	return mtu
}

// BootstrapNodeConfig is what a kubelet falls back on without node-config.yaml.
func BootstrapNodeConfig(c *cluster.Cluster, h *cluster.Host) []byte {
	return YAML(withAtomicPluginDir(baseNodeConfig(c, mtuOrPlaceholder(c.PodMTU(h), h.Name)), h.Facts.Atomic))
}

// NodeConfig is a group's node-config.yaml. It takes no host: a group's
// configuration depends on that group alone.
func NodeConfig(c *cluster.Cluster, group cluster.NodeGroup) []byte {
	config := withAtomicPluginDir(baseNodeConfig(c, mtuOrPlaceholder(group.MTU, group.Name)), group.Atomic)
	config, _ = withNodeEdits(config, group.Edits)
	var labels []string
	for _, label := range group.Labels {
		labels = append(labels, label.String())
	}
	if len(labels) > 0 {
		config = WithValue(config, []string{"kubeletArguments", "node-labels"}, []string{strings.Join(labels, ",")})
	}
	return YAML(config)
}

// NodeSysconfigPath is the environment file of the kubelet's unit.
func NodeSysconfigPath(c *cluster.Cluster) string { return "/etc/sysconfig/" + c.Product.NodeUnit() }

// NodeSysconfig is that file's settings. The sync pod reads the group's name
// as plain text, and a valid name needs no quotes.
func NodeSysconfig(c *cluster.Cluster, h *cluster.Host) []byte {
	settings := splitLines(append(assignments(
		"OPTIONS", "",
		"DEBUG_LOGLEVEL", strconv.Itoa(h.DebugLevel),
		"IMAGE_VERSION", c.Images.Tag,
		"KUBECONFIG", layout.BootstrapKubeconfig,
		"BOOTSTRAP_CONFIG_NAME", h.NodeGroup,
	), serverEnvironment(c, c.ProxyOf(h))...))
	for _, own := range h.Environment {
		settings = slices.DeleteFunc(settings, func(line string) bool { return strings.HasPrefix(line, own.Key+"=") })
	}
	return append(lines(settings...), exported(h.Environment)...)
}

// NodeUnit is the kubelet's systemd unit.
func NodeUnit(c *cluster.Cluster, h *cluster.Host) []byte {
	runtime := "docker.service"
	if h.CRIO {
		runtime = "crio.service"
	}
	return lines(
		"[Unit]",
		"Description=OpenShift node (kubelet)",
		"Wants="+runtime+" dnsmasq.service",
		"After="+runtime+" dnsmasq.service chronyd.service ntpd.service",
		"",
		"[Service]",
		"Type=notify",
		"ExecStart="+layout.NodeWrapperPath,
		"EnvironmentFile="+NodeSysconfigPath(c),
		"# The kubelet finds its registry credentials in .docker under this folder, as long as HOME is unset.",
		"WorkingDirectory="+layout.DataDir+"/",
		"SyslogIdentifier="+c.Product.NodeUnit(),
		"TimeoutStartSec=300",
		"Restart=always",
		"RestartSec=5s",
		"LimitCORE=infinity",
		"LimitNOFILE=65536",
		"OOMScoreAdjust=-999",
		"",
		"[Install]",
		"WantedBy=multi-user.target",
	)
}

// ImageVersion is the images' tag in a kubelet's environment file.
func ImageVersion(sysconfig []byte) string {
	for line := range strings.Lines(string(sysconfig)) {
		if tag, found := strings.CutPrefix(line, "IMAGE_VERSION="); found {
			return strings.Trim(tag, "\"'\n")
		}
	}
	return ""
}
