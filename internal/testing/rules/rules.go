//go:build ruleguard

// Package rules holds the project's own checks for golangci-lint.
package rules

import "github.com/quasilyte/go-ruleguard/dsl"

// hiddenAssignment finds a change of state in the head of an if statement. A declaration there is fine.
func hiddenAssignment(m dsl.Matcher) {
	m.Match(`if $init; $_ { $*_ }`, `if $init; $_ { $*_ } else { $*_ }`, `if $init; $_ { $*_ } else if $*_ { $*_ }`).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `)).
		Report("make this a statement of its own, ahead of the if")
}
