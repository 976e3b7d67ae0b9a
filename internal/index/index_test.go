package index

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestIndexAgreesWithAScan(t *testing.T) {
	const keyCount, readerCount = 5, 3 * maxList
	rapid.Check(t, func(t *rapid.T) {
		x, want := New(cmp.Compare[int], cmp.Compare[int]), map[int][]int{}
		// Each step edits a run of readers, so that sets outgrow their lists and empty again.
		drawReaders := func(t *rapid.T) []int {
			first := rapid.IntRange(0, readerCount-1).Draw(t, "first")
			var readers []int
			for i := range rapid.SampledFrom([]int{1, 3, maxList, readerCount}).Draw(t, "count") {
				readers = append(readers, (first+7*i)%readerCount)
			}
			return readers
		}
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				keys := rapid.SliceOfN(rapid.IntRange(0, keyCount-1), 1, 4).Draw(t, "keys")
				for _, reader := range drawReaders(t) {
					given := slices.Clone(keys)
					x.Set(reader, given...)
					clear(given)
					want[reader] = slices.Compact(slices.Sorted(slices.Values(keys)))
				}
			},
			"delete": func(t *rapid.T) {
				for _, reader := range drawReaders(t) {
					x.Delete(reader)
					delete(want, reader)
				}
			},
			"": func(t *rapid.T) {
				require.Equal(t, len(want), x.Len())
				for reader := range readerCount {
					require.True(t, slices.Equal(want[reader], x.Keys(reader)), "the keys of %d", reader)
				}
				for key := range keyCount {
					lacksKey := func(reader int) bool { return !slices.Contains(want[reader], key) }
					readers := slices.DeleteFunc(slices.Sorted(maps.Keys(want)), lacksKey)
					require.True(t, slices.Equal(readers, slices.Collect(x.Readers(key))), "the readers of %d", key)
					require.Equal(t, len(readers) > 0, x.HasReaders(key))
					for first := range x.Readers(key) {
						require.Equal(t, readers[0], first)
						break
					}
				}
			},
		})
	})
}

// BenchmarkReadersOfOneKey adds and deletes them in random order. The time for each should grow only as a logarithm.
func BenchmarkReadersOfOneKey(b *testing.B) {
	for _, count := range []int{10, 1000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			x, readers := New(cmp.Compare[int], cmp.Compare[string]), rand.Perm(count)
			for b.Loop() {
				for _, reader := range readers {
					x.Set(reader, "key")
				}
				for _, reader := range readers {
					x.Delete(reader)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/reader")
		})
	}
}
