package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// world is the evidence of a healthy cluster: m1 to m3, n1, n2 and lb.
type world struct{ *Evidence }

func decoded[T any](text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func newWorld() world {
	w := world{
		&Evidence{
			Now:     time.Date(2030, 1, 2, 3, 4, 0, 0, time.UTC),
			Objects: &Objects{Master: "m1", RegistryAddress: "172.30.0.5:5000", HasRouterService: true},
		},
	}
	running := func(name string) Unit { return Unit{Name: name, Active: "active", Sub: "running"} }
	for i, name := range []string{"m1", "m2", "m3", "n1", "n2"} {
		ip := fmt.Sprint("192.0.2.", i+1)
		h := &Host{
			Name: name, NodeName: name, IP: ip, Roles: Roles{Node: true, Master: i < 3, Etcd: i < 3}, Clock: Clock{-time.Second, time.Second},
			Runtime: running("docker"), Kubelet: running("origin-node"), Dnsmasq: running("dnsmasq"), Disks: []Disk{{"/", 89, 10}},
			Resolver: Resolver{Servers: []string{ip}, Search: []string{"cluster.local", "example.com"}}, ToAPI: diagnose.Route{Address: "api:8443"},
		}
		if h.Master {
			h.PeerURL, h.NetworkPlugin = "https://"+ip+":2380", "redhat/openshift-ovs-subnet"
			h.EtcdServer = &Server{Component: "etcd", Manifest: layout.EtcdPodPath}
			h.API = &Server{Component: "api", Manifest: layout.APIPodPath}
			h.Controllers = &Server{Component: "controllers", Manifest: layout.ControllersPodPath}
			w.Members = append(w.Members, etcd.Member{Name: name, PeerURLs: []string{h.PeerURL}})
		}
		w.Hosts = append(w.Hosts, h)
		w.Objects.Nodes = append(w.Objects.Nodes, readyNode(name, ip))
		w.certificate(name, layout.NodeCAPath, expiry.Node, true, 900)
		w.Objects.Requests = append(w.Objects.Requests,
			Request{Name: "old-" + name, Node: name, Created: w.Now.Add(-time.Hour), Approved: true, Issued: true})
	}
	w.Hosts = append(w.Hosts, &Host{Name: "lb", Roles: Roles{Balancer: true}, Haproxy: running("haproxy")})
	for _, text := range []string{
		"DaemonSet openshift-sdn sdn", "DaemonSet openshift-node sync", "DeploymentConfig default router",
		"DeploymentConfig default docker-registry", "Deployment openshift-metrics-server metrics",
	} {
		words := strings.Fields(text)
		live := decoded[kube.Workload](`{"spec": {"replicas": 1}, "status": {"readyReplicas": 1, "conditions": [{"type": "Progressing", ` +
			`"reason": "NewReplicationControllerAvailable"}]}}`)
		live.Kind = words[0]
		m := kube.Metadata{Namespace: words[1], Name: words[2], Labels: map[string]string{words[2]: "x"}}
		w.Objects.Workloads = append(w.Objects.Workloads,
			&Workload{Ref: kube.Ref{Kind: words[0], Namespace: words[1], Name: words[2]}, Layer: layerOf(words[0], m), Live: live})
	}
	return w
}

func readyNode(name, ip string) Node {
	return Node{Node: decoded[kube.Node](fmt.Sprintf(
		`{"metadata": {"name": %q}, "status": {"addresses": [{"type": "InternalIP", "address": %q}], "conditions": [{"type": "Ready", `+
			`"status": "True"}]}}`, name, ip))}
}

func (w world) host(name string) *Host {
	return w.Hosts[slices.IndexFunc(w.Hosts, func(h *Host) bool { return h.Name == name })]
}

func (w world) node(name string) *Node {
	return &w.Objects.Nodes[slices.IndexFunc(w.Objects.Nodes, func(n Node) bool { return n.Metadata.Name == name })]
}

func (w world) workload(name string) *Workload {
	return w.Objects.Workloads[slices.IndexFunc(w.Objects.Workloads, func(l *Workload) bool { return l.Ref.Name == name })]
}

func (w world) without(name string) {
	w.Objects.Workloads = slices.DeleteFunc(w.Objects.Workloads, func(l *Workload) bool { return l.Ref.Name == name })
}

func (w world) certificate(host, path string, of expiry.Group, isCA bool, days int) *expiry.Certificate {
	all := &w.Objects.Certificates
	if host != "" {
		all = &w.host(host).Certificates
	}
	*all = append(*all, expiry.Certificate{
		Place: expiry.Place{Host: host, Path: path, Part: of}, IsCA: isCA, NotAfter: w.Now.AddDate(0, 0, days),
	})
	return &(*all)[len(*all)-1]
}

func (w world) request(r Request) {
	r.Name, r.Created = "csr-1", w.Now.Add(-time.Minute)
	w.Objects.Requests = append(w.Objects.Requests, r)
}

func (w world) notReady(name, message string) {
	w.node(name).Status.Conditions[0] = kube.Condition{Type: "Ready", Status: "False", Message: message}
}

func (w world) unready(name string) *Workload {
	l := w.workload(name)
	l.Live.Status.ReadyReplicas, l.Live.Status.DesiredNumberScheduled = 0, 1
	return l
}

// pod takes the state of its one container.
func (w world) pod(workload, node, container string) *Pod {
	l := w.unready(workload)
	l.Pods = append(l.Pods, Pod{Pod: decoded[kube.Pod](fmt.Sprintf(
		`{"metadata": {"name": "%s-%s"}, "spec": {"nodeName": %[2]q}, "status": {"containerStatuses": [{"name": "main", %s}]}}`, workload, node,
		container))})
	return &l.Pods[len(l.Pods)-1]
}

const (
	runs    = `"state": {"running": {}}`
	crashes = `"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 7}}`
)

var refused = diagnose.Route{Address: "here:1", Obstacle: "connection refused"}

func exit(s *Server, words string) {
	s.Down = true
	s.Exits = 1
	s.LastLogLines = []string{words}
	s.Route = refused
	s.Unhealthy = "refused"
}

// silent is all that follows from a kubelet that is gone.
func (w world) silent(name string) {
	w.notReady(name, "Kubelet stopped posting node status.")
	w.node(name).Silence = "refused"
	w.pod("sdn", name, runs)
	w.pod("sync", name, runs)
}

// cutOff has each node try the next two through the pod network, which fails to and from one.
func (w world) cutOff(name string) {
	for i, from := range w.Hosts[:5] {
		for _, to := range []*Host{w.Hosts[(i+1)%5], w.Hosts[(i+2)%5]} {
			tried := Connection{From: from.Name, To: to.Name}
			if from.Name == name || to.Name == name {
				tried.Obstacle = "no answer"
			}
			w.Objects.Tunnels = append(w.Objects.Tunnels, tried)
		}
	}
}

// noAPI is all that follows from there being none.
func (w world) noAPI(words string) {
	w.Objects = nil
	for _, h := range w.Hosts[:5] {
		h.ToAPI.Obstacle, h.Resolver.NoClusterNames = "connection refused", true
		if h.Master {
			exit(h.API, words)
			exit(h.Controllers, "no API")
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name string
		// want has each finding as check@hosts, with "?" after a warning.
		want, phrase string
		spoil        func(world)
	}{
		{"healthy", "", "", func(world) {}},
		{"a dead node", "host-unreachable@n1", "n1: the node is not Ready", func(w world) {
			*w.host("n1") = Host{Name: "n1", Roles: Roles{Node: true}, Lost: &engine.Problem{Cause: "timed out"}}
			w.silent("n1")
		}},
		{"a dead master", "host-unreachable@m2", "etcd member m2 is down", func(w world) {
			*w.host("m2") = Host{Name: "m2", Roles: w.host("m2").Roles, Lost: &engine.Problem{Cause: "timed out"}}
			w.Members[1].Down = errors.New("no route")
			w.silent("m2")
		}},
		{"a bare host", "host-bare@n3", "scaleup", func(w world) {
			w.Hosts = append(w.Hosts, &Host{Name: "n3", Roles: Roles{Node: true}, Bare: true})
		}},
		{"a removed node", "host-detached@n3", "delete it from the inventory", func(w world) {
			w.Hosts = append(w.Hosts, &Host{Name: "n3", Roles: Roles{Node: true}, Bare: true, Detached: true})
		}},
		{"every master wiped", "masters-lost@m1,m2,m3", "shiftctl restore", func(w world) {
			for _, h := range w.Hosts[:3] {
				*h = Host{Name: h.Name, Roles: h.Roles, Bare: true}
			}
			w.Members, w.Objects = nil, nil
		}},
		{"a damaged file", "file-damaged@m2", "master-config.yaml is empty", func(w world) {
			w.host("m2").Damaged = []resource.Damaged{{Path: layout.MasterConfigPath, How: "is empty"}}
		}},
		{"a crowded disk", "disk@n1?", "90% of its inodes", func(w world) { w.host("n1").Disks[0].Inodes = 90 }},
		{"a full disk", "disk@n1", "n1: docker has failed", func(w world) {
			w.host("n1").Disks[0].Space, w.host("n1").Runtime.Active = 100, "failed"
			w.silent("n1")
		}},
		{"a master's clock", "clock@m1", "9m59s behind", func(w world) { w.host("m1").Clock = Clock{-10 * time.Minute, -10 * time.Minute} }},
		{"a node's clock", "clock@n2?", "ahead of", func(w world) { w.host("n2").Clock = Clock{time.Minute, time.Minute} }},
		{"a slow answer is no skew", "", "", func(w world) { w.host("n2").Clock = Clock{-time.Hour, time.Second} }},
		{"the bastion's clock is no matter", "", "", func(w world) {
			for _, h := range w.Hosts {
				h.Clock = Clock{time.Hour, time.Hour}
			}
		}},

		{"an expired CA", "ca-expired@m1,m2,m3", "certs rotate-ca --ca cluster", func(w world) {
			for _, name := range []string{"m1", "m2", "m3"} {
				w.certificate(name, pki.ClusterCA.Cert(), expiry.Master, true, -1)
				w.certificate(name, pki.Admin.Cert(), expiry.Master, false, -400)
			}
			w.certificate("n1", layout.NodeKubeconfig, expiry.Node, true, -1)
			w.noAPI("x509")
		}},
		{"expired leaves", "certificate-expired@m1,m2,m3", "certs renew --only master", func(w world) {
			for _, name := range []string{"m1", "m2", "m3"} {
				w.certificate(name, pki.APIServer.Cert(), expiry.Master, true, 400)
				w.certificate(name, pki.APIServer.Cert(), expiry.Master, false, -1)
			}
			w.noAPI("x509")
		}},
		{"a damaged CA", "ca-damaged@m2", "cannot be read", func(w world) {
			w.certificate("m2", pki.MemberEtcdCA, expiry.Etcd, false, 0).NotAfter = time.Time{}
		}},
		{"a CA near its end speaks for its leaves", "ca-expiring@m1?", "--ca etcd", func(w world) {
			w.certificate("m1", pki.MemberEtcdCA, expiry.Etcd, true, 9)
			w.certificate("m1", pki.EtcdPeer.Cert(), expiry.Etcd, false, 9)
		}},
		{"a router's certificate near its end", "certificate-expiring@?", "--only router", func(w world) {
			w.certificate("", "default/router-certs/tls.crt", expiry.Router, false, 29)
		}},
		{"a replaced CA in a bundle, and a file that nothing reads", "", "", func(w world) {
			w.certificate("n1", layout.NodeCAPath, expiry.Node, true, -9)
			w.certificate("m1", "/etc/origin/master/etcd.server.crt", expiry.Master, false, -9).Unused = true
		}},

		{"stopped kubelets are one finding", "unit-stopped@n1,n2", "n2: a pod of DaemonSet openshift-node/sync", func(w world) {
			for _, name := range []string{"n1", "n2"} {
				w.host(name).Kubelet.Active = "inactive"
				w.silent(name)
			}
		}},
		{"a crashing kubelet", "unit-failing@n1", "bad flag", func(w world) {
			w.host("n1").Kubelet = Unit{Name: "origin-node", Active: "activating", Sub: "auto-restart", Words: []string{"bad flag"}}
		}},
		{"a hung runtime", "runtime-silent@n1", "timed out", func(w world) {
			w.host("n1").RuntimeSilence = "timed out"
			w.notReady("n1", "PLEG")
		}},
		{"a disabled unit", "unit-disabled@n1?", "systemctl enable dnsmasq", func(w world) { w.host("n1").Dnsmasq.Disabled = true }},
		{"a stopped balancer", "unit-stopped@lb", "n2: the node cannot reach the API", func(w world) {
			w.host("lb").Haproxy.Active = "inactive"
			for _, h := range w.Hosts[:5] {
				h.ToAPI.Obstacle = "connection refused"
				w.silent(h.Name)
			}
		}},
		{"no forwarding", "forwarding-off@n1", "docker-registry", func(w world) {
			w.host("n1").NoForwarding = true
			w.pod("docker-registry", "n1", runs)
		}},

		{"a failed dnsmasq", "unit-failing@n1", "does not resolve", func(w world) {
			h := w.host("n1")
			h.Dnsmasq.Active = "failed"
			h.Resolver.NoClusterNames = true
			h.ToAPI.Obstacle = "name or service not known"
		}},
		{"a foreign name server", "resolv-conf@n1", "192.0.2.53", func(w world) {
			w.host("n1").Resolver.Servers = []string{"192.0.2.53", "192.0.2.4"}
		}},
		{"no search domain", "resolv-conf@n1", "does not search", func(w world) { w.host("n1").Resolver.Search = nil }},
		{"no upstream server", "dns-upstream@n1", "server=", func(w world) { w.host("n1").Resolver.NoUpstream = true }},
		{"no file for the cluster's DNS", "node-resolv-conf@n1", "keeps exiting", func(w world) {
			w.host("n1").Resolver.NoNodeFile = true
			w.pod("sdn", "n1", crashes)
		}},
		{"no cluster DNS", "cluster-dns@n2", "kubernetes.default", func(w world) { w.host("n2").Resolver.NoClusterNames = true }},
		{"no name for the API", "api-name@n1", "name api does not", func(w world) {
			w.host("n1").ToAPI.Obstacle = "name or service not known"
			w.silent("n1")
		}},
		{"a firewall before the API", "api-route@n1", "-j DROP", func(w world) {
			w.host("n1").ToAPI = diagnose.Route{Address: "api:8443", Obstacle: "no answer", Rules: []string{"-j DROP"}}
		}},

		{"a lost quorum", "server-exits@m2,m3", "shiftctl restore", func(w world) {
			exit(w.host("m2").EtcdServer, "wal: crc mismatch")
			exit(w.host("m3").EtcdServer, "no such file")
			w.host("m1").EtcdServer.Unhealthy = "it has no quorum"
			for i := range w.Members {
				w.Members[i].Down = errors.New("down")
			}
			w.noAPI("timeout")
		}},
		{"the same cause in other words", "server-exits@m2,m3", "[bad key m3: bad port]", func(w world) {
			exit(w.host("m2").API, "bad key")
			exit(w.host("m3").API, "bad port")
		}},
		{"an etcd that is a unit", "unit-stopped@m3", "systemctl start etcd", func(w world) {
			h := w.host("m3")
			h.EtcdUnit = Unit{Name: "etcd", Active: "inactive"}
			h.EtcdServer = &Server{Component: "etcd", Route: refused, Unhealthy: "refused"}
		}},
		{"a forgotten member", "etcd-member-down@", "remove m9 --dead", func(w world) {
			w.Members = append(w.Members, etcd.Member{Name: "m9", Down: errors.New("gone")})
		}},
		{"a full etcd", "etcd-alarm@", "defrag", func(w world) {
			w.EtcdAlarms = []string{"NOSPACE"}
			exit(w.host("m1").Controllers, "lost its lease")
		}},
		{"an API's own trouble beside an alarm", "etcd-alarm@ server-exits@m1", "etcdClientInfo.ca", func(w world) {
			w.EtcdAlarms = []string{"NOSPACE"}
			exit(w.host("m1").API, "Invalid MasterConfig: etcdClientInfo.ca: could not read file")
		}},
		{"the controllers' own trouble beside an alarm", "etcd-alarm@ server-exits@m2", "unknown flag", func(w world) {
			w.EtcdAlarms = []string{"NOSPACE"}
			exit(w.host("m2").Controllers, "unknown flag: --release")
		}},
		{"an API that exits for an alarm", "etcd-alarm@", "m1: the container api has exited", func(w world) {
			w.EtcdAlarms = []string{"NOSPACE"}
			exit(w.host("m1").API, "etcdserver: mvcc: database space exceeded")
		}},
		{"an API's own trouble beside the loss of every member", "server-exits@m1,m2,m3 server-exits@m1", "unknown flag", func(w world) {
			for _, name := range []string{"m1", "m2", "m3"} {
				exit(w.host(name).EtcdServer, "crc mismatch")
			}
			exit(w.host("m1").API, "unknown flag: --fatal")
			exit(w.host("m2").API, "dial tcp 192.0.2.2:2379: connect: connection refused")
		}},
		{"a blocked port", "port-blocked@m1", "m1: api is running", func(w world) {
			h := w.host("m1")
			h.EtcdServer.Route = diagnose.Route{Obstacle: "no answer", Listening: true}
			h.EtcdServer.Unhealthy = "no answer"
			h.API.Unhealthy = "[-]etcd failed"
		}},
		{"an API's own trouble beside a member's", "server-exits@m1 server-exits@m1", "no such file", func(w world) {
			exit(w.host("m1").EtcdServer, "crc mismatch")
			exit(w.host("m1").API, "no such file")
		}},
		{"no API", "server-exits@m1,m2,m3", "no API server responds", func(w world) { w.noAPI("invalid configuration") }},
		{"an API between two exits", "server-exits@m2", "invalid", func(w world) {
			exit(w.host("m2").API, "invalid")
			w.host("m2").API.Down = false
		}},
		{"an unhealthy API", "server-unhealthy@m2", "poststarthook", func(w world) { w.host("m2").API.Unhealthy = "[-]poststarthook failed" }},
		{"a missing manifest", "manifest-missing@m2", "controller.yaml", func(w world) { w.host("m2").Controllers.NoManifest = true }},
		{"a pod that is never made", "server-not-started@m2", "ErrImagePull", func(w world) {
			s := w.host("m2").API
			s.Down, s.Unhealthy, s.Complaints = true, "refused", []string{"ErrImagePull"}
		}},

		{"a pending request", "request-pending@n1", "n1: origin-node has not finished starting", func(w world) {
			w.request(Request{Node: "n1"})
			w.host("n1").Kubelet.Active, w.host("n1").Kubelet.Sub = "activating", "start"
			w.silent("n1")
		}},
		{"a request that a later one has replaced", "", "", func(w world) {
			w.Objects.Requests = append(w.Objects.Requests, Request{Node: "n1", Created: w.Now.Add(-2 * time.Hour)})
		}},
		{"a denied request", "request-denied@n1", "with `oc delete csr`,", func(w world) {
			w.request(Request{Node: "n1", Serving: true, Denial: "no"})
		}},
		{"an unsigned request", "request-unsigned@n1", "have not signed", func(w world) { w.request(Request{Node: "n1", Approved: true}) }},
		{"a stranger's request", "request-unknown@x9?", "deny", func(w world) { w.request(Request{Node: "x9"}) }},

		{"a node that is not Ready", "node-not-ready@n1", "PLEG", func(w world) { w.notReady("n1", "PLEG") }},
		{"a node that is gone", "node-not-ready@x9", "oc delete node x9", func(w world) {
			w.Objects.Nodes = append(w.Objects.Nodes, readyNode("x9", "192.0.2.99"))
			w.silent("x9")
		}},
		{"a node that its cloud has named", "", "", func(w world) { w.node("n1").Metadata.Name = "ip-192-0-2-4" }},
		{"a deleted node", "node-missing@n2", "restart origin-node", func(w world) { w.Objects.Nodes = w.Objects.Nodes[:4] }},
		{"a deleted master explains probes that fail on other nodes", "node-missing@m1",
			"n1: a pod of Deployment openshift-metrics-server/metrics is not ready", func(w world) {
				w.Objects.Nodes = w.Objects.Nodes[1:]
				w.pod("metrics", "n1", runs)
			}},
		{"a list that failed proves nothing", "", "", func(w world) {
			w.Objects = &Objects{
				RegistryAddress: "172.30.0.5:5000", Unlisted: map[string]bool{"Node": true, "DaemonSet": true, "DeploymentConfig": true},
			}
		}},
		{"pressure", "node-pressure@n1", "MemoryPressure", func(w world) {
			w.node("n1").Status.Conditions = append(w.node("n1").Status.Conditions, kube.Condition{Type: "MemoryPressure", Status: "True"})
		}},
		{"a cordon, unless it is asked for", "node-cordoned@n1?", "uncordon", func(w world) {
			w.node("n1").Spec.Unschedulable, w.node("m1").Spec.Unschedulable, w.host("m1").KeptUnschedulable = true, true, true
		}},
		{"a silent kubelet", "kubelet-silent@n1", "tls: internal error", func(w world) { w.node("n1").Silence = "tls: internal error" }},
		{"a restore that has stopped halfway", "restore-unfinished@m1,m2 disk@m2", "m1: origin-node is not running", func(w world) {
			w.noAPI("no etcd")
			for _, name := range []string{"m1", "m2"} {
				h := w.host(name)
				h.Restoring, h.Kubelet.Active, h.EtcdServer.NoManifest = true, "inactive", true
			}
			w.host("m2").Disks[0].Space = 100
		}},
		{"a CA that has expired only by the masters' clocks", "ca-expired@m1", "3650 days ahead of this machine's", func(w world) {
			const ahead = 3650 * 24 * time.Hour
			for _, h := range w.Hosts {
				h.Clock = Clock{ahead, ahead + time.Second}
			}
			w.certificate("m1", pki.ServiceSigner.Cert(), expiry.Service, true, -2000)
		}},
		{"a full etcd", "etcd-alarm@", "`shiftctl etcd defrag`", func(w world) {
			w.EtcdAlarms = []string{"NOSPACE"}
			w.Hosts[0].Database = &Database{etcd.Report{Size: 2 << 30}, 2 << 30}
		}},
		{"an etcd that fills", "etcd-space@m2?", "1700 of 2048 MiB", func(w world) {
			w.Hosts[0].Database = &Database{etcd.Report{Size: 1600 << 20}, 2 << 30}
			w.Hosts[1].Database = &Database{etcd.Report{Size: 1700 << 20}, 2 << 30}
		}},
		{"nobody approves renewals", "renewals-unapproved@?", "shiftctl_approve_renewals=true", func(w world) { w.Objects.NoApprover = true }},
		{"a node that the approver does not know", "renewals-unapproved@?", "know n1", func(w world) { w.Objects.Unrecorded = []string{"n1"} }},
		{"a blocked kubelet", "kubelet-blocked@n1", "firewalls", func(w world) {
			w.node("n1").Silence, w.node("n1").Route = "timeout", diagnose.Route{Obstacle: "no answer", Listening: true}
		}},
		{"a node without a name", "node-name@n1", "m1 cannot resolve n1", func(w world) {
			w.node("n1").Silence, w.node("n1").Route.Obstacle = "no such host", "name not known"
		}},
		{"no pod network", "node-no-network@n1", "net.d", func(w world) { w.notReady("n1", "cni config uninitialized") }},

		{"a crashing network", "pod-exits@n1,n2", "because it has no pod network", func(w world) {
			for _, name := range []string{"n1", "n2"} {
				w.pod("sdn", name, crashes)
				w.notReady(name, "cni config uninitialized")
				w.host(name).Resolver.NoClusterNames = true
			}
			w.pod("docker-registry", "n1", `"state": {"waiting": {"reason": "ContainerCreating"}}`)
		}},
		{"missing workloads, lowest first", "workload-missing@ workload-missing@ workload-missing@", "--phase hosted", func(w world) {
			w.without("sdn")
			w.without("sync")
			w.without("docker-registry")
		}},
		{"a router without a node", "pod-unscheduled@", "free ports", func(w world) { w.pod("router", "", runs).Warning = "no free ports" }},
		{"an image that is not there", "pod-image@n1", "manifest unknown", func(w world) {
			w.pod("router", "n1", `"state": {"waiting": {"reason": "ImagePullBackOff"}}`).Warning = "manifest unknown"
		}},
		{"a volume that does not mount", "pod-not-started@n1", "MountVolume", func(w world) {
			w.pod("docker-registry", "n1", `"state": {"waiting": {"reason": "ContainerCreating"}}`).Warning = "MountVolume failed"
			w.pod("docker-registry", "n2", runs).Status.Phase = "Failed"
		}},
		{"a failing probe", "pod-not-ready@n1", "probe failed", func(w world) { w.pod("router", "n1", runs).Warning = "Readiness probe failed" }},
		{"no pod at all", "workload-not-ready@", "exceeded quota", func(w world) { w.unready("router").Refusal = "exceeded quota" }},
		{"a router scaled to nothing", "workload-scaled-down@?", "oc scale", func(w world) { w.workload("router").Live.Spec.Replicas = 0 }},
		{"routes whose only router is scaled to nothing", "workload-scaled-down@", "no router serves: 3", func(w world) {
			w.workload("router").Live.Spec.Replicas, w.Objects.Routes = 0, 3
		}},
		{"routes whose router has been deleted", "workload-missing@", "default/router", func(w world) {
			w.without("router")
			w.Objects.Routes = 3
		}},
		{"routes on a site that never had a router", "", "", func(w world) {
			w.without("router")
			w.Objects.Routes, w.Objects.HasRouterService = 3, false
		}},
		{"a firewall before the router", "router-port@n1", "Open its port", func(w world) {
			w.workload("router").Ports = []Connection{
				{"m1", "n1", diagnose.Route{Address: "n1:80", Obstacle: "no answer", Listening: true}}, {From: "m1", To: "n1"},
			}
		}},
		{"a firewall before one node's VXLAN port", "pod-network@n1", "n1: the registry's service", func(w world) {
			w.cutOff("n1")
			w.host("n1").PullError = "dial tcp 172.30.0.5:5000: no route to host"
		}},
		{"a broken tunnel explains probes that fail on other nodes, and no crash", "pod-network@m2 pod-exits@n2",
			"n1: a pod of Deployment openshift-metrics-server/metrics is not ready", func(w world) {
				w.cutOff("m2")
				w.pod("metrics", "n1", runs)
				w.pod("metrics", "n2", crashes)
			}},
		{"a broken tunnel explains an APIService that does not answer", "pod-network@m2", "the APIService far is unavailable", func(w world) {
			w.cutOff("m2")
			w.Objects.Extensions = []Extension{decoded[Extension](`{"metadata": {"name": "far"},
				"status": {"conditions": [{"type": "Available", "status": "False", "reason": "FailedDiscoveryCheck"}]}}`)}
		}},
		{"a node that is down explains its tunnels", "unit-stopped@n1", "", func(w world) {
			w.cutOff("n1")
			w.host("n1").Kubelet.Active = "inactive"
		}},
		{"a node that does not trust the registry", "registry-trust@n2", "the node's CA trust", func(w world) {
			w.host("n1").PullError = "unauthorized: authentication required"
			w.host("n2").PullError = "x509: certificate signed by unknown authority"
		}},
		{"a registry that is named by its address", "registry-name@m1", "m1: the node's DNS", func(w world) {
			w.host("m1").RegistryName, w.host("m1").PullError = "elsewhere:5000", "lookup elsewhere: no such host"
		}},
		{"a registry whose name may be in its own file", "", "", func(w world) {
			w.host("m1").RegistryName = layout.InternalRegistry
			w.workload("docker-registry").Live.Spec.Template = decoded[kube.Workload](
				`{"spec": {"template": {"spec": {"containers": [{"env": [{"name": "REGISTRY_CONFIGURATION_PATH", "value": ` +
					`"/etc/registry/config.yml"}]}]}}}}`).Spec.Template
		}},
		{"an older cluster, which uses that address throughout", "", "", func(w world) { w.host("m1").RegistryName = w.Objects.RegistryAddress }},
		{"extensions, of which one has its reason", "pod-exits@n1 api-extension@", "oc delete apiservice gone", func(w world) {
			w.pod("metrics", "n1", crashes)
			for name, project := range map[string]string{"metrics": "openshift-metrics-server", "gone": "kube-service-catalog"} {
				w.Objects.Extensions = append(w.Objects.Extensions, decoded[Extension](fmt.Sprintf(
					`{"metadata": {"name": %q}, "spec": {"service": {"namespace": %q}}, "status": {"conditions": [{"type": "Available", `+
						`"status": "False"}]}}`, name, project)))
			}
		}},
		{"faults by layer, and then warnings", "unit-stopped@n2 pod-exits@n1 disk@m1?", "", func(w world) {
			w.host("m1").Disks[0].Space = 95
			w.pod("router", "n1", crashes)
			w.host("n2").Kubelet.Active = "inactive"
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld()
			c.spoil(w)
			d := Evaluate(w.Evidence)
			var got []string
			for _, f := range d.Findings {
				got = append(got, f.Check+"@"+strings.Join(f.Hosts, ",")+map[Severity]string{Warning: "?"}[f.Severity])
				if f.Fix == "" || !slices.Contains(Layers, f.Layer) {
					t.Errorf("no fix or no layer: %+v", f)
				}
			}
			if said := fmt.Sprintf("%+v", d); strings.Join(got, " ") != c.want || !strings.Contains(said, c.phrase) {
				t.Errorf("got %q, want %q with %q:\n%s", got, c.want, c.phrase, said)
			}
		})
	}
}
