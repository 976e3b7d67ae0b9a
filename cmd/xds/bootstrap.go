package main

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routeset/xds/pkg/bootstrap"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
)

func newBootstrapCommand() *cobra.Command {
	o := bootstrap.Options{
		Claims: node.Claims{Role: node.Sidecar, Hosts: node.Auto, AccessLog: node.LogFailures, Listen: node.DefaultListen},
		Admin:  netip.MustParseAddrPort("127.0.0.1:15000"),
	}
	cmd := &cobra.Command{
		Use:     "bootstrap",
		Short:   "Print the file that an Envoy or a gRPC client starts from",
		Example: "  xds bootstrap --workload shop/front --server 127.0.0.1:18000 > envoy.json && envoy -c envoy.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := mesh.ParseCaller(o.Workload); err != nil {
				return err
			}
			hostname, _ := os.Hostname()
			o.ID = cmp.Or(o.ID, fmt.Sprintf("%s@%s:%d", o.Workload, hostname, o.Listen.Port()))
			b, err := bootstrap.Envoy(o)
			if err != nil {
				return err
			}
			text, err := bootstrap.JSON(b)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Workload, "workload", "", "the caller, as NAMESPACE/SERVICE[:REVISION]")
	flags.StringVar(&o.Server, "server", defaultXDSAddress, "the xds server, as HOST:PORT")
	flags.StringVar(&o.ID, "node-id", "", "the name of this proxy in status and logs (default WORKLOAD@HOSTNAME:PORT)")
	flags.Var((*bindAddress)(&o.Listen), "listen", "the explicit proxy listener")
	flags.Var((*bindAddress)(&o.Admin), "admin", "Envoy's admin interface")
	flags.BoolVar(&o.SotW, "sotw", false, "use state-of-the-world ADS instead of delta")
	flags.Var(&o.Hosts, "hosts", "the hosts that the proxy gets unasked; auto is all in a mesh of up to 100, else called")
	complete(cmd, "hosts", "auto", "all", "called")
	flags.Var(&o.AccessLog, "access-log", "the requests that Envoy logs to standard output")
	complete(cmd, "access-log", "none", "failures", "all")
	o.AddFlags(flags)
	return cmd
}

// bindAddress is a flag for an address that Envoy binds, which takes no names.
type bindAddress netip.AddrPort

func (a *bindAddress) Set(text string) error {
	if port, found := strings.CutPrefix(text, "localhost:"); found {
		text = "127.0.0.1:" + port
	} else if strings.HasPrefix(text, ":") {
		text = "0.0.0.0" + text
	}
	return (*netip.AddrPort)(a).UnmarshalText([]byte(text))
}

func (a *bindAddress) String() string {
	text, _ := netip.AddrPort(*a).MarshalText() // It never fails.
	return string(text)
}

func (*bindAddress) Type() string { return "HOST:PORT" }
