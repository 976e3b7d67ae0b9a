#!/bin/sh
# Regenerates the deep copies, clients, listers, informers, CRDs and admission policies.
# GENERATORS may name a folder that holds the tools of tools/go.mod, already built.
set -eu
cd "$(dirname "$0")/.."

tool() {
	if [ -n "${GENERATORS:-}" ]; then
		echo "$GENERATORS/$1"
	else
		go -C tools tool -n "$1"
	fi
}

# Find every tool before anything is removed.
controller_gen=$(tool controller-gen)
client_gen=$(tool client-gen)
lister_gen=$(tool lister-gen)
informer_gen=$(tool informer-gen)

module=$(go list -m)
types=$module/api/v1beta1
client=$module/api/client

rm -rf api/client/clientset api/client/listers api/client/informers charts/xds/crds

# Floats are allowed because percentages may be fractions.
"$controller_gen" object crd:allowDangerousTypes=true paths=./api/v1beta1 output:crd:dir=charts/xds/crds
go run ./api/internal/crdgen charts/xds

"$client_gen" --go-header-file /dev/null --output-dir api/client --output-pkg "$client" \
	--clientset-name clientset --fake-clientset=false --input-base "$module" --input api/v1beta1
"$lister_gen" --go-header-file /dev/null --output-dir api/client/listers --output-pkg "$client/listers" "$types"
"$informer_gen" --go-header-file /dev/null --output-dir api/client/informers --output-pkg "$client/informers" \
	--single-directory --versioned-clientset-package "$client/clientset" --listers-package "$client/listers" "$types"
