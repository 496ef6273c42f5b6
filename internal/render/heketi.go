package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

const (
	// HeketiVolume holds heketi's database. Its image and its server know it by this name.
	HeketiVolume = "heketidbstorage"
	// HeketiKey is the one key of the secrets of its administrator and its user.
	HeketiKey = "key"
	// HeketiCopyKey is the database, compressed, in the secret that carries it to its volume.
	HeketiCopyKey = "heketi.db.gz"

	heketiData = "/var/lib/heketi"
)

// HeketiName is that of its deployment and its service.
func HeketiName(g *cluster.Gluster) string { return "heketi-" + g.Name }

// FirstHeketiName is the same for the heketi that makes the volume for the database of the lasting one.
func FirstHeketiName(g *cluster.Gluster) string { return "deploy-" + HeketiName(g) }

func HeketiAccount(g *cluster.Gluster) string      { return HeketiName(g) + "-service-account" }
func HeketiAdminSecret(g *cluster.Gluster) string  { return HeketiName(g) + "-admin-secret" }
func HeketiUserSecret(g *cluster.Gluster) string   { return HeketiName(g) + "-user-secret" }
func HeketiConfigSecret(g *cluster.Gluster) string { return HeketiName(g) + "-config-secret" }
func HeketiEndpoints(g *cluster.Gluster) string    { return "heketi-db-" + g.Name + "-endpoints" }

// HeketiCopy names the secret and the job that take the database to its volume.
func HeketiCopy(g *cluster.Gluster) string { return HeketiName(g) + "-database-copy" }

// HeketiAccess lets it run commands in the servers' pods.
func HeketiAccess(g *cluster.Gluster) []Object {
	p, account := inProject(g.Namespace), HeketiAccount(g)
	if g.Heketi.Executor != "kubernetes" {
		return []Object{p.account(account)}
	}
	return []Object{p.account(account), binding(g.Namespace, HeketiName(g)+"-edit", "edit", p.subject(account))}
}

// HeketiConfig is the content of /etc/heketi. The keys come through the environment.
func HeketiConfig(h cluster.Heketi) map[string][]byte {
	return map[string][]byte{"private_key": h.SSHKey, "heketi.json": toJSON(tree{
		"port": strconv.Itoa(cluster.HeketiPort), "use_auth": true,
		"glusterfs": tree{
			"executor": h.Executor, "db": heketiData + "/heketi.db",
			"sshexec":                          tree{"keyfile": "/etc/heketi/private_key", "port": strconv.Itoa(h.SSHPort), "user": h.SSHUser, "sudo": h.SSHSudo},
			"auto_create_block_hosting_volume": h.MakesBlockHosts, "block_hosting_volume_size": h.BlockHostGiB,
		},
	})}
}

// HeketiDatabaseEndpoints lead to the volume of its database.
func HeketiDatabaseEndpoints(g *cluster.Gluster, addresses []string) []Object {
	objects := GlusterEndpoints(g.Namespace, HeketiEndpoints(g), addresses)
	for i, kind := range []string{"-db-service", "-db-endpoints"} {
		objects[i] = labelled(objects[i], tree{"glusterfs": HeketiName(g) + kind, "heketi": g.Name + kind})
	}
	return objects
}

func heketiDatabase(g *cluster.Gluster) tree {
	return tree{"name": "db", "glusterfs": tree{"endpoints": HeketiEndpoints(g), "path": HeketiVolume}}
}

// heketiServer is a service and a deployment. more gives their second label, by kind.
func heketiServer(g *cluster.Gluster, name string, database tree, more func(kind string) tree) []Object {
	p, h := inProject(g.Namespace), g.Heketi
	labels := func(kind string) tree { return joined(tree{"glusterfs": name + kind}, more(kind)) }
	probe := func(delay int) tree {
		return tree{"httpGet": tree{"path": "/hello", "port": cluster.HeketiPort}, "initialDelaySeconds": delay, "timeoutSeconds": 3}
	}
	selector, adminKey := tree{"glusterfs": name + "-pod"}, fromSecret(HeketiAdminSecret(g), HeketiKey)
	template := templateOf(labels("-pod"), nil, tree{
		"serviceAccountName": HeketiAccount(g), "volumes": []tree{database, secretVolume("config", HeketiConfigSecret(g))},
		"containers": []tree{containerOf("heketi", cluster.PodSet{Image: h.Image}, tree{
			"ports": []tree{{"containerPort": cluster.HeketiPort}}, "volumeMounts": []tree{mount("db", heketiData), mount("config", "/etc/heketi")},
			"readinessProbe": probe(3), "livenessProbe": probe(30),
			"env": environment(tree{
				"HEKETI_ADMIN_KEY": adminKey, "HEKETI_USER_KEY": fromSecret(HeketiUserSecret(g), HeketiKey), "HEKETI_CLI_USER": "admin", "HEKETI_CLI_KEY": adminKey,
				"HEKETI_EXECUTOR": h.Executor, "HEKETI_FSTAB": h.Fstab, "HEKETI_LVM_WRAPPER": h.LVMWrapper, "HEKETI_KUBE_GLUSTER_DAEMONSET": "1",
				"HEKETI_SNAPSHOT_LIMIT": "14", "HEKETI_IGNORE_STALE_OPERATIONS": "true", "HEKETI_DEBUG_UMOUNT_FAILURES": "true",
			}),
		})},
	})
	return []Object{
		p.service(name, labels("-service"), selector, tree{"name": "heketi", "port": cluster.HeketiPort, "targetPort": cluster.HeketiPort}),
		labelled(recreated(p.deploymentConfig(name, selector, 1, template)), labels("-dc")),
	}
}

// FirstHeketi keeps its database in its pod.
func FirstHeketi(g *cluster.Gluster) []Object {
	return heketiServer(g, FirstHeketiName(g), tree{"name": "db", "emptyDir": tree{}}, func(string) tree { return tree{"deploy-heketi": "support"} })
}

// Heketi keeps its database in the GlusterFS that it manages.
func Heketi(g *cluster.Gluster) []Object {
	name := HeketiName(g)
	return append(
		heketiServer(g, name, heketiDatabase(g), func(kind string) tree { return tree{"heketi": g.Name + kind} }),
		inProject(g.Namespace).route(g.Heketi.Route, tree{"glusterfs": name + "-route", "heketi": g.Name + "-route"}, tree{"to": tree{"kind": "Service", "name": name}}),
	)
}

// heketiCopyScript never replaces a database, nor leaves half of one.
const heketiCopyScript = `set -e; cd /heketi; [ ! -s heketi.db ] || exit 0; gunzip < /copy/` + HeketiCopyKey + ` > .heketi.db; sync; mv .heketi.db heketi.db`

// HeketiCopyJob puts the first heketi's database on its volume.
func HeketiCopyJob(g *cluster.Gluster) Object {
	labels := tree{"deploy-heketi": "support"}
	return inProject(g.Namespace).object("batch/v1", "Job", HeketiCopy(g), labels, tree{"spec": tree{"template": templateOf(labels, nil, tree{
		"serviceAccountName": HeketiAccount(g), "restartPolicy": "Never", "volumes": []tree{heketiDatabase(g), secretVolume("copy", HeketiCopy(g))},
		"containers": []tree{containerOf("heketi", cluster.PodSet{Image: g.Heketi.Image}, tree{
			"command": []string{"/bin/bash", "-c", heketiCopyScript}, "volumeMounts": []tree{mount("db", "/heketi"), mount("copy", "/copy")},
		})},
	})}})
}
