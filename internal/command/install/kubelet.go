package install

import (
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

func configureKubelet(h *session.Host, source Source) engine.Work {
	change := KubeletChange(h, source)
	var gate *engine.Condition
	if len(change.Trial.Pods) > 0 {
		gate = health.APIGate(h)
	}
	return change.Work(gate, h.Want(change.Files...))
}

// KubeletChange is the canary change of a node's kubelet. It leaves a kubelet that does not work to the later step that starts it.
func KubeletChange(h *session.Host, source Source) canary.Change {
	works := h.Found.KubeletRunning && runtimeRuns(h) && !h.Before.NodeNotReady && len(h.Found.DamagedPairs) == 0
	trial := resource.Revertible{Name: "node-service", Units: []string{h.Kubelet().Unit}}
	// A master's servers read the cloud's files too.
	if h.IsMaster && h.Live.Cluster.Cloud != nil {
		trial.Pods = layout.ControlPlane
	}
	return canary.Change{
		Host: h, Trial: trial, Subject: "the kubelet", Installed: works, Healthy: works, Files: kubeletFiles(h, source),
		Restart: func() []engine.Part { return step.InTurn(h.Want(h.Kubelet()).WaitFor(health.KubeletUnit(h))) },
		Recover: func() (parts []engine.Part) {
			if len(trial.Pods) > 0 && h.Before.API {
				parts = restartControlPlane(h)
			}
			parts = append(parts, health.HostRecovers(h)...)
			if h.Before.NodeReady {
				parts = append(parts, step.Wait(health.NodeServes(h)))
			}
			return parts
		},
	}
}

func kubeletFiles(h *session.Host, source Source) []resource.Item {
	c, kubelet := h.Live.Cluster, []string{h.Kubelet().Unit}
	var quota resource.Item = resource.AbsentFile{Path: layout.VolumeConfigPath, Restarts: kubelet}
	if content := render.VolumeConfig(c); content != nil {
		quota = resource.File{Path: layout.VolumeConfigPath, Mode: 0o600, Content: content, Format: merge.YAML, Restarts: kubelet}
	}
	items := []resource.Item{
		resource.Directory{Path: layout.OriginDir, Mode: 0o700},
		resource.Directory{Path: layout.PodsDir, Mode: 0o755},
		resource.Directory{Path: layout.CertificatesDir, Mode: 0o755},
		resource.Directory{Path: layout.DataDir, Mode: 0o755},
		resource.Directory{Path: render.FlexVolumeDir(h.Host), Mode: 0o755},
		resource.File{
			Path: layout.NodeDir + "/bootstrap-node-config.yaml", Mode: 0o600, Content: render.BootstrapNodeConfig(c, h.Host), Format: merge.YAML,
		},
		// This file belongs to the sync pod, which restarts the kubelet at any difference. Creating it with the same
		// bytes spares that restart. Only a kubelet that is down, perhaps because of this file, gets it written again.
		resource.File{
			Path: layout.NodeConfigPath, Mode: 0o600, Content: source.NodeConfig(h), CreateOnly: h.Found.KubeletRunning, Needed: true,
			Restarts: kubelet,
		},
		quota,
		fixedFile("/etc/tmpfiles.d/cleanup-cni.conf", "cleanup-cni.conf"),
		environmentFile(render.NodeSysconfigPath(c), render.NodeSysconfig(c, h.Host), kubelet...),
	}
	return slices.Concat(items, kubeletLauncher(h), cloudFiles(h), DiscardDamagedCertificates(h))
}

// kubeletLauncher returns what starts the kubelet, or on an Atomic Host what its container cannot start without.
func kubeletLauncher(h *session.Host) []resource.Item {
	unit := h.Kubelet().Unit
	if !h.Facts.Atomic {
		return []resource.Item{
			script(layout.NodeWrapperPath, "openshift-node.sh", unit),
			resource.File{
				Path: "/etc/systemd/system/" + unit + ".service", Mode: 0o644, Content: render.NodeUnit(h.Live.Cluster, h.Host),
				Format: merge.Text, Restarts: []string{unit},
			},
		}
	}
	items := []resource.Item{resource.Directory{Path: path.Dir(layout.KubeletDockerConfig), Mode: 0o700}}
	// Builds of the image mount these directories and do not make them.
	for _, dir := range []string{layout.OriginDir + "/openvswitch", "/var/lib/kubelet", "/var/lib/iscsi", "/opt/cni/bin"} {
		items = append(items, resource.Directory{Path: dir, Mode: 0o750, CreateOnly: true})
	}
	return items
}

// cloudFiles are read by the kubelet and by a master's servers when they start.
func cloudFiles(h *session.Host) []resource.Item {
	cloud := h.Live.Cluster.Cloud
	if cloud == nil {
		return nil
	}
	restarts := []string{h.Kubelet().Unit}
	if h.IsMaster {
		restarts = append(restarts, layout.ControlPlane...)
	}
	items := []resource.Item{
		resource.Directory{Path: layout.CloudProviderDir, Mode: 0o755},
		resource.File{
			Path: cloud.ConfigPath(), Mode: 0o600, Content: render.CloudConfig(cloud), Format: merge.Text, Secret: true, Restarts: restarts,
		},
	}
	if cloud.CA != nil {
		items = append(items, resource.File{
			Path: cluster.OpenStackCAPath, Mode: 0o644, Content: cloud.CA, Format: merge.Text, Restarts: restarts,
		})
	}
	return items
}

// DiscardDamagedCertificates has a kubelet ask again for each certificate that it could not start with.
func DiscardDamagedCertificates(h *session.Host) (items []resource.Item) {
	for _, purpose := range h.Found.DamagedPairs {
		pair := &resource.AbsentKeyPair{Dir: layout.CertificatesDir, Purpose: purpose, Unit: h.Kubelet().Unit}
		// A worker's kubelet wrote its own kubeconfig, and bootstraps only without it.
		if purpose == api.ClientCertificate && !h.IsMaster {
			pair.Kubeconfig = layout.NodeKubeconfig
		}
		items = append(items, pair)
	}
	return items
}

// kubeletNeeds is all that must be in place before a kubelet first starts.
func kubeletNeeds(host string) []engine.Need {
	return step.After(caTrusted.On(host), kubeletConfigured.On(host), resolverSwitched.On(host), step.Images.On(host))
}

// masterKubelet lays out the start of a kubelet that is to run static pods.
func masterKubelet(s *session.Session, id step.ID, host *cluster.HostSpec) engine.Step {
	return step.Rolling(s.HostStep(id, host, kubeletNeeds(host.Name), func(h *session.Host) engine.Work {
		return step.Do(h.Want(runningKubelet(h)...).WaitFor(health.KubeletUnit(h)))
	}))
}

// runningKubelet installs an Atomic Host's container only now: docker's unit wants it, so any later start of docker starts it too.
func runningKubelet(h *session.Host) []resource.Item {
	if !h.Facts.Atomic {
		return []resource.Item{h.Kubelet()}
	}
	container := resource.SystemContainer{
		Path:   path.Join(resource.SystemContainers, h.Kubelet().Unit),
		Image:  h.Live.Cluster.SystemImage(h.Host),
		Values: render.NodeContainerValues(h.Host),
	}
	return []resource.Item{
		container,
		resource.Program("/usr/local/bin/oc", container.Path+"/rootfs/usr/bin/oc"),
		resource.Program("/usr/local/bin/openshift", container.Path+"/rootfs/usr/bin/openshift"),
		resource.Link{Path: "/usr/local/bin/kubectl", Target: "oc"},
		h.Kubelet(),
	}
}
