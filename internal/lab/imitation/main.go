// Command imitation imitates docker, the kubelet and atomic on a light lab host, by the name that it is called
// with. It runs static pods as plain processes, and makes no namespace, cgroup, mount or firewall rule.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/atomic"
	"github.com/shiftctl/shiftctl/internal/lab/imitation/docker"
	"github.com/shiftctl/shiftctl/internal/lab/imitation/kubelet"
)

func main() {
	name := filepath.Base(os.Args[0])
	if name == "docker" {
		os.Exit(docker.Command(os.Args[1:], os.Stdout, os.Stderr))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, name, os.Args[1:])
	signalled := ctx.Err() != nil
	stop()
	if err != nil && !signalled {
		fmt.Fprintf(os.Stderr, "error: %s (imitation): %v\n", name, err)
		os.Exit(255)
	}
}

func run(ctx context.Context, name string, args []string) error {
	switch name {
	case "dockerd":
		return docker.Serve(ctx, notifySystemd)
	case "atomic":
		return atomic.Command(args, os.Stdout)
	case "openshift-node":
		return kubelet.Launch()
	case "kubelet":
		return kubelet.Run(ctx, args, notifySystemd)
	}
	return errors.New("call it as atomic, docker, dockerd, openshift-node or kubelet")
}

func notifySystemd() error {
	conn, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	if err != nil {
		return fmt.Errorf("notifying systemd: %w", err)
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}
