package chaos

import (
	"path/filepath"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// The cluster has two masters behind a balancer, a third member of etcd on a host of its own, and a worker.
var clusterHosts = []string{"lb", "master1", "master2", "node1", "node3"}

type roles map[string]string

func clusterRoles(changes roles) roles {
	all := roles{"lb": "lb", "masters": "master1 master2", "etcd": "master1 master2 node3", "nodes": "node1"}
	for group, hosts := range changes {
		all[group] = hosts
	}
	return all
}

const (
	firstBuild  = "openshift_pkg_version=-3.11.0\nopenshift_image_tag=v3.11.0"
	latestBuild = "openshift_pkg_version=-3.11*\nopenshift_image_tag=v3.11\n" +
		"openshift_additional_repos=[{'name': 'lab-newer', 'baseurl': '" + lab.NewerRepoURL + "', 'enabled': 1, 'gpgcheck': 0}]"
)

// command is a run to strike.
type command struct {
	name string
	args []string
	// changes is about how many it makes.
	changes int
	// bare is for one that begins without a cluster, and newHost is one that it adds.
	bare    bool
	newHost string
	// during and after are how the inventory's groups differ from the cluster's, and build is its version if not the first.
	during, after roles
	build         string
	// prepare, if set, returns further arguments.
	prepare func(*site) []string
	// replacesKeys and goesBack are true of one that is asked to, and that takes etcd back to a backup.
	replacesKeys, goesBack bool
	// beginsAnew is true of one that would do it all again if it were repeated at its very end.
	beginsAnew bool
	// needsOpenShift is true of one that runs `oc adm`, which the stand-in lacks.
	needsOpenShift bool
	truths         map[string]truth
}

// commands are picked by a seed's remainder.
var commands = []command{
	{name: "install", args: []string{"install"}, changes: 360, bare: true, truths: installTruths},
	{
		name: "node scaleup", args: []string{"scaleup"}, changes: 60, newHost: "node2", truths: installTruths,
		during: roles{"new_nodes": "node2"}, after: roles{"nodes": "node1 node2"},
	},
	{
		name: "master scaleup", args: []string{"scaleup", "--yes"}, changes: 130, newHost: "master3", truths: installTruths,
		during: roles{"new_masters": "master3", "new_etcd": "master3"},
		after:  roles{"masters": "master1 master2 master3", "etcd": "master1 master2 master3 node3"},
	},
	{
		name: "remove", args: []string{"remove", "master2.lab.example", "--yes"}, changes: 16, truths: removeTruths, beginsAnew: true,
		after: roles{"masters": "master1", "etcd": "master1 node3"},
	},
	{name: "certs renew", args: []string{"certs", "renew", "--force", "--yes"}, changes: 60, truths: renewTruths},
	{
		name: "rotate-ca", args: []string{"certs", "rotate-ca", "--phase=trust,reissue,drop", "--yes"}, changes: 250,
		replacesKeys: true, beginsAnew: true, truths: rotateTruths,
	},
	{
		name: "upgrade", args: []string{"upgrade", "--no-encrypt", "--yes"}, changes: 50, build: latestBuild,
		needsOpenShift: true, truths: upgradeTruths,
	},
	{
		name: "restore", args: []string{"restore", "--no-encrypt", "--yes"}, changes: 50, goesBack: true, truths: restoreTruths,
		prepare: func(s *site) []string {
			archive := filepath.Join(s.t.TempDir(), "backup.tar.gz")
			s.on(master, "oc create configmap before-the-backup")
			s.succeed("backup", "--no-encrypt", "--out", archive)
			s.on(master, "oc delete configmap before-the-backup")
			return []string{archive}
		},
	},
}
