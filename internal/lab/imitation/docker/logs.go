package docker

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
)

// Each line of a log starts with the mark of its stream.
const stdoutMark, stderrMark = '1', '2'

type containerLog struct {
	file           *os.File
	stdout, stderr logStream
}

func createLog(path string) (*containerLog, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &containerLog{file, logStream{file: file, mark: stdoutMark}, logStream{file: file, mark: stderrMark}}, err
}

func (l *containerLog) Close() error {
	return errors.Join(l.stdout.flush(), l.stderr.flush(), l.file.Close())
}

type logStream struct {
	file       io.Writer
	mark       byte
	unfinished []byte
}

func (s *logStream) Write(text []byte) (int, error) {
	var marked []byte
	pending := slices.Concat(s.unfinished, text)
	s.unfinished = nil
	for line := range bytes.Lines(pending) {
		if line[len(line)-1] == '\n' {
			marked = append(append(marked, s.mark), line...)
		} else {
			s.unfinished = line
		}
	}
	_, err := s.file.Write(marked)
	return len(text), err
}

func (s *logStream) flush() (err error) {
	if len(s.unfinished) > 0 {
		_, err = s.Write([]byte("\n"))
	}
	return err
}

// WriteLog gives the container's last lines, or all of them if tail is negative.
func (c *Container) WriteLog(tail int, stdout, stderr io.Writer) error {
	content, err := os.ReadFile(c.LogPath)
	if err != nil {
		return err
	}
	lines := slices.Collect(bytes.Lines(content))
	if tail >= 0 {
		lines = lines[max(0, len(lines)-tail):]
	}
	for _, line := range lines {
		stream := stdout
		if line[0] == stderrMark {
			stream = stderr
		}
		if _, err := stream.Write(line[1:]); err != nil {
			return err
		}
	}
	return nil
}
