package doctor

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// readFiles finds what a service would fail on at its next start, however well it runs now.
func (s *visitedHost) readFiles(ctx context.Context) error {
	places, err := expiry.OnHost(ctx, s.Name, s.on)
	if err != nil {
		return err
	}
	keys, err := expiry.Damaged(ctx, s.Name, s.on, pki.Roles{Master: s.Master, Etcd: s.Etcd}, s.found)
	if s.Certificates = expiry.List(expiry.Besides(places, keys)); err != nil {
		return err
	}
	files, err := s.on.DamagedFiles(ctx, s.seeds()...)
	if err != nil {
		return err
	}
	var config, sessionSecrets []byte
	if s.Master {
		contents, err := s.on.ReadFiles(ctx, layout.MasterConfigPath, layout.SessionSecretsPath)
		if err != nil {
			return err
		}
		config, sessionSecrets = contents[0], contents[1]
	}
	for _, place := range keys {
		files = append(files, resource.Damaged{Path: place.Path, How: place.Damage})
	}
	if sessionSecrets != nil && !render.AreSessionSecrets(sessionSecrets) {
		files = append(files, resource.Damaged{Path: layout.SessionSecretsPath, How: "is incomplete"})
	}
	for _, file := range files {
		named := slices.ContainsFunc(s.Damaged, func(d resource.Damaged) bool { return d.Path == file.Path })
		if !named && s.hasRoleFor(file.Path) && (!isDispensable(file.Path, config) ||
			slices.ContainsFunc(keys, func(p expiry.Place) bool { return p.Path == file.Path })) {
			s.Damaged = append(s.Damaged, file)
		}
	}
	return nil
}

// seeds are the files without a baseline that a host cannot do without.
func (s *visitedHost) seeds() (files []string) {
	if s.Node && s.found.HasNodeCredentials {
		files = append(files, layout.NodeDir+"/"+layout.NodeConfigKey)
	}
	if s.Master && (s.found.HasAPIPod || s.found.HasMasterConfig) {
		files = append(files, layout.SessionSecretsPath)
	}
	return files
}

// hasRoleFor is false of what a removed master or member has left a baseline of.
func (s *visitedHost) hasRoleFor(file string) bool {
	switch {
	case file == layout.EtcdPodPath, file == layout.EtcdConfigPath:
		return s.Etcd
	case strings.HasPrefix(file, pki.MasterDir+"/"), path.Dir(file) == layout.PodsDir:
		return s.Master
	default:
		return true
	}
}

// isDispensable is true of a file that an earlier inventory may have asked for, and that no service reads.
func isDispensable(file string, masterConfig []byte) bool {
	if strings.HasPrefix(file, pki.MasterDir+"/") && file != layout.MasterConfigPath && file != layout.MasterEnvPath {
		return !bytes.Contains(masterConfig, []byte(path.Base(file)))
	}
	return path.Dir(file) == "/etc/yum.repos.d"
}

// readersOf names the parts that cannot start without a file.
func readersOf(file string) []string {
	switch {
	case strings.Contains(file, "etcd") && !strings.HasPrefix(file, pki.MasterDir):
		return []string{etcdCertsPart}
	case strings.HasPrefix(file, pki.MasterDir), strings.HasPrefix(file, layout.PodsDir):
		return []string{masterCertsPart}
	case strings.Contains(file, "node"):
		return []string{nodeCertsPart}
	default:
		return nil
	}
}

// checkFiles comes before the services, whose failures may follow from it.
func checkFiles(j *evaluation, h *Host) {
	if len(h.Damaged) == 0 {
		return
	}
	f := Finding{
		Check: "file-damaged", Layer: Hosts, Cause: "files are missing or damaged, and the services that read them will fail at their next start",
		Fix: "Run `shiftctl install`, which repairs the files, keeps the damaged copies and replaces no CA. Do not restart anything before that.",
	}
	for _, file := range h.Damaged {
		f.Details = append(f.Details, file.String())
	}
	own := component{"files", h.Name}
	j.fault(own, f)
	for _, file := range h.Damaged {
		for _, reader := range readersOf(file.Path) {
			j.broken[component{reader, h.Name}] = j.broken[own]
		}
	}
}
