package preflight

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestClocks(t *testing.T) {
	ahead := func(by time.Duration) *resourcetest.Machine {
		m := newHost(t)
		m.Program("date", fmt.Sprintf(`printf -v now '%%(%%s)T' -1; echo $((now + %d))`, int(by.Seconds())))
		return m
	}
	node := func(master, own time.Duration) Subject {
		_, s := pair(t, ahead(master), ahead(own), "openshift_clock_enabled=false")
		return s
	}
	wantNotice(t, clocksAgree, node(0, -4*time.Minute), "")
	resourcetest.WantProblems(t, clocksAgree(t.Context(), node(0, -10*time.Minute)), "10m0s behind the clock on m1.example.com")
	resourcetest.WantProblems(t, clocksAgree(t.Context(), node(-2*time.Hour, -2*time.Hour)),
		"2h0m0s behind the clock on the machine running shiftctl")
	wantNotice(t, clocksAgree, node(0, 10*time.Minute), "ahead of the clock on m1.example.com")

	_, aboutToBeSet := pair(t, ahead(0), ahead(-10*time.Minute))
	wantNotice(t, clocksAgree, aboutToBeSet, "unless the time service that the install starts corrects the clock")
}

func TestKernel(t *testing.T) {
	const v1 = "cgroup rw,cpu,cpuacct\ncgroup rw,cpuset\ncgroup rw,devices\n"
	for name, test := range map[string]struct {
		cgroups, modprobe string
		sysctl            map[string]string
		want              []string
	}{
		"sound":              {cgroups: v1 + "cgroup rw,memory", modprobe: "echo insmod /lib/modules/bridge.ko"},
		"no memory cgroup":   {cgroups: v1, want: []string{"not mounted: memory"}},
		"cgroup v2":          {cgroups: "cgroup2 rw,nsdelegate", want: []string{"only cgroup v2"}},
		"a forbidden module": {modprobe: `[ $3 != veth ] || echo 'install /bin/true '`, want: []string{"are blocked from loading: veth"}},
		"an earlier setting": {sysctl: map[string]string{"/etc/sysctl.d/50-cis.conf": "net.ipv4.ip_forward = 0"}},
		"a later setting":    {sysctl: map[string]string{"/etc/sysctl.conf": "net.ipv4.ip_forward = 0"}, want: []string{"/etc/sysctl.conf sets"}},
		"one that is undone": {
			sysctl: map[string]string{"/etc/sysctl.d/99-z.conf": "net.ipv4.ip_forward=0", "/etc/sysctl.conf": "net.ipv4.ip_forward=1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHost(t)
			m.Program("findmnt", "echo '"+test.cgroups+"'")
			m.Program("modprobe", test.modprobe)
			inDirectory(m, test.sysctl)
			resourcetest.WantProblems(t, kernelFit(t.Context(), worker(t, m)), test.want...)
		})
	}
}

func TestSELinux(t *testing.T) {
	host := func(mode, policy, domain string, lines ...string) Subject {
		m := newHost(t)
		m.Program("getenforce", "echo "+mode)
		m.Program("sestatus", "echo 'Loaded policy name:    "+policy+"'")
		m.Program("id", "echo some_u:some_r:"+domain+":s0")
		return worker(t, m, lines...)
	}
	wantNotice(t, seLinuxFit, host("Enforcing", "targeted", "unconfined_t"), "")
	wantNotice(t, seLinuxFit, host("Permissive", "mls", "staff_t"), "")
	resourcetest.WantProblems(t, seLinuxFit(t.Context(), host("Enforcing", "mls", "unconfined_t")), "enforces the mls policy")
	resourcetest.WantProblems(t, seLinuxFit(t.Context(), host("Enforcing", "targeted", "staff_t")), "confined SELinux domain staff_t")
}

func TestMountsThatStopRoot(t *testing.T) {
	m := newHost(t)
	m.Program("findmnt", "echo / rw,relatime")
	m.Program("lsattr", "echo -------------e-- /etc/resolv.conf")
	resourcetest.WantProblems(t, pathsWritable(t.Context(), worker(t, m)))
	m.Program("findmnt", `[[ $* == */usr* ]] && echo /usr ro,noexec || echo /var rw,noexec`)
	m.Program("lsattr", "echo ----i--------e-- /etc/resolv.conf")
	resourcetest.WantProblems(t, pathsWritable(t.Context(), worker(t, m)), "/usr is mounted read-only", "/usr is mounted noexec", "chattr -i")
}

func TestDockerStorage(t *testing.T) {
	const pool = `{"Driver": "devicemapper", "Status": [["Pool Name", "my--vg-docker--pool"], ["Data Space Used", "9.5 GB"], ` +
		`["Data Space Total", "10 GB"]]}`
	for name, test := range map[string]struct {
		files                      map[string]string
		info, df, ftype, free, set string
		want                       []string
	}{
		"bare":              {},
		"loopback by flag":  {files: map[string]string{dockerStorage: `DOCKER_STORAGE_OPTIONS="-s devicemapper"`}, want: []string{"loopback"}},
		"a pool to come":    {files: map[string]string{dockerStorageSetup: "DEVS=/dev/vdb\nVG=docker"}, ftype: "0"},
		"another driver":    {files: map[string]string{dockerDaemonJSON: `{"storage-driver": "btrfs"}`}, want: []string{"driver is btrfs"}},
		"old XFS":           {ftype: "0", want: []string{"ftype=0"}},
		"NFS":               {df: "nfs4 100 50 /var", want: []string{"is on nfs4"}},
		"full":              {df: "xfs 100 5 /var", want: []string{"95.0% full; the limit is 90%"}},
		"full, and allowed": {df: "xfs 100 5 /var", set: "max_overlay_usage_percent=96"},
		"running on loopback": {
			info: `{"Driver": "devicemapper", "Status": [["Data loop file", "/var/lib/docker/x"]]}`, want: []string{"loopback"},
		},
		"a full pool":          {info: pool, free: "0", want: []string{"the data of docker's thin pool is 95.0% full"}},
		"a pool that may grow": {info: pool, free: "5000000000"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHost(t)
			inDirectory(m, test.files)
			m.Program("docker", "echo '"+test.info+"'")
			m.Program("df", "echo head; echo "+cmp.Or(test.df, "xfs 100 50 /"))
			m.Program("xfs_info", "echo naming ascii-ci=0 ftype="+cmp.Or(test.ftype, "1"))
			m.Program("uname", "echo 3.10.0-1160.el7.x86_64")
			m.Program("vgs", `[ "${@: -1}" = my-vg ] && echo `+test.free)
			s := worker(t, m, "openshift_docker_options=--graph "+m.Path("docker"), test.set)
			s.Found.DockerRunning = test.info != ""
			resourcetest.WantProblems(t, dockerStorageFit(t.Context(), s), test.want...)
		})
	}
}

func TestARunningNodeOnlyHearsOfAFlawThatStrikesLater(t *testing.T) {
	m := newHost(t)
	m.Files[dockerStorage] = []byte(`DOCKER_STORAGE_OPTIONS="-s vfs"`)
	s := worker(t, m)
	s.Found.KubeletRunning = true
	wantNotice(t, dockerStorageFit, s, "driver is vfs")
}

func TestLeftovers(t *testing.T) {
	keys := func(made time.Time) pki.Material {
		master := pki.Holder{Name: "m1", Roles: pki.Roles{Master: true}, Hostname: "m1", IP: "192.0.2.11", APINames: []string{"m1"}}
		all, err := pki.Complete(pki.Policy{CADays: 1, LeafDays: 1, EtcdDays: 1}, []pki.Holder{master}, false, made)
		if err != nil {
			t.Fatal(err)
		}
		return all["m1"]
	}
	own, other := keys(time.Now()), keys(time.Now().Add(-time.Minute))
	m := newHost(t)
	m.Program("systemctl", "false")
	joinedTo := func(material pki.Material) Subject {
		m.Files[layout.NodeKubeconfig] = []byte("clusters: [{cluster: {certificate-authority-data: " +
			base64.StdEncoding.EncodeToString(material[pki.CABundle]) + "}}]")
		m.Files[layout.CertificatesDir+"/kubelet-client-current.pem"] = material[pki.Admin.Cert()]
		s := worker(t, m)
		s.CA = own[pki.CABundle]
		return s
	}
	resourcetest.WantProblems(t, noLeftovers(t.Context(), joinedTo(own)))
	resourcetest.WantProblems(t, noLeftovers(t.Context(), joinedTo(other)), "kubelet-client-current.pem was issued by openshift-signer@")

	m.Files[layout.EtcdPodPath] = []byte("kind: Pod")
	m.Program("systemctl", `[ $3 = k3s ]`)
	resourcetest.WantProblems(t, noLeftovers(t.Context(), joinedTo(own)), "would start a control plane from "+layout.EtcdPodPath,
		"as the unit k3s")
}
