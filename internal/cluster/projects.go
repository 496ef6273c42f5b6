package cluster

import (
	"maps"
	"regexp"
	"slices"
)

// Project is one that the install makes, or whose node selector it sets.
type Project struct{ Name, NodeSelector string }

// ProjectTemplate is what new projects are made from.
type ProjectTemplate struct {
	Namespace, Name string
	Edits           []ObjectEdit
}

const projectTemplate = "openshift_project_request_template_"

var projectVariables = variableSection{"Projects", []variable{
	{"openshift_additional_projects", kindMapping, clusterWide, "", public, "further projects by name, each with its default_node_selector"},
	{projectTemplate + "manage", kindSwitch, clusterWide, "false", public, "make the template of new projects"},
	{projectTemplate + "namespace", kindText, clusterWide, "default", public, "its project"},
	{projectTemplate + "name", kindText, clusterWide, "project-request", public, "its name"},
	{projectTemplate + "edits", kindList, clusterWide, "", public, "changes to it: key, value, action"},
	{"openshift_use_manageiq", kindSwitch, clusterWide, "false", public, "make the project and the privileged accounts for ManageIQ"},
}}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// readProjects begins with those whose pods must be free to run on the infra nodes.
func readProjects(r *reader) []Project {
	const name = "openshift_additional_projects"
	selectors := map[string]string{"default": "", "openshift-infra": "", "openshift-logging": ""}
	for project, settings := range r.mapping(name) {
		fields, ok := asMapping(settings)
		if !dnsLabel.MatchString(project) || !ok {
			r.refuse(name, "is not like {'my-project': {'default_node_selector': 'key=value'}}", "use names of lower-case letters, digits and dashes")
			continue
		}
		e := r.entryOf(name, "project "+project, fields)
		selectors[project] = spell(field(e, "default_node_selector", nil, asSelector, "a node selector such as key=value"))
		e.finish()
	}
	var projects []Project
	for _, project := range slices.Sorted(maps.Keys(selectors)) {
		projects = append(projects, Project{project, selectors[project]})
	}
	return projects
}

func readProjectTemplate(r *reader) *ProjectTemplate {
	if !r.boolean(projectTemplate + "manage") {
		return nil
	}
	const wanted = "a name of lower-case letters, digits and dashes"
	return &ProjectTemplate{
		Namespace: r.matching(projectTemplate+"namespace", dnsLabel, wanted), Name: r.matching(projectTemplate+"name", objectName, wanted),
		Edits: readObjectEdits(r.entries(projectTemplate + "edits")),
	}
}
