package artifact

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	standInPackage   = "github.com/shiftctl/shiftctl/internal/lab/standin"
	imitationPackage = "github.com/shiftctl/shiftctl/internal/lab/imitation"
)

var payloadPrograms = []string{"openshift", "oc", "hyperkube", "openshift-node-config"}

// payload is the programs that are packed as OpenShift.
type payload struct {
	standIn  bool
	programs map[string]input
}

func (p payload) recipe(name string) recipe {
	variant := "real"
	if p.standIn {
		variant = "stand-in"
	}
	return recipe{name: name, variant: variant, inputs: maps.Clone(p.programs), env: []string{"PAYLOAD=" + variant}}
}

// newerRepo has the same programs under OKD's names and a later version.
func (p payload) newerRepo() recipe {
	r := p.recipe("payload-repo")
	r.variant, r.env = "newer-"+r.variant, append(r.env, "VERSION=3.11.1", "SERVICES=origin")
	return r
}

func (b Builder) payload(ctx context.Context) (payload, error) {
	if b.OpenShiftBin == "" {
		return b.standIn(ctx)
	}
	programs := map[string]input{}
	for _, name := range payloadPrograms {
		program, err := fileInput(filepath.Join(b.OpenShiftBin, name))
		if err != nil {
			return payload{}, err
		}
		programs[name] = program
	}
	return payload{programs: programs}, nil
}

func (b Builder) standIn(ctx context.Context) (payload, error) {
	kubernetes, err := b.conda(ctx, kubernetesPackage)
	if err != nil {
		return payload{}, err
	}
	program, err := b.goProgram(ctx, "stand-in", standInPackage)
	return payload{standIn: true, programs: map[string]input{
		"openshift": program, "oc": program, "openshift-node-config": program,
		"hyperkube": {filepath.Join(kubernetes.path, "hyperkube"), kubernetes.key},
	}}, err
}

// goProgram builds one of the lab's own commands for the hosts.
func (b Builder) goProgram(ctx context.Context, name, pkg string) (input, error) {
	// Go knows best whether the program is out of date, and does nothing if it is not.
	path := filepath.Join(b.CacheDir, name)
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "GOTMPDIR="+b.ScratchDir)
	if err := run(build); err != nil {
		return input{}, fmt.Errorf("building the %s, which needs go and a working directory within shiftctl's source: %w", name, err)
	}
	return fileInput(path)
}
