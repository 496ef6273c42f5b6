package inventory

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Config holds the settings of ansible.cfg and ANSIBLE_* that affect inventory
// and connection. A zero field is not set. Those that only [Load] acts on, such
// as hash_behaviour and vault_password_file, are kept out of sight.
type Config struct {
	// Path is the ansible.cfg that was read, or "" if none was found.
	Path string
	// Inventory is read when [Options.Sources] is empty. If no setting names
	// one, it is /etc/ansible/hosts where that exists.
	Inventory []string

	// RemoteUser and PrivateKeyFile are what to log in with.
	RemoteUser, PrivateKeyFile string
	// SSHArgs is ssh_args, ssh_common_args and ssh_extra_args, joined.
	SSHArgs string
	// RemotePort is SSH's port, and Forks the number of hosts served at once.
	RemotePort, Forks int
	// Timeout bounds the making of a connection.
	Timeout time.Duration
	// Transport names a connection plugin, such as "ssh" or "local".
	Transport string
	// SkipHostKeyCheck is set where host_key_checking is off.
	SkipHostKeyCheck bool

	// Become says whether to change user after logging in.
	Become bool
	// BecomeMethod and BecomeUser say how, and to whom.
	BecomeMethod, BecomeUser string

	// AskPass, AskBecomePass and AskVaultPass tell the caller what to prompt for.
	AskPass, AskBecomePass, AskVaultPass bool

	vaultPasswordFiles []string
	ignoredSuffixes    []string // nil for the default, as is varsExtensions
	ignoredPatterns    []*regexp.Regexp
	varsExtensions     []string
	mergeMappings      bool
	ignoreUnmatched    bool
	renameGroups       bool
	// refuseJinja is the problem with a setting under which Jinja would mean something else.
	refuseJinja error
	warnings    []*Error
}

const systemDirectory = "/etc/ansible"

// LoadConfig reads the first there is of $ANSIBLE_CONFIG, ./ansible.cfg (unless
// anyone may write to the directory), ~/.ansible.cfg and
// /etc/ansible/ansible.cfg, and then the ANSIBLE_* variables over it. Its
// warnings come out of [Inventory.Warnings].
func LoadConfig() (*Config, error) {
	s := &settings{}
	if s.path = s.findFile(); s.path != "" {
		s.readFile()
	}
	c := &Config{Path: s.path}
	c.readConnection(s)
	c.readInventory(s)
	c.readVault(s)
	c.warnings = s.warnings
	if err := s.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) readConnection(s *settings) {
	c.RemoteUser = s.get("defaults.remote_user", "ANSIBLE_REMOTE_USER").text
	c.PrivateKeyFile = s.get("defaults.private_key_file", "ANSIBLE_PRIVATE_KEY_FILE").path()
	c.RemotePort = s.number("defaults.remote_port", "ANSIBLE_REMOTE_PORT")
	c.Forks = s.number("defaults.forks", "ANSIBLE_FORKS")
	c.Timeout = time.Second * time.Duration(s.number("defaults.timeout", "ssh_connection.timeout", "ANSIBLE_TIMEOUT", "ANSIBLE_SSH_TIMEOUT"))
	c.Transport = s.get("defaults.transport", "ANSIBLE_TRANSPORT").text
	c.SkipHostKeyCheck = !s.boolean(true, "defaults.host_key_checking", "ssh_connection.host_key_checking",
		"ANSIBLE_HOST_KEY_CHECKING", "ANSIBLE_SSH_HOST_KEY_CHECKING")
	var arguments []string
	for _, key := range []string{"ssh_args", "ssh_common_args", "ssh_extra_args"} {
		if text := s.get("ssh_connection."+key, "ANSIBLE_"+strings.ToUpper(key)).text; text != "" {
			arguments = append(arguments, strings.ReplaceAll(text, "\n", " "))
		}
	}
	c.SSHArgs = strings.Join(arguments, " ")
	c.AskPass = s.boolean(false, "defaults.ask_pass", "ANSIBLE_ASK_PASS")
	c.Become = s.boolean(false, "privilege_escalation.become", "ANSIBLE_BECOME")
	c.BecomeMethod = s.get("privilege_escalation.become_method", "ANSIBLE_BECOME_METHOD").text
	c.BecomeUser = s.get("privilege_escalation.become_user", "ANSIBLE_BECOME_USER").text
	c.AskBecomePass = s.boolean(false, "privilege_escalation.become_ask_pass", "ANSIBLE_BECOME_ASK_PASS")
	for _, places := range settingsWithoutEffect {
		if found := s.get(places...); found.text != "" {
			s.warnAt(found.at, "%s has no effect here; remove it, or check that the hosts can be reached without it", found.name)
		}
	}
}

// settingsWithoutEffect change how Ansible logs in, and have no field in Config.
var settingsWithoutEffect = [][]string{
	{"ssh_connection.ssh_executable", "ANSIBLE_SSH_EXECUTABLE"},
	{"defaults.connection_password_file", "ANSIBLE_CONNECTION_PASSWORD_FILE"},
	{"defaults.become_password_file", "ANSIBLE_BECOME_PASSWORD_FILE"},
	{"privilege_escalation.become_exe", "ANSIBLE_BECOME_EXE"},
	{"privilege_escalation.become_flags", "ANSIBLE_BECOME_FLAGS"},
}

var defaultPrecedence = []string{
	"all_inventory", "groups_inventory", "all_plugins_inventory", "all_plugins_play", "groups_plugins_inventory", "groups_plugins_play",
}

func (c *Config) readInventory(s *settings) {
	sources := s.get("defaults.inventory", "ANSIBLE_INVENTORY")
	for _, source := range sources.list() {
		c.Inventory = append(c.Inventory, expandPath(source, sources.directory))
	}
	if fallback := filepath.Join(systemDirectory, "hosts"); c.Inventory == nil && exists(fallback) {
		c.Inventory = []string{fallback}
	}
	c.ignoredSuffixes = s.get("defaults.inventory_ignore_extensions", "inventory.ignore_extensions", "ANSIBLE_INVENTORY_IGNORE").list()
	patterns := s.get("defaults.inventory_ignore_patterns", "inventory.ignore_patterns", "ANSIBLE_INVENTORY_IGNORE_REGEX")
	for _, source := range patterns.list() {
		if pattern, err := regexp.Compile(source); err == nil {
			c.ignoredPatterns = append(c.ignoredPatterns, pattern)
		} else {
			s.reportAt(patterns.at, "%s holds a regular expression that is not valid or not supported; simplify it", patterns.name)
		}
	}
	c.varsExtensions = s.get("defaults.yaml_valid_extensions", "ANSIBLE_YAML_FILENAME_EXT").list()
	c.mergeMappings = s.choice([]string{"replace", "merge"}, "defaults.hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR") == "merge"
	c.ignoreUnmatched = s.get("inventory.host_pattern_mismatch", "ANSIBLE_HOST_PATTERN_MISMATCH").text == "ignore"
	c.renameGroups = slices.Contains([]string{"always", "silently"},
		s.get("defaults.force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS").text)

	if order := s.get("defaults.precedence", "ANSIBLE_PRECEDENCE"); order.text != "" && !slices.Equal(order.list(), defaultPrecedence) {
		s.reportAt(order.at, "%s changes which variable wins, which is not supported; remove it", order.name)
	}
	plugins := s.get("defaults.vars_plugins_enabled", "ANSIBLE_VARS_ENABLED")
	if names := plugins.list(); names != nil && (len(names) != 1 || strings.TrimPrefix(names[0], "ansible.builtin.") != "host_group_vars") {
		s.reportAt(plugins.at, "%s changes where variables come from, but only host_group_vars is supported; list only that plugin", plugins.name)
	}
	if native := []string{"defaults.jinja2_native", "ANSIBLE_JINJA2_NATIVE"}; s.boolean(false, native...) {
		c.refuseJinja = errors.New("holds Jinja while jinja2_native is on (" + s.get(native...).at.String() +
			"), which is not supported; set ANSIBLE_JINJA2_NATIVE=false")
	}
}

func (c *Config) readVault(s *settings) {
	c.AskVaultPass = s.boolean(false, "defaults.ask_vault_pass", "ANSIBLE_ASK_VAULT_PASS")
	c.vaultPasswordFiles = s.get("defaults.vault_identity_list", "ANSIBLE_VAULT_IDENTITY_LIST").list()
	if path := s.get("defaults.vault_password_file", "ANSIBLE_VAULT_PASSWORD_FILE").path(); path != "" {
		c.vaultPasswordFiles = append(c.vaultPasswordFiles, path)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
