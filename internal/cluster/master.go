package cluster

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// MasterSettings are the control plane's, the same on every master.
type MasterSettings struct {
	// ClusterHostname and PublicHostname are empty where the master's own names serve.
	ClusterHostname, PublicHostname string
	APIPort                         int
	DebugLevel                      int
	Subdomain                       string

	MaxRequestsInFlight int
	MinTLSVersion       string
	CipherSuites        []string
	CORSOrigins         []string
	// LoopbackLimit and ExternalLimit bound the servers' own clients.
	LoopbackLimit, ExternalLimit RateLimit

	DefaultNodeSelector                           string
	ProjectRequestMessage, ProjectRequestTemplate string
	MCSRange, UIDRange                            string
	MCSLabelsPerProject                           int
	DynamicProvisioning                           bool
	PodEvictionTimeout                            string
	ExternalNetworks                              []string
	IngressNetwork                                netip.Prefix

	APIServerArguments, ControllerArguments, SchedulerArguments map[string][]string
	// Predicates and Priorities are nil for the scheduler's defaults.
	Predicates, Priorities []any

	// NamesProviders is false where IdentityProviders is only the default.
	NamesProviders    bool
	IdentityProviders []IdentityProvider
	Htpasswd          Htpasswd
	OAuth             OAuthSettings
	Admission         AdmissionSettings
	Audit             AuditSettings
	// Encryption is nil where etcd holds plain text.
	Encryption *encryption.Config
	// Files are what the settings above name, beyond the cluster's own.
	Files []MasterFile

	// The lifetimes of new certificates.
	CADays, CertificateDays, EtcdDays int
	// BootstrapApprover is openshift-ansible's approver of every kubelet's CSR.
	BootstrapApprover bool
	// ApprovesRenewals is nil where the inventory does not say.
	ApprovesRenewals *bool
}

// RenewalsSetting is the variable that turns the approval of the kubelets' renewals on or off.
const RenewalsSetting = "shiftctl_approve_renewals"

// RateLimit is in requests a second.
type RateLimit struct{ QPS, Burst int }

// longestCertificateDays is a century, which keeps a date within what Go 1.10 reads.
const longestCertificateDays = 36500

var (
	quantity     = regexp.MustCompile(`^\d+(\.\d+)?(m|k|[MGT]|[KMGT]i)?$`)
	templateName = regexp.MustCompile(`^[a-z0-9][-a-z0-9]*/[a-z0-9][-a-z0-9.]*$`)
	mcsRange     = regexp.MustCompile(`^s\d+:[c\d,]*/\d+(,\d+)?$`)
	uidRange     = regexp.MustCompile(`^\d+-\d+/\d+$`)
	tlsVersion   = regexp.MustCompile(`^VersionTLS1[012]$`)
	// cipherSuiteName matches those of Go 1.10. Later names, such as one that ends in POLY1305_SHA256, stop the servers.
	cipherSuiteName = regexp.MustCompile(`^TLS_((RSA|ECDHE_RSA|ECDHE_ECDSA)_WITH_` +
		`(RC4_128_SHA|AES_128_CBC_SHA(256)?|AES_256_CBC_SHA|AES_128_GCM_SHA256|AES_256_GCM_SHA384)|` +
		`(ECDHE_)?RSA_WITH_3DES_EDE_CBC_SHA|ECDHE_(RSA|ECDSA)_WITH_CHACHA20_POLY1305)$`)
)

// DialsNodesByName is false where the API has been told to prefer a node's address.
func (m MasterSettings) DialsNodesByName() bool {
	types := m.APIServerArguments["kubelet-preferred-address-types"]
	return len(types) == 0 || strings.HasPrefix(types[0], "Hostname")
}

func readMaster(r *Reader) MasterSettings {
	count := func(name string) int { return r.Integer(name, 0, math.MaxInt32) }
	m := MasterSettings{
		ClusterHostname: r.Hostname("openshift_master_cluster_hostname"),
		PublicHostname:  r.Hostname("openshift_master_cluster_public_hostname"),
		APIPort:         r.Port("openshift_master_api_port"),
		DebugLevel:      r.Integer(r.FirstSet("openshift_master_debug_level", "debug_level"), 0, 10),
		Subdomain:       r.Hostname("openshift_master_default_subdomain"),

		MaxRequestsInFlight: count("openshift_master_max_requests_inflight"),
		MinTLSVersion:       r.Matching("openshift_master_min_tls_version", tlsVersion, "VersionTLS10, VersionTLS11 or VersionTLS12"),
		CipherSuites:        r.WordsMatching("openshift_master_cipher_suites", cipherSuiteName.MatchString, "a Go 1.10 cipher suite name"),
		CORSOrigins:         r.Words("osm_custom_cors_origins"),
		LoopbackLimit:       RateLimit{count("openshift_master_loopback_ratelimit_qps"), count("openshift_master_loopback_ratelimit_burst")},
		ExternalLimit:       RateLimit{count("openshift_master_external_ratelimit_qps"), count("openshift_master_external_ratelimit_burst")},

		DefaultNodeSelector:    spell(r.Selector("osm_default_node_selector")),
		ProjectRequestMessage:  r.Text("osm_project_request_message"),
		ProjectRequestTemplate: r.Matching("osm_project_request_template", templateName, "namespace/name"),
		MCSRange:               r.Matching("osm_mcs_allocator_range", mcsRange, "a range such as s0:/2"),
		UIDRange:               r.Matching("osm_uid_allocator_range", uidRange, "a range such as 1000000000-1999999999/10000"),
		MCSLabelsPerProject:    r.Integer("osm_mcs_labels_per_project", 1, math.MaxInt32),
		DynamicProvisioning:    r.Boolean(provisioningVariable),
		PodEvictionTimeout:     r.Matching("openshift_master_pod_eviction_timeout", vars.Duration, "a duration such as 5m"),
		IngressNetwork:         r.Network("openshift_master_ingress_ip_network_cidr"),
		ExternalNetworks: r.WordsMatching("openshift_master_external_ip_network_cidrs", func(word string) bool {
			_, err := netip.ParsePrefix(strings.TrimPrefix(word, "!"))
			return err == nil
		}, "a network"),

		APIServerArguments:  r.arguments("osm_api_server_args"),
		ControllerArguments: r.arguments("osm_controller_args"),
		SchedulerArguments:  r.arguments("openshift_master_scheduler_args"),
		Predicates:          readSchedulerRules(r, "openshift_master_scheduler_predicates"),
		Priorities:          readSchedulerRules(r, "openshift_master_scheduler_priorities"),

		Htpasswd:  readHtpasswd(r),
		Admission: readAdmission(r),

		CADays:          r.Integer("openshift_ca_cert_expire_days", 1, longestCertificateDays),
		CertificateDays: r.Integer("openshift_master_cert_expire_days", 1, longestCertificateDays),
		EtcdDays:        r.Integer("etcd_ca_default_days", 1, longestCertificateDays),

		BootstrapApprover: r.Boolean("openshift_master_bootstrap_auto_approve"),
	}
	if r.IsSet(RenewalsSetting) {
		m.ApprovesRenewals = new(r.Boolean(RenewalsSetting))
	}
	if name := "openshift_master_saconfig_limitsecretreferences"; r.Boolean(name) {
		r.Refuse(name, "is true, which prevents the 3.11 API server from starting", "remove it")
	}
	readIdentityProviders(r, &m)
	readOAuth(r, &m)
	readAudit(r, &m)
	readEncryption(r, &m)
	usesHtpasswd := slices.ContainsFunc(m.IdentityProviders, func(p IdentityProvider) bool { return p.Kind == htpasswdKind })
	if len(m.Htpasswd.Users) > 0 && !usesHtpasswd && r.Reliable(providersVariable) {
		r.Warn(r.FirstSet("openshift_master_htpasswd_file", "openshift_master_htpasswd_users"),
			"has no effect without a provider of kind "+htpasswdKind, "add one to "+providersVariable)
	}
	return m
}

func (r *Reader) arguments(name string) map[string][]string {
	arguments := vars.Read(r.Reader, name, vars.AsArguments, "a mapping of flags to lists of values")
	for flag := range arguments {
		if strings.HasPrefix(flag, "-") {
			r.Refuse(name, "has a flag with leading dashes", "write the name without dashes")
		} else if !flagName.MatchString(flag) {
			r.Refuse(name, "has a key that is not a valid flag name", "write it like max-requests-inflight")
		}
	}
	return arguments
}

var flagName = regexp.MustCompile(`^[-_a-z0-9]+$`)

func readSchedulerRules(r *Reader, name string) []any {
	var rules []any
	for _, e := range r.Entries(name) {
		e.Required("name")
		rules = append(rules, e.Fields)
	}
	return rules
}
