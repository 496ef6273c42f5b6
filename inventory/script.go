package inventory

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
)

// scriptReader reads the answers of one inventory script.
type scriptReader struct {
	*loader
	at    Position // the script, since the lines of its output are in no file
	hosts []*Host
	seen  map[*Host]bool
}

func (l *loader) readScript(path string) {
	ctx, cancel := context.WithTimeout(context.Background(), maxScriptTime)
	defer cancel()
	r := &scriptReader{loader: l, at: Position{File: path}, seen: map[*Host]bool{}}
	answer, err := r.ask(ctx, "--list")
	if err != nil {
		l.report(err)
		return
	}
	var hostVars any
	for _, e := range answer.entries {
		if e.key != "_meta" {
			r.readGroup(e.key, e.value)
		} else if meta, ok := e.value.(*mapping); ok {
			listed, _ := meta.get("hostvars")
			hostVars = listed.value
		}
	}
	switch hostVars := hostVars.(type) {
	case nil:
		r.askForEachHost(ctx)
	case *mapping:
		for _, host := range r.hosts {
			if e, found := hostVars.get(host.name); found {
				r.readHostVariables(host, e.value)
			}
		}
	default:
		l.reportAt(r.at, "_meta.hostvars in the script's output is not an object; return an object keyed by host")
	}
}

func (r *scriptReader) ask(ctx context.Context, arguments ...string) (*mapping, error) {
	output, err := runProgram(ctx, r.at.File, arguments...)
	if err != nil {
		return nil, err
	}
	output = bytes.TrimSpace(FollowByteOrderMark(output))
	if len(output) == 0 && arguments[0] == "--host" {
		return &mapping{}, nil
	}
	if json.Valid(output) {
		document, err := parseDocument(r.at.File, string(output))
		if m, ok := document.(*mapping); ok || err != nil {
			return m, err
		}
	}
	return nil, errorAt(r.at, "the script's output for %s is not a JSON object; make it print nothing else on standard output", arguments[0])
}

// askForEachHost asks one at a time, as Ansible does: many scripts keep a cache file.
func (r *scriptReader) askForEachHost(ctx context.Context) {
	for _, host := range r.hosts {
		answer, err := r.ask(ctx, "--host", host.name)
		if err != nil {
			r.report(err)
			return
		}
		if r.readHostVariables(host, answer); r.overLimit {
			return
		}
	}
}

func (r *scriptReader) readHostVariables(host *Host, value any) {
	m, ok := value.(*mapping)
	if !ok {
		r.reportAt(r.at, "the script's variables for the host %s are not an object; give one", quoteName(host.name))
		return
	}
	if r.countAssignments(len(m.entries), r.at) {
		vars := variables{}
		for _, e := range m.entries {
			vars[e.key] = r.newVariable(e.key, e.value, r.at)
		}
		r.setHostVariables(host, vars)
	}
}

var groupSections = []string{"hosts", "vars", "children"}

func (r *scriptReader) readGroup(name string, value any) {
	g := r.addGroup(name, r.at)
	body, ok := value.(*mapping)
	switch {
	case !ok:
		r.readHosts(g, value)
		return
	case !slices.ContainsFunc(body.entries, func(e entry) bool { return slices.Contains(groupSections, e.key) }):
		// An old form, by which OpenStack's script gives localhost: one host in a group of its name.
		r.readHosts(g, []any{name})
		r.readGroupVariables(g, body)
		g.isOneHost = true
		return
	}
	if e, found := body.get("hosts"); found {
		r.readHosts(g, e.value)
	}
	if e, found := body.get("vars"); found {
		r.readGroupVariables(g, e.value)
	}
	if e, found := body.get("children"); found {
		for _, child := range r.names(g, "children", e.value) {
			r.addChild(g, r.addGroup(child, r.at), r.at)
		}
	}
}

func (r *scriptReader) names(g *group, section string, value any) []string {
	items, ok := value.([]any)
	var names []string
	for _, item := range items {
		name, _ := item.(string)
		names, ok = append(names, name), ok && name != ""
	}
	if !ok {
		r.reportAt(r.at, "the script's %s of the group %s are not a list of names; give one", section, quoteName(g.name))
		return nil
	}
	return names
}

// readHosts takes names as they are: Ansible sees no range or port in a script's.
func (r *scriptReader) readHosts(g *group, value any) {
	for _, name := range r.names(g, "hosts", value) {
		if !r.countAssignments(1, r.at) {
			return
		}
		host := r.addHost(name, 0, r.at)
		if host == nil {
			return
		}
		if r.addMember(g, host); !r.seen[host] {
			r.seen[host] = true
			r.hosts = append(r.hosts, host)
		}
	}
}

func (r *scriptReader) readGroupVariables(g *group, value any) {
	m, ok := value.(*mapping)
	if !ok {
		r.reportAt(r.at, "the script's vars of the group %s are not an object; give one", quoteName(g.name))
		return
	}
	for _, e := range m.entries {
		r.setGroupVariable(g, r.newVariable(e.key, e.value, r.at))
	}
}
