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
          files: ["**/internal/model/*.go", "**/internal/base/input/*.go", "**/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        cluster:
          files: ["**/internal/engine/cluster/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/rehearse/rehearse/internal/model, github.com/rehearse/rehearse/internal/base/heap]
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/rehearse/rehearse/internal/model
            - github.com/rehearse/rehearse/internal/base/input
            - github.com/rehearse/rehearse/internal/base/heap
            - github.com/rehearse/rehearse/internal/engine/cluster
        policies:
          files: ["**/internal/control/place/**", "**/internal/control/schedule/**", "**/internal/control/scale/**", "**/internal/measure/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/read, desc: no policy knows which file a job came from}
            - {pkg: github.com/rehearse/rehearse/internal/study/scenario, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/study, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/report, desc: imports point down}
        readers:
          files: ["**/internal/read/**", "**/internal/tuning/tune/**", "!$test"]
          deny:
            - {pkg: github.com/rehearse/rehearse/internal/engine, desc: readers and tuners know no clock}
            - {pkg: github.com/rehearse/rehearse/internal/engine/cluster, desc: readers and tuners know no books}
            - {pkg: github.com/rehearse/rehearse/internal/study/scenario, desc: imports point down}
            - {pkg: github.com/rehearse/rehearse/internal/report, desc: imports point down}
        wiring:
          files: ["**/internal/study/scenario/**", "!$test"]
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
