package preflight

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestDockerGetsNoDiskThatHoldsData(t *testing.T) {
	for _, test := range []struct{ name, parts, signs, group, image, live, want string }{
		{name: "empty", want: "<nil>"},
		{name: "a file system", signs: "0x0,uuid,,xfs", want: "is not empty"},
		{name: "partitions", parts: "/dev/vdb1", want: "is not empty"},
		{name: "another volume group", parts: "/dev/vdb1", group: "docker_vg2", want: "is not empty"},
		{name: "set up by an earlier run", parts: "/dev/vdb1", group: "docker_vg", image: "a", want: "<nil>"},
		{name: "docker runs elsewhere", live: "overlay2 in /srv/docker", want: "would no longer see them"},
		{name: "images where it would be mounted", image: "a", want: "would hide"},
	} {
		t.Run(test.name, func(t *testing.T) {
			machine := resourcetest.New(t)
			machine.Program("lsblk", "printf '%s\\n' /dev/vdb "+test.parts)
			machine.Program("wipefs", "printf '%s\\n' '# offset,uuid,label,type' "+test.signs)
			machine.Program("pvs", "echo '  "+test.group+"'")
			machine.Program("lvs", "true")
			machine.Program("systemctl", "true")
			machine.Program("docker", "echo "+test.live)
			if test.image != "" {
				machine.Write("docker/image/overlay2/imagedb/content/sha256/"+test.image, "", 0o600)
			}
			// A test has no block device.
			out, err := machine.Host().Run(t.Context(), strings.Replace(diskScript, `[ -b "$1" ]`, "true", 1), "/dev/vdb", "docker_vg",
				machine.Path("docker"))
			if got := fmt.Sprint(checkDisk("n1", out, &cluster.DockerStorage{Device: "/dev/vdb"})); err != nil || !strings.Contains(got, test.want) {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestALiveNodeKeepsItsRuntime(t *testing.T) {
	s := Subject{
		Host: &cluster.Host{HostSpec: cluster.HostSpec{CRIO: true}}, Found: facts.Report{KubeletConfigured: true, DockerRunning: true},
	}
	if err := RuntimeFit(t.Context(), s); err == nil || !strings.Contains(err.Error(), "cannot change its container runtime") {
		t.Errorf("got %v", err)
	}
	s.Found.KubeletUsesCRIO = true
	if err := RuntimeFit(t.Context(), s); err != nil {
		t.Error(err)
	}
}
