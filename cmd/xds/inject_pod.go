package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/pkg/capture"
	"github.com/routeset/xds/pkg/inject"
)

// restartFile becomes the bootstrap when redirection starts. It fails open: from then on, an Envoy
// that restarted and waited for its server would leave a running application with no connection at all.
const restartFile = "restart.json"

// newPodCommands are the steps that an injected pod runs before and after Envoy starts.
func newPodCommands() []*cobra.Command {
	dir := new(string)
	commands := []*cobra.Command{newPodSetupCommand(dir), newPodCaptureCommand(dir)}
	for _, cmd := range commands {
		cmd.Hidden = true
		cmd.Flags().StringVar(dir, "dir", inject.Dir, "the folder that is shared with Envoy")
	}
	return commands
}

func newPodSetupCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "setup -- BOOTSTRAP-FLAGS", Short: "Write Envoy's bootstrap, and wait for the server"}
	server := cmd.Flags().String("server", "", "the xds server, as HOST:PORT")
	failOpen := cmd.Flags().Bool("fail-open", false, "do not wait for the server")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		own, err := podBootstrapFlags(*dir)
		if err != nil {
			return err
		}
		for file, open := range map[string]bool{inject.BootstrapFile: *failOpen, restartFile: true} {
			flags := slices.Concat(own, []string{"--server=" + *server, fmt.Sprintf("--fail-open=%t", open)}, args)
			if err := writeBootstrap(cmd, filepath.Join(*dir, file), flags); err != nil {
				return err
			}
		}
		if *failOpen {
			return nil
		}
		advice := fmt.Sprintf(`The pod starts when a replica is ready. With the annotation %s: "true" it would start now, without routing.`, inject.FailOpenAnnotation)
		return await(cmd, func() error {
			conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(cmd.Context(), "tcp", *server)
			if err != nil {
				return fmt.Errorf("no xds server answers at %s: %w. %s", *server, err, advice)
			}
			return conn.Close()
		})
	}
	return cmd
}

// podBootstrapFlags are those that only the running pod can tell.
func podBootstrapFlags(dir string) ([]string, error) {
	ip, err := netip.ParseAddr(os.Getenv(inject.PodIPVariable))
	if err != nil {
		return nil, fmt.Errorf("$%s: %w", inject.PodIPVariable, err)
	}
	if os.Getenv(inject.PodIPVariable) == os.Getenv(inject.HostIPVariable) {
		return nil, errors.New("this pod uses the host's network, so its sidecar would capture the whole node; run `xds inject` on its manifest again to remove the sidecar")
	}
	flags := []string{
		fmt.Sprintf("--capture-port=%d", capture.DefaultPort), fmt.Sprintf("--capture-ipv6=%t", capture.HasIPv6()),
		"--ready=" + netip.AddrPortFrom(ip, inject.ReadyPort).String(), "--admin-socket=" + filepath.Join(dir, "admin.sock"),
	}
	if ca := os.Getenv(inject.CAVariable); ca != "" {
		file := filepath.Join(dir, inject.CAKey)
		return append(flags, "--ca="+file), os.WriteFile(file, []byte(ca), 0o644)
	}
	return flags, nil
}

func writeBootstrap(cmd *cobra.Command, file string, flags []string) error {
	var text bytes.Buffer
	bootstrap := newBootstrapCommand()
	bootstrap.SilenceErrors, bootstrap.SilenceUsage = true, true
	bootstrap.SetArgs(flags)
	bootstrap.SetOut(&text)
	if err := bootstrap.ExecuteContext(cmd.Context()); err != nil {
		return err
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}

func newPodCaptureCommand(dir *string) *cobra.Command {
	// It waits rather than fails, as a failed init container ends a pod that is never restarted.
	return captureCommand(func(cmd *cobra.Command, rules *capture.Rules) error {
		if err := await(cmd, rules.CheckProxy); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(*dir, restartFile), filepath.Join(*dir, inject.BootstrapFile)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// await returns once check passes, and until then says why it waits.
func await(cmd *cobra.Command, check func() error) error {
	const period, triesPerReport = time.Second, 30
	for try := 0; ; try++ {
		err := check()
		if err == nil {
			return nil
		}
		if try%triesPerReport == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "xds: waiting:", err)
		}
		select {
		case <-cmd.Context().Done():
			return err
		case <-time.After(period):
		}
	}
}
