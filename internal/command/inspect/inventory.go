package inspect

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/discovery"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Inventory describes the cluster of a session's only host.
func Inventory(ctx context.Context, s *session.Session, connection cluster.ConnectionDefaults) (discovery.Inventory, error) {
	i := s.Inspect(ctx, s.Redactor.Redact)
	defer i.Close()
	h := i.Primary
	if err := readMaster(ctx, i, h); err != nil {
		return discovery.Inventory{}, onHost(h, err)
	}
	asked := discovery.Master{On: h.Exec, Facts: h.Found, Config: *h.MasterConfig, Connection: connection, Resolves: resolves}
	asked.Connection.Address = h.Name
	if asked.APIDown = h.ServesAsFound(ctx); asked.APIDown == nil {
		asked.API, asked.APIDown = h.ClientAsFound()
	} else if file := h.ExpiredFile(); file != "" {
		asked.APIDown = errors.New(file + " has expired")
	}
	found, err := discovery.Discover(ctx, asked)
	return found, onHost(h, err)
}

func resolves(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}
