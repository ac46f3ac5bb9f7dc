// Package task does the steps of a task in a team's worktree: the agent, the commit, the checks, and putting the
// work away. Each step can be repeated at any point of an earlier try.
package task

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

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
		return store.HandTree(s.Task)
	}
	return store.TeamTree(s.Team)
}

func (s Step) seat() workspace.Seat {
	return workspace.Seat{Role: store.Implement, Task: s.Task, Iteration: s.Iteration, Team: s.Team}
}

func (s Step) key(step string) []string {
	return []string{s.Task, strconv.Itoa(s.Iteration), step + "-" + strconv.Itoa(s.Round)}
}

func fail(d *workspace.Feature, s Step, failed store.Failed, signature string) (*flow.Failure, error) {
	failed.Header, failed.Iteration = d.Header(s.Task, s.key("failed")...), s.Iteration
	if err := d.Record(&failed); err != nil {
		return nil, err
	}
	d.Tell(failed.ID, "task.failed", s.Task, failed.Reason)
	return &flow.Failure{Reason: d.Brief(failed.Reason), Signature: textutil.Digest(signature)}, nil
}

// prepare gives the task the worktree, at the branch's tip, with the held commits and the task's saved work on top.
func prepare(ctx context.Context, d *workspace.Feature, tree *worktree.Tree, s Step) error {
	if tree.Owner == s.Task && tree.Exists() {
		return nil
	}
	if err := d.SaveLateEdits(ctx, tree, s.Task); err != nil {
		return err
	}
	if err := d.PutAway(ctx, tree); err != nil {
		return err
	}
	if err := d.SaveWorktrees(ctx, func(name, owner string) bool { return name != tree.Name && owner == s.Task }); err != nil {
		return err
	}
	refs, err := d.Repo.Points(ctx, d.BranchRef(), d.WorkRef(s.Task))
	if err != nil {
		return err
	}
	base, saved := refs[0], refs[1]
	if base == "" {
		if base, err = d.LiveHead(ctx); err != nil {
			return err
		}
	}
	// While set-up runs, the worktree must stay as that job found it.
	setup := d.Folder.Jobs(s.key("setup")...)
	if !slices.ContainsFunc(d.Jobs.Live(), func(dir string) bool { return filepath.Dir(dir) == setup }) {
		if tree.Base, err = stack(ctx, d, tree, base, s.BuildsOn); err != nil {
			return err
		}
	} else if tree.Base, err = tree.Git.Resolve(ctx, "HEAD"); err != nil {
		return err
	}
	if err := d.SetUp(ctx, tree, s.seat(), setup); err != nil {
		return err
	}
	if tree.MovedTo != "" {
		d.Tell(d.Key("moved", filepath.Base(tree.MovedTo)), "warning", s.Task,
			"git had forgotten a worktree, so it was made anew. What it held is in "+tree.MovedTo)
	}
	if err := d.RestoreWork(ctx, tree, s.Task, saved); err != nil {
		return err
	}
	fault.Point("worktree-prepared")
	tree.Owner, tree.Clean = s.Task, ""
	return tree.Save()
}

// stack checks out base with the held commits on top, and returns the last of them.
func stack(ctx context.Context, d *workspace.Feature, tree *worktree.Tree, base string, held []flow.Work) (string, error) {
	states := workspace.States{}
	for len(held) > 0 && held[0].Parent == base {
		base, states[held[0].Task], held = held[0].Commit, plan.Done, held[1:]
	}
	if err := tree.Reset(ctx, base); err != nil {
		return "", err
	}
	for _, work := range held {
		states[work.Task] = plan.Done
		commit, conflicts, err := d.Replay(ctx, tree, work.Commit, states)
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
func Shelve(ctx context.Context, d *workspace.Feature, s Step) (Shelved, error) {
	if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs(s.Task)); err != nil {
		return Shelved{}, err
	}
	if err := d.Collect(ctx, func(l *store.Launched) bool { return l.Task == s.Task }); err != nil {
		return Shelved{}, err
	}
	h := d.Journal.Of(s.Task)
	var returned *store.Returned
	if h.Launch != nil {
		returned = d.Journal.ReturnOf(h.Launch.ID)
	}
	shelved := Shelved{Iteration: h.Iteration(), Proposal: workspace.ProposalOf(returned), Paid: d.Settlement(returned)}
	if s.Team > 0 {
		return shelved, d.SaveWorktrees(ctx, func(name, owner string) bool { return name == s.tree() && owner == s.Task })
	}
	// A person keeps their worktree, with their edits uncommitted as they left them.
	tree, err := d.Tree(ctx, s.tree())
	if err != nil {
		return shelved, err
	}
	defer tree.Release()
	if tree.Owner == s.Task && tree.Exists() {
		_, err = d.Edits(ctx, tree)
	}
	return shelved, err
}
