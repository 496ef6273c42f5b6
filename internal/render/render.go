// Package render computes configuration files and API objects from a Cluster.
// It touches no host, and the same Cluster always gives the same bytes.
package render

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// Places on a host that more than one file refers to.
const (
	OriginDir        = "/etc/origin"
	NodeDir          = OriginDir + "/node"
	PodsDir          = NodeDir + "/pods"
	CertificatesDir  = NodeDir + "/certificates"
	CloudProviderDir = cluster.CloudProviderDir
	DataDir          = "/var/lib/origin"
	EtcdDataDir      = "/var/lib/etcd"
	KubeletPlugins   = "/usr/libexec/kubernetes/kubelet-plugins"

	MasterConfigPath   = pki.MasterDir + "/master-config.yaml"
	MasterEnvPath      = pki.MasterDir + "/master.env"
	SchedulerPath      = pki.MasterDir + "/scheduler.json"
	RecyclerPath       = pki.MasterDir + "/recycler_pod.yaml"
	HtpasswdPath       = pki.MasterDir + "/htpasswd"
	SessionSecretsPath = pki.MasterDir + "/session-secrets.yaml"
	LoopbackKubeconfig = pki.MasterDir + "/openshift-master.kubeconfig"
	EtcdConfigPath     = pki.EtcdDir + "/etcd.conf"
	// MasterBootstrapKubeconfig is the copy that openshift-ansible's scaleup hands to a new node.
	MasterBootstrapKubeconfig = pki.MasterDir + "/bootstrap.kubeconfig"

	APIPodPath         = PodsDir + "/apiserver.yaml"
	ControllersPodPath = PodsDir + "/controller.yaml"
	EtcdPodPath        = PodsDir + "/etcd.yaml"

	BootstrapKubeconfig = NodeDir + "/bootstrap.kubeconfig"
	NodeKubeconfig      = NodeDir + "/node.kubeconfig"
	NodeCAPath          = NodeDir + "/client-ca.crt"
	NodeResolvConf      = NodeDir + "/resolv.conf"
	// SyncNudgePath, once it exists, makes the sync pod look at its group at once.
	SyncNudgePath = NodeDir + "/tmp/look-now"
	// SyncRestartPath exists while the sync pod tries a new configuration.
	SyncRestartPath = NodeDir + "/tmp/restart-due"
	NodeWrapperPath = "/usr/local/bin/openshift-node"

	// InternalRegistry is how images in the integrated registry begin.
	InternalRegistry = cluster.RegistryHost + ":5000"
)

//go:embed files
var files embed.FS

// Fixed returns a file that is the same for every cluster, by its name in files/.
func Fixed(name string) []byte { return must(files.ReadFile("files/" + name)) }

// must is for what only a bug in this package can make fail.
func must(content []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return content
}

// YAML writes data with sorted keys, quoted for the servers' YAML 1.1.
func YAML(data any) []byte { return must(yaml.Marshal(data)) }

func toJSON(data any) []byte { return append(must(json.MarshalIndent(data, "", "    ")), '\n') }

var needsNoQuotes = regexp.MustCompile(`^[-\w@%+=:,./]*$`)

// assignments writes KEY=VALUE lines that a shell and systemd read alike.
func assignments(pairs ...string) []byte {
	var out strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		fmt.Fprintf(&out, "%s=%s\n", pairs[i], quote(pairs[i+1]))
	}
	return []byte(out.String())
}

func quote(value string) string {
	switch {
	case needsNoQuotes.MatchString(value):
		return value
	case !strings.ContainsAny(value, `'\`):
		return "'" + value + "'"
	default:
		// systemd 219 takes a backslash for an escape inside single quotes too.
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value) + `"`
	}
}

func lines(all ...string) []byte {
	if len(all) == 0 {
		return []byte{}
	}
	return []byte(strings.Join(all, "\n") + "\n")
}

func prefixed(prefix string, items []string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = prefix + item
	}
	return out
}
