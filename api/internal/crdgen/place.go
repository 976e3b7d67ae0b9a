package main

import (
	"fmt"
	"slices"
	"strings"
)

// place stands for all values at one path of the spec, such as every match of every rule.
// It writes CEL that visits them, in which $v is the value at hand.
//
// The loops are nested because the API server's cost tracker takes time that is
// quadratic in the length of a loop: flat lists made the largest RouteSet take seconds.
type place struct {
	loops []loop
	// absent is true if the value is missing. Unless empty it ends in "||".
	absent string
	value  string
	// path gives the value's field path.
	path string
}

// loop visits a list or map, with variables named after its depth.
type loop struct{ absent, over, variables string }

func specPlace() place { return place{value: "object.spec", path: "'spec'"} }

// field is the place of one field of the values.
func (at place) field(key string) place {
	at.value += "." + key
	at.absent += "!has(" + at.value + ") || "
	at.path = join(at.path, quote("."+key))
	return at
}

// entries gives the places of the keys and of the items of the values, which are lists or maps.
func (at place) entries() (keys, items place) {
	key, item := fmt.Sprint("k", len(at.loops)), fmt.Sprint("v", len(at.loops))
	items = place{
		loops: append(slices.Clone(at.loops), loop{at.absent, at.value, key + ", " + item}),
		value: item,
		path:  join(at.path, "'[' + string("+key+") + ']'"),
	}
	keys = items
	keys.value = key
	return keys, items
}

// join concatenates two string expressions, and merges the literals where they meet.
func join(left, right string) string {
	return strings.TrimSuffix(left, "'") + strings.TrimPrefix(right, "'")
}

func (at place) bind(expression string) string { return strings.ReplaceAll(expression, "$v", at.value) }

// all is true if the condition holds for every value. The failure is for when
// it does not: the first such value's path, followed by the message.
func (at place) all(condition, message string) (holds, failure string) {
	holds, failure = at.absent+at.bind(condition), join(at.path, at.bind(message))
	for _, l := range slices.Backward(at.loops) {
		failure = fmt.Sprintf("%s.transformList(%s, !(%s), %s)[0]", l.over, l.variables, holds, failure)
		holds = fmt.Sprintf("%s%s.all(%s, %s)", l.absent, l.over, l.variables, holds)
	}
	return holds, failure
}

// size adds up the lengths of the values.
func (at place) size() string {
	orZero := func(absent, n string) string { return "(" + strings.TrimSuffix(absent, " || ") + " ? 0 : " + n + ")" }
	sum := orZero(at.absent, "size("+at.value+")")
	for _, l := range slices.Backward(at.loops) {
		sum = orZero(l.absent, fmt.Sprintf("%s.transformList(%s, %s).sum()", l.over, l.variables, sum))
	}
	return sum
}
