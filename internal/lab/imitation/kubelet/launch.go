package kubelet

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/atomic"
)

const (
	wrapperPath = "/usr/local/bin/openshift-node"
	realKubelet = "/usr/bin/hyperkube kubelet"
	imitation   = "/usr/libexec/lab/imitation/kubelet"
)

// Launch becomes the node unit's own script, with the imitation in the place of its kubelet.
// The flags, and the refusal of a bad configuration, are therefore those of a real node.
func Launch() error {
	if err := takeBackFatalConfig(); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if container, err := atomic.Open(dir); err != nil {
		return err
	} else if container != nil {
		return launchContainer(container)
	}
	if err := unix.Access(wrapperPath, unix.X_OK); err != nil {
		return fmt.Errorf("%s: %w", wrapperPath, err)
	}
	wrapper, err := os.ReadFile(wrapperPath)
	if err != nil {
		return err
	}
	script, err := withImitation(string(wrapper))
	if err != nil {
		return err
	}
	return syscall.Exec("/bin/bash", []string{"bash", "-c", script, wrapperPath}, os.Environ())
}

// containerLogins is the variable that tells a kubelet where its container's $HOME/.docker leads.
const containerLogins = "IMITATION_LOGINS"

// launchContainer stands for runc and for the script in the node's image.
func launchContainer(c *atomic.Container) error {
	for _, variable := range c.Process.Env {
		name, value, _ := strings.Cut(variable, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	if err := errors.Join(
		os.Setenv(containerLogins, c.OnHost(os.Getenv("HOME")+"/.docker/config.json")),
		os.Setenv("PATH", c.OnHost("/usr/bin")+":/usr/bin"), os.Chdir(c.OnHost(c.Process.Cwd)),
	); err != nil {
		return err
	}
	const script = `flags=$(openshift-node-config --config=` + nodeConfig + `) && eval "exec ` + imitation + ` --v=$DEBUG_LOGLEVEL $flags"`
	return syscall.Exec("/bin/bash", []string{"bash", "-c", script}, os.Environ())
}

// withImitation refuses a script that might still start a real kubelet or service proxy.
func withImitation(script string) (string, error) {
	before, after, found := strings.Cut(script, realKubelet)
	if rest := before + after; !found || strings.Contains(rest, "hyperkube") || strings.Contains(rest, "openshift start") {
		return "", fmt.Errorf("%s must run %q once, and no other server", wrapperPath, realKubelet)
	}
	return before + imitation + after, nil
}
