package jinja

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
)

var (
	errOverflow = errors.New("computes with a whole number beyond 64 bits, which is not supported; use a literal value")
	errZero     = errors.New("divides by zero; check the divisor")
)

func failOperands(left any, operator string, right any) {
	fail("applies %s to %s and %s; convert one with | int, | string or | list", operator, kindOf(left), kindOf(right))
}

func (r *run) operate(left any, operator string, right any) any {
	if operator == "~" {
		return r.join([]any{left, right}, "")
	}
	left, right = plain(left), plain(right)
	a, leftWhole := asWhole(left)
	b, rightWhole := asWhole(right)
	x, leftNumber := asFloat(left)
	y, rightNumber := asFloat(right)
	text, leftText := left.(string)
	switch {
	case leftWhole && rightWhole && operator != "/" && (operator != "**" || b >= 0):
		return wholeArithmetic(a, operator, b)
	case leftNumber && rightNumber:
		return floatArithmetic(x, operator, y)
	case operator == "%" && leftText:
		return r.percentFormat(text, right)
	case operator == "*" && rightWhole:
		return r.repeat(left, max(b, 0))
	case operator == "*" && leftWhole:
		return r.repeat(right, max(a, 0))
	case operator == "+" && leftText && kindOf(right) == kindOf(left):
		return r.join([]any{left, right}, "")
	case operator == "+" && sameSequenceType(left, right):
		joined := r.push(r.push([]any{}, r.items(left)...), r.items(right)...)
		if _, ok := left.(Tuple); ok {
			return Tuple(joined)
		}
		return joined
	}
	failOperands(left, operator, right)
	return nil
}

func sameSequenceType(left, right any) bool {
	_, leftSequence := asList(left)
	_, rightSequence := asList(right)
	_, leftTuple := left.(Tuple)
	_, rightTuple := right.(Tuple)
	return leftSequence && rightSequence && leftTuple == rightTuple
}

func (r *run) repeat(value any, times int) any {
	switch value := value.(type) {
	case string:
		r.reserve(times, len(value))
		return strings.Repeat(value, times)
	case []any:
		if len(value) == 0 {
			return value
		}
		r.reserve(times, len(value)*itemBytes)
		return slices.Repeat(value, times)
	}
	failType("*", value)
	return nil
}

func wholeArithmetic(a int, operator string, b int) int {
	x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		if b > 64 && (a > 1 || a < -1) {
			check(errOverflow)
		}
		x.Exp(x, y, nil)
	default:
		if b == 0 {
			check(errZero)
		}
		// Python rounds down, and Go towards zero.
		remainder := a % b
		if x.Quo(x, y); remainder != 0 && (remainder < 0) != (b < 0) {
			x.Sub(x, big.NewInt(1))
			remainder += b
		}
		if operator == "%" {
			return remainder
		}
	}
	if !x.IsInt64() {
		check(errOverflow)
	}
	return int(x.Int64())
}

func floatArithmetic(x float64, operator string, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "**":
		power := math.Pow(x, y)
		if math.IsNaN(power) || math.IsInf(power, 0) {
			fail("raises a number to a power that has no real result; check both")
		}
		return power
	}
	if y == 0 {
		check(errZero)
	}
	remainder := math.Mod(x, y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
	}
	switch operator {
	case "/":
		return x / y
	case "%":
		return math.Copysign(remainder, y)
	default:
		return math.Round((x - remainder) / y)
	}
}

func (r *run) holds(left any, operator string, right any) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	default:
		return satisfies(r.compare(left, right), operator)
	}
}

func satisfies(order int, operator string) bool {
	switch {
	case operator == "!=":
		return order != 0
	case order < 0:
		return operator[0] == '<'
	case order > 0:
		return operator[0] == '>'
	default:
		return strings.HasSuffix(operator, "=")
	}
}

func (r *run) equal(left, right any) bool {
	defer r.leave(r.enter())
	left, right = plain(left), plain(right)
	switch left := left.(type) {
	case string:
		r.scan(left)
		return right == any(left)
	case []any, Tuple:
		return sameSequenceType(left, right) && slices.EqualFunc(r.items(left), r.items(right), r.equal)
	case Mapping:
		other, ok := right.(Mapping)
		return ok && len(left.Keys()) == len(other.Keys()) && !slices.ContainsFunc(left.Keys(), func(key any) bool {
			return !r.has(other, key) || !r.equal(r.entry(left, key), r.entry(other, key))
		})
	case nil:
		return right == nil
	default:
		_, isNumber := asFloat(right)
		return isNumber && r.compare(left, right) == 0
	}
}

func (r *run) compare(left, right any) int {
	defer r.leave(r.enter())
	left, right = plain(left), plain(right)
	a, leftWhole := asWhole(left)
	b, rightWhole := asWhole(right)
	x, leftNumber := asFloat(left)
	y, rightNumber := asFloat(right)
	s, leftText := left.(string)
	t, rightText := right.(string)
	switch {
	case leftWhole && rightWhole:
		return cmp.Compare(a, b)
	case leftNumber && rightNumber:
		return cmp.Compare(x, y)
	case leftText && rightText:
		r.scan(s)
		return cmp.Compare(s, t)
	case !sameSequenceType(left, right):
		failOperands(left, "a comparison", right)
	}
	return slices.CompareFunc(r.items(left), r.items(right), r.compare)
}

func (r *run) contains(container, item any) bool {
	switch container := plain(container).(type) {
	case Mapping:
		return r.has(container, item)
	case string:
		part, ok := plain(item).(string)
		if !ok {
			failOperands(item, "in", container)
		}
		r.scan(container)
		return strings.Contains(container, part)
	default:
		return r.index(r.items(container), item) >= 0
	}
}

// index is quick for text, since every host may look for its name in a large group.
func (r *run) index(items []any, wanted any) int {
	text, wantsText := plain(wanted).(string)
	r.spend(len(items) * (1 + len(text)/(16*bytesPerStep)) / 16)
	return slices.IndexFunc(items, func(item any) bool {
		if other, ok := item.(string); ok && wantsText {
			return other == text
		}
		return r.equal(item, wanted)
	})
}
