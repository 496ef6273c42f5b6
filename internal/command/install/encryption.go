package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/encryption"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// A new key reaches a running cluster in three passes: every API learns to read it, then every API writes with it,
// and then what is stored is written again. At no moment does one master write what another, or a rollback, could not read.
var (
	keysLearnt  = step.ID{Phase: step.API.Phase, Name: "encryption-keys"}
	reencrypted = step.ID{Phase: step.API.Phase, Name: "encrypted-objects"}
)

// storedKind is where etcd has the objects of a resource.
type storedKind struct{ kind, directory string }

// storedKinds are the resources that are worth encrypting. 3.11 encrypts none of OpenShift's own.
var storedKinds = map[string]storedKind{
	"secrets":    {"Secret", "/kubernetes.io/secrets/"},
	"configmaps": {"ConfigMap", "/kubernetes.io/configmaps/"},
}

// liveEncryption is nil for a master that has none.
func liveEncryption(h *session.Host) *encryption.Config {
	config, _ := encryption.Parse(h.Encryption)
	return config
}

// encryptionFile keeps a master's own spelling of the same settings, which spares a restart.
func encryptionFile(h *session.Host, config *encryption.Config) resource.File {
	content := config.YAML()
	if live := liveEncryption(h); live != nil && bytes.Equal(live.YAML(), content) {
		content = h.Encryption
	}
	return resource.File{Path: layout.EncryptionConfigPath, Mode: 0o600, Content: content, Secret: true, Restarts: []string{layout.API}}
}

// learningKeys is a Source whose masters read the inventory's keys, and write as they did.
type learningKeys struct{ Source }

func (s learningKeys) MasterFiles(h *session.Host) []resource.Item {
	items := s.Source.MasterFiles(h)
	for i, item := range items {
		if item.ID() == layout.EncryptionConfigPath {
			items[i] = encryptionFile(h, liveEncryption(h).AlsoReading(h.Live.Cluster.Master.Encryption))
		}
	}
	return items
}

func learnKeys(h *session.Host, source Source) engine.Work {
	if !source.ChangesMaster(h) || liveEncryption(h).Reads(h.Live.Cluster.Master.Encryption) {
		return engine.Work{}
	}
	return ChangeMaster(h, learningKeys{source})
}

// Reencryption lays out the step that brings what is stored under the key in use, if the inventory has one.
func Reencryption(s *session.Session) []engine.Step {
	if s.Spec.Master.Encryption == nil {
		return nil
	}
	return []engine.Step{s.Step(reencrypted, s.FirstMaster().Name, step.After(step.API.Everywhere()), func(l *session.Live) engine.Work {
		var resources []engine.Resource
		for _, name := range l.Cluster.Master.Encryption.Resources() {
			if _, known := storedKinds[name]; known {
				resources = append(resources, storedUnderKey{l, name})
			}
		}
		return step.Apply(resources...)
	})}
}

// storedUnderKey is all objects of a resource, stored with the key by which the APIs write.
type storedUnderKey struct {
	live     *session.Live
	resource string
}

func (s storedUnderKey) ID() string { return "the stored " + s.resource }

func (s storedUnderKey) Observe(ctx context.Context) (*engine.Change, error) {
	stored, key := storedKinds[s.resource], s.live.Cluster.Master.Encryption.Keys(s.resource)[0]
	stale, err := s.live.Etcd.KeysWhere(ctx, stored.directory, func(value []byte) bool { return !key.Wrote(value) })
	if err != nil {
		return nil, engine.Pending(err)
	} else if len(stale) == 0 {
		return nil, nil
	}
	summary := fmt.Sprintf("rewrite %d %s in etcd with %s", len(stale), s.resource, key)
	return &engine.Change{Summary: summary, Apply: func(ctx context.Context) error {
		for _, path := range stale {
			ref := kube.Ref{Kind: stored.kind, Name: strings.TrimPrefix(path, stored.directory)}
			if namespace, name, found := strings.Cut(ref.Name, "/"); found {
				ref.Namespace, ref.Name = namespace, name
			}
			// The API writes an object that is under another key even where a patch changes nothing.
			if err := s.live.API.Patch(ctx, ref, map[string]any{}); err != nil && !kube.IsNotFound(err) {
				return err
			}
		}
		return nil
	}}, nil
}

// CheckEncryption returns an init task that reads each master's keys, and refuses an inventory with which the API could not read
// all that etcd holds. It asks etcd, so it comes after session.CompleteKeys.
func CheckEncryption(tolerance guard.Tolerance) session.InitTask {
	return func(ctx context.Context, l *session.Live) error { return checkEncryption(ctx, l, tolerance) }
}

func checkEncryption(ctx context.Context, l *session.Live, tolerance guard.Tolerance) error {
	wanted := l.Cluster.Master.Encryption
	if l.Cluster.Master.APIServerArguments[encryption.Flag] != nil {
		return nil // The file is the operator's.
	}
	for _, h := range l.Masters().Where(func(h *session.Host) bool { return h.MasterConfig != nil }) {
		var err error
		if file := h.MasterConfig.EncryptionFile(); file != "" {
			if h.Encryption, err = h.Exec.ReadFile(ctx, file); err != nil {
				return err
			}
		}
		if !h.Found.HasAPIPod || wanted == nil && h.MasterConfig.EncryptionFile() == "" {
			continue
		}
		if byHand, err := encryptsByHand(ctx, h); err != nil {
			return err
		} else if byHand && wanted == nil {
			continue
		}
		if err := refuseLostKeys(ctx, h, wanted); err != nil {
			return err
		}
		if tolerance != guard.Strict && !liveEncryption(h).Reads(wanted) {
			return &engine.Problem{Host: h.Name, Cause: cluster.EncryptionSetting + " has an encryption key that this master does not have yet",
				Fix: "Run `shiftctl install` first."}
		}
	}
	return nil
}

// encryptsByHand is true where the flag is a hand edit, which a run keeps.
func encryptsByHand(ctx context.Context, h *session.Host) (bool, error) {
	content, err := h.Exec.ReadBaseline(ctx, layout.MasterConfigPath)
	baseline, unreadable := masterconfig.Parse(content)
	return unreadable == nil && baseline.EncryptionFile() == "", err
}

func refuseLostKeys(ctx context.Context, h *session.Host, wanted *encryption.Config) error {
	live := liveEncryption(h)
	if h.MasterConfig.EncryptionFile() != "" && live == nil {
		return refuseUnreadable(ctx, h, wanted)
	}
	var problems []error
	for _, name := range encryption.Resources(live, wanted) {
		for i, key := range live.Keys(name) {
			if slices.Contains(wanted.Keys(name), key) || !encryption.Encrypts(name) {
				continue
			}
			why, err := "the API currently writes them that way", error(nil)
			if i > 0 {
				why, err = whyKeyIsNeeded(ctx, h.Live, name, key)
			}
			if why != "" || err != nil {
				problems = append(problems, cmp.Or(err, lostKey(name, key, why, wanted)))
			}
		}
	}
	return errors.Join(problems...)
}

// refuseUnreadable is for a master whose own file is lost or damaged, so that only etcd can tell which keys are needed.
func refuseUnreadable(ctx context.Context, h *session.Host, wanted *encryption.Config) error {
	for _, name := range slices.Sorted(maps.Keys(storedKinds)) {
		unreadable, err := h.Live.Etcd.KeysWhere(ctx, storedKinds[name].directory, func(value []byte) bool {
			return !slices.ContainsFunc(wanted.Keys(name), func(key encryption.Key) bool { return key.Wrote(value) })
		})
		if len(unreadable) > 0 || err != nil {
			return &engine.Problem{
				Host: h.Name,
				Cause: "the encryption config " + h.MasterConfig.EncryptionFile() + " cannot be read, and the inventory's keys may not decrypt " +
					"the stored " + name,
				Fix: "Copy that file from another master, or from a backup.",
			}
		}
	}
	return nil
}

// whyKeyIsNeeded is empty if nothing is stored with it.
func whyKeyIsNeeded(ctx context.Context, l *session.Live, name string, key encryption.Key) (string, error) {
	stored, known := storedKinds[name]
	if !known {
		return "shiftctl cannot tell whether any are still stored that way", nil
	}
	keys, err := l.Etcd.KeysWhere(ctx, stored.directory, key.Wrote)
	if err != nil {
		return "", fmt.Errorf("checking whether %s is still needed: %w", key, err)
	} else if len(keys) == 0 {
		return "", nil
	}
	return fmt.Sprintf("etcd still stores %d of them that way", len(keys)), nil
}

func lostKey(name string, key encryption.Key, why string, wanted *encryption.Config) error {
	problem := &engine.Problem{
		Cause: fmt.Sprintf("the inventory removes %s for %s, but %s", key, name, why),
		Fix: "Keep it in " + cluster.EncryptionSetting + ", listed after the key to use from now on, " +
			"or after identity to turn encryption off. Run `shiftctl install` to rewrite the stored data; after that you can remove it.",
	}
	if slices.ContainsFunc(wanted.Keys(name), func(other encryption.Key) bool { return other.Kind == key.Kind && other.Name == key.Name }) {
		problem.Cause = fmt.Sprintf("the inventory changes the secret of %s, so the API could not decrypt the stored %s", key, name)
		problem.Fix = "Restore the old secret, and add the new secret before it under a new key name."
	} else if key.IsPlain() {
		problem.Fix = "Add {'identity': {}} as the last provider. You can remove it after an install has encrypted all data."
	}
	return problem
}
