package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	eraseLine  = "\r\x1b[K"
	eraseRight = "\x1b[K"
	eraseBelow = "\x1b[J"
	cursorUp   = "\x1b[%dA"
	// Terminals disagree about the width of some characters, and one wrapped
	// row would leave a trail behind every frame.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// screen keeps a live area beneath lines that scroll. Between frames the cursor
// rests on a blank row above the area, so that erasing it needs no count of its
// rows, which a resized window or a typed Enter would falsify.
type screen struct {
	w    io.Writer
	area []string
}

// show writes no escape code as long as it is never given an area.
func (s *screen) show(lines, area []string) {
	if len(lines) == 0 && slices.Equal(area, s.area) {
		return
	}
	var out strings.Builder
	if len(s.area) > 0 && (len(lines) > 0 || len(area) == 0) {
		// From one row down: tmux copies a screen erased from its top into its history.
		fmt.Fprintf(&out, eraseLine+"\n"+eraseBelow+cursorUp, 1)
	}
	out.WriteString(JoinLines(lines))
	if s.area = area; len(area) > 0 {
		// Writing over the last frame, rather than erasing it first, avoids flicker.
		out.WriteString(eraseLine + wrapOff)
		for _, row := range area {
			out.WriteString("\r\n" + row + eraseRight)
		}
		fmt.Fprintf(&out, eraseBelow+wrapOn+cursorUp+"\r", len(area))
	}
	// Progress that cannot be shown is no reason to break off a run.
	_, _ = io.WriteString(s.w, out.String())
}
