package atomic

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// exports stand for the templates in the node's image, as far as an imitation can act on them.
//
//go:embed exports
var exports embed.FS

var defaultValues = map[string]string{
	"ORIGIN_CONFIG_DIR": "/etc/origin", "ORIGIN_DATA_DIR": "/var/lib/origin", "KUBELET_DATA_DIR": "/var/lib/kubelet",
	"DNS_DOMAIN": "cluster.local", "DOCKER_SERVICE": "docker.service", "ADDTL_MOUNTS": "",
}

func unitPath(name string) string     { return "/etc/systemd/system/" + name + ".service" }
func tmpfilesPath(name string) string { return "/etc/tmpfiles.d/" + name + ".conf" }

func checkOut(name string, deployment int, record info, stdout io.Writer) error {
	link := filepath.Join(checkouts, name)
	dir := fmt.Sprintf("%s.%d", link, deployment)
	fmt.Fprintln(stdout, "Extracting to", dir)
	record.Values["NAME"], record.Values["DESTDIR"] = name, dir
	fill := func(template string) []byte {
		text, _ := exports.ReadFile("exports/" + template) // It is embedded.
		return []byte(os.Expand(string(text), func(name string) string { return record.Values[name] }))
	}
	if !json.Valid(fill("config.json")) {
		return fmt.Errorf("invalid json in configuration file: %s/config.json", dir)
	}
	written, err := json.MarshalIndent(record, "", "    ")
	return errors.Join(err,
		os.RemoveAll(dir), os.MkdirAll(dir+"/rootfs/usr", 0o700), os.Symlink(site.ImagePrograms, dir+"/rootfs/usr/bin"),
		os.WriteFile(dir+"/config.json", fill("config.json"), 0o644), os.WriteFile(dir+"/info", written, 0o644),
		os.WriteFile(unitPath(name), fill("unit"), 0o644), os.WriteFile(tmpfilesPath(name), fill("tmpfiles"), 0o644),
		os.RemoveAll(link), os.Symlink(dir, link),
		run("systemctl", "daemon-reload"), run("systemd-tmpfiles", "--create", tmpfilesPath(name)),
	)
}

// Container is what runc would read in a checkout.
type Container struct {
	Process struct {
		Env []string
		Cwd string
	}
	Mounts []struct{ Type, Source, Destination string }
	dir    string
}

// Open returns nil for a folder that is no checkout. Like runc, it fails on a mount that has no source.
func Open(dir string) (*Container, error) {
	content, err := os.ReadFile(filepath.Join(dir, "config.json"))
	if err != nil || !strings.HasPrefix(dir, checkouts+"/") {
		return nil, nil //nolint:nilerr // An ordinary node has no such file.
	}
	c := &Container{dir: dir}
	if err := json.Unmarshal(content, c); err != nil {
		return nil, err
	}
	for _, mount := range c.Mounts {
		if _, err := os.Stat(mount.Source); err != nil && strings.HasSuffix(mount.Type, "bind") {
			return nil, fmt.Errorf("mounting %q to rootfs: %w", mount.Source, err)
		}
	}
	return c, nil
}

// OnHost is where a path of the container leads. Nothing is really mounted.
func (c *Container) OnHost(path string) string {
	found := filepath.Join(c.dir, "rootfs", path)
	for _, mount := range c.Mounts {
		if rest, err := filepath.Rel(mount.Destination, path); err == nil && filepath.IsLocal(rest) {
			found = filepath.Join(mount.Source, rest)
		}
	}
	return found
}
