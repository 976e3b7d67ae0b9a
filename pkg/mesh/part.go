package mesh

import "strconv"

// Part says which part of a route a rule is. Each match has its own precedence, so it becomes a rule with that one match.
type Part struct {
	// Rule and Match are indexes in the route. Match is -1 for a rule that lists none, and both are -1 for a NoMatchRule.
	Rule, Match int
}

// NoMatchRule answers 404 to the requests that a parent's routes take and none of their rules matches.
func NoMatchRule(parent Origin, scope Match) *Rule {
	return &Rule{Name: notFound.Name, Origin: parent, Part: &Part{-1, -1}, Matches: []Match{scope}, Respond: notFound.Respond}
}

// Number is the rule's index in the object that it comes from, or -1 if nobody wrote it.
func (r *Rule) Number() int {
	if r.Part != nil {
		return r.Part.Rule
	}
	return r.Index
}

// IsWritten is false for what follows the last rule.
func (r *Rule) IsWritten() bool { return r.Number() >= 0 }

// MatchOrigin is where one of the rule's Matches is written.
func (r *Rule) MatchOrigin(index int) Origin {
	if r.Part != nil {
		index = r.Part.Match
	}
	if index < 0 {
		return r.Origin
	}
	return r.Origin.Child(".matches[" + strconv.Itoa(index) + "]")
}

// Place is the narrowest field that says which requests the rule takes: the match of a Part, and otherwise the whole rule.
func (r *Rule) Place() Origin {
	if r.Part != nil {
		return r.MatchOrigin(0)
	}
	return r.Origin
}

// isConsumers reports whether the rule is that of a route from another namespace, for the callers there.
func (r *Rule) isConsumers() bool { return r.Part != nil && r.Matches[0].From != Source{} }
