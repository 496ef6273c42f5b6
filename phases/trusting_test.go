package phases

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

const (
	// Each program that starts takes a copy of /etc, and goes by that until its next start.
	startFunction = `start() { copy=$(mktemp -d -p $ROOT) && cp -aL $ROOT/etc $copy && ln -s $copy $copy.link && mv -T $copy.link $ROOT/running-$1; }
`
	trustingDocker = startFunction + `case $1 in
ps) [[ $* =~ k8s_([a-z]+)_ ]] && echo "${BASH_REMATCH[1]} Up" ;;
stop) start $4 ;;
esac`
	trustingSystemctl = startFunction + `case $* in show*) echo ActiveState=active ;; is-enabled*) echo enabled ;; *restart*etcd*) start etcd ;; *restart*) start kubelet ;; esac`

	threeMembers = "[etcd]\n" + secondMaster + "\n" + secondNode + "\n[OSEv3:vars]"

	kubeletClientFile = render.CertificatesDir + "/kubelet-client-current.pem"
	kubeletServerFile = render.CertificatesDir + "/kubelet-server-current.pem"
)

var (
	trustingMasters = []string{firstMaster, secondMaster}
	trustingMembers = []string{firstMaster, secondMaster, secondNode}
)

// trusting is a serving cluster with real keys, whose APIs and members speak TLS with the files that they started from.
type trusting struct {
	*serving
	// listeners are by host and port.
	listeners map[string]string
	installed time.Time
}

// newTrusting has certificates that last for 30 days after the install, and CAs for five years.
func newTrusting(t *testing.T, installed time.Time) trusting {
	c := trusting{newServing(t), map[string]string{}, installed}
	c.store.Texts["/health"] = `{"health": "true"}`
	account := kube.Ref{Kind: "ServiceAccount", Namespace: render.InfraNamespace, Name: bootstrapAccount}
	c.store.Objects[account.Path()] = render.Object{"secrets": []any{render.Object{"name": "token"}}}
	c.store.Objects[kube.Ref{Kind: "Secret", Namespace: account.Namespace, Name: "token"}.Path()] = render.Object{
		"type": "kubernetes.io/service-account-token", "data": render.Object{"token": "bWFkZS11cA=="},
	}
	for _, m := range c.machines {
		m.Program("docker", trustingDocker)
		m.Program("systemctl", trustingSystemctl)
		m.Program("update-ca-trust", ":")
		m.Program("chown", ":")
	}

	r := c.begin(threeMembers)
	r.holders = nil
	for _, name := range trustingMembers {
		r.sites[name].IsEtcd, r.sites[name].stored, r.holders = true, nil, append(r.holders, r.sites[name])
	}
	policy := r.keyPolicy()
	policy.LeafDays = 30
	all, err := pki.Complete(policy, r.keyHolders(), false, installed)
	if err = cmp.Or(err, r.useKeys(all)); err != nil {
		t.Fatal(err)
	}
	r.sessionSecrets = []byte("secrets: []\n")
	var members []etcd.Member
	for name, s := range r.sites {
		// A link would lead to this machine's own /etc.
		items := slices.DeleteFunc(r.nodeTrust(s), func(item resource.Item) bool { _, is := item.(resource.Link); return is })
		if s.HoldsKeys() {
			items = append(items, r.keys(s)...)
			members = append(members, etcd.Member{ID: uint64(len(members) + 1), Name: name, PeerURLs: []string{s.peerURL()}, ClientURLs: []string{render.EtcdURL(s.Host, cluster.EtcdClientPort)}})
		}
		if s.IsMaster {
			items = append(items, r.masterFiles(s)...)
		}
		c.wantSaid(c.carryOut(t.Context(), engine.Step{Name: "files", Want: func(context.Context) ([]engine.Resource, error) { return s.on.Place(items...), nil }}))
		c.joinKubelet(r, s)
		c.serve(s)
	}
	list, _ := json.Marshal(members)
	c.store.Texts["/members"] = string(list)
	return c
}

// joinKubelet gives a node what its kubelet would have asked for, and starts the host's programs.
func (c trusting) joinKubelet(r *run, s *site) {
	m, ca := c.machines[s.Name], pkitest.Load(c.t, r.material[pki.ClusterCA.Cert()], r.material[pki.ClusterCA.Key()])
	for file, usage := range map[string]x509.ExtKeyUsage{kubeletClientFile: x509.ExtKeyUsageClientAuth, kubeletServerFile: x509.ExtKeyUsageServerAuth} {
		pair := pkitest.Issue(c.t, ca, pki.NodeUser(s.Name), x509.Certificate{
			Subject: pkix.Name{Organization: []string{"system:nodes"}}, ExtKeyUsage: []x509.ExtKeyUsage{usage},
			NotBefore: c.installed.Add(-time.Hour), NotAfter: c.installed.AddDate(0, 0, 30),
		})
		m.Write(file+".dated", string(pair.Cert)+string(pair.Key), 0o600)
		if err := os.Symlink(m.Path(file+".dated"), m.Path(file)); err != nil {
			c.t.Fatal(err)
		}
	}
	m.Write(render.NodeKubeconfig, string(pki.Kubeconfig{Servers: []string{r.cluster.APIURL()}, CA: r.material[pki.CABundle], User: "node", Token: "unused"}.YAML()), 0o600)
	if _, err := s.on.Run(c.t.Context(), startFunction+`rm -rf $ROOT/state/restart; for program in api controllers etcd kubelet; do start $program; done`); err != nil {
		c.t.Fatal(err)
	}
}

// party is one end of a connection: what it shows, and whom it believes.
type party struct{ cert, key, trusted []byte }

// files are those that a program has started from.
func (c trusting) files(host, program string) func(path string) []byte {
	folder, _ := os.Readlink(c.machines[host].Path("running-" + program))
	return func(path string) []byte {
		content, _ := os.ReadFile(filepath.Join(folder, path))
		return content
	}
}

// apiParties are the API as a server, as the client of the kubelets, and as that of etcd.
func (c trusting) apiParties(host, program string) (server, ofKubelets, ofEtcd party) {
	read := c.files(host, program)
	var config struct {
		ServingInfo                       struct{ ClientCA string }
		KubeletClientInfo, EtcdClientInfo struct{ CA string }
	}
	if err := yaml.Unmarshal(read(render.MasterConfigPath), &config); err != nil {
		c.t.Error(err)
	}
	as := func(pair pki.Pair, ca string) party {
		return party{read(pair.Cert()), read(pair.Key()), read(filepath.Join(pki.MasterDir, filepath.Base(ca)))}
	}
	return as(pki.APIServer, config.ServingInfo.ClientCA), as(pki.KubeletClient, config.KubeletClientInfo.CA), as(pki.EtcdClient, config.EtcdClientInfo.CA)
}

func (c trusting) member(host string, pair pki.Pair) party {
	read := c.files(host, render.Etcd)
	return party{read(pair.Cert()), read(pair.Key()), read(pki.MemberEtcdCA)}
}

func (c trusting) inKubeconfig(content []byte) (p party) {
	config, err := clientcmd.Load(content)
	if err != nil {
		c.t.Error(err)
		return p
	}
	current := config.Contexts[config.CurrentContext]
	return party{config.AuthInfos[current.AuthInfo].ClientCertificateData, config.AuthInfos[current.AuthInfo].ClientKeyData, config.Clusters[current.Cluster].CertificateAuthorityData}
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
func (c trusting) distrust() error {
	var broken []error
	connect := func(name string, client, server party) {
		if err := cmp.Or(client.accepts(server, x509.ExtKeyUsageServerAuth), server.accepts(client, x509.ExtKeyUsageClientAuth)); err != nil {
			broken = append(broken, errors.New(name+": "+err.Error()))
		}
	}
	for _, master := range trustingMasters {
		api, ofKubelets, ofEtcd := c.apiParties(master, render.API)
		connect("the controllers of "+master, c.inKubeconfig(c.files(master, render.Controllers)(render.LoopbackKubeconfig)), api)
		for node := range c.machines {
			read := c.files(node, "kubelet")
			connect(node+" to the API of "+master, party{read(kubeletClientFile), read(kubeletClientFile), c.inKubeconfig(read(render.NodeKubeconfig)).trusted}, api)
			connect("the API of "+master+" to "+node, ofKubelets, party{read(kubeletServerFile), read(kubeletServerFile), read(render.NodeCAPath)})
		}
		for _, member := range trustingMembers {
			connect("the API of "+master+" to etcd on "+member, ofEtcd, c.member(member, pki.EtcdServer))
		}
	}
	for _, one := range trustingMembers {
		for _, other := range trustingMembers {
			connect("etcd on "+one+" to "+other, c.member(one, pki.EtcdPeer), c.member(other, pki.EtcdPeer))
		}
	}
	return errors.Join(broken...)
}

func (c trusting) serve(s *site) {
	api := func(program string) func() party {
		return func() party { server, _, _ := c.apiParties(s.Name, program); return server }
	}
	for port, as := range map[int]func() party{
		8443: api(render.API), cluster.ControllersPort: api(render.Controllers),
		cluster.EtcdClientPort: func() party { return c.member(s.Name, pki.EtcdServer) },
		cluster.EtcdPeerPort:   func() party { return c.member(s.Name, pki.EtcdPeer) },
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
		c.listeners[hostPort(s.Facts.IP, port)] = server.Listener.Addr().String()
	}
}

// onItsOwn is a host in a folder that has servers of its own.
type onItsOwn struct {
	inFolder
	ip        string
	listeners map[string]string
}

func (h onItsOwn) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	// Its first argument is the root, beneath which it finds all the others.
	if strings.HasPrefix(command.Script, "# list the certificates") && !h.killed.Load() {
		command.Args = append([]string{h.root}, command.Args[1:]...)
		return h.Transport.Run(ctx, command)
	}
	return h.inFolder.Run(ctx, command)
}

func (h onItsOwn) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := h.Transport.Dial(ctx, h.listeners[strings.Replace(address, "127.0.0.1", h.ip, 1)])
	return mortalConn{conn, h.killed}, err
}

// run carries out a whole plan, but for its SSH connections. Only a run that is killed may fail.
func (c trusting) run(planOf func(*inventory.Inventory) (*Plan, error)) string {
	plan, err := planOf(clustertest.Inventory(c.t, moreHosts, threeMembers))
	if err != nil {
		c.t.Fatal(err)
	}
	r := c.beginPlan(plan, threeMembers)
	r.earlier = c.earlier
	r.api, r.options.Confirm = new(resource.API), func([]string) bool { return true }
	for name, s := range r.sites {
		s.IsEtcd, s.api, s.config = name != firstNode, new(resource.API), nil
		s.on.Transport = onItsOwn{s.on.Transport.(inFolder), s.Facts.IP, c.listeners}
		s.found = facts.Report{
			Facts: s.Facts, NodeUnits: []string{"origin-node"}, KubeletRunning: true, DockerRunning: true,
			HasMasterConfig: s.IsMaster, HasAPIPod: s.IsMaster, HasEtcdPod: s.IsMaster, HasEtcdData: s.IsEtcd,
		}
	}
	phases := r.layOut(plan.contents(r))
	for i, step := range phases[0].Steps {
		if step.Name == connected.step {
			phases[0].Steps[i].Inspect = func(context.Context) error { return nil }
		}
	}
	said := c.carryOutPhases(c.t.Context(), phases...)
	if c.failed && !c.killed.Load() {
		c.t.Fatal(said)
	}
	return said
}
