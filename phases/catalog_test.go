package phases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func TestAnAdoptedBrokerFollowsTheImageTag(t *testing.T) {
	t.Parallel()
	// The first entry has keys that shiftctl leaves out, and the last is the operator's.
	const found = `registry:
- {name: rh, type: rhcc, tag: TAG, url: "https://registry.redhat.io", org: null, white_list: [".*-apb$"], black_list: [".*automation-broker-apb$"], auth_type: secret, auth_name: asb-registry-auth}
- {name: localregistry, type: local_openshift, white_list: [], namespaces: [openshift]}
- {name: ours, type: quay, tag: 1.10}
`
	for tag, conflict := range map[string]string{"v3.11.100": "", "pinned": "registry.rh.tag"} {
		c := newServing(t)
		ref := kube.Ref{Kind: "ConfigMap", Namespace: render.AnsibleBrokerNamespace, Name: "broker-config"}
		data := render.Object{render.AnsibleBrokerConfigKey: strings.Replace(found, "TAG", tag, 1)}
		c.store.Objects[ref.Path()] = render.Object{"metadata": render.Object{"name": ref.Name}, "data": data}
		config := func(lines ...string) engine.Resource {
			r := c.begin(append(lines, "openshift_deployment_type=openshift-enterprise", "oreg_auth_user=u", "oreg_auth_password=made-up", "openshift_enable_service_catalog=true")...)
			for _, wanted := range r.ansibleBrokerResources() {
				if wanted.ID() == ref.String() {
					return wanted
				}
			}
			t.Fatal("the broker has no configuration")
			return nil
		}
		if err := ensure(t.Context(), resource.Adopted(config("openshift_image_tag=v3.11.100"))); err != nil {
			t.Fatal(err)
		}
		err := ensure(t.Context(), config("openshift_image_tag=v3.11.117", "ansible_service_broker_registry_organization=shop"))
		if wantRefusal(t, tag, err, conflict); conflict == "" {
			text := fmt.Sprint(data[render.AnsibleBrokerConfigKey])
			c.wantSaid(text, "- {name: rh, type: rhcc, tag: v3.11.117,", "org: shop", "\n  - {name: localregistry", "{name: ours, type: quay, tag: 1.10}")
		}
	}
}
