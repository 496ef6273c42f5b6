package doctor

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
)

const (
	bundleRoot = "shiftctl-doctor"
	// bundledEvents bounds what a large cluster adds.
	bundledEvents = 500
)

const (
	systemScript = `# describe a host
for command in 'date -u' 'uname -a' 'cat /etc/os-release' uptime 'free -m' 'df -hl' 'df -il' getenforce 'ip address' 'ip route' 'ss -ltun' \
  'cat /etc/resolv.conf' 'cat /etc/hosts' 'systemctl --failed --no-pager'; do
  echo "\$ $command"; timeout 10 $command 2>&1; echo
done
timeout 20 rpm -qa 'origin*' 'atomic-openshift*' 'docker*' 'cri-o*' etcd dnsmasq haproxy | sort
! grep -qs filter /proc/net/ip_tables_names || iptables -w -S | head -n 500`
	journalScript   = `journalctl --no-pager --quiet --all --output=short-iso --lines=3000 --unit="$1"`
	containerScript = `"$1" logs --tail 3000 "$2" 2>&1`
	fileScript      = `[ ! -f "$1" ] || cat -- "$1"`
)

// bundle is a gzipped tar, into which nothing goes but through the scrubber.
type bundle struct {
	scrubber *Scrubber
	at       time.Time
	mu       sync.Mutex
	archive  *tar.Writer
	err      error
}

func (b *bundle) add(text string, name ...string) {
	for i, element := range name {
		// An inventory's names are anybody's text.
		name[i] = strings.NewReplacer("/", "_", `\`, "_", "..", "_").Replace(element)
	}
	text = b.scrubber.Scrub(text)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = b.archive.WriteHeader(&tar.Header{
			Name: path.Join(bundleRoot, path.Join(name...)), Mode: 0o600, Size: int64(len(text)), ModTime: b.at,
		})
	}
	if b.err == nil {
		_, b.err = io.WriteString(b.archive, text)
	}
}

// WriteBundle packs the given texts, by name, with the hosts' logs and settings. It reads no key and no Secret.
func (v *Visit) WriteBundle(ctx context.Context, w io.Writer, texts map[string]string) error {
	if err := v.learnTheRest(ctx); err != nil {
		return err
	}
	zipped := gzip.NewWriter(w)
	b := &bundle{scrubber: v.Scrubber, at: time.Now(), archive: tar.NewWriter(zipped)}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		b.add(texts[name], name)
	}
	each(v.forks, v.hosts, func(i int) {
		if s := v.hosts[i]; s.Lost == nil {
			s.addTo(ctx, b)
		}
	})
	if v.api != nil {
		v.addObjects(ctx, b)
	}
	return errors.Join(ctx.Err(), b.err, b.archive.Close(), zipped.Close())
}

// learnTheRest asks again the hosts that have not told their secrets, which any host's log may have.
func (v *Visit) learnTheRest(ctx context.Context) error {
	return errors.Join(parallel.Each(v.forks, v.hosts, func(_ int, s *visitedHost) error {
		if s.Lost == nil && !s.secretsKnown {
			if err := v.Scrubber.learnFrom(ctx, s.on); err != nil {
				return fmt.Errorf("cannot read the secrets on %s, so they could not be masked: %s", s.Name, v.Scrubber.Scrub(err.Error()))
			}
		}
		return nil
	})...)
}

func (s *visitedHost) addTo(ctx context.Context, b *bundle) {
	read := func(script string, args ...string) string {
		result, err := s.on.Try(ctx, remote.Command{Script: script, Args: args, Timeout: time.Minute})
		text := string(result.Stdout) + string(result.Stderr)
		if err != nil {
			text += "could not be read: " + err.Error() + "\n"
		}
		return text
	}
	keep := func(name, text string) {
		if text != "" {
			b.add(text, "hosts", s.Name, name)
		}
	}
	run := func(name, script string, args ...string) { keep(name, read(script, args...)) }
	run("system.txt", systemScript)
	for _, unit := range []Unit{s.Runtime, s.Kubelet, s.Dnsmasq, s.EtcdUnit, s.Haproxy} {
		if unit.Name != "" {
			run(unit.Name+".log", journalScript, unit.Name)
		}
	}
	for _, file := range []string{layout.MasterConfigPath, layout.NodeDir + "/" + layout.NodeConfigKey, pki.EtcdDir + "/etcd.conf"} {
		keep(path.Base(file), withoutValues(read(fileScript, file)))
	}
	for _, server := range []*Server{s.EtcdServer, s.API, s.Controllers} {
		if server == nil || server.Manifest == "" || s.RuntimeSilence != "" {
			continue
		}
		containers, err := s.on.Containers(ctx, server.Component)
		if err != nil {
			b.add("could not be read: "+err.Error()+"\n", "hosts", s.Name, server.Component+".log")
		}
		for i, suffix := range []string{".log", ".previous.log"}[:min(2, len(containers))] {
			run(server.Component+suffix, containerScript, s.on.Runtime().Client, containers[i].ID)
		}
	}
}

// addObjects writes out chosen fields, since whole objects carry environments and annotations.
func (v *Visit) addObjects(ctx context.Context, b *bundle) {
	var nodes, requests, workloads strings.Builder
	o := v.Evidence.Objects
	for _, node := range o.Nodes {
		fmt.Fprintf(&nodes, "%s %v unschedulable=%t\n", node.Metadata.Name, node.Status.Addresses, node.Spec.Unschedulable)
		for _, c := range node.Status.Conditions {
			fmt.Fprintf(&nodes, "  %s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
		}
	}
	for _, request := range o.Requests {
		fmt.Fprintf(&requests, "%+v\n", request)
	}
	for _, w := range o.Workloads {
		fmt.Fprintf(&workloads, "%s %+v\n", w.Ref, w.Live.Status)
		for _, pod := range w.Pods[:min(quotedPods, len(w.Pods))] {
			container, _ := troubleOf(pod.Pod)
			if log, err := v.api.Log(ctx, kube.Ref{Kind: "Pod", Namespace: w.Ref.Namespace, Name: pod.Metadata.Name}, container.Name); err == nil {
				b.add(log, "pods", w.Ref.Namespace, pod.Metadata.Name+".log")
			}
		}
	}
	b.add(nodes.String(), "nodes.txt")
	b.add(requests.String(), "requests.txt")
	b.add(workloads.String(), "workloads.txt")
	b.add(v.warnings(ctx), "events.txt")
}

// warnings are those of the projects that hold the cluster's own workloads.
func (v *Visit) warnings(ctx context.Context) string {
	projects := map[string]bool{"default": true, "kube-system": true}
	for _, w := range v.Evidence.Objects.Workloads {
		projects[w.Ref.Namespace] = true
	}
	var lines []string
	for project := range projects {
		var events kube.List[struct {
			kube.Event
			InvolvedObject kube.Ref
		}]
		if err := v.api.Get(ctx, kube.Ref{Kind: "Event", Namespace: project}, &events); err != nil {
			lines = append(lines, fmt.Sprintf("the events of %s could not be read: %v\n", project, err))
		}
		for _, e := range events.Items {
			if e.Type == "Warning" {
				lines = append(lines, fmt.Sprintf("%s %s %s x%d: %s\n", e.LastTimestamp.UTC().Format(time.RFC3339), e.InvolvedObject, e.Reason, e.Count,
					e.Message))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines[max(0, len(lines)-bundledEvents):], "")
}
