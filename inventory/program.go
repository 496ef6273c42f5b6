package inventory

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// isProgram needs more than the execute bit, which shared directories set on every file.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 64))
	return err == nil && (scriptStart.Match(start) || isMachineCode(start))
}

func isMachineCode(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\x7fELF")) || bytes.HasPrefix(data, []byte("\xcf\xfa\xed\xfe"))
}

// runProgram returns what a program prints. It shares standard input and error,
// so that it can ask and complain without its words entering any message.
func runProgram(ctx context.Context, path string, arguments ...string) ([]byte, error) {
	at := Position{File: path}
	absolute, err := filepath.Abs(path) // a bare name would be looked for in PATH
	if err != nil {
		return nil, unreadable(path, err)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	output := &boundedOutput{stop: stop}
	cmd := exec.CommandContext(running, absolute, arguments...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, output, os.Stderr
	cmd.WaitDelay = time.Second // for a child left behind that holds the pipe
	err = cmd.Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case output.overflowed:
		return nil, errorAt(at, "the script printed more than %d MiB; make it print less", maxScriptOutput>>20)
	case ctx.Err() != nil:
		return nil, errorAt(at, "the script did not finish within %v; run it by itself to see what it waits for", maxScriptTime)
	case failed:
		return nil, errorAt(at, "the script failed (%v); fix the error that it reports", exit)
	case errors.Is(err, fs.ErrNotExist):
		return nil, errorAt(Position{path, 1}, "the script's interpreter is not found; check the #! line, and that it does not end in CRLF")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, errorAt(at, "the script cannot be run (%v); check it and its permissions", err)
	}
	return output.data, nil
}

type boundedOutput struct {
	data       []byte
	overflowed bool
	stop       func()
}

func (b *boundedOutput) Write(more []byte) (int, error) {
	if len(b.data)+len(more) > maxScriptOutput {
		b.overflowed = true
		b.stop()
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, more...)
	return len(more), nil
}
