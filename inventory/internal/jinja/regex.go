package jinja

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

const maxPatternLength = 4096

type pattern struct {
	*regexp.Regexp
	instructions int
}

var (
	pythonOnlySyntax = strings.NewReplacer(`\\`, `\\`, `\Z`, `\z`, `\{`, `\{`, `{,`, `{0,`)
	endAnchor        = regexp.MustCompile(`(?:^|[^\\])\$`)
)

func (r *run) compile(source string) *pattern {
	if len(source) > maxPatternLength {
		fail("uses a regular expression of more than %d bytes; shorten it", maxPatternLength)
	}
	r.scan(source)
	if known := r.patterns[source]; known != nil {
		return known
	}
	translated := pythonOnlySyntax.Replace(source)
	compiled, err := regexp.Compile(translated)
	if err != nil {
		fail("uses a regular expression that is invalid, or has lookahead, lookbehind or backreferences; rewrite it without those")
	}
	tree, _ := syntax.Parse(translated, syntax.Perl) // it has just compiled
	program, _ := syntax.Compile(tree.Simplify())
	r.reserve(len(program.Inst)+len(source), 256)
	if r.patterns == nil {
		r.patterns = map[string]*pattern{}
	}
	r.patterns[source] = &pattern{compiled, len(program.Inst)}
	return r.patterns[source]
}

// matches finds the first match or all. Each can take a pass over the whole text.
func (c *call) matches(source, text string, ignoreCase, multiline, all bool) (*pattern, [][]int) {
	if !multiline && strings.HasSuffix(text, "\n") && endAnchor.MatchString(source) {
		fail("matches $ against text that ends in a line break, which is not supported; apply | trim first")
	}
	if ignoreCase {
		source = "(?i)" + source
	}
	if multiline {
		source = "(?m)" + source
	}
	p := c.compile(source)
	pass := fieldSteps + p.NumSubexp() + p.instructions*len(text)/bytesPerStep
	c.spend(pass)
	limit := 1
	if all {
		limit += (maxSteps - c.steps) / pass
	}
	found := p.FindAllStringSubmatchIndex(text, limit)
	c.spend(pass * len(found))
	return p, found
}

var regexFilters = map[string]filter{
	"regex_replace": func(c *call, value any) any {
		text := c.text(value)
		source := c.string(c.optional("pattern", ""))
		replacement := c.string(c.optional("replacement", ""))
		p, found := c.matches(source, text, c.flag("ignorecase"), c.flag("multiline"), true)
		var out strings.Builder
		end := 0
		for _, match := range found {
			c.write(&out, text[end:match[0]])
			c.expand(&out, p, replacement, text, match)
			end = match[1]
		}
		c.write(&out, text[end:])
		return out.String()
	},
	"regex_search": func(c *call, value any) any {
		text, source, references := c.text(value), c.string(c.required("regex")), c.restPositional()
		p, found := c.matches(source, text, c.flag("ignorecase"), c.flag("multiline"), false)
		switch {
		case found == nil:
			return nil
		case len(references) == 0:
			return group(text, found[0], 0)
		}
		return c.transform(references, func(reference any) any {
			if i := p.groupIndex(strings.Trim(strings.TrimPrefix(c.string(reference), `\g`), `\<>`)); found[0][2*i] >= 0 {
				return group(text, found[0], i)
			}
			return nil
		})
	},
	"regex_findall": findAll,
	"regex_escape": func(c *call, value any) any {
		var out strings.Builder
		for _, character := range c.text(value) {
			if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", character) {
				c.write(&out, `\`)
			}
			c.write(&out, string(character))
		}
		return out.String()
	},
}

func findAll(c *call, value any) any {
	text, source, multiline := c.text(value), c.string(c.required("regex")), c.flag("multiline")
	p, found := c.matches(source, text, c.flag("ignorecase"), multiline, true)
	results := []any{}
	for _, match := range found {
		if p.NumSubexp() < 2 {
			results = c.push(results, group(text, match, p.NumSubexp()))
			continue
		}
		var groups []any
		for i := range p.NumSubexp() {
			groups = c.push(groups, group(text, match, i+1))
		}
		results = c.push(results, Tuple(groups))
	}
	return results
}

func group(text string, match []int, i int) string {
	if match[2*i] < 0 {
		return ""
	}
	return text[match[2*i]:match[2*i+1]]
}

func (p *pattern) groupIndex(name string) int {
	i, err := strconv.Atoi(name)
	if err != nil {
		i = p.SubexpIndex(name)
	}
	if i < 0 || i > p.NumSubexp() {
		fail("refers to a group that its regular expression lacks; check the brackets")
	}
	return i
}

var replacementEscape = regexp.MustCompile(`^\\(?:([1-9]\d?)|g<(\w+)>|[\\abfnrtv]|[^[:alnum:]])`)

func (r *run) expand(out *strings.Builder, p *pattern, replacement, text string, match []int) {
	for {
		literal, _, more := strings.Cut(replacement, `\`)
		if r.write(out, literal); !more {
			return
		}
		r.spend(fieldSteps)
		escape := replacementEscape.FindStringSubmatch(replacement[len(literal):])
		switch {
		case escape == nil:
			fail(`has a backslash without meaning in a replacement; write \1 or \g<name> for a group`)
		case escape[1]+escape[2] != "":
			r.write(out, group(text, match, p.groupIndex(escape[1]+escape[2])))
		case strings.ContainsAny(escape[0][1:], `\abfnrtv`):
			r.write(out, unescape(escape[0]))
		default:
			r.write(out, escape[0])
		}
		replacement = replacement[len(literal)+len(escape[0]):]
	}
}
