package lint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

func TestGRPCGaps(t *testing.T) {
	for rule, want := range map[string]string{
		`matches: [{path: {prefix: /a}, headers: {a: {}}, notHeaders: {b: {}}}], ` +
			`timeoutMillis: 5, retry: {attempts: 4, conditions: [UNAVAILABLE]}`: "",

		`matches: [{path: {prefix: /a}}, {cookies: {a: {}}}]`:                     "matches[1].cookies",
		`matches: [{headers: {Host: {exact: a}}}, {notHeaders: {trace-bin: {}}}]`: "matches[0].headers matches[1].notHeaders",
		`matches: [{notHeaders: {a: {}, b: {}, c: {}, d: {}, e: {}}}]`:            "matches[0].notHeaders",
		`redirect: {path: /a}`:            "redirect",
		`respond: {status: 200, body: a}`: "respond.body",
		`rewrite: {path: /a}, addHeaders: [a=b], responseHeaders: {remove: [a]}`:     "rewrite addHeaders responseHeaders",
		`mirror: {service: a}, sticky: {header: a}`:                                  "mirror sticky",
		`timeoutMillis: 5, fault: {percentage: 50, delayMillis: 1}`:                  "timeoutMillis",
		`retry: {attempts: 5, timeoutMillis: 5, conditions: [UNAVAILABLE, ABORTED]}`: "retry.conditions retry.timeoutMillis retry.attempts",
	} {
		yaml := "{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, metadata: {name: web}, spec: {routes: [{" + rule + "}]}}"
		objects, _, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader("---\n" + yaml)})
		require.NoError(t, err)
		require.Empty(t, objects[0].Problems)
		var fields []string
		model := pipeline.Model(mesh.DefaultOptions(), false, objects)
		for _, gap := range lint.GRPCGaps(model, model.Host(mesh.ID{Namespace: "default", Name: "web"})) {
			fields = append(fields, strings.TrimPrefix(gap.Field, "spec.routes[0]."))
		}
		assert.Equal(t, want, strings.Join(fields, " "), rule)
	}
}
