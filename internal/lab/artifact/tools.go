package artifact

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	etcdPackage       = "etcd=3.2.21"
	kubernetesPackage = "kubernetes=1.15.4"
)

// isolated prepares a command whose mounts and children end with it, and which ends with this process.
func isolated(ctx context.Context, argv ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		// It can mount nothing.
		cmd := exec.CommandContext(ctx, "setpriv", append([]string{"--pdeathsig", "TERM"}, argv...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
		return cmd
	}
	return exec.CommandContext(ctx, "setpriv", append([]string{
		"--pdeathsig", "KILL", "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
	}, argv...)...)
}

// run puts the end of a command's output in its error.
func run(cmd *exec.Cmd) error {
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return fmt.Errorf("%w:\n%s", err, strings.Join(lines[max(0, len(lines)-25):], "\n"))
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func checkTools() error {
	for _, program := range []string{"bash", "setpriv", "unshare"} {
		if !onPath(program) {
			return fmt.Errorf("%s is not on PATH", program)
		}
	}
	for _, program := range []string{"ip", "mmdebstrap"} {
		if !onPath(program) && !onPath("apt-get") {
			return fmt.Errorf("%s is not on PATH: install it with this system's package manager", program)
		}
	}
	return nil
}

func (b Builder) installTool(ctx context.Context, program, pkg string) error {
	if onPath(program) {
		return nil
	}
	return b.installPackage(ctx, pkg)
}

// installPackage is for packages without a service. Once begun it runs to the end, as a dpkg that
// is killed leaves the machine's packages broken.
func (b Builder) installPackage(ctx context.Context, pkg string) error {
	aptGet := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get"}
	if os.Geteuid() != 0 {
		aptGet = append([]string{"sudo"}, aptGet...)
	}
	switch {
	case !onPath("apt-get"):
		return fmt.Errorf("install what Debian calls %s with this system's package manager, and try again", pkg)
	case os.Geteuid() != 0 && (!onPath("sudo") || exec.CommandContext(ctx, "sudo", "true").Run() != nil):
		return fmt.Errorf("%s is missing, and sudo is not to be had: run `apt-get install %s` as root, and try again", pkg, pkg)
	}
	b.Progress("installing " + pkg + " on this machine")
	// One unreachable source fails the update, though another may well have the package.
	updateErr := run(exec.CommandContext(ctx, aptGet[0], append(aptGet[1:], "update")...))
	if err := ctx.Err(); err != nil {
		return err
	}
	install := slices.Concat(aptGet[1:], []string{"install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300", pkg})
	if err := run(exec.Command(aptGet[0], install...)); err != nil {
		return fmt.Errorf("installing %s: %w", pkg, errors.Join(err, updateErr))
	}
	return nil
}

func condaClient() (string, error) {
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if onPath(client) {
			return client, nil
		}
	}
	return "", errors.New("etcd 3.2 and Kubernetes 1.15 come from conda-forge: put micromamba (https://mamba.readthedocs.io) or conda on PATH")
}

func condaKind(pkg string) string {
	name, _, _ := strings.Cut(pkg, "=")
	return name
}

// conda gives the programs of one package from conda-forge.
func (b Builder) conda(ctx context.Context, pkg string) (input, error) {
	return b.cached(condaKind(pkg), digest(pkg), func(out string) error {
		client, err := condaClient()
		if err != nil {
			return err
		}
		prefix := filepath.Join(filepath.Dir(out), "prefix")
		err = run(isolated(ctx, client, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "--no-deps", pkg))
		if err != nil {
			return err
		}
		if err := os.Remove(out); err != nil {
			return err
		}
		return os.Rename(filepath.Join(prefix, "bin"), out)
	})
}

// ansible gives a Python with an Ansible that openshift-ansible 3.11 takes, and with the keytool of its logging and metrics.
func (b Builder) ansible(ctx context.Context) (input, error) {
	const release = "ansible=2.9.13=py39*"
	packages := []string{"python=3.9", "setuptools<81", "jinja2<3.1", "pyyaml", "cryptography", "pyopenssl", "passlib", "six", "openjdk=8"}
	for tool, pkg := range map[string]string{"ssh": "openssh-client", "htpasswd": "apache2-utils", "patch": "patch"} {
		if err := b.installTool(ctx, tool, pkg); err != nil {
			return input{}, err
		}
	}
	return b.cached("ansible", digest(append(packages, release)...), func(out string) error {
		if err := os.Remove(out); err != nil {
			return err
		}
		create := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", out, "--override-channels", "--channel", "conda-forge"}
		if err := run(isolated(ctx, append(create, packages...)...)); err != nil {
			return err
		}
		// Its cloud libraries no longer resolve, even with --no-deps. A package that is named by its URL skips the solver.
		answer, err := isolated(ctx, "micromamba", "search", "--json", "--override-channels", "--channel", "conda-forge", release).Output()
		var found struct {
			Result struct{ Pkgs []struct{ URL string } }
		}
		if err != nil || json.Unmarshal(answer, &found) != nil || len(found.Result.Pkgs) == 0 {
			return errors.Join(fmt.Errorf("micromamba finds no %s on conda-forge", release), err)
		}
		return run(isolated(ctx, "micromamba", "install", "--yes", "--quiet", "--prefix", out, found.Result.Pkgs[0].URL))
	})
}
