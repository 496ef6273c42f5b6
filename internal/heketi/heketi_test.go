package heketi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/heketi/heketitest"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// glusterSite has plain files for disks, which the real wipefs reads and erases.
type glusterSite struct {
	*resourcetest.Machine
	server *heketitest.Server
	client heketi.Client
	wiped  []string
}

func newGlusterSite(t *testing.T) *glusterSite {
	for _, program := range []string{"wipefs", "mkswap"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	s := &glusterSite{Machine: resourcetest.New(t), server: &heketitest.Server{Key: "right"}}
	listener := httptest.NewServer(s.server)
	t.Cleanup(listener.Close)
	s.client = heketi.Client{Address: listener.Listener.Addr().String(), Key: "right", Dial: s.Host().Dial}
	s.Program("lsblk", `echo "${@: -1} disk"; cat "${@: -1}.tree" 2> /dev/null; :`)
	s.Program("pvs", `cat "${@: -1}.group"`)
	s.Program("vgs", `cat "$ROOT/members"`)
	s.Program("lvs", `cat "$ROOT/volumes"; :`)
	s.Program("findmnt", `cat "$ROOT/fstab"`)
	for _, program := range []string{"vgchange", "pvscan", "udevadm", "blockdev"} {
		s.Program(program, "")
	}
	for _, name := range []string{"a", "a1", "b", "c"} {
		s.Write(name, strings.Repeat("\x00", 1<<20), 0o600)
	}
	return s
}

func (s *glusterSite) way(context.Context) (heketi.Client, error) { return s.client, nil }

func namesOf(server string) heketi.Hostnames {
	return heketi.Hostnames{Manage: []string{server}, Storage: []string{server + ".storage"}}
}

func (s *glusterSite) device(server, disk string, answer error) heketi.GlusterDevice {
	return heketi.GlusterDevice{
		Heketi: s.way, Node: namesOf(server), On: s.Host(), Path: s.Path(disk), State: s.Path("glusterd"),
		Check: func(disk heketi.Disk) error {
			if len(disk.Busy) > 0 {
				return errors.New(strings.Join(disk.Busy, "; "))
			}
			return nil
		},
		MayWipe: func(_ context.Context, disk heketi.Disk) error {
			s.wiped = append(s.wiped, disk.Contents...)
			return answer
		},
	}
}

func (s *glusterSite) nodes(servers ...string) (nodes []engine.Resource) {
	var peers []heketi.Hostnames
	for _, server := range servers {
		peers = append(peers, namesOf(server))
	}
	for _, names := range peers {
		nodes = append(nodes, heketi.GlusterNode{Heketi: s.way, Node: heketi.Node{Hostnames: names, Zone: 1}, Peers: peers})
	}
	return nodes
}

func (s *glusterSite) fill(t *testing.T, disk string) {
	t.Helper()
	if out, err := exec.Command("mkswap", s.Path(disk)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestHeketiGetsWhatItLacksOnce(t *testing.T) {
	s := newGlusterSite(t)
	// A run that failed at its first server has left this.
	if _, err := s.client.AddPool(t.Context()); err != nil {
		t.Fatal(err)
	}
	all := append(append(s.nodes("a", "b", "c"), s.nodes("x", "y")...), s.device("a", "a", nil), s.device("b", "b", nil),
		s.device("c", "c", nil),
		heketi.GlusterVolume{Heketi: s.way, Beside: namesOf("b"), Volume: heketi.Volume{Name: "images", GiB: 5, Group: 1000}})

	s.server.Broken = s.Path("c")
	if changes, err := resourcetest.ApplyEach(t.Context(), all...); changes != 8 || err == nil ||
		!strings.Contains(err.Error(), "setup of device") {
		t.Fatalf("with a broken disk: %d changes, %v", changes, err)
	}
	s.server.Broken = ""
	for _, want := range []int{2, 0} {
		if changes, err := resourcetest.ApplyEach(t.Context(), all...); changes != want || err != nil {
			t.Fatalf("%d changes, want %d: %v", changes, want, err)
		}
	}
	if topology, _ := s.client.Topology(t.Context()); len(topology) != 2 || len(topology[0].Nodes) != 3 || len(topology[1].Nodes) != 2 ||
		s.wiped != nil {
		t.Errorf("%+v, wiped %v", topology, s.wiped)
	}
	volume := s.server.All("volumes")[0]
	if got := fmt.Sprint(volume["size"], volume["gid"], volume["durability"]); got != "5 1000 map[replicate:map[replica:3] type:replicate]" {
		t.Error(got)
	}
	s.client.Key = "wrong"
	if err := s.client.Ping(t.Context()); !errors.Is(err, heketi.ErrKey) {
		t.Errorf("with a wrong key: %v", err)
	}
}

func TestADiskIsWipedOnlyWithConsentAndNeverOnceHeketiHasIt(t *testing.T) {
	s, no := newGlusterSite(t), errors.New("no")
	s.fill(t, "a")
	before := s.Read("a")
	if _, err := resourcetest.ApplyEach(t.Context(), append(s.nodes("a"), s.device("a", "a", no))...); !errors.Is(err, no) ||
		s.Read("a") != before || s.server.All("devices") != nil {
		t.Fatalf("without consent: %v", err)
	}
	if _, err := resourcetest.ApplyEach(t.Context(), s.device("a", "a", nil)); err != nil || strings.Contains(s.Read("a"), "SWAPSPACE") ||
		fmt.Sprint(s.wiped) != "[swap swap]" {
		t.Fatalf("with consent: %v, asked about %v", err, s.wiped)
	}
	// b is the same disk under another name.
	s.fill(t, "a")
	s.fill(t, "b")
	s.Write("b.group", fmt.Sprint("  vg_", s.server.All("devices")[0]["id"], "\n"), 0o600)
	if changes, err := resourcetest.ApplyEach(t.Context(), s.device("a", "a", nil), s.device("a", "b", nil)); changes != 0 || err != nil {
		t.Errorf("once heketi has it: %d changes, %v", changes, err)
	}
}

func TestADiskThatWasReplacedIsNamedAndLeftAlone(t *testing.T) {
	// # is the volume group that heketi has made.
	for _, test := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"a.group": "  #\n"}, ""},
		{map[string]string{"bin/wipefs": "#!/bin/sh\necho 0x218,some-uuid,,LVM2_member\n"}, ""},
		{nil, "it contains swap"},
		{map[string]string{"a.group": "  data\n"}, "it contains swap, data"},
		{map[string]string{"bin/wipefs": "#!/bin/sh\n"}, "it is empty"},
		{map[string]string{"bin/lsblk": "#!/bin/sh\nexit 1\n"}, "it cannot be examined"},
	} {
		s := newGlusterSite(t)
		if _, err := resourcetest.ApplyEach(t.Context(), append(s.nodes("a"), s.device("a", "a", nil))...); err != nil {
			t.Fatal(err)
		}
		s.fill(t, "a")
		for name, content := range test.files {
			s.Write(name, strings.Replace(content, " #", fmt.Sprint(" vg_", s.server.All("devices")[0]["id"]), 1), 0o700)
		}
		var said string
		device := s.device("a", "a", nil)
		device.On.Events = engine.NewStream(nil, func(event engine.Event) {
			if event.Kind == engine.Notice {
				said += event.Message
			}
		}).Reporter("")
		change, err := device.Observe(t.Context())
		if err != nil || change != nil || !strings.Contains(said, test.want) || (said == "") != (test.want == "") ||
			!strings.Contains(s.Read("a"), "SWAPSPACE") {
			t.Errorf("%v: said %q, with the change %v: %v", test, said, change, err)
		}
	}
}

func TestADiskOfAnotherServerIsNotWiped(t *testing.T) {
	s := newGlusterSite(t)
	if _, err := resourcetest.ApplyEach(t.Context(), append(s.nodes("a", "b"), s.device("a", "a", nil))...); err != nil {
		t.Fatal(err)
	}
	s.fill(t, "b")
	s.Write("b.group", fmt.Sprint("  vg_", s.server.All("devices")[0]["id"], "\n"), 0o600)
	s.Write("members", s.Path("b"), 0o600)
	if _, err := resourcetest.ApplyEach(t.Context(), s.device("b", "b", nil)); fmt.Sprint(err) != "heketi already uses it as a device of a" ||
		!strings.Contains(s.Read("b"), "SWAPSPACE") {
		t.Error(err)
	}
}

func TestADiskIsLookedAtAgainAfterTheQuestion(t *testing.T) {
	for want, meanwhile := range map[string]func(*glusterSite){
		"is in use as /srv": func(s *glusterSite) { s.Write("a.tree", s.Path("a1")+" part /srv\n", 0o600) },
		"changed after":     func(s *glusterSite) { s.Write("a.tree", s.Path("a1")+" part\n", 0o600) },
		"<nil>": func(s *glusterSite) {
			if err := s.client.AddDevice(t.Context(), fmt.Sprint(s.server.All("nodes")[0]["id"]), s.Path("a")); err != nil {
				t.Fatal(err)
			}
		},
	} {
		s := newGlusterSite(t)
		s.fill(t, "a")
		device := s.device("a", "a", nil)
		device.MayWipe = func(context.Context, heketi.Disk) error {
			meanwhile(s)
			return nil
		}
		if _, err := resourcetest.ApplyEach(t.Context(), append(s.nodes("a"), device)...); !strings.Contains(fmt.Sprint(err), want) ||
			!strings.Contains(s.Read("a"), "SWAPSPACE") {
			t.Errorf("%v, want %s and the disk as it was", err, want)
		}
	}
}

func TestNoPartitionIsWipedWhileTheKernelHoldsTheDisk(t *testing.T) {
	s := newGlusterSite(t)
	s.Write("a.tree", s.Path("a1")+" part\n", 0o600)
	s.Program("wipefs", `[ "${@: -1}" != "$ROOT/a" ] && echo "$*" >> "$ROOT/erased"`)
	if err := heketi.WipeDisk(t.Context(), s.Host(), heketi.Disk{Path: s.Path("a")}); err == nil || s.Read("erased") != "(absent)" {
		t.Errorf("%v; erased: %s", err, s.Read("erased"))
	}
}

func TestWhatAPartitionHoldsIsNamed(t *testing.T) {
	s := newGlusterSite(t)
	s.Write("a.tree", s.Path("a1")+" part\n", 0o600)
	s.fill(t, "a1")
	if disk, err := heketi.InspectDisk(t.Context(), s.Host(), s.Path("a"), s.Path("glusterd")); err != nil ||
		strings.Join(disk.Contents, " ") != "swap "+s.Path("a1") {
		t.Errorf("%+v, %v", disk, err)
	}
}

func TestWhatKeepsADiskBusy(t *testing.T) {
	// @ is the host's directory.
	for want, files := range map[string]map[string]string{
		"": {
			"a.tree": "@/a1 part\n", "a1.group": "  data\n", "members": "  @/a1\n", "volumes": "  pool twi-aotz--\n  thin Vwi-a-tz--\n",
			"fstab": "@/b\n\n",
		},

		"@/a1 is in use as /srv":              {"a.tree": "@/a1 part /srv\n"},
		"@/a1 is in /etc/fstab":               {"a.tree": "@/a1 part\n", "fstab": "@/a1\n"},
		"it is part of @/md0":                 {"a.tree": "@/md0 raid1\n"},
		"the volume group data is on @/b too": {"a.tree": "@/a1 part\n", "a1.group": "  data\n", "members": "  @/a1\n  @/b\n"},
		"the volume data/guest is open":       {"a.group": "  data\n", "members": "  @/a\n", "volumes": "  guest -wi-ao----\n"},
		"GlusterFS has bricks in vg_1": {
			"a.group": "  vg_1\n", "members": "  @/a\n", "glusterd/vols/v/bricks/one": "path=/var/lib/heketi/mounts/vg_1/brick_2/brick\n",
		},

		"the host's LVM cannot read the volume group data":                 {"a.group": "  data\n"},
		"@/a is a physical volume, but LVM reports no volume group for it": {"bin/wipefs": "#!/bin/sh\necho 0x218,some-uuid,,LVM2_member\n"},
	} {
		s := newGlusterSite(t)
		for name, content := range files {
			s.Write(name, strings.ReplaceAll(content, "@", s.Root), 0o700)
		}
		if disk, err := heketi.InspectDisk(t.Context(), s.Host(), s.Path("a"), s.Path("glusterd")); err != nil ||
			strings.Join(disk.Busy, "; ") != strings.ReplaceAll(want, "@", s.Root) {
			t.Errorf("%+v, %v; want busy: %s", disk, err, want)
		}
	}
}

func TestAServerIsFoundByItsNameBeforeItsAddress(t *testing.T) {
	old, renumbered := namesOf("old"), namesOf("new")
	topology := heketi.Topology{{Nodes: []heketi.Node{{ID: "old", Hostnames: old}, {ID: "new", Hostnames: renumbered}}}}
	if _, node := topology.Find(heketi.Hostnames{Manage: renumbered.Manage, Storage: old.Storage}); node == nil || node.ID != "new" {
		t.Errorf("%+v", node)
	}
}

func TestWhatAHostHasOfGlusterFS(t *testing.T) {
	m := resourcetest.New(t)
	for _, want := range []heketi.GlusterHost{{}, {Installed: true, HasVolume: true, HasAny: true}} {
		m.Program("systemctl", fmt.Sprint(want.Installed))
		if want.HasVolume {
			m.Write("glusterd/vols/db/info", "", 0o600)
		}
		if got, err := heketi.InspectGlusterHost(t.Context(), m.Host(), m.Path("glusterd"), "db"); err != nil || got != want {
			t.Errorf("%+v, %v; want %+v", got, err, want)
		}
	}
}
