package phases

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// withContainers has either runtime list and stop them. Each is known by docker's name for it, without the slash.
func withContainers(m *resourcetest.Machine, runtime string, names ...string) {
	m.Write("containers", strings.Join(names, "\n")+"\n", 0o600)
	m.Write("stopped", "", 0o600)
	m.Program("systemctl", `[ "$2" != is-active ] || [ "$3" = `+runtime+` ]`)
	const stop = `stop) for id in "${@:4}"; do echo "$id" >> $ROOT/stopped; sed -i "/^$id$/d" $ROOT/containers; done ;;`
	m.Program("docker", `case $1 in
ps) [[ $* =~ name=([^ ]*) ]]; filter=${BASH_REMATCH[1]}
  while read -r id; do [[ ! /$id =~ $filter ]] || if [[ $* == *--format* ]]; then echo "$id Up"; else echo "$id"; fi; done < $ROOT/containers ;;
`+stop+` esac`)
	m.Program("crictl", `case $1 in
ps) while IFS=_ read -r _ container pod namespace rest; do
    for word; do
      case $word in io.kubernetes.container.name=$container | io.kubernetes.pod.name=$pod | io.kubernetes.pod.namespace=$namespace) ;; *=*) continue 2 ;; esac
    done
    echo "k8s_${container}_${pod}_${namespace}_$rest"
  done < $ROOT/containers ;;
`+stop+` esac`)
}

func TestARestoreRestartsOnlyTheClustersOwnWatchers(t *testing.T) {
	t.Parallel()
	own := []string{"k8s_sdn_sdn-a_openshift-sdn_1_0", "k8s_router_router-1-a_default_2_0", "k8s_router_shard-1-a_edge_3_0", "k8s_router_manager-a_kube-service-catalog_7_0"}
	others := []string{"k8s_router_router-1-a_shop_4_0", "k8s_sdn_sdn-a_shop_5_0", "k8s_router_web-1-a_default_6_0", "k8s_POD_router-1-a_default_2_0"}
	for _, runtime := range []string{"docker", "crio"} {
		c := newServing(t)
		for _, pod := range []struct{ namespace, name, variable string }{
			{"default", "router-1-a", "ROUTER_SERVICE_NAMESPACE"}, {"edge", "shard-1-a", "ROUTER_SERVICE_NAMESPACE"}, {"shop", "router-1-a", "PORT"}, {"default", "web-1-a", "PORT"},
			{"kube-service-catalog", "manager-a", "PORT"},
		} {
			c.store.Objects["/api/v1/pods/"+pod.namespace+"-"+pod.name] = render.Object{
				"metadata": render.Object{"name": pod.name, "namespace": pod.namespace, "labels": render.Object{"router": "x"}},
				"spec":     render.Object{"nodeName": firstNode, "restartPolicy": "Always", "containers": []render.Object{{"name": "router", "env": []render.Object{{"name": pod.variable}}}}},
			}
		}
		m, x := c.machines[firstNode], &restorer{run: c.begin(), attempt: backup.Attempt{Token: "one"}}
		withContainers(m, runtime, append(others, own...)...)
		s := x.sites[firstNode]
		s.found.Known, s.found.NodeUnits = true, []string{"origin-node"}
		resources, err := x.nodeWants(t.Context(), s, x.approvals(s))
		if err == nil {
			err = ensure(t.Context(), resources[0])
		}
		if got := m.Read("stopped"); err != nil || got != strings.Join(own, "\n")+"\n" {
			t.Errorf("%s has stopped:\n%s%v", runtime, got, err)
		}
	}
}

func TestARestoreStopsNoNamesakeOfTheControlPlane(t *testing.T) {
	t.Parallel()
	const own = "k8s_api_master-api-m1.example.com_kube-system_1_0"
	m := resourcetest.New(t)
	withContainers(m, "docker", "k8s_api_master-api-1-a_shop_2_0", own)
	if err := ensure(t.Context(), m.Host().Place(resource.StoppedPod{Component: render.API})[0]); err != nil || m.Read("stopped") != own+"\n" {
		t.Errorf("stopped:\n%s%v", m.Read("stopped"), err)
	}
}
