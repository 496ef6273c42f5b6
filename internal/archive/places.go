package archive

import (
	"path"
	"slices"
	"strings"
)

// Use says what a restore does with a place.
type Use int

const (
	// Outside is no place of an archive's.
	Outside Use = iota
	// Cluster places are the cluster's own, and are always put back.
	Cluster
	// System places are shared with the rest of the host, and are put back only on one that has been rebuilt.
	System
	// Repositories are put on a rebuilt host where it has no file of that name.
	Repositories
	// Reference places describe disks or belong to a person, and are never put back.
	Reference
	// Named are single files that a master's configuration names elsewhere, such as an encryption key.
	// They are put back where they are absent.
	Named
)

// BaselineDir holds what shiftctl last applied to each file, under that file's own path.
const BaselineDir = "/var/lib/shiftctl/baseline"

// places are the only files and directories that an archive may name. They are part
// of the format, so they are spelled out, and none may ever be taken away.
var places = map[Use][]string{
	Cluster: {
		"/etc/origin", "/etc/etcd", BaselineDir, "/var/lib/shiftctl/rotation.json", "/var/lib/shiftctl/accepted-v1",
		"/var/lib/shiftctl/written-v1",
		"/etc/sysconfig/origin-node", "/etc/sysconfig/atomic-openshift-node", "/etc/sysconfig/KUBELET_HOSTNAME_OVERRIDE",
		"/etc/systemd/system/origin-node.service", "/etc/systemd/system/origin-node.service.d",
		"/etc/systemd/system/atomic-openshift-node.service", "/etc/systemd/system/atomic-openshift-node.service.d",
		"/etc/systemd/system/etcd.service.d", "/etc/profile.d/etcdctl.sh",
		"/usr/local/bin/openshift-node", "/usr/local/bin/master-exec", "/usr/local/bin/master-logs", "/usr/local/bin/master-restart",
	},
	System: {
		"/etc/sysconfig/docker", "/etc/sysconfig/docker-network", "/etc/docker/daemon.json", "/etc/docker/certs.d",
		"/etc/systemd/system/docker.service.d", "/etc/containers/registries.conf", "/etc/containers/registries.d",
		"/etc/crio/crio.conf", "/etc/crictl.yaml", "/etc/sysconfig/crio-network", "/etc/cni/net.d/openshift-sdn.conf",
		"/etc/modules-load.d/overlay.conf",
		"/root/.docker/config.json", "/var/lib/origin/.docker",
		"/etc/dnsmasq.d", "/etc/systemd/system/dnsmasq.service.d",
		"/etc/NetworkManager/conf.d/99-origin.conf", "/etc/NetworkManager/dispatcher.d/99-origin-dns.sh",
		"/etc/sysconfig/iptables", "/etc/firewalld/zones", "/etc/sysctl.d/99-openshift.conf", "/etc/sysctl.d/99-elasticsearch.conf",
		"/etc/tmpfiles.d/cleanup-cni.conf",
		"/etc/systemd/journald.conf", "/etc/multipath.conf", "/etc/pki/ca-trust/source/anchors",
		"/etc/tuned/openshift", "/etc/tuned/openshift-control-plane", "/etc/tuned/openshift-node", "/etc/tuned/recommend.conf",
		"/etc/haproxy", "/etc/systemd/system/haproxy.service.d",
	},
	Repositories: {"/etc/yum.repos.d", "/etc/pki/rpm-gpg"},
	Reference: {
		"/etc/sysconfig/docker-storage", "/etc/sysconfig/docker-storage-setup", "/etc/ansible/facts.d/openshift.fact", "/root/.kube/config",
	},
}

// Places lists what a backup looks for.
func Places() []string {
	return slices.Concat(places[Cluster], places[System], places[Repositories], places[Reference])
}

// Within reports whether a clean path is the place or lies beneath it.
func Within(file, place string) bool { return file == place || strings.HasPrefix(file, place+"/") }

func placeOf(file string) Use {
	for use, all := range places {
		if slices.ContainsFunc(all, func(place string) bool { return Within(file, place) }) {
			return use
		}
	}
	return Outside
}

// Use gives a baseline that of its file, without which it would make the host's own look edited by hand.
func (e Entry) Use() Use {
	if file, isBaseline := strings.CutPrefix(e.Path, BaselineDir+"/"); isBaseline {
		if use := placeOf("/" + file); use != Outside {
			return use
		}
		return Reference
	}
	if use := placeOf(e.Path); use != Outside || e.Kind != File || !Within(e.Path, "/etc/pki") && !Within(e.Path, "/var/lib/origin") {
		return use
	}
	return Named
}

func (e Entry) leadsTo() string {
	if path.IsAbs(e.Target) {
		return e.Target
	}
	return path.Join(path.Dir(e.Path), e.Target)
}
