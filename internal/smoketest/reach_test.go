package smoketest

import (
	"errors"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestEachNodeIsTriedForWhatCanBreakOnItAlone(t *testing.T) {
	const absent = "Error: image shiftctl-probe/absent:latest not found"
	for name, c := range map[string]struct{ silent, pull, want string }{
		"all is well":                {"none", absent, ""},
		"a refused login":            {"none", "unauthorized: authentication required", ""},
		"one peer is cut off":        {"10.129.0.1", absent, ""},
		"the node is cut off":        {"10.*", absent, "the pod network: "},
		"a proxy is in the way":      {"none", "Get https://docker-registry.default.svc:5000/v1/_ping: Forbidden", "the registry's service: "},
		"large packets are lost":     {"none", "net/http: TLS handshake timeout", "the registry's service: "},
		"the node lacks the CA":      {"none", "x509: certificate signed by unknown authority", "the node's CA trust: "},
		"the node lacks cluster DNS": {"none", "lookup docker-registry.default.svc on 192.0.2.1:53: no such host", "the node's DNS: "},
	} {
		t.Run(name, func(t *testing.T) {
			apiClient, store := resourcetest.NewAPI(t)
			for host, subnet := range map[string]string{"n2": "10.129.0.0/23", "n3": "10.130.0.0/23"} {
				store.Objects[kube.Ref{Kind: "HostSubnet", Name: host}.Path()] = tree{"host": host, "subnet": subnet}
				store.Objects[kube.Ref{Kind: "Node", Name: host}.Path()] = tree{
					"status": tree{"conditions": []tree{{"type": "Ready", "status": "True"}}},
				}
			}
			machine := resourcetest.New(t)
			machine.Program("timeout", `[[ $6 != `+c.silent+` ]] || exit 124`)
			machine.Program("iptables", ":")
			machine.Program("docker", `echo 'Trying to pull'; echo "`+c.pull+`" >&2; exit 1`)
			reach := &Reach{API: apiClient, Name: "n1", Host: machine.Host(), Peers: []string{"yet-to-join", "n2", "n3"}, HasRegistry: true}
			var err error
			for range 3 {
				err = reach.Check(t.Context())
			}
			problem, _ := errors.AsType[*engine.Problem](err)
			if c.want == "" && err != nil || c.want != "" && (!engine.IsPermanent(err) || !strings.HasPrefix(problem.Cause, c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
