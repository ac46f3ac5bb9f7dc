package task

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Hearing asks for a green commit to be held against its task's criteria.
type Hearing struct {
	Step
	Work   flow.Work   `json:"work"`
	Permit flow.Permit `json:"permit"`
	// Try counts the judge's launches, and Last says that there will be no other.
	Try  int  `json:"try"`
	Last bool `json:"last,omitempty"`
}

// Judgement is how a hearing ended. Proof is set if the work may land, and Failure if it goes back.
type Judgement struct {
	Run
	Proof *flow.Proof `json:"proof,omitempty"`
	// Commit is set if the commit was made again, to say that the judge gave no verdict.
	Commit string `json:"commit,omitempty"`
}

// Judge runs the judge, in a worktree whose edits are dropped.
func Judge(ctx context.Context, f *workspace.Feature, in Hearing) (Judgement, error) {
	key := in.key(store.Judge + strconv.Itoa(in.Try))
	returned, err := hear(ctx, f, in, key)
	if err != nil {
		return Judgement{}, err
	}
	outcome, task := returned.Outcome, f.Task(in.Task)
	j := Judgement{Run: Run{Kind: outcome.Kind, Reason: f.Brief(cmp.Or(outcome.Detail, outcome.Report.Note)), ResetAt: outcome.ResetAt,
		Paid: f.Settlement(returned)}}
	j.Paid.Permit = in.Permit.ID
	var unmet, notes []string
	for _, c := range outcome.Report.Criteria {
		if manual := f.Spec.Manual(task); !c.Done && !slices.Contains(manual, closest(c.Text, task, manual)) {
			unmet, notes = append(unmet, strconv.Quote(textutil.Line(c.Text, 200))), append(notes, c.Text+": "+c.Notes)
		}
	}
	verdict := f.ProofOf(in.Task)
	switch {
	case len(unmet) > 0:
		text := "the judge found that this is not met: " + strings.Join(unmet[:min(len(unmet), 5)], ", ")
		j.Failure, err = fail(f, in.Step, store.Failed{Reason: text, Excerpt: strings.Join(notes, "\n\n")}, text+strings.Join(notes, ""))
	case returned.Completed() && len(outcome.Report.Criteria) >= max(1, toJudge(f, task)):
		j.Proof = &verdict
	case in.Last && !slices.Contains([]agent.Kind{agent.Limit, agent.Login, agent.Billing, agent.Disk}, outcome.Kind):
		verdict.Level = flow.ToReview
		j.Proof = new(f.Flag(verdict, "the judge gave no verdict on the task's criteria, or not on all"))
		j.Commit, err = stampUnjudged(ctx, f, in, *j.Proof)
	}
	return j, err
}

// toJudge counts the criteria that neither a person nor a command is to settle.
func toJudge(f *workspace.Feature, task plan.Task) int {
	manual := f.Spec.Manual(task)
	return len(slices.DeleteFunc(slices.Clone(task.Criteria), func(c plan.Criterion) bool {
		return c.Done || c.Command != "" || slices.Contains(manual, c.Text)
	}))
}

func stampUnjudged(ctx context.Context, f *workspace.Feature, in Hearing, verdict flow.Proof) (string, error) {
	if err := f.Record(&store.Proved{Header: f.Header(in.Task, in.key("unjudged")...), Proof: verdict}); err != nil {
		return "", err
	}
	checked, work := store.Find[*store.Checked](f.Journal, f.Key(in.key("check")...)), in.Work
	var checks []check.Check
	if checked != nil { // it has the commit as it was before any stamp
		work.Commit = checked.Commit
		for _, result := range checked.Results {
			checks = append(checks, result.Check)
		}
	}
	commit, err := stamp(ctx, f, in.Step, work, "stamped-unjudged", checks, verdict)
	if err == nil {
		_ = f.Repo.Do(ctx, "update-ref", f.WorkRef(in.Task), commit, in.Work.Commit) // in a repeat, it has moved on
	}
	return commit, err
}

func hear(ctx context.Context, f *workspace.Feature, in Hearing, key []string) (*store.Returned, error) {
	tree, err := f.Tree(ctx, store.Judge+"-"+strconv.Itoa(in.Team))
	if err != nil {
		return nil, err
	}
	defer tree.Release()
	if returned := f.Journal.ReturnOf(f.Key(key...)); returned != nil {
		return returned, nil
	}
	task := f.Task(in.Task)
	actor := workspace.Actor{Role: store.Judge, Task: store.Judge, Iteration: len(f.Journal.Of(store.Judge).Runs) + 1}
	returned, err := f.RunAgent(ctx, tree, workspace.Session{Actor: actor, Permit: in.Permit, Key: key, Phase: f.PhaseName(task),
		Prompt: func() (made workspace.Prompt, err error) {
			data := prompt.Judge{Task: task, DiffPath: f.Folder.Jobs(key...) + ".diff"}
			diff, err := f.Repo.Run(ctx, "diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", in.Work.Parent, in.Work.Commit)
			if err := cmp.Or(err, tree.Reset(ctx, in.Work.Commit), tree.Save(), os.WriteFile(data.DiffPath, []byte(f.Mask(diff)), 0o600)); err != nil {
				return made, err
			}
			data.Shared, data.Diff = f.Briefing(tree, f.Notes(in.Task)), diff
			made.Text, err = f.Prompts().Judge(data)
			return made, err
		}})
	if err != nil {
		return nil, err
	}
	returned.Commit, returned.Subject = in.Work.Commit, in.Task
	return returned, f.Record(returned)
}
