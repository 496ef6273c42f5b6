package inventory

// yamlReader reads the groups of one YAML or JSON inventory file.
type yamlReader struct {
	*loader
	path string
}

func (l *loader) readYAMLInventory(path, text string) {
	document, err := parseDocument(path, text)
	if err != nil {
		l.report(err)
		return
	}
	groups, ok := document.(*mapping)
	if !ok || len(groups.entries) == 0 {
		l.reportAt(Position{path, 1}, `the file is not a mapping of groups; start a YAML inventory with a group such as "all:", `+
			"and an INI one without a --- line")
		return
	}
	r := &yamlReader{l, path}
	if plugin, found := groups.get("plugin"); found && !isEmpty(plugin.value) {
		l.reportAt(r.at(plugin), "this configures an inventory plugin, which is not supported; "+
			`save its output with "ansible-inventory -i FILE --list --yaml" and use that file`)
		return
	}
	for _, e := range groups.entries {
		// Ansible passes over what cannot be a group, such as a value kept for its anchor.
		if isGroupBody(e.value) {
			r.readGroup(e)
		} else {
			l.warnAt(r.at(e), "%s is not a group and is ignored; put variables under a group's \"vars:\"", quoteName(e.key))
		}
	}
}

func (r *yamlReader) at(e entry) Position { return Position{r.path, e.line} }

func isGroupBody(value any) bool {
	_, isMapping := value.(*mapping)
	return isMapping || value == nil
}

// readGroup returns nil if the group is refused.
func (r *yamlReader) readGroup(e entry) *group {
	if e.typedKey || e.key == "" {
		r.reportAt(r.at(e), "the group's name is not text; put quotes around it")
		return nil
	}
	g := r.addGroup(e.key, r.at(e))
	body, _ := e.value.(*mapping)
	if body == nil {
		return g
	}
	for _, section := range body.entries {
		var read func(*group, entry)
		switch section.key {
		case "vars":
			read = r.readVariable
		case "children":
			read = r.readChild
		case "hosts":
			read = r.readHost
		default:
			r.warnAt(r.at(section), `%s in the group %s is ignored; put it under "hosts:", "vars:" or "children:"`,
				quoteName(section.key), quoteName(g.name))
			continue
		}
		for _, item := range r.sectionEntries(g, section) {
			read(g, item)
		}
	}
	return g
}

func (r *yamlReader) sectionEntries(g *group, section entry) []entry {
	switch value := section.value.(type) {
	case nil:
		return nil
	case *mapping:
		return value.entries
	case unclearText:
		r.report(checkVisible(value.text, r.at(section)))
		return nil
	case string:
		if err := checkVisible(value, r.at(section)); err != nil {
			r.report(err)
			return nil
		}
		return []entry{{key: value, line: section.line}}
	default:
		r.reportAt(r.at(section), `%s of the group %s is not a mapping; write each entry as "name:", without a dash`,
			quoteName(section.key), quoteName(g.name))
		return nil
	}
}

func (r *yamlReader) readVariable(g *group, e entry) {
	r.setGroupVariable(g, r.newVariable(e.key, e.value, r.at(e)))
}

func (r *yamlReader) readChild(parent *group, e entry) {
	if !isGroupBody(e.value) && r.inventory.groups[e.key] == nil {
		r.reportAt(r.at(e), `the group %s is not a mapping; put its hosts under "hosts:"`, quoteName(e.key))
		return
	}
	if child := r.readGroup(e); child != nil {
		r.addChild(parent, child, r.at(e))
	}
}

func (r *yamlReader) readHost(g *group, e entry) {
	if e.typedKey {
		r.reportAt(r.at(e), "the host's name is not text; put quotes around it")
		return
	}
	vars := variables{}
	if m, ok := e.value.(*mapping); ok {
		r.defineAll(vars, m, r.path)
	} else if !isEmpty(e.value) {
		r.reportAt(r.at(e), `the host's variables are not a mapping; write each below the host as "name: value"`)
		return
	}
	r.addHosts(g, e.key, vars, r.at(e))
}
