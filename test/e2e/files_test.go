package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

// Each script replaces the folder $LIVE by the folder $NEXT. Both are valid, and no request may fail in between.
func TestReplacingTheFilesFailsNoRequest(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"as git checks out":      `for f in $FILES; do rm $LIVE/$f; cp $NEXT/$f $LIVE; done`,
		"in place":               `for f in $FILES; do cat $NEXT/$f >$LIVE/$f; sleep 0.3; done`,
		"as rsync renames":       `for f in $FILES; do cp $NEXT/$f $LIVE/.part; mv $LIVE/.part $LIVE/$f; sleep 0.3; done`,
		"services first":         `for f in $(ls -r $NEXT); do mv $NEXT/$f $LIVE; sleep 0.3; done`,
		"removed and copied":     `rm -r $LIVE; sleep 3; mkdir $LIVE; for f in $FILES; do cp $NEXT/$f $LIVE; sleep 0.3; done`,
		"an empty folder for it": `mv $LIVE $NEXT/../old; mkdir $LIVE; sleep 3; mv -T $NEXT $LIVE`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			version := func(service, padding string) (string, *testbed.Backend) {
				backend, dir := testbed.StartBackend(t, "shop/"+service), filepath.Join(root, service)
				require.NoError(t, os.Mkdir(dir, 0o700))
				for file, text := range map[string]string{
					"routes.yaml":   testbed.RouteSetYAML("shop/web", "routes: [{to: [{service: "+service+"}]}]"),
					"services.yaml": testbed.ServiceYAML("shop/"+service, "ports: [{name: http, port: 80}]") + padding,
					"slices.yaml":   backend.SliceYAML("http"),
				} {
					require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
				}
				return dir, backend
			}
			live, _ := version("live", "# This makes the next version a shorter file.\n")
			next, backend := version("next", "")
			server := testbed.NewServer(t, "-f", live)
			server.Start(t)
			proxy := server.Proxy(t, "shop/front")
			load := proxy.StartLoad(t, "http://web/")
			load.AwaitMore(t, 1)

			cmd := exec.Command("sh", "-ec", script)
			cmd.Env = append(os.Environ(), "LIVE="+live, "NEXT="+next, "FILES=routes.yaml services.yaml slices.yaml")
			testbed.Exec(t, cmd)
			proxy.AwaitBackend(t, "http://web/", backend)
			testbed.Eventually(t, func() error {
				if strings.Contains(server.Debug(t, "/debug/snapshot").Body, "live.shop") {
					return errors.New("the old Service is still served")
				}
				return nil
			})
			load.AwaitMore(t, 20)
			assert.Empty(t, load.Stop().Failed)
			if strings.Contains(script, "sleep 3") {
				assert.Contains(t, server.Log(), "the path is gone or has no files")
			}
		})
	}
}
