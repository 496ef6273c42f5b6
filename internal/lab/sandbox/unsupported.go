//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
)

var errNotLinux = fmt.Errorf("the lab needs Linux namespaces and cgroups, and this is %s", runtime.GOOS)

func Check(string, int, bool) error { return errNotLinux }

func Start(Spec) (*Bastion, error) { return nil, errNotLinux }

func Halt(string) error { return nil }

func Sweep(runDir string) error { return os.RemoveAll(runDir) }

func (Door) Dial(context.Context, string) (net.Conn, error) { return nil, errNotLinux }

func (Door) Command(context.Context, ...string) *exec.Cmd { return &exec.Cmd{Err: errNotLinux} }
