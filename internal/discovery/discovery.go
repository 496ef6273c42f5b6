// Package discovery writes the inventory of a running cluster from what one of its masters knows. It changes nothing.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Master is the one that is asked.
type Master struct {
	On     *resource.Host
	Facts  facts.Report
	Config masterconfig.Config
	// API is nil if it does not answer, and APIDown then says why.
	API     *kube.Client
	APIDown error
	// Connection is how it was reached, which the inventory repeats for all hosts.
	Connection cluster.ConnectionDefaults
	// Resolves reports whether the bastion knows a name.
	Resolves func(ctx context.Context, name string) bool
}

// Inventory is the result.
type Inventory struct {
	Text []byte
	// Secrets is a YAML file with the variables that Text refers to, or nil.
	Secrets []byte
	// Missing says what could not be learnt. Text says so too.
	Missing []string
}

type discoverer struct {
	Master
	draft   draft.Draft
	missing []string
	// files are the master's, by path. One that is absent is nil.
	files map[string][]byte
	// groups are the node groups, by name, if the API answers.
	groups map[string][]byte
}

// Discover takes the other hosts to be set up as this master is.
func Discover(ctx context.Context, master Master) (Inventory, error) {
	if !master.Facts.IsNode() {
		return Inventory{}, errors.New("this master has no kubelet; use another master")
	}
	d := &discoverer{Master: master, draft: draft.Draft{Schema: addons.Schema}}
	steps := []func(context.Context) error{d.readFiles, d.readNodeGroups, d.hosts, d.product, d.hostSettings, d.controlPlane}
	if d.API != nil {
		steps = append(steps, d.nodeGroups, d.addOns)
	} else {
		steps = append(steps, d.markIncomplete)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return Inventory{}, err
		}
	}
	d.draft.Header = []string{
		"Read from the master " + d.Facts.Hostname + " by `shiftctl inventory --from-cluster`. " +
			"It lists only settings that differ from the defaults.",
	}
	for _, missing := range d.missing {
		d.draft.Header = append(d.draft.Header, "Missing: "+missing+".")
	}
	text, secrets, err := d.draft.Finish()
	return Inventory{text, secrets, d.missing}, err
}

// markIncomplete keeps an install from taking the add-ons' defaults for the truth.
// The commands that rescue a cluster do not read the variable.
func (d *discoverer) markIncomplete(context.Context) error {
	d.missing = append(d.missing, fmt.Sprintf("the node groups and the add-ons, because the API does not respond (%v)", d.APIDown))
	section := d.draft.Section("This inventory is enough for certs, doctor, backup, restore and restart. " +
		"The next line blocks install and adopt.")
	section.Note("Run `shiftctl inventory --from-cluster` again when the API is back.")
	section.Verbatim = true
	section.Set("openshift_node_groups", vars.Jinja("unknown_while_the_api_is_down"))
	return nil
}

const (
	dockerSysconfig = "/etc/sysconfig/docker"
	registriesConf  = "/etc/containers/registries.conf"
	originRepoFile  = "/etc/yum.repos.d/CentOS-OpenShift-Origin311.repo"
)

func (d *discoverer) nodeSysconfig() string { return "/etc/sysconfig/" + d.Facts.NodeUnits[0] }

func (d *discoverer) readFiles(ctx context.Context) error {
	paths := []string{
		layout.MasterConfigPath, layout.MasterEnvPath, layout.SchedulerPath, layout.EtcdPodPath, layout.APIPodPath,
		layout.KubeletDockerConfig, d.nodeSysconfig(), dockerSysconfig, registriesConf, originRepoFile,
	}
	contents, err := d.On.ReadFiles(ctx, paths...)
	d.files = map[string][]byte{}
	for i, content := range contents {
		d.files[paths[i]] = content
	}
	return err
}

// variable reads a value from a file of KEY=VALUE.
func (d *discoverer) variable(file, key string) string {
	_, values := merge.Compare(merge.Assignments, d.files[file], nil)
	value, _ := values[key].(string)
	return strings.TrimSpace(value)
}

// get reports whether there is such an object.
func (d *discoverer) get(ctx context.Context, ref kube.Ref, into any) (bool, error) {
	switch err := d.API.Get(ctx, ref, into); {
	case kube.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", ref, err)
	default:
		return true, nil
	}
}
