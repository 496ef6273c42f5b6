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
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 140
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
    # The layers of docs/dev/architecture.md.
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
        variables-stop-at-the-model:
          files:
            - "**/internal/**"
            - "!**/internal/cluster/**"
            - "!**/internal/vars/**"
            - "!**/internal/draft/**"
            - "!**/internal/mirrorplan/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/inventory, desc: only the model reads an inventory}
        nothing-below-imports-phases:
          files:
            - "**/internal/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/phases, desc: phases stands on the internal packages}
        only-commands-import-commands:
          files:
            - "**/internal/**"
            - "!**/internal/command/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/command, desc: shared code knows no command}
        install-and-backup-stand-alone:
          files:
            - "**/internal/command/install/**"
            - "**/internal/command/backup/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/command, desc: the other commands build on this one}
        add-ons-are-above-a-run:
          files:
            - "**/internal/**"
            - "!**/internal/command/**"
            - "!**/internal/addon/**"
            - "!**/internal/addons/**"
            - "!**/internal/hosted/**"
            - "!**/internal/maintenance/**"
            - "!**/internal/discovery/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/addon, desc: this package knows no add-on}
        add-ons-are-below-the-commands-helpers:
          files: ["**/internal/addon/**", "**/internal/addons/**", "!$test"]
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/canary, desc: an add-on knows no command}
            - {pkg: github.com/shiftctl/shiftctl/internal/membership, desc: an add-on knows no command}
        health-and-components-are-above-the-session:
          files:
            - "**/internal/session/**"
            - "**/internal/step/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/health, desc: that package stands on this one}
            - {pkg: github.com/shiftctl/shiftctl/internal/component, desc: that package stands on this one}
            - {pkg: github.com/shiftctl/shiftctl/internal/canary, desc: that package stands on this one}
        the-session-is-above-the-hosts:
          files:
            - "**/internal/**"
            - "!**/internal/command/**"
            - "!**/internal/addon/**"
            - "!**/internal/addons/**"
            - "!**/internal/hosted/**"
            - "!**/internal/maintenance/**"
            - "!**/internal/membership/**"
            - "!**/internal/canary/**"
            - "!**/internal/component/**"
            - "!**/internal/health/**"
            - "!**/internal/session/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/session, desc: this package lays out no steps}
            - {pkg: github.com/shiftctl/shiftctl/internal/step, desc: this package lays out no steps}
        the-model-touches-no-host:
          files:
            - "**/internal/cluster/**"
            - "**/internal/vars/**"
            - "**/internal/render/**"
            - "**/internal/manifest/**"
            - "**/internal/masterconfig/**"
            - "**/internal/layout/**"
            - "**/internal/draft/**"
            - "**/internal/mirrorplan/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/remote, desc: this package touches no host}
            - {pkg: github.com/shiftctl/shiftctl/internal/shell, desc: this package touches no host}
            - {pkg: github.com/shiftctl/shiftctl/internal/resource, desc: this package touches no host}
            - {pkg: github.com/shiftctl/shiftctl/internal/kube, desc: this package touches no host}
            - {pkg: github.com/shiftctl/shiftctl/internal/engine, desc: this package touches no host}
        knows-no-inventory:
          files:
            - "**/internal/resource/**"
            - "**/internal/shell/**"
            - "**/internal/etcd/**"
            - "**/internal/heketi/**"
            - "**/internal/diagnose/**"
            - "**/internal/kube/**"
            - "**/internal/journal/**"
            - "**/internal/report/**"
            - "!$test"
          deny:
            - {pkg: github.com/shiftctl/shiftctl/internal/cluster, desc: this package is told what to do}
            - {pkg: github.com/shiftctl/shiftctl/internal/render, desc: this package is told what to do}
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
