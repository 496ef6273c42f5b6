package cluster_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// publicDirectory holds other people's inventories, so it stays outside the repository.
const publicDirectory = "../../../shared/inventories"

// meantFor311 gives each public inventory for 3.11 with the only reasons for which it may fail.
var meantFor311 = map[string][]string{
	"ha-two-gluster-clusters-311": nil, "libvirt-minimal-311": nil, "scaleup-groups-311": nil,
	"vagrant-multi-node-311": nil, "vagrant-node-groups-yaml-vars": nil,
	"vsphere-new-etcd": nil, "upstream-example": nil, "upstream-glusterfs": nil, "upstream-localhost": nil,

	"all-in-one-nfs-311": {absentFile}, "vagrant-three-nodes": {noStorage},
	// Its hosts are listed under three names, each with three groups, of which the last counts.
	"aws-s3-registry-311":          {absentFile, "entry 2 has no url", noNode},
	"openstack-env-lookups-311":    {absentFile, retiredVariable, noStorage},
	"vsphere-named-certificates":   {absentFile, "has no entry with a cafile", "covers the internal API hostname"},
	"aws-groups-without-hosts-311": {"no host in [masters]"},
	"ldap-inline-vault":            {"no host in [masters]"},
	"cloud-crlf-311":               {retiredVariable},
	"group-vars-crio-311":          {retiredVariable, "has no openshift_node_group_name", "is a master but not in [nodes]", noStorage},
	"group-vars-directories-311": {
		retiredVariable, absentFile, "svc_binduser, which is not defined", "but not in [nodes]", noNode, noStorage,
	},
	"mirror-registry-crlf-311": {"U+0025 '%'"},
	"home-lab-two-hosts":       {"registry.redhat.io needs a login", "needs a node selector for Elasticsearch", noStorage},
	"upstream-openstack":       {"registry.redhat.io needs a login", noNode},
}

const (
	absentFile      = "which cannot be read: no such file"
	noStorage       = "has no storage"
	noNode          = "no schedulable node"
	retiredVariable = "is no longer valid in 3.11"
)

func publicInventory(t *testing.T, name string) *inventory.Inventory {
	t.Helper()
	directory := filepath.Join(publicDirectory, "public", name)
	sources, _ := filepath.Glob(directory + "/hosts*")
	if len(sources) == 0 {
		t.Skipf("%s is absent", directory)
	}
	options := inventory.Options{Sources: sources}
	options.VaultPasswordFiles, _ = filepath.Glob(directory + "/vault-pass")
	environment, _ := os.ReadFile(directory + "/env")
	for line := range strings.Lines(string(environment)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		t.Setenv(key, value)
	}
	inv, err := inventory.Load(options)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func TestPublicInventoriesRenderOrFailForATrueReason(t *testing.T) {
	for name, reasons := range meantFor311 {
		t.Run(name, func(t *testing.T) {
			inv := publicInventory(t, name)
			for _, problem := range phases.Validate(inv) {
				if problem.Severity == phases.SeverityError &&
					!slices.ContainsFunc(reasons, func(reason string) bool { return strings.Contains(problem.Error(), reason) }) {
					t.Error(problem)
				}
			}
			plan, err := phases.Install(inv, phases.Options{})
			if (err == nil) != (reasons == nil) {
				t.Fatalf("got %v, want %q", err, reasons)
			}
			if err == nil && !strings.Contains(clustertest.Rendered(t, plan)["hosts/"+inv.Hosts("masters")[0]+masterConfig], "kind: MasterConfig") {
				t.Error("the first master has no configuration")
			}
		})
	}
}

const masterConfig = pki.MasterDir + "/master-config.yaml"

func TestEveryVariableOfRealInventoriesIsAccountedFor(t *testing.T) {
	table, err := os.ReadFile(publicDirectory + "/variables.tsv")
	if err != nil {
		t.Skipf("%s is absent", publicDirectory)
	}
	tally, common := map[cluster.SupportStatus]int{}, map[cluster.SupportStatus]int{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		columns := strings.Split(row, "\t")
		name, read := columns[0], columns[2] == "yes"
		e := addons.Schema.Explain(name, nil, "")
		tally[e.Status]++
		if count, _ := strconv.Atoi(columns[1]); read && count >= 3 {
			common[e.Status]++
		}
		if e.Status == cluster.Supported {
			continue
		}
		_, problems := addons.Schema.Load(clustertest.Inventory(t, name+"=something"), cluster.Request{Scaleup: cluster.AllScaleupRoles})
		if e.Reason == "" || !slices.ContainsFunc(problems, func(p vars.Problem) bool { return strings.HasPrefix(p.Message, name+" ") }) {
			t.Errorf("%s is %s, and is passed over in silence", name, e.Status)
		}
	}
	t.Logf("all: %v; read by 3.11 and set by three or more: %v", tally, common)
}
