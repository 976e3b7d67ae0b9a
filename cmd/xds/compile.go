package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/translate"
)

func newCompileCommand() *cobra.Command {
	var in input
	var workload string
	cmd := &cobra.Command{
		Use:   "compile",
		Short: "Print all the resources that a workload's proxy could get",
		Args:  cobra.NoArgs,
	}
	in.addFlags(cmd)
	cmd.Flags().StringVar(&workload, "workload", "", "the caller, as NAMESPACE/SERVICE[:REVISION]")
	gateway := cmd.Flags().Bool("gateway", false, "print what a gateway gets, but for its TLS listener and keys")
	grpc := cmd.Flags().Bool("grpc", false, "print what the workload gets as a proxyless gRPC client")
	cmd.MarkFlagsMutuallyExclusive("gateway", "grpc")
	format := addOutputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		caller, err := mesh.ParseCaller(workload)
		if err != nil && !*gateway {
			return err
		}
		model, err := in.model(cmd)
		if err != nil {
			return err
		}
		snapshot := cache.Of(model)
		claims := node.Claims{Role: node.Sidecar, Listen: node.DefaultListen, Agent: node.Agent{LoadsOnDemand: true}}
		if *gateway {
			claims.Role, claims.Listen = node.Gateway, defaultGatewayListen
		} else if *grpc {
			claims.Role = node.GRPC
		}
		proxy := &translate.Proxy{Caller: caller, Profile: translate.ProfileOf(claims, !*grpc, false)}
		dump := snapshot.Dump(proxy, slices.Collect(snapshot.Hosts()))
		if format.value == "json" {
			return dump.WriteJSON(cmd.OutOrStdout())
		}
		return dump.WriteYAML(cmd.OutOrStdout())
	}
	return cmd
}
