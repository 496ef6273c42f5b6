// Package doctor looks at a running cluster, whoever built it, and says what is
// wrong with it. Gather only reads, and checks nothing; Evaluate touches no host.
package doctor

import (
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Evidence is a cluster at one moment. In all its parts the zero value speaks of no fault.
type Evidence struct {
	// Now is by the masters' clocks, by which the cluster lives.
	Now   time.Time
	Hosts []*Host
	// Members is etcd's own list, and empty if no member answers.
	Members    []etcd.Member
	EtcdAlarms []string
	// MayWaitForApprovals is true if the inventory turns the approval of renewals off.
	MayWaitForApprovals bool
	// Objects is nil if no API answers.
	Objects *Objects
	// Gaps say what could not be read.
	Gaps []string
}

// Roles are what the inventory makes of a host.
type Roles struct{ Master, Node, Etcd, Balancer bool }

// Host is what one machine shows.
type Host struct {
	Name string
	Roles
	// Group is its node group.
	Group string
	// KeptUnschedulable is true if the inventory asks for that.
	KeptUnschedulable bool
	// Lost is why nothing else is known of it.
	Lost *engine.Problem
	// Bare is true if it has not been set up for its roles.
	Bare bool
	// Detached is true of a Bare one that has a node's files and no credentials: it has been removed, or has yet to join.
	Detached bool
	// Restoring is true if a restore has stopped its servers, and has yet to put the data in place.
	Restoring bool

	// Version is that of its kubelet's package, and PendingRestarts are those that a run has left.
	Version         string
	PendingRestarts []string
	LastBackup      *recovery.LastBackup
	// Database is nil unless its member of etcd answers.
	Database *Database

	NodeName, IP string
	Addresses    []string
	Clock        Clock
	Disks        []Disk
	Certificates []expiry.Certificate
	Damaged      []resource.Damaged

	// A unit that the host has no use for has no name.
	Runtime, Kubelet, Dnsmasq, EtcdUnit, Haproxy Unit
	// RuntimeSilence is why a runtime that runs does not list its containers.
	RuntimeSilence string

	Resolver     Resolver
	NoForwarding bool
	// ToAPI is the way that its kubeconfig names.
	ToAPI diagnose.Route

	// A server that the host has no use for is nil.
	EtcdServer, API, Controllers *Server
	PeerURL                      string
	// NetworkPlugin and RegistryName are from a master's configuration.
	NetworkPlugin, RegistryName string
	// AllowsAll is true of a master that accepts any password, and MayAllowAll if the inventory asks for that.
	AllowsAll, MayAllowAll bool
	// PullError is its runtime's, for an image that the integrated registry does not have.
	PullError string
}

// Database is a member's.
type Database struct {
	etcd.Report
	Quota int64
}

// Clock bounds how far a host's is ahead of the bastion's.
type Clock struct{ Least, Most time.Duration }

// Disk is a file system that the cluster writes to. The figures are percentages in use.
type Disk struct {
	Mount         string
	Space, Inodes int
}

// Unit is a systemd service.
type Unit struct {
	Name, Active, Sub string
	Disabled          bool
	// Words are the last that it failed with or, if it runs, its recent errors.
	Words []string
}

func (u Unit) runs() bool { return u.Name == "" || u.Active == "active" || u.Active == "reloading" }

func (u Unit) stopped() bool { return u.Active == "inactive" || u.Active == "deactivating" }

func (u Unit) starting() bool { return u.Active == "activating" && u.Sub != "auto-restart" }

// Resolver is how a node looks names up.
type Resolver struct {
	// Servers and Search are from /etc/resolv.conf.
	Servers, Search []string
	// NoUpstream is true if dnsmasq has no server for names outside the cluster.
	NoUpstream bool
	// NoNodeFile is true if the cluster's DNS has no resolv.conf of its own.
	NoNodeFile bool
	// NoClusterNames is true if the API's service does not resolve.
	NoClusterNames bool
}

// Server is etcd, the API or the controllers on one host.
type Server struct {
	Component string
	// Manifest is empty for an etcd that is a unit.
	Manifest   string
	NoManifest bool
	// Down is true if it has no running container, and Exits counts those that have ended.
	Down  bool
	Exits int
	// LastLogLines are of the newest that has ended, Errors of the one that runs, and Complaints the kubelet's.
	LastLogLines, Errors, Complaints []string
	// Route is from its own host.
	Route diagnose.Route
	// Unhealthy is how its health check fails.
	Unhealthy string
}

// Objects are what the API has.
type Objects struct {
	// Master is the one that was asked.
	Master string
	// Unlisted has the kinds that could not be read, whose absence proves nothing.
	Unlisted   map[string]bool
	Nodes      []Node
	Requests   []Request
	Workloads  []*Workload
	Extensions []Extension
	// Certificates are those in the secrets of the cluster's own projects.
	Certificates []expiry.Certificate
	// NoApprover is true if no pod is meant to approve the kubelets' requests.
	NoApprover bool
	// Unrecorded are the nodes whose names and addresses the renewal approver does not know.
	Unrecorded []string
	// RegistryAddress is its service's. It is set in a cluster that is meant to have a registry, as HasRouterService is for a router.
	RegistryAddress  string
	HasRouterService bool
	// Routes are counted only where no router is meant to run.
	Routes int
	// Tunnels were tried through the pod network.
	Tunnels []Connection
}

// Connection is an attempt to connect from one host to another.
type Connection struct {
	From, To string
	diagnose.Route
}

// Node is a kubelet as the API sees it.
type Node struct {
	kube.Node
	// Silence is why the API does not reach it, and Route is then the master's way to it.
	Silence string
	Route   diagnose.Route
}

// Request is a kubelet's for a certificate.
type Request struct {
	Name, Node string
	Serving    bool
	Created    time.Time
	// Denial is the reason for one.
	Denial           string
	Approved, Issued bool
}

// Workload is a set of pods that belongs to the cluster itself.
type Workload struct {
	Ref   kube.Ref
	Layer Layer
	Live  kube.Workload
	// Ports were tried on the pods of a router that is ready.
	Ports []Connection
	// The rest is read only for one that is not ready. Refusal is why its controller makes no pod.
	Pods    []Pod
	Refusal string
}

// Pod has the evidence for one that is not ready.
type Pod struct {
	kube.Pod
	// Warning is its last event of that type.
	Warning      string
	LastLogLines []string
}

// Extension is an API that the masters pass on to pods.
type Extension struct {
	Metadata kube.Metadata
	Spec     struct{ Service struct{ Namespace string } }
	Status   struct{ Conditions []kube.Condition }
}
