package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

func proofJobs(f *workspace.Feature, in CheckRequest) string { return f.Folder.Jobs(in.Task, "proof") }

// sentBack reports whether proof has had a doubt about an earlier iteration.
func sentBack(f *workspace.Feature, in CheckRequest) bool {
	h := f.Journal.Of(in.Task)
	return slices.ContainsFunc(h.Failures, func(failed *store.Failed) bool {
		return failed.Doubt && failed.Iteration < in.Iteration && failed.Seq > h.Decision.Seq
	})
}

// reuseChecks spares the checks where an agent has heard a doubt, and has left the code as it was.
func reuseChecks(ctx context.Context, f *workspace.Feature, in CheckRequest, trial workspace.Trial) error {
	last := f.Journal.Of(in.Task).Checked
	if !sentBack(f, in) || last == nil || last.Iteration >= in.Iteration || workspace.FirstRed(last.Results) != nil ||
		!slices.EqualFunc(last.Results, trial.Checks, func(r check.Result, c check.Check) bool { return r.Check.String() == c.String() }) {
		return nil
	}
	changed, err := f.Repo.Changed(ctx, last.Commit, trial.Commit)
	if err != nil || slices.ContainsFunc(changed, func(file string) bool { return !f.Plan().Files.Has(file) }) {
		return nil //nolint:nilerr // the checks then run
	}
	return f.Repeat(last, trial.Checks, f.Key(trial.Key...), trial.Commit, in.Iteration)
}

// prove weighs a green commit. A person's is taken as it is, and so is work that mends what a phase's proof has found,
// since that runs again.
func prove(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in CheckRequest, trial workspace.Trial, results []check.Result,
) (verdict Verdict, err error) {
	h := f.Journal.Of(in.Task)
	proved := store.Find[*store.Proved](f.Journal, f.Key(in.key("proved")...))
	failed := store.Find[*store.Failed](f.Journal, f.Key(in.key("failed")...))
	mends := h.Extra != nil && f.DoubtedAt(h.Extra.Commit)
	var objection *workspace.Objection
	switch {
	case failed != nil:
		objection = &workspace.Objection{Text: failed.Reason, Doubt: failed.Doubt}
	case proved != nil:
		verdict.Proof = proved.Proof
	case in.Team > 0 && !in.Work.Noop && !mends && !in.past(f, tree):
		verdict.Proof, objection, err = weigh(ctx, f, tree, in, trial)
		if err != nil {
			return verdict, err
		}
	}
	if objection != nil {
		verdict.SentBack = objection.Doubt
		verdict.Failure, err = fail(f, in.Step, store.Failed{Reason: objection.Text, Excerpt: objection.Excerpt, Log: objection.Log,
			Doubt: objection.Doubt}, objection.Text)
		return verdict, err
	}
	for _, result := range results {
		verdict.Proof = f.Flag(verdict.Proof, result.Flaky)
	}
	if h.Commit != nil {
		verdict.Proof = f.Flag(verdict.Proof, h.Commit.Flags...)
	}
	doubts, err := easyWaysOut(ctx, f, h, in.Work.Commit)
	if err != nil {
		return verdict, err
	}
	if len(doubts) > 0 && in.Team > 0 {
		verdict.Proof = f.Flag(verdict.Proof, doubts...)
		verdict.Proof.Level = flow.ToReview
	}
	verdict.Judge = f.Spec.Settings.Judge && in.Team > 0
	if cmp.Or(verdict.Proof.Level, flow.Checked) == flow.Checked && len(verdict.Proof.Flags) == 0 {
		return Verdict{Judge: verdict.Judge}, nil
	}
	if err := f.Record(&store.Proved{Header: f.Header(in.Task, in.key("proved")...), Proof: verdict.Proof}); err != nil {
		return verdict, err
	}
	if level := verdict.Proof.Level; level == flow.Proven || level == flow.ToReview {
		verdict.Commit, err = stamp(ctx, f, in.Step, in.Work, "stamped", trial.Checks, verdict.Proof)
	}
	return verdict, err
}

// weigh proves a commit by itself, and then as one with those that it builds on, which were red and so had no proof.
func weigh(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in CheckRequest, trial workspace.Trial,
) (flow.Proof, *workspace.Objection, error) {
	claim := workspace.Claim{Trial: trial, From: in.Work.Parent, Jobs: proofJobs(f, in), Tasks: []string{in.Task}, SentBack: sentBack(f, in)}
	own, objection, err := f.Prove(ctx, tree, claim)
	if err != nil || objection != nil || len(in.BuildsOn) == 0 {
		return own, objection, err
	}
	below, err := f.Repo.Log(ctx, "--first-parent", "--max-count="+strconv.Itoa(len(in.BuildsOn)), in.Work.Parent)
	if err != nil {
		return own, nil, err
	}
	for _, commit := range slices.Backward(below) {
		task := commit.Trailer(store.TrailerTask)
		if !slices.ContainsFunc(in.BuildsOn, func(work flow.Work) bool { return work.Task == task }) {
			break
		}
		claim.Tasks, claim.From = append(claim.Tasks, task), commit.Parents[0]
	}
	joint, objection, err := f.Prove(ctx, tree, claim)
	if own.Level != flow.ToReview && joint.Level != flow.Checked {
		own.Level = joint.Level
	}
	return f.Flag(own, joint.Flags...), objection, err
}

// stamp makes the commit again, with the same files and with its proof in its message.
func stamp(ctx context.Context, f *workspace.Feature, in Step, work flow.Work, name string, checks []check.Check, verdict flow.Proof) (string, error) {
	commit, err := disk.Once(f.Folder.Jobs(in.key(name)...)+".json", func() (string, error) {
		message, err := f.Repo.Run(ctx, "log", "-1", "--format=%B", work.Commit, "--")
		if err != nil {
			return "", err
		}
		message = strings.TrimSpace(message)
		trailersAt := strings.LastIndex(message, "\n\n") + 1
		var text strings.Builder
		text.WriteString(message[:trailersAt])
		list(&text, "For a person to read", verdict.Flags)
		fmt.Fprintf(&text, "%s\n%s: %s\n", message[trailersAt:], store.TrailerProof, verdict.Level)
		return f.Repo.BranchCommit(ctx, work.Commit+"^{tree}", work.Parent, f.Message(text.String()))
	})
	if checked := store.Find[*store.Checked](f.Journal, f.Key(in.key("check")...)); err == nil && checked != nil {
		err = f.Repeat(checked, checks, f.Key(in.key(name)...), commit, in.Iteration)
	}
	return commit, err
}
