package catalog

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

func TestTheCatalogsListOfMembersChangesAndNoOtherArgument(t *testing.T) {
	added, gone := []*cluster.Host{{Facts: cluster.Facts{Hostname: "m2.example.com"}}}, func(host string) bool {
		return host == "m0.example.com"
	}
	for argument, want := range map[string]string{
		"https://m0.example.com:2379,https://m1.example.com:2379": "https://m1.example.com:2379,https://m2.example.com:2379",
		"https://m2.example.com:2379,https://m1.example.com:2379": "https://m2.example.com:2379,https://m1.example.com:2379",
		"--etcd-servers": "--etcd-servers", "": "",
	} {
		if got := string(withMembers([]byte(argument), added, gone)); got != want {
			t.Errorf("%q became %q, not %q", argument, got, want)
		}
	}
}
