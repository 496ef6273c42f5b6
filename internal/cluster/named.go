package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Where the masters keep the operator's certificates.
const (
	NamedCertificatesDir = pki.MasterDir + "/named_certificates"
	additionalCAPath     = pki.MasterDir + "/additional_ca.crt"
)

const namedVariable = "openshift_master_named_certificates"

// internalNameFix is for a named certificate that the cluster's own parts would be shown and not trust.
const internalNameFix = "use separate internal and public names, or add a cafile"

// NamedCertificate is shown by the API to those who ask for one of its names.
type NamedCertificate struct {
	// Cert, Key and CA are paths on the masters. CA may be empty.
	Cert, Key, CA string
	// Names is nil while the certificate that would give them has not been read.
	Names []string
}

// Certificates are those that the operator supplies.
type Certificates struct {
	OwnCA *pki.OwnCA
	Named []NamedCertificate
	// Files are by their path on the masters. One that is nil is not on the bastion, and must be on a master.
	Files map[string][]byte
	// ClearsOthers is true if no other file is to stay among the named certificates.
	ClearsOthers bool

	// sources are the files' paths on the bastion.
	sources map[string]string
}

// Chain returns a supplied certificate, followed by its CA's.
func (s Certificates) Chain(pair *NamedCertificate) []byte {
	return pki.JoinPEM(s.Files[pair.Cert], s.Files[pair.CA])
}

// AlsoTrusted joins the CAs that belong in the cluster's bundle.
func (s Certificates) AlsoTrusted() []byte {
	var bundle []byte
	for _, named := range s.Named {
		bundle = slices.Concat(bundle, s.Files[named.CA], []byte("\n"))
	}
	return append(bundle, s.Files[additionalCAPath]...)
}

// Covers expands a wildcard over one label, as TLS does.
func (n NamedCertificate) Covers(host string) bool { return covers(n.Names, host) }

func covers(names []string, host string) bool {
	_, domain, _ := strings.Cut(host, ".")
	return host != "" && slices.ContainsFunc(names, func(name string) bool {
		return strings.EqualFold(name, host) || strings.EqualFold(name, "*."+domain)
	})
}

func namesIn(c *x509.Certificate) []string {
	// A common name need not be a host's.
	return slices.DeleteFunc(lists.Unique(append([]string{c.Subject.CommonName}, c.DNSNames...)), func(name string) bool {
		return !vars.DomainName.MatchString(strings.TrimPrefix(name, "*."))
	})
}

// WithKeptFiles returns a copy that has the masters' own of the files that the bastion lacks.
func (c *Cluster) WithKeptFiles(kept func(path string) ([]byte, error)) (*Cluster, error) {
	filled := *c
	s := &filled.Certificates
	s.Files, s.Named = maps.Clone(s.Files), slices.Clone(s.Named)
	var problems []error
	for _, file := range slices.Sorted(maps.Keys(s.Files)) {
		if s.Files[file] != nil {
			continue
		}
		content, err := kept(file)
		if s.Files[file] = content; err == nil && content == nil {
			err = fmt.Errorf("%s was found neither at the inventory's path on this machine nor on a master", path.Base(file))
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	for i, named := range s.Named {
		pair, err := tls.X509KeyPair(s.Files[named.Cert], s.Files[named.Key])
		if err != nil {
			return nil, fmt.Errorf("%s and %s do not match (one of them is missing on this machine, and was read from a master): %w",
				path.Base(named.Cert), path.Base(named.Key), err)
		}
		if named.Names == nil {
			s.Named[i].Names = namesIn(pair.Leaf)
		}
	}
	return &filled, nil
}

// InternalNames are those by which the cluster's own parts reach an API.
func (c *Cluster) InternalNames() []string {
	names := append([]string{c.Master.ClusterHostname}, serviceNames()...)
	for _, master := range c.Masters() {
		names = append(names, strings.ToLower(master.Name), master.Facts.Hostname)
	}
	return names
}

func readCertificates(r *Reader, c *Cluster, ownCA *pki.OwnCA) Certificates {
	s := Certificates{OwnCA: ownCA, Files: map[string][]byte{}, sources: map[string]string{}}
	s.ClearsOthers = r.Boolean("openshift_master_overwrite_named_certificates")
	if name := "openshift_additional_ca"; r.Text(name) != "" {
		s.Files[additionalCAPath] = r.KeptFileAt(name, r.Text(name))
		parseCertificates(r.Reader, name, s.Files[additionalCAPath])
	}
	entries := r.Entries(namedVariable)
	for _, e := range entries {
		named := s.keepFiles(e, "")
		named.Names = s.validateNamed(e, named)
		e.Finish()
		s.Named = append(s.Named, named)
	}
	if len(entries) > 0 && !slices.ContainsFunc(s.Named, func(n NamedCertificate) bool { return n.CA != "" }) &&
		!r.Boolean("openshift_named_certificate_omit_cafile") {
		r.Refuse(namedVariable, "has no entry with a cafile",
			"add the issuer's certificate, or set openshift_named_certificate_omit_cafile=true for a public CA")
	}
	bundle := s.AlsoTrusted()
	if s.OwnCA != nil {
		bundle = slices.Concat(bundle, []byte("\n"), s.OwnCA.Cert)
	}
	for i, named := range s.Named {
		// With a cafile it has been checked by that.
		if at := slices.IndexFunc(c.InternalNames(), named.Covers); at >= 0 && named.CA == "" && s.Files[named.Cert] != nil &&
			!pki.Trusts(bundle, s.Files[named.Cert]) {
			entries[i].Refuse("covers the internal API hostname "+c.InternalNames()[at]+", for which the cluster trusts only its own CA",
				internalNameFix)
		}
	}
	return s
}

// keepFiles gives an entry's files their places on the masters.
func (s Certificates) keepFiles(e *vars.Entry, prefix string) NamedCertificate {
	land := func(source string) string {
		if source == "" {
			return ""
		}
		target := path.Join(NamedCertificatesDir, prefix+path.Base(source))
		content := e.Reader.KeptFileAt(e.Variable, source)
		if other := s.sources[target]; other != "" && path.Clean(other) != path.Clean(source) && !slices.Equal(content, s.Files[target]) {
			e.Refuse(fmt.Sprintf("names %s, which would overwrite %s on the masters", source, other), "give the files different names")
		}
		s.sources[target], s.Files[target] = source, content
		return target
	}
	return NamedCertificate{Cert: land(e.Required("certfile")), Key: land(e.Required("keyfile")), CA: land(e.Text("cafile", ""))}
}

// keepPair is for a certificate that a pod shows, for a host unless that is empty. It gives nil for no entry.
func (s Certificates) keepPair(r *Reader, e *vars.Entry, prefix, host string) *NamedCertificate {
	if e == nil {
		return nil
	}
	pair := s.keepFiles(e, prefix)
	validatePair(e, s.Files[pair.Cert], s.Files[pair.Key])
	parseCertificates(e.Reader, e.Variable, s.Files[pair.CA])
	if pair.CA == "" || s.Files[pair.CA] != nil {
		r.CheckRouteCertificate(e.Variable, host, s.Files[pair.Cert], s.Files[pair.CA])
	}
	// Inventories copy this key from the API's certificates, where alone it counts.
	e.Accept("names")
	e.Finish()
	return &pair
}

// ReadByAPI tells the API's own files from those that the masters merely keep.
func (s Certificates) ReadByAPI(file string) bool {
	return file == additionalCAPath || slices.ContainsFunc(s.Named, func(n NamedCertificate) bool {
		return file == n.Cert || file == n.Key || file == n.CA
	})
}

// validateNamed gives the names that the certificate is for.
func (s Certificates) validateNamed(e *vars.Entry, named NamedCertificate) []string {
	names := vars.Field(e, "names", nil, vars.AsWords, "a list of names")
	chain := validatePair(e, s.Files[named.Cert], s.Files[named.Key])
	issuers := parseCertificates(e.Reader, e.Variable, s.Files[named.CA])
	if len(chain) == 0 {
		return names
	}
	if len(issuers) > 0 && !pki.Trusts(s.Files[named.CA], s.Files[named.Cert]) {
		linked := pki.Chain(chain[0], chain[1:])
		e.Refuse("has a cafile without "+linked[len(linked)-1].Issuer.String()+", which issued its certificate",
			"add that CA to the cafile, or any intermediate to the certfile")
	}
	if what, fix := missingLink(chain, issuers); what != "" && (named.CA == "" || len(issuers) > 0) {
		e.Warn(what, fix)
	}
	own := namesIn(chain[0])
	if i := slices.IndexFunc(names, func(wanted string) bool { return !covers(own, wanted) }); i >= 0 {
		e.Refuse(fmt.Sprintf("is for %s, which its certificate does not cover", names[i]), "correct names, or use another certificate")
	} else if common := chain[0].Subject.CommonName; covers(own, common) && !Covers(chain[0], common) &&
		(names == nil || covers(names, common)) {
		e.Warn("has "+common+" only as its certificate's common name, which clients ignore",
			"have it issued with that among the subject alternative names")
	}
	if names == nil && len(own) == 0 {
		e.Refuse("has a certificate without any hostname", "use another certificate")
	}
	if len(chain[0].DNSNames) == 0 && len(own) > 0 {
		e.Warn("has a certificate with only a common name, which current browsers reject", "have it issued with subject alternative names")
	}
	if names == nil {
		return own
	}
	return names
}

// Covers reports whether a certificate is valid for a host name.
// Clients ignore the common name of one that has alternative names.
func Covers(c *x509.Certificate, host string) bool {
	return covers(c.DNSNames, host) || len(c.DNSNames) == 0 && covers(namesIn(c), host)
}
