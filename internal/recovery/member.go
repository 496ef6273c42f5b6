package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Member is an etcd member as its own files describe it.
type Member struct {
	// Host is the inventory's name, and Name etcd's.
	Host, Name         string
	On                 *resource.Host
	PeerURL, ClientURL string
	// DataDir has the directory "member". WALDir is empty unless the log is kept elsewhere.
	DataDir, WALDir string
	// Pod is the static pod's manifest, or nil for a member that is a unit.
	Pod []byte

	credentials etcd.Credentials
}

// MemberOf takes the files from the host or from an archive. Those that are absent are nil.
func MemberOf(host string, on *resource.Host, file func(path string) []byte) (Member, error) {
	m, err := ParseMember(file(layout.EtcdConfigPath))
	if err != nil {
		return Member{}, err
	}
	m.Host = host
	m.On = on
	m.Pod = file(layout.EtcdPodPath)
	m.credentials = etcd.Credentials{CA: file(pki.MemberEtcdCA), Cert: file(pki.EtcdPeer.Cert()), Key: file(pki.EtcdPeer.Key())}
	return m, nil
}

// ParseMember reads an etcd.conf, which is nil where there is none.
func ParseMember(config []byte) (Member, error) {
	if config == nil {
		return Member{}, errors.New("there is no " + layout.EtcdConfigPath)
	}
	settings := map[string]string{}
	for line := range strings.Lines(string(config)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = strings.Trim(value, `"'`)
	}
	clientURL, _, _ := strings.Cut(settings["ETCD_ADVERTISE_CLIENT_URLS"], ",")
	m := Member{
		Name: cmp.Or(settings["ETCD_NAME"], "default"), ClientURL: clientURL,
		PeerURL: cmp.Or(settings["ETCD_INITIAL_ADVERTISE_PEER_URLS"], settings["ETCD_LISTEN_PEER_URLS"]),
		DataDir: path.Clean(cmp.Or(settings["ETCD_DATA_DIR"], layout.EtcdDataDir)), WALDir: settings["ETCD_WAL_DIR"],
	}
	if !path.IsAbs(m.DataDir) || m.DataDir == "/" {
		return Member{}, fmt.Errorf("%s has an invalid data directory: %q", layout.EtcdConfigPath, m.DataDir)
	}
	return m, nil
}

// Client leads to the member through its host.
func (m Member) Client() (etcd.Client, error) {
	return etcd.NewClient(m.PeerURL, m.ClientURL, m.credentials, m.On.Dial)
}

// Reaches reports whether another member of the same etcd answers, as seen from this one's host.
func (m Member) Reaches(ctx context.Context, other etcd.Member) bool {
	if len(other.PeerURLs) == 0 {
		return false
	}
	client, err := etcd.NewClient(other.PeerURLs[0], other.PeerURLs[0], m.credentials, m.On.Dial)
	if err == nil {
		_, err = etcd.Status(ctx, []etcd.Client{client})
	}
	return err == nil
}

// database is the file that a snapshot is made of.
func (m Member) database() string { return path.Join(m.DataDir, "member/snap/db") }
