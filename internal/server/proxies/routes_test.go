package proxies

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACutListOfRoutesKeepsTheWorst(t *testing.T) {
	var all []Route
	for i := range maxRoutes + 2 {
		all = append(all, Route{Route: fmt.Sprint("HTTPRoute shop/r", i), Parent: "shop/web", State: RouteProgrammed})
	}
	all = append(all, Route{Route: "HTTPRoute shop/z", Parent: "shop/web", State: RouteRefused, Reason: "Conflicted"})
	var out strings.Builder
	require.NoError(t, WriteTable(&out, []Replica{{Name: "a", Routes: NewRoutes(all)}}, time.Now()))
	assert.Regexp(t, `STATE\nHTTPRoute shop/z +shop/web +refused \(Conflicted\)\n`, out.String())
	assert.Contains(t, out.String(), "3 more routes are left out")
	assert.Nil(t, NewRoutes(nil))
}
