package glusterfs

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

const (
	// kernelModules are for thin volumes, their snapshots and block volumes.
	kernelModules = "dm_thin_pool dm_snapshot dm_mirror dm_multipath target_core_user"
	// heketiVolume holds heketi's database. Its image and its server know it by this name.
	heketiVolume = "heketidbstorage"
	// heketiKey is the one key of the secrets of its administrator and its user.
	heketiKey = "key"
	// databaseCopyKey is the database, compressed, in the secret that carries it to its volume.
	databaseCopyKey = "heketi.db.gz"
)

// serversName is the name of the DaemonSet and its account.
func (g pool) serversName() string { return "glusterfs-" + g.Name }

// heketiName is the name of its deployment and its service, and begins the names of its other objects.
func (g pool) heketiName() string { return "heketi-" + g.Name }

// bootstrapName is the same for the heketi that makes the volume for the database of the lasting one.
func (g pool) bootstrapName() string { return "deploy-" + g.heketiName() }

func (g pool) adminSecretName() string { return g.heketiName() + "-admin-secret" }

func (g pool) endpointsName() string { return "heketi-db-" + g.Name + "-endpoints" }

// copyName is the name of the secret and the job that take the database to its volume.
func (g pool) copyName() string { return g.heketiName() + "-database-copy" }

// heketiServer returns the objects of the heketi with one of those two names.
func heketiServer(g pool, name string) []render.Object {
	return manifests.Objects("heketi.yaml", struct {
		*cluster.Gluster
		DeploymentName string
		Bootstrap      bool
	}{g.Gluster, name, name == g.bootstrapName()})
}

// heketiConfig is the content of /etc/heketi. The keys come through the environment.
func heketiConfig(h cluster.Heketi) api.Data {
	return api.Data{"private_key": h.SSHKey, "heketi.json": render.JSON(manifests.Document("heketi-config.yaml", h))}
}

func fileClass(g *cluster.Gluster, class *cluster.GlusterClass) render.Object {
	return manifests.Document("file-class.yaml", struct {
		*cluster.Gluster
		Class *cluster.GlusterClass
	}{g, class})
}

// s3Storage keeps its class, without which the provisioner could not delete the volumes.
func s3Storage(g *cluster.Gluster) []render.Object {
	objects := []render.Object{fileClass(g, &cluster.GlusterClass{Name: g.S3.Class})}
	id := g.Name + "-" + g.S3.Account
	for i, kind := range []string{"-pvc", "-meta-pvc"} {
		labels := map[string]any{"glusterfs": "s3-" + id + "-storage", "gluster-s3": id + kind}
		objects = append(objects, render.Claim(g.Namespace, g.S3.Claims[i], labels))
	}
	return objects
}
