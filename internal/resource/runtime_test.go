package resource_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// The answers have the shape of crictl 1.11's.
func TestCRIOsContainersAndDigestsAreRead(t *testing.T) {
	machine := resourcetest.New(t)
	machine.Program("systemctl", `[ "$3" = crio ]`)
	machine.Program("crictl", `case $1 in
ps) printf '%s\n' 'CONTAINER ID   IMAGE   CREATED   STATE   NAME   ATTEMPT' 'c3   i   Less than a second ago   Created   api   2' \
  'c2   i   About a minute ago   Running   api   1' 'c1   i   2 days ago   Exited   api   0' ;;
inspecti) printf '%s\n' '{"status": {"repoDigests": [' '"other/plane@sha256:0a",' '"mirror:5000/plane@sha256:1b"]}}' ;;
esac`)
	host := machine.Host()
	host.UsesCRIO = true
	containers, err := host.Containers(t.Context(), "api")
	if diff := cmp.Diff([]resource.Container{{ID: "c3"}, {ID: "c2", Running: true}, {ID: "c1", Exited: true}}, containers); diff != "" ||
		err != nil {
		t.Error(err, diff)
	}
	if digest, err := host.ImageDigest(t.Context(), "mirror:5000/plane:v3.11"); digest != "sha256:1b" || err != nil {
		t.Error(digest, err)
	}
}
