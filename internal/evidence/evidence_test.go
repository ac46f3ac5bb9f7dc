package evidence

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
)

// bench is a real repository with a feature's records beside it.
type bench struct {
	*testing.T
	repo    git.Repo
	folder  store.Folder
	journal *store.Journal
	spec    *store.Spec
	base    string
}

func newBench(t *testing.T, tasks ...plan.Task) *bench {
	b := &bench{T: t, folder: store.Folder{Ref: store.Ref{Name: "shop"}, Dir: t.TempDir()},
		spec: &store.Spec{Plan: &plan.Plan{Phases: []plan.Phase{{Name: "Cart"}, {Name: "Payment"}}, Tasks: tasks}}}
	b.repo = git.Repo{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a",
		"GIT_COMMITTER_EMAIL=a@example.com"}}
	require.NoError(t, b.repo.Do(t.Context(), "init", "-q"))
	b.base = b.commit("README", "Start")
	var err error
	b.journal, err = b.folder.Journal()
	require.NoError(t, err)
	return b
}

func (b *bench) commit(file, message string) string {
	require.NoError(b, os.WriteFile(filepath.Join(b.repo.Dir, file), []byte("one\ntwo\n"), 0o600))
	require.NoError(b, b.repo.Do(b.Context(), "add", "--", file))
	require.NoError(b, b.repo.Do(b.Context(), "commit", "-qm", message))
	sha, err := b.repo.Resolve(b.Context(), "HEAD")
	require.NoError(b, err)
	return sha
}

func (b *bench) land(task string, results ...check.Result) string {
	b.note(&store.Checked{Header: store.Header{Task: task}, Results: results})
	return b.commit(task+".txt", "Work\n\nPawl-Feature: shop\nPawl-Task: "+task+"\nPawl-Title: As committed")
}

func (b *bench) note(record store.Record) {
	record.Head().ID = fmt.Sprint(len(b.journal.Feature().Lifetime.Records))
	require.NoError(b, b.journal.Append(record))
}

func (b *bench) review(phase, commit string, kind agent.Kind, findings ...agent.Finding) {
	b.note(&store.Returned{Header: store.Header{Task: "review-code"}, Launch: store.Launch{Role: store.Review, Phase: phase},
		Commit:  commit,
		Outcome: agent.Outcome{Kind: kind, Detail: "exit 1", Report: agent.Report{Findings: findings}}})
}

func (b *bench) gather(from, to string) *Evidence {
	require.NoError(b, b.folder.SaveSpec(b.spec))
	e, err := Gather(b.Context(), b.repo, b.folder, from, to)
	require.NoError(b, err)
	return e
}

func green(command string) check.Result {
	return check.Result{Check: check.Check{Run: command}, Passed: true}
}

func statuses(task Task) map[string]Status {
	all := map[string]Status{}
	for _, c := range task.Criteria {
		all[c.Text] = c.Status
	}
	return all
}

func TestOnlyACheckOrAPersonVerifiesACriterion(t *testing.T) {
	b := newBench(t, plan.Task{ID: "T1", Checks: []string{"make sums", "make slow", "make lint"},
		Criteria: []plan.Criterion{
			{Text: "sums", Command: "make sums"}, {Text: "claimed"}, {Text: "ticked", Done: true},
			{Text: "looks", Manual: true},
			{Text: "browser", Manual: true, Browser: true}, {Text: "dropped", Command: "make slow"},
			{Text: "never ran", Command: "make other"}, {Text: "seen", Manual: true, Done: true}}})
	b.spec.Settings.DropCheck = []string{"make slow", "make lint"}
	b.note(&store.Returned{Header: store.Header{Task: "T1"}, Outcome: agent.Outcome{Report: agent.Report{
		Criteria: []agent.CriterionNote{{Text: "claimed", Done: true}, {Text: "looks", Done: true}}}}})
	tip := b.land("T1", green("make sums"))

	want := map[string]Status{"sums": Verified, "claimed": Unverified, "ticked": Unverified, "looks": Manual,
		"browser": Manual, "dropped": Manual, "never ran": Unverified, "seen": Verified, "`make lint` passes": Manual}
	e := b.gather(b.base, tip)
	assert.Equal(t, want, statuses(e.Tasks[0]))
	assert.Len(t, e.Manual, 4)

	scoped := check.Result{Check: check.Check{Run: "e2e", Paths: []string{"web/**"}}, Passed: true}
	b.note(&store.Checked{Header: store.Header{Task: "T1"}, Results: []check.Result{scoped}})
	assert.Equal(t, Verified, statuses(b.gather(b.base, tip).Tasks[0])["browser"])

	b.note(&store.Confirmed{Header: store.Header{Task: "T1"}})
	e = b.gather(b.base, tip)
	assert.Empty(t, e.Manual)
	assert.Equal(t, Unverified, statuses(e.Tasks[0])["claimed"], "a person confirms only the manual ones")

	b.note(&store.Reopened{Header: store.Header{Task: "T1"}})
	assert.Equal(t, Manual, statuses(b.gather(b.base, tip).Tasks[0])["looks"])
}

func TestEvidenceCoversExactlyItsCommits(t *testing.T) {
	b := newBench(t, plan.Task{ID: "T1"}, plan.Task{ID: "T2", Title: "Pay", Phase: 1})
	b.spec.Plan.Phases[0].Manual, b.spec.Plan.Phases[1].Manual = []string{"try the cart"}, []string{"try to pay"}
	branchCheck := func(occasion, phase, commit, command string) {
		b.note(&store.Checked{Occasion: occasion, Phase: phase, Commit: commit,
			Results: []check.Result{green(command)}})
	}
	judge := func(commit, note string) {
		b.note(&store.Returned{Header: store.Header{Task: "lead"}, Commit: commit,
			Outcome: agent.Outcome{Kind: agent.Question, Report: agent.Report{Note: note}}})
	}
	one := b.land("T1", green("true"))
	branchCheck(store.OnPhase, "Cart", one, "cart tests")
	b.review("Cart", one, agent.Done, agent.Finding{Severity: "low", Text: "of the cart"})
	judge(one, "of the cart")
	b.note(&store.Committed{Header: store.Header{Task: "T2"}, Flags: []string{"deleted TestRefund"}})
	two := b.land("T2", green("true"))
	branchCheck(store.OnPhase, "Payment", two, "payment tests")
	mine := b.commit("my file", "By hand")
	branchCheck(store.OnFinal, "", mine, "all tests")
	b.land("T3")

	e := b.gather(one, mine)
	require.Len(t, e.Tasks, 1)
	assert.Equal(t, two, e.Tasks[0].Commit)
	assert.Equal(t, Diff{Files: []File{{Path: "T2.txt", Added: 2}, {Path: "my file", Added: 2}}, Added: 4}, e.Diff)
	assert.Equal(t, []Commit{{SHA: mine, Subject: "By hand"}}, e.Outside)
	assert.Equal(t, []ManualItem{{Phase: "Payment", Text: "try to pay"}}, e.Manual)
	text := e.Markdown()
	assert.NotContains(t, text, "cart")
	assert.Contains(t, text, "Phase checks: Payment, at the earlier commit "+Short(two))
	assert.Contains(t, text, "Final checks, at this commit\n  - passed: `all tests`")
	assert.Contains(t, text, "In T2: deleted TestRefund")

	judge(mine, "look at the refund")
	assert.Equal(t, &Judgement{"asks a person to look", "look at the refund"}, b.gather(one, mine).Lead)

	b.note(&store.Closed{Phase: "Cart", How: "approved"})
	b.note(&store.Closed{How: "ended"})
	assert.Equal(t, e.Manual, b.gather(b.base, mine).Manual, "an approved phase's items are no longer open")
}

func TestTheLeadsWordOutlastsProgressMarksOnly(t *testing.T) {
	b := newBench(t)
	judged := b.land("T1")
	b.note(&store.Returned{Header: store.Header{Task: "lead"}, Commit: judged,
		Outcome: agent.Outcome{Kind: agent.Done}})
	assert.NotNil(t, b.gather(b.base, b.commit("plan.md", "Record progress\n\nPawl-Feature: shop")).Lead)
	assert.Nil(t, b.gather(b.base, b.commit("code.go", "By hand")).Lead)
}

func TestChecksThatProveLessSaySo(t *testing.T) {
	b := newBench(t)
	b.land("T1", check.Result{Check: check.Check{Run: "a"}, Tolerated: true},
		check.Result{Check: check.Check{Run: "b"}, Unenforced: true})
	b.note(&store.Returned{Header: store.Header{Task: "T2"},
		Outcome: agent.Outcome{Report: agent.Report{ExpectRed: true}}})
	b.land("T2", check.Result{Check: check.Check{Run: "c"}})
	e := b.gather(b.base, b.land("T3"))

	assert.Contains(t, e.Summary(), "Checks: 1 red as intended, 1 tolerated, 1 not enforced; 1 task unchecked.")
	assert.Equal(t, "As committed", e.Tasks[2].Title, "a task that the plan has lost keeps its commit's title")
}

func TestAHighFindingStandsUntilItsPhaseIsReviewedAgain(t *testing.T) {
	b := newBench(t)
	high := func(text string) agent.Finding { return agent.Finding{Severity: "high", Text: text} }
	low := agent.Finding{Severity: "low", Text: "naming"}
	b.review("Cart", "a", agent.Done, high("fixed"), high("stalemate"), low)
	b.review("Cart", "b", agent.Done, high("stalemate"), low)
	b.review("Payment", "c", agent.Done, high("not seen again"))
	b.review("Payment", "d", agent.Crash)

	reviews := Reviews(b.journal, nil)
	require.Len(t, reviews, 1)
	assert.Equal(t, "did not complete", reviews[0].Verdict())
	assert.Equal(t, []Finding{{"high", "not seen again", true}, {"high", "stalemate", true}, {"low", "naming", true}},
		reviews[0].Findings)
	assert.Equal(t, []Finding{{"high", "fixed", true}}, reviews[0].Reworked)
}

func TestALaterReviewSettlesTheLesserFindingsThatItDrops(t *testing.T) {
	b := newBench(t)
	b.review("Cart", "a", agent.Done, agent.Finding{Severity: "medium", Text: "dropped"}, agent.Finding{Severity: "low", Text: "too"})
	b.review("Cart", "b", agent.Done)
	b.review("Payment", "c", agent.Done, agent.Finding{Severity: "low", Text: "stands"})
	b.review("Payment", "d", agent.Crash)

	assert.Equal(t, []Finding{{"low", "stands", true}}, Reviews(b.journal, nil)[0].Findings)
}

func TestGatherNamesACommitThatIsGone(t *testing.T) {
	b := newBench(t)
	_, err := Gather(t.Context(), b.repo, b.folder, b.base, "--output=x")
	assert.ErrorContains(t, err, `has no commit "--output=x"`)
}

func TestEmptyEvidenceHasListsInJSON(t *testing.T) {
	b := newBench(t)
	data, err := json.Marshal(b.gather(b.base, b.base))
	require.NoError(t, err)
	assert.NotContains(t, string(data), "null")
}

func TestCostsAddUpEveryWay(t *testing.T) {
	b := newBench(t)
	spent := func(task, role, phase string, usage agent.Usage) {
		b.note(&store.Returned{Header: store.Header{Task: task},
			Launch:  store.Launch{Role: role, Phase: phase, Agent: "command"},
			Outcome: agent.Outcome{Usage: usage}})
	}
	spent("T1", "implement", "Cart", agent.Usage{Model: "big", CostUSD: 1, Known: true, OutputTokens: 5})
	b.note(&store.Restarted{})
	spent("T1", "implement", "Cart", agent.Usage{Model: "big", CostUSD: 0.5, Known: true, Estimated: true})
	spent("lead", "lead", "", agent.Usage{})

	report := Costs(b.journal)
	assert.Equal(t, b.journal.Spend(), report.Total.Spend)
	var got []string
	for _, rows := range [][]Cost{report.ByPhase, report.ByTask, report.ByRole, report.ByModel} {
		for _, row := range rows {
			got = append(got, row.Name+" "+Money(row.Spend))
		}
	}
	assert.Equal(t, "Cart about $1.50, (no phase) unknown, T1 about $1.50, lead unknown, implement about $1.50, "+
		"lead unknown, big about $1.50, command unknown", strings.Join(got, ", "))
}
