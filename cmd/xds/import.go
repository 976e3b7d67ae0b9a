package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/internal/importer"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

func newImportCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{
		Use:   "import -f PATH",
		Short: "Turn Istio and Gateway API routes into RouteSets",
		Long: `Turn Istio VirtualServices and DestinationRules, and Gateway API HTTPRoutes and
GRPCRoutes, into RouteSets that behave the same. What cannot carry over is named
on standard error and makes the exit code 1.`,
		Example: "  kubectl get virtualservices,destinationrules,services -A -o yaml | xds import -f -",
		Args:    cobra.NoArgs,
	}
	in.addFileFlags(cmd)
	flags, defaults := cmd.Flags(), mesh.DefaultOptions()
	flags.StringVar(&in.options.ClusterDomain, "cluster-domain", defaults.ClusterDomain, "the cluster's DNS domain")
	flags.StringSliceVar(&in.options.RevisionLabels, "revision-labels", defaults.RevisionLabels,
		"the labels that give a pod's revision, in order")
	publish := flags.StringSlice("publish", nil,
		"the Gateways whose routes are published, as NAMESPACE/NAME (default the only one, unless it looks private)")
	format := addOutputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if in.fromCluster() {
			return errors.New("nothing to read: give -f PATH, or -f - for the output of kubectl get")
		}
		options, err := in.meshOptions()
		if err != nil {
			return err
		}
		fileOptions, err := in.manifestOptions(cmd)
		if err != nil {
			return err
		}
		docs, findings, err := manifest.Documents(in.paths, fileOptions)
		if err != nil {
			return err
		}
		imported, losses, err := importer.Import(docs, importer.Options{Options: options, Publish: *publish})
		if err != nil {
			return err
		}
		write := importer.WriteYAML
		if format.value == "json" {
			write = importer.WriteJSON
		}
		if err := write(cmd.OutOrStdout(), imported); err != nil {
			return err
		}
		findings = append(findings, losses...)
		diag.Sort(findings)
		for _, d := range findings {
			fmt.Fprintln(cmd.ErrOrStderr(), d)
		}
		if diag.Has(findings, diag.Invalid) || diag.Has(findings, diag.Error) {
			return errFindings
		}
		if len(imported) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "xds: the input has no route or traffic policy to import")
		}
		return nil
	}
	return cmd
}
