package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// maxJumps stops a jump host that is configured to be reached through itself.
const maxJumps = 8

// endpoint is one sshd, a host's or a jump host's, with every setting decided.
type endpoint struct {
	name     string // for notices
	alias    string // what the SSH configuration was searched for
	isJump   bool
	hostname string
	port     int
	network  string
	timeout  time.Duration

	jump         *endpoint
	proxyCommand string

	user             string
	password         string
	methods          []string
	identityFiles    []string // named for this host
	fallbackFiles    []string // tried last, if they exist
	certificateFiles []string
	identitiesOnly   bool
	agentSocket      string

	hostKeyPolicy    hostKeyPolicy
	hostKeyAlias     string
	userKnownHosts   []string
	globalKnownHosts []string
	hashKnownHosts   bool
	keyOnly          bool // the connection ends once the host key has been seen
}

func (e *endpoint) address() string { return net.JoinHostPort(e.hostname, strconv.Itoa(e.port)) }

// route is the same for endpoints that can share a connection.
func (e *endpoint) route() string {
	route := fmt.Sprintf("%s@%s %q", e.user, e.address(), e.proxyCommand)
	if e.jump != nil {
		return e.jump.route() + " > " + route
	}
	return route
}

// gateway names the first machine that a handshake with e passes through.
func (e *endpoint) gateway() string {
	switch {
	case e.jump != nil:
		return e.jump.gateway()
	case e.proxyCommand != "":
		return "ProxyCommand" // where it leads is unknown, and is usually one bastion
	}
	return e.address()
}

// fix returns advice about inventory variables, unless they have no say over this endpoint.
func (e *endpoint) fix(advice string) string {
	if e.isJump {
		return fmt.Sprintf("Check that \"ssh %s\" works: a jump host takes its User, Port and IdentityFile from ProxyJump and ~/.ssh/config.",
			e.alias)
	}
	return advice
}

// resolver turns a Target into a chain of endpoints.
type resolver struct {
	dialer     *Dialer
	configFile string
	targetKeys []string // offered to jump hosts too, after their own
}

// resolve ranks the sources as Ansible does: the inventory's own variables, then the SSH
// arguments, then the configuration files.
func (d *Dialer) resolve(ctx context.Context, t Target) (*endpoint, error) {
	defaults, err := parseSSHArguments(t.DefaultSSHArgs)
	if err != nil {
		return nil, err
	}
	args, err := parseSSHArguments(t.SSHArgs)
	if err != nil {
		return nil, err
	}
	given := settings{}
	give := func(keyword, value string) { given.add(setting{keyword, quote(value), "the inventory"}) }
	if t.Port != 0 {
		give("Port", strconv.Itoa(t.Port))
	}
	if t.User != "" {
		give("User", t.User)
	}
	if t.KeyFile != "" {
		give("IdentityFile", strings.ReplaceAll(t.KeyFile, "%", "%%"))
	}
	if t.SkipHostKeyCheck {
		give("StrictHostKeyChecking", "no")
	}
	acceptNew := t.AcceptNewHostKeys
	for _, s := range defaults.settings {
		alone := settings{s.key(): {s}}
		switch {
		case alone.is(strictness, checkingOff...):
			acceptNew = true
		case alone.is("userknownhostsfile", os.DevNull, "none"):
			// Without a record, a changed key would pass for a new one.
		default:
			given.add(s)
		}
	}
	for _, s := range args.settings {
		given.add(s)
	}
	r := &resolver{dialer: d, configFile: cmp.Or(args.configFile, defaults.configFile)}
	e, err := r.endpoint(ctx, t.Address, given, 0)
	if err != nil {
		return nil, err
	}
	e.name, e.password = t.Name, t.Password
	if acceptNew && e.hostKeyPolicy == askAboutNewKeys {
		e.hostKeyPolicy = acceptNewKeys
	}
	// A jump host without a policy of its own would otherwise stop a run that is meant to ask nothing.
	for jump := e.jump; jump != nil; jump = jump.jump {
		if jump.hostKeyPolicy == askAboutNewKeys && (e.hostKeyPolicy == acceptNewKeys || e.hostKeyPolicy == acceptAnyKey) {
			jump.hostKeyPolicy = acceptNewKeys
		}
	}
	return e, nil
}

func (r *resolver) endpoint(ctx context.Context, alias string, all settings, depth int) (*endpoint, error) {
	config := &configReader{alias: alias, settings: all}
	if err := config.read(ctx, r.configFile, r.dialer.system.sshConfig); err != nil {
		return nil, err
	}
	for _, key := range weightyOptions {
		if s, set := all.first(key); set && !all.is(key, switchedOff...) {
			return nil, s.unsupported()
		}
	}
	v := &values{settings: all, tokens: config.tokens()}
	e := &endpoint{name: alias, alias: alias, isJump: depth > 0}
	v.setAddress(e, cmp.Or(r.dialer.options.Timeout, defaultTimeout))
	v.setCredentials(e)
	v.setHostKeys(e, r.dialer.system.globalKnownHosts)
	if v.err != nil {
		return nil, v.err
	}
	if depth == 0 {
		r.targetKeys = e.identityFiles
	} else if !e.identitiesOnly {
		e.fallbackFiles = slices.Concat(r.targetKeys, e.fallbackFiles)
	}

	if s, set := all.first("proxyjump"); set && !all.is("proxyjump", "none") {
		var err error
		if e.jump, err = r.lastJump(ctx, s, v.tokens, depth); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// lastJump resolves the last host of a ProxyJump, with the hosts before it as its own ProxyJump.
func (r *resolver) lastJump(ctx context.Context, s setting, t tokens, depth int) (*endpoint, error) {
	if depth == maxJumps {
		return nil, s.invalid(errors.New("the jump hosts form a loop"))
	}
	words, err := s.words()
	if err != nil {
		return nil, err
	}
	hop, err := t.expandCommand(words[0])
	if err != nil {
		return nil, s.invalid(err)
	}
	given := settings{}
	if comma := strings.LastIndex(hop, ","); comma >= 0 {
		given.add(setting{s.keyword, quote(strings.ReplaceAll(hop[:comma], "%", "%%")), s.origin})
		hop = hop[comma+1:]
	}
	hop = strings.TrimPrefix(hop, "ssh://")
	if at := strings.LastIndex(hop, "@"); at >= 0 {
		given.add(setting{"User", quote(hop[:at]), s.origin})
		hop = hop[at+1:]
	}
	if host, port, err := net.SplitHostPort(hop); err == nil {
		given.add(setting{"Port", quote(port), s.origin})
		hop = host
	}
	if hop = strings.Trim(hop, "[]"); hop == "" {
		return nil, s.invalid(errors.New("a jump host has no name"))
	}
	return r.endpoint(ctx, hop, given, depth+1)
}

// values gives settings their types, keeping the first error.
type values struct {
	settings
	tokens tokens
	err    error
}

func (v *values) reject(key, expected string) {
	s, _ := v.first(key)
	v.err = cmp.Or(v.err, s.invalid(fmt.Errorf("%q is not %s", v.word(key), expected)))
}

func (v *values) flag(key string, otherwise bool) bool {
	switch {
	case v.is(key, "yes", "true"):
		return true
	case v.is(key, "no", "false"):
		return false
	case v.word(key) != "":
		v.reject(key, "yes or no")
	}
	return otherwise
}

func (v *values) paths(from ...setting) []string {
	var paths []string
	for _, s := range from {
		words, err := s.words()
		v.err = cmp.Or(v.err, err)
		for _, word := range words {
			if path, err := v.tokens.expandPath(word); err != nil {
				v.err = cmp.Or(v.err, s.invalid(err))
			} else if word != "none" && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (v *values) pathsOr(key string, otherwise ...string) []string {
	if s, set := v.first(key); set {
		return v.paths(s)
	}
	return otherwise
}

func (v *values) setAddress(e *endpoint, timeout time.Duration) {
	e.hostname = strings.Trim(v.tokens.hostname, "[]")
	// These characters would also make a pattern, or a second entry, of a line in known_hosts.
	if e.hostname == "" || strings.ContainsAny(e.hostname, "*?!,|") || strings.ContainsFunc(e.hostname, unicode.IsSpace) {
		v.err = unreachable(e.fix("Check ansible_host."), "%q is not a host name or address", e.hostname)
	}
	var err error
	if e.port, err = strconv.Atoi(v.tokens.port); err != nil || e.port < 1 || e.port > 65535 {
		v.reject("port", "a port number")
	}
	e.network = cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[v.word("addressfamily")], "tcp")

	e.timeout = timeout
	if text := v.word("connecttimeout"); text != "" && text != "none" {
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		if limit, err := time.ParseDuration(text); err != nil || limit < 0 {
			v.reject("connecttimeout", "a number of seconds")
		} else if limit > 0 {
			e.timeout = limit
		}
	}
	if s, set := v.first("proxycommand"); set && !strings.EqualFold(s.text, "none") {
		if e.proxyCommand, err = v.tokens.expandCommand(s.text); err != nil {
			v.err = cmp.Or(v.err, s.invalid(err))
		}
	}
}

func (v *values) setCredentials(e *endpoint) {
	e.user = v.tokens.user
	e.identitiesOnly = v.flag("identitiesonly", false)
	e.identityFiles = v.paths(v.settings["identityfile"]...)
	e.certificateFiles = v.paths(v.settings["certificatefile"]...)
	if v.settings["identityfile"] == nil {
		for _, kind := range []string{"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"} {
			e.fallbackFiles = append(e.fallbackFiles, expandHome("~/.ssh/id_"+kind))
		}
	}

	switch socket := v.word("identityagent"); {
	case socket == "" || socket == "SSH_AUTH_SOCK":
		e.agentSocket = os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${"):
		e.agentSocket = os.Getenv(socket[1:])
	default:
		e.agentSocket = cmp.Or(v.pathsOr("identityagent")...)
	}

	preferred := v.word("preferredauthentications")
	for method, key := range map[string]string{
		byKey: "pubkeyauthentication", byPassword: "passwordauthentication", byDialogue: "kbdinteractiveauthentication",
	} {
		if !v.is(key, switchedOff...) && (preferred == "" || slices.Contains(strings.Split(preferred, ","), method)) {
			e.methods = append(e.methods, method)
		}
	}
}

const strictness = "stricthostkeychecking"

var checkingOff = []string{"no", "off", "false"}

func (v *values) setHostKeys(e *endpoint, globalFiles []string) {
	switch {
	case v.is(strictness, "yes", "true"):
		e.hostKeyPolicy = acceptKnownKeys
	case v.is(strictness, checkingOff...):
		e.hostKeyPolicy = acceptAnyKey
	case v.is(strictness, "accept-new"):
		e.hostKeyPolicy = acceptNewKeys
	case !v.is(strictness, "", "ask"):
		v.reject(strictness, "yes, no, ask or accept-new")
	}
	e.hostKeyAlias = strings.ToLower(v.tokens.hostKeyAlias)
	e.hashKnownHosts = v.flag("hashknownhosts", false)
	e.userKnownHosts = v.pathsOr("userknownhostsfile", expandHome("~/.ssh/known_hosts"), expandHome("~/.ssh/known_hosts2"))
	e.globalKnownHosts = v.pathsOr("globalknownhostsfile", globalFiles...)
}
