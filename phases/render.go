package phases

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Render writes, without connecting to anything, the files that the plan would
// put on the hosts, as DIR/hosts/HOST/PATH, and its API objects, as
// DIR/objects/[NAMESPACE/]KIND/NAME.yaml. There are no keys, secrets are masked,
// and what only a host can tell is a placeholder such as __IP_OF_host__.
// What is unsupported is left out. The folder must be absent or empty. It returns the number of files.
func (p *Plan) Render(dir string) (int, error) {
	if !p.conduct.renders {
		return 0, errors.New("what a " + p.command + " writes depends on the running cluster; run it in check mode")
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return 0, fmt.Errorf("%s is not empty; name a new folder, or remove it first", dir)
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
	// Host names come from the inventory, and must not lead out of the folder.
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
	r := p.newRun(selection{}, RunOptions{})
	r.sessionSecrets = render.SessionSecrets(cluster.SessionKey{Authentication: engine.Mask, Encryption: engine.Mask})
	r.bootstrapToken = func(context.Context, *resource.API) (string, error) {
		return cluster.Placeholder("BOOTSTRAP_TOKEN", ""), nil
	}
	var files []renderedFile
	// Each master wants the same objects.
	seen := map[string]bool{}
	for _, phase := range p.contents(r) {
		for _, step := range phase.Steps {
			resources, err := wantedBy(ctx, step)
			if err != nil {
				return nil, err
			}
			for _, wanted := range resources {
				file, err := r.renderResource(ctx, step.Host, wanted)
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

// wantedBy lists the resources of all of a step's parts.
func wantedBy(ctx context.Context, step engine.Step) (all []engine.Resource, err error) {
	for _, part := range step.Parts() {
		if part.Want == nil {
			continue
		}
		resources, err := part.Want(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, resources...)
	}
	return all, nil
}

// renderResource returns nil for a resource that is no file, such as a package.
func (r *run) renderResource(ctx context.Context, host string, wanted engine.Resource) (*renderedFile, error) {
	if secret, ok := wanted.(resource.Secret); ok {
		wanted = resource.Object{Want: secret.Masked()}
	}
	if object, ok := wanted.(resource.Object); ok {
		ref := kube.RefOf(object.Want)
		return &renderedFile{filepath.Join("objects", ref.Namespace, strings.ToLower(ref.Kind), ref.Name+".yaml"), 0o644, render.YAML(object.Want)}, nil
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
		content = []byte(r.redactor.Redact(string(content)))
	}
	return &renderedFile{filepath.Join("hosts", host, file.Path), file.Mode, file.Masked(content)}, err
}
