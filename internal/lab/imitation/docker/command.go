package docker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/spf13/pflag"
)

const version = "1.13.1"

// invocation is one run of the docker command.
type invocation struct {
	*pflag.FlagSet
	args           []string
	stdout, stderr io.Writer
	// status is for a command that does not fail itself.
	status int
}

var commands = map[string]func(*invocation) error{
	"version": (*invocation).version, "info": (*invocation).info,
	"pull": (*invocation).pull, "tag": (*invocation).tag, "inspect": (*invocation).inspect,
	"ps": (*invocation).ps, "stop": (*invocation).stop, "rm": (*invocation).rm,
	"logs": (*invocation).logs, "exec": (*invocation).exec,
}

// Command is the docker command, and returns its exit status. What it does not imitate, it refuses.
func Command(args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 || commands[args[0]] == nil {
		fmt.Fprintf(stderr, "docker: the lab's imitation of docker has no command %q\n", strings.Join(args, " "))
		return 125
	}
	i := &invocation{FlagSet: pflag.NewFlagSet(args[0], pflag.ContinueOnError), args: args[1:], stdout: stdout, stderr: stderr}
	if err := commands[args[0]](i); err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return i.status
}

// anyNumber is for the most arguments that a command takes.
const anyNumber = 1 << 30

func (i *invocation) parse(least, most int) error {
	err := i.Parse(i.args)
	if err == nil && (i.NArg() < least || i.NArg() > most) {
		err = errors.New("wrong number of arguments")
	}
	if err != nil {
		return fmt.Errorf("docker %s (the lab's imitation): %w", i.Name(), err)
	}
	return nil
}

// each goes on after a failure.
func (i *invocation) each(do func(argument string) error) error {
	var failures error
	for _, argument := range i.Args() {
		failures = errors.Join(failures, do(argument))
	}
	return failures
}

func (i *invocation) print(format string, value any) error {
	parsed, err := template.New("").Option("missingkey=error").Funcs(template.FuncMap{
		"join": strings.Join,
		"json": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
	}).Parse(format + "\n")
	if err != nil {
		return err
	}
	return parsed.Execute(i.stdout, value)
}

type fields = map[string]any

// describeDaemon fails unless the daemon answers.
func (i *invocation) describeDaemon(defaultFormat string, description fields) error {
	format := i.StringP("format", "f", defaultFormat, "")
	if err := i.parse(0, 0); err != nil {
		return err
	}
	if _, err := Containers(); err != nil {
		return err
	}
	return i.print(*format, description)
}

func (i *invocation) version() error {
	side := fields{"Version": version, "APIVersion": "1.26"}
	return i.describeDaemon("Client:\n Version: {{.Client.Version}} (imitation)\n\nServer:\n Version: {{.Server.Version}} (imitation)",
		fields{"Client": side, "Server": side})
}

func (i *invocation) info() error {
	return i.describeDaemon("Server Version: {{.ServerVersion}} (imitation)\nStorage Driver: {{.Driver}}\nDocker Root Dir: {{.DockerRootDir}}", fields{
		"ServerVersion": version, "Driver": "overlay2", "DockerRootDir": rootDir, "CgroupDriver": "systemd",
		"DriverStatus": [][2]string{{"Backing Filesystem", "extfs"}, {"Supports d_type", "true"}},
	})
}

func (i *invocation) pull() error {
	if err := i.parse(1, 1); err != nil {
		return err
	}
	logins := filepath.Join(cmp.Or(os.Getenv("HOME"), "/root"), ".docker/config.json")
	digest, err := Pull(i.Arg(0), logins)
	if err == nil {
		fmt.Fprintf(i.stdout, "Digest: %s\nStatus: Downloaded newer image for %s\n", digest, i.Arg(0))
	}
	return err
}

func (i *invocation) tag() error {
	if err := i.parse(2, 2); err != nil {
		return err
	}
	_, err := call[None]("Tag", TagRequest{i.Arg(0), i.Arg(1)})
	return err
}

func (i *invocation) inspect() error {
	kind, format := i.String("type", "", ""), i.StringP("format", "f", "[{{json .}}]", "")
	if err := i.parse(1, anyNumber); err != nil {
		return err
	}
	if *kind != "image" {
		return errors.New("the lab's imitation of docker inspects only with --type=image")
	}
	return i.each(func(name string) error {
		image, err := Inspect(name)
		if err != nil {
			return err
		}
		return i.print(*format, fields{"Id": image.ID, "ID": image.ID, "RepoTags": image.RepoTags, "RepoDigests": image.RepoDigests})
	})
}

// eachContainer names those that it succeeded on.
func (i *invocation) eachContainer(do func(id string) error) error {
	if err := i.parse(1, anyNumber); err != nil {
		return err
	}
	return i.each(func(id string) error {
		err := do(id)
		if err == nil {
			fmt.Fprintln(i.stdout, id)
		}
		return err
	})
}

func (i *invocation) stop() error {
	seconds := i.IntP("time", "t", 10, "")
	return i.eachContainer(func(id string) error { return Stop(id, time.Duration(*seconds)*time.Second) })
}

func (i *invocation) rm() error { return i.eachContainer(Remove) }

func (i *invocation) logs() error {
	tail := i.String("tail", "all", "")
	if err := i.parse(1, 1); err != nil {
		return err
	}
	c, err := call[Container]("Get", i.Arg(0))
	if err != nil {
		return err
	}
	lines, err := strconv.Atoi(*tail)
	if err != nil {
		lines = -1
	}
	return c.WriteLog(lines, i.stdout, i.stderr)
}

func (i *invocation) exec() error {
	i.SetInterspersed(false)
	if err := i.parse(2, anyNumber); err != nil {
		return err
	}
	result, err := call[ExecResult]("Exec", ExecRequest{i.Arg(0), i.Args()[1:]})
	if err != nil {
		return err
	}
	i.status = result.ExitCode
	_, outErr := i.stdout.Write(result.Stdout)
	_, err = i.stderr.Write(result.Stderr)
	return errors.Join(outErr, err)
}
