// Package kubelet imitates the part of 3.11's kubelet that shiftctl sees. Static pods run, by way of
// the imitation of docker. Pods from the API are only reported as running.
package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/klog/v2"

	"github.com/shiftctl/shiftctl/internal/lab/imitation/docker"
)

const pollInterval = time.Second

// flags holds every value of each flag.
type flags map[string][]string

func parseFlags(args []string) flags {
	parsed := flags{}
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		parsed[name] = append(parsed[name], value)
	}
	return parsed
}

// last is the value that counts.
func (f flags) last(name string) string {
	if values := f[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (f flags) number(name string, fallback int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(f.last(name), strconv.Itoa(fallback)))
	if err != nil {
		return 0, fmt.Errorf("invalid argument %q for --%s: %w", f.last(name), name, err)
	}
	return n, nil
}

func (f flags) labels() map[string]string {
	labels := map[string]string{}
	for _, label := range strings.Split(strings.Join(f["node-labels"], ","), ",") {
		if key, value, ok := strings.Cut(label, "="); ok {
			labels[key] = value
		}
	}
	return labels
}

type kubelet struct {
	flags
	name, address string
	port, maxPods int
	started       time.Time
	api           *api
	// running holds the names of the pods from the API that have a log, by namespace and name.
	running sync.Map
}

// Run is the kubelet. It calls ready when the real one tells systemd that it has started:
// once it has a kubeconfig of its own, whether or not the API is up.
func Run(ctx context.Context, args []string, ready func() error) error {
	klog.Info("this is the lab's imitation of the kubelet: static pods are plain processes, and other pods do not run")
	k, err := configure(parseFlags(args))
	if err != nil {
		return err
	}
	server, err := k.newServer()
	if err != nil {
		return err
	}
	if err := k.bootstrap(ctx); err != nil {
		return fmt.Errorf("failed to run Kubelet: %w", err)
	}
	if _, err := docker.Containers(); err != nil {
		return fmt.Errorf("failed to create kubelet: failed to get docker version: %w", err)
	}
	if err := ready(); err != nil {
		return err
	}

	ctx, restart := context.WithCancel(ctx)
	defer restart()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, server) })
	for _, job := range []func(context.Context) error{
		newStaticPods(k).reconcile,
		k.keepCertificates,
		(&nodeStatus{kubelet: k}).report,
		(&boundPods{kubelet: k, sync: &syncPod{kubelet: k, restartKubelet: restart}}).reconcile,
	} {
		group.Go(func() error {
			repeat(ctx, job)
			return nil
		})
	}
	return group.Wait()
}

func configure(f flags) (*kubelet, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	k := &kubelet{flags: f, name: strings.ToLower(cmp.Or(f.last("hostname-override"), hostname)), address: f.last("node-ip"), started: time.Now()}
	if k.address == "" {
		ip, err := utilnet.ChooseHostInterface()
		if err != nil {
			return nil, err
		}
		k.address = ip.String()
	}
	if k.port, err = f.number("port", 10250); err != nil {
		return nil, err
	}
	k.maxPods, err = f.number("max-pods", 110)
	return k, err
}

// repeat logs a failure that lasts every few seconds.
func repeat(ctx context.Context, job func(context.Context) error) {
	var said string
	var saidAt time.Time
	for {
		if err := job(ctx); err != nil && ctx.Err() == nil && (err.Error() != said || time.Since(saidAt) > 5*time.Second) {
			said, saidAt = err.Error(), time.Now()
			for line := range strings.Lines(said) {
				klog.Error(line)
			}
		}
		if pause(ctx) != nil {
			return
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

// ensureImage pulls with the logins in the kubelet's working directory, or in its container's home.
func ensureImage(image string) error {
	_, err := docker.Inspect(image)
	if err != nil {
		_, err = docker.Pull(image, cmp.Or(os.Getenv(containerLogins), ".docker/config.json"))
	}
	return err
}

// replaceFile never leaves a file half written.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	if err := os.WriteFile(path+".updated", content, mode); err != nil {
		return err
	}
	return os.Rename(path+".updated", path)
}
