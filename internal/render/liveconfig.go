package render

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
	"github.com/shiftctl/shiftctl/internal/merge"
)

// LiveConfig is a master-config.yaml that was found on a master. Its edits
// leave the rest as it is, and agree with what MasterConfig would render.
type LiveConfig struct {
	content []byte
	fields  struct {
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
			MasterCount           int
			ServicesNodePortRange string
		}
	}
}

type liveProvider struct{ Provider struct{ Kind string } }

// ParseLiveConfig quotes nothing of the content, which may hold secrets.
func ParseLiveConfig(content []byte) (LiveConfig, error) {
	live := LiveConfig{content: content}
	if yaml.Unmarshal(content, &live.fields) != nil || len(live.fields.EtcdClientInfo.URLs) == 0 {
		return live, fmt.Errorf("it is not a master's configuration")
	}
	return live, nil
}

// MasterCount is the number of masters that the cluster had when the file was last written.
func (l LiveConfig) MasterCount() int { return l.fields.KubernetesMasterConfig.MasterCount }

// PublicURL is the API's address for users.
func (l LiveConfig) PublicURL() string { return l.fields.MasterPublicURL }

// NamedCertificates are the operator's own, which the API shows for some names.
func (l LiveConfig) NamedCertificates() (all []cluster.NamedCertificate) {
	for _, named := range l.fields.ServingInfo.NamedCertificates {
		all = append(all, cluster.NamedCertificate{Cert: cluster.OnMaster(named.CertFile), Key: cluster.OnMaster(named.KeyFile), Names: named.Names})
	}
	return all
}

// AuditLog is the path of the audit log, or empty.
func (l LiveConfig) AuditLog() string { return l.fields.AuditConfig.AuditFilePath }

// RegistryName is the one by which image streams name the integrated registry, or empty.
func (l LiveConfig) RegistryName() string { return l.fields.ImagePolicyConfig.InternalRegistryHostname }

// AllowsAll reports whether one of its identity providers accepts any password.
func (l LiveConfig) AllowsAll() bool {
	return slices.ContainsFunc(l.fields.OAuthConfig.IdentityProviders, func(p liveProvider) bool { return cluster.IsAllowAll(p.Provider.Kind) })
}

// DeniesAll reports whether none of its identity providers accepts any login.
func (l LiveConfig) DeniesAll() bool {
	return !slices.ContainsFunc(l.fields.OAuthConfig.IdentityProviders, func(p liveProvider) bool { return !cluster.IsDenyAll(p.Provider.Kind) })
}

// EtcdHosts are the names by which the API finds the members.
func (l LiveConfig) EtcdHosts() (hosts []string) {
	for _, member := range l.fields.EtcdClientInfo.URLs {
		hosts = append(hosts, hostOf(member))
	}
	return hosts
}

func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Hostname()
	}
	return ""
}

// Running gives what the file tells of the cluster.
func (l LiveConfig) Running() cluster.Running {
	f := l.fields
	running := cluster.Running{
		Plugin: f.NetworkConfig.NetworkPluginName, NodePorts: f.KubernetesMasterConfig.ServicesNodePortRange, ImageFormat: f.ImageConfig.Format,
		APIHost: hostOf(f.OAuthConfig.MasterURL), PublicHost: hostOf(f.MasterPublicURL),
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
func (l LiveConfig) AbsolutePaths() []string {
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
		case tree:
			for _, item := range v {
				walk(item)
			}
		}
	}
	walk(l.tree())
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (l LiveConfig) tree() (whole tree) {
	_ = yaml.Unmarshal(l.content, &whole) // It has been parsed once.
	return whole
}

// with sets values by their dotted keys. A file that no hand has touched comes
// out as if it had been rendered, and any other keeps its comments.
func (l LiveConfig) with(values tree) ([]byte, error) {
	whole, patch := l.tree(), tree{}
	untouched := bytes.Equal(YAML(whole), l.content)
	for key, value := range values {
		whole, patch = withValue(whole, strings.Split(key, "."), value), withValue(patch, strings.Split(key, "."), value)
	}
	if untouched {
		return YAML(whole), nil
	}
	edited, _, err := merge.Merge(merge.YAML, nil, l.content, YAML(patch), false)
	return edited, err
}

const (
	masterCountKey = "kubernetesMasterConfig.masterCount"
	etcdURLsKey    = "etcdClientInfo.urls"
)

// WithMasterCount needs no restart: 3.11 finds its masters by their leases.
func (l LiveConfig) WithMasterCount(count int) ([]byte, error) {
	if count == l.MasterCount() {
		return l.content, nil
	}
	return l.with(tree{masterCountKey: count})
}

// WithEtcdMembers adds those that a master's list lacks.
func (l LiveConfig) WithEtcdMembers(master *cluster.Host, members []*cluster.Host) ([]byte, error) {
	urls := l.etcdURLsWith(members)
	if len(urls) == len(l.fields.EtcdClientInfo.URLs) {
		return l.content, nil
	}
	return l.with(tree{etcdURLsKey: ownFirst(urls, master)})
}

func (l LiveConfig) etcdURLsWith(members []*cluster.Host) []string {
	urls, listed := slices.Clone(l.fields.EtcdClientInfo.URLs), l.EtcdHosts()
	for _, member := range members {
		if !slices.Contains(listed, member.Facts.Hostname) && !slices.Contains(listed, member.EtcdIP()) {
			urls = append(urls, etcdClientURL(member))
		}
	}
	return urls
}

// WithoutEtcdMembers drops the members that are gone, by host.
func (l LiveConfig) WithoutEtcdMembers(gone func(host string) bool) ([]byte, error) {
	urls := slices.DeleteFunc(slices.Clone(l.fields.EtcdClientInfo.URLs), func(member string) bool { return gone(hostOf(member)) })
	if len(urls) == 0 {
		return nil, fmt.Errorf("it would be left without an etcd member")
	}
	if len(urls) == len(l.fields.EtcdClientInfo.URLs) {
		return l.content, nil
	}
	return l.with(tree{etcdURLsKey: urls})
}

// MovedTo makes a peer's configuration that of a new master.
func (l LiveConfig) MovedTo(c *cluster.Cluster, peer, master *cluster.Host) ([]byte, error) {
	peers := originsOf(c.APINames(peer))
	values := tree{
		"kubernetesMasterConfig.masterIP": master.Facts.IP,
		masterCountKey:                    max(l.MasterCount(), len(c.Masters())),
		etcdURLsKey:                       ownFirst(l.etcdURLsWith(c.EtcdMembers()), master),
		"corsAllowedOrigins": append(originsOf(c.APINames(master)),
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
