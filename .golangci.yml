version: "2"

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      # Data moves one way: watch, mesh, translate, cache, ads. Tests may cross these lines.
      rules:
        api-stands-alone:
          files: ["${base-path}/api/**", "!$test"]
          deny:
            - {pkg: github.com/routeset/xds/pkg, desc: other programs import api/ by itself}
        no-envoy:
          files: ["**/pkg/manifest/**", "**/pkg/watch/**", "**/pkg/mesh/**", "!$test"]
          deny:
            - {pkg: github.com/envoyproxy, desc: Envoy's types start at pkg/translate}
            - {pkg: github.com/cncf/xds, desc: Envoy's types start at pkg/translate}
        no-client-go:
          files: ["**/pkg/manifest/**", "**/pkg/mesh/**", "**/pkg/translate/**", "**/pkg/cache/**", "**/pkg/ads/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: the compiler and the xDS server work without a cluster}
        ads-is-only-protocol:
          files: ["**/pkg/ads/**", "!$test"]
          deny:
            - {pkg: github.com/routeset/xds/api, desc: pkg/ads serves resources and knows no objects}
        no-testbed-in-product:
          files: ["${base-path}/api/**", "**/cmd/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/routeset/xds/internal/testbed, desc: the testbed is for tests}
    errcheck:
      # A bufio.Writer keeps its first error for Flush.
      exclude-functions: [(*bufio.Writer).Write, (*bufio.Writer).WriteString]
    staticcheck:
      # The defaults, less QF1008: naming an embedded field often says which String or Compare is meant.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    exhaustive:
      default-signifies-exhaustive: true
      # Its constants are bounds, not cases.
      ignore-types: ['protowire\.Number$']
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/routeset/xds]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  build-tags: [node]
  allow-parallel-runners: true
  relative-path-mode: gomod
