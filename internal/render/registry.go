package render

import (
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// The integrated registry's names in the API.
const (
	RegistryAccount           = "registry"
	RegistryCertificateSecret = "registry-certificates"
	RegistryCertificateKey    = "registry.crt"
	RegistryKeyKey            = "registry.key"
	RegistryConfigSecret      = "registry-config"
	// RegistryUploadSecret holds what the replicas sign uploads with, under RegistryUploadKey.
	RegistryUploadSecret = "registry-http"
	RegistryUploadKey    = "secret"

	// RegistryStorageAnnotation is on the deployment, and says where the inventory put its images.
	RegistryStorageAnnotation = "shiftctl.io/storage"

	registryConfigDir = "/etc/registry"
)

var registryLabels = Tree{layout.RegistryName: "default"}

// RegistryAccess is the registry's account, and its service, whose address its certificate names.
func RegistryAccess(r *cluster.Registry) []Object {
	service := WithValue(tcpService(layout.RegistryNamespace, layout.RegistryName, registryLabels, layout.RegistryPort),
		[]string{"spec", "sessionAffinity"}, "ClientIP")
	if r.ClusterIP != "" {
		service = WithValue(service, []string{"spec", "clusterIP"}, r.ClusterIP)
	}
	return []Object{
		Account(layout.RegistryNamespace, RegistryAccount),
		binding("", "registry-registry-role", "system:registry", accountSubject(layout.RegistryNamespace, RegistryAccount)),
		service,
	}
}

// RegistryStorage is empty where the registry mounts nothing that the install makes.
func RegistryStorage(r *cluster.Registry) (objects []Object) {
	if r.Storage.Kind == cluster.GlusterFSStorage && len(r.GlusterAddresses) > 0 {
		objects = GlusterEndpoints(layout.RegistryNamespace, r.Storage.GlusterEndpoints, r.GlusterAddresses)
	}
	return append(objects, persistentVolume(r.Storage, layout.RegistryNamespace), volumeClaim(r.Storage, layout.RegistryNamespace))
}

// RegistryRoute is without the keys that a route which re-encrypts needs.
func RegistryRoute(r *cluster.Registry) Object {
	termination := "passthrough"
	if r.Reencrypts {
		termination = "reencrypt"
	}
	return object("route.openshift.io/v1", "Route", layout.RegistryNamespace, layout.RegistryName, Tree{"spec": Tree{
		"host": r.RouteHost, "to": Tree{"kind": "Service", "name": layout.RegistryName}, "tls": Tree{"termination": termination},
	}})
}

// Registry is its deployment.
func Registry(r *cluster.Registry) Object {
	deployment, _ := withEdits(registryDeployment(r), r.Edits)
	return WithValue(deployment, []string{"metadata", "annotations", RegistryStorageAnnotation}, r.Place())
}

func registryDeployment(r *cluster.Registry) Object {
	const middleware = "REGISTRY_MIDDLEWARE_REPOSITORY_OPENSHIFT_"
	env := Tree{
		"REGISTRY_HTTP_ADDR": ":" + strconv.Itoa(layout.RegistryPort), "REGISTRY_HTTP_NET": "tcp",
		"REGISTRY_HTTP_SECRET":       fromSecret(RegistryUploadSecret, RegistryUploadKey),
		"OPENSHIFT_DEFAULT_REGISTRY": layout.InternalRegistry, "REGISTRY_OPENSHIFT_SERVER_ADDR": layout.InternalRegistry,
		"REGISTRY_LOG_LEVEL":        r.LogLevel,
		middleware + "ENFORCEQUOTA": strconv.FormatBool(r.EnforceQuota), middleware + "PULLTHROUGH": strconv.FormatBool(r.PullThrough),
		middleware + "ACCEPTSCHEMA2": strconv.FormatBool(r.AcceptSchema2),
	}
	storage, strategy := Tree{"name": "registry-storage", "emptyDir": Tree{}}, "Rolling"
	if r.Storage.UsesClaim() {
		storage = Tree{"name": "registry-storage", "persistentVolumeClaim": Tree{"claimName": r.Storage.ClaimName()}}
		if r.Storage.OnOneNodeAtATime() {
			strategy = "Recreate"
		}
	}
	volumes, mounts, scheme := []Tree{storage}, []Tree{mount("registry-storage", "/registry")}, "HTTP"
	if !r.Insecure {
		volumes = append(volumes, secretVolume(RegistryCertificateSecret, RegistryCertificateSecret))
		mounts = append(mounts, mount(RegistryCertificateSecret, "/etc/secrets"))
		scheme = "HTTPS"
		env["REGISTRY_HTTP_TLS_CERTIFICATE"] = "/etc/secrets/" + RegistryCertificateKey
		env["REGISTRY_HTTP_TLS_KEY"] = "/etc/secrets/" + RegistryKeyKey
	}
	if r.Bucket != nil {
		volumes = append(volumes, secretVolume("docker-config", RegistryConfigSecret))
		mounts = append(mounts, mount("docker-config", registryConfigDir))
		env["REGISTRY_CONFIGURATION_PATH"] = registryConfigDir + "/config.yml"
	}
	for _, given := range slices.Concat(r.Proxy.Environment(), r.Environment) {
		env[given.Key] = given.Value
	}
	health := Tree{"path": "/healthz", "port": layout.RegistryPort, "scheme": scheme}
	return deploymentConfigOf(layout.RegistryNamespace, layout.RegistryName, registryLabels, r.Replicas, Tree{"type": strategy}, Tree{
		"serviceAccountName": RegistryAccount, "nodeSelector": LabelsOf(r.Selector), "volumes": volumes,
		"containers": []Tree{{
			"name": "registry", "image": r.Image, "ports": []Tree{{"containerPort": layout.RegistryPort}}, "env": environment(env),
			"resources": requests("256Mi"), "volumeMounts": mounts,
			"livenessProbe":  Tree{"httpGet": health, "initialDelaySeconds": 10, "timeoutSeconds": 5},
			"readinessProbe": Tree{"httpGet": health, "timeoutSeconds": 5},
		}},
	})
}

// RegistryConfig is the content of RegistryConfigSecret, for object storage.
func RegistryConfig(r *cluster.Registry) map[string][]byte {
	files := map[string][]byte{}
	driver := LabelsOf(r.Bucket.Settings)
	layers := Tree{"name": "openshift"}
	for name, on := range r.Bucket.Switches {
		driver[name] = on
	}
	if r.Bucket.KeyFile != nil {
		files["gcs.json"], driver["keyfile"] = r.Bucket.KeyFile, registryConfigDir+"/gcs.json"
	}
	if front := r.Bucket.CloudFront; front != nil {
		files["cloudfront.pem"] = front.Key
		layers = Tree{
			"name":    "cloudfront",
			"options": Tree{"baseurl": front.URL, "keypairid": front.KeyPair, "privatekey": registryConfigDir + "/cloudfront.pem"},
		}
	}
	files["config.yml"] = YAML(Tree{
		"version": "0.1", "log": Tree{"level": r.LogLevel}, "http": Tree{"addr": ":" + strconv.Itoa(layout.RegistryPort)},
		"storage": Tree{"delete": Tree{"enabled": true}, "cache": Tree{"blobdescriptor": "inmemory"}, r.Bucket.Driver: driver},
		"auth":    Tree{"openshift": Tree{"realm": "openshift"}},
		"middleware": Tree{
			"registry": []Tree{{"name": "openshift"}}, "storage": []Tree{layers},
			"repository": []Tree{
				{"name": "openshift", "options": Tree{"pullthrough": r.PullThrough, "acceptschema2": r.AcceptSchema2, "enforcequota": r.EnforceQuota}},
			},
		},
	})
	return files
}
