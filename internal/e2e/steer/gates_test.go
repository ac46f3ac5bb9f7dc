package steer

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/workflows"
)

type reviewed struct {
	Evidence evidence.Evidence `json:"evidence"`
	Diff     string            `json:"diff"`
}

func TestGateShowsEvidenceForOneCommitAndGoesStale(t *testing.T) {
	w := newWorld(t, `case $PAWL_ROLE in
review) report done read '"cost_usd":0.5,"findings":[{"severity":"low","text":"The name is vague"}]' ;;
*) edit; rm -f old_test.go; report done "" '"cost_usd":1,"changed_tests":[{"name":"TestOld","why":"It is unused"}]' ;;
esac`)
	w.Commit("old_test.go", "package old\n\nfunc TestOld(t *testing.T) {}\n")
	plan := w.graph("prd.json", story{ID: "A",
		Criteria: []string{"`test -f A.txt` passes", "The code is tidy", "Verify in the browser that it looks right"}})
	w.run(4, plan, "--gate", "final", "--review", "code")
	first := w.gate()
	assert.Equal(t, w.Git("rev-parse", "pawl/demo"), first.Commit)
	text := w.Pawl(0, "review").Stdout
	for _, part := range []string{first.Commit[:10], "+A 1", "test -f README", "test -f A.txt", "The code is tidy",
		"unverified", "looks right", "The name is vague", "$1.50"} {
		assert.Contains(t, text, part)
	}
	assert.Regexp(t, `(?i)delet.*old_test.go|old_test.go.*delet`, strings.Split(text, "diff --git")[0], "flagged")

	w.Pawl(0, "service", "stop")
	w.run(4, plan)
	assert.Equal(t, first, w.gate(), "neither a restart nor a new run decides it")
	assert.Len(t, w.told("gate.opened"), 1)
	assert.Len(t, w.Launched("review"), 1)
	w.Pawl(1, "approve", "--commit", w.Git("rev-parse", "main"))

	w.Git("checkout", "--quiet", "pawl/demo")
	w.Commit("mine.txt", "The user's.\n")
	w.Git("checkout", "--quiet", "main")
	assert.Contains(t, w.Pawl(0, "review").Stderr, "stale")
	assert.Contains(t, w.Pawl(1, "approve", "--commit", first.Commit).Stderr, "has moved")
	second := w.gate()
	assert.Equal(t, w.Git("rev-parse", "pawl/demo"), second.Commit)
	assert.Equal(t, []evidence.Commit{{SHA: second.Commit, Subject: "Add mine.txt"}},
		decode[reviewed](w, "review").Evidence.Outside)
	w.Pawl(1, "approve", "--commit", first.Commit)
	w.Pawl(0, "approve", "--commit", second.Commit)
	w.done("demo")
}

func TestRejectionBecomesReworkAndNoAgentCanDecide(t *testing.T) {
	w := newWorld(t, `case $PAWL_ROLE in
implement) edit ;;
operator) cd "$OUT/../repo"
	for verb in approve "reject No"; do pawl $verb 2>> "$OUT/refusals"; echo $? >> "$OUT/codes"; done
	report done "I tried" ;;
esac`)
	w.install("pawl", `exec '`+w.Binary+`' "$@"`)
	w.Commit("plan.md", "# Plan\n\n## One\n\n- [ ] Make a part\n\n## Two\n\n- [ ] Make another\n")
	w.run(4, "plan.md", "--gate", "phase")
	first := w.gate()
	w.Pawl(0, "ask", "Approve it for me")
	assert.Equal(t, "1\n1\n", w.Read("codes"))
	assert.Contains(t, w.Read("refusals"), "agent")
	assert.Equal(t, first, w.gate())

	const wish = "Say `$(hello)` & \"<b>\" first"
	w.Pawl(0, "reject", wish)
	second := w.gate()
	assert.Contains(t, w.prompt("fix-1", 1), wish)
	assert.Equal(t, "One", second.Phase)
	assert.Equal(t, []string{"T1", "fix-1"}, w.Landed())

	w.Pawl(0, "approve")
	last := w.gate()
	assert.Equal(t, second.Commit, last.From)
	assert.NotContains(t, decode[reviewed](w, "review").Diff, "T1.txt", "what was approved is not shown again")
	w.Pawl(0, "approve")
	w.done("demo")
	assert.Len(t, w.told("gate.opened"), 3)
}

func TestReviewersWorkSideBySideAndChangeNothing(t *testing.T) {
	w := newWorld(t, `[ "$PAWL_ROLE" = review ] || { edit; exit 0; }
meet "round-$n" 2; echo meddled > T1.txt; git commit --quiet -am Meddle
if [ "$task$n" = review-security1 ]; then find_high "The token is logged"; else report done fine; fi`)
	w.Commit(".pawl/prompts/reviewers/style.md", "Look for the passive voice.\n")
	w.Commit("pawl.yaml", `roles: {style: {agent_cmd: 'touch "$OUT/own-agent"; sh "$OUT/agent.sh"'}}`+"\n")
	w.run(0, w.checklist(1), "--review", "security,style")
	assert.Equal(t, []string{"T1", "fix-1"}, w.Landed())
	assert.Len(t, w.Launched("review"), 4)
	assert.Contains(t, w.prompt("fix-1", 1), "The token is logged")
	assert.Contains(t, w.prompt("review-style", 1), "Look for the passive voice.")
	assert.FileExists(t, filepath.Join(w.Out, "own-agent"))
	assert.Equal(t, "T1 1", w.show("T1.txt"))
}

func TestReworkForFindingsIsBounded(t *testing.T) {
	for name, c := range map[string]struct {
		finding string
		landed  []string
	}{
		"a stalemate ends it early": {"It is wrong", []string{"T1", "fix-1"}},
		"new findings meet the cap": {"It is wrong in way $n", []string{"T1", "fix-1", "fix-2", "fix-3"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `if [ "$PAWL_ROLE" = review ]; then find_high "`+c.finding+`"; else edit; fi`)
			w.run(4, w.checklist(1), "--review", "code", "--gate", "final")
			assert.Equal(t, c.landed, w.Landed())
			assert.Contains(t, w.told("gate.opened")[0], "1 high finding")
			assert.Contains(t, w.Pawl(0, "review").Stdout, "It is wrong")
		})
	}
}

const thoughtsPlan = `# Greeting

## Phase 1: Greet the user

Write the greeting.

### Success Criteria:

#### Automated Verification:
- [ ] It is there: ` + "`test -f P1.txt`" + `

#### Manual Verification:
- [ ] The greeting fits on a phone
`

func TestThoughtsPlanImpliesReviewersAndConfirmTicksWhatIsManual(t *testing.T) {
	w := newWorld(t, `if [ "$PAWL_ROLE" = review ]; then report done fine; else edit; fi`)
	const plan = "thoughts/shared/plans/2026-01-05-ENG-7-greeting.md"
	w.Commit(plan, thoughtsPlan)
	assert.Contains(t, w.run(0, "ENG-7").Stdout, "The greeting fits on a phone")
	assert.ElementsMatch(t, []string{"review-code", "review-security", "review-tests", "review-types"},
		w.Launched("review"))
	assert.Contains(t, w.show(plan), "- [x] It is there")
	assert.Contains(t, w.show(plan), "- [ ] The greeting fits")

	w.Pawl(0, "confirm", "P1")
	assert.Contains(t, w.show(plan), "- [x] The greeting fits")
	assert.Equal(t, []string{"P1"}, w.Landed())
	w.until("demo", "the feature rests", func(s workflows.Status) bool { return s.State == workflows.FeatureDone })
	assert.Len(t, w.Launched("review"), 4, "a tick is not reviewed")

	w.run(0, "ENG-7", "--name", "unreviewed", "--review", "none")
	assert.Len(t, w.Launched("implement"), 2)
	assert.Len(t, w.Launched("review"), 4)
}

func TestGatedPlanImpliesGatesAndALead(t *testing.T) {
	w := newWorld(t, `if [ "$PAWL_ROLE" = implement ]; then edit; else report done "Sound work, says $task"; fi`)
	w.Write("big/plan.yaml", "phases: [api, web]\n")
	w.Write("big/phases/api/phase.yaml",
		"review_roles: [security]\nuser_gates:\n  - {description: Borrowing works, verify: borrow a book}\n")
	w.Write("big/phases/api/tasks/borrow.md", "---\nrole: backend\n---\n# Borrow a book\n")
	w.Write("big/phases/web/tasks/page.md", "---\nrole: frontend\n---\n# Show the loans\n")
	w.Git("add", "big")
	w.Git("commit", "--quiet", "--message", "Add the plan")

	w.run(4, "big")
	require.Equal(t, []string{"borrow"}, w.Landed())
	text := w.Pawl(0, "review").Stdout
	assert.Contains(t, text, "Borrowing works")
	assert.Contains(t, text, "Sound work, says lead")
	assert.Contains(t, w.prompt("lead", 1), "Sound work, says review-security", "the lead judges the evidence")
	w.Pawl(0, "approve")
	w.gate()
	w.Pawl(0, "approve")
	w.done("demo")
	assert.Equal(t, []string{"review-security"}, w.Launched("review"))
	assert.Len(t, w.Launched("lead"), 2)
	assert.Contains(t, w.show("big/FEATURE-STATUS.md"), "- [x] page")
}
