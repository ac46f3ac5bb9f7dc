package upgrade

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/e2e/client"
	"github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

// tour takes the workflows down as many of their paths as it can, for their histories. Each leg checks that it went
// where it was meant to.
func tour(r *testutil.Fixture) {
	r.Commit("pawl.yaml", `checks:
  task: ["! test -e red", "! test -e left.txt || ! test -e right.txt || test -e truce"]
  phase: ["! test -e untidy"]
notify:
  - command: cat >> "$OUT/notices"
`)
	for _, leg := range []func(*testutil.Fixture){setbacks, people, teams, steering, anyClient, ideaToMerged} {
		leg(r)
	}
	require.NotEmpty(r.T, r.Read("notices"))
}

// trip is one feature of the tour.
type trip struct {
	*testutil.Fixture
	name string
}

func plan(r *testutil.Fixture, name, text string) trip {
	r.Commit(name+".md", text)
	return trip{r, name}
}

func (t trip) run(code int, flags ...string) {
	t.T.Helper()
	t.Pawl(code, append([]string{"run", t.name + ".md", "--name", t.name, "--agent-cmd", testutil.AgentCmd}, flags...)...)
}

func (t trip) do(args ...string) string {
	t.T.Helper()
	return t.Pawl(0, append(args, "--feature", t.name)...).Stdout
}

// saw waits for events with these words.
func (t trip) saw(words ...string) {
	t.T.Helper()
	t.Until(t.name+" has logged "+strings.Join(words, ", "), func() bool {
		events := t.Try("events", "--feature", t.name).Stdout
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(events, word) })
	})
}

// setbacks has a red check, a crash, a handoff, the budget, held tests, a blocked task and a red phase.
func setbacks(r *testutil.Fixture) {
	r.Agent(`case $task-$n in
	T1-1) touch red ;;
	T1-2) exit 1 ;;
	T2-1) edit; report handoff half '"cost_usd":1' ;;
	T3-1) touch red; report done tests '"expect_red":true' ;;
	T5-1) report blocked 'no database' ;;
	T5-2) touch untidy ;;
	*) rm -f red untidy; edit ;;
esac`)
	t := plan(r, "setbacks", testutil.Checklist(5))
	t.run(4, "--budget", "1")
	t.do("resume", "--budget", "5")
	t.saw("feature.blocked")
	t.do("retry", "T5", "Use a file", "--fresh")
	t.saw("feature.done", "budget.warning", "task.continued", "task.held", "fix-1")
}

// people has research, questions, the lead, reviews, gates and the operator.
func people(r *testutil.Fixture) {
	r.Agent(`case $PAWL_ROLE-$task-$n in
	implement-T1-1|implement-T1-2) report question 'Which port?' ;;
	implement-*) edit ;;
	lead-*) if [ -e "$OUT/led" ]; then report question 'Ask a person'; else touch "$OUT/led"; report done 8080; fi ;;
	review-*) [ -e fix-1.txt ] || found='"findings":[{"severity":"high","text":"No test"}]'
		report done seen "$found" ;;
	*) report done 'All is well' ;;
esac`)
	t := plan(r, "people", "## First\n\n- [ ] One\n\n## Second\n\n- [ ] Two\n")
	t.run(4, "--research", "--lead", "--review", "code,tests", "--gate", "phase")
	t.do("answer", "Port 8080")
	t.run(4)
	require.Contains(r.T, t.do("ask", "How is it going?"), "All is well")
	t.do("reject", "Use a table")
	t.run(4)
	t.do("approve")
	t.run(4)
	t.do("approve")
	t.saw("feature.done", "research.done", "The lead answered", "fix-2")
}

// teams has two tasks that are green alone and red together, a new row, and a feature that waits for their files.
func teams(r *testutil.Fixture) {
	r.Agent(`case $PAWL_FEATURE-$task-$n in
	teams-T001-1) await go; touch left.txt ;;
	teams-T002-1) await go; touch right.txt ;;
	teams-T003-1) await go; edit ;;
	*) touch truce; edit ;;
esac`)
	const rows = "## Phase 1: All\n\n- [ ] T001 [P] Add `left.txt`\n- [ ] T002 [P] Add `right.txt`\n" +
		"- [ ] T003 [P] Add `T003.txt`\n"
	t := plan(r, "teams", rows)
	rival := plan(r, "rival", "## Phase 1: All\n\n- [ ] T001 Change `left.txt`\n")
	t.run(0, "--format", "speckit", "--detach")
	t.saw("T001: Add", "T002: Add", "T003: Add")
	rival.run(0, "--format", "speckit", "--detach")
	rival.saw("task.waiting")
	r.Commit("teams.md", rows+"- [ ] T004 Add a row in mid-run\n")
	r.Signal("go")
	t.saw("feature.done", "iteration 2", "T004: Add")
	rival.saw("feature.done")
}

// steering has a restart, an urgent note, a pause, a plan edit, work by hand, a skip, an undo and a cancellation.
func steering(r *testutil.Fixture) {
	r.Agent(`edit; case $task in
	T1) [ "$n" -gt 2 ] || await never ;;
	T2|T3) report blocked no ;;
	T4) await never ;;
esac`)
	t := plan(r, "steering", testutil.Checklist(3))
	t.run(0, "--detach")
	t.saw("iteration 1")
	r.Pawl(0, "service", "stop")
	t.do("say", "Mind the gap", "--now")
	t.saw("iteration 2")
	t.do("pause")
	t.saw("feature.waiting")
	r.Write("steering.md", testutil.Checklist(4))
	t.run(3)
	t.do("take", "T2")
	t.do("done", "T2")
	t.run(3)
	t.do("undo", "T1", "Once more")
	t.run(3)
	t.do("skip", "T3")
	t.saw("T4: Make")
	t.do("cancel")
	t.saw("feature.cancelled", "task.undone")
	r.Git("checkout", "--quiet", "--", "steering.md")
}

// anyClient starts a feature on the shared queue and steers it by signals. It is pushed, undone once ended, and merged.
func anyClient(r *testutil.Fixture) {
	r.Agent("edit")
	r.Git("init", "--quiet", "--bare", r.Root+"/origin")
	r.Git("remote", "add", "origin", r.Root+"/origin")
	t, c, ctx := plan(r, "client", testutil.Checklist(2)), client.Dial(r), r.T.Context()
	input := workflows.Input{Repo: r.Repo, Plan: "client.md", Name: t.name,
		Flags: workflows.Flags{AgentCmd: testutil.AgentCmd, Gate: "final", Deliver: "push"}}
	const id = "any-id"
	run, err := c.SignalWithStartWorkflow(ctx, id, workflows.Say.Name, "Hello",
		sdk.StartWorkflowOptions{TaskQueue: workflows.TaskQueue}, workflows.FeatureType, input)
	require.NoError(r.T, err)
	t.saw("gate.opened")
	require.NoError(r.T, c.SignalWorkflow(ctx, id, "", workflows.Retry.Name, 42))
	require.NoError(r.T, workflows.Ask.Signal(ctx, c, id, workflows.Question{Text: "Is it ready?"}))
	t.saw("operator.reply")
	require.NoError(r.T, workflows.Approve.Signal(ctx, c, id, workflows.Approval{}))
	t.saw("feature.done", "was declined", "delivery.done", "message.delivered")
	require.NoError(r.T, run.Get(ctx, nil))
	t.do("undo", "T2")
	t.run(0, "--gate", "none")
	t.do("merge")
}

// ideaToMerged has a draft, an added task, a sync, and a watched pull request with red CI.
func ideaToMerged(r *testutil.Fixture) {
	r.Agent(`report done drafted '"plan":"# Idea\n\n- [ ] Greet each visitor\n"'`)
	r.Pawl(0, "draft", "Greet each visitor", "-o", "idea.md", "--agent-cmd", testutil.AgentCmd)
	r.Agent("edit")
	t := trip{r, "idea"}
	t.run(0)
	t.do("add", "Say goodbye too")
	t.run(0)
	r.Commit("pawl.yaml", "checks:\n  task: [test -f pawl.yaml]\ntimeouts:\n  poll: 2s\n")
	t.do("sync")

	r.Git("remote", "remove", "origin")
	hub := githubtest.New(r.T, r.Repo, r.Env)
	t.run(0, "--deliver", "pr", "--watch", "--detach")
	t.saw("/pull/1")
	red := hub.Head()
	hub.Red(red, "FAIL")
	r.Until("the fix is pushed", func() bool { return hub.Head() != red })
	hub.Merge()
	t.saw("branch.synced", "fix-2", "pr.merged")
}
