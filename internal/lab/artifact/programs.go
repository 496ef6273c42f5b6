package artifact

import (
	"os"
	"path/filepath"
	"slices"
)

// Program is a program that a real payload may hold beside OpenShift's servers.
type Program string

const (
	SDN            Program = "openshift-sdn"
	Router         Program = "the router"
	Registry       Program = "the integrated registry"
	WebConsole     Program = "the web console"
	Console        Program = "the admin console"
	Monitoring     Program = "the monitoring operator"
	Catalog        Program = "the service catalog"
	TemplateBroker Program = "the template broker"
	AnsibleBroker  Program = "the Ansible broker"
	CRIO           Program = "CRI-O"
	Docker         Program = "docker 1.13"
)

// programFiles are the files and directories of each in OPENSHIFT_BIN.
var programFiles = map[Program][]string{
	SDN:            {"sdn-cni-plugin"},
	Router:         {"router"},
	Registry:       {"dockerregistry"},
	WebConsole:     {"origin-web-console"},
	Console:        {"bridge", "bridge-static"},
	Monitoring:     {"cluster-monitoring-operator", "prometheus-operator"},
	Catalog:        {"service-catalog"},
	TemplateBroker: {"template-service-broker"},
	AnsibleBroker:  {"asbd"},
	CRIO:           {"crio", "conmon", "crictl"},
	Docker:         {"dockerd", "docker", "docker-containerd", "docker-containerd-shim", "docker-runc"},
}

// Files names what OPENSHIFT_BIN must hold for the program.
func (p Program) Files() []string { return programFiles[p] }

// ProgramsIn lists the programs of which a directory has every file. The stand-in, whose directory is "", has none.
func ProgramsIn(dir string) (held []Program) {
	isMissing := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err != nil
	}
	for program, files := range programFiles {
		if dir != "" && !slices.ContainsFunc(files, isMissing) {
			held = append(held, program)
		}
	}
	slices.Sort(held)
	return held
}
