package main

import (
	"github.com/spf13/cobra"

	"github.com/routeset/xds/internal/sidecar/capture"
	"github.com/routeset/xds/internal/sidecar/hook"
	"github.com/routeset/xds/internal/sidecar/inject"
)

// Manifests that version 0.1 injected have three containers: these two commands, with Envoy between them.
// Their image's tag may since have moved to this build.

func newOldSetupCommand() *cobra.Command {
	var p podSetup
	cmd := &cobra.Command{Use: "setup -- BOOTSTRAP-FLAGS", Short: "Write Envoy's bootstrap, and wait for the server"}
	p.addFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return p.prepareSidecar(cmd, p.dir) }
	return cmd
}

func newOldCaptureCommand() *cobra.Command {
	var dir string
	cmd := captureCommand(func(cmd *cobra.Command, rules *capture.Rules) error {
		if err := await(cmd, rules.CheckProxy); err != nil {
			return err
		}
		return hook.FailOpenOnRestart(dir)
	})
	cmd.Flags().StringVar(&dir, "dir", inject.Dir, "the folder that is shared with Envoy")
	return cmd
}
