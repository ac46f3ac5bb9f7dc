// Package task does the steps of a task in a team's worktree: the agent, the commit, the checks, and putting the
// work away. Each step can be repeated at any point of an earlier try.
package task

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Step says which task a step is for, and where.
type Step struct {
	Feature store.Ref `json:"feature"`
	Task    string    `json:"task"`
	// Team is 0 where a person works in place of an agent.
	Team      int `json:"team,omitempty"`
	Iteration int `json:"iteration"`
	// Round tells apart the tries that one iteration's work gets, as after a pause.
	Round int `json:"round"`
	// BuildsOn are the commits with failing tests that the task starts from.
	BuildsOn []flow.Work `json:"builds_on,omitempty"`
}

func (s Step) tree() string {
	if s.Team == 0 {
		return store.TakeTree(s.Task)
	}
	return store.TeamTree(s.Team)
}

func (s Step) actor() workspace.Actor {
	return workspace.Actor{Role: store.Implement, Task: s.Task, Iteration: s.Iteration, Team: s.Team}
}

func (s Step) key(step string) []string {
	return []string{s.Task, strconv.Itoa(s.Iteration), step + "-" + strconv.Itoa(s.Round)}
}

// past reports whether the worktree has moved on from this step, which comes again if Temporal has lost its latest
// writes. It then only repeats its answer.
func (s Step) past(f *workspace.Feature, tree *worktree.Tree) bool {
	return s.Team > 0 && (tree.Owner != s.Task || f.Journal.Of(s.Task).Iteration() > s.Iteration)
}

func fail(f *workspace.Feature, s Step, failed store.Failed, signature string) (*flow.Failure, error) {
	failed.Header, failed.Iteration = f.Header(s.Task, s.key("failed")...), s.Iteration
	if err := f.Record(&failed); err != nil {
		return nil, err
	}
	f.Tell(failed.ID, "task.failed", s.Task, failed.Reason)
	return &flow.Failure{Reason: f.Brief(failed.Reason), Signature: textutil.Digest(signature)}, nil
}

// prepare gives the task the worktree, at the branch's tip, with the commits with failing tests and the task's saved work on top.
func prepare(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, s Step) error {
	if tree.Owner == s.Task && tree.Exists() {
		return nil
	}
	if err := f.SaveLateEdits(ctx, tree, s.Task); err != nil {
		return err
	}
	if err := f.PutAway(ctx, tree); err != nil {
		return err
	}
	if err := f.SaveWorktrees(ctx, func(name, owner string) bool { return name != tree.Name && owner == s.Task }); err != nil {
		return err
	}
	refs, err := f.Repo.Points(ctx, f.BranchRef(), f.WorkRef(s.Task))
	if err != nil {
		return err
	}
	base, saved := refs[0], refs[1]
	if base == "" {
		base, err = f.Head(ctx)
		if err != nil {
			return err
		}
	}
	h := f.Journal.Of(s.Task)
	if j := h.Join(); j != nil {
		base, saved = j.Start, cmp.Or(saved, j.Marked)
	}
	// While set-up runs, the worktree must stay as that job found it.
	setup := f.Folder.Jobs(s.key("setup")...)
	if !f.Jobs.Busy(setup) {
		tree.Base, err = stack(ctx, f, tree, base, s.BuildsOn)
	} else {
		tree.Base, err = tree.Git.Resolve(ctx, "HEAD")
	}
	if err != nil {
		return err
	}
	if err := f.SetUp(ctx, tree, s.actor(), setup); err != nil {
		return err
	}
	if tree.MovedTo != "" {
		f.Tell(f.Key("moved", filepath.Base(tree.MovedTo)), "warning", s.Task,
			"git had forgotten a worktree, so it was made anew. What it held is in "+tree.MovedTo)
	}
	if err := f.RestoreWork(ctx, tree, s.Task, saved); err != nil {
		return err
	}
	if j := h.Join(); j != nil && saved != "" && saved == j.Marked {
		tree.Conflicts = slices.Clone(h.Extra.Files)
	}
	fault.Point("worktree-prepared")
	tree.Owner, tree.Clean, tree.Since = s.Task, "", time.Now().Add(-clockStep)
	return tree.Save()
}

// clockStep is how far the dates of files may lag.
const clockStep = 10 * time.Millisecond

// stack checks out base with the commits with failing tests on top, and returns the last of them.
func stack(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, base string, red []flow.Work) (string, error) {
	states := workspace.States{}
	for len(red) > 0 && red[0].Parent == base {
		base, states[red[0].Task], red = red[0].Commit, plan.Done, red[1:]
	}
	if err := tree.Reset(ctx, base); err != nil {
		return "", err
	}
	for _, work := range red {
		states[work.Task] = plan.Done
		commit, conflicts, err := f.Replay(ctx, tree, work.Commit, states)
		if err != nil {
			return "", err
		}
		if len(conflicts) == 0 { // else landing finds the conflict, and sends it back to its own task
			base = commit
		}
	}
	return base, nil
}

// Shelved is what Shelve found.
type Shelved struct {
	// Iteration is the last that was launched. Proposal is set if its agent had finished.
	Iteration int             `json:"iteration"`
	Proposal  *flow.Proposal  `json:"proposal,omitempty"`
	Paid      flow.Settlement `json:"paid"`
}

// Shelve stops all that runs for a task, counts its cost, and saves its work, so that any team can take it up.
func Shelve(ctx context.Context, f *workspace.Feature, s Step) (Shelved, error) {
	if err := f.Jobs.StopUnder(ctx, f.Folder.Jobs(s.Task)); err != nil {
		return Shelved{}, err
	}
	if err := f.Collect(ctx, func(l *store.Launched) bool {
		return strings.HasPrefix(l.Job, f.Folder.Jobs(s.Task)+"/") || l.Task == s.Task
	}); err != nil {
		return Shelved{}, err
	}
	h := f.Journal.Of(s.Task)
	var returned *store.Returned
	if h.Launch != nil {
		returned = f.Journal.ReturnOf(h.Launch.ID)
	}
	shelved := Shelved{Iteration: h.Iteration(), Proposal: workspace.ProposalOf(returned), Paid: f.Settlement(returned)}
	if s.Team > 0 {
		return shelved, f.SaveWorktrees(ctx, func(name, owner string) bool { return name == s.tree() && owner == s.Task })
	}
	// A person keeps their worktree, with their edits uncommitted as they left them.
	tree, err := f.Tree(ctx, s.tree())
	if err != nil {
		return shelved, err
	}
	defer tree.Release()
	if tree.Owner == s.Task && tree.Exists() {
		_, err = f.Edits(ctx, tree)
	}
	return shelved, err
}
