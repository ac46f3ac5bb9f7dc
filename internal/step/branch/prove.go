package branch

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// provePhase proves the tasks that have landed since the last closing as one, with the checks that ran for none of them.
func provePhase(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, trial workspace.Trial, found *flow.Inspection) error {
	if len(trial.Checks) == 0 || !f.Spec.Settings.Proves() {
		return nil
	}
	history, since := f.Journal.Feature(), 0
	claim := workspace.Claim{Trial: trial, From: f.Spec.Base, Jobs: f.Folder.Jobs(InspectJobs, "proof")}
	if closed := store.Last(history.Closings); closed != nil {
		claim.From, since = closed.Commit, closed.Seq
	}
	for _, landed := range history.Landings {
		if h := f.Journal.Of(landed.Task); landed.Seq > since && h.Landed == landed && h.Status == store.StatusLanded {
			claim.Tasks = append(claim.Tasks, landed.Task)
		}
	}
	for _, extra := range history.Extras {
		claim.SentBack = claim.SentBack || extra.Seq > since && f.DoubtedAt(extra.Commit)
	}
	if len(claim.Tasks) == 0 || f.Repo.Do(ctx, "merge-base", "--is-ancestor", claim.From, trial.Commit) != nil { // it was rebased by hand
		return nil //nolint:nilerr // nothing is known of the phase's start
	}
	verdict, objection, err := f.Prove(ctx, tree, claim)
	if err != nil {
		return err
	}
	id := f.Key(append(slices.Clip(trial.Key), "proof")...)
	if objection != nil {
		found.Failure = f.Brief(objection.Text)
		f.Tell(id, "check.failed", "", "proof: "+objection.Text)
		return f.Record(&store.Checked{Header: store.Header{ID: id}, Commit: trial.Commit, Occasion: trial.Occasion, Phase: trial.Phase,
			Results: []check.Result{{Check: check.Check{Run: workspace.ProofCheck}, Detail: f.Mask(objection.Text), Excerpt: objection.Excerpt, Log: objection.Log}}})
	}
	var records []store.Record
	for _, task := range claim.Tasks {
		own := f.ProofOf(task)
		if verdict.Level == flow.Checked || own.Level == flow.ToReview && verdict.Level == flow.Proven {
			continue
		}
		// A long phase would repeat its flags past what history holds.
		if own.Level = verdict.Level; len(records) < flaggedTasks {
			own = f.Flag(own, verdict.Flags...)
		}
		found.Proofs = append(found.Proofs, flow.TaskProof{Task: task, Proof: own})
		records = append(records, &store.Proved{Header: store.Header{ID: id + "/" + task, Task: task}, Proof: own})
	}
	return f.Record(records...)
}

const flaggedTasks = 50
