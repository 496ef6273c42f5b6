package kubelet

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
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

// withImitation refuses a script that might still start a real kubelet or service proxy.
func withImitation(script string) (string, error) {
	before, after, found := strings.Cut(script, realKubelet)
	if rest := before + after; !found || strings.Contains(rest, "hyperkube") || strings.Contains(rest, "openshift start") {
		return "", fmt.Errorf("%s must run %q once, and no other server", wrapperPath, realKubelet)
	}
	return before + imitation + after, nil
}
