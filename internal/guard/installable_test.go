package guard

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestHostsThatCannotBeInstalled(t *testing.T) {
	healthy := facts.Report{Facts: clustertest.Cluster(t).Hosts[0].Facts, NetworkManager: true, NodeUnits: []string{"origin-node"}}
	resourcetest.WantProblems(t, Installable(cluster.Product{}, true, healthy))
	resourcetest.WantProblems(t, Installable(cluster.Product{Enterprise: true}, true, healthy), "the other deployment type")
	newer, broken := healthy, healthy
	newer.Version = "8"
	resourcetest.WantProblems(t, Installable(cluster.Product{}, true, newer), "the host runs centos 8")
	broken.IP, broken.NodeName, broken.NetworkManager = "", "localhost.localdomain", false
	resourcetest.WantProblems(t, Installable(cluster.Product{}, true, broken), "no default IPv4 route", "the hostname is localhost")
	serving := healthy
	serving.KubeletRunning, serving.NetworkManager = true, false
	resourcetest.WantProblems(t, Installable(cluster.Product{}, true, serving), "NetworkManager is stopped")
}

func TestHostsMustBeDistinct(t *testing.T) {
	c := clustertest.Cluster(t)
	resourcetest.WantProblems(t, Distinct(c))
	c.Hosts[1].Facts = c.Hosts[0].Facts
	resourcetest.WantProblems(t, Distinct(c), "same node name m1.example.com as m1.example.com", "same address 192.0.2.11")
}
