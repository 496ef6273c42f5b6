package facts

import (
	"fmt"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestNodesAreNamedAsTheirCloudDoes(t *testing.T) {
	for _, test := range []struct{ kind, zone, want string }{
		{"aws", "eu-west-1b", "{ip-10-0-0-5.eu-west-1.compute.internal [ip-10-0-0-5.corp.example 203.0.113.5]}"},
		{"aws", "us-east-1a", "{ip-10-0-0-5.ec2.internal [ip-10-0-0-5.corp.example 203.0.113.5]}"},
		{"openstack", "nova", "{app-0.cloud.example [ip-10-0-0-5.corp.example 203.0.113.5]}"},
		{"gce", "", "{ [203.0.113.5]}"},
		{"vsphere", "", "{ []}"},
	} {
		machine := resourcetest.New(t)
		machine.Program("curl", `case ${*: -1} in
			*/local-hostname) printf ip-10-0-0-5.corp.example ;;
			*/public-ipv4 | */external-ip) printf 203.0.113.5 ;;
			*/availability-zone) printf %s '`+test.zone+`' ;;
			*/meta_data.json) printf '{\n"name": "app-0.cloud.example"}' ;;
			*) exit 22 ;;
			esac`)
		if got, err := AskCloud(t.Context(), machine.Host(), test.kind); fmt.Sprint(got) != test.want || err != nil {
			t.Errorf("%s in %s: got %v, %v", test.kind, test.zone, got, err)
		}
	}
}
