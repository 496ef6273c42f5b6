package cluster

import (
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Project is a project that the install makes, or whose node selector it sets.
type Project struct{ Name, NodeSelector string }

// ProjectTemplate is what new projects are made from.
type ProjectTemplate struct {
	Namespace, Name string
	Edits           []Edit
}

const projectTemplate = "openshift_project_request_template_"

var projectVariables = vars.Section{Title: "Projects", Variables: []vars.Variable{
	vars.Mapping("openshift_additional_projects", "", "additional projects by name, each with its default_node_selector"),
	vars.Boolean(projectTemplate+"manage", "false", "create the project request template"),
	vars.Text(projectTemplate+"namespace", "default", "the namespace of the project request template"),
	vars.Text(projectTemplate+"name", "project-request", "the name of the project request template"),
	vars.List(projectTemplate+"edits", "", "edits to the project request template: key, value, action"),
	vars.Boolean("openshift_use_manageiq", "false", "create the project and the privileged service accounts for ManageIQ"),
}}

// readProjects begins with those whose pods must be free to run on the infra nodes.
func readProjects(r *Reader) []Project {
	const name = "openshift_additional_projects"
	selectors := map[string]string{"default": "", "openshift-infra": "", "openshift-logging": ""}
	for project, settings := range r.Mapping(name) {
		fields, ok := vars.AsMapping(settings)
		if !vars.DNSLabel.MatchString(project) || !ok {
			r.Refuse(name, "is not like {'my-project': {'default_node_selector': 'key=value'}}",
				"use names of lower-case letters, digits and dashes")
			continue
		}
		e := r.EntryOf(name, "project "+project, fields)
		selectors[project] = spell(vars.Field(e, "default_node_selector", nil, asSelector, "a node selector such as key=value"))
		e.Finish()
	}
	var projects []Project
	for _, project := range slices.Sorted(maps.Keys(selectors)) {
		projects = append(projects, Project{project, selectors[project]})
	}
	return projects
}

func readProjectTemplate(r *Reader) *ProjectTemplate {
	if !r.Boolean(projectTemplate + "manage") {
		return nil
	}
	const wanted = "a name of lower-case letters, digits and dashes"
	return &ProjectTemplate{
		Namespace: r.Matching(projectTemplate+"namespace", vars.DNSLabel, wanted),
		Name:      r.Matching(projectTemplate+"name", vars.ObjectNamePattern, wanted),
		Edits:     readFileEdits(r.Entries(projectTemplate + "edits")),
	}
}
