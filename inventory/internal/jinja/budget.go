package jinja

import (
	"fmt"
	"strings"
)

// The limits turn a runaway template into a quick refusal.
const (
	maxSource  = 1 << 20
	maxNesting = 100
	maxSteps   = 10_000_000
	maxBytes   = 64 << 20
	// maxDepth counts expressions and values within each other, across variables.
	maxDepth = 2000
	maxRange = 100_000

	itemBytes  = 16
	entryBytes = 96
	// bytesPerStep is how much text is scanned in about the time of one step.
	bytesPerStep = 16
)

var (
	errSteps = fmt.Errorf("takes more than %d steps to evaluate; simplify its Jinja", maxSteps)
	errBytes = fmt.Errorf("makes more than %d MiB of text and lists; simplify its Jinja", maxBytes>>20)
	errDepth = fmt.Errorf("nests expressions or values more than %d deep; simplify its Jinja", maxDepth)
)

// Budget counts the work of one value with all that it refers to. The zero value is full.
type Budget struct{ steps, bytes, depth int }

// Bytes returns the memory counted so far.
func (b *Budget) Bytes() int { return b.bytes }

// Exhausted reports whether the steps or the memory have run out.
func (b *Budget) Exhausted() bool { return b.steps > maxSteps || b.bytes > maxBytes }

// Charge counts one step that takes so many bytes.
func (b *Budget) Charge(bytes int) error {
	b.steps++
	b.bytes += bytes
	switch {
	case b.steps > maxSteps:
		return errSteps
	case b.bytes > maxBytes:
		return errBytes
	default:
		return nil
	}
}

func (b *Budget) spend(steps int) {
	if b.steps += steps; b.steps > maxSteps {
		check(errSteps)
	}
}

func (b *Budget) scan(text string) { b.spend(len(text) / bytesPerStep) }

// reserve comes before an allocation. The product cannot overflow.
func (b *Budget) reserve(count, size int) {
	check(b.Charge(min(max(count, 0), maxBytes+1) * min(max(size, 0), maxBytes+1)))
}

func (b *Budget) enter() int {
	b.spend(1)
	if b.depth++; b.depth > maxDepth {
		check(errDepth)
	}
	return b.depth - 1
}

func (b *Budget) leave(depth int) { b.depth = depth }

func (b *Budget) write(to *strings.Builder, text string) {
	b.reserve(len(text), 1)
	to.WriteString(text)
}

func (b *Budget) push(list []any, items ...any) []any {
	b.reserve(len(items), itemBytes)
	return append(list, items...)
}

func (b *Budget) transform(items []any, change func(any) any) []any {
	b.reserve(len(items), itemBytes)
	changed := make([]any, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
