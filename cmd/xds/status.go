package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/internal/server/proxies"
	"github.com/routeset/xds/internal/server/replicas"
)

// statusCommand is `xds status`.
type statusCommand struct {
	input
	namespace, debugAddress string
}

func newStatusCommand() *cobra.Command {
	c := &statusCommand{}
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the connected proxies of all replicas, in sync or not, and the state of Gateway API's routes",
		Example: "  xds status\n  xds status --debug-address 127.0.0.1:18001 -o json",
		Args:    cobra.NoArgs,
	}
	c.addClusterFlags(cmd)
	cmd.Flags().StringVarP(&c.namespace, "lease-namespace", "n", "", "the namespace that the server runs in (default all)")
	cmd.Flags().StringVar(&c.debugAddress, "debug-address", "",
		"ask the one server with this debug address, such as a server on files, instead of a cluster")
	for _, flag := range []string{"lease-namespace", "kubeconfig", "context"} {
		cmd.MarkFlagsMutuallyExclusive("debug-address", flag)
	}
	output := addOutputFlag(cmd, "table", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		all, err := c.read(cmd.Context())
		if err != nil {
			return err
		}
		if output.value == "table" {
			return proxies.WriteTable(cmd.OutOrStdout(), all, time.Now())
		}
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(struct {
			Replicas []proxies.Replica `json:"replicas"`
		}{all})
	}
	return cmd
}

func (c *statusCommand) read(ctx context.Context) ([]proxies.Replica, error) {
	if c.debugAddress != "" {
		server, err := proxies.ReadServer(ctx, strings.TrimSuffix(strings.TrimPrefix(c.debugAddress, "http://"), "/"))
		if err != nil {
			return nil, fmt.Errorf("--debug-address: %w", err)
		}
		return []proxies.Replica{server}, nil
	}
	const hint = "for a server on files or with --read-only, give its --debug-address"
	config, err := c.restConfig()
	if err != nil {
		if c.kubeconfig == "" && c.kubeContext == "" {
			return nil, errors.New("there is no usable kubeconfig: give --kubeconfig FILE or, " + hint)
		}
		return nil, err
	}
	all, err := replicas.ReadCluster(ctx, config, c.namespace)
	if err == nil && len(all) == 0 {
		err = errors.New("no replica of xds has a Lease there; " + hint)
	}
	return all, err
}
