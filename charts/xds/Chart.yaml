apiVersion: v2
name: xds
description: Compiles RouteSets and Services into Envoy and gRPC configuration, and serves it
type: application
version: 0.2.0
# The admission policies use the two-variable comprehensions of CEL.
kubeVersion: ">=1.33.0-0"
home: https://github.com/routeset/xds
