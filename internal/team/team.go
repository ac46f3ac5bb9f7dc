// Package team does the steps of a task in a team's worktree: the agent, the commit, the checks, and putting the
// work away. Each step can be repeated at any point of an earlier try.
package team

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/desk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/worktree"
)

// Work is a task's commit that is not on the branch yet.
type Work struct {
	Task   string `json:"task"`
	Commit string `json:"commit"`
	Parent string `json:"parent"`
	Noop   bool   `json:"noop,omitempty"`
}

// Step says which task a step is for, and where.
type Step struct {
	Feature feature.Ref `json:"feature"`
	Task    string      `json:"task"`
	// Team is 0 where a person works in place of an agent.
	Team      int `json:"team,omitempty"`
	Iteration int `json:"iteration"`
	// Round tells apart the tries that one iteration's work gets, as after a pause.
	Round int `json:"round"`
	// Held are the commits with failing tests that the task builds on.
	Held []Work `json:"held,omitempty"`
}

func (s Step) tree() string {
	if s.Team == 0 {
		return feature.HandTree(s.Task)
	}
	return feature.TeamTree(s.Team)
}

func (s Step) seat() desk.Seat {
	return desk.Seat{Role: feature.Implement, Task: s.Task, Iteration: s.Iteration, Team: s.Team}
}

func (s Step) key(step string) []string {
	return []string{s.Task, strconv.Itoa(s.Iteration), step + "-" + strconv.Itoa(s.Round)}
}

// Failure is why an iteration was a failed attempt. The journal has the rest.
type Failure struct {
	Reason string `json:"reason"`
	// Signature is the same for the same failure.
	Signature string `json:"signature"`
}

func fail(d *desk.Desk, s Step, entry feature.Entry, signature string) (*Failure, error) {
	entry.ID, entry.Kind, entry.Task, entry.Iteration = d.Key(s.key("failed")...), feature.Failed, s.Task, s.Iteration
	if err := d.Record(entry); err != nil {
		return nil, err
	}
	d.Tell(entry.ID, "task.failed", s.Task, entry.Text)
	return &Failure{Reason: d.Brief(entry.Text), Signature: feature.Digest(signature)}, nil
}

// prepare gives the task the worktree, at the branch's tip, with the held commits and the task's saved work on top.
func prepare(ctx context.Context, d *desk.Desk, tree *worktree.Tree, s Step) error {
	if tree.Owner == s.Task && tree.Exists() {
		return nil
	}
	if s.Team == 0 && tree.Owner == "" && tree.Clean != "" { // a person may have gone on editing after their work landed
		tree.Owner, tree.Base = s.Task, tree.Clean
	}
	if err := putAway(ctx, d, tree); err != nil {
		return err
	}
	if err := Salvage(ctx, d, func(name, owner string) bool { return name != tree.Name && owner == s.Task }); err != nil {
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
		if tree.Base, err = stack(ctx, d, tree, base, s.Held); err != nil {
			return err
		}
	} else if tree.Base, err = tree.Git.Resolve(ctx, "HEAD"); err != nil {
		return err
	}
	if err := d.SetUp(ctx, tree, s.seat(), setup); err != nil {
		return err
	}
	if tree.Conflicts = nil; saved != "" {
		conflicts, err := tree.Apply(ctx, saved)
		if err != nil {
			return err
		}
		tree.Conflicts = slices.DeleteFunc(conflicts, d.Plan().Files.Has)
		if _, err := edits(ctx, d, tree); err != nil {
			return err
		}
	}
	fault.Point("worktree-prepared")
	tree.Owner, tree.Clean = s.Task, ""
	return tree.Save()
}

// stack checks out base with the held commits on top, and returns the last of them.
func stack(ctx context.Context, d *desk.Desk, tree *worktree.Tree, base string, held []Work) (string, error) {
	states := desk.States{}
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

// edits returns the work in a worktree as plain edits on its base, and drops any that are to the plan.
func edits(ctx context.Context, d *desk.Desk, tree *worktree.Tree) ([]git.Change, error) {
	changes, err := tree.Fold(ctx)
	if err != nil {
		return nil, err
	}
	if len(tree.Ignored) > 0 {
		if err := d.Record(feature.Entry{ID: desk.IgnoredEntry, Kind: feature.Noted}); err != nil {
			return nil, err
		}
	}
	own := d.Plan().Files
	var work, dropped []git.Change
	for _, change := range changes {
		if own.Has(change.Path) {
			dropped = append(dropped, change)
		} else {
			work = append(work, change)
		}
	}
	return work, tree.Revert(ctx, dropped)
}

// putAway saves the owner's work to its ref and frees the worktree.
func putAway(ctx context.Context, d *desk.Desk, tree *worktree.Tree) error {
	if tree.Owner == "" || !tree.Exists() {
		return nil
	}
	// What a check that was stopped has left on top of the commit is no part of the work.
	last := d.Journal.Of(tree.Owner).Last(feature.Committed, feature.Launched)
	if head, _ := tree.Git.Resolve(ctx, "HEAD"); last != nil && last.Commit == head &&
		tree.Name != feature.HandTree(tree.Owner) {
		if _, err := tree.Tidy(ctx, head); err != nil {
			return err
		}
	}
	changes, err := edits(ctx, d, tree)
	if err != nil {
		return err
	}
	if changes = withoutCredentials(d, tree, tree.Owner, changes); len(changes) > 0 {
		snapshot, err := tree.Snapshot(ctx, changes)
		if err != nil {
			return err
		}
		commit, err := tree.Git.CommitTree(ctx, snapshot, tree.Base, "Unfinished work on "+tree.Owner)
		if err != nil {
			return err
		}
		if err := tree.Git.Do(ctx, "update-ref", d.WorkRef(tree.Owner), commit); err != nil {
			return err
		}
	}
	fault.Point("work-saved")
	tree.Owner = ""
	return tree.Save()
}

// Salvage puts away the work in the worktrees that chosen picks. No job may be alive in them.
func Salvage(ctx context.Context, d *desk.Desk, chosen func(name, owner string) bool) error {
	for _, name := range d.WorktreeNames() {
		state, err := worktree.Peek(d.Folder, name)
		if err != nil {
			return err
		}
		if state.Owner == "" || !chosen(name, state.Owner) {
			continue
		}
		tree, err := d.Tree(ctx, name)
		if err != nil {
			return err
		}
		if tree.Owner == state.Owner {
			err = putAway(ctx, d, tree)
		}
		tree.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

// Shelved is what Shelve found.
type Shelved struct {
	// Iteration is the last that was launched, and Last how its agent ended.
	Iteration int           `json:"iteration"`
	Last      agent.Kind    `json:"last,omitempty"`
	ExpectRed bool          `json:"expect_red,omitempty"`
	Spend     feature.Spend `json:"spend"`
}

// Shelve stops all that runs for a task, counts its cost, and saves its work, so that any team can take it up.
func Shelve(ctx context.Context, d *desk.Desk, s Step) (Shelved, error) {
	if err := d.Jobs.StopUnder(ctx, d.Folder.Jobs(s.Task)); err != nil {
		return Shelved{}, err
	}
	if err := d.Collect(ctx, d.Journal.Of(s.Task)); err != nil {
		return Shelved{}, err
	}
	shelved := Shelved{Spend: d.Journal.Spend()}
	if last := d.Journal.Of(s.Task).Last(feature.Launched); last != nil {
		shelved.Iteration = last.Iteration
		if end := d.Journal.Get(desk.ReturnID(last.ID)); end != nil {
			shelved.Last, shelved.ExpectRed = end.Outcome.Kind, end.Outcome.Report.ExpectRed
		}
	}
	if s.Team > 0 {
		return shelved, Salvage(ctx, d, func(name, owner string) bool { return name == s.tree() && owner == s.Task })
	}
	// A person keeps their worktree, with their edits uncommitted as they left them.
	tree, err := d.Tree(ctx, s.tree())
	if err != nil {
		return shelved, err
	}
	defer tree.Release()
	if tree.Owner == s.Task && tree.Exists() {
		_, err = edits(ctx, d, tree)
	}
	return shelved, err
}

// SetAside moves a task's saved work out of its way, to a ref where it can still be found.
func SetAside(ctx context.Context, d *desk.Desk, task string) error {
	if err := Salvage(ctx, d, func(_, owner string) bool { return owner == task }); err != nil {
		return err
	}
	saved, err := d.Repo.Resolve(ctx, d.WorkRef(task))
	if err != nil || saved == "" {
		return err
	}
	_, err = d.Repo.Feed(ctx, "update "+d.SavedRef(saved)+" "+saved+"\ndelete "+d.WorkRef(task)+"\n", "update-ref",
		"--stdin")
	return err
}
