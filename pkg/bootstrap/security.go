package bootstrap

import (
	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	"github.com/spf13/pflag"
)

// Security says how a client and its server prove who they are.
type Security struct{}

// AddFlags adds a flag for each field.
func (*Security) AddFlags(*pflag.FlagSet) {}

// secure adds the proofs to an Envoy bootstrap, whose first cluster leads to the server.
func (Options) secure(*bootstrapv3.Bootstrap) error { return nil }
