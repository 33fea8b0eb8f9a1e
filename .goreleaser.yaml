# goreleaser release --snapshot --clean   writes everything to dist/
version: 2
project_name: rehearse

before:
  hooks:
    - deploy/release/extras.sh build

builds:
  - main: ./cmd/rehearse
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/base/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files:
      - LICENSE
      - docs/*.*
      - docs/reference/*
      - deploy/sweep/*
      - examples/*/*
      - {src: build/THIRD_PARTY_LICENSES, strip_parent: true}
      - {src: build/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    description: Predict what a change would do to a GPU cluster
    maintainer: The Rehearse project
    license: Apache-2.0
    section: science
    contents:
      - {src: LICENSE, dst: /usr/share/doc/rehearse/copyright}
      - {src: build/THIRD_PARTY_LICENSES, dst: /usr/share/doc/rehearse/THIRD_PARTY_LICENSES}
      - {src: docs/*.*, dst: /usr/share/doc/rehearse/docs/}
      - {src: docs/reference/*, dst: /usr/share/doc/rehearse/docs/reference/}
      - {src: deploy/sweep/*, dst: /usr/share/doc/rehearse/deploy/sweep/}
      - {src: examples, dst: /usr/share/doc/rehearse/examples, type: tree}
      - {src: build/completions/rehearse.bash, dst: /usr/share/bash-completion/completions/rehearse}
      - {src: build/completions/rehearse.zsh, dst: /usr/share/zsh/vendor-completions/_rehearse}
      - {src: build/completions/rehearse.fish, dst: /usr/share/fish/vendor_completions.d/rehearse.fish}

release:
  disable: true # the project has no forge to publish to
