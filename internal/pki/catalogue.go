// Package pki holds the catalogue of a cluster's certificates as data, and
// issues in memory whatever is missing from it.
package pki

import (
	"crypto/x509"
	"io/fs"
	"slices"
)

// Directories of the catalogue.
const (
	MasterDir = "/etc/origin/master"
	EtcdDir   = "/etc/etcd"
)

// Pair is the path of a certificate and its key, without ".crt" or ".key".
type Pair string

// Cert is the certificate's path.
func (p Pair) Cert() string { return string(p) + ".crt" }

// Key is the key's path.
func (p Pair) Key() string { return string(p) + ".key" }

const (
	ClusterCA     Pair = MasterDir + "/ca"
	FrontProxyCA  Pair = MasterDir + "/front-proxy-ca"
	ServiceSigner Pair = MasterDir + "/service-signer"
	EtcdCA        Pair = EtcdDir + "/ca/ca"

	APIServer     Pair = MasterDir + "/master.server"
	Admin         Pair = MasterDir + "/admin"
	Loopback      Pair = MasterDir + "/openshift-master"
	KubeletClient Pair = MasterDir + "/master.kubelet-client"
	ProxyClient   Pair = MasterDir + "/master.proxy-client"
	Aggregator    Pair = MasterDir + "/aggregator-front-proxy"
	EtcdClient    Pair = MasterDir + "/master.etcd-client"
	EtcdServer    Pair = EtcdDir + "/server"
	EtcdPeer      Pair = EtcdDir + "/peer"
)

const (
	ServiceAccountKey       = MasterDir + "/serviceaccounts.private.key"
	ServiceAccountPublicKey = MasterDir + "/serviceaccounts.public.key"
	CABundle                = MasterDir + "/ca-bundle.crt"
	ClientCABundle          = MasterDir + "/client-ca-bundle.crt"
	MasterEtcdCA            = MasterDir + "/master.etcd-ca.crt"
	MemberEtcdCA            = EtcdDir + "/ca.crt"
)

// The users of the pairs that go into kubeconfigs.
const (
	AdminUser      = "system:admin"
	LoopbackUser   = "system:openshift-master"
	AggregatorUser = "aggregator-front-proxy"
)

// Policy is what all of a cluster's certificates depend on.
type Policy struct {
	CADays, LeafDays, EtcdDays int
	// OwnCA is nil where the cluster makes its CA.
	OwnCA *OwnCA
	// AlsoTrusted are further CAs for the bundle by which servers are recognised.
	// They never vouch for a client.
	AlsoTrusted []byte
}

// OwnCA is a CA that the operator supplies. A cluster that has it needs neither field.
type OwnCA struct{ Cert, Key []byte }

// Roles decide which files of the catalogue a host has.
type Roles struct{ Master, Etcd bool }

func (r Roles) share(other Roles) bool { return r.Master && other.Master || r.Etcd && other.Etcd }

var (
	onMasters = Roles{Master: true}
	onMembers = Roles{Etcd: true}
	onBoth    = Roles{Master: true, Etcd: true}
)

// Holder is a master or an etcd member, with the files that were found on it.
type Holder struct {
	Name string
	Roles
	// IP is the host's, and EtcdIP where its etcd member listens.
	Hostname, IP, EtcdIP string
	// APINames is sorted; the first becomes the API's common name.
	APINames []string
	Stored   Material
}

type authority struct {
	ca   CA
	pair Pair
	on   Roles
	// name gets "@" and the time in seconds, as upstream's does.
	name       string
	bits, days int
	// signsOnlyLeaves sets a path length of 0.
	signsOnlyLeaves bool
}

type leaf struct {
	pair, signer Pair
	on           Roles
	commonName   string
	groups       []string
	names        []string
	usages       []x509.ExtKeyUsage
	days         int
	// addressesAsNames repeats each address as a DNS name, for clients that
	// cannot read the other kind.
	addressesAsNames bool
	// withChain appends the CA's certificate, and those of its issuers, to the file.
	withChain bool
	// amend, if set, has the last word on the certificate.
	amend func(*x509.Certificate)
}

const keyBits = 2048

func (p Policy) authorities() []authority {
	return []authority{
		{ca: OfCluster, pair: ClusterCA, on: onMasters, name: "openshift-signer", bits: keyBits, days: p.CADays},
		{ca: OfFrontProxy, pair: FrontProxyCA, on: onMasters, name: "openshift-signer", bits: keyBits, days: p.CADays},
		{ca: OfServices, pair: ServiceSigner, on: onMasters, name: "openshift-service-serving-signer", bits: keyBits, days: p.CADays},
		// Upstream's playbooks look for it on a member.
		{ca: OfEtcd, pair: EtcdCA, on: onBoth, name: "etcd-signer", bits: 4096, days: p.EtcdDays, signsOnlyLeaves: true},
	}
}

func (p Policy) leaves(h Holder) []leaf {
	server := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	client := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	user := func(pair, signer Pair, name string, groups ...string) leaf {
		return leaf{pair: pair, signer: signer, on: onMasters, commonName: name, groups: groups, usages: client, days: p.LeafDays}
	}
	member := func(pair Pair, on Roles, ip string, usages []x509.ExtKeyUsage) leaf {
		names := slices.Compact([]string{ip, h.Hostname})
		return leaf{pair: pair, signer: EtcdCA, on: on, commonName: h.Hostname, names: names, usages: usages, days: p.EtcdDays}
	}
	apiServer := leaf{
		pair: APIServer, signer: ClusterCA, on: onMasters, names: h.APINames, usages: server, days: p.LeafDays, addressesAsNames: true,
		withChain: true,
	}
	if len(h.APINames) > 0 {
		apiServer.commonName = h.APINames[0]
	}
	return slices.DeleteFunc([]leaf{
		apiServer,
		user(Admin, ClusterCA, AdminUser, "system:masters", "system:cluster-admins"),
		user(Loopback, ClusterCA, LoopbackUser, "system:masters"),
		user(KubeletClient, ClusterCA, "system:openshift-node-admin", "system:node-admins"),
		user(ProxyClient, ClusterCA, "system:master-proxy"),
		user(Aggregator, FrontProxyCA, AggregatorUser),
		member(EtcdClient, onMasters, h.IP, client),
		// etcd 3.2 dials itself with its server certificate.
		member(EtcdServer, onMembers, h.EtcdIP, slices.Concat(server, client)),
		member(EtcdPeer, onMembers, h.EtcdIP, slices.Concat(client, server)),
	}, func(l leaf) bool { return !l.on.share(h.Roles) })
}

// caCopies are further files that hold a CA's certificate.
var caCopies = []struct {
	path string
	of   Pair
	on   Roles
}{
	{CABundle, ClusterCA, onMasters}, {ClientCABundle, ClusterCA, onMasters}, {MasterEtcdCA, EtcdCA, onMasters},
	{MemberEtcdCA, EtcdCA, onMembers},
}

// File is one file of the catalogue.
type File struct {
	Path string
	Mode fs.FileMode
	// Irreplaceable files are never written over.
	Irreplaceable bool
}

// Files lists a host's part of the catalogue in the order of writing: what is
// irreplaceable first, and each key before its certificate, so that a run cut
// short anywhere leaves something that Complete can finish.
func Files(roles Roles) []File {
	var files []File
	for _, a := range (Policy{}).authorities() {
		if a.on.share(roles) {
			files = append(files, File{a.pair.Key(), 0o600, true}, File{a.pair.Cert(), 0o644, true})
		}
	}
	if roles.Master {
		files = append(files, File{ServiceAccountKey, 0o600, true}, File{ServiceAccountPublicKey, 0o600, false})
	}
	// Upstream keeps all that etcd's CA signs private.
	modeUnder := map[Pair]fs.FileMode{ClusterCA: 0o644, FrontProxyCA: 0o644, EtcdCA: 0o600}
	for _, c := range caCopies {
		if c.on.share(roles) {
			files = append(files, File{Path: c.path, Mode: modeUnder[c.of]})
		}
	}
	for _, l := range (Policy{}).leaves(Holder{Roles: roles}) {
		files = append(files, File{Path: l.pair.Key(), Mode: 0o600}, File{Path: l.pair.Cert(), Mode: modeUnder[l.signer]})
	}
	return files
}
