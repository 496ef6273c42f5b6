package preflight

import (
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// imagesPullable asks the registries from the host's side of the connection,
// with the proxy, trust and logins that docker will have. It needs nothing
// installed there.
func imagesPullable(ctx context.Context, s Subject) error {
	if s.resolverDown() {
		s.notice("image availability was not checked, because no name resolves until dnsmasq is started")
		return nil
	}
	probes := registryProbes{subject: s, byHost: map[string]*registryProbe{}}
	defer probes.close()
	var problems []error
	for _, image := range s.images() {
		local, err := s.Exec.Try(ctx, remote.Command{Script: s.Exec.Runtime().HasImage, Args: []string{image}})
		if err != nil {
			return err
		}
		if local.Exit == 0 {
			continue
		}
		if err = probes.findAny(ctx, fullNames(s.Cluster.Images.Source(image), s.Host.Docker)); shell.IsUnreachable(err) {
			return err
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (s Subject) images() []string {
	names := s.Cluster.RequiredImages(s.Host)
	for _, image := range s.Cluster.AddOnImagesCheckedOn(s.Host) {
		if s.Installs != nil && s.Installs(image.Phase) {
			names = append(names, image.Name)
		}
	}
	return lists.Unique(names)
}

// fullNames follows Red Hat's docker, which tries a short name in each registry that it searches.
func fullNames(image string, docker cluster.Docker) []string {
	if cluster.NamesRegistry(image) || len(docker.Search) == 0 {
		return []string{image}
	}
	var names []string
	for _, registry := range docker.Search {
		names = append(names, registry+"/"+image)
	}
	return names
}

type registryProbes struct {
	subject Subject
	byHost  map[string]*registryProbe
}

func (p registryProbes) findAny(ctx context.Context, names []string) error {
	var problems []error
	for _, image := range names {
		host := cluster.RegistryOf(image)
		if p.byHost[host] == nil {
			probe, err := newRegistryProbe(ctx, p.subject, host)
			if err != nil {
				return err
			}
			p.byHost[host] = probe
		}
		probe := p.byHost[host]
		if probe.useless {
			if probe.verdict == nil {
				return nil // It cannot be asked, and may have the image.
			}
			probe.verdict.Details = append(probe.verdict.Details, "also affects "+image)
			continue
		}
		err := probe.find(ctx, image)
		if err == nil || shell.IsUnreachable(err) {
			return err
		}
		if probe.useless {
			probe.verdict, _ = errors.AsType[*engine.Problem](err)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (p registryProbes) close() {
	for _, probe := range p.byHost {
		probe.transport.CloseIdleConnections()
	}
}
