// Package masterconfig reads and edits the master-config.yaml of a running master, whoever wrote it.
package masterconfig

import (
	"bytes"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Config is a master-config.yaml that was found on a master. Its edits
// leave the rest as it is, and agree with what render.MasterConfig would render.
type Config struct {
	content []byte
	fields  Fields
}

// Fields are the keys of master-config.yaml that shiftctl reads back.
type Fields struct {
	CORSAllowedOrigins []string
	MasterPublicURL    string
	EtcdClientInfo     struct{ URLs []string }
	ImageConfig        struct{ Format string }
	ImagePolicyConfig  struct{ InternalRegistryHostname string }
	AuditConfig        struct{ AuditFilePath string }
	OAuthConfig        struct {
		MasterURL, MasterPublicURL, AssetPublicURL string
		IdentityProviders                          []liveProvider
	}
	ServingInfo struct {
		BindAddress       string
		NamedCertificates []struct {
			CertFile, KeyFile string
			Names             []string
		}
	}
	NetworkConfig struct {
		NetworkPluginName, ServiceNetworkCIDR string
		ClusterNetworks                       []struct {
			CIDR             string
			HostSubnetLength int
		}
	}
	KubernetesMasterConfig struct {
		APIServerArguments    map[string]any
		MasterIP              string
		MasterCount           int
		ServicesNodePortRange string
	}
}

type liveProvider struct{ Provider struct{ Kind string } }

// Parse quotes nothing of the content, which may hold secrets.
func Parse(content []byte) (Config, error) {
	live := Config{content: content}
	if yaml.Unmarshal(content, &live.fields) != nil || len(live.fields.EtcdClientInfo.URLs) == 0 {
		return live, fmt.Errorf("the file is not a valid master configuration")
	}
	return live, nil
}

// MasterCount is the number of masters that the cluster had when the file was last written.
func (l Config) MasterCount() int { return l.fields.KubernetesMasterConfig.MasterCount }

// PublicURL is the API's address for users.
func (l Config) PublicURL() string { return l.fields.MasterPublicURL }

// NamedCertificates are the operator's own, which the API shows for some names.
func (l Config) NamedCertificates() (all []cluster.NamedCertificate) {
	for _, named := range l.fields.ServingInfo.NamedCertificates {
		all = append(all, cluster.NamedCertificate{
			Cert: cluster.OnMaster(named.CertFile), Key: cluster.OnMaster(named.KeyFile), Names: named.Names,
		})
	}
	return all
}

// AuditLog is the path of the audit log, or empty.
func (l Config) AuditLog() string { return l.fields.AuditConfig.AuditFilePath }

// EncryptionFile is the path of the EncryptionConfig, or empty.
func (l Config) EncryptionFile() string {
	if files, _ := vars.AsTexts(l.fields.KubernetesMasterConfig.APIServerArguments[encryption.Flag]); len(files) > 0 {
		return cluster.OnMaster(files[len(files)-1])
	}
	return ""
}

// RegistryName is the one by which image streams name the integrated registry, or empty.
func (l Config) RegistryName() string { return l.fields.ImagePolicyConfig.InternalRegistryHostname }

// AllowsAll reports whether one of its identity providers accepts any password.
func (l Config) AllowsAll() bool {
	return slices.ContainsFunc(l.fields.OAuthConfig.IdentityProviders, func(p liveProvider) bool {
		return cluster.IsAllowAll(p.Provider.Kind)
	})
}

// DeniesAll reports whether none of its identity providers accepts any login.
func (l Config) DeniesAll() bool {
	return !slices.ContainsFunc(l.fields.OAuthConfig.IdentityProviders, func(p liveProvider) bool {
		return !cluster.IsDenyAll(p.Provider.Kind)
	})
}

// EtcdHosts are the names by which the API finds the members.
func (l Config) EtcdHosts() (hosts []string) {
	for _, member := range l.fields.EtcdClientInfo.URLs {
		hosts = append(hosts, HostOf(member))
	}
	return hosts
}

func HostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Hostname()
	}
	return ""
}

// Running gives what the file tells of the cluster.
func (l Config) Running() cluster.Running {
	f := l.fields
	running := cluster.Running{
		Plugin: f.NetworkConfig.NetworkPluginName, NodePorts: f.KubernetesMasterConfig.ServicesNodePortRange, ImageFormat: f.ImageConfig.Format,
		APIHost: HostOf(f.OAuthConfig.MasterURL), PublicHost: HostOf(f.MasterPublicURL),
	}
	running.APIPort, _ = strconv.Atoi(f.ServingInfo.BindAddress[strings.LastIndex(f.ServingInfo.BindAddress, ":")+1:])
	running.Services, _ = netip.ParsePrefix(f.NetworkConfig.ServiceNetworkCIDR)
	if networks := f.NetworkConfig.ClusterNetworks; len(networks) > 0 {
		running.Pods, _ = netip.ParsePrefix(networks[0].CIDR)
		running.HostSubnetLength = networks[0].HostSubnetLength
	}
	return running
}

// AbsolutePaths lists every value that looks like one.
func (l Config) AbsolutePaths() []string {
	var paths []string
	var walk func(value any)
	walk = func(value any) {
		switch v := value.(type) {
		case string:
			if strings.HasPrefix(v, "/") {
				paths = append(paths, v)
			}
		case []any:
			for _, item := range v {
				walk(item)
			}
		case render.Tree:
			for _, item := range v {
				walk(item)
			}
		}
	}
	walk(l.tree())
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (l Config) tree() (whole render.Tree) {
	_ = yaml.Unmarshal(l.content, &whole) // It has been parsed once.
	return whole
}

// with sets values by their dotted keys. A file that no hand has touched comes
// out as if it had been rendered, and any other keeps its comments.
func (l Config) with(values render.Tree) ([]byte, error) {
	whole, patch := l.tree(), render.Tree{}
	untouched := bytes.Equal(render.YAML(whole), l.content)
	for key, value := range values {
		whole = render.WithValue(whole, strings.Split(key, "."), value)
		patch = render.WithValue(patch, strings.Split(key, "."), value)
	}
	if untouched {
		return render.YAML(whole), nil
	}
	edited, _, err := merge.Merge(merge.YAML, nil, l.content, render.YAML(patch), false)
	return edited, err
}

const (
	masterCountKey = "kubernetesMasterConfig.masterCount"
	etcdURLsKey    = "etcdClientInfo.urls"
)

// WithMasterCount needs no restart: 3.11 finds its masters by their leases.
func (l Config) WithMasterCount(count int) ([]byte, error) {
	if count == l.MasterCount() {
		return l.content, nil
	}
	return l.with(render.Tree{masterCountKey: count})
}

// WithEtcdMembers adds the members that a master's list lacks.
func (l Config) WithEtcdMembers(master *cluster.Host, members []*cluster.Host) ([]byte, error) {
	urls := l.etcdURLsWith(members)
	if len(urls) == len(l.fields.EtcdClientInfo.URLs) {
		return l.content, nil
	}
	return l.with(render.Tree{etcdURLsKey: render.OwnFirst(urls, master)})
}

func (l Config) etcdURLsWith(members []*cluster.Host) []string {
	urls, listed := slices.Clone(l.fields.EtcdClientInfo.URLs), l.EtcdHosts()
	for _, member := range members {
		if !slices.Contains(listed, member.Facts.Hostname) && !slices.Contains(listed, member.EtcdIP()) {
			urls = append(urls, render.EtcdClientURL(member))
		}
	}
	return urls
}

// WithoutEtcdMembers drops the members that are gone, by host.
func (l Config) WithoutEtcdMembers(gone func(host string) bool) ([]byte, error) {
	urls := slices.DeleteFunc(slices.Clone(l.fields.EtcdClientInfo.URLs), func(member string) bool { return gone(HostOf(member)) })
	if len(urls) == 0 {
		return nil, fmt.Errorf("the master would be left without an etcd member")
	}
	if len(urls) == len(l.fields.EtcdClientInfo.URLs) {
		return l.content, nil
	}
	return l.with(render.Tree{etcdURLsKey: urls})
}

// MovedTo makes a peer's configuration that of a new master.
func (l Config) MovedTo(c *cluster.Cluster, peer, master *cluster.Host) ([]byte, error) {
	peers := render.OriginsOf(c.APINames(peer))
	values := render.Tree{
		"kubernetesMasterConfig.masterIP": master.Facts.IP,
		masterCountKey:                    max(l.MasterCount(), len(c.Masters())),
		etcdURLsKey:                       render.OwnFirst(l.etcdURLsWith(c.EtcdMembers()), master),
		"corsAllowedOrigins": append(render.OriginsOf(c.APINames(master)),
			slices.DeleteFunc(slices.Clone(l.fields.CORSAllowedOrigins), func(origin string) bool { return slices.Contains(peers, origin) })...),
	}
	for key, now := range map[string]string{
		"masterPublicURL":             l.fields.MasterPublicURL,
		"oauthConfig.masterPublicURL": l.fields.OAuthConfig.MasterPublicURL,
		"oauthConfig.assetPublicURL":  l.fields.OAuthConfig.AssetPublicURL,
	} {
		if rest, own := strings.CutPrefix(now, c.PublicURL(peer)); own {
			values[key] = c.PublicURL(master) + rest
		}
	}
	return l.with(values)
}
