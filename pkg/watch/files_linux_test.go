package watch

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFilesWaitForAnOpenWriterHoweverSlow(t *testing.T) {
	r := newFilesRig(t)
	r.write("a.yaml", ruleFile("a=x", "b=x"))
	r.start(barelyWait, "a=x", "b=x")
	w, err := os.Create(r.path("a.yaml"))
	require.NoError(t, err)
	for _, spec := range []string{"a=y", "b=y"} {
		time.Sleep(5 * barelyWait.settle)
		r.expectNothing()
		_, err = w.WriteString(ruleFile(spec))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	r.expect("a=y", "b=y")
}
