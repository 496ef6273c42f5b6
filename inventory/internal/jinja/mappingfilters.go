package jinja

var mappingFilters = map[string]filter{
	"combine": func(c *call, value any) any {
		recursive := truth(c.option("recursive", false))
		combined := &Dict{}
		for _, m := range c.flatten(nil, append([]any{value}, c.restPositional()...), 1, true) {
			combined = c.merge(combined, c.mapping(m), recursive)
		}
		return combined
	},
	"extract": func(c *call, key any) any {
		container, keys := c.required("container"), []any{key}
		switch more := c.optional("morekeys", nil).(type) {
		case nil:
		case []any:
			keys = c.push(keys, more...)
		default:
			keys = append(keys, more)
		}
		return c.follow(container, keys)
	},
	"dict2items": func(c *call, value any) any {
		m := c.mapping(value)
		keyName := c.optional("key_name", "key")
		valueName := c.optional("value_name", "value")
		return c.transform(m.Keys(), func(key any) any {
			item := &Dict{}
			c.put(item, keyName, key)
			c.put(item, valueName, c.entry(m, key))
			return item
		})
	},
	"items2dict": func(c *call, value any) any {
		keyName, valueName := c.optional("key_name", "key"), c.optional("value_name", "value")
		d := &Dict{}
		for _, item := range c.listed(value) {
			c.put(d, c.follow(item, []any{keyName}), defined(c.follow(item, []any{valueName})))
		}
		return d
	},
	"dictsort": func(c *call, value any) any {
		caseSensitive, column := c.flag("case_sensitive"), 0
		if c.string(c.optional("by", "key")) == "value" {
			column = 1
		}
		return c.sorted(c.pairs(c.mapping(value)), c.getter(column), caseSensitive, c.flag("reverse"))
	},
}

func (r *run) merge(weaker, stronger Mapping, recursive bool) *Dict {
	defer r.leave(r.enter())
	merged := &Dict{}
	for _, key := range weaker.Keys() {
		r.put(merged, key, r.entry(weaker, key))
	}
	for _, key := range stronger.Keys() {
		value := defined(r.entry(stronger, key))
		below, wasMapping := merged.values[key].(Mapping)
		if above, isMapping := value.(Mapping); recursive && wasMapping && isMapping {
			value = r.merge(below, above, true)
		}
		r.put(merged, key, value)
	}
	return merged
}
