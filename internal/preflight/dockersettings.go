package preflight

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/shiftctl/shiftctl/internal/render"
)

const (
	dockerSysconfig    = "/etc/sysconfig/docker"
	dockerStorage      = "/etc/sysconfig/docker-storage"
	dockerStorageSetup = "/etc/sysconfig/docker-storage-setup"
	dockerDaemonJSON   = "/etc/docker/daemon.json"
)

// dockerSettings are those that docker will start with: the inventory's, and
// what the host has that the install leaves alone.
type dockerSettings struct {
	flags  []string
	daemon map[string]any
	// sysconfig and storageSetup are the assignments of those two files.
	sysconfig, storageSetup map[string]string
}

func readDockerSettings(ctx context.Context, s Subject) (dockerSettings, error) {
	files, err := s.readFiles(ctx, dockerSysconfig, dockerStorage, dockerStorageSetup, dockerDaemonJSON)
	if err != nil {
		return dockerSettings{}, err
	}
	d := dockerSettings{sysconfig: assignments(files[0].text), storageSetup: assignments(files[2].text)}
	if planned := s.Host.Docker.Storage; planned != nil {
		maps.Copy(d.storageSetup, assignments(string(render.DockerStorageSetup(planned))))
	}
	d.flags = strings.Fields(s.Host.Docker.Options + " " + d.sysconfig["INSECURE_REGISTRY"] +
		" " + assignments(files[1].text)["DOCKER_STORAGE_OPTIONS"])
	_ = json.Unmarshal([]byte(files[3].text), &d.daemon) // An absent file sets nothing.
	return d, nil
}

// options gives the values of a flag, and of its key in daemon.json.
func (d dockerSettings) options(flag, key string) []string {
	var values []string
	for i, word := range d.flags {
		switch name, value, joined := strings.Cut(word, "="); {
		case name != "--"+flag && name != "-"+flag:
		case joined:
			values = append(values, strings.Trim(value, `"'`))
		case i+1 < len(d.flags):
			values = append(values, strings.Trim(d.flags[i+1], `"'`))
		}
	}
	listed, _ := d.daemon[key].([]any)
	for _, item := range append(listed, d.daemon[key]) {
		if text, ok := item.(string); ok {
			values = append(values, text)
		}
	}
	return values
}

// option is for a flag with one value, whose key has the same name.
func (d dockerSettings) option(name string) string {
	if values := d.options(name, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// dockerEnvironment reads the variables of docker's unit, and says which file sets each.
func dockerEnvironment(ctx context.Context, s Subject, d dockerSettings) (values, files map[string]string, err error) {
	dropIns, err := s.readDirectory(ctx, "/etc/systemd/system/docker.service.d", "*.conf")
	values, files = map[string]string{}, map[string]string{}
	for _, dropIn := range dropIns {
		for line := range strings.Lines(strings.ReplaceAll(dropIn.text, "\\\n", " ")) {
			words, isEnvironment := strings.CutPrefix(strings.TrimSpace(line), "Environment=")
			for _, word := range strings.Fields(strings.ReplaceAll(words, ", ", ",")) {
				if name, value, found := strings.Cut(strings.Trim(word, `"'`), "="); found && isEnvironment {
					values[name], files[name] = strings.ReplaceAll(strings.Trim(value, `"'`), "%%", "%"), dropIn.path
				}
			}
		}
	}
	// In systemd an environment file wins over the unit's own lines.
	maps.Copy(values, d.sysconfig)
	for name := range d.sysconfig {
		files[name] = dockerSysconfig
	}
	return values, files, err
}
