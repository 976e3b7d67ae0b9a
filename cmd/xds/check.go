package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/lint"
)

func newCheckCommand() *cobra.Command {
	var in input
	var strict bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Report what is wrong with RouteSets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			model, findings, err := in.load(cmd)
			if err != nil {
				return err
			}
			findings = append(findings, lint.All(model)...)
			diag.Sort(findings)
			for _, d := range findings {
				fmt.Fprintln(cmd.OutOrStdout(), d)
			}
			if diag.Has(findings, diag.Invalid) || diag.Has(findings, diag.Error) || strict && len(findings) > 0 {
				return errFindings
			}
			return nil
		},
	}
	in.addFlags(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for warnings too")
	return cmd
}
