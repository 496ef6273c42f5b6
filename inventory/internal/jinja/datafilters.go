package jinja

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// choiceFilters are those that can be handed an undefined value.
var choiceFilters = map[string]filter{
	"default": orDefault,
	"d":       orDefault,
	"ternary": func(c *call, value any) any {
		yes, no, ifNone := c.required("true_val"), c.required("false_val"), c.optional("none_val", nil)
		switch {
		case value == nil && ifNone != nil:
			return ifNone
		case truth(value):
			return yes
		default:
			return no
		}
	},
	"mandatory": func(c *call, value any) any {
		c.optional("msg", nil)
		if u, ok := value.(*Undefined); ok && isMissing(u) {
			check(u.Cause) // bare, so that a default further on does not hide it
		}
		return value
	},
}

func orDefault(c *call, value any) any {
	otherwise, alsoIfFalse := c.optional("default_value", ""), c.flag("boolean")
	if isMissing(value) || alsoIfFalse && !truth(value) {
		return otherwise
	}
	return value
}

// dataFilters convert between types.
var dataFilters = map[string]filter{
	"bool": func(c *call, value any) any {
		if text, ok := plain(value).(string); ok {
			c.scan(text)
			return slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(text))
		}
		if value == nil {
			return nil
		}
		return c.equal(value, 1)
	},
	"int": toWhole,
	"float": func(c *call, value any) any {
		otherwise := c.optional("default", 0.0)
		if f, ok := c.toFloat(value); ok {
			return f
		}
		return otherwise
	},
	"abs": func(c *call, value any) any {
		if c.compare(value, 0) < 0 {
			return c.operate(0, "-", value)
		}
		return value
	},
	"urlencode":    encodeURL,
	"round":        round,
	"to_json":      func(c *call, value any) any { return c.toJSON(value, nil, false) },
	"to_nice_json": func(c *call, value any) any { return c.toJSON(value, c.optional("indent", 4), true) },
	"from_json": func(c *call, value any) any {
		text := c.string(value)
		if c.scan(text); !json.Valid([]byte(text)) {
			fail("applies from_json to text that is not JSON; check its quotes and brackets")
		}
		return c.decode(text)
	},
	"from_yaml": func(c *call, value any) any {
		if text, ok := plain(value).(string); ok {
			return c.decode(text)
		}
		return value
	},
}

func (c *call) decode(text string) any {
	c.spend(4 * len(text))
	value, err := c.scope.Decode(text)
	if err != nil {
		fail("applies %s to text that %v", c.name, err)
	}
	return value
}

func (c *call) toFloat(value any) (float64, bool) {
	text, ok := plain(value).(string)
	if !ok {
		return asFloat(value)
	}
	c.scan(text)
	f, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	return f, err == nil && !strings.ContainsAny(text, "xX")
}

var basePrefixes = map[int]string{2: "0b", 8: "0o", 16: "0x"}

func toWhole(c *call, value any) any {
	otherwise, base := c.optional("default", 0), c.whole(c.optional("base", 10))
	if n, ok := asWhole(value); ok {
		return n
	}
	if text, ok := plain(value).(string); ok {
		c.scan(text)
		n, err := strconv.ParseInt(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), basePrefixes[base]), base, 0)
		if err == nil {
			return int(n)
		} else if errors.Is(err, strconv.ErrRange) {
			check(errOverflow)
		}
	}
	if f, ok := c.toFloat(value); ok && !math.IsNaN(f) {
		return truncate(f)
	}
	return otherwise
}

func truncate(f float64) int {
	if math.Abs(f) >= math.MaxInt64 {
		check(errOverflow)
	}
	return int(f)
}

func round(c *call, value any) any {
	precision, method := c.whole(c.optional("precision", 0)), c.string(c.optional("method", "common"))
	f, ok := asFloat(value)
	if !ok {
		failType(c.name, value)
	}
	if precision < 0 || precision > 20 {
		fail("rounds to a precision that is not supported; give one from 0 to 20")
	}
	scale := math.Pow10(precision)
	switch method {
	case "ceil":
		return math.Ceil(f*scale) / scale
	case "floor":
		return math.Floor(f*scale) / scale
	case "common":
	default:
		fail("rounds by an unknown method; use common, ceil or floor")
	}
	if n, ok := asWhole(value); ok {
		return n
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'f', precision, 64), 64)
	return rounded
}

func (c *call) toJSON(value, indent any, sorted bool) any {
	p := &printer{run: c.run, json: true, comma: ", ", colon: ": "}
	p.sorted, p.ascii = truth(c.option("sort_keys", sorted)), truth(c.option("ensure_ascii", true))
	if indent = c.option("indent", indent); indent != nil {
		p.breakLines, p.comma, p.indent = true, ",", c.string(c.repeat(" ", max(0, c.whole(indent))))
	}
	if separators := c.items(c.option("separators", Tuple{p.comma, p.colon})); len(separators) == 2 {
		p.comma, p.colon = c.string(separators[0]), c.string(separators[1])
	}
	p.value(value, 0)
	return Verbatim(p.out.String())
}
