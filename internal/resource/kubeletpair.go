package resource

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// AbsentKeyPair moves a kubelet's files for one certificate to the run's backups, once, and calls for the restart at which it asks for
// another.
type AbsentKeyPair struct {
	Dir, Purpose, Unit string
	// Kubeconfig, if set, goes with them.
	Kubeconfig string

	done bool
}

func (d *AbsentKeyPair) ID() string { return d.Dir + "/kubelet-" + d.Purpose + "-current.pem" }

const discardPairScript = `# move a kubelet's pair out of the way` + shellFunctions + `
mark "$1"
private_dir "$2"
for file in "$3" "$4/kubelet-$5"[-.]*; do
  [ ! -e "$file" ] && [ ! -L "$file" ] || mv --backup=numbered -- "$file" "$2/"
done`

var _ Item = (*AbsentKeyPair)(nil)

func (d *AbsentKeyPair) observe(_ context.Context, h *Host) (*engine.Change, error) {
	if d.done {
		return nil, nil
	}
	h.Restarts.Require(d.Unit)
	kept := h.backupPath(d.Dir)
	return &engine.Change{
		Summary: "make the kubelet request a new " + d.Purpose + " certificate, because the current one is missing or damaged; " +
			"the old files are moved to " + kept,
		Adjusts: true,
		Apply: func(ctx context.Context) error {
			h.leaveUnloaded(d.ID(), []string{d.Unit})
			_, err := h.Run(ctx, discardPairScript, h.markerPath(d.Unit), kept, d.Kubeconfig, d.Dir, d.Purpose)
			d.done = err == nil
			return err
		},
	}, nil
}
