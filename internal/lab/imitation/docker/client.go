package docker

import (
	"errors"
	"fmt"
	"net/rpc"
	"time"
)

func call[Result any](method string, argument any) (Result, error) {
	var result Result
	client, err := rpc.Dial("unix", socketPath)
	if err != nil {
		//nolint:staticcheck // These are docker's words.
		return result, errors.New("Cannot connect to the Docker daemon at unix://" + socketPath + ". Is the docker daemon running?")
	}
	defer client.Close()
	err = client.Call("Daemon."+method, argument, &result)
	if _, answered := errors.AsType[rpc.ServerError](err); answered {
		err = fmt.Errorf("%s: %w", "Error response from daemon", err)
	}
	return result, err
}

// Containers lists all of them, newest first.
func Containers() ([]Container, error) { return call[[]Container]("List", None(false)) }

// Start makes a container and runs it.
func Start(spec Spec) error {
	_, err := call[None]("Start", spec)
	return err
}

// Stop returns once the container has ended, which it is made to after the grace period.
func Stop(id string, grace time.Duration) error {
	_, err := call[None]("Stop", StopRequest{id, grace})
	return err
}

// Remove deletes a container that has ended.
func Remove(id string) error {
	_, err := call[None]("Remove", id)
	return err
}

// Inspect finds an image by reference or ID.
func Inspect(name string) (Image, error) { return call[Image]("Inspect", name) }

// Pull logs in as the config.json at loginsPath says, if it exists, and gives the manifest's digest.
func Pull(name, loginsPath string) (string, error) {
	ref, err := parseReference(name)
	if err != nil {
		return "", err
	}
	login, err := readLogin(loginsPath, ref.registry)
	if err != nil {
		return "", err
	}
	return call[string]("Pull", PullRequest{name, login})
}
