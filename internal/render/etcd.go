package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// EtcdURL is where a member listens on one of its two ports.
func EtcdURL(member *cluster.Host, port int) string {
	return fmt.Sprintf("https://%s:%d", member.EtcdIP(), port)
}

// EtcdStart tells a member without data which cluster it belongs to. Once it has data, etcd ignores this.
type EtcdStart struct {
	// Peers are each NAME=URL.
	Peers []string
	// Joins is false for the founders, who start together.
	Joins bool
}

// EtcdPeer is a member's entry among the Peers.
func EtcdPeer(member *cluster.Host) string {
	return member.Facts.Hostname + "=" + EtcdURL(member, cluster.EtcdPeerPort)
}

// EtcdFounding is the start of every member of a new cluster.
func EtcdFounding(c *cluster.Cluster) EtcdStart {
	var start EtcdStart
	for _, member := range c.EtcdMembers() {
		start.Peers = append(start.Peers, EtcdPeer(member))
	}
	slices.Sort(start.Peers)
	return start
}

// EtcdStartOf reads the start back from an etcd.conf.
func EtcdStartOf(config []byte) (start EtcdStart) {
	for _, line := range splitLines(config) {
		switch key, value, _ := strings.Cut(line, "="); key {
		case "ETCD_INITIAL_CLUSTER":
			start.Peers = strings.Split(strings.Trim(value, `"'`), ",")
		case "ETCD_INITIAL_CLUSTER_STATE":
			start.Joins = strings.Trim(value, `"'`) == "existing"
		}
	}
	return start
}

// EtcdConfig is etcd.conf.
func EtcdConfig(member *cluster.Host, start EtcdStart) []byte {
	state := "new"
	if start.Joins {
		state = "existing"
	}
	clientURL := EtcdURL(member, cluster.EtcdClientPort)
	peerURL := EtcdURL(member, cluster.EtcdPeerPort)
	options := member.EtcdOptions
	config := assignments(
		"ETCD_NAME", member.Facts.Hostname,
		"ETCD_DATA_DIR", layout.EtcdDataDir+"/",
		"ETCD_LISTEN_CLIENT_URLS", clientURL,
		"ETCD_ADVERTISE_CLIENT_URLS", clientURL,
		"ETCD_LISTEN_PEER_URLS", peerURL,
		"ETCD_INITIAL_ADVERTISE_PEER_URLS", peerURL,
		"ETCD_INITIAL_CLUSTER", strings.Join(start.Peers, ","),
		"ETCD_INITIAL_CLUSTER_STATE", state,
		"ETCD_INITIAL_CLUSTER_TOKEN", "etcd-cluster-1",
		"ETCD_HEARTBEAT_INTERVAL", "500",
		"ETCD_ELECTION_TIMEOUT", "2500",
		"ETCD_QUOTA_BACKEND_BYTES", "8589934592",
		"ETCD_CLIENT_CERT_AUTH", "true",
		"ETCD_TRUSTED_CA_FILE", pki.MemberEtcdCA,
		"ETCD_CERT_FILE", pki.EtcdServer.Cert(),
		"ETCD_KEY_FILE", pki.EtcdServer.Key(),
		"ETCD_PEER_CLIENT_CERT_AUTH", "true",
		"ETCD_PEER_TRUSTED_CA_FILE", pki.MemberEtcdCA,
		"ETCD_PEER_CERT_FILE", pki.EtcdPeer.Cert(),
		"ETCD_PEER_KEY_FILE", pki.EtcdPeer.Key(),
		"ETCD_DEBUG", map[bool]string{true: "True", false: "False"}[options.Debug],
	)
	if options.LogLevels != "" {
		config = append(config, assignments("ETCD_LOG_PACKAGE_LEVELS", options.LogLevels)...)
	}
	if options.CipherSuites != "" {
		config = append(config, assignments("ETCD_CIPHER_SUITES", options.CipherSuites)...)
	}
	return config
}
