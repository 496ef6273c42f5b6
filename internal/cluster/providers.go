package cluster

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const (
	providersVariable = "openshift_master_identity_providers"

	htpasswdKind      = "HTPasswdPasswordIdentityProvider"
	allowAllKind      = "AllowAllPasswordIdentityProvider"
	denyAllKind       = "DenyAllPasswordIdentityProvider"
	ldapKind          = "LDAPPasswordIdentityProvider"
	requestHeaderKind = "RequestHeaderIdentityProvider"
	openIDKind        = "OpenIDIdentityProvider"
	gitHubKind        = "GitHubIdentityProvider"
	googleKind        = "GoogleIdentityProvider"
)

// SecretProviderKeys are the keys of master-config.yaml whose values are secret.
var SecretProviderKeys = []string{"bindPassword", "clientSecret"}

// IdentityProvider is one way to log in.
type IdentityProvider struct {
	Name, Kind, MappingMethod string
	Login, Challenge          bool
	// Settings are the keys of its kind, checked and spelled as the server wants them.
	Settings map[string]any
}

// providerKey describes one setting of a kind of provider.
type providerKey struct {
	name     string
	shape    keyShape
	required bool
	// inner are the keys of a nested mapping.
	inner []providerKey
}

type keyShape int

const (
	aText keyShape = iota
	aSwitch
	aList
	aURL
	anHTTPSURL
	aSecret
	aTextMapping
	aNested
)

func need(name string, shape keyShape, inner ...providerKey) providerKey {
	return providerKey{name, shape, true, inner}
}

func may(name string, shape keyShape) providerKey { return providerKey{name: name, shape: shape} }

var (
	userFields = []providerKey{need("id", aList), may("email", aList), may("name", aList), may("preferredUsername", aList)}
	remoteKeys = []providerKey{need("url", aURL), may("ca", aText), may("certFile", aText), may("keyFile", aText)}
	clientKeys = []providerKey{need("clientID", aText), need("clientSecret", aSecret)}
	keysOfKind = map[string][]providerKey{
		allowAllKind: nil, denyAllKind: nil,
		htpasswdKind:                        {may("file", aText)},
		"BasicAuthPasswordIdentityProvider": remoteKeys,
		"KeystonePasswordIdentityProvider": slices.Concat(remoteKeys,
			[]providerKey{need("domainName", aText), may("useKeystoneIdentity", aSwitch)}),
		ldapKind: {
			need("url", aText), need("attributes", aNested, userFields...),
			may("insecure", aSwitch), may("ca", aText), may("bindDN", aText), may("bindPassword", aSecret),
		},
		requestHeaderKind: {
			need("headers", aList), may("challengeURL", aURL), may("loginURL", aURL), may("clientCA", aText),
			may("clientCommonNames", aList), may("emailHeaders", aList), may("nameHeaders", aList), may("preferredUsernameHeaders", aList),
		},
		openIDKind: slices.Concat(clientKeys, []providerKey{
			need("claims", aNested, userFields...),
			need("urls", aNested, need("authorize", anHTTPSURL), need("token", anHTTPSURL), may("userInfo", anHTTPSURL)),
			may("ca", aText), may("extraScopes", aList), may("extraAuthorizeParameters", aTextMapping),
		}),
		googleKind: slices.Concat(clientKeys, []providerKey{may("hostedDomain", aText)}),
		gitHubKind: slices.Concat(clientKeys,
			[]providerKey{may("organizations", aList), may("teams", aList), may("hostname", aText), may("ca", aText)}),
		"GitLabIdentityProvider": slices.Concat(clientKeys, []providerKey{need("url", anHTTPSURL), may("ca", aText), may("legacy", aSwitch)}),
	}
)

func readIdentityProviders(r *Reader, m *MasterSettings) {
	if m.NamesProviders = r.IsSet(providersVariable); !m.NamesProviders {
		m.IdentityProviders = builtInProvider("deny_all", denyAllKind)
	}
	for _, e := range r.Entries(providersVariable) {
		p := IdentityProvider{
			Name: e.Required("name"), Kind: e.Required("kind"),
			MappingMethod: e.Text("mappingMethod", e.Text("mapping_method", "claim")),
			Login:         e.Boolean("login", false), Challenge: e.Boolean("challenge", false),
		}
		if !slices.Contains([]string{"claim", "add", "generate", "lookup"}, p.MappingMethod) {
			e.Refuse("has an unknown mappingMethod", "use claim, add, generate or lookup")
		}
		if slices.ContainsFunc(m.IdentityProviders, func(other IdentityProvider) bool { return other.Name == p.Name }) {
			e.Refuse("repeats the name "+p.Name, "give each provider a unique name")
		}
		if strings.ContainsAny(p.Name, ":/%") || p.Name == "." || p.Name == ".." {
			e.Refuse("has a name with one of : / %", "rename it: the name becomes part of each identity")
		}
		if keys, known := keysOfKind[p.Kind]; known {
			p.Settings = readProviderKeys(e, keys)
			checkProvider(e, &p)
			placeProviderFiles(e, &p, m)
		} else if kinds := slices.Sorted(maps.Keys(keysOfKind)); p.Kind != "" {
			e.Refuse("is of kind "+p.Kind+", which 3.11 does not have", vars.DidYouMean(p.Kind, kinds, "use one of "+strings.Join(kinds, ", ")))
		}
		m.IdentityProviders = append(m.IdentityProviders, p)
	}
	for _, ca := range providerCAs {
		name := r.FirstSet(ca.variable, ca.variable+"_file")
		if r.IsSet(name) && r.Reliable(providersVariable) &&
			!slices.ContainsFunc(m.Files, func(f MasterFile) bool { return f.Content != nil && strings.HasSuffix(f.Path, ca.suffix) }) {
			r.Warn(name, "has no effect: no provider of kind "+ca.kind+" uses it", "")
		}
	}
}

// readProviderKeys takes each key in camelCase or snake_case, and refuses all
// others, as upstream does.
func readProviderKeys(e *vars.Entry, keys []providerKey) map[string]any {
	plain := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	settings, names := map[string]any{}, []string{}
	for _, key := range keys {
		names = append(names, key.name)
		given := false
		for _, spelled := range slices.Sorted(maps.Keys(e.Fields)) {
			if plain(spelled) != plain(key.name) {
				continue
			}
			e.Accept(spelled)
			if !vars.IsEmpty(e.Fields[spelled]) {
				given, settings[key.name] = true, readProviderValue(e, spelled, key)
			}
		}
		if key.required && !given {
			e.Refuse("has no "+key.name, "add it")
		}
	}
	for _, spelled := range slices.Sorted(maps.Keys(e.Fields)) {
		switch {
		case e.Accepted(spelled):
		case plain(spelled) == "filename":
			e.Refuse("has the key "+spelled+", which 3.11 no longer accepts", "remove it: the file is always "+pki.MasterDir+"/htpasswd")
		default:
			e.Refuse("has the unknown key "+spelled, vars.DidYouMean(spelled, names, "remove it"))
		}
	}
	return settings
}

func readProviderValue(e *vars.Entry, spelled string, key providerKey) any {
	switch key.shape {
	case aSwitch:
		return e.Boolean(spelled, false)
	case aList:
		return vars.Field(e, spelled, nil, func(value any) ([]string, bool) {
			_, isList := value.([]any)
			words, ok := vars.AsWords(value)
			return words, ok && isList
		}, "a list")
	case aTextMapping:
		return vars.Field(e, spelled, nil, vars.AsTextMapping, "a mapping of names to text")
	case aNested:
		fields := vars.Field(e, spelled, nil, vars.AsMapping, "a mapping")
		if fields == nil {
			return nil
		}
		return readProviderKeys(e.Reader.EntryOf(e.Variable, e.Label+", "+key.name+",", fields), key.inner)
	case aSecret:
		// The server also takes {'env': NAME}, {'file': PATH} and {'value': TEXT}.
		if source, ok := vars.AsTextMapping(e.Fields[spelled]); ok {
			e.Reader.AddSecret(source["value"])
			return source
		}
		e.Reader.AddSecret(e.Text(spelled, ""))
	case aURL, anHTTPSURL:
		parsed, err := url.Parse(e.Text(spelled, ""))
		if err != nil || parsed.Host == "" || parsed.Scheme != "https" && (key.shape == anHTTPSURL || parsed.Scheme != "http") {
			e.Refuse("has a "+spelled+" that is not an https URL", "correct it")
		}
	case aText:
	}
	return e.Text(spelled, "")
}

// checkProvider holds a provider to the rules by which the server would refuse to start.
func checkProvider(e *vars.Entry, p *IdentityProvider) {
	has := func(key string) bool {
		_, ok := p.Settings[key]
		return ok
	}
	rule := func(broken bool, what, fix string) {
		if broken {
			e.Refuse(what, fix)
		}
	}
	rule(has("certFile") != has("keyFile"), "has only one of certFile and keyFile", "give both")
	switch p.Kind {
	case htpasswdKind:
		const managed = "openshift_master_manage_htpasswd"
		rule(has("file") && (!e.Reader.IsSet(managed) || !e.Reader.Boolean(managed)), "has the key file, which 3.11 no longer accepts",
			"remove it: the file is always "+pki.MasterDir+"/htpasswd")
		p.Settings["file"] = pki.MasterDir + "/htpasswd"
	case ldapKind:
		address, _ := p.Settings["url"].(string)
		rule(has("url") && !isLDAPURL(address), "has a url that is not an LDAP URL",
			"write it as ldap://host/base?attribute?scope?(filter), with a scope of sub, one or base")
		rule(has("bindDN") != has("bindPassword"), "has only one of bindDN and bindPassword", "give both, or neither")
		insecure, _ := p.Settings["insecure"].(bool)
		rule(insecure && strings.HasPrefix(address, "ldaps:"), "is insecure and has an ldaps URL", "set insecure to false")
		rule(insecure && has("ca"), "is insecure and has a ca", "remove one of the two")
		p.Settings["insecure"] = insecure
	case requestHeaderKind:
		rule(p.Challenge && !has("challengeURL"), "has challenge and no challengeURL", "add it")
		rule(p.Login && !has("loginURL"), "has login and no loginURL", "add it")
	case gitHubKind, googleKind:
		rule(p.Challenge, "has challenge, which this kind of provider does not support", "set it to false")
		rule(has("organizations") && has("teams"), "has both organizations and teams", "keep one")
		teams, _ := p.Settings["teams"].([]string)
		rule(slices.ContainsFunc(teams, func(team string) bool { return strings.Count(team, "/") != 1 }),
			"has a team that is not organization/team", "correct it")
		hostname, _ := p.Settings["hostname"].(string)
		rule(has("hostname") && (!vars.DomainName.MatchString(hostname) || strings.HasSuffix("."+hostname, ".github.com")),
			"has a hostname that is not a GitHub Enterprise host", "remove or correct it")
		rule(has("ca") && !has("hostname"), "has a ca and no hostname", "remove the ca")
	}
}

// providerCAs are the CAs that the inventory can supply, as text or as a file.
var providerCAs = []struct{ kind, variable, key, suffix string }{
	{ldapKind, "openshift_master_ldap_ca", "ca", "_ldap_ca.crt"},
	{openIDKind, "openshift_master_openid_ca", "ca", "_openid_ca.crt"},
	{gitHubKind, "openshift_master_github_ca", "ca", "_github_ca.crt"},
	{requestHeaderKind, "openshift_master_request_header_ca", "clientCA", "_request_header_ca.crt"},
}

func placeProviderFiles(e *vars.Entry, p *IdentityProvider, m *MasterSettings) {
	r, supplied := e.Reader, ""
	for _, ca := range providerCAs {
		if ca.kind != p.Kind || p.Settings["insecure"] == true || p.Kind == gitHubKind && p.Settings["hostname"] == nil {
			continue
		}
		path := pki.MasterDir + "/" + p.Name + ca.suffix
		if variable, content := textOrFile(r, ca.variable); r.IsSet(variable) {
			parseCertificates(r, variable, content)
			m.Files = append(m.Files, MasterFile{Path: path, Mode: 0o600, Content: append([]byte{}, content...), Setting: r.Locate(variable)})
			p.Settings[ca.key], supplied = path, ca.key
		} else if p.Kind == requestHeaderKind || p.Settings[ca.key] != nil && p.Kind != gitHubKind {
			// Upstream names this file whatever the entry says. Without a client
			// CA, anyone could log in as anyone by sending the header.
			p.Settings[ca.key] = path
		}
	}
	for _, key := range []string{"ca", "clientCA", "certFile", "keyFile"} {
		if name, _ := p.Settings[key].(string); key != supplied {
			m.expectOnMaster(r, e.Variable, name)
		}
	}
	for _, key := range SecretProviderKeys {
		source, _ := p.Settings[key].(map[string]string)
		m.expectOnMaster(r, e.Variable, source["file"])
		m.expectOnMaster(r, e.Variable, source["keyFile"])
	}
}

// textOrFile reads a variable that holds a file's text, or else its twin that names the file.
func textOrFile(r *vars.Reader, name string) (variable string, content []byte) {
	if text := vars.Read(r, name, vars.AsText, "text"); text != "" {
		return name, []byte(text)
	}
	return name + "_file", r.File(name + "_file")
}

// isLDAPURL follows RFC 2255. Of the filter, only the brackets are checked.
func isLDAPURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "ldap" && parsed.Scheme != "ldaps" {
		return false
	}
	var attributes, scope, filter string
	parts := strings.Split(parsed.RawQuery, "?")
	for i, part := range []*string{&attributes, &scope, &filter}[:min(3, len(parts))] {
		if *part, err = url.QueryUnescape(parts[i]); err != nil {
			return false
		}
	}
	return len(parts) <= 4 && slices.Contains([]string{"", "sub", "one", "base"}, scope) &&
		(filter == "" || strings.HasPrefix(filter, "(") && strings.Count(filter, "(") == strings.Count(filter, ")"))
}
