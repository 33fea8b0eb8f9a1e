version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, lll, misspell, nolintlint, unconvert, unparam, copyloopvar, intrange, wastedassign]
  settings:
    errcheck:
      # Terminal output has nowhere to report a failure. Files are written
      # through buffers whose Flush and Close are checked.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll: {line-length: 120, tab-width: 4}
    # Each folder of internal/ may import only the folders that its rule allows, so data goes one way.
    depguard:
      rules:
        leaves:
          files: ["**/policy/*.go", "**/internal/model/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: &others
            - pkg: github.com/rehearse/rehearse/internal
              desc: see the layers in docs/reference/architecture.md
          allow:
            - github.com/rehearse/rehearse/internal/base
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/engine
        tuning:
          files: ["**/internal/tuning/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/config
            - github.com/rehearse/rehearse/internal/tuning
        read:
          files: ["**/internal/read/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/tuning
            - github.com/rehearse/rehearse/internal/read
        record:
          files: ["**/internal/record/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/record
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/read/yamldoc
        assemble:
          files: ["**/internal/assemble/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/engine/demand
            - github.com/rehearse/rehearse/internal/tuning
            - github.com/rehearse/rehearse/internal/read
            - github.com/rehearse/rehearse/internal/config
            - github.com/rehearse/rehearse/internal/assemble
        control:
          files: ["**/internal/control/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/engine
            - github.com/rehearse/rehearse/internal/tuning
            - github.com/rehearse/rehearse/internal/config
            - github.com/rehearse/rehearse/internal/assemble
            - github.com/rehearse/rehearse/internal/read/kueue
            - github.com/rehearse/rehearse/internal/read/karpenter
            - github.com/rehearse/rehearse/internal/read/manifest
            - github.com/rehearse/rehearse/internal/measure/result
            - github.com/rehearse/rehearse/internal/control
        measure:
          files: ["**/internal/measure/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/engine
            - github.com/rehearse/rehearse/internal/tuning/experiment
            - github.com/rehearse/rehearse/internal/measure
        study:
          files: ["**/internal/study/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/engine
            - github.com/rehearse/rehearse/internal/tuning/experiment
            - github.com/rehearse/rehearse/internal/read
            - github.com/rehearse/rehearse/internal/config
            - github.com/rehearse/rehearse/internal/assemble
            - github.com/rehearse/rehearse/internal/control
            - github.com/rehearse/rehearse/internal/measure
            - github.com/rehearse/rehearse/internal/study
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: *others
          allow:
            - github.com/rehearse/rehearse/internal/base
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/tuning
            - github.com/rehearse/rehearse/internal/control/place/drr
            - github.com/rehearse/rehearse/internal/measure/result
            - github.com/rehearse/rehearse/internal/study
            - github.com/rehearse/rehearse/internal/report

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
