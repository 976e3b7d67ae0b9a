package watch

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkEditAmongFiles runs from renaming one file into place to its batch.
func BenchmarkEditAmongFiles(b *testing.B) {
	for _, count := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			dir, draft := b.TempDir(), filepath.Join(b.TempDir(), "draft")
			write := func(i, version int) {
				require.NoError(b, os.WriteFile(draft, []byte(ruleFile(fmt.Sprint("r", i, "=v", version))), 0o600))
				require.NoError(b, os.Rename(draft, filepath.Join(dir, fmt.Sprint(i, ".yaml"))))
			}
			for i := range count {
				write(i, 0)
			}
			q, done := NewQueue(), make(chan error)
			go func() { done <- Files{Paths: []string{dir}, Log: slog.New(slog.DiscardHandler)}.Run(b.Context(), q) }()
			b.Cleanup(func() { require.NoError(b, <-done) })
			_, err := q.Next(b.Context())
			require.NoError(b, err)
			for version := 1; b.Loop(); version++ {
				write(0, version)
				batch, err := q.Next(b.Context())
				require.NoError(b, err)
				require.Len(b, batch.Changes, 1)
			}
		})
	}
}
