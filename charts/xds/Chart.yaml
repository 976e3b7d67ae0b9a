apiVersion: v2
name: xds
description: Compiles RouteSets and Services into Envoy and gRPC configuration, and serves it
type: application
version: 0.1.0
# ValidatingAdmissionPolicy and the preStop sleep.
kubeVersion: ">=1.30.0-0"
home: https://github.com/routeset/xds
