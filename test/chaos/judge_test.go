package chaos

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// checkEnding holds the summary and the exit status against each other, and against what struck.
func (s *site) checkEnding(r *run) {
	statuses := r.summary.statuses()
	finished := len(statuses) > 0 && !slices.ContainsFunc(statuses, func(status string) bool {
		return status != complete && status != "Skipped"
	})
	// The faults that account for its exit status.
	causes := slices.DeleteFunc(slices.Clone(r.struck), func(f fault) bool { return !slices.Contains(f.exits, r.exit) })
	excused := r.exit == 0 || r.exit == exitLocked && time.Now().Before(s.lockLapses)
	named := slices.ContainsFunc(causes, func(f fault) bool { return f.clue == nil || f.clue.MatchString(r.summary.failures()) })
	for complaint, applies := range map[string]bool{
		"it is over, and In Progress":               slices.Contains(statuses, inProgress),
		"`succeeded` disagrees with the phases":     r.summary.Succeeded != finished,
		"its exit status disagrees with the phases": r.exit != killed && (r.exit == 0) != finished,
		"no fault accounts for its exit status":     !excused && len(causes) == 0,
		"its failure does not name the cause":       !excused && len(causes) > 0 && !named,
		"it was killed at work, and none is Interrupted": r.exit == killed && r.summary.failures() == "" && s.stepsLeftOpen() &&
			!slices.Contains(statuses, interrupted),
		"`status` tells it otherwise than its own summary": r.exit != killed && !slices.Equal(s.status().statuses(), statuses),
	} {
		if applies {
			s.t.Errorf("%s: %q\n%s", complaint, statuses, r)
		}
	}
	if slices.ContainsFunc(r.struck, func(f fault) bool { return f.harmsHost }) && r.exit != 0 {
		// An operator gives the hosts time to come back. What the run has itself left down stays so.
		s.onAll(probePrelude + "patience=60; soon serves || :")
	}
}

// stepsLeftOpen is false for a run that was killed in the instant between two phases.
func (s *site) stepsLeftOpen() bool {
	journals, _ := filepath.Glob(filepath.Join(s.stateDir(), "runs/*/journal.jsonl"))
	if len(journals) == 0 {
		s.t.Fatal("the run left no journal")
	}
	last, err := os.ReadFile(slices.Max(journals))
	s.must(err)
	return bytes.Count(last, []byte(`"step-started"`)) > bytes.Count(last, []byte(`"step-ended"`))
}

// noteClaims keeps what a summary calls Complete, to be held against the files at the end. It gives the disks.
func (s *site) noteClaims(told summary, when string) disks {
	now := s.readDisks()
	s.history.glimpse(when, now)
	for _, phase := range told.Phases {
		for _, host := range phase.Hosts {
			if name := shortName(host.Name); host.Status == complete {
				s.history.claims = append(s.history.claims, claim{when, phase.Name, name, now})
			} else if phase.Status == complete {
				s.t.Errorf("%s: %s is Complete, and %s on %s", when, phase.Name, host.Status, name)
			}
		}
	}
	return now
}

// judge holds the summary of a run that has ended against the hosts, and gives their disks.
func (s *site) judge(told summary, when string) disks {
	now := s.noteClaims(told, when)
	probes := map[string]string{}
	for _, phase := range told.Phases {
		truth := s.command.truths[phase.Name]
		s.begun[phase.Name] = s.begun[phase.Name] || phase.Status != notStarted
		for _, host := range s.Hosts() {
			isComplete := func(h hostStatus) bool { return shortName(h.Name) == host && h.Status == complete }
			if phase.Status == complete || slices.ContainsFunc(phase.Hosts, isComplete) {
				probes[host] += scriptFor(phase.Name+" is called Complete", truth.done)
			} else if !s.begun[phase.Name] {
				probes[host] += scriptFor(phase.Name+" is called Not Started", truth.undone)
			}
		}
	}
	s.expect(fmt.Sprintf("the summary of %s to be true", when), func(host string) string { return probePrelude + probes[host] })
	return now
}

var sessionSecret = regexp.MustCompile(`(?:authentication|encryption): "?([^"\s]{16,})`)

// secrets has a telling piece of each key that has been seen, as it is and in each alignment of base64, and the lab's passwords.
func (s *site) secrets() map[string]string {
	found := map[string]string{
		lab.RegistryPassword: "the registry's password",
		base64.StdEncoding.EncodeToString([]byte(lab.RegistryUser + ":" + lab.RegistryPassword)): "the registry's login",
	}
	for _, g := range append(s.history.glimpses, glimpse{seen: s.history.settled}) {
		for f, content := range g.seen {
			if lines := strings.Split(content, "\n"); filepath.Ext(f.path) == ".key" && strings.Contains(lines[0], "PRIVATE") && len(lines) > 15 {
				found[lines[14]] = f.path
				for shift := range 3 {
					found[base64.StdEncoding.EncodeToString([]byte(lines[14][shift:shift+48]))] = f.path + " in base64"
				}
			}
			for _, match := range sessionSecret.FindAllStringSubmatch(content, -1) {
				found[match[1]] = f.path
			}
			if _, token, has := strings.Cut(content, "token: "); has && len(token) > 100 {
				line, _, _ := strings.Cut(token, "\n")
				found[line[strings.LastIndex(line, ".")+1:]] = "the token in " + f.path
			}
		}
	}
	return found
}

// expectNoSecretTold searches the runs' output, logs and journals.
func (s *site) expectNoSecretTold() {
	secrets := s.secrets()
	for _, dir := range []string{s.t.ArtifactDir(), filepath.Join(s.stateDir(), "runs")} {
		s.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			for secret, name := range secrets {
				if bytes.Contains(content, []byte(secret)) {
					s.t.Errorf("%s has %s", path, name)
				}
			}
			return err
		}))
	}
}
