package render

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// withEdits leaves out an edit that does not fit, and gives the problem.
func withEdits(o Object, edits []cluster.Edit) (Object, []vars.Problem) {
	var problems []vars.Problem
	o = plain(o)
	for _, edit := range edits {
		values := plain(Tree{"new": edit.Value, "old": edit.Replaces})
		edit.Value, edit.Replaces = values["new"], values["old"]
		if changed, err := editAt(plain(o), edit.Path(), edit); err != nil {
			problems = append(problems, vars.Problem{
				Position: edit.Position, Severity: vars.Error, Message: edit.Name + " " + err.Error(), Fix: "correct its key",
			})
		} else {
			o, _ = changed.(Tree)
		}
	}
	return o, problems
}

// withNodeEdits is withEdits, but an update that finds nothing to update is left out, as openshift-ansible leaves it.
func withNodeEdits(config Tree, edits []cluster.Edit) (_ Tree, problems []vars.Problem) {
	for _, edit := range edits {
		if edit.Action == "update" && !findsItsTarget(plain(config), edit) {
			problems = append(problems, vars.Problem{
				Position: edit.Position, Severity: vars.Warning, Message: edit.Name + " " + vars.NoEffect + ": it updates a key that does not exist",
				Fix: "remove the action",
			})
			continue
		}
		var found []vars.Problem
		config, found = withEdits(config, []cluster.Edit{edit})
		problems = append(problems, found...)
	}
	return config, problems
}

func findsItsTarget(node any, edit cluster.Edit) bool {
	for _, step := range edit.Path() {
		mapping, _ := node.(Tree)
		list, _ := node.([]any)
		if node = mapping[step.Key]; step.Key == "" && step.Index < len(list) && step.Index >= -len(list) {
			node = list[(step.Index+len(list))%len(list)]
		}
	}
	if list, isList := node.([]any); isList && edit.Replaces != nil {
		return slices.ContainsFunc(list, func(item any) bool { return reflect.DeepEqual(item, edit.Replaces) })
	}
	return node != nil
}

// EditProblems finds the operator's edits that do not fit their objects.
func EditProblems(c *cluster.Cluster) (problems []vars.Problem) {
	add := func(_ Object, found []vars.Problem) {
		problems = append(problems, slices.DeleteFunc(found, func(p vars.Problem) bool { return slices.Contains(problems, p) })...)
	}
	for _, group := range c.NodeGroups {
		add(withNodeEdits(baseNodeConfig(c, group.MTU), group.Edits))
	}
	for _, router := range c.Hosted.Routers {
		add(withEdits(routerDeployment(router), router.Edits))
	}
	if registry := c.Hosted.Registry; registry != nil {
		add(withEdits(registryDeployment(registry), registry.Edits))
	}
	if template := c.Hosted.ProjectTemplate; template != nil {
		add(withEdits(usualProjectTemplate(template), template.Edits))
	}
	return problems
}

func editAt(node any, path []cluster.EditStep, edit cluster.Edit) (_ any, err error) {
	if len(path) == 0 {
		return edited(node, edit)
	}
	if key := path[0].Key; key != "" {
		mapping, ok := node.(Tree)
		if node == nil {
			mapping = Tree{}
		} else if !ok {
			return nil, fmt.Errorf("looks for %s in a value that is not a mapping", key)
		}
		mapping[key], err = editAt(mapping[key], path[1:], edit)
		return mapping, err
	}
	list, _ := node.([]any)
	index := path[0].Index
	if index < 0 {
		index += len(list)
	}
	if index < 0 || index >= len(list) {
		return nil, fmt.Errorf("looks for item %d in a list of %d", path[0].Index, len(list))
	}
	list[index], err = editAt(list[index], path[1:], edit)
	return list, err
}

func edited(node any, edit cluster.Edit) (any, error) {
	list, isList := node.([]any)
	mapping, isMapping := node.(Tree)
	more, givesMapping := edit.Value.(Tree)
	switch {
	case edit.Action == "put", edit.Action == "update" && node == nil && givesMapping:
		return edit.Value, nil
	case edit.Action == "update" && isMapping && givesMapping:
		maps.Copy(mapping, more)
		return mapping, nil
	case !isList && node != nil:
		return nil, errors.New("cannot " + edit.Action + " a value of that type")
	}
	at := slices.IndexFunc(list, func(item any) bool {
		// An item with a name, such as a variable or a volume, may be there only once.
		named, _ := item.(Tree)
		return reflect.DeepEqual(item, edit.Value) || edit.Replaces != nil && reflect.DeepEqual(item, edit.Replaces) ||
			more["name"] != nil && reflect.DeepEqual(named["name"], more["name"])
	})
	if edit.Index != nil && edit.Action == "update" {
		return editAt(list, []cluster.EditStep{{Index: *edit.Index}}, cluster.Edit{Action: "put", Value: edit.Value})
	}
	if at < 0 {
		return append(list, edit.Value), nil
	}
	list[at] = edit.Value
	return list, nil
}
