package cluster

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// MountsSetting names the variable behind HostSpec.Mounts, for messages.
const MountsSetting = "container_runtime_extra_storage"

// Mount is a further file system on a node, on a disk of its own.
type Mount struct {
	Device, Path, FileSystem, Options string
	FormatOptions                     []string
	// Force lets another file system on the disk go.
	Force bool
}

var (
	mountOptions = regexp.MustCompile(`^[-\w.,=:/"]+$`)
	fileSystem   = regexp.MustCompile(`^(xfs|ext[234]|btrfs)$`)
)

func readMounts(r *Reader) (mounts []Mount) {
	for _, e := range r.Entries(MountsSetting) {
		m := Mount{
			Device: e.Required("device"), Path: e.Required("path"), FileSystem: e.Required("filesystem"), Options: e.Text("options", "defaults"),
			FormatOptions: strings.Fields(e.Text("mkfs_opts", "")), Force: e.Boolean("force", false),
		}
		e.Finish()
		switch {
		case m.Device == "" || m.Path == "" || m.FileSystem == "":
		case !devicePath.MatchString(m.Device) || !vars.AbsolutePath.MatchString(m.Path) || !mountOptions.MatchString(m.Options):
			e.Refuse("has a device, path or options that are not valid in /etc/fstab", "write them like /dev/vdc, /var/lib/origin and gquota")
		case !fileSystem.MatchString(m.FileSystem):
			e.Refuse("has a filesystem that is not xfs, ext2, ext3, ext4 or btrfs", "correct it")
		case m.Device == r.Text(DockerDeviceSetting) || slices.ContainsFunc(mounts, func(other Mount) bool {
			return other.Device == m.Device || other.Path == path.Clean(m.Path)
		}):
			e.Refuse("has a device or a path that is already in use", "give each file system its own device and path")
		default:
			m.Path = path.Clean(m.Path)
			mounts = append(mounts, m)
		}
	}
	// A directory's file system must be there before one that is mounted within it.
	slices.SortFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
	return mounts
}

// LogRotation is one file in /etc/logrotate.d.
type LogRotation struct {
	Name          string
	Logs, Options []string
	// Scripts are shell text, by the moment at which logrotate runs them.
	Scripts []Label
}

var (
	rotationMoments = []string{"firstaction", "prerotate", "postrotate", "preremove", "lastaction"}
	// Any other line would begin a section of its own, as would what follows an endscript.
	logPaths  = regexp.MustCompile(`^(\s*["']?~?/[^{}\r\n]*\r?(\n|$))+\s*$`)
	scriptEnd = regexp.MustCompile(`(?m)^\s*endscript`)
)

func readLogRotations(r *Reader) (all []LogRotation) {
	for _, e := range r.Entries("logrotate_scripts") {
		logs := vars.Field(e, "path", "", vars.AsText, "text")
		rotation := LogRotation{Name: e.Required("name"), Options: vars.Field(e, "options", nil, vars.AsTexts, "a list of lines")}
		rotation.Logs = strings.Split(strings.TrimSpace(logs), "\n")
		scripts := vars.Field(e, "scripts", nil, vars.AsMapping, "a mapping")
		for _, moment := range slices.Sorted(maps.Keys(scripts)) {
			script, isText := scripts[moment].(string)
			if !isText || !slices.Contains(rotationMoments, moment) || scriptEnd.MatchString(script) {
				e.Refuse("has a script that logrotate would not run", "give text under one of "+strings.Join(rotationMoments, ", "))
			}
			rotation.Scripts = append(rotation.Scripts, Label{moment, script})
		}
		e.Finish()
		switch {
		case rotation.Name == "":
		case !packageName.MatchString(rotation.Name) || slices.ContainsFunc(all, func(o LogRotation) bool { return o.Name == rotation.Name }):
			e.Refuse("needs a unique name that is valid as a file name", "use letters, digits, dots and dashes")
		case !logPaths.MatchString(logs):
			e.Refuse("needs a path in which every line is a log file path", "write it like /var/log/messages")
		default:
			all = append(all, rotation)
		}
	}
	return all
}

var environmentName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func readNodeEnvironment(r *Reader) []Label {
	const name = "openshift_node_env_vars"
	environment := r.Pairs(name)
	for _, variable := range environment {
		r.KeepSecretNamed(variable.Key, variable.Value)
		switch {
		case !environmentName.MatchString(variable.Key):
			r.Refuse(name, "has a key that is not a valid environment variable name", "use letters, digits and underscores")
		case variable.Key == "BOOTSTRAP_CONFIG_NAME":
			r.Refuse(name, "sets BOOTSTRAP_CONFIG_NAME, which is the node's group", "use "+groupVariable)
		}
	}
	return environment
}

// EtcdOptions are a member's optional settings. LogLevels and CipherSuites are lists with commas, as etcd takes them.
type EtcdOptions struct {
	Debug                   bool
	LogLevels, CipherSuites string
}

var etcdLogLevel = regexp.MustCompile(`^[-\w/*]+=(CRITICAL|ERROR|WARNING|NOTICE|INFO|DEBUG|TRACE|[CEWNIDT0-5])$`)

func readEtcdOptions(r *Reader) EtcdOptions {
	const suitesVariable = "etcd_cipher_suites"
	suites := r.WordsMatching(suitesVariable, cipherSuiteName.MatchString, "a Go 1.10 cipher suite name")
	const needed = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
	if len(suites) > 0 && !slices.Contains(suites, needed) {
		r.Warn(suitesVariable, "lacks "+needed+", which HTTP/2 requires, so the API may not reach etcd", "add it")
	}
	return EtcdOptions{
		Debug: r.Boolean("etcd_debug"), CipherSuites: strings.Join(suites, ","),
		LogLevels: strings.Join(r.WordsMatching("etcd_log_package_levels", etcdLogLevel.MatchString, "like etcdserver=WARNING"), ","),
	}
}
