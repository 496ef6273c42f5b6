package resource_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// withSystemd keeps one unit's state in files, and answers as version 219 does.
func withSystemd(t *testing.T) *resourcetest.Machine {
	m := resourcetest.New(t)
	m.Write("unit", "ActiveState=inactive\nJob=0\n", 0o644)
	m.Program("journalctl", `echo 'bind: address already in use'`)
	m.Program("systemctl", `case " $* " in
		*" show "*) cat "$ROOT/unit" ;;
		*" is-system-running "*) cat "$ROOT/system" ;;
		*" is-enabled "*) cat "$ROOT/enabled" ;;
		*" enable "*) echo enabled > "$ROOT/enabled" ;;
		*start" "*) echo "$*" >> "$ROOT/calls"; printf 'ActiveState=active\nJob=0\n' > "$ROOT/unit" ;;
		*daemon-reload*) echo "$*" >> "$ROOT/calls" ;;
	esac`)
	return m
}

func TestAServiceRestartsOnlyForAChangedFile(t *testing.T) {
	m := withSystemd(t)
	file := resource.File{Path: m.Path("conf"), Mode: 0o644, Content: []byte("1"), Restarts: []string{"d"}}
	wantChanges(t, m, items(file, resource.Service{Unit: "d"}), "create conf", "enable and start d")
	wantChanges(t, m, items(file, resource.Service{Unit: "d"}))
	file.Content = []byte("2")
	wantChanges(t, m, items(file, resource.Service{Unit: "d"}), "update conf", "restart d")
	wantChanges(t, m, items(file, resource.Service{Unit: "d"}))
	if got, want := m.Read("calls"),
		"daemon-reload\n--no-block start -- d.service\ndaemon-reload\n--no-block restart -- d.service\n"; got != want {
		t.Errorf("calls: %q", got)
	}
}

func TestAUnitWatchTellsStartingFromFailing(t *testing.T) {
	m := withSystemd(t)
	var watch resource.UnitWatch
	for _, test := range []struct{ state, want string }{
		{"ActiveState=active\nJob=0", "[]"},
		{"ActiveState=active\nJob=71", "d is starting"},
		{"ActiveState=inactive\nJob=71", "d is waiting for other units"},
		{"ActiveState=failed\nJob=", "d failed to start [bind: address already in use]"},
		{"ActiveState=activating\nSubState=auto-restart\nExecMainExitTimestampMonotonic=1", "d is starting"},
		{"ActiveState=activating\nSubState=auto-restart\nExecMainExitTimestampMonotonic=1", "d is starting"},
		{"ActiveState=activating\nSubState=auto-restart\nExecMainExitTimestampMonotonic=2", "d is starting"},
		{"ActiveState=activating\nSubState=auto-restart\nExecMainExitTimestampMonotonic=3", "d keeps exiting [bind: address already in use]"},
	} {
		m.Write("unit", test.state+"\n", 0o644)
		if got := fmt.Sprint(engine.Problems(watch.Running(t.Context(), m.Host(), "d"))); !strings.Contains(got, test.want) {
			t.Errorf("%q gives %s, want %s", test.state, got, test.want)
		}
	}
}

func TestAUnitOfAHostThatShutsDownHasNotFailed(t *testing.T) {
	m := withSystemd(t)
	m.Write("system", "stopping\n", 0o644)
	if err := new(resource.UnitWatch).Running(t.Context(), m.Host(), "d"); !errors.Is(err, resource.ErrBooting) {
		t.Error(err)
	}
}

func withDocker(t *testing.T) *resourcetest.Machine {
	m := resourcetest.New(t)
	m.Write("containers", "", 0o644)
	m.Program("systemctl", "")
	m.Program("docker", `case $1 in
		ps) cat "$ROOT/containers" ;;
		stop) echo "${*: -1}" >> "$ROOT/stopped" ;;
		inspect) echo "    \"StartedAt\": \"$(cat "$ROOT/started")\"," ;;
		rm) echo "$2" >> "$ROOT/removed" ;;
	esac`)
	return m
}

func TestAStaticPodIsRestartedOnlyIfItWasRunning(t *testing.T) {
	m := withDocker(t)
	config := resource.File{Path: m.Path("config"), Mode: 0o644, Content: []byte("1"), Restarts: []string{"api"}}
	pod := resource.StaticPod{Component: "api", Manifest: resource.File{Path: m.Path("pod"), Mode: 0o600, Content: []byte("x")}}
	wantChanges(t, m, items(config, pod), "create config", "create pod and start pod master-api")
	m.Write("containers", "c1 Up 2 minutes\n", 0o644)
	wantChanges(t, m, items(config, pod))
	config.Content = []byte("2")
	wantChanges(t, m, items(config, pod), "update config", "restart pod master-api")
	if m.Read("stopped") != "c1\n" {
		t.Errorf("stopped: %q", m.Read("stopped"))
	}
}

func TestARestartedPodDoesNotWaitForTheKubeletsBackOff(t *testing.T) {
	for age, removed := range map[time.Duration]string{time.Minute: "c1\nc2\n", time.Hour: "(absent)"} {
		m := withDocker(t)
		m.Write("containers", "c2 Up\nc1 Exited (0)\n", 0o644)
		m.Write("started", time.Now().Add(-age).UTC().Format(time.RFC3339Nano), 0o644)
		config := resource.File{Path: m.Path("config"), Mode: 0o644, Content: []byte("1"), Restarts: []string{"api"}}
		wantChanges(t, m, items(config, resource.StaticPod{Component: "api"}), "create config", "restart pod master-api")
		if m.Read("stopped") != "c2\n" || m.Read("removed") != removed {
			t.Errorf("after %s: stopped %q, removed %q", age, m.Read("stopped"), m.Read("removed"))
		}
	}
}

func TestARepairedPodDoesNotWaitForTheKubeletsBackOff(t *testing.T) {
	m := withDocker(t)
	m.Write("containers", "c2 Up\nc1 Exited (1)\n", 0o644)
	wantChanges(t, m, items(resource.Revived("api")))
	m.Write("containers", "c2 Exited (1)\nc1 Exited (1)\n", 0o644)
	wantChanges(t, m, items(resource.Revived("api")), "start pod master-api without waiting for the kubelet's back-off")
	if m.Read("removed") != "c2\nc1\n" {
		t.Errorf("removed: %q", m.Read("removed"))
	}
}

func withRPM(t *testing.T, installed string) *resourcetest.Machine {
	m := resourcetest.New(t)
	m.Write("installed", installed, 0o644)
	m.Program("rpm", `case $2 in
		--qf) for name in "${@:4}"; do grep "^$name " "$ROOT/installed" || echo "package $name is not installed"; done ;;
		--whatprovides) for name in "${@:3}"; do grep -w "$name" "$ROOT/installed" || echo "no package provides $name"; done ;;
		--nodeps) for build in "${@:3}"; do sed -i "/^${build/-3/ 3}$/d" "$ROOT/installed"; done ;;
	esac`)
	m.Program("yum", `echo "$*" >> "$ROOT/calls"; printf 'origin 3.11.0-1.el7\ndnsmasq 2.76-1\n' >> "$ROOT/installed"`)
	return m
}

func TestMissingPackagesAreInstalledInOneTransaction(t *testing.T) {
	m := withRPM(t, "iproute 4.11-1\nmoby 1-1 provides docker\n")
	packages := resource.Packages{{Name: "origin", Version: "-3.11*"}, {Name: "iproute"}, {Name: "docker"}, {Name: "dnsmasq"}}
	wantChanges(t, m, items(packages), "install origin-3.11*, dnsmasq")
	wantChanges(t, m, items(packages))
	if got := m.Read("calls"); got != "-y --setopt=skip_missing_names_on_install=0 install origin-3.11* dnsmasq\n" {
		t.Errorf("yum %q", got)
	}
}

func TestAnInstalledPackageIsNotUpdated(t *testing.T) {
	m := withRPM(t, "origin 3.10.0-1.el7\n")
	_, err := resourcetest.Converge(t, m.Host().Place(resource.Packages{{Name: "origin", Version: "-3.11*"}})...)
	if got := fmt.Sprint(engine.Problems(err)); !strings.Contains(got, "origin 3.10.0-1.el7 is installed") || m.Read("calls") != "(absent)" {
		t.Errorf("%s; yum %s", got, m.Read("calls"))
	}
}

func TestAnUpdateThatWasCutOffIsFinished(t *testing.T) {
	const old, updated = "origin 3.10.0-1.el7\n", "origin 3.11.0-1.el7\n"
	for _, both := range []string{old + updated, updated + old} {
		m := withRPM(t, both)
		wantChanges(t, m, items(resource.Updated{{Name: "origin", Version: "-3.11.0"}}), "finish the interrupted update of the packages")
		if m.Read("installed") != updated || m.Read("calls") != "(absent)" {
			t.Errorf("installed: %s; yum %s", m.Read("installed"), m.Read("calls"))
		}
	}
}

func TestPackageVersions(t *testing.T) {
	for suffix, want := range map[string]bool{
		"": true, "-3.11*": true, "-3.11.117": true, "-3.11.117-1.git.0.el7": true, "-3.11.117-1.git.0.el7.x86_64": true, "-3.11.11": false,
		"-3.11": false,
	} {
		if got := (resource.Package{Version: suffix}).Accepts("3.11.117-1.git.0.el7"); got != want {
			t.Errorf("%q accepts: %v", suffix, got)
		}
	}
}

func TestSELinuxBooleansThatThePolicyLacksArePassedOver(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("booleans", "a --> on\nb --> off\nc --> off\n", 0o644)
	m.Program("getsebool", `grep "^$1 " "$ROOT/booleans"`)
	m.Program("setsebool", `echo "$*" >> "$ROOT/calls"; sed -i s/off/on/ "$ROOT/booleans"`)
	wantChanges(t, m, items(resource.SELinuxBooleans("containers", "a", "unknown", "b", "c")), "turn on the SELinux booleans for containers")
	if got := m.Read("calls"); got != "-P b=on c=on\n" {
		t.Errorf("setsebool %q", got)
	}
}

func TestFirewalldPortsAreOpenedNowAndForGood(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("now", "8080/tcp", 0o644)
	m.Write("saved", "80/tcp", 0o644)
	m.Program("firewall-cmd", `file=$ROOT/now; [ "$1" != --permanent ] || { file=$ROOT/saved; shift; }
		if [ "$1" = --list-ports ]; then cat "$file"; else printf ' %s' "${@#--add-port=}" >> "$file"; fi`)
	wantChanges(t, m, items(resource.FirewalldPorts([]string{"80/tcp", "9000-10000/tcp"})), "open the cluster's ports in firewalld")
	if got := m.Read("now"); got != "8080/tcp 80/tcp 9000-10000/tcp" {
		t.Errorf("open now: %q", got)
	}
}

func TestAFailingCommandIsQuoted(t *testing.T) {
	m := resourcetest.New(t)
	_, err := resourcetest.Converge(t, m.Host().Place(resource.Setting{Summary: "x", Test: "false", Set: `echo noise; seq 20 >&2; exit 3`})...)
	if got := fmt.Sprint(engine.Problems(err)); !strings.Contains(got, "exit status 3 [13 14 15 16 17 18 19 20]") {
		t.Error(got)
	}
}
