package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/routeset/xds/pkg/debug"
)

type securityFlags struct{}

func (*securityFlags) addFlags(*pflag.FlagSet) {}

func (*securityFlags) setUp(_ context.Context, s *server) error {
	if !s.insecure && !debug.IsLoopback(s.xdsAddress) {
		return fmt.Errorf("--xds-address %s would show the whole mesh to the network; keep it on loopback, or pass --insecure", s.xdsAddress)
	}
	return nil
}
