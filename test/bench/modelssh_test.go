package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// serveSSH is real SSH and SFTP before a host that runs nothing, and connects to nothing but the model's own API.
func (h *modelHost) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		if opening.ChannelType() == "session" {
			go h.serveSession(opening)
		} else {
			go h.serveForward(opening)
		}
	}
}

var readyWord = regexp.MustCompile(`echo (\w+) \$EUID`)

func (h *modelHost) serveSession(opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	if request == nil || request.Reply(true, nil) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	command := string(request.Payload)
	fmt.Fprintf(channel, "\n%s 0\n", readyWord.FindStringSubmatch(command)[1])
	if strings.Contains(command, `exec "$1"`) {
		_ = sftp.NewRequestServer(channel, sftp.Handlers{FileGet: h, FilePut: h, FileCmd: h, FileList: h}).Serve()
		return
	}
	h.serveShell(channel)
}

// serveShell speaks the frames of internal/remote/shell.bash.
func (h *modelHost) serveShell(channel ssh.Channel) {
	input := bufio.NewReader(channel)
	if _, err := input.ReadString(0); err != nil {
		return
	}
	fmt.Fprintln(channel, "/usr/libexec/openssh/sftp-server")
	var replying sync.Mutex
	for {
		line, err := input.ReadString('\n')
		if err != nil {
			return
		}
		header := strings.Fields(line)
		var words []string
		for range header[4:] {
			word, _ := input.ReadString(0)
			words = append(words, strings.TrimSuffix(word, "\x00"))
		}
		length, _ := strconv.Atoi(header[3])
		_, _ = input.Discard(length)
		go func() {
			out, status := "", 0
			if header[0] == "run" {
				out, status = h.run(words[0], words[1:])
			}
			replying.Lock()
			defer replying.Unlock()
			fmt.Fprintf(channel, "%s %d\n%d\n%s0\n", header[1], status, len(out), out)
		}()
	}
}

func (h *modelHost) serveForward(opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	conn := h.fleet.api.dial()
	go func() {
		_, _ = io.Copy(conn, channel)
		conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
}

func (h *modelHost) Fileread(r *sftp.Request) (io.ReaderAt, error) {
	h.fleet.transfers.Add(1)
	if content, found := h.read(r.Filepath); found {
		return bytes.NewReader(content), nil
	}
	return nil, os.ErrNotExist
}

func (h *modelHost) Filewrite(r *sftp.Request) (io.WriterAt, error) {
	h.fleet.transfers.Add(1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.files[r.Filepath] = &modelFile{host: h, mode: "600"}
	return h.files[r.Filepath], nil
}

func (f *modelFile) WriteAt(data []byte, offset int64) (int, error) {
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	f.content = append(f.content, make([]byte, max(0, int(offset)+len(data)-len(f.content)))...)
	return copy(f.content[offset:], data), nil
}

func (h *modelHost) Filecmd(*sftp.Request) error { return nil }

func (h *modelHost) Filelist(r *sftp.Request) (sftp.ListerAt, error) {
	content, found := h.read(r.Filepath)
	if !found {
		return nil, os.ErrNotExist
	}
	info, err := fstest.MapFS{"file": {Data: content}}.Stat("file")
	return oneFile{info}, err
}

type oneFile struct{ os.FileInfo }

func (f oneFile) ListAt(into []os.FileInfo, _ int64) (int, error) {
	into[0] = f.FileInfo
	return 1, io.EOF
}
