package remote

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

//go:embed shell.bash
var shellSource string

// shellLoader takes shell.bash from standard input, which keeps it out of ps and sudo's log.
const shellLoader = `IFS= read -r -t "$1" -d "" source && eval "$source"`

const (
	// stallHeartbeats is how many heartbeats may go unanswered before the peer counts as stalled.
	stallHeartbeats = 3
	writeChunk      = 64 << 10
	pingFrame       = "ping 0 0 0\n"
)

// request is one frame for shell.bash, which describes the format.
type request struct {
	verb    string
	timeout time.Duration // 0: none
	words   []string
	stdin   []byte
}

func (r request) encode(id uint64) []byte {
	seconds := "0"
	if r.timeout > 0 {
		seconds = strconv.FormatFloat(max(r.timeout, time.Millisecond).Seconds(), 'f', 3, 64)
	}
	frame := fmt.Appendf(nil, "%s %d %s %d", r.verb, id, seconds, len(r.stdin))
	for _, word := range r.words {
		frame = fmt.Appendf(frame, " %d", len(word))
	}
	frame = append(frame, '\n')
	for _, word := range r.words {
		frame = append(append(frame, word...), 0)
	}
	return append(frame, r.stdin...)
}

// shell is this side of shell.bash: it sends requests and matches replies to them.
type shell struct {
	process    *rootProcess
	sftpServer string // empty if the host has none

	frames  chan []byte
	quit    chan struct{} // closed to end the shell's input
	exited  chan struct{} // closed at the end of the shell's output
	stirred atomic.Bool   // the peer has shown life since the last heartbeat
	// stalled is the last time at which the peer was found stalled, or nil.
	stalled atomic.Pointer[time.Time]

	// life ends, with the cause, when the shell can no longer be used.
	life context.Context
	end  context.CancelCauseFunc

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan Result
}

// startShell loads shell.bash into a process that runs shellLoader.
func startShell(ctx context.Context, p *rootProcess, heartbeat time.Duration, silentHeartbeats int, notice func(string)) (*shell, error) {
	greeting, err := await(ctx, func() (string, error) {
		if _, err := io.WriteString(p.stdin, shellSource+"\x00"); err != nil {
			return "", p.whyEnded()
		}
		line, err := p.output.ReadString('\n')
		if err != nil {
			return "", p.whyEnded()
		}
		return line[:len(line)-1], nil
	})
	if err != nil {
		p.abort()
		return nil, err
	}
	s := &shell{
		process:    p,
		sftpServer: greeting,
		frames:     make(chan []byte),
		quit:       make(chan struct{}),
		exited:     make(chan struct{}),
		waiting:    map[uint64]chan Result{},
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	go s.writeRequests(heartbeat)
	go s.readReplies()
	go s.watchPeer(heartbeat, silentHeartbeats, notice)
	return s, nil
}

// call sends a request and waits for its reply. If ctx ends first, the reply is dropped.
func (s *shell) call(ctx context.Context, r request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	reply := make(chan Result, 1)
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	s.waiting[id] = reply
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		delete(s.waiting, id)
		s.mu.Unlock()
	}()

	frame, unsent := r.encode(id), s.frames
	for {
		select {
		case unsent <- frame:
			unsent = nil
		case result := <-reply:
			return result, nil
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case <-s.life.Done():
			return Result{}, context.Cause(s.life)
		}
	}
}

// writeRequests is the only writer, so a caller that gives up cannot leave half a frame.
func (s *shell) writeRequests(heartbeat time.Duration) {
	defer s.process.stdin.Close()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		var frame []byte
		select {
		case frame = <-s.frames:
		case <-ticker.C:
			frame = []byte(pingFrame)
		case <-s.quit:
			return
		case <-s.exited:
			return
		}
		for chunk := range slices.Chunk(frame, writeChunk) {
			if _, err := s.process.stdin.Write(chunk); err != nil {
				return // readReplies learns why
			}
			// Heartbeats queue behind a large frame, so its progress has to stand for them.
			if len(chunk) == writeChunk {
				s.stirred.Store(true)
			}
		}
	}
}

func (s *shell) readReplies() {
	defer close(s.exited)
	replies := bufio.NewReader(stirReader{s.process.output, &s.stirred})
	for {
		id, result, err := readReply(replies)
		if errors.Is(err, errMalformedReply) {
			s.end(err)
			return
		}
		if err != nil {
			s.end(s.process.whyEnded())
			return
		}
		s.mu.Lock()
		if reply, ok := s.waiting[id]; ok {
			delete(s.waiting, id)
			reply <- result
		}
		s.mu.Unlock()
	}
}

// watchPeer counts ticks, not elapsed time, so a pause of this process is not blamed on the peer.
func (s *shell) watchPeer(heartbeat time.Duration, silentHeartbeats int, notice func(string)) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for silent := 0; silent <= silentHeartbeats; silent++ {
		select {
		case <-ticker.C:
		case <-s.life.Done():
			return
		}
		if s.stirred.Swap(false) {
			silent = 0
		} else if silent >= stallHeartbeats {
			s.stalled.Store(new(time.Now()))
			if silent == stallHeartbeats+1 {
				notice(fmt.Sprintf("the host has stopped responding; the connection will be closed after %v without a response",
					time.Duration(silentHeartbeats)*heartbeat))
			}
		}
	}
	s.end(fmt.Errorf("no answer for %v", time.Duration(silentHeartbeats)*heartbeat))
}

func (s *shell) stalledSince(since time.Time) bool {
	last := s.stalled.Load()
	return last != nil && last.After(since)
}

// stop ends the shell's input and gives it patience to clean up. It may be called only once.
func (s *shell) stop(timeLimit time.Duration) {
	alive := s.life.Err() == nil
	s.end(errClosed)
	close(s.quit)
	if alive {
		select {
		case <-s.exited:
		case <-time.After(timeLimit):
		}
	}
	s.process.abort()
}

var errMalformedReply = errors.New("the root shell sent a malformed reply")

func readReply(r *bufio.Reader) (id uint64, result Result, err error) {
	if err = scanLine(r, &id, &result.Exit); err != nil {
		return 0, Result{}, err
	}
	if result.Stdout, err = readBytes(r); err != nil {
		return 0, Result{}, err
	}
	result.Stderr, err = readBytes(r)
	return id, result, err
}

func readBytes(r *bufio.Reader) ([]byte, error) {
	var length int64
	if err := scanLine(r, &length); err != nil || length == 0 {
		return nil, err
	}
	// Memory is taken as the bytes arrive, not on the word of the header.
	var data bytes.Buffer
	_, err := io.CopyN(&data, r, length)
	return data.Bytes(), err
}

func scanLine(r *bufio.Reader, numbers ...any) error {
	line, err := r.ReadString('\n')
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanln(line, numbers...); err != nil {
		return errMalformedReply // without the line, which could be part of a secret
	}
	return nil
}

// stirReader raises a flag whenever bytes arrive.
type stirReader struct {
	io.Reader
	stirred *atomic.Bool
}

func (r stirReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.stirred.Store(true)
	}
	return n, err
}
