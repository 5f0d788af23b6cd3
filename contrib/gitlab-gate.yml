# A GitLab job that fails a merge request which makes the program slower, and posts the verdict.
# Copy it into .gitlab-ci.yml, or include it, and set the variables below.
#
# The runner must let perf record. Under Docker that takes cap_add = ["PERFMON"].
# A job's own token may not write comments, so put a project access token (role Reporter, scope api)
# in the masked variable MKGMON_GITLAB_TOKEN. Whoever can start a pipeline in the project can read
# it, so read a fork's changes before you start one for them. A fork gets no comment, only the artifact.
# script and after_script are tested, the latter against a mock of the API, but no hosted runner was tried.
mkgmon-gate:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  timeout: 30m
  variables:
    # Both commands run at the top of each side's source tree.
    BUILD: make CFLAGS="-O2 -g -fno-omit-frame-pointer"
    WORKLOAD: ./app # the same work each time, for a few seconds, with this side's own libraries
    TURNS: "5"
    FAIL_OVER: "10" # percent
    MKGMON_VERSION: latest
    GIT_DEPTH: "0" # the base can be far back

  before_script:
    - apt-get update -qq
    - apt-get install -qq --no-install-recommends jq linux-perf
    - go install "github.com/mkgmon/mkgmon/cmd/mkgmon@$MKGMON_VERSION"

  script:
    # Build both sides. Only where HEAD is the result of the merge is the target branch's commit set.
    - |
      work=$(mktemp -d)
      git worktree add --detach "$work/old" "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      git worktree add --detach "$work/new" HEAD
      for side in old new; do
        (cd "$work/$side" && bash -ec "$BUILD")
      done
    # Record by turns.
    - |
      mkdir mkgmon-gate
      cd mkgmon-gate
      runs=()
      for turn in $(seq "$TURNS"); do
        for side in old new; do
          (cd "$work/$side" && perf record -N -k mono -e cpu-clock -F 999 -g -o ../perf.data -- bash -ec "$WORKLOAD")
          mkgmon convert --quiet --keep code,source -o "$side-$turn" "$work/perf.data"
          runs+=("--$side" "$side-$turn")
        done
      done
    - mkgmon diff "${runs[@]}" --fail-over "$FAIL_OVER" --format markdown | tee comment.md

  # Post the verdict, or update the comment of an earlier push.
  after_script:
    - |
      if [ -z "${MKGMON_GITLAB_TOKEN:-}" ] || [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        echo "No comment is posted for a fork, or without MKGMON_GITLAB_TOKEN."
        exit 0
      fi
      [ "$CI_JOB_STATUS" != canceled ] || exit 0
      api() {
        curl --silent --show-error --fail -H "Authorization: Bearer $MKGMON_GITLAB_TOKEN" "$CI_API_V4_URL/$1" "${@:2}"
      }
      export MARK='<!-- mkgmon gate -->'
      verdict=mkgmon-gate/comment.md
      [ -f "$verdict" ] || verdict=/dev/null
      body=$(jq --raw-input --slurp '
        if . == "" then "The job gave no verdict." else . end
        | {body: "\(env.MARK)\n[mkgmon gate](\(env.CI_JOB_URL)) for \(env.CI_COMMIT_SHA):\n\n\(.)"}' "$verdict")

      notes=projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
      me=$(api user | jq .id)
      earlier=$(api "$notes?sort=asc&per_page=100" |
        jq --argjson me "$me" 'first(.[] | select(.author.id == $me and (.body | startswith(env.MARK))) | .id)')
      if [ -n "$earlier" ]; then
        api "$notes/$earlier" -X PUT --json @- -o /dev/null <<<"$body"
      else
        api "$notes" --json @- -o /dev/null <<<"$body"
      fi

  # The commands that the comment suggests run in this folder.
  artifacts:
    when: always
    expose_as: mkgmon gate
    paths: [mkgmon-gate/]
    expire_in: 14 days
