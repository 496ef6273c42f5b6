package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/doctor"
	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// ailment is a fault that is made and repaired by hand, on one host.
type ailment struct {
	name, host  string
	cause, cure string
	// found is each finding as "check@host", and phrase is somewhere in them.
	found, phrase string
}

const (
	restartAPI   = "docker stop --time 1 $(docker ps --quiet --filter name=k8s_api)"
	restartEtcd  = "docker stop --time 5 $(docker ps --quiet --filter name=k8s_etcd)"
	masterConfig = "/etc/origin/master/master-config.yaml"
	compute      = "node-role.kubernetes.io/compute"
	// expire gives a certificate's file one that ended yesterday, or ends in so many days, and keeps the old one in /root.
	expire = `expire() { cp $1 /root/; openssl req -new -newkey rsa:2048 -nodes -keyout /tmp/k -subj /CN=old -out /tmp/r 2> /dev/null; ` +
		`openssl x509 -req -in /tmp/r -signkey /tmp/k -days ${2:--1} > $1; }; `
)

// onNode2 makes the Deployment "broken", with a placeholder image of that tag.
func onNode2(project, tag string) string {
	return "oc run broken -n " + project + " --generator=deployment/apps.v1beta1 --image " + placeholderImage + ":" + tag +
		` --overrides '{"spec": {"template": {"spec": {"nodeName": "node2.lab.example"}}}}'`
}

var ailments = []ailment{
	{
		"a stopped kubelet", "node1", "systemctl stop origin-node", "systemctl start origin-node", "unit-stopped@node1",
		"the API cannot reach the kubelet",
	},
	{
		"a kubelet with a broken configuration", "node2",
		"cp /etc/origin/node/node-config.yaml /root/kept; systemctl stop origin-node; echo '}{' >> /etc/origin/node/node-config.yaml; " +
			"systemctl start --no-block origin-node",
		"cp /root/kept /etc/origin/node/node-config.yaml; systemctl restart origin-node", "file-damaged@node2", "origin-node keeps exiting",
	},
	{
		"a kubelet with an unknown argument", "node1",
		"cp /etc/origin/node/node-config.yaml /root/kept; systemctl stop origin-node; " +
			"sed -i 's/^  rotate-certificates:/  mistyped:/' /etc/origin/node/node-config.yaml; systemctl start --no-block origin-node",
		"cp /root/kept /etc/origin/node/node-config.yaml; systemctl restart origin-node", "unit-failing@node1", "mistyped",
	},
	{
		"a stopped dnsmasq", "node1", "systemctl stop dnsmasq", "systemctl start dnsmasq", "unit-stopped@node1",
		"service names do not resolve",
	},
	{
		"a rewritten resolv.conf", "node2", "cp /etc/resolv.conf /root/kept; cat /etc/origin/node/resolv.conf > /etc/resolv.conf",
		"cat /root/kept > /etc/resolv.conf",
		"resolv-conf@node2", "does not point to the node's dnsmasq",
	},
	{
		"a dnsmasq without servers", "node2", "mv /etc/dnsmasq.d/origin-upstream-dns.conf /root/kept; systemctl restart dnsmasq",
		"mv /root/kept /etc/dnsmasq.d/origin-upstream-dns.conf; systemctl restart dnsmasq", "dns-upstream@node2", "does not resolve",
	},
	{
		"forwarding turned off", "node1", "sysctl -w net.ipv4.ip_forward=0", "sysctl -w net.ipv4.ip_forward=1", "forwarding-off@node1",
		"sysctl -w",
	},
	{
		"a firewall on the way to the API", "node1", "iptables -w -I OUTPUT -p tcp --dport 8443 -j REJECT --reject-with tcp-reset",
		"iptables -w -D OUTPUT 1",
		"api-route@node1", "--dport 8443 -j REJECT",
	},
	{
		"a firewall before a kubelet", "node2", "iptables -w -I INPUT -p tcp --dport 10250 -j REJECT --reject-with tcp-reset",
		"iptables -w -D INPUT 1",
		"kubelet-blocked@node2", "--dport 10250 -j REJECT",
	},
	{
		// A running kubelet keeps the configuration that it has read.
		"a lost pod network", "node1", "mv /etc/cni/net.d /root/net.d; systemctl restart origin-node", "mv -T /root/net.d /etc/cni/net.d",
		"node-no-network@node1", "/etc/cni/net.d",
	},
	{
		"an expired certificate", "master1", expire + "expire /etc/origin/master/master.proxy-client.crt",
		"mv /root/master.proxy-client.crt /etc/origin/master",
		"certificate-expired@master1", "certs renew --only master",
	},
	{
		"an expired CA", "master1", expire + "expire /etc/origin/master/service-signer.crt", "mv /root/service-signer.crt /etc/origin/master",
		"ca-expired@master1", "certs rotate-ca --ca service",
	},
	{
		"a router without a node", "master1",
		"oc label node node2.lab.example " + compute +
			"-; oc delete pods -n default -l router=router --field-selector spec.nodeName=node2.lab.example --wait=false",
		"oc label node node2.lab.example --overwrite " + compute + "=true",
		"pod-unscheduled@", "node selector",
	},
	{
		"a registry without its secret", "master1",
		"oc get secret -n default registry-certificates --export -o json > /root/kept; oc delete secret -n default registry-certificates; " +
			"oc delete pods -n default -l docker-registry --wait=false",
		"oc create -n default -f /root/kept", "pod-not-started@node1", "registry-certificates",
	},
	{
		"a request that nobody approves", "node2",
		"systemctl stop origin-node; rm /etc/origin/node/certificates/kubelet-server-*; systemctl start --no-block origin-node",
		"",
		"request-pending@node2", "certs approve",
	},
	{
		"a full etcd", "master1", "echo ETCD_QUOTA_BACKEND_BYTES=100000 >> /etc/etcd/etcd.conf; " + restartEtcd,
		"sed -i '$d' /etc/etcd/etcd.conf; " + restartEtcd +
			"; . /etc/profile.d/etcdctl.sh; for i in $(seq 30); do etcdctl3 defrag; etcdctl3 alarm disarm; " +
			"etcdctl3 put written again | grep -x OK && exit; sleep 1; done; exit 1",
		"etcd-alarm@", "NOSPACE",
	},
	{
		"controllers without a manifest", "master1", "mv /etc/origin/node/pods/controller.yaml /root",
		"mv /root/controller.yaml /etc/origin/node/pods",
		"manifest-missing@master1", "controller.yaml",
	},
	{
		"an API with a broken configuration", "master1",
		"cp /etc/origin/master/master-config.yaml /root/kept; sed -i 's/certFile: master.server.crt/certFile: " +
			"mistyped.crt/' /etc/origin/master/master-config.yaml; " + restartAPI,
		"cp /root/kept /etc/origin/master/master-config.yaml", "server-exits@master1", "mistyped.crt",
	},
	{
		"a firewall before etcd", "master1", "iptables -w -I INPUT -p tcp --dport 2379 -j REJECT --reject-with tcp-reset",
		"iptables -w -D INPUT 1",
		"port-blocked@master1", "--dport 2379 -j REJECT",
	},
	{
		"a stopped docker", "master1", "systemctl stop docker", "systemctl start docker origin-node", "unit-stopped@master1",
		"systemctl start docker",
	},
	{
		"a kubelet that is off at boot", "master2", "systemctl disable origin-node", "systemctl enable origin-node", "unit-disabled@master2",
		"systemctl enable",
	},
	{
		"a cordoned node", "master1", "oc adm cordon master3.lab.example", "oc adm uncordon master3.lab.example", "node-cordoned@master3",
		"oc adm uncordon",
	},
	{"a stopped balancer", "lb", "systemctl stop haproxy", "systemctl start haproxy", "unit-stopped@lb", "cannot reach the API"},
	{"a hung docker", "node2", "pkill -STOP -x dockerd", "pkill -CONT -x dockerd", "runtime-silent@node2", "but cannot list its containers"},
	{
		"a lost resolv.conf of the node", "master3", "mv /etc/origin/node/resolv.conf /root/resolv.kept",
		"mv /root/resolv.kept /etc/origin/node/resolv.conf",
		"node-resolv-conf@master3", "nameserver",
	},
	{
		"an emptied key", "master2", "cd /etc/origin/master; cp master.proxy-client.key /root; : > master.proxy-client.key",
		"cp /root/master.proxy-client.key /etc/origin/master",
		"file-damaged@master2", "master.proxy-client.key",
	},
	{
		"a master that lets anyone in", "master3",
		"cp " + masterConfig + " /root/kept; sed -i s/HTPasswdPassword/AllowAllPassword/ " + masterConfig, "cp /root/kept " + masterConfig,
		"open-logins@master3", "any password",
	},
	{
		"a certificate that ends soon", "master2", expire + "expire /etc/origin/master/aggregator-front-proxy.crt 5",
		"mv /root/aggregator-front-proxy.crt /etc/origin/master",
		"certificate-expiring@master2", "within 30 days",
	},
	{
		// Pods that vanish together with their network leave their clients hanging until TCP gives up, 15 minutes later.
		"a deleted node", "master3",
		"oc delete pod -n kube-service-catalog --field-selector spec.nodeName=master3.lab.example && oc delete node master3.lab.example",
		"systemctl restart origin-node", "node-missing@master3", "registers only when it starts",
	},
	{
		"a console without its image", "master1",
		onNode2("openshift-web-console", "absent"), "oc delete deployment -n openshift-web-console broken",
		"pod-image@node2", "cannot pull its image",
	},
	{
		"an add-on that crashes", "master1",
		onNode2("openshift-infra", "crashing"), "oc delete deployment -n openshift-infra broken",
		"pod-exits@node2", "made to crash",
	},
	{
		"an API without its pods", "master1",
		`oc create -f - <<< '{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.gone.example"},
			"spec": {"group": "gone.example", "version": "v1",
			"groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": true, "service": {"namespace": "shop", "name": "gone"}}}'`,
		"oc delete apiservice v1.gone.example", "api-extension@", "no project can be deleted",
	},
	{
		"deleted sync pods", "master1",
		"oc get ds -n openshift-node sync --export -o json > /root/sync; oc delete ds -n openshift-node sync --cascade=false",
		"oc create -n openshift-node -f /root/sync", "workload-missing@", "openshift-node/sync",
	},
	{
		"a firewall before a router", "node1", "iptables -w -I INPUT ! -i lo -p tcp --dport 443 -j REJECT",
		"iptables -w -D INPUT ! -i lo -p tcp --dport 443 -j REJECT", "router-port@node1", "--dport 443",
	},
	{
		"a firewall before the SDN", "master2", "iptables -w -I INPUT -p udp --dport 4789 -j DROP",
		"iptables -w -D INPUT -p udp --dport 4789 -j DROP", "pod-network@master2", "4789",
	},
}

func TestUpstreamSeesTheDoctor(t *testing.T) {
	c := newInherited(t)
	c.write(t, "hosts", c.readInventory(t)+"shiftctl_approve_renewals=false\n")
	w := c.startTraffic(t)
	defer w.finish(t)
	c.steps(t, []step{
		{"a healthy cluster has no finding", func(b *bastion, t *testing.T) { b.awaitFindings(t, nil) }},
		{"it changes nothing, minds no lock, and needs nothing of shiftctl's", (*bastion).doctorOnlyLooks},
		{"the bundle has logs and no secret", (*bastion).doctorsBundle},
		{"each fault is named, and nothing else", (*bastion).doctorNamesEach},
	})
}

func (b *bastion) diagnosis(t *testing.T, args ...string) (d doctor.Diagnosis, text string) {
	t.Helper()
	cmd := b.command(t, "doctor", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if json.Unmarshal(out, &d) != nil {
		t.Fatalf("doctor: %v\n%s%s", err, out, &stderr)
	}
	if want := min(d.Count(doctor.Fault), 1) * 2; cmd.ProcessState.ExitCode() != want {
		t.Errorf("exit status %d, want %d\n%s", cmd.ProcessState.ExitCode(), want, out)
	}
	return d, string(out)
}

// awaitFindings allows for the time that a fault takes to show, and to pass.
func (b *bastion) awaitFindings(t *testing.T, want []string, phrases ...string) {
	t.Helper()
	// The kubelet waits up to five minutes before it starts a container that has kept exiting.
	const timeout = 6 * time.Minute
	slices.Sort(want)
	for began := time.Now(); ; time.Sleep(time.Second) {
		asked := time.Now()
		d, text := b.diagnosis(t)
		var found []string
		for _, f := range d.Findings {
			found = append(found, f.Check+"@"+strings.ReplaceAll(strings.Join(f.Hosts, ","), "."+site.Domain, ""))
		}
		slices.Sort(found)
		unsaid := slices.DeleteFunc(slices.Clone(phrases), func(phrase string) bool { return strings.Contains(text, phrase) })
		if slices.Equal(found, want) && len(unsaid) == 0 && (want != nil || len(d.NotExamined) == 0) {
			t.Logf("after %.0f s, in %.1f s: %+v %q", asked.Sub(began).Seconds(), time.Since(asked).Seconds(), d.Findings, d.NotExamined)
			return
		}
		if time.Since(began) > timeout {
			t.Errorf("found %q, want %q with %q:\n%s", found, want, unsaid, text)
			return
		}
	}
}

func (b *bastion) doctorOnlyLooks(t *testing.T) {
	const written = `find /etc /var/lib/shiftctl /root /usr/local -newer /run/stamp 2> /dev/null; ls /var/lib/shiftctl 2> /dev/null; :`
	b.onAll(t, `rm -rf /var/lib/shiftctl; touch /run/stamp; systemd-run --unit=holder flock /run/shiftctl.lock sleep 600`)
	b.install(t, 3)
	before := b.processes(t) + b.onAll(t, written)
	if d, text := b.diagnosis(t, "-e", "openshift_portal_net=nonsense", "-e", "openshift_use_calico=true", "-e",
		"openshift_node_group_name=undefined"); len(d.Findings) > 0 {
		t.Errorf("findings:\n%s", text)
	}
	if after := b.processes(t) + b.onAll(t, written); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	b.onAll(t, "systemctl stop holder")
}

func (b *bastion) doctorsBundle(t *testing.T) {
	secrets := []string{lab.RegistryPassword, "only-the-inventory-knows", "only the master knows", "in-a-proxy-url"}
	secrets = append(secrets, strings.Fields(b.on(t, "master1", `cd /etc/origin/master
		sed -n '3p;9p' ca.key; awk '/authentication:|encryption:/ { print $NF }' session-secrets.yaml | tr -d '"'; cut -d : -f 2 htpasswd
		oc serviceaccounts get-token -n openshift-infra node-bootstrapper`))...)
	b.on(t, "master1", `printf '# by hand\nplanted:\n  bindPassword: only the master knows\n' >> /etc/origin/master/master-config.yaml`)
	// The lines are the kubelet's by the unit that the journal gives them.
	leaks := strings.Join(append(slices.Clone(secrets[:3]), secrets[4:]...), "\n") + "\nhttp://user:" + secrets[3] +
		"@proxy.example:3128\nend of the leaks\n"
	if err := b.Stream(t.Context(), "node1", "cat > /root/leaks", strings.NewReader(leaks), io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	b.on(t, "node1", `mkdir -p /run/systemd/system/dnsmasq.service.d; cd /run/systemd/system/dnsmasq.service.d
		printf '[Service]\nExecStartPre=/bin/sh -c "cat /root/leaks; sleep 1"\n' > leak.conf
		systemctl daemon-reload; systemctl restart dnsmasq; rm leak.conf; systemctl daemon-reload`)
	path := filepath.Join(b.dir, "bundle.tar.gz")
	b.diagnosis(t, "--bundle", path, "-e", "site_vault_password="+secrets[1])
	b.on(t, "master1", `sed -i '/^# by hand/,$d' /etc/origin/master/master-config.yaml`)
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	whole, err := io.ReadAll(unzipped)
	if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, mode %v", err, info.Mode())
	}
	for i, secret := range secrets {
		if bytes.Contains(whole, []byte(secret)) {
			t.Errorf("the bundle has secret %d of %d: %.12s", i, len(secrets), secret)
		}
	}
	for _, phrase := range []string{
		"findings.txt", "master1.lab.example/api.log", "master1.lab.example/etcd.log", "node2.lab.example/origin-node.log", "end of the leaks",
		"@proxy.example:3128", "bindPassword: ********", "certFile: master.server.crt", "DeploymentConfig default/router", "Ready=True",
	} {
		if !bytes.Contains(whole, []byte(phrase)) {
			t.Errorf("the bundle lacks %q", phrase)
		}
	}
	t.Logf("%d secrets; the bundle has %d bytes, packed in %d", len(secrets), len(whole), len(packed))
}

// rounds are ailments that do not depend on each other. A round's findings must be exactly its own.
var rounds = [][]string{
	{
		"a kubelet that is off at boot", "a cordoned node", "a master that lets anyone in", "a certificate that ends soon",
		"a console without its image", "an add-on that crashes",
	},
	{"an emptied key", "a lost resolv.conf of the node", "deleted sync pods", "a firewall before a router"},
	{"a firewall before the SDN", "an API without its pods"},
	{"a stopped kubelet", "a rewritten resolv.conf", "an expired certificate", "an expired CA"},
	{"a kubelet with a broken configuration", "a registry without its secret"},
	{"a kubelet with an unknown argument"},
	{"a stopped dnsmasq", "a router without a node"},
	{"forwarding turned off", "a firewall before a kubelet"},
	{"a firewall on the way to the API", "a dnsmasq without servers"},
	{"a lost pod network", "a request that nobody approves"},
	{"a hung docker"},
	{"a stopped balancer"},
	{"a deleted node"},
	{"a firewall before etcd"},
	{"an API with a broken configuration", "controllers without a manifest"},
	{"a stopped docker"},
	{"a full etcd"},
}

func (b *bastion) doctorNamesEach(t *testing.T) {
	for _, round := range rounds {
		t.Run(strings.Join(round, ", "), func(t *testing.T) {
			var found, phrases []string
			for _, name := range round {
				a := ailments[slices.IndexFunc(ailments, func(a ailment) bool { return a.name == name })]
				b.on(t, a.host, a.cause)
				if a.cure == "" {
					defer b.on(t, "master1", "oc get csr -o name | xargs oc adm certificate approve")
				} else {
					defer b.on(t, a.host, a.cure)
				}
				found, phrases = append(found, a.found), append(phrases, a.phrase)
			}
			b.awaitFindings(t, found, phrases...)
		})
		b.awaitFindings(t, nil)
	}
}
