version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, unparam, copyloopvar, intrange, wastedassign]
  settings:
    errcheck:
      # Terminal output has nowhere to report a failure. Files are written
      # through buffers whose Flush and Close are checked.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        leaves:
          files: ["**/internal/model/*.go", "**/internal/input/*.go", "**/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        cluster:
          files: ["**/internal/cluster/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/rehearse/rehearse/internal/model, github.com/rehearse/rehearse/internal/heap]
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/input
            - github.com/rehearse/rehearse/internal/heap
            - github.com/rehearse/rehearse/internal/cluster
        policies:
          files: ["**/internal/place/**", "**/internal/schedule/**", "**/internal/autoscale/**", "**/internal/measure/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/read, desc: no policy knows which file a job came from}
            - {pkg: github.com/rehearse/rehearse/internal/scenario, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/study, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/report, desc: imports point down}
        readers:
          files: ["**/internal/read/**", "**/internal/tune/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/engine, desc: readers and tuners know no clock}
            - {pkg: github.com/rehearse/rehearse/internal/cluster, desc: readers and tuners know no books}
            - {pkg: github.com/rehearse/rehearse/internal/scenario, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/report, desc: imports point down}
        wiring:
          files: ["**/internal/scenario/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/study, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/report, desc: imports point down}
        top:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/cli, desc: only main imports the command line}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
