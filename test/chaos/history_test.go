package chaos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type file struct{ host, phase, path string }

// disks holds the content of the files that the phases write.
type disks map[file]string

// readDisks goes round the hosts, so it works on one that is cut off or down.
func (s *site) readDisks() disks {
	found := disks{}
	for _, host := range s.Hosts() {
		disk := os.DirFS(s.HostDisk(host))
		for phase, truth := range installTruths {
			for _, pattern := range truth.files {
				paths, err := fs.Glob(disk, pattern)
				s.must(err)
				for _, path := range paths {
					// Nothing reads a dot-file, or what rpm is still unpacking.
					if name := filepath.Base(path); name[0] == '.' || strings.Contains(name, ";") {
						continue
					}
					if info, err := fs.Lstat(disk, path); err != nil || !info.Mode().IsRegular() {
						continue
					}
					if content, err := fs.ReadFile(disk, path); !errors.Is(err, fs.ErrNotExist) {
						s.must(err)
						found[file{host, phase, "/" + path}] = string(content)
					}
				}
			}
		}
	}
	return found
}

// history keeps what was seen until a command has finished, as only then is it known what each file should hold.
type history struct {
	// inOneGo is true of a first install, which writes each file once. Other commands may take a file through stages.
	inOneGo, replacesKeys bool
	// settled is the disks before the command began.
	settled  disks
	glimpses []glimpse
	claims   []claim
	denials  []denial
}

type glimpse struct {
	when string
	seen disks
}

// claim is a summary's word that a phase is Complete on a host.
type claim struct {
	when, phase, host string
	seen              disks
}

// denial is its word that the phase was Not Started there.
type denial struct {
	claim
	before disks
}

func (c claim) covers(f file) bool { return f.phase == c.phase && f.host == c.host }

func (h *history) glimpse(when string, seen disks) {
	h.glimpses = append(h.glimpses, glimpse{when, seen})
}

// noteDenials spares a phase in which the run before left a change open, as that one may have landed since.
func (h *history) noteDenials(when string, told, earlier summary, before, after disks) {
	for _, phase := range told.Phases {
		for _, host := range phase.Hosts {
			if host.Status == notStarted && !earlier.leftChangeOpen(phase.Name) {
				h.denials = append(h.denials, denial{claim{when, phase.Name, shortName(host.Name), after}, before})
			}
		}
	}
}

func isKeyMaterial(path string) bool {
	name := filepath.Base(path)
	return filepath.Ext(name) == ".key" || strings.HasSuffix(name, "ca.crt") || name == "service-signer.crt" || name == "session-secrets.yaml"
}

// isWhole is false of a file that ends in the middle of a line, of a PEM block, or before its last key.
func isWhole(f file, content string) bool {
	lastKeys := map[string]string{"master-config.yaml": "\nservingInfo:", "node-config.yaml": "\nvolumeDirectory:"}
	return (strings.HasSuffix(content, "\n") || strings.HasSuffix(content, "}")) &&
		strings.Contains(content, lastKeys[filepath.Base(f.path)]) &&
		strings.Count(content, "-----BEGIN") == strings.Count(content, "-----END")
}

// complaints checks all that was seen by the finished disks. A file may only ever
// have been as it was before, as its package brings it, as it is now, or at a stage that is whole; a key only as it is now.
func (h *history) complaints(final disks, packagedSums map[string]bool) []string {
	packaged := func(content string) bool { return packagedSums[fmt.Sprintf("%x", sha256.Sum256([]byte(content)))] }
	var complaints []string
	complained := map[file]bool{}
	complain := func(when string, f file, text string) {
		if !complained[f] {
			complaints = append(complaints, fmt.Sprintf("%s: %s on %s %s", when, f.path, f.host, text))
		}
		complained[f] = true
	}
	for _, g := range append(h.glimpses, glimpse{"at the start", h.settled}) {
		for f, content := range g.seen {
			now, exists := final[f]
			switch old, existed := h.settled[f]; {
			case exists && content == now:
			case isKeyMaterial(f.path) && !h.replacesKeys && (exists || h.inOneGo || f.host == master):
				complain(g.when, f, "was a key or a CA that has since been replaced or completed")
			case existed && content == old, packaged(content), !h.inOneGo && isWhole(f, content):
			default:
				complain(g.when, f, fmt.Sprintf("was neither old nor new: it had %d bytes, and now has %d", len(content), len(now)))
			}
		}
	}
	if !h.inOneGo {
		return slices.Sorted(slices.Values(complaints))
	}
	for _, c := range h.claims {
		for f, now := range final {
			if content, existed := c.seen[f]; c.covers(f) && (!existed || content != now) {
				complain(c.when, f, "was not yet written, and "+c.phase+" was called Complete")
			}
		}
	}
	for _, d := range h.denials {
		for f, content := range d.seen {
			if d.covers(f) && content != d.before[f] && !packaged(content) {
				complain(d.when, f, "was written, and "+d.phase+" was called Not Started")
			}
		}
	}
	slices.Sort(complaints)
	return complaints
}

func TestHistoryFindsWhatItIsThereFor(t *testing.T) {
	config, key := file{"h", "master", "/config"}, file{"h", "ca", "/ca.key"}
	final := disks{config: "new and whole", key: "key"}
	for want, h := range map[string]history{
		"":                    {glimpses: []glimpse{{seen: disks{config: "old"}}, {seen: disks{config: "rpm"}}, {seen: final}}},
		"neither old nor new": {glimpses: []glimpse{{seen: disks{config: "new and"}}}},
		"replaced":            {glimpses: []glimpse{{seen: disks{key: "first key"}}}},
		"called Complete":     {claims: []claim{{phase: "master", host: "h", seen: disks{config: "old"}}}},
		"called Not Started":  {denials: []denial{{claim{phase: "ca", host: "h", seen: final}, disks{}}}},
	} {
		h.settled, h.inOneGo = disks{config: "old"}, true
		got := strings.Join(h.complaints(final, map[string]bool{fmt.Sprintf("%x", sha256.Sum256([]byte("rpm"))): true}), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
