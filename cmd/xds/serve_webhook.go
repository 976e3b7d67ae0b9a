package main

import (
	"context"

	"github.com/spf13/pflag"
)

type webhookFlags struct{}

func (*webhookFlags) addFlags(*pflag.FlagSet) {}

func (*webhookFlags) setUp(context.Context, *server) error { return nil }
