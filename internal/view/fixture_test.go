package view

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// hostile is text that would do harm if a terminal or a browser took it for anything but text.
const hostile = "evil\x1b[2J\x1b]0;title\x07\r\u202e</title></style><script>alert(1)</script>" +
	"\"'><img src=x onerror=y> {{.}}\n# 日本語のとても長い説明が続きます👩‍💻❤️🇯🇵\t" +
	"and-a-long-hyphenated-word-that-goes-on-and-on-and-on-and-on-and-on-and-on"

const gateCommit = "1234567890abcdef1234567890abcdef12345678"

var noon = time.Date(2030, 3, 4, 12, 0, 0, 0, time.Local)

// fixture builds a feature's records on disk, and its status.
type fixture struct {
	testing.TB
	folder  store.Folder
	spec    store.Spec
	status  workflows.Status
	records []store.Record
	now     time.Time
}

func newFixture(t testing.TB, phases ...string) *fixture {
	s := &fixture{TB: t, now: noon, folder: store.Folder{Ref: store.Ref{Name: "shop"}, Dir: t.TempDir() + "/shop"},
		spec: store.Spec{Plan: &plan.Plan{Title: "A shop", Format: "prd"}, BaseBranch: "main"},
		status: workflows.Status{Feature: "shop", Branch: "pawl/shop", State: workflows.FeatureRunning, BudgetUSD: 50,
			Phases: phases}}
	for _, name := range phases {
		s.spec.Plan.Phases = append(s.spec.Plan.Phases, plan.Phase{Name: name})
	}
	require.NoError(t, os.MkdirAll(s.folder.Worktrees(), 0o700))
	return s
}

// task adds a task. The result is good until the next is added.
func (s *fixture) task(task plan.Task, state workflows.TaskState) *workflows.TaskStatus {
	s.spec.Plan.Tasks = append(s.spec.Plan.Tasks, task)
	s.status.Tasks = append(s.status.Tasks, workflows.TaskStatus{ID: task.ID, Title: task.Title, Phase: task.Phase,
		State: state, Commit: when(state == workflows.TaskDone, textutil.Digest(task.ID))})
	return &s.status.Tasks[len(s.status.Tasks)-1]
}

func (s *fixture) note(after time.Duration, record store.Record) {
	s.now = s.now.Add(after)
	record.Head().ID, record.Head().Time = fmt.Sprint(len(s.records)), s.now
	s.records = append(s.records, record)
}

func (s *fixture) launch(task string, team, iteration int) {
	s.note(time.Second, &store.Launched{Header: store.Header{Task: task},
		Launch: store.Launch{Role: store.Implement, Team: team, Iteration: iteration}})
}

// attempt records an agent's run and its check, which fails with any output.
func (s *fixture) attempt(task string, team int, note, output string) {
	s.launch(task, team, 1)
	s.note(time.Minute, &store.Returned{Header: store.Header{Task: task}, Launch: store.Launch{Role: store.Implement},
		Outcome: agent.Outcome{
			Kind: agent.Done, Report: agent.Report{Note: note},
			Usage: agent.Usage{CostUSD: 0.25, Known: true, Model: note}}})
	s.note(0, &store.Committed{Header: store.Header{Task: task}, Files: []string{task + ".go"}})
	s.note(5*time.Second, &store.Checked{Header: store.Header{Task: task}, Results: []check.Result{
		{Check: check.Check{Run: "make test"}, Passed: output == "", Excerpt: output, Elapsed: 5 * time.Second}}})
	if output != "" {
		s.note(0, &store.Failed{Header: store.Header{Task: task}, Reason: "make test failed", Excerpt: output})
	}
}

func (s *fixture) review(name string, findings ...agent.Finding) {
	s.note(0, &store.Launched{Header: store.Header{Task: "review-" + name}, Launch: store.Launch{Role: store.Review}})
	s.note(time.Minute, &store.Returned{Header: store.Header{Task: "review-" + name}, Launch: store.Launch{Role: store.Review},
		Commit: gateCommit, Outcome: agent.Outcome{Kind: agent.Done, Report: agent.Report{Findings: findings},
			Usage: agent.Usage{Known: true}}})
}

func (s *fixture) activity(team int, task, text string) {
	s.now = s.now.Add(time.Second)
	data, err := json.Marshal(store.LastActivity{Task: task, Text: text, Time: s.now})
	require.NoError(s, err)
	require.NoError(s, os.WriteFile(s.folder.Worktree(store.TeamTree(team))+".glimpse", data, 0o600))
}

func (s *fixture) wait(reason workflows.Reason) {
	s.status.State, s.status.Reason, s.status.Settled = workflows.FeatureWaiting, reason, reason != workflows.ForLimit
	if reason == workflows.ForGate {
		s.status.Gate = &workflows.GateStatus{Commit: gateCommit, Phase: s.status.Phases[0]}
	}
}

// snapshot is the fixture seven seconds after its last step.
func (s *fixture) snapshot() Snapshot {
	require.NoError(s, s.folder.SaveSpec(&s.spec))
	journal, err := s.folder.Journal()
	require.NoError(s, err)
	require.NoError(s, journal.Append(s.records...))
	snapshot, err := client.Snapshot{}.Next(s.folder, s.status)
	require.NoError(s, err)
	snapshot.Now, snapshot.Status.Spend = s.now.Add(7*time.Second), snapshot.Journal.Spend()
	return Snapshot(snapshot)
}

// shop is a feature in mid-run: T1 is done, T2 on its second try, T3 blocked, and T4 waits.
func shop(t testing.TB) *fixture {
	s := newFixture(t, "Cart", "Payment")
	s.task(plan.Task{ID: "T1", Title: "Add the cart", Files: []string{"cart.go"}, Criteria: []plan.Criterion{
		{Text: "Sums are right", Command: "make test"}, {Text: "It looks right", Manual: true}}}, workflows.TaskDone)
	s.spec.Settings.AgentCmd = "./agent.sh"
	require.NoError(t, s.folder.SaveEnv([]string{"HOME=" + t.TempDir()}))
	running := s.task(plan.Task{ID: "T2", Title: "Charge the card", Phase: 1,
		Criteria: []plan.Criterion{{Text: "A decline is shown"}}}, workflows.TaskRunning)
	running.Team, running.Holds = 2, []string{"pay.go"}
	s.task(plan.Task{ID: "T3", Title: "Refund", Phase: 1}, workflows.TaskBlocked)
	s.task(plan.Task{ID: "T4", Title: "Receipts", Phase: 1, DependsOn: []string{"T2"}},
		workflows.TaskPending).WaitsFor = "T2"
	s.attempt("T1", 1, "added it", "")
	s.attempt("T3", 1, "tried the sandbox", "no key")
	s.note(0, &store.Blocked{Header: store.Header{Task: "T3"}, Reason: "3 attempts failed"})
	s.attempt("T2", 2, "first try", "FAIL")
	s.launch("T2", 2, 2)
	s.activity(2, "T2", "Edit pay.go")
	return s
}

// poisoned is a feature with hostile text wherever a plan, an agent or a person can put any.
func poisoned(t testing.TB) *fixture {
	s := newFixture(t, hostile, "b"+hostile)
	s.spec.Plan.Title, s.spec.Plan.Phases[0].Manual = hostile, []string{hostile}
	for i, state := range []workflows.TaskState{workflows.TaskDone, workflows.TaskRunning, workflows.TaskBlocked} {
		id := fmt.Sprint(i, hostile)
		task := s.task(plan.Task{ID: id, Title: hostile, Phase: i / 2, Files: []string{hostile},
			Checks:   []string{hostile},
			Criteria: []plan.Criterion{{Text: hostile, Manual: true}, {Text: "b" + hostile}}}, state)
		task.Team, task.Holds, task.WaitsFor, task.Reason = i, []string{hostile}, hostile, hostile
		s.attempt(id, i, hostile, hostile)
		s.note(0, &store.Committed{Header: store.Header{Task: id}, Files: []string{hostile}, Flags: []string{hostile}})
		s.activity(i, id, hostile)
	}
	s.review(hostile, agent.Finding{Severity: "high", Text: hostile},
		agent.Finding{Severity: hostile, Text: "b" + hostile})
	s.wait(workflows.ForGate)
	s.status.Feature, s.status.Branch, s.status.Detail = hostile, hostile, hostile
	s.status.Questions = []workflows.QuestionStatus{{Task: hostile, Text: strings.Repeat(hostile, 40)}}
	s.status.Messages = []workflows.MessageStatus{{Text: hostile, State: workflows.Delivered, DeliveredTo: hostile}}
	s.status.Delivery = &workflows.DeliveryStatus{PullRequest: hostile, Error: hostile}
	return s
}

// crowd is a feature with 5,000 tasks in 100 phases, half of them done, and 16 teams at work.
func crowd(t testing.TB) *fixture {
	var phases []string
	for i := range 100 {
		phases = append(phases, fmt.Sprint("Part ", i))
	}
	s := newFixture(t, phases...)
	for i := range 5000 {
		task := s.task(plan.Task{ID: fmt.Sprint("T", i), Title: "One of many", Phase: i / 50,
			Criteria: []plan.Criterion{{Text: "It works"}}}, workflows.TaskPending)
		if i < 2500 {
			task.State, task.Commit = workflows.TaskDone, gateCommit
		} else if i < 2516 {
			task.State, task.Team = workflows.TaskRunning, i-2499
			s.launch(task.ID, task.Team, 1)
		}
	}
	return s
}

func written(write func(io.Writer, Snapshot), s Snapshot) string {
	var text strings.Builder
	write(&text, s)
	return text.String()
}

func assertHas(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		assert.Regexp(t, pattern, text)
	}
}

func assertNoControls(t *testing.T, text string) {
	t.Helper()
	at := strings.IndexFunc(text, func(c rune) bool {
		return unicode.IsControl(c) && c != '\n' && c != '\t' || c == '\u202e'
	})
	if at >= 0 {
		t.Errorf("a control code in %q", text[max(0, at-40):at+1])
	}
}
