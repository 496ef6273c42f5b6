package report

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// terminal is just enough of one to show what stays on the screen, history included.
type terminal struct {
	mu       sync.Mutex
	raw      strings.Builder
	rows     [][]rune
	row, col int
}

var terminalToken = regexp.MustCompile("(?s)\x1b\\[\\??([0-9]*)([A-Za-z])|.")

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raw.Write(p)
	for _, token := range terminalToken.FindAllStringSubmatch(string(p), -1) {
		for len(t.rows) <= t.row {
			t.rows = append(t.rows, nil)
		}
		switch row := t.rows[t.row]; {
		case token[0] == "\n":
			t.row, t.col = t.row+1, 0
		case token[0] == "\r":
			t.col = 0
		case token[2] == "A":
			up, _ := strconv.Atoi(token[1])
			t.row -= up
		case token[2] == "K":
			t.rows[t.row] = row[:t.col]
		case token[2] == "J":
			t.rows = append(t.rows[:t.row], row[:t.col])
		case token[2] != "":
		case t.col < len(row):
			row[t.col] = []rune(token[0])[0]
			t.col++
		default:
			t.rows[t.row] = append(row, []rune(token[0])...)
			t.col++
		}
	}
	return len(p), nil
}

func (t *terminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var out strings.Builder
	for _, row := range t.rows {
		out.WriteString(string(row) + "\n")
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

// play needs a synctest bubble. It lags the script a little, so that no event
// falls on the same instant as a frame.
func play(p *Progress, s *script) {
	for _, event := range s.events {
		time.Sleep(time.Until(event.Time.Add(time.Millisecond)))
		p.Event(event)
	}
	time.Sleep(time.Until(epoch.Add(s.elapsed + frameTime + time.Millisecond)))
}

func progressOf(t *testing.T, s *script, o Options) *terminal {
	t.Helper()
	screen := &terminal{}
	synctest.Test(t, func(*testing.T) {
		p := NewProgress(screen, o)
		play(p, s)
		p.Close()
	})
	return screen
}

func TestPlainProgress(t *testing.T) {
	for name, c := range map[string]struct {
		script  *script
		options Options
	}{
		"default": {failedInstall(), Options{}}, "diff": {failedInstall(), Options{Diff: true}},
		"v": {failedInstall(), Options{Verbose: 1}}, "vv": {failedInstall(), Options{Verbose: 2}},
		"check": {checkRun(), Options{}}, "check-diff": {checkRun(), Options{Diff: true}},
	} {
		raw := progressOf(t, c.script, c.options).raw.String()
		golden(t, "progress-"+name, raw)
		if strings.ContainsAny(raw, "\x1b\r") || strings.Contains(raw, "exited with status") {
			t.Errorf("%s: has escape codes, or the cause that belongs to the summary", name)
		}
	}
}

func TestLiveAreaLeavesOnlyTheLinesThatScroll(t *testing.T) {
	options := Options{Terminal: true, Color: true, Diff: true}
	golden(t, "terminal-failed-install", progressOf(t, failedInstall(), options).text())
	golden(t, "terminal-check", progressOf(t, checkRun(), options).text())
	expect(t, "closed in mid-run", progressOf(t, largeRun(5), options).text(), "[prerequisites] node2.example.com: failed: packages\n")
}

func TestLiveAreaFollowsTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var window [2]int
		screen := &terminal{}
		p := NewProgress(screen, Options{Terminal: true, Size: func() (int, int) {
			mu.Lock()
			defer mu.Unlock()
			return window[0], window[1]
		}})
		defer p.Close()
		play(p, largeRun(40))
		var frames string
		for _, size := range [][2]int{{0, 0}, {60, 13}, {40, 7}, {20, 2}, {20, 1}} {
			mu.Lock()
			window = size
			mu.Unlock()
			time.Sleep(frameTime)
			frames += fmt.Sprintf("=== %d by %d\n%s", size[0], size[1], screen.text())
		}
		golden(t, "terminal-frames", frames)
	})
}

func TestLiveAreaAlwaysFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := largeRun(rapid.IntRange(1, 30).Draw(t, "hosts"))
		n := newNarrator(Options{})
		for _, event := range s.events[:rapid.IntRange(0, len(s.events)).Draw(t, "events")] {
			n.add(event)
		}
		width, height := rapid.IntRange(0, 100).Draw(t, "width"), rapid.IntRange(0, 50).Draw(t, "height")
		rows := n.view(epoch.Add(s.elapsed)).render(width, height, false)
		if len(rows) > height {
			t.Fatalf("%d rows", len(rows))
		}
		for _, row := range rows {
			if columns(row) > width || strings.ContainsAny(row, "\t\r\n") {
				t.Fatalf("row %q", row)
			}
		}
	})
}

func notice(message string) engine.Event {
	return engine.Event{Kind: engine.Notice, Phase: "init", Message: message}
}

func TestPromptHasTheTerminalToItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		screen := &terminal{}
		p := NewProgress(screen, Options{Terminal: true})
		play(p, largeRun(1))
		p.Event(notice("before"))
		p.Suspend(func() {
			fmt.Fprint(screen, "Password: ")
			p.Event(notice("meanwhile"))
			time.Sleep(time.Second)
			expect(t, "during the prompt", screen.text(), "[init] cluster: before\nPassword: \n")
			fmt.Fprintln(screen)
		})
		if !strings.Contains(screen.text(), "In Progress") {
			t.Errorf("the live area is not back:\n%s", screen.text())
		}
		p.Close()
		expect(t, "at the end", screen.text(), "[init] cluster: before\nPassword: \n[init] cluster: meanwhile\n")
	})
}

func TestCloseDoesNotWaitForAnUnansweredPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		screen := &terminal{}
		p := NewProgress(screen, Options{Terminal: true})
		play(p, largeRun(1))
		p.Suspend(func() {
			p.Event(notice("last words"))
			p.Close()
		})
		p.Close()
		expect(t, "screen", screen.text(), "[init] cluster: last words\n")
	})
}

func TestStalledOutputHoldsUpNoEventAndLosesNone(t *testing.T) {
	reader, writer := io.Pipe()
	p := NewProgress(writer, Options{})
	for range 1000 {
		p.Event(notice("x"))
	}
	go func() {
		p.Close()
		writer.Close()
	}()
	out, err := io.ReadAll(reader)
	expect(t, "error", err, nil)
	expect(t, "output", string(out), strings.Repeat("[init] cluster: x\n", 1000))
}

func TestHarmless(t *testing.T) {
	expect(t, "ordinary text", Harmless("é 起\t\\ \ufffd"), "é 起\t\\ \ufffd")
	expect(t, "controls", Harmless("\x1b[2J\r\n\x00\x7f\xff\u009b\u202e\u2028"), `\x1b[2J\r\n\x00\x7f\xff\u009b\u202e\u2028`)
}
