package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/pkg/sftp"
)

const smallFile = 32 << 10

// ReadFile returns a file's contents, read as root. A missing file gives fs.ErrNotExist.
func (c *Conn) ReadFile(ctx context.Context, path string) ([]byte, error) {
	if c.shell.sftpServer == "" {
		return c.fileCommand(ctx, "read", Command{Script: readScript, Args: []string{path}})
	}
	return c.withSFTP(ctx, "read", path, func(client *sftp.Client) ([]byte, error) {
		file, err := client.Open(path)
		if err != nil {
			return nil, err
		}
		// Nothing depends on the answer, which would cost a round trip.
		defer func() { go file.Close() }()
		// Most files end within this, and WriteTo would first ask for their size.
		head := make([]byte, smallFile)
		n, err := file.Read(head)
		if err == io.EOF { //nolint:errorlint // the end of the connection may wrap it, and is not the end of the file
			return bytes.Clone(head[:n]), nil
		} else if err != nil {
			return nil, err
		}
		data := bytes.NewBuffer(head[:n])
		_, err = file.WriteTo(data)
		return data.Bytes(), err
	})
}

// WriteFile makes a new file, as root and with mode 0600 from the first instant. A file or link
// that is already at path is removed, never written through.
func (c *Conn) WriteFile(ctx context.Context, path string, data []byte) error {
	if c.shell.sftpServer == "" {
		_, err := c.fileCommand(ctx, "write", Command{Script: writeScript, Args: []string{path}, Stdin: data})
		return err
	}
	data = bytes.Clone(data) // the transfer may outlive a cancelled call
	_, err := c.withSFTP(ctx, "write", path, func(client *sftp.Client) ([]byte, error) {
		file, err := createAfresh(client, path)
		if err != nil {
			return nil, err
		}
		// The server's umask has seen to the mode, unless the directory has a default ACL.
		if err = file.Chmod(0o600); err == nil {
			_, err = file.Write(data)
		}
		if closeErr := file.Close(); err == nil {
			err = closeErr
		}
		return nil, err
	})
	return err
}

func createAfresh(client *sftp.Client, path string) (*sftp.File, error) {
	const exclusively = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := client.OpenFile(path, exclusively)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	// SFTP version 3 has no status for "exists", so look.
	leftover, statErr := client.Lstat(path)
	if statErr != nil {
		return nil, err
	}
	if leftover.IsDir() {
		return nil, syscall.EISDIR
	}
	if err := client.Remove(path); err != nil {
		return nil, err
	}
	return client.OpenFile(path, exclusively)
}

func (c *Conn) withSFTP(ctx context.Context, op, path string, work func(*sftp.Client) ([]byte, error)) ([]byte, error) {
	bounded, cancel := endingWith(ctx, c.shell.life)
	defer cancel()
	data, err := await(bounded, func() ([]byte, error) {
		client, err := c.sftpClient()
		if err != nil {
			return nil, c.lost(fmt.Errorf("cannot start sftp-server: %w", err))
		}
		data, err := work(client)
		if err != nil {
			return nil, c.fileError(op, path, err)
		}
		return data, nil
	})
	if err != nil {
		return nil, c.blame(ctx, err)
	}
	return data, nil
}

func (c *Conn) fileError(op, path string, err error) error {
	var status *sftp.StatusError
	var inner *fs.PathError
	switch {
	case errors.As(err, &status):
		if status.FxCode() == sftp.ErrSSHFxFailure {
			// OpenSSH gives no more detail than "Failure".
			err = errors.New("sftp-server failed: the path may be a directory, or the file system may be full or read-only")
		}
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EISDIR):
		if errors.As(err, &inner) {
			err = inner.Err
		}
	default:
		return c.lost(fmt.Errorf("%s %s: %w", op, path, err))
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// sftpClient runs the host's sftp-server as a command, not as the subsystem: only so can it run
// under sudo, and with a umask that makes new files private.
func (c *Conn) sftpClient() (*sftp.Client, error) {
	c.sftpMu.Lock()
	defer c.sftpMu.Unlock()
	if c.sftp != nil {
		return c.sftp, nil
	}
	ctx, cancel := context.WithTimeoutCause(c.shell.life, c.timeout, timeoutError(c.timeout))
	defer cancel()
	server, err := c.launcher.launch(ctx, `umask 077; cd /; exec "$1"`, c.shell.sftpServer)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(c.shell.life, server.abort)
	c.sftp, err = await(ctx, func() (*sftp.Client, error) {
		return sftp.NewClientPipe(server.output, server.stdin, sftp.UseConcurrentWrites(true))
	})
	if err != nil {
		server.abort()
	}
	return c.sftp, err
}

// Without an sftp-server, as on a machine that is reached locally and has no sshd, files go
// through the shell.
const (
	exitNoSuchFile = 44

	readScript  = `[[ -e $1 ]] || exit 44; exec cat -- "$1"`
	writeScript = `[[ -d $(dirname -- "$1") ]] || exit 44
umask 077
rm -f -- "$1" && dd of="$1" bs=64K conv=excl status=none && chmod 600 -- "$1"`
)

func (c *Conn) fileCommand(ctx context.Context, op string, cmd Command) ([]byte, error) {
	result, err := c.Run(ctx, cmd)
	switch {
	case err != nil:
		return nil, err
	case result.Exit == 0:
		return result.Stdout, nil
	case result.Exit == exitNoSuchFile:
		err = fs.ErrNotExist
	case result.TimedOut:
		err = os.ErrDeadlineExceeded
	default:
		err = errors.New(lastLines(string(result.Stderr)))
	}
	return nil, &fs.PathError{Op: op, Path: cmd.Args[0], Err: err}
}
