package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// vanished is why the phases of a run that left no last event are Interrupted.
const vanished = "shiftctl exited before the run finished"

// Read gives the state of a run, whether it has ended, is alive or was killed.
// A run that never got as far as its plan has no phases.
func Read(runDir string) (Header, engine.Summary, error) {
	path := filepath.Join(runDir, journalName)
	content, alive, err := snapshot(path)
	if err != nil {
		return Header{}, engine.Summary{}, err
	}
	first, events, _ := bytes.Cut(content, []byte("\n"))
	header, err := parseHeader(first)
	if err != nil {
		return Header{}, engine.Summary{}, fmt.Errorf("%s: %w", path, err)
	}
	summary, err := replay(events, alive)
	if err != nil {
		return Header{}, engine.Summary{}, fmt.Errorf("%s: %w", path, err)
	}
	return header, summary, nil
}

func snapshot(path string) (content []byte, alive bool, err error) {
	file, alive, err := open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	content, err = io.ReadAll(file)
	return content, alive, err
}

// peek reads no more than the header.
func peek(path string) (header Header, alive bool, err error) {
	file, alive, err := open(path)
	if err != nil {
		return Header{}, false, err
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadBytes('\n') // a line that is cut short does not parse
	header, err = parseHeader(line)
	return header, alive, err
}

// open tries the lock before anything is read. In the other order, a run that
// ended in between would look killed.
func open(path string) (file *os.File, alive bool, err error) {
	if file, err = os.Open(path); err != nil {
		return nil, false, err
	}
	// Shared, so that two readers do not take each other for the run.
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if alive = errors.Is(err, syscall.EWOULDBLOCK); err != nil && !alive {
		return nil, false, errors.Join(&os.PathError{Op: "flock", Path: path, Err: err}, file.Close())
	}
	return file, alive, nil
}

func parseHeader(line []byte) (Header, error) {
	// The format alone comes first, for a newer one may give the rest other types.
	var versioned struct{ Format int }
	if json.Unmarshal(line, &versioned) != nil || versioned.Format < 1 {
		return Header{}, errors.New("not a shiftctl journal")
	}
	if versioned.Format > format {
		return Header{}, fmt.Errorf("the journal has format %d, but this shiftctl reads only up to format %d; use a newer shiftctl",
			versioned.Format, format)
	}
	var header Header
	if err := json.Unmarshal(line, &header); err != nil {
		return Header{}, fmt.Errorf("line 1 is damaged: %w", err)
	}
	return header, nil
}

func replay(content []byte, alive bool) (engine.Summary, error) {
	var tracker engine.Tracker
	var last engine.Event
	stopping := false
	lines := bytes.Split(bytes.TrimSuffix(content, []byte("\n")), []byte("\n"))
	for i, line := range lines {
		var event engine.Event
		if err := json.Unmarshal(line, &event); err != nil {
			if i == len(lines)-1 {
				// It is being written, or the writer died in the middle of it.
				break
			}
			return engine.Summary{}, fmt.Errorf("line %d is damaged: %w", i+2, err)
		}
		tracker.Add(event)
		last, stopping = event, stopping || event.Kind == engine.Stopping
	}
	if !alive && !tracker.Summary(last.Time).Ended {
		if !stopping {
			tracker.Add(engine.Event{Time: last.Time, Kind: engine.Stopping, Message: vanished})
		}
		tracker.Add(engine.Event{Time: last.Time, Kind: engine.RunEnded})
	}
	return tracker.Summary(time.Now()), nil
}
