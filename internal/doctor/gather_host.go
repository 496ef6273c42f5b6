package doctor

import (
	"cmp"
	"context"
	_ "embed"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

//go:embed host.sh
var hostScript string

// apiService is in every API's certificate, is none of the operator's names, and resolves wherever the cluster's DNS works.
const apiService = "kubernetes.default.svc." + cluster.DNSDomain

// answer holds the lines of host.sh by their keys.
type answer map[string][][]string

func parseAnswer(out string) answer {
	a := answer{}
	for line := range strings.Lines(out) {
		if words := strings.Fields(line); len(words) > 0 {
			a[words[0]] = append(a[words[0]], words[1:])
		}
	}
	return a
}

func (a answer) words(key string) []string { return slices.Concat(a[key]...) }

func (a answer) word(key string) string { return cmp.Or(a.words(key)...) }

// nameUnits goes by what is on the host, which may differ from what the inventory would install today.
func (s *visitedHost) nameUnits() (units []*Unit) {
	name := func(unit *Unit, as string) { unit.Name, units = as, append(units, unit) }
	if s.Node && s.found.IsNode() {
		name(&s.Runtime, s.on.Runtime().Unit)
		name(&s.Kubelet, s.found.NodeUnits[0])
		name(&s.Dnsmasq, "dnsmasq")
	}
	if s.Etcd && !s.found.HasEtcdPod && (!s.Master || s.found.EtcdEnabled || s.found.EtcdRunning) {
		name(&s.EtcdUnit, "etcd")
	}
	if s.Balancer {
		name(&s.Haproxy, "haproxy")
	}
	return units
}

func (v *Visit) readHost(ctx context.Context, s *visitedHost) error {
	s.NodeName, s.IP, s.Restoring = s.found.NodeName, s.found.IP, s.found.Restoring
	for _, address := range s.found.Addresses {
		s.Addresses = append(s.Addresses, address.IP)
	}
	s.Detached = s.Node && s.found.IsNode() && !s.found.HasNodeCredentials && !s.found.KubeletRunning && !s.found.HasAPIPod
	if s.Bare = s.Node && !s.found.IsNode() || s.Detached; s.Bare {
		return nil
	}
	units := s.nameUnits()
	var names []string
	for _, unit := range units {
		names = append(names, unit.Name)
	}
	out, err := s.on.Run(ctx, hostScript, names...)
	if err != nil {
		return err
	}
	said := parseAnswer(out)
	s.take(said, units)
	s.Version, s.PendingRestarts = said.word("version"), s.found.Restarts

	var looks sync.WaitGroup
	look := func(what string, read func(context.Context) error) {
		looks.Go(func() { v.look(ctx, s.Name+": "+what, read) })
	}
	look("the clock", s.readClock)
	look("certificates and files", s.readFiles)
	look("the secrets to mask", func(ctx context.Context) error {
		err := v.Scrubber.learnFrom(ctx, s.on)
		s.secretsKnown = err == nil
		return err
	})
	for _, unit := range units {
		if !unit.stopped() && (!unit.runs() || unit == &s.Kubelet) {
			look("the journal of "+unit.Name, func(ctx context.Context) error { return s.readWords(ctx, unit) })
		}
	}
	if s.Master {
		look("the record of the last backup", func(ctx context.Context) (err error) {
			s.LastBackup, err = recovery.ReadLastBackup(ctx, s.on)
			return err
		})
	}
	if s.Node && !v.brief {
		look("cluster DNS", s.readClusterNames)
		look("the connection to the API", func(ctx context.Context) error { return s.tryAPI(ctx, said.word("api")) })
		look("the container runtime", s.askRuntime)
	}
	looks.Wait()
	v.readServers(ctx, s, said)
	return nil
}

func (s *visitedHost) take(said answer, units []*Unit) {
	for _, line := range said["unit"] {
		unit := units[slices.IndexFunc(units, func(u *Unit) bool { return u.Name == line[0] })]
		for _, property := range line[1:] {
			switch key, value, _ := strings.Cut(property, "="); key {
			case "ActiveState":
				unit.Active = value
			case "SubState":
				unit.Sub = value
			case "UnitFileState":
				unit.Disabled = value == "disabled" || value == "masked"
			}
		}
	}
	percent := func(text string) int {
		n, _ := strconv.Atoi(strings.TrimSuffix(text, "%")) // A file system without inodes has a dash.
		return n
	}
	for _, line := range said["disk"] {
		if len(line) >= 3 && !slices.ContainsFunc(s.Disks, func(d Disk) bool { return d.Mount == line[2] }) {
			s.Disks = append(s.Disks, Disk{Mount: line[2], Space: percent(line[0]), Inodes: percent(line[1])})
		}
	}
	if s.Node {
		s.NoForwarding = said.word("forwarding") == "0"
		s.Resolver = Resolver{
			Servers: said.words("nameserver"), Search: append(said.words("search"), said.words("domain")...),
			NoUpstream: said["no_upstream"] != nil, NoNodeFile: said["no_node_resolver"] != nil,
		}
	}
}

func (s *visitedHost) readClock(ctx context.Context) error {
	asked := time.Now()
	out, err := s.on.Run(ctx, `date +%s`)
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
	if err == nil {
		s.Clock = Clock{Least: time.Until(time.Unix(seconds, 0)), Most: time.Unix(seconds+1, 0).Sub(asked)}
	}
	return err
}

func (s *visitedHost) readWords(ctx context.Context, unit *Unit) error {
	if unit.runs() || unit.starting() {
		log, err := s.on.Journal(ctx, shell.JournalQuery{Unit: unit.Name, Within: 2 * time.Minute})
		unit.Words = excerpt.Errors(log, 2)
		return err
	}
	// It may have failed long ago.
	log, err := s.on.Run(ctx, `journalctl --no-pager --quiet --all --output=cat --lines=2000 --unit="$1"`, unit.Name)
	unit.Words = excerpt.Fatal(log)
	return err
}

func (s *visitedHost) readClusterNames(ctx context.Context) error {
	// One query may be dropped.
	for range 2 {
		if resolved, err := s.on.Resolves(ctx, []string{apiService + "."}); err != nil || len(resolved) > 0 {
			return err
		}
	}
	s.Resolver.NoClusterNames = true
	return nil
}

// addressOf is empty for what is no URL.
func addressOf(location string) string {
	parsed, err := url.Parse(strings.Trim(location, `"'`))
	if err != nil || parsed.Host == "" {
		return ""
	}
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "443"))
}

func (s *visitedHost) tryAPI(ctx context.Context, location string) (err error) {
	if address := addressOf(location); address != "" {
		s.ToAPI, err = diagnose.TryRoute(ctx, s.end(), diagnose.End{}, address)
	}
	return err
}

func (s *visitedHost) askRuntime(ctx context.Context) error {
	// A request to its socket could start it.
	if !s.Runtime.runs() {
		return nil
	}
	result, err := s.on.Try(ctx, remote.Command{Script: `"$1" ps --quiet`, Args: []string{s.on.Runtime().Client}, Timeout: timeout * 2 / 3})
	if err == nil && (result.Exit != 0 || result.TimedOut) {
		failure := shell.CommandFailure(result)
		s.RuntimeSilence = strings.Join(append([]string{failure.Cause}, failure.Details...), ": ")
	}
	return err
}
