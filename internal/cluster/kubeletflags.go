package cluster

import (
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// flagOf takes any scalar whose text parses, since the edit is given it as text.
func flagOf[T any](wanted string, parse func(string) (T, error)) *shape {
	return &shape{wanted: "a list such as ['250']", items: &shape{wanted: wanted, isFlag: true, fits: func(value any) bool {
		line, ok := vars.AsLine(value)
		_, err := parse(line)
		return ok && err == nil
	}}}
}

var textFlag = flagOf("one line of text", func(line string) (string, error) { return line, nil })

// kubeletFlags are those of 3.11's kubelet, which does not start with any other, or with a value that it cannot parse.
func kubeletFlags() *shape {
	all := &shape{wanted: "a mapping", keys: map[string]*shape{}, isClosed: true}
	for flag, names := range map[*shape]string{
		flagOf("a whole number", strconv.Atoi): `
			application-metrics-count-limit cadvisor-port container-log-max-files event-burst event-qps
			eviction-max-pod-grace-period healthz-port image-gc-high-threshold image-gc-low-threshold iptables-drop-bit
			iptables-masquerade-bit kube-api-burst kube-api-qps max-open-files max-pods maximum-dead-containers
			maximum-dead-containers-per-container network-plugin-mtu node-status-max-images oom-score-adj pod-max-pids pods-per-core
			port read-only-port registry-burst registry-qps`,
		flagOf("a duration such as 30s", time.ParseDuration): `
			authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
			authorization-webhook-cache-unauthorized-ttl cpu-manager-reconcile-period eviction-pressure-transition-period
			file-check-frequency global-housekeeping-interval housekeeping-interval http-check-frequency
			image-pull-progress-deadline log-flush-frequency minimum-container-ttl-duration minimum-image-ttl-duration
			node-status-update-frequency runtime-request-timeout storage-driver-buffer-duration streaming-connection-idle-timeout
			sync-frequency volume-stats-agg-period`,
		flagOf("true or false", strconv.ParseBool): `
			allow-privileged alsologtostderr anonymous-auth authentication-token-webhook cgroups-per-qos containerized
			contention-profiling cpu-cfs-quota docker-disable-shared-pid docker-only docker-tls enable-controller-attach-detach
			enable-debugging-handlers enable-load-reader enable-server exit-on-lock-contention
			experimental-allocatable-ignore-eviction experimental-check-node-capabilities-before-mount experimental-fail-swap-on
			experimental-kernel-memcg-notification fail-swap-on keep-terminated-pod-volumes log-cadvisor-usage logtostderr
			make-iptables-util-chains protect-kernel-defaults really-crash-for-testing redirect-container-streaming register-node
			register-schedulable rotate-certificates rotate-server-certificates runonce serialize-image-pulls storage-driver-secure`,
		textFlag: `
			address allowed-unsafe-sysctls authorization-mode azure-container-registry-config boot-id-file bootstrap-checkpoint-path
			bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root chaos-chance client-ca-file cloud-config cloud-provider
			cluster-dns cluster-domain cni-bin-dir cni-conf-dir config container-hints container-log-max-size container-runtime
			container-runtime-endpoint containerd cpu-manager-policy docker docker-endpoint docker-env-metadata-whitelist
			docker-root docker-tls-ca docker-tls-cert docker-tls-key dynamic-config-dir enforce-node-allocatable
			event-storage-age-limit event-storage-event-limit eviction-hard eviction-minimum-reclaim eviction-soft
			eviction-soft-grace-period experimental-bootstrap-kubeconfig experimental-mounter-path feature-gates hairpin-mode
			healthz-bind-address host-ipc-sources host-network-sources host-pid-sources hostname-override image-service-endpoint
			kube-api-content-type kube-reserved kube-reserved-cgroup kubeconfig kubelet-cgroups lock-file log-backtrace-at log-dir
			machine-id-file manifest-url manifest-url-header master-service-namespace network-plugin node-ip node-labels
			non-masquerade-cidr pod-cidr pod-infra-container-image pod-manifest-path provider-id qos-reserved register-with-taints
			resolv-conf root-dir runtime-cgroups seccomp-profile-root stderrthreshold storage-driver-db storage-driver-host
			storage-driver-password storage-driver-table storage-driver-user system-cgroups system-reserved system-reserved-cgroup
			tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file v vmodule volume-plugin-dir`,
	} {
		for name := range strings.FieldsSeq(names) {
			all.keys[name] = flag
		}
	}
	return all
}
