package bench

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// modelHost keeps files, units, packages and images in memory, and knows the
// scripts that concern them by their first lines. Any other succeeds in silence.
type modelHost struct {
	fleet    *fleet
	name, ip string
	// lag is added to each command once its packages are being installed.
	lag time.Duration

	mu    sync.Mutex
	files map[string]*modelFile
	// has holds directories' modes, links' targets, and the units, images and packages that are there.
	has map[string]string
	// These are when it last gave its facts and had its health checked, and when its node became Ready.
	gatheredAt, checkedAt, readyAt time.Time
}

type modelFile struct {
	host    *modelHost
	content []byte
	mode    string
}

// pullTime lets pulls overlap, so that their number at a time can be seen.
const pullTime = 100 * time.Millisecond

func (h *modelHost) read(name string) ([]byte, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if file := h.files[name]; file != nil {
		return file.content, true
	}
	return nil, false
}

func (h *modelHost) run(script string, args []string) (out string, status int) {
	h.fleet.commands.Add(1)
	title, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
	if strings.HasPrefix(title, "docker pull") {
		defer h.fleet.pulls.enter()()
		time.Sleep(pullTime)
	}
	h.mu.Lock()
	late := h.has["packages"] != ""
	out, status = h.answer(title, args)
	h.mu.Unlock()
	if late {
		time.Sleep(h.lag)
	}
	return out, status
}

func each(words []string, format string) (lines string) {
	for _, word := range words {
		lines += fmt.Sprintf(format, strings.TrimSuffix(word, "-3.11*")) + "\n"
	}
	return lines
}

func (h *modelHost) answer(title string, args []string) (out string, status int) {
	switch title {
	case "# gather facts":
		h.gatheredAt = time.Now()
		return h.facts(), 0
	case "# list the installed versions":
		if h.has["packages"] != "" {
			return each(args, "%s 3.11.0-1"), 0
		}
	case "# list what the planned repositories offer":
		return each(args, "%s.x86_64 3.11.0-1 model") + "-- resolving", 0
	case "# show free space":
		h.checkedAt = time.Now()
		return "/dev/sda1 100000000000 /\n", 0
	case "# yum install":
		h.has["packages"] = "installed"
	case resource.Docker.HasImage:
		if h.has[args[0]] == "" {
			return "", 1
		}
	case "# show a unit":
		return "ActiveState=" + cmp.Or(h.has[args[0]], "inactive") + "\nEnabled=enabled\n", 0
	case "# enable and start a unit":
		if h.has[args[0]] == "" && args[0] == "origin-node" {
			go h.fleet.api.runKubelet(h)
		}
		h.has[args[0]] = "active"
	case "# list a component's containers":
		if h.files[map[string]string{
			layout.Etcd: layout.EtcdPodPath, layout.API: layout.APIPodPath, layout.Controllers: layout.ControllersPodPath,
		}[args[0]]] != nil {
			return "c1 Up\n", 0
		}
	case "# print the names that any of the servers resolves":
		return each(args[1:], "%s"), 0
	case "# print a valid certificate":
		return h.has[path.Base(args[0])], 0
	case "# print the name that the kubelet goes by":
		return h.name, 0
	default:
		if strings.HasPrefix(title, "docker pull") {
			h.has[args[0]] = "pulled"
		}
		return h.answerOfFiles(title, args), 0
	}
	return "", 0
}

func (h *modelHost) sum(name string) string {
	if file := h.files[name]; file != nil {
		return fmt.Sprintf("%x", sha256.Sum256(file.content))
	}
	return "none"
}

func (h *modelHost) answerOfFiles(title string, args []string) (out string) {
	move := func(from, to string) {
		if h.files[from] != nil {
			h.files[to] = h.files[from]
			delete(h.files, from)
		}
	}
	switch title {
	case "# inspect a file and its baseline":
		if out = h.sum(args[1]) + " -\n"; h.files[args[0]] != nil {
			out += h.sum(args[0]) + " -\n" + h.files[args[0]].mode
		}
	case "# inspect files and folders":
		return h.survey(args...)
	case "# put a staged file and its baseline in place":
		move(args[1], args[0])
		move(args[6], args[5])
		h.files[args[0]].mode = args[2]
		return h.survey(args[0], args[5])
	case `[ ! -d "$1" ] || stat -L -c %a -- "$1"`, `[ ! -L "$1" ] || readlink -- "$1"`:
		return h.has[args[0]]
	case "# make a folder":
		h.has[args[0]] = args[1] + "\n"
		return h.survey(args[3:]...)
	case "# make a link":
		h.has[args[0]] = args[1] + "\n"
	}
	return out
}

func (h *modelHost) survey(paths ...string) string {
	var kinds, modes, sums string
	for _, name := range paths {
		switch file := h.files[name]; {
		case file != nil:
			kinds, modes, sums = kinds+"f", modes+file.mode+"\n", sums+h.sum(name)+"  "+name+"\n"
		case h.has[name] != "":
			kinds, modes = kinds+"d", modes+h.has[name]
		default:
			kinds += "-"
		}
	}
	return kinds + "\n" + modes + sums
}

func (h *modelHost) facts() string {
	text := fmt.Sprintf("distribution=centos\nversion=7\nmemory_kib=33000000\narchitecture=x86_64\ncpus=4\nmtu=1500\ninterface=eth0\n"+
		"network_manager=yes\n"+
		"nameservers=10.0.255.1\nuser=root\ngroup=0\nhome=/root\nssh_ports=22\nnodename=%[1]s\nfqdn=%[1]s\nip=%[2]s\naddresses=eth0,%[2]s\n",
		h.name, h.ip)
	if h.has["origin-node"] == "" {
		return text
	}
	text += "managed=yes\nnode_units=origin-node\nkubelet_running=yes\ndocker_running=yes\nnode_config=yes\nresolver_switched=yes\n" +
		"firewall=iptables\n"
	if h.files[layout.APIPodPath] != nil {
		text += "master_config=yes\napi_pod=yes\netcd_pod=yes\netcd_data=yes\n"
	}
	return text
}
