package cluster

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"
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
	// Files are what the settings above name, beyond the cluster's own.
	Files []MasterFile

	// The lifetimes of new certificates.
	CADays, CertificateDays, EtcdDays int
}

// RateLimit is in requests a second.
type RateLimit struct{ QPS, Burst int }

// longestCertificateDays is a century, which keeps a date within what Go 1.10 reads.
const longestCertificateDays = 36500

var (
	quantity        = regexp.MustCompile(`^\d+(\.\d+)?(m|k|[MGT]|[KMGT]i)?$`)
	duration        = regexp.MustCompile(`^(\d+(\.\d+)?(ms|s|m|h))+$`)
	templateName    = regexp.MustCompile(`^[a-z0-9][-a-z0-9]*/[a-z0-9][-a-z0-9.]*$`)
	mcsRange        = regexp.MustCompile(`^s\d+:[c\d,]*/\d+(,\d+)?$`)
	uidRange        = regexp.MustCompile(`^\d+-\d+/\d+$`)
	tlsVersion      = regexp.MustCompile(`^VersionTLS1[012]$`)
	cipherSuiteName = regexp.MustCompile(`^TLS_(ECDHE_(RSA|ECDSA)|RSA)_WITH_\w+$`)
)

// DialsNodesByName is false where the API has been told to prefer a node's address.
func (m MasterSettings) DialsNodesByName() bool {
	types := m.APIServerArguments["kubelet-preferred-address-types"]
	return len(types) == 0 || strings.HasPrefix(types[0], "Hostname")
}

func readMaster(r *reader) MasterSettings {
	count := func(name string) int { return r.integer(name, 0, math.MaxInt32) }
	m := MasterSettings{
		ClusterHostname: r.hostname("openshift_master_cluster_hostname"),
		PublicHostname:  r.hostname("openshift_master_cluster_public_hostname"),
		APIPort:         r.port("openshift_master_api_port"),
		DebugLevel:      r.integer(r.firstSet("openshift_master_debug_level", "debug_level"), 0, 10),
		Subdomain:       r.hostname("openshift_master_default_subdomain"),

		MaxRequestsInFlight: count("openshift_master_max_requests_inflight"),
		MinTLSVersion:       r.matching("openshift_master_min_tls_version", tlsVersion, "VersionTLS10, VersionTLS11 or VersionTLS12"),
		CipherSuites:        r.wordsMatching("openshift_master_cipher_suites", cipherSuiteName.MatchString, "a cipher suite's name in Go"),
		CORSOrigins:         r.words("osm_custom_cors_origins"),
		LoopbackLimit:       RateLimit{count("openshift_master_loopback_ratelimit_qps"), count("openshift_master_loopback_ratelimit_burst")},
		ExternalLimit:       RateLimit{count("openshift_master_external_ratelimit_qps"), count("openshift_master_external_ratelimit_burst")},

		DefaultNodeSelector:    spell(r.selector("osm_default_node_selector")),
		ProjectRequestMessage:  r.text("osm_project_request_message"),
		ProjectRequestTemplate: r.matching("osm_project_request_template", templateName, "namespace/name"),
		MCSRange:               r.matching("osm_mcs_allocator_range", mcsRange, "a range such as s0:/2"),
		UIDRange:               r.matching("osm_uid_allocator_range", uidRange, "a range such as 1000000000-1999999999/10000"),
		MCSLabelsPerProject:    r.integer("osm_mcs_labels_per_project", 1, math.MaxInt32),
		DynamicProvisioning:    r.boolean(provisioningVariable),
		PodEvictionTimeout:     r.matching("openshift_master_pod_eviction_timeout", duration, "a duration such as 5m"),
		IngressNetwork:         r.network("openshift_master_ingress_ip_network_cidr"),
		ExternalNetworks: r.wordsMatching("openshift_master_external_ip_network_cidrs", func(word string) bool {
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

		CADays:          r.integer("openshift_ca_cert_expire_days", 1, longestCertificateDays),
		CertificateDays: r.integer("openshift_master_cert_expire_days", 1, longestCertificateDays),
		EtcdDays:        r.integer("etcd_ca_default_days", 1, longestCertificateDays),
	}
	if name := "openshift_master_saconfig_limitsecretreferences"; r.boolean(name) {
		r.refuse(name, "is true, with which 3.11's API refuses to start", "remove it")
	}
	readIdentityProviders(r, &m)
	readOAuth(r, &m)
	readAudit(r, &m)
	usesHtpasswd := slices.ContainsFunc(m.IdentityProviders, func(p IdentityProvider) bool { return p.Kind == htpasswdKind })
	if len(m.Htpasswd.Users) > 0 && !usesHtpasswd && r.reliable(providersVariable) {
		r.warn(r.firstSet("openshift_master_htpasswd_file", "openshift_master_htpasswd_users"), "has no effect without a provider of kind "+htpasswdKind, "add one to "+providersVariable)
	}
	return m
}

func (r *reader) arguments(name string) map[string][]string {
	arguments := read(r, name, asArguments, "a mapping of flags to lists of values")
	for flag := range arguments {
		if strings.HasPrefix(flag, "-") {
			r.refuse(name, "has a flag with its dashes", "write the name alone")
		} else if !flagName.MatchString(flag) {
			r.refuse(name, "has a key that cannot be a flag's name", "write it like max-requests-inflight")
		}
	}
	return arguments
}

var flagName = regexp.MustCompile(`^[-_a-z0-9]+$`)

func readSchedulerRules(r *reader, name string) []any {
	var rules []any
	for _, e := range r.entries(name) {
		e.required("name")
		rules = append(rules, e.fields)
	}
	return rules
}
