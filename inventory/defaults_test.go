package inventory

import (
	"errors"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

func TestDefaultsAreForJinjaAlone(t *testing.T) {
	inv := files{"hosts": `h own=2
[all:vars]
both={{ own }} {{ usual | default(9) }} {{ tool.base }}
elsewhere={{ hostvars.h.usual | default(9) }} {{ hostvars.h.tool.base }}
late={{ tool.address }}
lacking={{ tool.other | default(1) }}
`}.load(t, Options{}).WithDefaults(Defaults{
		OfRoles: map[string]string{"own": "1", "usual": "1"},
		Facts:   map[string]string{"tool.base": `"/etc/{{ own }}"`, "tool.address": `"{{ ansible_fqdn }}"`},
	})
	equal(t, "both", lookup(t, inv, "h", "both"), any("2 1 /etc/2"))
	equal(t, "elsewhere", lookup(t, inv, "h", "elsewhere"), any("9 /etc/2"))
	if _, found, _ := inv.Host("h").Lookup("usual"); found {
		t.Error("a default counts as set")
	}
	if _, _, err := inv.Host("h").Lookup("late"); !errors.Is(err, ErrNeedsFacts) {
		t.Errorf("late: %v", err)
	}
	if value, _, err := inv.Host("h").Lookup("lacking"); err == nil {
		t.Errorf("a fact that the playbook may have gives %v", value)
	}
}

// The hashes with a salt are those of `openssl passwd`.
func TestPasswordHashes(t *testing.T) {
	hosts := files{"hosts": `h[1:2]
[all:vars]
sha256={{ 'open' | password_hash('sha256', 'pepper') }}
sha512={{ 'open' | password_hash(salt='pepper') }}
apache={{ 'open' | password_hash('apr_md5_crypt', 'pepper') }}
sha1={{ 'open' | password_hash('ldap_sha1') }}
id={{ 'open' | to_uuid }}
two=["{{ 'open' | password_hash('bcrypt', rounds=4) }}", "{{ 'open' | password_hash('bcrypt', rounds=4) }}"]
`}
	inv := hosts.load(t, Options{})
	for name, want := range map[string]string{
		"sha256": "$5$pepper$xUUTmHsASXCQZ6lhdEsljh5v3np.lnRCiJTPDBT3/R3",
		"sha512": "$6$pepper$QPsZeItLeH4ZXEtvpi48W/xDUih8HXbwqTPX/qOMRW7nGPBauT4TPSB35eFVpyEnKtXYymL1U07.xZpZdcKT5.",
		"apache": "$apr1$pepper$wmpm78fnewS1/LDiO4xmP1",
		"sha1":   "{SHA}X8fji//gDKRq3YkUVGSi6vdZ1cI=",
		"id":     "d1bfd1c1-0333-5bd1-b14f-e4745662a21c",
	} {
		equal(t, name, lookup(t, inv, "h1", name), any(want))
	}
	two, _ := lookup(t, inv, "h1", "two").([]any)
	if hash, _ := two[0].(string); two[0] == two[1] || bcrypt.CompareHashAndPassword([]byte(hash), []byte("open")) != nil {
		t.Errorf("got %v", two)
	}
	equal(t, "on another host, in another run", lookup(t, hosts.load(t, Options{}), "h2", "two"), any(two))
}
