package cluster

import (
	"maps"
	"math"
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// OAuthSettings configure logins, apart from the identity providers.
type OAuthSettings struct {
	GrantMethod string
	// Templates are paths on the masters, by page.
	Templates                   map[string]string
	AlwaysShowProviderSelection bool

	SessionName       string
	SessionMaxSeconds int
	// SessionKeys is empty when they are to be generated.
	SessionKeys []SessionKey

	AccessTokenMaxSeconds, AuthorizeTokenMaxSeconds int
}

// SessionKey signs and encrypts session cookies.
type SessionKey struct{ Authentication, Encryption string }

func readOAuth(r *Reader, m *MasterSettings) {
	m.OAuth = OAuthSettings{
		GrantMethod:                 r.OneOf("openshift_master_oauth_grant_method", "auto", "prompt", "deny"),
		AlwaysShowProviderSelection: r.Boolean("openshift_master_oauth_always_show_provider_selection"),
		SessionName:                 r.Matching("openshift_master_session_name", plainWord, "a cookie's name"),
		SessionMaxSeconds:           r.Integer("openshift_master_session_max_seconds", 1, math.MaxInt32),
		SessionKeys:                 readSessionKeys(r),
		AccessTokenMaxSeconds:       r.Integer("openshift_master_access_token_max_seconds", 0, math.MaxInt32),
		AuthorizeTokenMaxSeconds:    r.Integer("openshift_master_auth_token_max_seconds", 0, math.MaxInt32),
	}
	name := r.FirstSet("openshift_master_oauth_templates", "openshift_master_oauth_template")
	if name == "openshift_master_oauth_templates" {
		m.OAuth.Templates = vars.Read(r.Reader, name, vars.AsTextMapping, "a mapping of pages to files")
	} else if login := r.Text(name); login != "" && login != "False" {
		m.OAuth.Templates = map[string]string{"login": login}
	}
	pages := []string{"login", "providerSelection", "error"}
	for _, page := range slices.Sorted(maps.Keys(m.OAuth.Templates)) {
		if !slices.Contains(pages, page) {
			r.Refuse(name, "has the unknown page "+page, vars.DidYouMean(page, pages, "use login, providerSelection or error"))
		}
		m.expectOnMaster(r.Reader, name, m.OAuth.Templates[page])
	}
}

func readSessionKeys(r *Reader) []SessionKey {
	const authName, encryptionName = "openshift_master_session_auth_secrets", "openshift_master_session_encryption_secrets"
	authentication := vars.Read(r.Reader, authName, vars.AsTexts, "a list")
	encryption := vars.Read(r.Reader, encryptionName, vars.AsTexts, "a list")
	for _, secret := range slices.Concat(authentication, encryption) {
		r.AddSecret(secret)
	}
	if len(authentication) != len(encryption) {
		if r.Reliable(authName, encryptionName) {
			r.Refuse(r.FirstSet(authName, encryptionName), "does not match its counterpart: "+authName+" and "+encryptionName+" differ in length",
				"give both the same number of secrets")
		}
		return nil
	}
	var keys []SessionKey
	for i := range authentication {
		if len(authentication[i]) < 32 {
			r.Refuse(authName, "has a secret of fewer than 32 characters", "lengthen it")
		}
		if !slices.Contains([]int{16, 24, 32}, len(encryption[i])) {
			r.Refuse(encryptionName, "has a secret that is not 16, 24 or 32 characters long", "correct it")
		}
		keys = append(keys, SessionKey{authentication[i], encryption[i]})
	}
	return keys
}
