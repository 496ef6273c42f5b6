package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// GlusterS3PasswordKey is the one key of GlusterS3Secret.
const GlusterS3PasswordKey = "password"

// GlusterS3Account is the account of the gateway's pod.
func GlusterS3Account(g *cluster.Gluster) string { return "gluster-s3-" + g.Name }

func glusterS3Name(g *cluster.Gluster, kind string) string {
	return GlusterS3Account(g) + "-" + g.S3.Account + kind
}

// GlusterS3Secret holds the password of the gateway's user.
func GlusterS3Secret(g *cluster.Gluster) string { return glusterS3Name(g, "-secret") }

func glusterS3Labels(g *cluster.Gluster, kind, own string) tree {
	stem := g.Name + "-" + g.S3.Account
	return tree{"glusterfs": "s3-" + stem + kind, "gluster-s3": stem + own}
}

// GlusterS3Storage keeps its class, without which the provisioner could not delete the volumes.
func GlusterS3Storage(g *cluster.Gluster) []Object {
	objects := []Object{fileClass(g, &cluster.GlusterClass{Name: g.S3.Class})}
	for i, kind := range []string{"-pvc", "-meta-pvc"} {
		objects = append(objects, inProject(g.Namespace).claim(g.S3.Claims[i], glusterS3Labels(g, "-storage", kind)))
	}
	return objects
}

// GlusterS3Gateway runs systemd, for which it is privileged and sees the host's cgroups.
func GlusterS3Gateway(g *cluster.Gluster) []Object {
	const port, data = 8080, "/mnt/gluster-object/"
	p, s3 := inProject(g.Namespace), g.S3
	labels := func(kind string) tree { return glusterS3Labels(g, kind, kind) }
	selector, service := tree{"glusterfs": labels("-pod")["glusterfs"]}, glusterS3Name(g, "-service")
	volumes, mounts := hostVolumes(hostMount{name: "glusterfs-cgroup", path: "/sys/fs/cgroup", readOnly: true})
	template := templateOf(labels("-pod"), nil, tree{
		"serviceAccountName": GlusterS3Account(g),
		"volumes":            append(volumes, volumeOfData("gluster-vol1", s3.Claims, 0), volumeOfData("gluster-vol2", s3.Claims, 1)),
		"containers": []tree{containerOf("gluster-s3", cluster.PodSet{Image: s3.Image}, tree{
			"securityContext": tree{"privileged": true}, "ports": []tree{{"name": "gluster", "containerPort": port}},
			"volumeMounts": append(mounts, mount("gluster-vol1", data+s3.Account), mount("gluster-vol2", data+cluster.GlusterS3Metadata)),
			"env": environment(tree{
				"S3_ACCOUNT": s3.Account, "S3_USER": s3.User, "S3_PASSWORD": fromSecret(GlusterS3Secret(g), GlusterS3PasswordKey),
			}),
		})},
	})
	return []Object{
		p.service(service, labels("-service"), selector, tree{"port": port, "targetPort": port}),
		p.route(glusterS3Name(g, "-route"), labels("-route"), tree{"to": tree{"kind": "Service", "name": service}}),
		labelled(recreated(p.deploymentConfig(glusterS3Name(g, "-dc"), selector, 1, template)), labels("-dc")),
	}
}
