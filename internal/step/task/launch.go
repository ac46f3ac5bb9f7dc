package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Launch asks for one iteration.
type Launch struct {
	Step
	Permit flow.Permit `json:"permit"`
	// Attempt is the number of this attempt, of Attempts.
	Attempt  int           `json:"attempt"`
	Attempts int           `json:"attempts"`
	Handoff  *plan.Handoff `json:"handoff,omitempty"`
	// Read tells the feature which notes the agent has got. The activity sets it.
	Read func(flow.Receipt) error `json:"-"`
}

// Run is how an iteration ended.
type Run struct {
	Kind agent.Kind `json:"kind"`
	// Reason is the agent's question, or why it stopped.
	Reason string `json:"reason,omitempty"`
	// Failure is set for a crash, and for a handoff that brought no new change.
	Failure  *flow.Failure   `json:"failure,omitempty"`
	Handoff  *plan.Handoff   `json:"handoff,omitempty"`
	Proposal *flow.Proposal  `json:"proposal,omitempty"`
	Elapsed  time.Duration   `json:"elapsed"`
	ResetAt  time.Time       `json:"reset_at,omitzero"`
	Paid     flow.Settlement `json:"paid"`
}

// questionLimit and reasonLimit bound an agent's words in history. The journal has them whole.
const (
	questionLimit = 2000
	reasonLimit   = 200
)

// RunAgent runs one iteration of the task's agent.
func RunAgent(ctx context.Context, f *workspace.Feature, in Launch) (Run, error) {
	tree, err := f.Tree(ctx, in.tree())
	if err != nil {
		return Run{}, err
	}
	defer tree.Release()
	key := in.key("agent")
	returned := f.Journal.ReturnOf(f.Key(key...))
	if returned == nil {
		returned, err = iterate(ctx, f, tree, in, key)
		if err != nil {
			return Run{}, err
		}
	}
	outcome := &returned.Outcome
	run := Run{
		Kind:     outcome.Kind,
		Reason:   f.Brief(cmp.Or(outcome.Detail, outcome.Report.Note)),
		Handoff:  brief(returned.Handoff),
		Proposal: workspace.ProposalOf(returned),
		Elapsed:  outcome.Elapsed,
		ResetAt:  outcome.ResetAt,
		Paid:     f.Settlement(returned),
	}
	run.Paid.Permit = in.Permit.ID // a restored feature attaches to the launch with a new permit
	switch {
	case outcome.Kind == agent.Question:
		run.Reason = agent.Shorten(cmp.Or(outcome.Report.Note, "(the agent asked, but gave no question)"), questionLimit)
	case outcome.Kind == agent.Blocked:
		run.Reason = f.Brief(agent.Shorten(cmp.Or(outcome.Report.Note, outcome.Detail), reasonLimit))
	case outcome.Kind == agent.Crash:
		if err := f.WaitForRefusal(tree, in.actor(), returned); err != nil {
			return Run{}, err
		}
		output := job.Tail(job.Stderr(returned.Job), 4000)
		run.Failure, err = fail(f, in.Step, store.Failed{Reason: "the agent crashed: " + outcome.Detail, Excerpt: output,
			Log: job.Stderr(returned.Job)}, outcome.Detail+check.Signature(check.Result{Excerpt: output}))
	case outcome.Kind == agent.Handoff && returned.Handoff == nil:
		text := "the agent handed off with no new change" + denied(outcome)
		if note := outcome.Report.Note; note != "" {
			text += ": " + agent.Shorten(note, reasonLimit)
		}
		run.Failure, err = fail(f, in.Step, store.Failed{Reason: text}, "idle handoff")
	}
	f.WriteInPlace(ctx, workspace.States{in.Task: plan.Running}) // this also takes back a tick of the agent's own
	return run, err
}

func iterate(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Launch, key []string) (*store.Returned, error) {
	before := f.Folder.Jobs(in.key("before")...)
	returned, err := f.RunAgent(ctx, tree, workspace.Session{Actor: in.actor(), Permit: in.Permit, Key: key,
		Phase:   f.PhaseName(f.Task(in.Task)),
		Prompt:  func() (workspace.Prompt, error) { return makePrompt(ctx, f, tree, in, before) },
		Started: func(launched *store.Launched) error { return sendReceipt(f, in, launched) }})
	if err != nil {
		return nil, err
	}
	if returned.Outcome.Kind == agent.Handoff {
		returned.Handoff, err = handoff(ctx, f, tree, in, &returned.Outcome, before)
		if err != nil && !worktree.Broken(err) {
			return nil, err
		}
	}
	return returned, f.Record(returned)
}

// makePrompt readies the worktree, and only then reads the task and the notes, since set-up can take long.
func makePrompt(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Launch, before string,
) (made workspace.Prompt, err error) {
	if err := prepare(ctx, f, tree, in.Step); err != nil {
		return made, err
	}
	var changes []git.Change
	if f.Journal.Of(in.Task).Known { // a first iteration has no edits to find
		changes, err = f.Edits(ctx, tree)
		if worktree.Broken(err) {
			changes, err = nil, cmp.Or(f.PutAway(ctx, tree), prepare(ctx, f, tree, in.Step))
		}
		if err != nil {
			return made, err
		}
	}
	if len(changes) > 0 {
		snapshot, err := f.SafeSnapshot(ctx, tree, changes)
		if worktree.Broken(err) { // the agent is about to hear of it
			snapshot, err = "", nil
		}
		if err := cmp.Or(err, disk.Save(before, snapshot)); err != nil {
			return made, err
		}
	}
	task, notes := f.Task(in.Task), f.Notes(in.Task)
	f.Tell(f.Key(in.key("agent")...), "task.started", in.Task, fmt.Sprintf("%s (iteration %d, team %d, %s)",
		textutil.Line(task.Title, 200), in.Iteration, in.Team, in.Permit.Agent))
	made.Task = workspace.TaskDigest(task)
	for _, note := range notes {
		if note.As != store.AsRejection && !f.Journal.WasRead(note.ID) {
			made.Unread = append(made.Unread, note.ID)
		}
	}
	data := instructions(f, tree, in, task, notes)
	data.Edits = len(changes) > 0 && len(f.Journal.Of(in.Task).Runs) > 0
	made.Text, err = f.Prompts().Implement(data)
	return made, err
}

func sendReceipt(f *workspace.Feature, in Launch, launched *store.Launched) error {
	id := launched.ID + "/read"
	if len(launched.NewNotes) == 0 || store.Find[*store.NotesRead](f.Journal, id) != nil {
		return nil
	}
	if err := in.Read(flow.Receipt{Task: in.Task, Iteration: in.Iteration, Notes: launched.NewNotes}); err != nil {
		return err
	}
	return f.Record(&store.NotesRead{Header: store.Header{ID: id}, Notes: launched.NewNotes})
}

// handoff builds the successor's brief, or returns nil if the iteration changed nothing.
func handoff(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Launch, outcome *agent.Outcome, beforeFile string,
) (*plan.Handoff, error) {
	if !tree.Exists() {
		return nil, nil
	}
	changes, err := f.Edits(ctx, tree)
	if err != nil {
		return nil, err
	}
	before, _, err := disk.Load[string](beforeFile)
	if err != nil || before == "" && len(changes) == 0 {
		return nil, err
	}
	after, err := f.SafeSnapshot(ctx, tree, changes)
	if err != nil || after == before {
		return nil, err
	}
	stat, err := tree.Git.Run(ctx, "diff-tree", "-r", "--stat=100", "--stat-count=40", tree.Base, after)
	report := outcome.Report
	h := &plan.Handoff{Task: in.Task, Files: worktree.Paths(changes), Done: report.Note, Remaining: report.Remaining,
		Decisions: report.Decisions, DeadEnds: report.DeadEnds, LastCommit: tree.Base, DiffStat: stat}
	if earlier := f.Journal.Of(in.Task).Handoff; earlier != nil { // a decision holds for all the iterations after it
		h.Decisions, h.DeadEnds = joined(earlier.Decisions, h.Decisions), joined(earlier.DeadEnds, h.DeadEnds)
	}
	return h, err
}

func joined(earlier, later []string) []string {
	return slices.Concat(earlier,
		slices.DeleteFunc(slices.Clone(later), func(s string) bool { return slices.Contains(earlier, s) }))
}

// brief bounds a handoff for history.
func brief(h *plan.Handoff) *plan.Handoff {
	if h == nil {
		return nil
	}
	short := *h
	short.Files = h.Files[:min(len(h.Files), 100)]
	return &short
}

func denied(outcome *agent.Outcome) string {
	if len(outcome.Denied) == 0 {
		return ""
	}
	return "; it was denied the tools " + strings.Join(outcome.Denied, ", ")
}
