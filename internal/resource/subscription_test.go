package resource_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestRegisteringKeepsTheSecretOutOfTheArguments(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("subscription-manager is a Python program, and there is no python3")
	}
	m := resourcetest.New(t)
	m.Write("bin/subscription-manager", "#!"+python+`
import os, sys
done = os.environ["ROOT"] + "/registered"
if sys.argv[1] == "identity":
    sys.exit(0 if os.path.exists(done) else 1)
if __name__ == "__main__":
    with open(done, "w") as file:
        print(sys.argv[1:], os.environ["https_proxy"], "a key" in open("/proc/self/cmdline").read(), file=file)
`, 0o755)
	h := m.Host()
	h.YumProxy = []string{"https_proxy=http://proxy:3128"}
	registration := items(h.Yum().Registration("--activationkey=a key", "--org=7"))
	wantChanges(t, m, registration, "register with the subscription service")
	wantChanges(t, m, registration)
	if got := m.Read("registered"); got != "['register', '--org=7', '--activationkey=a key'] http://proxy:3128 False\n" {
		t.Error(got)
	}
}

const premiumPool = "8a85f98c60c2c2b40160c32447481b48"

// withPools answers in the words of subscription-manager 1.24.
func withPools(t *testing.T) *resourcetest.Machine {
	m := resourcetest.New(t)
	m.Program("subscription-manager", `case "$*" in
		"list --pool-only --consumed"*) cat "$ROOT/attached" || echo 'No consumed subscription pools were found.' ;;
		"list --pool-only --available --matches=Red Hat OpenShift"*) echo `+premiumPool+` ;;
		"list --pool-only --available"*) echo 'No available subscription pools were found matching the expression.' ;;
		"attach --pool="*) echo "${2#*=}" > "$ROOT/attached" ;;
		status) cat "$ROOT/status"; exit 1 ;;
		"repos --list-enabled") sed -n 's/^--enable=/Repo ID:   /p' "$ROOT/repos" ;;
		repos*) printf '%s\n' "${@:2}" > "$ROOT/repos" ;;
	esac`)
	return m
}

func TestAPoolIsAttachedByIDOrByName(t *testing.T) {
	for _, pool := range []string{"", premiumPool, "Red Hat OpenShift*"} {
		m := withPools(t)
		wantChanges(t, m, items(m.Host().Yum().Pool(pool)), "attach the subscription's pool")
		wantChanges(t, m, items(m.Host().Yum().Pool(pool)))
		if got := m.Read("attached"); got != premiumPool+"\n" {
			t.Errorf("%q attached %q", pool, got)
		}
	}
	m := withPools(t)
	_, err := resourcetest.Converge(t, m.Host().Place(m.Host().Yum().Pool("Other"))...)
	if problems := engine.Problems(err); len(problems) != 1 ||
		!strings.Contains(strings.Join(problems[0].Details, ""), "no available pool matches 'Other'") {
		t.Errorf("%+v", problems)
	}
	m.Write("status",
		"Content Access Mode is set to Simple Content Access. This host has access to content, regardless of subscription status.\n", 0o644)
	wantChanges(t, m, items(m.Host().Yum().Pool("Other")))
}

func TestRepositoriesAreChosenOnlyWhileOneIsMissing(t *testing.T) {
	m := withPools(t)
	m.Program("yum-config-manager",
		`if [ "$1" = --disable ]; then echo "$*" > "$ROOT/disabled"; else echo '[main]'; `+
			`[ -e "$ROOT/disabled" ] || echo '[rhui-REGION-rhel-server-releases]'; fi`)
	wantChanges(t, m, items(resource.NoCloudRepositories(), m.Host().Yum().SubscribedRepositories("a", "b")),
		"disable the cloud's own repositories", "enable OpenShift's repositories")
	wantChanges(t, m, items(resource.NoCloudRepositories(), m.Host().Yum().SubscribedRepositories("b")))
	if got := m.Read("disabled") +
		m.Read("repos"); got != "--disable rhui-REGION-rhel-server-releases\n--disable=*\n--enable=a\n--enable=b\n" {
		t.Error(got)
	}
}

func TestNoRepositoryIsDisabledUnlessOpenShiftsCanBeEnabled(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("subscription-manager", `echo "$*" >> "$ROOT/calls"; echo "Error: 'b' does not match a valid repository ID."; exit 1`)
	_, err := resourcetest.Converge(t, m.Host().Place(m.Host().Yum().SubscribedRepositories("a", "b"))...)
	if err == nil || !strings.Contains(strings.Join(engine.Problems(err)[0].Details, ""), "'b' does not match") ||
		strings.Contains(m.Read("calls"), "--disable") {
		t.Errorf("%v, after:\n%s", err, m.Read("calls"))
	}
}

func TestARegisteredHostIsNotPointedAtASatellite(t *testing.T) {
	// 70 is a server that does not answer.
	for identity, installed := range map[string]bool{"0": false, "70": false, "1": true} {
		m := resourcetest.New(t)
		m.Program("subscription-manager", "exit "+identity)
		m.Program("rpm", `echo "$*" > "$ROOT/installed"`)
		m.Program("curl", `[[ ${*: -1} == https://* ]] && : > "${*: -2:1}"`)
		setting := m.Host().Yum().Satellite("satellite.example.com", false)
		setting.Test = `[ -e "$ROOT/installed" ]`
		if _, err := resourcetest.Converge(t, m.Host().Place(setting)...); (err == nil) != installed ||
			(m.Read("installed") != "(absent)") != installed {
			t.Errorf("identity exits with %s: %v, installed %s", identity, err, m.Read("installed"))
		}
	}
}

func TestAnAtomicHostRunsASatellitesScriptOnlyWholeAndUnregistered(t *testing.T) {
	for _, test := range []struct{ identity, download, want string }{
		{identity: "1", download: "0", want: "https://satellite.example.com/pub/katello-rhsm-consumer\n"},
		{identity: "1", download: "18", want: "(absent)"},
		{identity: "0", download: "0", want: "(absent)"},
	} {
		m := resourcetest.New(t)
		m.Program("subscription-manager", "exit "+test.identity)
		m.Program("rpm", "exit 1")
		m.Program("curl", `echo "echo ${*: -1} > '$ROOT/ran'" > "${*: -2:1}"; exit `+test.download)
		setting := m.Host().Yum().Satellite("satellite.example.com", true)
		setting.Test = `[ -e "$ROOT/ran" ]`
		if _, err := resourcetest.Converge(t, m.Host().Place(setting)...); m.Read("ran") != test.want ||
			(err == nil) == (test.want == "(absent)") {
			t.Errorf("%+v: %v, and it ran %s", test, err, m.Read("ran"))
		}
	}
}

func TestSubscriptionsAreTestedOneAtATime(t *testing.T) {
	h := new(resource.Host)
	for _, wanted := range h.Place(
		h.Yum().SubscriptionManager(), h.Yum().Satellite("satellite.example.com", false), h.Yum().Registration("--activationkey=key"),
		h.Yum().Pool(""),
		resource.NoCloudRepositories(), h.Yum().SubscribedRepositories("one"),
	) {
		if wanted.(resource.Placed).Prefetchable() {
			t.Errorf("%s would be tested beside the others", wanted.ID())
		}
	}
}
