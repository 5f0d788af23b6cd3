# Posts the verdict of github-gate.yml on its pull request, and updates that comment after
# each push. GitHub runs it only once it is on the default branch.
#
# A fork's workflow may not write comments, so this one is apart, as GitHub advises. It may
# write, and so it runs nothing of the pull request's, and takes the artifact only as text.
# Its shell step is tested against a mock of the API, but no hosted runner was tried.
name: mkgmon comment

on:
  workflow_run:
    workflows: [mkgmon gate]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

defaults:
  run:
    shell: bash

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/download-artifact@v8
        continue-on-error: true # a side that does not build or run leaves none
        with:
          name: mkgmon-comment
          path: ${{ runner.temp }}/untrusted
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}

      - name: Post the comment
        env:
          TOKEN: ${{ github.token }}
          RUN_URL: ${{ github.event.workflow_run.html_url }}
          HEAD_REPOSITORY: ${{ github.event.workflow_run.head_repository.full_name }}
          HEAD_BRANCH: ${{ github.event.workflow_run.head_branch }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
        run: |
          api() {
            curl --silent --show-error --fail -H "Authorization: Bearer $TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" "${@:2}"
          }
          export MARK='<!-- mkgmon gate -->'
          verdict=$RUNNER_TEMP/untrusted/comment.md
          [ -f "$verdict" ] || verdict=/dev/null

          # A fork can put anything in the artifact, so its lines are indented into a block of code.
          head -c 65000 "$verdict" | jq --raw-input --slurp '
            if . == "" then "The run gave no verdict."
            elif env.HEAD_REPOSITORY == env.GITHUB_REPOSITORY then .
            else "    " + (split("\r") | join("") | split("\n") | join("\n    ")) end
            | {body: "\(env.MARK)\n[mkgmon gate](\(env.RUN_URL)) for \(env.HEAD_SHA):\n\n\(.[:65000])"}' >body.json

          # GitHub, not the artifact, says which pull request it is. There is none after a newer push.
          pulls=$(api pulls --get --data-urlencode "head=${HEAD_REPOSITORY%/*}:$HEAD_BRANCH" |
            jq '.[] | select(.head.sha == env.HEAD_SHA and .head.repo.full_name == env.HEAD_REPOSITORY) | .number')
          for pull in $pulls; do
            earlier=$(api "issues/$pull/comments?per_page=100" |
              jq 'first(.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id)')
            if [ -n "$earlier" ]; then
              api "issues/comments/$earlier" -X PATCH --json @body.json -o /dev/null
            else
              api "issues/$pull/comments" --json @body.json -o /dev/null
            fi
          done
