package phases

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// Render writes, without connecting to anything, the files that the plan would
// put on the hosts, as DIR/hosts/HOST/PATH, and its API objects, as
// DIR/objects/[NAMESPACE/]KIND/NAME.yaml. There are no keys, secrets are masked,
// and what only a host can tell is a placeholder such as __IP_OF_host__.
// What is unsupported is left out. The directory must be absent or empty. It returns the number of files.
func (p *Plan) Render(dir string) (int, error) {
	if !p.renders {
		return 0, errors.New("cannot render " + p.command + " offline, because it depends on the running cluster; run it with --check")
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return 0, fmt.Errorf("%s is not empty; name a new directory, or remove it first", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	files, err := p.renderFiles(context.Background())
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	// Host names come from the inventory, and must not lead out of the directory.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	for _, file := range files {
		if err := root.MkdirAll(filepath.Dir(file.path), 0o755); err != nil {
			return 0, err
		}
		if err := root.WriteFile(file.path, file.content, file.mode); err != nil {
			return 0, err
		}
	}
	return len(files), nil
}

type renderedFile struct {
	path    string
	mode    fs.FileMode
	content []byte
}

// renderFiles asks the very steps that a run would, so the two cannot differ.
func (p *Plan) renderFiles(ctx context.Context) ([]renderedFile, error) {
	s := p.outline(session.Selection{})
	phases := p.layOut(s).phases
	s.GoOffline()
	var files []renderedFile
	// Each master wants the same objects.
	seen := map[string]bool{}
	for _, phase := range phases {
		for _, laidOut := range phase.Steps {
			resources, err := step.Resources(ctx, laidOut)
			if err != nil {
				return nil, err
			}
			for _, wanted := range resources {
				file, err := renderResource(ctx, s.Redactor, laidOut.Host, wanted)
				if err != nil {
					return nil, err
				}
				if file != nil && !seen[file.path] {
					seen[file.path] = true
					files = append(files, *file)
				}
			}
		}
	}
	return files, nil
}

// renderResource returns nil for a resource that is no file, such as a package.
func renderResource(ctx context.Context, redactor *engine.Redactor, host string, wanted engine.Resource) (*renderedFile, error) {
	if secret, ok := wanted.(api.Secret); ok {
		wanted = api.Object{Want: secret.Masked()}
	}
	if object, ok := wanted.(api.Object); ok {
		ref := kube.RefOf(object.Want)
		return &renderedFile{
			filepath.Join("objects", ref.Namespace, strings.ToLower(ref.Kind), ref.Name+".yaml"), 0o644, render.YAML(object.Want),
		}, nil
	}
	placed, _ := wanted.(resource.Placed)
	file, ok := placed.Item.(resource.File)
	if pod, isPod := placed.Item.(resource.StaticPod); isPod {
		file, ok = pod.Manifest, true
	}
	if !ok {
		return nil, nil
	}
	content, err := file.Wanted(ctx)
	if file.Secret {
		content = []byte(redactor.Redact(string(content)))
	}
	return &renderedFile{filepath.Join("hosts", host, file.Path), file.Mode, file.Masked(content)}, err
}
