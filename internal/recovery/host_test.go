package recovery

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// rooted shows the machine's directory as a host's root.
type rooted struct {
	shell.Transport
	root string
}

func rootedHost(m *resourcetest.Machine) *resource.Host {
	h := m.Host()
	h.Transport, h.StateDir = rooted{h.Transport, m.Root}, resource.StateDir
	return h
}

func (r rooted) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	var args []string
	for _, arg := range command.Args {
		if strings.HasPrefix(arg, "/") {
			arg = r.root + arg
		}
		args = append(args, arg)
	}
	command.Args = args
	result, err := r.Transport.Run(ctx, command)
	result.Stdout = bytes.ReplaceAll(result.Stdout, []byte(r.root), nil)
	return result, err
}

func (r rooted) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return r.Transport.ReadFile(ctx, r.root+path)
}

func (r rooted) WriteFile(ctx context.Context, path string, data []byte) error {
	return r.Transport.WriteFile(ctx, r.root+path, data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
