package v1beta1_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/testing/testbed"
)

// regexpPieces are where Go's syntax and RE2's are most likely to part.
var regexpPieces = strings.Fields(`a é Ā ſ . * + ? *? | ( ) (?: (?i) (?s) (?-i) (?U) (?P<n> (?<n> (?P<1> (?P<n>a)
	[ ] [^ - ^ $ { } , {2} {0} {2,} {,3} {1,1000} {999}
	\ \\ \d \W \s \b \B \A \z \Z \C \Q \E \_ \- \é \0 \1 \7 \40 \377 \400 \xe0 \x{ff} \x{100} \x{0000041}
	\pL \PL \pl \pC \p{Lu} \p{^N} \p{Cn} \p{Cs} \p{LC}
	\p{Any} \P{Any} \p{Latin} \p{Common} \p{Greek} \p{ASCII} [:alpha:] [[:^word:]] [: :] [a-z] [\w.-] [^/]`)

func acceptsRegexp(pattern string) bool {
	match := v1beta1.Match{Method: v1beta1.StringMatch{Regexp: &pattern}}
	r := v1beta1.RouteSet{Spec: v1beta1.RouteSetSpec{Routes: []v1beta1.RouteSpec{{Matches: []v1beta1.Match{match}}}}}
	return len(r.Validate()) == 0
}

// validateInEnvoy has Envoy load the patterns, with its limit on programs set to ours.
func validateInEnvoy(t *testing.T, envoy testbed.Tool, patterns ...string) error {
	t.Helper()
	var routes []string
	for _, pattern := range patterns {
		quoted, err := json.Marshal(pattern)
		require.NoError(t, err)
		routes = append(routes, fmt.Sprintf(`{"match": {"safe_regex": {"regex": %s}}, "direct_response": {"status": 200}}`, quoted))
	}
	config := filepath.Join(t.TempDir(), "envoy.json")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `{
"layered_runtime": {"layers": [{"name": "static", "static_layer": {"re2.max_program_size.error_level": %d}}]},
"static_resources": {"listeners": [{"address": {"socket_address": {"address": "127.0.0.1", "port_value": 0}},
  "filter_chains": [{"filters": [{
  "name": "http", "typed_config": {
  "@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
  "stat_prefix": "test", "route_config": {"virtual_hosts": [{"name": "all", "domains": ["*"], "routes": [%s]}]}}}]}]}]}}`,
		v1beta1.MaxRegexpProgram, strings.Join(routes, ",")), 0o600))
	_, err := testbed.Output(exec.CommandContext(t.Context(), envoy.Path(t), "--mode", "validate", "--log-level", "critical", "-c", config))
	return err
}

func TestEnvoyTakesEveryValidRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	valid := []string{strings.Repeat("a", v1beta1.MaxRegexpLength), `\w{1000}\w{1000}`, `(?P<n>a)(?P<n>b)`}
	// The largest valid repeat of each of these tests the estimate of a program's size.
	for _, unit := range []string{
		`.`, `(?s:.)`, `[^/]`, `\W`, `\pL`, `\PL`, `\pC`, `\p{Latin}`, `(?i:k)`, `(?i:[a-z])`,
		`[é-😀]`, `(?i:é)`, `(a|b*)`, `(a?b?c?)`, `\b`,
	} {
		repeated := func(n int) string { return strings.Repeat(fmt.Sprintf("%s{1,%d}", unit, n), 4) }
		valid = append(valid, repeated(sort.Search(1000, func(n int) bool { return !acceptsRegexp(repeated(n + 1)) })))
	}
	for len(valid) < 3000 {
		var pattern strings.Builder
		for range 1 + random.IntN(6) {
			pattern.WriteString(regexpPieces[random.IntN(len(regexpPieces))])
		}
		if acceptsRegexp(pattern.String()) {
			valid = append(valid, pattern.String())
		}
	}
	for _, envoy := range []testbed.Tool{testbed.Envoy, testbed.OldestEnvoy} {
		require.NoError(t, validateInEnvoy(t, envoy, valid...))
	}
	for _, pattern := range []string{`\x{100}`, `\p{Letter}`, `[\xe0-é]`, strings.Repeat(`\pL{1000}`, 9)} {
		require.False(t, acceptsRegexp(pattern), pattern)
		require.Error(t, validateInEnvoy(t, testbed.Envoy, pattern), pattern)
	}
}
