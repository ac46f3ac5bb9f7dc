// Package draft has a planner turn an idea into a plan. A draft has a folder like a feature's, but no claim and no branch.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Brief is what to plan. It is kept in the draft's folder, out of history.
type Brief struct {
	prompt.Idea
	// Output is the file to write, if the user has chosen one.
	Output string
	// Spent is what it has cost to get the questions in it.
	Spent cost.Spend
}

// BriefFile is where a draft's brief is.
func BriefFile(folder store.Folder) string { return folder.Path("brief.json") }

// Launch asks for one try of the planner. Parcel holds the user's environment.
type Launch struct {
	Draft  store.Ref `json:"draft"`
	Parcel string    `json:"parcel"`
	Try    int       `json:"try"`
}

// Outcome is how a try ended, and so far the draft.
type Outcome struct {
	// Kind is Done only for a plan that pawl can run. One that it cannot is a Crash.
	Kind agent.Kind `json:"kind"`
	// Note is the planner's, or else why there is no plan.
	Note  string     `json:"note,omitempty"`
	Spend cost.Spend `json:"spend"`
	// Path is the plan, once it is saved. Kept is the last text of a draft that has failed.
	Path string `json:"path,omitempty"`
	Kept string `json:"kept,omitempty"`
}

// noteLimit bounds the planner's words in history.
const noteLimit = 8000

func textFile(f *workspace.Feature) string { return f.Path("plan.md") }

func key(try int) []string { return []string{store.Planner, strconv.Itoa(try)} }

// Plan runs the planner once, in a worktree whose edits are dropped, and reads what it wrote.
func Plan(ctx context.Context, f *workspace.Feature, in Launch) (Outcome, error) {
	brief, _, err := disk.Load[Brief](BriefFile(f.Folder))
	if err != nil {
		return Outcome{}, err
	}
	settings := f.Spec.Settings
	returned := f.Journal.ReturnOf(f.Key(key(in.Try)...))
	if returned == nil {
		spend := brief.Spent.Plus(f.Journal.Spend())
		if cost.Reached(spend.Counted(settings.BudgetGiven), settings.Budget) {
			return Outcome{Kind: agent.Budget, Spend: spend}, nil
		}
		returned, err = launch(ctx, f, brief, in.Try, settings.Budget-spend.Counted(settings.BudgetGiven))
		if err != nil {
			return Outcome{}, err
		}
	}
	out := Outcome{Kind: returned.Outcome.Kind, Note: cmp.Or(returned.Outcome.Detail, returned.Outcome.Report.Note),
		Spend: brief.Spent.Plus(f.Journal.Spend())}
	if returned.Completed() {
		out.Kind = agent.Done
		if _, refusal := read(f, returned.Outcome.Report.Plan); refusal != nil {
			out.Kind, out.Note = agent.Crash, refusal.Error()
		}
	}
	out.Note = agent.Shorten(f.Mask(out.Note), noteLimit)
	return out, nil
}

func launch(ctx context.Context, f *workspace.Feature, brief Brief, try int, share float64) (*store.Returned, error) {
	tree, err := f.Tree(ctx, store.Planner)
	if err != nil {
		return nil, err
	}
	defer tree.Release()
	returned, err := f.RunAgent(ctx, tree, workspace.Session{Key: key(try), Permit: flow.Permit{ShareUSD: share},
		Actor: workspace.Actor{Role: store.Planner, Task: store.Planner, Iteration: try},
		Prompt: func() (made workspace.Prompt, err error) {
			if err := checkOut(ctx, f, tree); err != nil {
				return made, err
			}
			data := prompt.Plan{Shared: f.Briefing(tree, nil), Idea: brief.Idea}
			if last := f.Journal.Of(store.Planner).Return; last != nil {
				data.Refusal, data.Draft = cmp.Or(last.Outcome.Detail, "it ended with no plan"), last.Outcome.Report.Plan
				if _, refusal := read(f, data.Draft); last.Completed() && refusal != nil {
					data.Refusal = refusal.Error()
				}
			}
			made.Text, err = f.Prompts().Plan(data)
			return made, err
		}})
	if err != nil {
		return nil, err
	}
	return returned, f.Record(returned)
}

// checkOut gives the planner the commit that a run would build on, which in a new repository is empty.
func checkOut(ctx context.Context, f *workspace.Feature, tree *worktree.Tree) error {
	commit := f.Spec.Base
	if commit == "" {
		empty, err := f.Repo.Tree(ctx, "", func(git.Repo) error { return nil })
		if err != nil {
			return err
		}
		commit, err = f.Repo.CommitTree(ctx, empty, "", "Nothing yet")
		if err != nil {
			return err
		}
	}
	if err := tree.MarkDirty(); err != nil {
		return err
	}
	return errors.Join(tree.Reset(ctx, commit), tree.Save())
}

// read reads a planner's text as a run would. Its error is for the planner.
func read(f *workspace.Feature, text string) (*plan.Plan, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the report has no `plan`")
	}
	if err := os.WriteFile(textFile(f), []byte(strings.TrimSpace(f.Mask(textutil.Clean(text)))+"\n"), 0o600); err != nil {
		return nil, err
	}
	p, err := plan.Load([]string{textFile(f)}, plan.Options{Root: f.Spec.Repo, Allow: f.Spec.Settings.AllowCheck})
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), textFile(f), "the plan"))
	}
	if i := slices.IndexFunc(p.Tasks, func(t plan.Task) bool { return t.Done }); i >= 0 {
		return nil, fmt.Errorf("%s is ticked, so it would not run; leave every box open", p.Tasks[i].ID)
	}
	return p, nil
}

// Ending asks for a draft's plan to be saved, if it has one, and for the rest to be removed.
type Ending struct {
	Draft   store.Ref `json:"draft"`
	Outcome Outcome   `json:"outcome"`
}

// End stops the planner, saves its plan, and removes its worktree. The folder is left to whoever reads the outcome.
func End(ctx context.Context, f *workspace.Feature, in Ending) (Outcome, error) {
	return disk.Once(f.Path("outcome.json"), func() (Outcome, error) {
		out := in.Outcome
		if err := f.Jobs.StopUnder(ctx, f.Dir); err != nil {
			return out, err
		}
		if out.Kind == agent.Done {
			var err error
			if out.Path, err = save(f); err != nil {
				out.Kind, out.Note = agent.Blocked, "the plan cannot be saved: "+err.Error()
			}
		}
		if out.Path == "" && disk.Exists(textFile(f)) {
			out.Kept = textFile(f)
		}
		tree, err := f.Tree(ctx, store.Planner)
		if err != nil {
			return out, err
		}
		defer tree.Release()
		return out, tree.Discard()
	})
}

// save writes the plan under the first name that is free.
func save(f *workspace.Feature) (string, error) {
	brief, _, err := disk.Load[Brief](BriefFile(f.Folder))
	if err != nil {
		return "", err
	}
	p, err := read(f, f.Journal.Of(store.Planner).Return.Outcome.Report.Plan)
	if err != nil {
		return "", err
	}
	wanted := cmp.Or(brief.Output, filepath.Join(f.Spec.Repo, "plans", plan.NameFor(p.Title)+".md"))
	if err := os.MkdirAll(filepath.Dir(wanted), 0o777); err != nil {
		return "", err
	}
	text, extension := p.Sources[0].Data, filepath.Ext(wanted)
	for n, path := 2, wanted; ; n, path = n+1, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, extension), n, extension) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = file.Write(text)
			return path, errors.Join(err, file.Close())
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		if there, _ := os.ReadFile(path); slices.Equal(there, text) { // an earlier try of this step wrote it
			return path, nil
		}
	}
}
