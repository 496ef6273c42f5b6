package kube

// place is where the API keeps a kind.
type place struct{ root, plural string }

const (
	core = "/api/v1"
	apps = "/apis/apps/v1"
	rbac = "/apis/rbac.authorization.k8s.io/v1"
)

var kinds = map[string]place{
	"ConfigMap":             {core, "configmaps"},
	"Endpoints":             {core, "endpoints"},
	"Event":                 {core, "events"},
	"Namespace":             {core, "namespaces"},
	"Node":                  {core, "nodes"},
	"PersistentVolume":      {core, "persistentvolumes"},
	"PersistentVolumeClaim": {core, "persistentvolumeclaims"},
	"Pod":                   {core, "pods"},
	"ReplicationController": {core, "replicationcontrollers"},
	"Secret":                {core, "secrets"},
	"Service":               {core, "services"},
	"ServiceAccount":        {core, "serviceaccounts"},

	"DaemonSet":   {apps, "daemonsets"},
	"Deployment":  {apps, "deployments"},
	"StatefulSet": {apps, "statefulsets"},
	"ReplicaSet":  {apps, "replicasets"},

	"ClusterServiceBroker": {"/apis/servicecatalog.k8s.io/v1beta1", "clusterservicebrokers"},
	"CronJob":              {"/apis/batch/v1beta1", "cronjobs"},
	"Job":                  {"/apis/batch/v1", "jobs"},
	"PodDisruptionBudget":  {"/apis/policy/v1beta1", "poddisruptionbudgets"},
	"PriorityClass":        {"/apis/scheduling.k8s.io/v1beta1", "priorityclasses"},

	"ClusterRole":        {rbac, "clusterroles"},
	"ClusterRoleBinding": {rbac, "clusterrolebindings"},
	"Role":               {rbac, "roles"},
	"RoleBinding":        {rbac, "rolebindings"},

	"CertificateSigningRequest": {"/apis/certificates.k8s.io/v1beta1", "certificatesigningrequests"},
	"StorageClass":              {"/apis/storage.k8s.io/v1", "storageclasses"},

	"MutatingWebhookConfiguration":   {"/apis/admissionregistration.k8s.io/v1beta1", "mutatingwebhookconfigurations"},
	"ValidatingWebhookConfiguration": {"/apis/admissionregistration.k8s.io/v1beta1", "validatingwebhookconfigurations"},

	"APIService":               {"/apis/apiregistration.k8s.io/v1beta1", "apiservices"},
	"CustomResourceDefinition": {"/apis/apiextensions.k8s.io/v1beta1", "customresourcedefinitions"},
	"HostSubnet":               {"/apis/network.openshift.io/v1", "hostsubnets"},
	"NetNamespace":             {"/apis/network.openshift.io/v1", "netnamespaces"},
	"OAuthClient":              {"/apis/oauth.openshift.io/v1", "oauthclients"},

	"DeploymentConfig":           {"/apis/apps.openshift.io/v1", "deploymentconfigs"},
	"Image":                      {"/apis/image.openshift.io/v1", "images"},
	"ImageStream":                {"/apis/image.openshift.io/v1", "imagestreams"},
	"Route":                      {"/apis/route.openshift.io/v1", "routes"},
	"SecurityContextConstraints": {"/apis/security.openshift.io/v1", "securitycontextconstraints"},
	"Template":                   {"/apis/template.openshift.io/v1", "templates"},
}
