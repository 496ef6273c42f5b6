package phases_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// party is one end of a connection: what it shows, and whom it believes.
type party struct{ cert, key, trusted []byte }

// files are those that a program has started from.
func (c *fakeCluster) files(host, program string) func(path string) []byte {
	directory, _ := os.Readlink(c.hosts[host].Path("running-" + program))
	return func(path string) []byte {
		content, _ := os.ReadFile(filepath.Join(directory, path))
		return content
	}
}

// apiParties are the API as a server, as the client of the kubelets, and as that of etcd.
func (c *fakeCluster) apiParties(host, program string) (server, ofKubelets, ofEtcd party) {
	read := c.files(host, program)
	var config struct {
		ServingInfo                       struct{ ClientCA string }
		KubeletClientInfo, EtcdClientInfo struct{ CA string }
	}
	if err := yaml.Unmarshal(read(layout.MasterConfigPath), &config); err != nil {
		c.t.Error(err)
	}
	as := func(pair pki.Pair, ca string) party {
		return party{read(pair.Cert()), read(pair.Key()), read(filepath.Join(pki.MasterDir, filepath.Base(ca)))}
	}
	return as(pki.APIServer, config.ServingInfo.ClientCA), as(pki.KubeletClient, config.KubeletClientInfo.CA), as(pki.EtcdClient,
		config.EtcdClientInfo.CA)
}

func (c *fakeCluster) member(host string, pair pki.Pair) party {
	read := c.files(host, layout.Etcd)
	return party{read(pair.Cert()), read(pair.Key()), read(pki.MemberEtcdCA)}
}

func (c *fakeCluster) inKubeconfig(content []byte) (p party) {
	config, err := clientcmd.Load(content)
	if err != nil {
		c.t.Error(err)
		return p
	}
	current := config.Contexts[config.CurrentContext]
	return party{
		config.AuthInfos[current.AuthInfo].ClientCertificateData, config.AuthInfos[current.AuthInfo].ClientKeyData,
		config.Clusters[current.Cluster].CertificateAuthorityData,
	}
}

func poolOf(bundle []byte) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(bundle)
	return pool
}

func (p party) accepts(other party, usage x509.ExtKeyUsage) error {
	pair, err := tls.X509KeyPair(other.cert, other.key)
	if err == nil {
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: poolOf(p.trusted), KeyUsages: []x509.ExtKeyUsage{usage}})
	}
	return err
}

// distrust lists the connections between running programs that would fail.
func (c *fakeCluster) distrust() error {
	var broken []error
	connect := func(name string, client, server party) {
		if err := cmp.Or(client.accepts(server, x509.ExtKeyUsageServerAuth), server.accepts(client, x509.ExtKeyUsageClientAuth)); err != nil {
			broken = append(broken, errors.New(name+": "+err.Error()))
		}
	}
	for _, master := range masters {
		apiClient, ofKubelets, ofEtcd := c.apiParties(master, layout.API)
		connect("the controllers of "+master, c.inKubeconfig(c.files(master, layout.Controllers)(layout.LoopbackKubeconfig)), apiClient)
		for node := range c.hosts {
			read := c.files(node, "kubelet")
			connect(node+" to the API of "+master, party{
				read(kubeletClientFile), read(kubeletClientFile), c.inKubeconfig(read(layout.NodeKubeconfig)).trusted,
			}, apiClient)
			connect("the API of "+master+" to "+node, ofKubelets, party{read(kubeletServerFile), read(kubeletServerFile), read(layout.NodeCAPath)})
		}
		for _, member := range c.members {
			connect("the API of "+master+" to etcd on "+member, ofEtcd, c.member(member, pki.EtcdServer))
		}
	}
	for _, one := range c.members {
		for _, other := range c.members {
			connect("etcd on "+one+" to "+other, c.member(one, pki.EtcdPeer), c.member(other, pki.EtcdPeer))
		}
	}
	return errors.Join(broken...)
}

func (c *fakeCluster) serve(host *cluster.Host) {
	h := c.hosts[host.Name]
	apiClient := func(program string) func() party {
		return func() party {
			if h.has("crashing") {
				return party{}
			}
			server, _, _ := c.apiParties(h.name, program)
			return server
		}
	}
	for port, as := range map[int]func() party{
		8443: apiClient(layout.API), cluster.ControllersPort: apiClient(layout.Controllers),
		cluster.EtcdClientPort: func() party { return c.member(h.name, pki.EtcdServer) },
		cluster.EtcdPeerPort:   func() party { return c.member(h.name, pki.EtcdPeer) },
	} {
		server := httptest.NewUnstartedServer(c.store)
		// A restart ends every connection, so none may outlive a request.
		server.Config.SetKeepAlivesEnabled(false)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			p := as()
			pair, err := tls.X509KeyPair(p.cert, p.key)
			return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: poolOf(p.trusted), ClientAuth: tls.RequireAndVerifyClientCert}, err
		}}
		server.StartTLS()
		c.t.Cleanup(server.Close)
		c.servers[session.HostPort(h.ip, port)] = server
	}
}
