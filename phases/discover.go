package phases

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/discovery"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// Discovered is an inventory that was read from a cluster.
type Discovered = discovery.Inventory

var hostArgument = regexp.MustCompile(`^\w[-\w.]*$`)

// Discover writes a cluster's inventory from what one master knows. It takes no lock, changes nothing and keeps no journal.
func Discover(ctx context.Context, master string, options Options, how RunOptions) (Discovered, error) {
	if !hostArgument.MatchString(master) {
		return Discovered{}, fmt.Errorf("%q is not a host's name or IPv4 address; give a user with --user, and a port with --ssh-common-args '-p PORT'", master)
	}
	inv, err := inventory.ParseINI("--from-cluster", "[masters]\n"+master)
	if err != nil {
		return Discovered{}, err
	}
	request := options.forRoles(cluster.Growth{})
	plan, err := newPlan("inventory", conduct{readsOnly: true}, nil, inv, request)
	if err != nil {
		return Discovered{}, err
	}
	r, stop := plan.openReadOnly(ctx, how)
	defer stop()
	s := r.sites[master]
	if err := r.readMaster(ctx, s); err != nil {
		return Discovered{}, err
	}
	asked := discovery.Master{On: s.on, Facts: s.found, Config: *s.config, Connection: request.Defaults, Resolves: resolves}
	asked.Connection.Address = master
	if asked.APIDown = r.servesAsFound(ctx, s); asked.APIDown == nil {
		asked.API, asked.APIDown = r.clientAsFound(s)
	} else if file := s.expiredFile(); file != "" {
		asked.APIDown = errors.New(file + " has expired")
	}
	found, err := discovery.Discover(ctx, asked)
	return found, ofHost(ctx, s, err)
}

func resolves(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}

// openReadOnly is for a command that looks at hosts without running any phase.
func (p *Plan) openReadOnly(ctx context.Context, how RunOptions) (r *run, stop func()) {
	// What a cloud says of a host is for issuing its certificates.
	p.cluster.Cloud = nil
	r = p.newRun(selection{}, how)
	var noticing sync.Mutex
	r.openDialer(ctx, func(host, message string) {
		noticing.Lock()
		defer noticing.Unlock()
		report.Warn(orDiscard(how.Progress), host+": "+r.redactor.Redact(message))
	})
	return r, func() { _ = r.dialer.Close() }
}

// readMaster connects to one, and reads its keys and its configuration.
func (r *run) readMaster(ctx context.Context, s *site) error {
	defer time.AfterFunc(engine.SlowAfter, func() { report.Note(orDiscard(r.options.Progress), "still waiting for: "+s.Name) }).Stop()
	err := r.gather(ctx, s, "")
	if err == nil {
		s.Facts = s.found.Facts
		err = s.readKeysAndConfig(ctx)
	}
	if err == nil && s.config == nil {
		err = &engine.Problem{Cause: "it has no sound " + render.MasterConfigPath, Fix: "Name a master, which has the folder " + pki.MasterDir + "."}
	}
	return ofHost(ctx, s, err)
}

// hostFailure is a failure outside any phase, which no summary explains.
type hostFailure struct {
	text string
	kind error
}

func (f hostFailure) Error() string { return f.text }

// Kind is one of Run's errors.
func (f hostFailure) Kind() error { return f.kind }

func ofHost(ctx context.Context, s *site, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ErrInterrupted
	}
	problem := engine.Problems(err)[0]
	failure := hostFailure{s.Name + ": " + problem.Cause, ErrFailed}
	for _, line := range append(problem.Details, problem.Fix) {
		if line != "" {
			failure.text += "\n" + line
		}
	}
	if resource.IsUnreachable(err) {
		failure.kind = ErrUnreachable
	}
	return failure
}
