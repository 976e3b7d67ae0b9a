package diff_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/analysis/diff"
	"github.com/routeset/xds/internal/analysis/explain"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/internal/testing/routegen"
)

var edits = flag.Uint64("edits", 150, "the number of random edits to compare")

// edit makes one small change, which may or may not matter.
func edit(g routegen.Gen, rules []v1beta1.RouteSpec) []v1beta1.RouteSpec {
	i, j, other := g.IntN(len(rules)), g.IntN(len(rules)), g.Rule()
	switch r := &rules[i]; g.IntN(16) {
	case 0, 1, 2, 3:
		rules[i], rules[j] = rules[j], rules[i]
	case 4:
		return slices.Delete(rules, i, i+1)
	case 5:
		return slices.Insert(rules, i, other)
	case 6:
		return slices.Insert(rules, j, *r.DeepCopy())
	case 7:
		r.Matches = append(r.Matches, g.Match())
	case 8:
		r.Matches = other.Matches
	case 9:
		r.Rewrite = other.Rewrite
	case 10:
		r.Websocket, r.Sticky = other.Websocket, other.Sticky
	case 11:
		r.CORS = other.CORS
	case 12:
		r.Retry, r.TimeoutMillis = other.Retry, other.TimeoutMillis
	case 13:
		r.Fault, r.Mirrors = other.Fault, other.Mirrors
	case 14:
		r.RequestHeaders, r.ResponseHeaders = other.RequestHeaders, other.ResponseHeaders
	default:
		slices.Reverse(r.To)
		slices.Reverse(r.Matches)
	}
	return rules
}

// TestNoChangeIsNeverFalse tries to refute each verdict of "same" with random requests, and checks each example.
func TestNoChangeIsNeverFalse(t *testing.T) {
	verdicts := map[diff.Verdict]int{}
	for seed := range *edits {
		g := routegen.New(seed)
		spec, services := g.Spec(), routegen.Services
		if g.Chance(50) {
			services += "---\n{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: h}," +
				" spec: {ports: [{name: http, port: 80}, {name: http-b, port: 8080}]}}\n"
		}
		edited := v1beta1.RouteSetSpec{Routes: edit(g, spec.DeepCopy().Routes)}
		before, after := compile(t, services+routegen.YAML("h", spec)), compile(t, services+routegen.YAML("h", edited))
		report := diff.Compare(before, after, diff.Options{})
		verdicts[report.Verdict]++
		context := fmt.Sprintf("seed %d\n%s%s%s", seed, routegen.YAML("h", spec), routegen.YAML("h", edited), report.Text(term.Style{}))
		differences := func(r explain.Request) []diff.Difference {
			r.Endpoints, r.Brief = explain.Ignored, true
			was, err := explain.Explain(before, r)
			require.NoError(t, err)
			now, err := explain.Explain(after, r)
			require.NoError(t, err)
			return diff.Differences(was, now)
		}
		for _, h := range report.Hosts {
			for _, change := range h.Changes {
				request, err := change.Example.Request()
				require.NoError(t, err, context)
				require.NotEmpty(t, differences(request), context)
			}
		}
		if report.Verdict == diff.Undecided {
			t.Log(context)
		}
		for i := 0; report.Verdict == diff.Same && len(report.Hosts) > 0 && i < 400; i++ {
			request := g.Request(g.Caller(), "h")
			if g.Chance(25) {
				request = g.PublicRequest("h")
				request.URL = strings.Replace(request.URL, "http", routegen.Pick(g, "http", "https"), 1)
			}
			require.Empty(t, differences(request), "%+v\n%s", request, context)
		}
	}
	t.Log(verdicts)
	assert.Greater(t, verdicts[diff.Same], int(*edits/5))
	assert.Greater(t, verdicts[diff.Changed], int(*edits/5))
	assert.Less(t, verdicts[diff.Undecided], int(*edits/20))
}
