package ads

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/node"
)

func TestAProxyThatOutlivesManyHostsHoldsOnlyWhatItCalls(t *testing.T) {
	r, p := shop(t, node.Called)
	const previews = maxAbsent + 50
	for i := range previews {
		name := fmt.Sprint("preview", i)
		r.put(service(name))
		p.call(name)
		p.settle()
		r.apply(deleted(r.parse(service(name))))
		p.settle()
	}
	check := func(uncalled, returning string) {
		require.NotNil(t, p.stream.session.(*envoy).scope.overflow)
		r.put(service(uncalled), service(returning))
		p.settle()
		assert.Empty(t, p.hostFor(uncalled))
		assert.NotEmpty(t, p.hostFor(returning))
	}
	check("uncalled", fmt.Sprint("preview", previews-1))

	r.restart()
	p.connect()
	p.settle()
	// Envoy repeats its names in no useful order, so any of them may be among those that overflow.
	for i := range previews - 1 {
		check(fmt.Sprint("uncalled", i), fmt.Sprint("preview", i))
	}
}
