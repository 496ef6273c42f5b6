package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// A balancer's files.

// BalancerLimits is the drop-in of haproxy's unit.
func BalancerLimits(b *cluster.Balancer) []byte {
	return lines("[Service]", "LimitNOFILE="+strconv.Itoa(b.OpenFiles))
}

// section leaves out a setting that has no value.
func section(heading string, settings ...[]string) []string {
	text := []string{heading}
	for _, setting := range slices.Concat(settings...) {
		if !strings.HasSuffix(setting, " ") {
			text = append(text, "    "+setting)
		}
	}
	return append(text, "")
}

// BalancerConfig is haproxy.cfg, in what haproxy 1.5 takes.
func BalancerConfig(c *cluster.Cluster, b *cluster.Balancer) []byte {
	text := slices.Concat(
		section("global", []string{
			"maxconn " + strconv.Itoa(b.MaxConnections), "log /dev/log local0 info", "chroot /var/lib/haproxy", "pidfile /var/run/haproxy.pid",
			"user haproxy", "group haproxy", "daemon", "stats socket /var/lib/haproxy/stats",
		}),
		section("defaults", []string{
			"mode http", "log global", "option httplog", "option dontlognull", "option forwardfor except 127.0.0.0/8", "option redispatch",
			"retries 3",
			"timeout http-request 10s", "timeout queue 1m", "timeout connect 10s", "timeout client 300s", "timeout server 300s",
			"timeout http-keep-alive 10s", "timeout check 10s", "maxconn " + strconv.Itoa(b.MaxConnectionsEach),
		}),
		section("listen stats", []string{
			"bind 127.0.0.1:" + strconv.Itoa(cluster.BalancerStatsPort), "mode http", "stats enable", "stats uri /",
		}),
	)
	apiFrontend := cluster.Frontend{
		Name: cluster.APIBackend, Mode: "tcp", DefaultBackend: cluster.APIBackend,
		Binds: []string{"*:" + strconv.Itoa(c.Master.APIPort)}, Options: []string{"tcplog"},
	}
	for _, f := range append([]cluster.Frontend{apiFrontend}, b.Frontends...) {
		text = append(text, section("frontend "+f.Name, prefixed("bind ", f.Binds),
			[]string{"default_backend " + f.DefaultBackend, "mode " + f.Mode}, prefixed("option ", f.Options),
			prefixed("redirect ", f.Redirects))...)
	}
	var masters []string
	for _, master := range c.Masters() {
		masters = append(masters, masterServer(c, master))
	}
	// The inventory's order must not matter.
	slices.Sort(masters)
	// An API takes connections well before it can serve them.
	text = append(text, section("backend "+cluster.APIBackend, []string{"balance source", "mode tcp", "option httpchk GET /healthz/ready"},
		masters)...)
	for _, backend := range b.Backends {
		var servers []string
		for _, server := range backend.Servers {
			servers = append(servers, strings.TrimSpace("server "+server.Name+" "+server.Address+" "+server.Options))
		}
		text = append(text, section("backend "+backend.Name, []string{"balance " + backend.Balance, "mode " + backend.Mode},
			prefixed("option ", backend.Options), servers)...)
	}
	return lines(text[:len(text)-1]...)
}

var notInServerName = regexp.MustCompile(`[^-\w.:]`)

// ServerName is a master's name in haproxy.cfg.
func ServerName(inventoryName string) string {
	return notInServerName.ReplaceAllString(inventoryName, "_")
}

func masterServer(c *cluster.Cluster, master *cluster.Host) string {
	return fmt.Sprintf("server %s %s:%d check check-ssl verify none inter 2s fall 2 rise 1", ServerName(master.Name), master.Facts.IP,
		c.Master.APIPort)
}

// BalancedMaster is a server of the API's backend.
type BalancedMaster struct {
	Name, Address string
	line          int
}

var sectionStart = regexp.MustCompile(`^\s*(global|defaults|listen|frontend|backend|userlist|peers|resolvers|mailers)\b`)

// balancedMasters also gives the backend's last line, or -1 if there is no such backend.
func balancedMasters(text []string) (masters []BalancedMaster, last int) {
	last, inside := -1, false
	for i, line := range text {
		words := strings.Fields(line)
		if sectionStart.MatchString(line) {
			inside = len(words) > 1 && words[0] == "backend" && words[1] == cluster.APIBackend
		}
		if !inside || len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if last = i; len(words) > 2 && words[0] == "server" {
			address, _, _ := strings.Cut(words[2], ":")
			masters = append(masters, BalancedMaster{words[1], address, i})
		}
	}
	return masters, last
}

// BalancedMasters reads the backends from a haproxy.cfg.
func BalancedMasters(config []byte) []BalancedMaster {
	masters, _ := balancedMasters(splitLines(config))
	return masters
}

// WithBalancedMaster adds a master to a haproxy.cfg where BalancerConfig would have it, and leaves the rest alone.
func WithBalancedMaster(config []byte, c *cluster.Cluster, master *cluster.Host) ([]byte, error) {
	text := splitLines(config)
	masters, last := balancedMasters(text)
	name, line := ServerName(master.Name), "    "+masterServer(c, master)
	switch same := slices.IndexFunc(masters, func(m BalancedMaster) bool { return m.Name == name }); {
	case last < 0:
		return nil, errors.New("the file has no backend " + cluster.APIBackend)
	case slices.ContainsFunc(masters, func(m BalancedMaster) bool {
		return m.Address == master.Facts.IP || m.Address == master.Facts.Hostname
	}):
		return config, nil
	case same >= 0:
		// The host has been rebuilt at another address.
		text[masters[same].line] = line
		return lines(text...), nil
	}
	at := last + 1
	if next := slices.IndexFunc(masters, func(m BalancedMaster) bool { return m.Name > name }); next >= 0 {
		at = masters[next].line
	}
	return lines(slices.Insert(text, at, line)...), nil
}

// WithoutBalancedMasters drops the masters that are gone from a haproxy.cfg.
func WithoutBalancedMasters(config []byte, gone func(BalancedMaster) bool) []byte {
	text := splitLines(config)
	for _, master := range slices.Backward(BalancedMasters(config)) {
		if gone(master) {
			text = slices.Delete(text, master.line, master.line+1)
		}
	}
	return editedOrSame(config, text)
}
