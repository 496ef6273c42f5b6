package resource

import (
	"context"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Adopted is a file's baseline alone, for one that another installer has made. What is wanted is recorded
// as applied, so every difference counts as a hand edit and stays. It is nil for an item that keeps no baseline.
func (p Placed) Adopted() engine.Resource {
	if file, ok := fileOf(p.Item); ok && !file.CreateOnly && !file.Irreplaceable {
		return p.slot.host.Place(adoptedFile{file})[0]
	}
	return nil
}

const standsInPrefix = "format 1: "

// standsIn is the baseline of a file that is never merged, such as a kubeconfig
// in another's spelling. It stays for as long as neither it nor what is wanted changes.
func standsIn(liveSum string, want []byte) []byte {
	return fmt.Appendf(nil, standsInPrefix+"%s is adopted in place of %s\n", liveSum, Checksum(want))
}

type adoptedFile struct{ File }

func (f adoptedFile) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	state, err := h.inspect(ctx, f.Path)
	if err != nil || !state.exists || state.baselineSum != noBaseline {
		return nil, err
	}
	baseline, err := f.Wanted(ctx)
	if err != nil || f.Format == nil && state.sum == Checksum(baseline) {
		return nil, err
	}
	if f.Format == nil {
		baseline = standsIn(state.sum, baseline)
	}
	return h.change("record the baseline of "+f.Path, "",
		write{path: f.Path, mode: state.mode, exists: true, baseline: append([]byte{}, baseline...)}), nil
}
