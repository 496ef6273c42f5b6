package cluster

import "strings"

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
	{provider: "s3", name: "bucket", required: true}, {provider: "s3", name: "region", required: true}, {provider: "s3", name: "regionendpoint"},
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

func bucketVariables() []variable {
	variables := []variable{{registryStorage + "provider", kindText, clusterWide, "", public, "for object storage: s3, azure_blob, swift or gcs"}}
	for _, s := range bucketSettings {
		help := "the registry's setting of that name"
		if s.required {
			help += "; required"
		}
		variables = append(variables, variable{s.variable(), kindText, clusterWide, s.fallback, s.secret, help})
	}
	return append(variables,
		variable{registryStorage + "s3_encrypt", kindSwitch, clusterWide, "false", public, "have S3 encrypt the layers"},
		variable{registryStorage + "swift_insecureskipverify", kindSwitch, clusterWide, "false", public, "leave Swift's certificate unchecked"},
		variable{registryStorage + "gcs_keyfile", kindText, clusterWide, "", public, "a service account's key, on the bastion"},
		variable{cloudFront + "baseurl", kindText, clusterWide, "", public, "a CloudFront distribution before the bucket"},
		variable{cloudFront + "keypairid", kindText, clusterWide, "", public, "its key pair"},
		variable{cloudFront + "privatekeyfile", kindText, clusterWide, "", public, "that pair's key, on the bastion"},
	)
}

func readBucket(r *reader) *Bucket {
	const providerVariable = registryStorage + "provider"
	if !r.isSet(providerVariable) {
		r.refuse(registryStorage+"kind", "is object, and no provider is named", "set "+providerVariable)
		return nil
	}
	provider := r.oneOf(providerVariable, "s3", "azure_blob", "swift", "gcs")
	require := func(by, name string) string {
		if !r.isSet(name) {
			r.refuse(by, "needs "+name, "set it")
		}
		return r.text(name)
	}
	b := &Bucket{Driver: strings.TrimSuffix(provider, "_blob")}
	for _, s := range bucketSettings {
		if s.provider != provider {
			continue
		}
		if s.required {
			require(providerVariable, s.variable())
		}
		if value := r.text(s.variable()); value != "" {
			b.Settings = append(b.Settings, Label{strings.TrimPrefix(s.name, "kms"), value})
		}
	}
	switch provider {
	case "s3":
		b.Switches = map[string]bool{"encrypt": r.boolean(registryStorage + "s3_encrypt"), "secure": true, "v4auth": true}
		if url := r.text(cloudFront + "baseurl"); url != "" {
			require(cloudFront+"baseurl", cloudFront+"privatekeyfile")
			b.CloudFront = &CloudFront{url, require(cloudFront+"baseurl", cloudFront+"keypairid"), r.file(cloudFront + "privatekeyfile")}
		}
	case "swift":
		b.Switches = map[string]bool{"insecureskipverify": r.boolean(registryStorage + "swift_insecureskipverify")}
	case "gcs":
		b.KeyFile = r.file(registryStorage + "gcs_keyfile")
	}
	return b
}
