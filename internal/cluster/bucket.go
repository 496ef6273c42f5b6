package cluster

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Bucket is the registry's object storage.
type Bucket struct {
	// Driver and Settings are as the registry's configuration spells them.
	Driver   string
	Settings []Label
	// Switches are the settings that the registry wants as booleans.
	Switches map[string]bool
	// KeyFile is Google's.
	KeyFile    []byte
	CloudFront *CloudFront
}

// CloudFront serves an S3 bucket's layers.
type CloudFront struct {
	URL, KeyPair string
	Key          []byte
}

// bucketSetting is one variable of a provider. Its name ends as the registry's setting does.
type bucketSetting struct {
	provider, name, fallback string
	required, secret         bool
}

var bucketSettings = []bucketSetting{
	{provider: "s3", name: "bucket", required: true}, {provider: "s3", name: "region", required: true},
	{provider: "s3", name: "regionendpoint"},
	{provider: "s3", name: "accesskey", secret: true}, {provider: "s3", name: "secretkey", secret: true}, {provider: "s3", name: "kmskeyid"},
	{provider: "s3", name: "rootdirectory", fallback: "/registry"}, {provider: "s3", name: "chunksize", fallback: "26214400"},

	{provider: "azure_blob", name: "accountname", required: true}, {provider: "azure_blob", name: "accountkey", required: true, secret: true},
	{provider: "azure_blob", name: "container", required: true}, {provider: "azure_blob", name: "realm", fallback: "core.windows.net"},

	{provider: "swift", name: "authurl", required: true}, {provider: "swift", name: "username", required: true},
	{provider: "swift", name: "password", required: true, secret: true}, {provider: "swift", name: "container", required: true},
	{provider: "swift", name: "region"}, {provider: "swift", name: "tenant"}, {provider: "swift", name: "tenantid"},
	{provider: "swift", name: "domain"}, {provider: "swift", name: "domainid"},

	{provider: "gcs", name: "bucket", required: true}, {provider: "gcs", name: "rootdirectory"},
}

func (s bucketSetting) variable() string { return registryStorage + s.provider + "_" + s.name }

const cloudFront = registryStorage + "s3_cloudfront_"

func bucketVariables() []vars.Variable {
	variables := []vars.Variable{vars.Text(registryStorage+"provider", "", "for object storage: s3, azure_blob, swift or gcs")}
	for _, s := range bucketSettings {
		help := "the registry storage driver's parameter of the same name"
		if s.required {
			help += "; required"
		}
		v := vars.Text(s.variable(), s.fallback, help)
		v.IsSecret = s.secret
		variables = append(variables, v)
	}
	return append(variables,
		vars.Boolean(registryStorage+"s3_encrypt", "false", "enable S3 server-side encryption for image layers"),
		vars.Boolean(registryStorage+"swift_insecureskipverify", "false", "skip verification of Swift's TLS certificate"),
		vars.Text(registryStorage+"gcs_keyfile", "", "the GCS service account key file, on the bastion"),
		vars.Text(cloudFront+"baseurl", "", "the URL of a CloudFront distribution in front of the bucket"),
		vars.Text(cloudFront+"keypairid", "", "the CloudFront key pair ID"),
		vars.Text(cloudFront+"privatekeyfile", "", "the CloudFront private key file, on the bastion"),
	)
}

func readBucket(r *Reader) *Bucket {
	const providerVariable = registryStorage + "provider"
	if !r.IsSet(providerVariable) {
		r.Refuse(registryStorage+"kind", "is object, but no provider is set", "set "+providerVariable)
		return nil
	}
	provider := r.OneOf(providerVariable, "s3", "azure_blob", "swift", "gcs")
	require := func(by, name string) string {
		if !r.IsSet(name) {
			r.Refuse(by, "needs "+name, "set it")
		}
		return r.Text(name)
	}
	b := &Bucket{Driver: strings.TrimSuffix(provider, "_blob")}
	for _, s := range bucketSettings {
		if s.provider != provider {
			continue
		}
		if s.required {
			require(providerVariable, s.variable())
		}
		if value := r.Text(s.variable()); value != "" {
			b.Settings = append(b.Settings, Label{strings.TrimPrefix(s.name, "kms"), value})
		}
	}
	switch provider {
	case "s3":
		b.Switches = map[string]bool{"encrypt": r.Boolean(registryStorage + "s3_encrypt"), "secure": true, "v4auth": true}
		if url := r.Text(cloudFront + "baseurl"); url != "" {
			require(cloudFront+"baseurl", cloudFront+"privatekeyfile")
			b.CloudFront = &CloudFront{url, require(cloudFront+"baseurl", cloudFront+"keypairid"), r.File(cloudFront + "privatekeyfile")}
		}
	case "swift":
		b.Switches = map[string]bool{"insecureskipverify": r.Boolean(registryStorage + "swift_insecureskipverify")}
	case "gcs":
		b.KeyFile = r.File(registryStorage + "gcs_keyfile")
	}
	return b
}

// MatchingBucket is for the storage of the registry's config.yml. Google's needs a key file on the bastion, and gets none.
func MatchingBucket(drivers map[string]map[string]any) (all vars.Assignments) {
	for _, s := range bucketSettings {
		settings := drivers[strings.TrimSuffix(s.provider, "_blob")]
		if settings == nil || s.provider == "gcs" {
			continue
		}
		if all == nil {
			all = vars.Assignments{
				{Name: registryStorage + "kind", Value: string(ObjectStorage)},
				{Name: registryStorage + "provider", Value: s.provider},
				{Name: registryStorage + "s3_encrypt", Value: settings["encrypt"]},
				{Name: registryStorage + "swift_insecureskipverify", Value: settings["insecureskipverify"]},
			}
		}
		all = append(all, vars.Assignment{Name: s.variable(), Value: settings[strings.TrimPrefix(s.name, "kms")]})
	}
	return all
}
