package main

import "github.com/spf13/cobra"

func newCaptureCommand() *cobra.Command { return &cobra.Command{Use: "capture", Hidden: true} }
