// Package tcpprobe tries TCP connections from a host, and says why one fails.
package tcpprobe

import (
	"context"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// Answer is how a connection fared. Beyond the constants, it is the system's own words.
type Answer string

const (
	Accepted     Answer = ""
	Silence      Answer = "no answer"
	NoRoute      Answer = "No route to host"
	NoNetwork    Answer = "Network is unreachable"
	NotPermitted Answer = "Permission denied"
)

// bash makes the connections, since sshd 7.4 would not say why one failed.
// Of a name that does not resolve, only its first line gives the reason.
const script = `# try TCP connections
for target in "${@:3}"; do
  {
    said=$(timeout "$1" bash -c ': < "/dev/tcp/$1/$2"' bash "$target" "$2" 2>&1)
    case $? in
    0) echo ;;
    124) echo '` + string(Silence) + `' ;;
    *) said=${said%%$'\n'*}; echo "${said##*: }" ;;
    esac
  } &
done
wait`

// Try connects to one port of some names or addresses at once, and waits so many seconds.
// The answers are in the order in which they came.
func Try(ctx context.Context, from *resource.Host, seconds int, port string, targets ...string) ([]Answer, error) {
	out, err := from.Run(ctx, script, append([]string{strconv.Itoa(seconds), port}, targets...)...)
	var answers []Answer
	for line := range strings.Lines(out) {
		answers = append(answers, Answer(strings.TrimSpace(line)))
	}
	return answers, err
}
