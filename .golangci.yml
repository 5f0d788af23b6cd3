version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        base knows nothing of the rest:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow: [github.com/mkgmon/mkgmon/internal/base/]
          deny:
            - { pkg: github.com/mkgmon/mkgmon, desc: base imports only base }
        the model stands alone:
          files: ["**/internal/profile/*.go", "**/internal/profile/{namesake,symtab,totals}/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/mkgmon/mkgmon/image
            - github.com/mkgmon/mkgmon/intern$
            - github.com/mkgmon/mkgmon/process
            - github.com/mkgmon/mkgmon/internal/base/
            - github.com/mkgmon/mkgmon/internal/profile$
            - github.com/mkgmon/mkgmon/internal/profile/stacksort
            - github.com/mkgmon/mkgmon/internal/profile/symtab
          deny:
            - { pkg: github.com/mkgmon/mkgmon, desc: "the model imports no storage, no gprof code and nothing that reads logs" }
        only storage knows gprof's files:
          files: ["**/internal/{collect,importer,symbol,analysis}/**", "**/internal/profile/codec/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/gprof, desc: "a table of functions is plain data, in symtab" }
        the sort of stacks knows only numbers:
          files: ["**/internal/profile/stacksort/**", "!$test"]
          list-mode: lax
          allow: [github.com/mkgmon/mkgmon/internal/base/]
          deny:
            - { pkg: github.com/mkgmon/mkgmon, desc: stacksort imports only base }
        what follows convert works on the profile:
          files: ["**/internal/{analysis,render,gprof,archive,site,profile}/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/collect, desc: samples travel in one direction }
            - { pkg: github.com/mkgmon/mkgmon$, desc: that imports collect }
        nothing below input imports it:
          files: ["$all", "!**/internal/{cli,testkit,e2e,cmd}/**", "!${config-path}/*.go", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/input, desc: only the library and cli turn names into profiles }
        input stands between its callers and the readers:
          files: ["**/internal/{cli,input}/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon$, desc: "the library is a caller of input, beside cli" }
        analysis gives numbers:
          files: ["**/internal/analysis/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/render, desc: analysis does not import render }
        what is stored depends on no demangler:
          files: ["**/internal/{archive,profile}/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/analysis, desc: the archive stores bytes }
            - { pkg: github.com/mkgmon/mkgmon/internal/render, desc: the archive stores bytes }
            - { pkg: github.com/ianlancetaylor/demangle, desc: names are stored as the binary has them }
        only cli knows of flags:
          files: ["$all", "!**/internal/cli/**", "!**/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/urfave/cli, desc: "return a typed error, and let cli name the flag" }
            - { pkg: github.com/mkgmon/mkgmon/internal/cli, desc: nothing is below itself }
        the product has no test code and runs no program:
          files: ["$all", "!**/internal/{testkit,e2e,cmd}/**", "!$test"]
          deny:
            - { pkg: github.com/mkgmon/mkgmon/internal/testkit, desc: for tests and the benchmark }
            - { pkg: os/exec, desc: mkgmon is one binary that needs no other }
    forbidigo:
      forbid:
        - pattern: ^os\.(Create|WriteFile|Rename|Remove|RemoveAll|Truncate)$
          msg: change the user's folders through base/stage, which keeps the promises of docs/limits.md
        - pattern: ^(fmt\.Print(f|ln)?|print|println|log\.(Print|Fatal|Panic)(f|ln)?)$
          msg: only cli's console prints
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
    rules:
      - linters: [forbidigo]
        path: _test\.go$|^internal/(testkit|cmd|base/stage)/
      # These write only temporaries of their own, or in a folder that stage gave them.
      - linters: [forbidigo]
        path: ^(gmon|internal/archive|internal/base/blob|internal/profile/profdir|internal/symbol/locate)/
        text: os\.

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
