package tree

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryVersionStaysAsItWasMade(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	versions, expected := []Map[int]{{}}, []map[string]int{{}}
	for round := range 200 {
		// Mostly the newest is edited, so that it grows deep enough to split and merge nodes.
		from := max(0, len(versions)-1-random.IntN(3))
		edit, want := versions[from].Edit(), maps.Clone(expected[from])
		for range random.IntN(200) {
			key := fmt.Sprintf("%d/%d", random.IntN(20), random.IntN(200))
			if random.IntN(200) < round {
				edit.Delete(key)
				delete(want, key)
			} else {
				want[key] = 1 + random.IntN(1000)
				edit.Set(key, want[key])
			}
		}
		versions, expected = append(versions, edit.Done()), append(expected, want)
	}
	for i, m := range versions {
		require.Equal(t, len(expected[i]), m.Len())
		require.Zero(t, m.Get("absent"))
		keys := slices.Sorted(maps.Keys(expected[i]))
		for _, prefix := range []string{"", "1", "1/", "19/19", "x"} {
			var want []int
			for _, key := range keys {
				if strings.HasPrefix(key, prefix) {
					want = append(want, m.Get(key))
					require.Equal(t, expected[i][key], m.Get(key))
				}
			}
			require.Equal(t, want, slices.Collect(m.Values(prefix)), "version %d under %q", i, prefix)
		}
	}
}
