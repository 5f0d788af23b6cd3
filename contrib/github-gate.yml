# A GitHub Actions workflow that fails a pull request which makes the program slower.
# Copy it and github-comment.yml to .github/workflows, and set the variables below.
#
# It runs the pull request's code, so it has no secret and may write nothing.
# Its build, record and judge steps are tested, but no hosted runner was tried.
name: mkgmon gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: mkgmon-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # Both commands run at the top of each side's source tree.
  BUILD: make CFLAGS="-O2 -g -fno-omit-frame-pointer"
  WORKLOAD: ./app # the same work each time, for a few seconds, with this side's own libraries
  TURNS: 5
  FAIL_OVER: 10 # percent
  MKGMON_VERSION: latest

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # the merge commit, and its first parent, which is the base
          persist-credentials: false

      - name: Install perf and mkgmon
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq linux-tools-generic
          # /usr/bin/perf looks only for the perf of the running kernel, which can be missing.
          sudo ln -sf /usr/lib/linux-tools/*-generic/perf /usr/local/bin/
          sudo sysctl kernel.perf_event_paranoid=1 kernel.kptr_restrict=0
          GOBIN=$RUNNER_TEMP/bin go install "github.com/mkgmon/mkgmon/cmd/mkgmon@$MKGMON_VERSION"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"

      - name: Build both sides
        run: |
          git worktree add --detach "$RUNNER_TEMP/old" HEAD^
          git worktree add --detach "$RUNNER_TEMP/new" HEAD
          for side in old new; do
            (cd "$RUNNER_TEMP/$side" && bash -ec "$BUILD")
          done

      - name: Record by turns
        working-directory: ${{ runner.temp }}
        run: |
          mkdir profiles
          for turn in $(seq "$TURNS"); do
            for side in old new; do
              (cd "$side" && perf record -N -k mono -e cpu-clock -F 999 -g -o ../perf.data -- bash -ec "$WORKLOAD")
              mkgmon convert --quiet --keep code,source -o "profiles/$side-$turn" perf.data
            done
          done

      - name: Judge
        working-directory: ${{ runner.temp }}/profiles
        run: |
          runs=()
          for turn in $(seq "$TURNS"); do
            runs+=(--old "old-$turn" --new "new-$turn")
          done
          mkgmon diff "${runs[@]}" --fail-over "$FAIL_OVER" --format markdown | tee ../comment.md "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mkgmon-comment
          path: ${{ runner.temp }}/comment.md

      # The commands that the comment suggests run in this artifact's folder.
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mkgmon-profiles
          path: ${{ runner.temp }}/profiles
          retention-days: 14
