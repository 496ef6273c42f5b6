package phases

import (
	"bytes"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// borrowers names the restart of the pods that mount a master's folder, as the service catalog does for etcd.
const borrowers = "pods-with-master-files"

func isKubeconfig(file string) bool { return path.Ext(file) == ".kubeconfig" }

// isPersonal is true of an account's own kubeconfig, which no server reads.
func isPersonal(file string) bool { return strings.HasSuffix(file, "/.kube/config") }

func listsClientCAs(file string) bool { return file == pki.ClientCABundle || file == render.NodeCAPath }

// readersOf names what restarts for a file.
func (w *renewer) readersOf(file string) []string {
	switch kubelet := w.kubelet().Unit; {
	case file == render.NodeCAPath:
		return []string{kubelet, systemTrust}
	case file == render.BootstrapKubeconfig:
		return nil
	case strings.HasPrefix(file, render.NodeDir+"/"):
		return []string{kubelet}
	case path.Dir(file) == pki.EtcdDir:
		return []string{render.Etcd}
	case file == pki.EtcdClient.Cert(), file == pki.MasterEtcdCA:
		return []string{render.API, borrowers}
	case path.Dir(file) == pki.MasterDir && (!isKubeconfig(file) || file == render.LoopbackKubeconfig):
		return controlPlane
	default:
		return nil
	}
}

// fileChanges looks afresh, since a kubelet may have got new certificates in the meantime.
func (w *renewer) fileChanges(ctx context.Context, s *site, stage pki.Stage) ([]resource.Item, error) {
	places, err := s.certificates(ctx)
	var items []resource.Item
	w.lapsed.Store(s.Name, slices.DeleteFunc(slices.Clone(places), func(place expiry.Place) bool { return len(w.renewal.Lapsed(place.Text)) == 0 }))
	for _, place := range places {
		if !w.minds(place) || pki.IsSigner(place.Path) || place.Path == bothCAsPath {
			continue
		}
		scope := w.scope(s, place.Path, stage)
		if edited, err := w.renewal.Rewrite(place.Text, scope); err == nil && bytes.Equal(edited, place.Text) {
			continue
		}
		rewrites, err := w.rewritesOf(ctx, s, place.Path, scope)
		if err != nil {
			return nil, err
		}
		items = append(items, rewrites...)
	}
	// A later run finds the new pairs in the catalogue's files, and gives the copies the same.
	slices.SortStableFunc(items, func(a, b resource.Item) int { return copyRank(a.ID()) - copyRank(b.ID()) })
	return slices.Concat(items, w.namedChanges(s, places), w.signerChanges(s, stage), w.accountChanges(s, stage)), err
}

// rewritesOf has the file of a certificate's key first: a run that is cut off between the two leaves the new key for the next to find.
func (w *renewer) rewritesOf(ctx context.Context, s *site, file string, scope pki.Scope) (items []resource.Item, err error) {
	transform := func(live []byte) ([]byte, error) {
		edited, err := w.renewal.Rewrite(live, scope)
		return edited, asProblems(err)
	}
	if pair, isPair := strings.CutSuffix(file, ".crt"); isPair && w.rotation != nil {
		key := pki.Pair(pair).Key()
		if scope.Beside, err = s.on.ReadFiles(ctx, file, key); scope.Beside != nil && scope.Beside[1] != nil {
			items = append(items, resource.Rewrite{Path: key, Summary: "replace the key " + key, Transform: transform, Restarts: w.readersOf(file)})
		}
	}
	return append(items, resource.Rewrite{Path: file, Summary: "update the certificates in " + file, Transform: transform, Restarts: w.readersOf(file)}), err
}

func copyRank(file string) int {
	if extension := path.Ext(file); extension == ".crt" || extension == ".key" {
		return 0
	}
	return 1
}

func (w *renewer) signerChanges(s *site, stage pki.Stage) (items []resource.Item) {
	if s.IsMaster && slices.Contains(w.rotation.CAs(), pki.OfCluster) {
		// The configuration must stop naming ca.crt before that changes.
		items = clientTrust(w.renewal.Both(pki.OfCluster, stage))
	}
	files, contents := w.renewal.SignerFiles(stage, s.roles())
	for _, file := range files {
		if file.Path == pki.EtcdCA.Key() {
			items = append(items, resource.Directory{Path: path.Dir(file.Path), Mode: 0o700})
		}
		items = append(items, resource.File{Path: file.Path, Mode: file.Mode, Content: contents[file.Path], Secret: true, Restarts: w.readersOf(file.Path)})
	}
	return items
}

// bothCAsPath stands in for ca.crt during a rotation. That file is also the signer's, which takes one certificate only.
const bothCAsPath = pki.MasterDir + "/ca-in-rotation.crt"

var trustedCASetting = regexp.MustCompile(`(?m)^(\s+(?:ca|clientCA|masterCA): *["']?(?:` + pki.MasterDir + `/)?)(?:ca|ca-in-rotation)(\.crt["']?\s*)$`)

// clientTrust has the API believe the clients of both CAs or, with nil, those of ca.crt again.
func clientTrust(both []byte) []resource.Item {
	pointAt := func(file string) resource.Rewrite {
		name := strings.TrimSuffix(path.Base(file), ".crt")
		return resource.Rewrite{
			Path: render.MasterConfigPath, Summary: "trust " + file + " in " + render.MasterConfigPath, Restarts: controlPlane,
			Transform: func(live []byte) ([]byte, error) {
				return trustedCASetting.ReplaceAll(live, []byte("${1}"+name+"${2}")), nil
			},
		}
	}
	if both == nil {
		return []resource.Item{pointAt(pki.ClusterCA.Cert()), resource.Absent(bothCAsPath)}
	}
	return []resource.Item{resource.File{Path: bothCAsPath, Mode: 0o644, Content: both, Restarts: controlPlane}, pointAt(bothCAsPath)}
}

// namedChanges replaces the operator's pairs that a master serves by those that are now on the bastion.
func (w *renewer) namedChanges(s *site, places []expiry.Place) (items []resource.Item) {
	supplied := w.cluster.Certificates
	for _, named := range supplied.Named {
		if !s.IsMaster || !serves(places, named.Cert) {
			continue
		}
		for _, file := range []string{named.Key, named.Cert} {
			items = append(items, resource.Rewrite{
				Path: file, Summary: "replace " + file, Restarts: []string{render.API},
				Transform: func([]byte) ([]byte, error) { return supplied.Files[file], nil },
			})
		}
	}
	return items
}

func serves(places []expiry.Place, file string) bool {
	return slices.ContainsFunc(places, func(place expiry.Place) bool { return place.Path == file && !place.Unused })
}

// backUp saves the keys and certificates of each host where any are to change.
func (w *renewer) backUp() engine.Phase {
	phase := engine.Phase{Name: "backup", Title: "Certificate Backup", Barrier: true}
	for _, s := range w.clusterSites() {
		phase.Steps = append(phase.Steps, unless(s.awaited, engine.Step{Name: "certificates", Host: s.Name, Want: func(ctx context.Context) ([]engine.Resource, error) {
			if w.rotation != nil && w.lastStage() == w.rotation.Done {
				return nil, nil
			}
			items, err := w.fileChanges(ctx, s, pki.OldDropped)
			for _, wanted := range s.on.Place(items...) {
				if change, err := wanted.Observe(ctx); err != nil {
					return nil, err
				} else if change != nil {
					return s.on.Place(s.on.Archive("certificates", pki.MasterDir, render.NodeDir, pki.EtcdDir)), nil
				}
			}
			return nil, err
		}}))
	}
	return phase
}
