package phases

import (
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
)

// A unit reads its files when it starts, and fails on the word fatal.
const trialSystemctl = `unit=${!#}; unit=${unit%.service}
case $* in
show*) if [ -e $ROOT/failed-$unit ]; then echo ActiveState=failed; else echo ActiveState=active; fi; echo "MainPID=$(grep -c $unit $ROOT/restarts)" ;;
is-enabled*) echo enabled ;;
*start\ *) echo $unit >> $ROOT/restarts; rm -f $ROOT/failed-$unit
  case $unit in docker) files=$ROOT/etc/sysconfig/docker ;; *) files=$ROOT/etc/sysconfig/origin-node ;; esac
  ! grep -q fatal $files || touch $ROOT/failed-$unit ;;
esac`

// workersOnTrial carries out one step of an install on both workers.
func workersOnTrial(t *testing.T, of func(*run) engine.Phase, name string) (*serving, func(lines ...string) string) {
	c := newServing(t)
	for _, m := range c.machines {
		m.Program("systemctl", trialSystemctl)
		m.Program("docker", ":")
		m.Program("journalctl", `echo 'Error starting daemon: unknown option fatal'`)
	}
	return c, func(lines ...string) string {
		r := c.begin(append(lines, "openshift_use_openshift_sdn=false", "os_sdn_network_plugin_name=cni")...)
		for _, s := range r.sites {
			s.found.NodeUnits, s.found.DockerRunning = []string{"origin-node"}, c.machines[s.Name].Read("failed-docker") != ""
		}
		steps := slices.DeleteFunc(of(r).Steps, func(step engine.Step) bool { return step.Name != name || r.sites[step.Host].IsMaster })
		for i := range steps {
			steps[i].Needs = nil
		}
		return c.carryOut(t.Context(), steps...)
	}
}

// takeRestarts gives those of the workers since the last call, fewest first.
func (c *serving) takeRestarts() (counts []int) {
	for _, name := range []string{firstNode, secondNode} {
		m := c.machines[name]
		counts = append(counts, len(strings.Fields(m.Read("restarts"))))
		m.Write("restarts", "", 0o600)
	}
	slices.Sort(counts)
	return counts
}

func TestABadChangeOfAServiceReachesOneHostAndIsTakenBack(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		phase           func(*run) engine.Phase
		step, file, bad string
	}{
		{(*run).runtime, "docker", "/etc/sysconfig/docker", "openshift_docker_options=--fatal"},
		{(*run).nodeConfig, "kubelet", "/etc/sysconfig/origin-node", "openshift_http_proxy=http://fatal.example.com:3128"},
	} {
		t.Run(test.step, func(t *testing.T) {
			t.Parallel()
			c, install := workersOnTrial(t, test.phase, test.step)
			c.wantSaid(install())
			c.takeRestarts()
			want := func(when string, restarts ...int) {
				t.Helper()
				files := c.machines[firstNode].Read(test.file) + c.machines[secondNode].Read(test.file)
				if got := c.takeRestarts(); !slices.Equal(got, restarts) || strings.Contains(files, "fatal") {
					t.Errorf("%s: restarts %v, want %v; the files:\n%s", when, got, restarts, files)
				}
			}
			c.wantSaid(install(test.bad), "unknown option fatal", "has been taken back")
			want("after the bad change", 0, 2)
			c.wantSaid(install())
			want("after correcting it", 0, 0)

			c.killAfter("update " + test.file)
			install(test.bad)
			c.wantSaid(install())
			want("after withdrawing a change that was never loaded", 0, 0)

			c.killAfter("restart ")
			install(test.bad)
			c.wantSaid(install(test.bad), "has been taken back")
			if restarts := c.takeRestarts(); restarts[0] != 0 {
				t.Errorf("an interrupted change has reached a second host: restarts %v", restarts)
			}
		})
	}
}

func TestAMastersHealthIsJudgedBeforeTheRun(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	install := func(lines ...string) string {
		r := c.begin(lines...)
		// As if the run's own restart of docker had just taken the API away.
		r.sites[firstMaster].config = nil
		return c.carryOut(t.Context(), r.changeMaster(r.sites[firstMaster], nil).build(r.sites[firstMaster]))
	}
	c.wantSaid(install())
	c.wantSaid(install("osm_api_server_args={'fatal': ['1']}"), "has been taken back")
	if strings.Contains(c.machines[firstMaster].Read(render.MasterConfigPath), "fatal") {
		t.Error("the change has stayed")
	}
}
