package main

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/parallel"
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
	format := addOutputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		caller, err := mesh.ParseCaller(workload)
		if err != nil {
			return err
		}
		model, err := in.model(cmd)
		if err != nil {
			return err
		}
		snapshot := cache.Of(model)
		proxy := &translate.Proxy{Caller: caller, Profile: translate.Profile{Listen: node.DefaultListen, Delta: true, OnDemand: true}}
		dump := snapshot.Dump(proxy, slices.Collect(snapshot.Hosts()))
		if format.value == "json" {
			return dump.WriteJSON(cmd.OutOrStdout())
		}
		return writeYAML(cmd.OutOrStdout(), dump)
	}
	return cmd
}

func writeYAML(to io.Writer, dump *cache.Dump) error {
	w := bufio.NewWriter(to)
	for _, section := range dump.Sections() {
		if len(section.Resources) == 0 {
			w.WriteString(section.Name + ": []\n")
			continue
		}
		w.WriteString(section.Name + ":\n")
		err := parallel.Stream(section.Resources, func(r *cache.Resource) ([]byte, error) {
			text, err := r.JSON()
			if err != nil {
				return nil, err
			}
			return yaml.JSONToYAML(bytes.Join([][]byte{[]byte("["), text, []byte("]")}, nil))
		}, func(text []byte) { w.Write(text) })
		if err != nil {
			return err
		}
	}
	return w.Flush()
}
