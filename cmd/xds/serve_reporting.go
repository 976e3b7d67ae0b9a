package main

import (
	"context"

	"github.com/spf13/pflag"
)

type reportingFlags struct{}

func (*reportingFlags) addFlags(*pflag.FlagSet) {}

func (*reportingFlags) setUp(context.Context, *server) error { return nil }
