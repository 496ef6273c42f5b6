package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// documentedSettings are like those of openshift-ansible's hosts.example.
const documentedSettings = `docker_version="1.13.1"
etcd_log_package_levels="etcdserver=WARNING,security=DEBUG"
etcd_cipher_suites="TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
openshift_node_iptables_sync_period=5s
openshift_node_env_vars={"ENABLE_HTTP2": "true"}
logrotate_scripts=[{"name": "own", "path": "/var/log/a\n/var/log/b\n", "options": ["missingok"], "scripts": {"postrotate": "true"}}]
openshift_node_dnsmasq_additional_config_file={{ inventory_dir }}/extra.conf
openshift_persistentlocalstorage_enabled=true
openshift_persistentlocalstorage_classes=['fast']
openshift_persistentlocalstorage_provisionner_image=` + placeholderImage + `:{{ openshift_image_tag }}
openshift_master_cluster_hostname=api.lab.example
openshift_node_groups=[{'name': 'node-config-master-infra', ` +
	`'labels': ['node-role.kubernetes.io/master=true', 'node-role.kubernetes.io/infra=true']}, ` +
	`{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [` +
	`{'key': 'networkConfig.mtu', 'value': '1400'}, {'key': 'allowDisabledDocker', 'value': 'true'}, ` +
	`{'key': 'kubeletArguments.max-pods', 'value': '37', 'action': 'append'}]}]`

// encryptedWith takes the names of keys, or identity, in their order.
func encryptedWith(names ...string) string {
	var providers, keys []string
	for _, name := range names {
		if name != "identity" {
			keys = append(keys, fmt.Sprintf("{'name': '%s', 'secret': '%s'}", name,
				base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%32s", name))))
		}
	}
	providers = append(providers, "{'aescbc': {'keys': ["+strings.Join(keys, ", ")+"]}}")
	if names[0] == "identity" {
		providers = append([]string{"{'identity': {}}"}, providers...)
	} else if len(keys) < len(names) {
		providers = append(providers, "{'identity': {}}")
	}
	return "openshift_encryption_config={'kind': 'EncryptionConfig', 'apiVersion': 'v1', 'resources': [{'resources': ['secrets'], " +
		"'providers': [" + strings.Join(providers, ", ") + "]}]}"
}

func TestClusterWithDocumentedSettings(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: []string{"lb", "master1", "master2", "node1"}})
	b.requireRealServers(t)
	b.write(t, "extra.conf", "address=/own.example/{{ openshift.common.ip }}\r\n")
	groups := roles{"lb": "lb", "masters": "master1", "etcd": "master1", "nodes": "node1"}
	arrange := func(more ...string) { b.arrange(t, groups, append(more, documentedSettings)...) }
	wantStored := func(t *testing.T, want string) {
		t.Helper()
		b.wantOn(t, "master1", `. /etc/profile.d/etcdctl.sh
			etcdctl3 get /kubernetes.io/secrets/default/kept | grep -aoE 'k8s:enc:aescbc:v1:[a-z]+|open-sesame'`, want)
		for master := range strings.FieldsSeq(groups["masters"]) {
			b.wantOn(t, master, "oc --server https://"+master+".lab.example:8443 get secret kept -o jsonpath={.data.word} | base64 -d",
				"open-sesame")
		}
	}
	b.steps(t, []step{
		{"they install, and an edited node group comes up", func(b *bastion, t *testing.T) {
			arrange()
			b.install(t, 0)
			b.wantOn(t, "master1", "oc get node node1.lab.example -o jsonpath={.status.capacity.pods}", "37")
			b.wantOn(t, "node1", "grep -E 'mtu|iptablesSync' /etc/origin/node/node-config.yaml | xargs", "iptablesSyncPeriod: 5s mtu: 1400")
			b.wantOn(t, "node1", "dig +short own.example; grep -zc ^ENABLE_HTTP2=true /proc/$(pgrep -f '^[^ ]*hyperkube kubelet')/environ",
				"192.0.2.21\n1")
			b.on(t, "node1", "test -d /mnt/local-storage/fast")
			b.install(t, 0).wantNoChange(t)
			b.on(t, "master1", "oc create secret generic kept --from-literal=word=open-sesame")
			wantStored(t, "open-sesame")
		}},
		{"encryption takes in the secrets that are there", func(b *bastion, t *testing.T) {
			arrange(encryptedWith("first"))
			b.install(t, 2, "--yes").wantFailureWith(t, "removes the provider identity")
			arrange(encryptedWith("first", "identity"))
			t.Log(b.install(t, 0, "--yes").progress)
			wantStored(t, "k8s:enc:aescbc:v1:first")
			b.install(t, 0).wantNoChange(t)
		}},
		{"a master that is added later reads them", func(b *bastion, t *testing.T) {
			groups["new_masters"] = "master2"
			arrange(encryptedWith("first", "identity"))
			b.run(t, 0, "scaleup", "--yes")
			groups["masters"], groups["new_masters"] = "master1 master2", ""
			wantStored(t, "k8s:enc:aescbc:v1:first")
		}},
		{"a key in use cannot be lost", func(b *bastion, t *testing.T) {
			for _, line := range []string{"", encryptedWith("second", "identity")} {
				arrange(line)
				b.install(t, 2, "--yes").wantFailureWith(t, "removes the key first")
			}
		}},
		{"a key is replaced", func(b *bastion, t *testing.T) {
			arrange(encryptedWith("second", "first"))
			b.install(t, 0, "--yes")
			wantStored(t, "k8s:enc:aescbc:v1:second")
			arrange(encryptedWith("identity", "second"))
			b.install(t, 0, "--yes")
			arrange()
			b.install(t, 0, "--yes")
			wantStored(t, "open-sesame")
		}},
	})
}
