version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [exportfs]
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|log\.(Print|Fatal).*)$
          msg: only internal/report and the commands print
    # Data flows one way: inventory, cluster, phases, engine, hosts.
    depguard:
      rules:
        lab-stays-out:
          files: ["$all", "!$test", "!**/internal/lab/**", "!**/cmd/lab/**"]
          deny:
            - pkg: github.com/shiftctl/shiftctl/internal/lab
              desc: the product never knows of the lab
        foundations:
          files: ["**/inventory/**", "**/internal/engine/**", "**/internal/remote/**", "**/internal/merge/**", "**/internal/pki/**", "**/internal/excerpt/**", "**/internal/parallel/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/shiftctl/shiftctl/inventory/internal
            - github.com/shiftctl/shiftctl/internal/parallel
          deny:
            - pkg: github.com/shiftctl/shiftctl
              desc: this package stands on no other part of the project
        variables-stop-at-cluster:
          files: ["**/internal/**", "!**/internal/cluster/**", "!$test"]
          deny:
            - pkg: github.com/shiftctl/shiftctl/inventory
              desc: only internal/cluster reads variables
        nothing-below-imports-phases:
          files: ["**/internal/**", "!$test"]
          deny:
            - pkg: github.com/shiftctl/shiftctl/phases
              desc: phases stands on the internal packages, not the reverse
        pure:
          files: ["**/internal/cluster/**", "**/internal/render/**", "!$test"]
          deny:
            - pkg: github.com/shiftctl/shiftctl/internal/remote
              desc: this package touches no host
            - pkg: github.com/shiftctl/shiftctl/internal/resource
              desc: this package touches no host
            - pkg: github.com/shiftctl/shiftctl/internal/kube
              desc: this package touches no host
            - pkg: github.com/shiftctl/shiftctl/internal/engine
              desc: this package runs nothing
        knows-no-inventory:
          files: ["**/internal/resource/**", "**/internal/diagnose/**", "**/internal/kube/**", "**/internal/journal/**", "**/internal/report/**", "!$test"]
          deny:
            - pkg: github.com/shiftctl/shiftctl/internal/cluster
              desc: this package is told what to do and knows no cluster
            - pkg: github.com/shiftctl/shiftctl/internal/render
              desc: this package is told what to do and knows no cluster
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (internal|cmd)/
        linters: [revive]
        text: ^exported
      - path: ^(cmd|internal/lab)/
        linters: [forbidigo]
      - path: _test\.go
        linters: [forbidigo, gocognit]

formatters:
  enable: [gofmt, goimports]
