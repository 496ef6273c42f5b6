package layout

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// The directories of a host.
const (
	OriginDir        = "/etc/origin"
	NodeDir          = OriginDir + "/node"
	PodsDir          = NodeDir + "/pods"
	CertificatesDir  = NodeDir + "/certificates"
	CloudProviderDir = cluster.CloudProviderDir
	DataDir          = "/var/lib/origin"
	EtcdDataDir      = "/var/lib/etcd"
	KubeletPlugins   = "/usr/libexec/kubernetes/kubelet-plugins"
)

// The files of a master and of an etcd member.
const (
	MasterConfigPath     = pki.MasterDir + "/master-config.yaml"
	MasterEnvPath        = pki.MasterDir + "/master.env"
	SchedulerPath        = pki.MasterDir + "/scheduler.json"
	RecyclerPath         = pki.MasterDir + "/recycler_pod.yaml"
	EncryptionConfigPath = pki.MasterDir + "/encryption-config.yaml"
	HtpasswdPath         = pki.MasterDir + "/htpasswd"
	SessionSecretsPath   = pki.MasterDir + "/session-secrets.yaml"
	CASerialPath         = pki.MasterDir + "/ca.serial.txt"
	AdminKubeconfig      = pki.MasterDir + "/admin.kubeconfig"
	LoopbackKubeconfig   = pki.MasterDir + "/openshift-master.kubeconfig"
	AggregatorKubeconfig = string(pki.Aggregator) + ".kubeconfig"
	// MasterBootstrapKubeconfig is the copy that openshift-ansible's scaleup hands to a new node.
	MasterBootstrapKubeconfig = pki.MasterDir + "/bootstrap.kubeconfig"

	MasterExecPath     = "/usr/local/bin/master-exec"
	EtcdConfigPath     = pki.EtcdDir + "/etcd.conf"
	APIPodPath         = PodsDir + "/apiserver.yaml"
	ControllersPodPath = PodsDir + "/controller.yaml"
	EtcdPodPath        = PodsDir + "/etcd.yaml"
)

// The files of a node. The keys are those of its group's ConfigMap.
const (
	NodeConfigKey   = "node-config.yaml"
	NodeConfigPath  = NodeDir + "/" + NodeConfigKey
	VolumeConfigKey = "volume-config.yaml"
	// VolumeConfigPath is fixed in the kubelet, which reads it at its start.
	VolumeConfigPath    = NodeDir + "/" + VolumeConfigKey
	BootstrapKubeconfig = NodeDir + "/bootstrap.kubeconfig"
	NodeKubeconfig      = NodeDir + "/node.kubeconfig"
	NodeCAPath          = NodeDir + "/client-ca.crt"
	NodeResolvConf      = NodeDir + "/resolv.conf"
	// SyncNudgePath, once it exists, makes the sync pod look at its group at once.
	SyncNudgePath = NodeDir + "/tmp/look-now"
	// SyncRestartPath exists while the sync pod tries a new configuration.
	SyncRestartPath = NodeDir + "/tmp/restart-due"

	NodeWrapperPath = "/usr/local/bin/openshift-node"
	// DnsmasqSettingsPath has the operator's own, under the name that openshift-ansible gives them.
	DnsmasqSettingsPath = "/etc/dnsmasq.d/openshift-ansible.conf"
	JournaldConfigPath  = "/etc/systemd/journald.conf"
	RootDockerConfig    = "/root/.docker/config.json"
	KubeletDockerConfig = DataDir + "/.docker/config.json"

	// ResolverMark is in a resolv.conf that points at dnsmasq. Upstream's dispatcher script looks for the same word.
	ResolverMark = "99-origin-dns.sh"
	// FirewallChain holds the rules that open the cluster's ports.
	FirewallChain = "OS_FIREWALL_ALLOW"
)

// The files of a load balancer and of an NFS server.
const (
	BalancerConfigPath = "/etc/haproxy/haproxy.cfg"
	BalancerLimitsPath = "/etc/systemd/system/haproxy.service.d/limits.conf"
	// ExportsPath has upstream's name, so that either tool finds the other's exports.
	ExportsPath = "/etc/exports.d/openshift-ansible.exports"
)

// The cluster's own projects.
const (
	NodeNamespace     = "openshift-node"
	InfraNamespace    = "openshift-infra"
	SDNNamespace      = "openshift-sdn"
	ManageIQNamespace = "management-infra"
	RegistryNamespace = "default"
	// ExamplesNamespace is readable by every user.
	ExamplesNamespace = "openshift"
)

// The integrated registry's service.
const (
	RegistryName = "docker-registry"
	RegistryPort = 5000
	// InternalRegistry is how images in the integrated registry begin.
	InternalRegistry = cluster.RegistryHost + ":5000"
)

// The containers of the static pods.
const (
	API         = "api"
	Controllers = "controllers"
	Etcd        = "etcd"
)

// ControlPlane names the static pods that read the master's configuration and keys.
var ControlPlane = []string{API, Controllers}

// BootstrapAccount is the service account with whose token a kubelet first asks for a certificate.
const BootstrapAccount = "node-bootstrapper"

// RenewalApprover names the DaemonSet in NodeNamespace that approves kubelets' renewals.
const RenewalApprover = "renewal-approver"

// KubeletIdentity names the ConfigMap in NodeNamespace with a node's approved names and addresses.
func KubeletIdentity(node string) string { return "kubelet-" + node }
