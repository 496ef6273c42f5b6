// Package step has the names of the steps that several packages refer to, and the pieces that steps are made of.
package step

import "github.com/shiftctl/shiftctl/internal/engine"

// ID names a step that a phase has on one or more hosts.
type ID struct{ Phase, Name string }

// On returns the need for the step on one host.
func (id ID) On(host string) engine.Need {
	return engine.Need{Phase: id.Phase, Step: id.Name, Host: host}
}

// Everywhere returns the need for the step on all hosts that have it.
func (id ID) Everywhere() engine.Need { return id.On(engine.EveryHost) }

// Of returns the ID in a need.
func Of(need engine.Need) ID { return ID{need.Phase, need.Step} }

// After lists needs.
func After(needs ...engine.Need) []engine.Need { return needs }

// The phases that have no step among the IDs below.
const (
	InitPhase        = "init"
	HealthCheckPhase = "health-check"
	RuntimePhase     = "runtime"
)

// The steps of an install that other phases, or other commands, refer to.
var (
	Packages       = ID{"prerequisites", "packages"}
	System         = ID{"prerequisites", "system"}
	Ports          = ID{"prerequisites", "ports"}
	StorageClients = ID{"prerequisites", "storage"}
	Certificates   = ID{"ca", "certificates"}
	Tuning         = ID{"node-config", "tuning"}
	Images         = ID{RuntimePhase, "images"}
	EtcdFiles      = ID{"etcd", "files"}
	EtcdMember     = ID{"etcd", "member"}
	NFSExports     = ID{"nfs", "exports"}
	LoadBalancer   = ID{"load-balancer", "haproxy"}
	API            = ID{"master", "api"}
	Controllers    = ID{"master", "controllers"}
	NodeGroups     = ID{"master", "node-groups"}
	// Sync is a step apart because a DaemonSet whose first pod is rejected,
	// for want of a token, is retried only after a growing pause.
	Sync      = ID{"master", "sync"}
	SDN       = ID{"master-additional", "sdn"}
	NodeReady = ID{"node-join", "node"}
	Projects  = ID{"hosted", "projects"}
	Registry  = ID{"hosted", "registry"}
	TestPod   = ID{"verify", "pod"}
)

// Router returns the ID of a router's step.
func Router(namespace, name string) ID {
	if namespace == "default" && name == "router" {
		return ID{"hosted", "router"}
	}
	return ID{"hosted", "router " + namespace + "/" + name}
}
