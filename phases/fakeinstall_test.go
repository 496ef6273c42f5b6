package phases_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

// installations are by their inventories' lines. Making keys takes seconds, so each is made once, and copied.
var (
	installations   sync.Map
	installationDir string
)

type installation struct {
	once sync.Once
	dir  string
	// roots are where the hosts were, and objects the API's as JSON.
	roots   map[string]string
	objects []byte
}

func TestMain(m *testing.M) {
	var err error
	if installationDir, err = os.MkdirTemp("", "installations"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(installationDir)
	m.Run()
}

// newCluster is a cluster that serves, as an install with those lines would leave it.
func newCluster(t *testing.T, lines ...string) *fakeCluster {
	t.Helper()
	entry, _ := installations.LoadOrStore(strings.Join(lines, "\n"), new(installation))
	saved, _ := entry.(*installation)
	saved.once.Do(func() { saved.make(newBareCluster(t, lines...)) })
	if saved.objects == nil {
		t.Fatal("the installation has failed in another test")
	}
	c := newBareCluster(t, lines...)
	c.must(json.Unmarshal(saved.objects, &c.store.Objects))
	for name, h := range c.hosts {
		// Baselines are kept under the moved paths of their files.
		c.bash(h, `cp -a "$1/." $ROOT && cd $ROOT/var/lib/shiftctl/baseline && mkdir -p ./${ROOT%/*} && mv ./$2 ./$ROOT`, saved.dir+"/"+name,
			saved.roots[name])
	}
	c.restartAll()
	return c
}

func (c *fakeCluster) bash(h *fakeHost, script string, args ...string) {
	c.t.Helper()
	if _, err := h.Host().Run(c.t.Context(), script, args...); err != nil {
		c.t.Fatal(engine.Problems(err))
	}
}

func (c *fakeCluster) restartAll() {
	for _, h := range c.hosts {
		c.bash(h,
			startFunction+`start api; for program in controllers etcd kubelet; do cp -PT $ROOT/running-{api,$program} --remove-destination; done`)
	}
}

func (saved *installation) make(c *fakeCluster) {
	c.succeed(install, steps("ca/", "node-config/kubelet", "runtime/docker", "etcd/", "master/config", "master/api",
		"master/controllers").withoutWaits())
	for name, h := range c.hosts {
		c.joinKubelet(h)
		if slices.Contains(c.members, name) {
			h.Write(layout.EtcdDataDir+"/member/snap/db", "every token", 0o600)
		}
		c.bash(h, `rm -rf $ROOT/etc/pki $ROOT/var/lib/shiftctl/restart; : > $ROOT/restarts`)
	}
	c.restartAll()
	c.succeed(install, steps("master/node-groups", "master/group ", "master/sync@", "master-additional/sdn").withoutWaits())
	var err error
	saved.dir, err = os.MkdirTemp(installationDir, "")
	c.must(err)
	saved.roots = map[string]string{}
	for name, h := range c.hosts {
		saved.roots[name] = h.Root
		c.bash(h, `mkdir "$1" && cd $ROOT && cp -a etc var $(ls -d root usr 2> /dev/null) "$1"`, saved.dir+"/"+name)
	}
	saved.objects, err = json.Marshal(c.store.Objects)
	c.must(err)
}

// joinKubelet gives a node what its kubelet would have asked for.
func (c *fakeCluster) joinKubelet(h *fakeHost) {
	keys := c.live.Keys.Shared
	ca := pkitest.Load(c.t, keys[pki.ClusterCA.Cert()], keys[pki.ClusterCA.Key()])
	for file, usage := range map[string]x509.ExtKeyUsage{
		kubeletClientFile: x509.ExtKeyUsageClientAuth, kubeletServerFile: x509.ExtKeyUsageServerAuth,
	} {
		pair := pkitest.Issue(c.t, ca, pki.NodeUser(h.name), x509.Certificate{
			Subject: pkix.Name{Organization: []string{"system:nodes"}}, ExtKeyUsage: []x509.ExtKeyUsage{usage},
		})
		h.Write(file+".dated", string(pair.Cert)+string(pair.Key), 0o600)
		c.must(os.Symlink(filepath.Base(file)+".dated", h.Path(file)))
	}
	config := pki.Kubeconfig{Servers: []string{c.live.Cluster.APIURL()}, CA: keys[pki.CABundle], User: "node", Token: "unused"}
	h.Write(layout.NodeKubeconfig, string(config.YAML()), 0o600)
}

// age has every certificate end at that time, and restarts all programs.
func (c *fakeCluster) age(end time.Time, withCAs bool) {
	aging := &pkitest.Aging{T: c.t, End: end, WithCAs: withCAs}
	for _, ca := range authorityFiles {
		master := c.hosts[firstMaster]
		pair, err := tls.X509KeyPair([]byte(master.Read(ca.Cert())), []byte(master.Read(ca.Key())))
		c.must(err)
		aging.Signers = append(aging.Signers, pair)
	}
	for _, h := range c.hosts {
		for _, dir := range []string{"etc", "root", "var"} {
			_ = filepath.WalkDir(h.Path(dir), func(path string, entry fs.DirEntry, absent error) error {
				if absent == nil && entry.Type().IsRegular() {
					content, err := os.ReadFile(path)
					c.must(errors.Join(err, os.WriteFile(path, aging.Text(content), 0o600)))
				}
				return nil
			})
		}
	}
	c.restartAll()
}

var authorityFiles = []pki.Pair{pki.ClusterCA, pki.EtcdCA, pki.ServiceSigner, pki.FrontProxyCA}
