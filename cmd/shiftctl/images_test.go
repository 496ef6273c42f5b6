package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/mirror/mirrortest"
)

// TestMirrorScripts runs testdata/mirror/*.txtar, with an inventory whose images are all in $SOURCE.
func TestMirrorScripts(t *testing.T) {
	source := mirrortest.Start(t, mirrortest.Config{Password: "source-secret", Tokens: true})
	target := mirrortest.Start(t, mirrortest.Config{Password: "target-secret"})
	source.AddSchema1("coreos/etcd", "v3.2.32")
	for _, component := range []string{"node", "pod", "control-plane", "recycler", "deployer", "docker-builder"} {
		source.AddList("okd/origin-"+component, "v3.11.0")
	}
	hosts := clustertest.Minimal + "openshift_image_tag=v3.11.0\noreg_url=" + source.Host + "/okd/origin-${component}:${version}\n" +
		"oreg_auth_user=builder\noreg_auth_password=source-secret\n" +
		"openshift_additional_registry_credentials=[{'host': '" + target.Host + "', 'user': 'builder', 'password': 'target-secret'}]\n"
	testscript.Run(t, testscript.Params{
		Dir: "testdata/mirror",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SOURCE", source.Host)
			env.Setenv("TARGET", target.Host)
			env.Setenv("CA", source.CAFile)
			return os.WriteFile(filepath.Join(env.WorkDir, "hosts"), []byte(hosts), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}
