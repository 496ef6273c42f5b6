package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// readControlPlane reads the keys and the configuration on every host that has any, and chooses the primary master.
func readControlPlane(ctx context.Context, l *Live) error {
	l.ControlPlane = l.Hosts().Where(func(h *Host) bool {
		counts := l.Policy.InControlPlane == nil || l.Policy.InControlPlane(h)
		return h.InControlPlane() && counts && (h.Found.Known || !l.Policy.isOptional(&h.HostSpec))
	})
	if err := l.ForEach(l.ControlPlane, func(h *Host) error { return h.ReadKeysAndConfig(ctx) }); err != nil {
		return err
	}
	if len(l.Masters()) == 0 {
		if l.Policy.WithoutMasters != nil {
			return l.Policy.WithoutMasters()
		}
		return &engine.Problem{Cause: "no master can be reached", Fix: "Restore SSH access to at least one master.", Class: engine.Unreachable}
	}
	// Pods outlive a kubelet that has stopped, so it is the runtime that counts.
	running := l.Hosts().Any(func(h *Host) bool {
		return h.IsNode && (h.Found.DockerRunning || h.Found.CRIORunning) || h.Found.EtcdRunning
	})
	l.serving.Store(l.HadAPIPod() && running)
	// A command that goes on regardless must not lock the users out, nor record that as the baseline.
	if l.HasUnnamedAllowAll() {
		l.SetCluster(l.Cluster.WithAllowAll())
	}
	l.Primary = choosePrimary(ctx, l.Masters())
	return nil
}

// HasUnnamedAllowAll reports whether the cluster accepts every login while its inventory names no identity provider.
func (l *Live) HasUnnamedAllowAll() bool {
	return !l.Cluster.Master.NamesProviders && l.Masters().Any(func(h *Host) bool {
		return h.Found.HasAPIPod && h.MasterConfig != nil && h.MasterConfig.AllowsAll()
	})
}

// ReadKeysAndConfig fills in StoredKeys and MasterConfig.
func (h *Host) ReadKeysAndConfig(ctx context.Context) error {
	paths := []string{layout.MasterConfigPath, layout.EtcdConfigPath}
	for _, file := range pki.Files(h.KeyRoles()) {
		paths = append(paths, file.Path)
	}
	h.StoredKeys = pki.Material{}
	contents, err := h.Exec.ReadFiles(ctx, paths...)
	if err != nil {
		return err
	}
	for i, content := range contents[2:] {
		if content != nil {
			h.StoredKeys[paths[i+2]] = content
		}
	}
	member, unreadable := recovery.ParseMember(contents[1])
	if unreadable == nil && h.Found.HasEtcdData && etcd.IsURL(member.PeerURL) && etcd.IsURL(member.ClientURL) {
		h.Etcd.configured = member
	}
	// A configuration that cannot be parsed is reported by the step that wants it.
	if config, unreadable := masterconfig.Parse(contents[0]); unreadable == nil {
		h.MasterConfig = &config
	}
	return nil
}

// choosePrimary takes a master whose API is ready, or else the one that has come furthest.
func choosePrimary(ctx context.Context, masters Hosts) *Host {
	lag := func(h *Host) int {
		return slices.Index([]bool{h.Found.HasAPIPod && h.MasterConfig != nil, h.Established(), true}, true)
	}
	slices.SortStableFunc(masters, func(a, b *Host) int { return lag(a) - lag(b) })
	if len(masters) == 1 {
		return masters[0]
	}
	return masters[max(0, slices.IndexFunc(masters, func(h *Host) bool { return h.ServesAsFound(ctx) == nil }))]
}

const readyPath = "/healthz/ready"

// APIAnswers asks the host's API server whether it is ready, with the run's own keys.
func (h *Host) APIAnswers(ctx context.Context) error {
	return CheckHealth(ctx, h.API.Client, readyPath)
}

// ServesAsFound asks the same with the keys, and at the port, that the host itself has.
func (h *Host) ServesAsFound(ctx context.Context) error {
	if !h.Found.HasAPIPod || h.MasterConfig == nil {
		return errors.New("this master is not installed")
	}
	client, err := h.ClientAsFound()
	if err != nil {
		return engine.Permanent(err)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return CheckHealth(ctx, client, readyPath)
}

// ClientAsFound returns a client with the master's own keys and port, whatever the inventory says.
func (h *Host) ClientAsFound() (*kube.Client, error) {
	return h.Client(h.StoredKeys, cmp.Or(h.MasterConfig.Running().APIPort, h.Live.Cluster.Master.APIPort))
}

// Client returns an administrator's client for a server on the host, through the host's connection.
func (h *Host) Client(keys pki.Material, port int) (*kube.Client, error) {
	return kube.New(kube.Endpoint{
		Address: HostPort("127.0.0.1", port), ServerName: h.Facts.Hostname, Dial: h.Exec.Dial,
		CA: keys[pki.CABundle], Cert: keys[pki.Admin.Cert()], Key: keys[pki.Admin.Key()],
	})
}

// CheckHealth fetches a server's health check, and quotes the parts that fail.
func CheckHealth(ctx context.Context, client *kube.Client, path string) error {
	body, err := client.Fetch(ctx, path)
	if err == nil && strings.Contains(string(body), "ok") {
		return nil
	}
	if err != nil && (len(body) == 0 || shell.IsUnreachable(err)) {
		return err
	}
	failing := slices.DeleteFunc(strings.Split(string(body), "\n"), func(line string) bool { return strings.HasPrefix(line, "[+]") })
	return &engine.Problem{Cause: path + " reports that the server is unhealthy", Details: shell.LastLines(strings.Join(failing, "\n"))}
}

// ExpiredFile returns the first of the host's stored certificates to have expired, or "".
func (h *Host) ExpiredFile() string {
	var places []expiry.Place
	for file, content := range h.StoredKeys {
		places = append(places, expiry.Place{Path: file, Text: content})
	}
	if next, found := expiry.Next(expiry.List(places)); found && !next.Damaged() && next.EndsBy(time.Now()) {
		return next.Path
	}
	return ""
}
