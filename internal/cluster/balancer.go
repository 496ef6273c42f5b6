package cluster

import (
	"math"
	"regexp"
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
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

func readBalancer(r *Reader) *Balancer {
	const prefix = "openshift_loadbalancer_"
	b := &Balancer{
		OpenFiles:          r.Integer(prefix+"limit_nofile", 1024, math.MaxInt32),
		MaxConnections:     r.Integer(prefix+"global_maxconn", 1, math.MaxInt32),
		MaxConnectionsEach: r.Integer(prefix+"default_maxconn", 1, math.MaxInt32),
		ports:              readPorts(r, "r_openshift_loadbalancer_os_firewall_allow"),
	}
	backends := []string{APIBackend}
	for _, e := range r.Entries(prefix + "additional_backends") {
		backend := Backend{
			Name: readSectionName(e, &backends), Mode: readMode(e), Balance: e.Required("balance"), Options: readLines(e, "options"),
		}
		for _, server := range r.EntriesOf(e.Variable, e.Label+", server", e.List("servers")) {
			backend.Servers = append(backend.Servers, Server{readWord(server, "name"), readWord(server, "address"), server.Text("opts", "")})
			server.Finish()
		}
		e.Finish()
		b.Backends = append(b.Backends, backend)
	}
	frontends := []string{APIBackend, "stats"}
	for _, e := range r.Entries(prefix + "additional_frontends") {
		frontend := Frontend{
			Name: readSectionName(e, &frontends), Mode: readMode(e), DefaultBackend: readWord(e, "default_backend"),
			Binds: readLines(e, "binds"), Options: readLines(e, "options"), Redirects: readLines(e, "redirects"),
		}
		if len(frontend.Binds) == 0 {
			e.Refuse("has no binds", "add a list such as ['*:443']")
		}
		if frontend.DefaultBackend != "" && !slices.Contains(backends, frontend.DefaultBackend) && r.Reliable(prefix+"additional_backends") {
			e.Refuse("has the undefined default_backend "+frontend.DefaultBackend,
				vars.DidYouMean(frontend.DefaultBackend, backends, "add it to "+prefix+"additional_backends"))
		}
		e.Finish()
		b.Frontends = append(b.Frontends, frontend)
	}
	return b
}

var haproxyWord = regexp.MustCompile(`^[-\w.:]*$`)

func readWord(e *vars.Entry, key string) string {
	word := e.Required(key)
	if !haproxyWord.MatchString(word) {
		e.Refuse("has a "+key+" that haproxy does not accept", "use letters, digits, dots, colons and dashes")
	}
	return word
}

func readSectionName(e *vars.Entry, taken *[]string) string {
	name := readWord(e, "name")
	if name != "" && slices.Contains(*taken, name) {
		e.Refuse("repeats the name "+name, "give each section a unique name")
	}
	*taken = append(*taken, name)
	return name
}

func readMode(e *vars.Entry) string {
	return vars.Field(e, "mode", "", func(value any) (string, bool) {
		text, _ := value.(string)
		return text, text == "tcp" || text == "http"
	}, "tcp or http")
}

func readLines(e *vars.Entry, key string) []string {
	return vars.Field(e, key, nil, vars.AsTexts, "a list of lines")
}
