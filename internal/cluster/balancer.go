package cluster

import (
	"math"
	"regexp"
	"slices"
)

// BalancerStatsPort is where haproxy shows its statistics, on loopback only, since they have no login.
const BalancerStatsPort = 9000

// APIBackend is the name of haproxy's frontend and backend for the API.
const APIBackend = "atomic-openshift-api"

// Balancer holds a host's settings for haproxy.
type Balancer struct {
	OpenFiles, MaxConnections, MaxConnectionsEach int
	// Frontends and Backends are the operator's own.
	Frontends []Frontend
	Backends  []Backend
	ports     []Port
}

// Frontend is a section of haproxy.cfg that listens.
type Frontend struct {
	Name, Mode, DefaultBackend string
	Binds, Options, Redirects  []string
}

// Backend is a section of haproxy.cfg that has servers.
type Backend struct {
	Name, Mode, Balance string
	Options             []string
	Servers             []Server
}

// Server is one line of a Backend.
type Server struct{ Name, Address, Options string }

func readBalancer(r *reader) *Balancer {
	const prefix = "openshift_loadbalancer_"
	b := &Balancer{
		OpenFiles:          r.integer(prefix+"limit_nofile", 1024, math.MaxInt32),
		MaxConnections:     r.integer(prefix+"global_maxconn", 1, math.MaxInt32),
		MaxConnectionsEach: r.integer(prefix+"default_maxconn", 1, math.MaxInt32),
		ports:              readPorts(r, "r_openshift_loadbalancer_os_firewall_allow"),
	}
	backends := []string{APIBackend}
	for _, e := range r.entries(prefix + "additional_backends") {
		backend := Backend{Name: e.sectionName(&backends), Mode: e.mode(), Balance: e.required("balance"), Options: e.lines("options")}
		for _, server := range r.entriesOf(e.variable, e.label+", server", e.list("servers")) {
			backend.Servers = append(backend.Servers, Server{server.word("name"), server.word("address"), server.text("opts", "")})
			server.finish()
		}
		e.finish()
		b.Backends = append(b.Backends, backend)
	}
	frontends := []string{APIBackend, "stats"}
	for _, e := range r.entries(prefix + "additional_frontends") {
		frontend := Frontend{
			Name: e.sectionName(&frontends), Mode: e.mode(), DefaultBackend: e.word("default_backend"),
			Binds: e.lines("binds"), Options: e.lines("options"), Redirects: e.lines("redirects"),
		}
		if len(frontend.Binds) == 0 {
			e.refuse("has no binds", "add a list such as ['*:443']")
		}
		if frontend.DefaultBackend != "" && !slices.Contains(backends, frontend.DefaultBackend) && r.reliable(prefix+"additional_backends") {
			e.refuse("has the undefined default_backend "+frontend.DefaultBackend, didYouMean(frontend.DefaultBackend, backends, "add it to "+prefix+"additional_backends"))
		}
		e.finish()
		b.Frontends = append(b.Frontends, frontend)
	}
	return b
}

var haproxyWord = regexp.MustCompile(`^[-\w.:]*$`)

func (e *entry) word(key string) string {
	word := e.required(key)
	if !haproxyWord.MatchString(word) {
		e.refuse("has a "+key+" that haproxy does not take", "use letters, digits, dots, colons and dashes")
	}
	return word
}

func (e *entry) sectionName(taken *[]string) string {
	name := e.word("name")
	if name != "" && slices.Contains(*taken, name) {
		e.refuse("repeats the name "+name, "give each section its own")
	}
	*taken = append(*taken, name)
	return name
}

func (e *entry) mode() string {
	return field(e, "mode", "", func(value any) (string, bool) {
		text, _ := value.(string)
		return text, text == "tcp" || text == "http"
	}, "tcp or http")
}

func (e *entry) lines(key string) []string { return field(e, key, nil, asTexts, "a list of lines") }
