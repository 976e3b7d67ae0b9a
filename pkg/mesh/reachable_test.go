package mesh

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReachable(t *testing.T) {
	plain := Traffic{Schemes: []string{"http"}, From: AnyCaller}
	secure, from := Match{Scheme: Matcher{Exact, "https"}}, Match{From: Source{Service: "web"}}
	root := Match{Path: Matcher{Prefix, "/"}}
	// Route 0 has the match, and route 1 takes the rest.
	for name, c := range map[string]struct {
		match   Match
		traffic Traffic
		want    []int
	}{
		"no condition":         {Match{}, plain, []int{0}},
		"this port":            {Match{Port: 80}, plain, []int{0}},
		"another port":         {Match{Port: 81}, plain, []int{1}},
		"a header":             {Match{Headers: []Named{{Name: "a"}}}, plain, []int{0, 1}},
		"another scheme":       {secure, plain, []int{1}},
		"one of the schemes":   {secure, Traffic{Schemes: []string{"http", "https"}}, []int{0, 1}},
		"the only scheme":      {secure, Traffic{Schemes: []string{"https"}}, []int{0}},
		"some callers":         {from, plain, []int{0, 1}},
		"no caller":            {from, Traffic{Schemes: plain.Schemes, From: OutsideCaller}, []int{1}},
		"every caller":         {from, Traffic{Schemes: plain.Schemes, From: func(Source) Portion { return AllRequests }}, []int{0}},
		"the prefix /":         {root, plain, []int{0, 1}},
		"the prefix /, rooted": {root, Traffic{Schemes: plain.Schemes, Rooted: true}, []int{0}},
	} {
		port := HostPort{Number: 80, Routes: []Route{
			{Rule: &Rule{Index: 0, Matches: []Match{c.match}}},
			{Rule: &Rule{Index: 1, Matches: []Match{{}}}},
		}}
		var reached, candidates []int
		for route := range port.Reachable(c.traffic) {
			reached = append(reached, route.Index)
		}
		for route := range port.Candidates(c.traffic) {
			candidates = append(candidates, route.Index)
		}
		assert.Equal(t, c.want, reached, name)
		assert.Subset(t, candidates, append(c.want, 1), name)
	}
}
