package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// enterAlone also hides the settings of whoever runs the tests.
func (f files) enterAlone(t *testing.T) (home string) {
	t.Helper()
	f.enter(t)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ANSIBLE_") {
			t.Setenv(name, "")
		}
	}
	home, _ = filepath.Abs("home")
	t.Setenv("HOME", home)
	return home
}

func mustLoadConfig(t *testing.T) *Config {
	t.Helper()
	config, err := LoadConfig()
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func warningsOf(inv *Inventory) error {
	var all []error
	for _, warning := range inv.Warnings() {
		all = append(all, warning)
	}
	return errors.Join(all...)
}

func TestConfigIsReadWithTheEnvironmentOverIt(t *testing.T) {
	home := files{"site/ansible.cfg": `# note
[defaults]
Inventory = hosts, $HOME/more
remote_user: "cloud" ; note
private_key_file = ~/key
forks = 20
timeout = 30
host_key_checking = False
[ssh_connection]
timeout = 10
ssh_args = -o A=1
   -o B=%h
[privilege_escalation]
become = yes
become_user = admin
`}.enterAlone(t)
	t.Setenv("ANSIBLE_CONFIG", "site")
	t.Setenv("ANSIBLE_FORKS", "7")
	t.Setenv("ANSIBLE_SSH_EXTRA_ARGS", "-4")
	want := &Config{
		Path: "site/ansible.cfg", Inventory: []string{"site/hosts", home + "/more"}, RemoteUser: "cloud", PrivateKeyFile: home + "/key",
		Forks: 7, Timeout: 10 * time.Second, SkipHostKeyCheck: true, SSHArgs: "-o A=1 -o B=%h -4", Become: true, BecomeUser: "admin",
	}
	if diff := cmp.Diff(want, mustLoadConfig(t), cmpopts.IgnoreUnexported(Config{})); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestConfigInAWorldWritableDirectoryIsPassedOver(t *testing.T) {
	home := files{"ansible.cfg": "", "home/.ansible.cfg": ""}.enterAlone(t)
	equal(t, "path", mustLoadConfig(t).Path, "ansible.cfg")
	if err := os.Chmod(".", 0o777); err != nil {
		t.Fatal(err)
	}
	config := mustLoadConfig(t)
	equal(t, "path", config.Path, home+"/.ansible.cfg")
	checkRefusal(t, warningsOf(files{"hosts": "h"}.load(t, Options{Config: config})), "ansible.cfg: the file is ignored")
}

func TestBadConfigIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"forks = 1":                                                "1: the line is not key = value",
		"[defaults]\nhunter2":                                      "2: the line is not key = value",
		"[defaults]\nforks = 5 # hunter2":                          "2: forks is not a whole number",
		"[defaults]\nforks = 5\nforks = 6":                         `3: "forks" is already set on line 2`,
		"[defaults]\nhash_behaviour = deep":                        "2: hash_behaviour is not understood",
		"[defaults]\nprecedence = all_groups":                      "2: precedence changes which variable wins",
		"[inventory]\nignore_patterns = (":                         "2: ignore_patterns holds a regular expression",
		"[defaults]\nvars_plugins_enabled = host_group_vars, sops": "2: vars_plugins_enabled changes where variables come from",
	} {
		t.Run(want, func(t *testing.T) {
			files{"ansible.cfg": text}.enterAlone(t)
			_, err := LoadConfig()
			checkRefusal(t, err, "ansible.cfg:"+want)
		})
	}
}

func TestConfigGovernsLoading(t *testing.T) {
	files{
		"ansible.cfg": `[defaults]
inventory = prod
inventory_ignore_extensions = secrets.py, .crt
inventory_ignore_patterns = ^old
hash_behaviour = merge
vault_password_file = pass
[inventory]
host_pattern_mismatch = ignore`,
		"pass":           "fake-pass",
		"prod/hosts.ini": "[g]\nh m=\"{'b': {'d': 2}, 'e': [2]}\"\n[g:vars]\nm={'a': 1, 'b': {'c': 1}, 'e': [1]}",
		"prod/ca.crt":    "not an inventory", "prod/older": "not an inventory",
		"prod/group_vars/g/1": readTestdata(t, "variables.vault"),
		"prod/group_vars/g/2": "users: {bob: 1}",
	}.enterAlone(t)
	inv, err := Load(Options{Config: mustLoadConfig(t)})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "m", lookup(t, inv, "h", "m"), any(object{"a": 1, "b": object{"c": 1, "d": 2}, "e": list{2}}))
	equal(t, "users", lookup(t, inv, "h", "users"), any(object{"ann": list{"hunter4", 12345, true}, "bob": 1}))
	equal(t, "secrets", inv.Secrets(), []string{"12345", "hunter4"})
	selected, _ := inv.Select("g:absent")
	equal(t, "selected", selected, []string{"h"})
}

func TestSettingsThatWouldChangeTheMeaningAreRefusedWhereTheyMatter(t *testing.T) {
	files{"ansible.cfg": "[defaults]\njinja2_native = true\nforce_valid_group_names = always"}.enterAlone(t)
	options := Options{Config: mustLoadConfig(t)}
	inv := files{"hosts": "h a=1 b={{a}}"}.load(t, options)
	equal(t, "a", lookup(t, inv, "h", "a"), 1)
	checkRefusal(t, lookupError(t, inv, "h", "b"), "hosts:1: b holds Jinja while jinja2_native is on (ansible.cfg:2)")
	_, err := files{"hosts": "[a-b]"}.try(t, options)
	checkRefusal(t, err, "hosts:1: force_valid_group_names would rename")
}

func TestALoginSettingWithoutEffectIsWarnedOf(t *testing.T) {
	files{"ansible.cfg": "[defaults]\nvars_plugins_enabled = host_group_vars\n[privilege_escalation]\nbecome_exe = dzdo"}.enterAlone(t)
	warnings := files{"hosts": "h"}.load(t, Options{Config: mustLoadConfig(t)}).Warnings()
	if len(warnings) != 1 {
		t.Fatalf("got %v, want one warning", warnings)
	}
	checkRefusal(t, warnings[0], "ansible.cfg:4: become_exe has no effect")
}
