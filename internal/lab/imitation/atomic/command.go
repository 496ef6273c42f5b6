// Package atomic imitates the part of `atomic` 1.22 that sets up system containers, for one image:
// the node's. Its checks, its order of work and the files that it leaves follow Atomic/syscontainers.py.
package atomic

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/docker"
)

const checkouts = "/var/lib/containers/atomic"

// Command is the atomic command. What it does not imitate, it refuses.
func Command(args []string, stdout io.Writer) error {
	flags := pflag.NewFlagSet("atomic", pflag.ContinueOnError)
	settings := flags.StringArray("set", nil, "")
	switch {
	case slices.Equal(args, []string{"--version"}):
		// Python 2's argparse prints it there.
		fmt.Fprintln(os.Stderr, "1.22.1")
		return nil
	case len(args) > 1 && args[0] == "install":
		name, system, asPackage := flags.String("name", "", ""), flags.Bool("system", false, ""), flags.String("system-package", "auto", "")
		// What follows the image is for the image.
		flags.SetInterspersed(false)
		if err := flags.Parse(args[1:]); err != nil || flags.NArg() != 1 || !*system || *name == "" || *asPackage != "no" {
			return errors.Join(err, errors.New("only `install --system --system-package=no --name=NAME [--set=...] IMAGE` is imitated"))
		}
		return install(*name, flags.Arg(0), *settings, stdout)
	case len(args) > 2 && args[0] == "containers" && args[1] == "update":
		rebase := flags.String("rebase", "", "")
		if err := flags.Parse(args[2:]); err != nil || flags.NArg() != 1 {
			return errors.Join(err, errors.New("name one container"))
		}
		return update(flags.Arg(0), *rebase, *settings, stdout)
	}
	return fmt.Errorf("no command %q", strings.Join(args, " "))
}

// info is the record in a checkout.
type info struct {
	Image    string            `json:"image"`
	Revision string            `json:"revision"`
	Values   map[string]string `json:"values"`
}

func (i *info) pull(source string) error {
	name, fromDocker := strings.CutPrefix(source, "docker:")
	if !fromDocker || !strings.Contains(name, ":") {
		return errors.New("only docker:NAME:TAG is imitated")
	}
	image, err := docker.Inspect(name)
	i.Image, i.Revision = name, strings.TrimPrefix(image.ID, "sha256:")
	return err
}

func (i *info) set(settings []string) error {
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			return fmt.Errorf("invalid value '%s': expected form NAME=VALUE", setting)
		}
		i.Values[name] = value
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func install(name, source string, settings []string, stdout io.Writer) error {
	if exists(filepath.Join(checkouts, name)) {
		fmt.Fprintln(stdout, name, "already present")
		return nil
	}
	record := info{Values: maps.Clone(defaultValues)}
	if err := errors.Join(record.pull(source), record.set(settings)); err != nil {
		return err
	}
	for _, file := range []string{unitPath(name), tmpfilesPath(name)} {
		if exists(file) {
			return fmt.Errorf("the file %s already exists", file)
		}
	}
	if err := checkOut(name, 0, record, stdout); err != nil {
		return err
	}
	return run("systemctl", "enable", name)
}

func update(name, rebase string, settings []string, stdout io.Writer) error {
	link := filepath.Join(checkouts, name)
	content, err := os.ReadFile(link + "/info")
	if err != nil {
		return fmt.Errorf("system container '%s' is not installed", name)
	}
	var old info
	if err := json.Unmarshal(content, &old); err != nil {
		return err
	}
	record := info{old.Image, old.Revision, maps.Clone(old.Values)}
	if rebase != "" {
		err = record.pull(rebase)
	}
	if err := errors.Join(err, record.set(settings)); err != nil {
		return err
	}
	if record.Revision == old.Revision && maps.Equal(record.Values, old.Values) {
		fmt.Fprintln(stdout, "Latest version already installed.")
		return nil
	}
	deployment := 0
	if current, _ := os.Readlink(link); strings.HasSuffix(current, ".0") {
		deployment = 1
	}
	wasActive := exec.Command("systemctl", "-q", "is-active", name).Run() == nil
	if wasActive {
		if err := run("systemctl", "stop", name); err != nil {
			return err
		}
	}
	if err := checkOut(name, deployment, record, stdout); err != nil || !wasActive {
		return err
	}
	return run("systemctl", "start", name)
}

func run(argv ...string) error {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%q: %w: %s", argv, err, out)
	}
	return nil
}
