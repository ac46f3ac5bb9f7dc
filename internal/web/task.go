package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

// task is what every view of a task has. A reviewer or another role has steps and a prompt too, but no Row.
type task struct {
	*feature
	// ID is as the feature has it, and Name as it is shown.
	ID, Name string
	Row      *view.TaskRow
}

func (f *feature) task(r *http.Request) (task, error) {
	t := task{feature: f, ID: r.URL.Query().Get("id")}
	t.Name = textutil.Line(t.ID, 200)
	at := slices.IndexFunc(f.Status.Tasks, func(status workflows.TaskStatus) bool { return status.ID == t.ID })
	if at >= 0 {
		t.Row = new(f.Row(f.Status.Tasks[at]))
	} else if t.ID == "" || !f.snapshot.Journal.Of(t.ID).Known {
		return t, missing(fmt.Sprintf("The feature %s has no task %q.", f.Feature, t.Name))
	}
	return t, nil
}

// Idle reports whether an unfinished task can be retried or skipped, and has no card that offers that already.
func (t task) Idle() bool {
	return t.Row.State != string(workflows.TaskRunning) && !slices.ContainsFunc(t.Calls(t.ID), func(c view.Call) bool { return c.Command == client.Retry })
}

// Tried reports whether there is anything to retry.
func (t task) Tried() bool {
	return t.Row.State != string(workflows.TaskPending) || t.snapshot.Journal.Of(t.ID).Launch != nil
}

type taskView struct {
	task
	Diff diffView
	// Source says what the diff is of.
	Source string
}

// taskChanges shows a task with its commit, its edits so far, or its saved work.
func taskChanges(r *http.Request) featureScreen {
	diffs, steps := newDiffReader(r), taskSteps(r)
	var compared client.Comparison
	return func(ctx context.Context, f *feature) (drawing, error) {
		t, err := f.task(r)
		if err != nil {
			return drawing{}, err
		}
		if t.Row == nil {
			f.Tab = "steps"
			return steps(ctx, f)
		}
		if t.Row.Commit == "" || compared.To != t.Row.Commit { // finding a commit reads the whole branch
			compared, err = f.client.CompareBranch(ctx)
			if err == nil {
				compared, err = f.client.CompareTask(ctx, t.ID, compared)
			}
		}
		v := taskView{task: t}
		switch {
		case errors.Is(err, client.ErrNoWork):
			v.Diff.Empty = "It has no commit and no saved work. Its edits show here as its agent makes them."
			if t.Row.Finished {
				v.Diff.Empty = "It has no commit on this branch."
			}
		case err != nil:
			compared, v.Diff.Empty = client.Comparison{}, view.Clean(err.Error())
		default:
			v.Diff = diffs.read(ctx, f.client, compared, t.Row.Flags)
			v.Source = source(compared)
		}
		return draw(f.site, "task", f.title(t.Name), v)
	}
}

func source(c client.Comparison) string {
	switch {
	case c.Worktree != nil:
		return "its edits so far, in " + view.Line(c.Worktree.Dir())
	case c.SavedWork != "":
		return "its saved work, which is not on the branch"
	}
	return "commit " + evidence.Short(c.To)
}

type promptView struct {
	task
	Prompt  client.Prompt
	Missing string
}

func taskPrompt(r *http.Request) featureScreen {
	var v promptView
	records := -1
	return func(ctx context.Context, f *feature) (_ drawing, err error) {
		v.task, err = f.task(r)
		if err != nil {
			return drawing{}, err
		}
		if now := len(f.snapshot.Journal.Feature().Records); now != records || v.Missing != "" {
			v.Prompt, err = f.client.Prompt(ctx, v.ID)
			v.Prompt.Text, v.Missing, records = view.Clean(v.Prompt.Text), "", now
			if err != nil {
				v.Missing = view.Clean(err.Error())
			}
		}
		return draw(f.site, "prompt", f.title(v.Name), v)
	}
}
