version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # These close what was only read.
        - (io.Closer).Close
        - (io.ReadCloser).Close
    misspell:
      ignore-rules:
        - rela # the ELF relocation
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/mkgmon/mkgmon

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
