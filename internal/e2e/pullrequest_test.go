package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const (
	commentMark = "<!-- mkgmon gate -->"
	// oddBranch is a valid name that means something to a shell, a URL and JSON.
	oddBranch = `fix/$(touch${IFS}ran)"&state=all#'`
)

type variables = map[string]string

// pullRequest makes the repository "repo". Its HEAD merges a change that has the program spin
// so many million times in place of 50. The branch "base" is what it was merged into.
func (d desk) pullRequest(millions int) {
	d.record("true") // which ends the test where perf may not record
	d.write("repo/Makefile", []byte("app: app.c\n"))
	d.write("repo/app.c", []byte("void spin(void) { for (volatile long i = 0; i < 50 * 1000000L; i++); }\n"+
		"int main(void) { void (*volatile call)(void) = spin; call(); }\n"))
	d.sh(fmt.Sprintf(`cd repo; git() { HOME=$DESK command git -c user.name=test -c user.email=test@example.com "$@"; }
		git init -qb base; git add .; git commit -qm base
		git switch -qc change; sed -i 's/50 /%d /' app.c; git commit -qam change
		git switch -q --detach base; git merge -q --no-ff -m merge change`, millions), "git", "make", "cc", "curl", "jq")
}

// runStep runs a script as both services do, and returns its status.
func (d desk) runStep(dir, script string, env ...variables) int {
	d.Helper()
	cmd := d.command(`HOME=$DESK exec bash -eo pipefail -c "$STEP"`)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "STEP="+script, "TMPDIR="+d.dir, "no_proxy=127.0.0.1")
	for _, each := range env {
		for name, value := range each {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	out, err := cmd.CombinedOutput()
	d.Logf("%s%v", out, err)
	return cmd.ProcessState.ExitCode()
}

// runWorkflow runs the shell steps of a workflow in contrib until one fails, except that which installs.
// contexts has the value of each ${{ expression }}.
func (d desk) runWorkflow(file string, contexts, env variables) (status int) {
	d.Helper()
	var workflow struct {
		Env  variables
		Jobs map[string]struct {
			Steps []struct {
				Name, Run string
				Dir       string `yaml:"working-directory"`
				Env       variables
			}
		}
	}
	testenv.Check(d, yaml.Unmarshal(testenv.ReadFile(d, testenv.Root(), "contrib/"+file), &workflow))
	expand := func(text string) string {
		return regexp.MustCompile(`\$\{\{.*?}}`).ReplaceAllStringFunc(text, func(e string) string { return contexts[strings.Trim(e, "${ }")] })
	}
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if strings.Contains(step.Run, "${{") {
				d.Errorf("the step %q pastes an expression into its script", step.Name)
			}
			if status != 0 || step.Run == "" || strings.HasPrefix(step.Name, "Install") {
				continue
			}
			for name, value := range step.Env {
				step.Env[name] = expand(value)
			}
			status = d.runStep(cmp.Or(expand(step.Dir), d.path("repo")), step.Run, workflow.Env, step.Env, env)
		}
	}
	return status
}

// A posting is a request that writes a comment.
type posting struct{ Request, Body string }

// mockAPI answers each GET that it has an answer for. posted returns what was written since it was last called.
func (d desk) mockAPI(answers map[string]string) (address string, posted func() posting) {
	postings := make(chan posting, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := posting{Request: r.Method + " " + r.URL.Path}
		answer, isKnown := answers[r.URL.Path+r.URL.Query().Get("head")]
		switch {
		case r.Header.Get("Authorization") != "Bearer token":
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet && isKnown:
			fmt.Fprint(w, answer)
		case r.Header.Get("Content-Type") == "application/json" && json.NewDecoder(r.Body).Decode(&p) == nil:
			postings <- p
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	d.Cleanup(server.Close)
	return server.URL, func() (p posting) {
		if len(postings) > 1 {
			d.Errorf("%d comments were written", len(postings))
		}
		for len(postings) > 0 {
			p = <-postings
		}
		return p
	}
}

func TestTheGitHubWorkflowGatesAPullRequest(t *testing.T) {
	t.Parallel()
	for verdict, c := range map[string]struct{ millions, turns, status int }{"trips": {200, 3, 3}, "passes": {1, 1, 0}} {
		t.Run(verdict, func(t *testing.T) {
			d := newDesk(t)
			d.pullRequest(c.millions)
			env := variables{"RUNNER_TEMP": d.dir, "GITHUB_STEP_SUMMARY": d.path("summary"), "TURNS": strconv.Itoa(c.turns)}
			testenv.Equal(t, "status", d.runWorkflow("github-gate.yml", variables{"runner.temp": d.dir}, env), c.status)
			testenv.Contains(t, d.read("comment.md"), "### The gate "+verdict)
			testenv.Equal(t, "summary", d.read("summary"), d.read("comment.md"))
			for name := range d.tree("profiles") {
				if strings.ContainsAny(name, `":<>|*?`) {
					t.Errorf("an artifact cannot hold %s", name)
				}
			}
			if c.status != 0 { // the comment's advice needs only the artifact
				testenv.Contains(t, d.read("comment.md"), "3 turns")
				advice := regexp.MustCompile(`mkgmon annotate .*`).FindString(d.read("comment.md"))
				testenv.Contains(t, d.sh("rm -r old new; cd profiles; "+advice), "i < 200")
			}
		})
	}
}

func TestTheGitHubWorkflowPostsOneCommentAndAForksAsText(t *testing.T) {
	d := newDesk(t)
	testenv.Need(t, "curl", "jq")
	pull := func(number int, repository string) string {
		return fmt.Sprintf(`[{"number": %d, "head": {"sha": "3f9c2ab", "repo": {"full_name": %q}}}]`, number, repository)
	}
	address, posted := d.mockAPI(map[string]string{
		"/repos/us/app/pullsus:" + oddBranch:   pull(7, "us/app"),
		"/repos/us/app/pullsthem:" + oddBranch: pull(8, "them/app"),
		"/repos/us/app/issues/7/comments": `[{"id": 70, "user": {"login": "github-actions[bot]"}, "body": "coverage"},
			{"id": 71, "user": {"login": "github-actions[bot]"}, "body": "` + commentMark + `"}]`,
		"/repos/us/app/issues/8/comments": `[{"id": 80, "user": {"login": "them"}, "body": "` + commentMark + `"}]`,
	})
	post := func(repository, commit string) posting {
		const run = "github.event.workflow_run."
		contexts := variables{
			"github.token": "token", run + "html_url": "RUN", run + "head_sha": commit,
			run + "head_repository.full_name": repository, run + "head_branch": oddBranch,
		}
		env := variables{"RUNNER_TEMP": d.dir, "GITHUB_API_URL": address, "GITHUB_REPOSITORY": "us/app"}
		testenv.Equal(t, "status", d.runWorkflow("github-comment.yml", contexts, env), 0)
		return posted()
	}
	const head, update = commentMark + "\n[mkgmon gate](RUN) for 3f9c2ab:\n\n", "PATCH /repos/us/app/issues/comments/71"
	d.sh("mkdir repo")
	testenv.Equal(t, "without an artifact", post("us/app", "3f9c2ab"), posting{update, head + "The run gave no verdict."})

	const verdict = "### `$(touch ran)` \"\\(env.TOKEN)\"\r@all\n/close"
	d.write("untrusted/comment.md", []byte(verdict))
	testenv.Equal(t, "from a branch", post("us/app", "3f9c2ab"), posting{update, head + verdict})
	testenv.Equal(t, "from a fork", post("them/app", "3f9c2ab"),
		posting{"POST /repos/us/app/issues/8/comments", head + "    ### `$(touch ran)` \"\\(env.TOKEN)\"@all\n    /close"})
	testenv.Equal(t, "after a newer push", post("us/app", "77d01be"), posting{})
	testenv.Equal(t, "text was run", d.exists("repo/ran"), false)

	d.write("untrusted/comment.md", []byte(strings.Repeat("x\n", 50_000)))
	if n := len(post("them/app", "3f9c2ab").Body); n < 60_000 || n > 65_536 {
		t.Errorf("a long comment has %d characters", n)
	}
}

func TestTheGitLabJobGatesAMergeRequestAndPostsOneComment(t *testing.T) {
	d := newDesk(t)
	d.pullRequest(200)
	var file map[string]struct {
		Variables   variables
		Script      []string
		AfterScript []string `yaml:"after_script"`
	}
	testenv.Check(t, yaml.Unmarshal(testenv.ReadFile(t, testenv.Root(), "contrib/gitlab-gate.yml"), &file))
	const notes = "/projects/1/merge_requests/"
	address, posted := d.mockAPI(map[string]string{
		"/user":           `{"id": 5}`,
		notes + "7/notes": `[{"id": 70, "author": {"id": 6}, "body": "` + commentMark + `"}]`,
		notes + "8/notes": `[{"id": 80, "author": {"id": 5}, "body": "` + commentMark + `"}]`,
	})
	job, env := file["mkgmon-gate"], variables{
		"TURNS": "1", "MKGMON_GITLAB_TOKEN": "token", "CI_API_V4_URL": address, "CI_JOB_URL": "JOB", "CI_COMMIT_SHA": "3f9c2ab",
		"CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "1", "CI_MERGE_REQUEST_IID": "7",
		"CI_MERGE_REQUEST_DIFF_BASE_SHA": "base", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
	}
	run := func(script []string, changed variables) int {
		return d.runStep(d.path("repo"), strings.Join(script, "\n"), job.Variables, env, changed)
	}
	post := func(changed variables) posting {
		testenv.Equal(t, "status", run(job.AfterScript, changed), 0)
		return posted()
	}
	const head = commentMark + "\n[mkgmon gate](JOB) for 3f9c2ab:\n\n"
	testenv.Equal(t, "status of a workload that fails", run(job.Script, variables{"WORKLOAD": "false"}), 1)
	testenv.Equal(t, "its comment", post(nil), posting{"POST " + notes + "7/notes", head + "The job gave no verdict."})

	d.sh("git -C repo clean -qfd")
	testenv.Equal(t, "status", run(job.Script, nil), 3)
	verdict := d.read("repo/mkgmon-gate/comment.md")
	testenv.Contains(t, verdict, "`spin`")
	testenv.Equal(t, "a later comment", post(variables{"CI_MERGE_REQUEST_IID": "8"}), posting{"PUT " + notes + "8/notes/80", head + verdict})
	testenv.Equal(t, "from a fork", post(variables{"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2"}), posting{})
	testenv.Equal(t, "without a token", post(variables{"MKGMON_GITLAB_TOKEN": ""}), posting{})
}
