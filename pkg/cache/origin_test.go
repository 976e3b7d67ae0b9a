package cache_test

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHostThatRoutesAlikeIsKeptWithoutItsOldObject(t *testing.T) {
	h := newHistory(t)
	first := h.apply(service("web", "10.96.0.1", "http") + "\n---\n" + routeWebTo("web"))
	kept := first.Host(shop("web"))
	origin := kept.Model.Rules[0].Origin
	old, line := weak.Make(first.Model.Object(origin.Object)), first.Model.Locate(origin).Line
	require.NotNil(t, old.Value())

	second := h.apply(routeWebTo("web"))
	assert.Same(t, kept, second.Host(shop("web")), "moving in a file wakes no proxy")
	assert.Less(t, second.Model.Locate(origin).Line, line)
	runtime.GC()
	assert.Nil(t, old.Value(), "the old object is still held")

	assert.Nil(t, h.apply("", origin.Object).Model.Object(origin.Object))
}
