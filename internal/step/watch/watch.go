// Package watch looks at a feature's pull request: it briefs a task for what is new there, and replies to what has been done.
package watch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/forge"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Looked is one look, and when to take the next.
type Looked struct {
	flow.Sighting
	// WorkflowID is the feature's, or empty once there is nothing more to watch.
	WorkflowID string        `json:"workflow_id,omitempty"`
	Poll       time.Duration `json:"poll,omitempty"`
	// Until is when a rate limit ends.
	Until time.Time `json:"until,omitzero"`
}

// mostExtras is how many tasks one look brings. The next look has the rest.
const mostExtras = 10

// PullRequest returns the address of the one that is to be watched, or "".
func PullRequest(f *workspace.Feature) string {
	for _, delivered := range slices.Backward(f.Journal.Feature().Deliveries) {
		if delivered.PullRequest != "" && f.Spec.Settings.Watches() {
			return delivered.PullRequest
		}
	}
	return ""
}

// Look looks at the pull request once. What goes wrong with the forge is part of the result, since the next look may do better.
func Look(ctx context.Context, f *workspace.Feature, host forge.Forge, url string) Looked {
	w := watcher{f: f, host: host, url: url}
	seen, err := w.look(ctx)
	looked := Looked{Sighting: seen, Poll: f.Spec.Settings.Timeouts.Poll}
	if limited, is := errors.AsType[forge.Limited](err); is {
		looked.Until = limited.Until
	} else if err != nil {
		looked.Sighting = flow.Sighting{PR: flow.PullRequestStatus{URL: url}, Error: f.Brief(err.Error())}
	}
	return looked
}

type watcher struct {
	f    *workspace.Feature
	host forge.Forge
	url  string
}

func (w watcher) look(ctx context.Context) (flow.Sighting, error) {
	pr, err := w.host.Look(ctx, w.url)
	if err != nil {
		return flow.Sighting{}, err
	}
	if err := w.aim(ctx, &pr); err != nil {
		return flow.Sighting{}, err
	}
	seen := flow.Sighting{Head: pr.Head, Astray: w.f.Astray(w.url),
		PR: flow.PullRequestStatus{URL: w.url, Number: pr.Number, State: pr.State, Checks: pr.Checks, Base: pr.Base}}
	head, err := w.f.Head(ctx)
	if err == nil && pr.State == forge.Merged {
		seen.Left, err = w.leftOut(ctx, pr, head)
	}
	if err != nil || pr.State != forge.Open {
		return seen, err
	}
	seen.Sync, err = w.lacks(ctx, pr, head)
	if err != nil {
		return seen, err
	}
	seen.Extras, err = w.news(ctx, pr, head)
	if err != nil {
		return seen, err
	}
	return seen, w.reply(ctx, pr)
}

// aim fails a look only where the next may do better. A refusal must not keep the news from the feature.
func (w watcher) aim(ctx context.Context, pr *forge.PullRequest) error {
	err := w.f.Aim(ctx, w.host, w.url, pr)
	if err == nil || errors.As(err, &forge.Limited{}) || errors.As(err, &forge.Unreachable{}) || pr.State != forge.Open {
		return err
	}
	w.f.Tell("retargeted/"+w.url+"/"+pr.Base+"/failed", "warning", "",
		"the pull request still goes into "+pr.Base+", and pawl keeps trying: "+w.f.Brief(err.Error()))
	return nil
}

// leftOut lists the tasks that landed too late for a merged pull request.
func (w watcher) leftOut(ctx context.Context, pr forge.PullRequest, head string) (tasks []string, err error) {
	f, merged := w.f, pr.Head
	if ours, _ := f.Repo.Contains(ctx, head, merged); !ours { // others have built on what was pushed last
		merged = store.Last(f.Journal.Feature().Deliveries).Commit
	}
	late, err := f.Repo.Run(ctx, "rev-list", head, "^"+merged, "--")
	for _, landed := range f.Journal.StillLanded() {
		if !landed.Noop && strings.Contains(late, landed.Commit) {
			tasks = append(tasks, landed.Task)
		}
	}
	return tasks, err
}

// lacks returns what has to be brought into the branch, if anything.
func (w watcher) lacks(ctx context.Context, pr forge.PullRequest, head string) (target flow.Target, err error) {
	f := w.f
	switch has, _ := f.Repo.Contains(ctx, head, pr.Head); { // git may not have the commit yet
	case !has:
		target = flow.Target{Name: f.Spec.Settings.Remote + "/" + f.Branch(), Own: true}
		if target.Commit, _ = f.Repo.Resolve(ctx, pr.Head); target.Commit == "" {
			target.Commit, err = f.Fetch(ctx, f.Spec.Settings.Remote, f.Branch(), "head")
		}
	case pr.Conflicts && pr.Head == head:
		target.Name = pr.Base
		target.Commit, err = f.Fetch(ctx, pr.BaseRemote, pr.Base, "base")
	}
	return target, err
}

// news briefs a task for a red run of the branch's tip, and for each thread, unless it has had one.
func (w watcher) news(ctx context.Context, pr forge.PullRequest, head string) (extras []flow.Extra, err error) {
	handled := map[string]bool{}
	for _, extra := range w.f.Journal.Feature().Extras {
		handled[extra.Brief] = true
	}
	add := func(extra flow.Extra, write func(*store.Brief) error) error {
		if handled[extra.Brief] || len(extras) == mostExtras {
			return nil
		}
		extra.Title = textutil.Line(w.f.Mask(extra.Title), 100)
		if store.Find[*store.Brief](w.f.Journal, extra.Brief) == nil {
			brief := &store.Brief{Header: store.Header{ID: extra.Brief}}
			if err := write(brief); err != nil {
				return err
			}
			brief.Text = w.f.Mask(textutil.Clean(brief.Text))
			if err := w.f.Record(brief); err != nil {
				return err
			}
		}
		extras = append(extras, extra)
		return nil
	}
	if pr.Checks == forge.Red && pr.Head == head {
		err = add(flow.Extra{Source: flow.FromCI, Title: "Make CI pass", Brief: "ci/" + textutil.Digest(w.url, pr.Head)}, func(brief *store.Brief) (err error) {
			brief.Text, err = w.redText(ctx, pr)
			return err
		})
	}
	for _, thread := range pr.Threads {
		extra := flow.Extra{Source: flow.FromComment, Title: threadTitle(thread), Brief: "comment/" + textutil.Digest(w.url, thread.Last)}
		err = errors.Join(err, add(extra, func(brief *store.Brief) error {
			brief.Text, brief.About = threadText(thread), store.About{Thread: &thread, URL: w.url}
			if thread.Path != "" {
				brief.Files = []string{thread.Path}
			}
			return nil
		}))
	}
	return extras, err
}

// reply answers each comment whose task has a commit in the pull request.
func (w watcher) reply(ctx context.Context, pr forge.PullRequest) error {
	f := w.f
	for _, extra := range f.Journal.Feature().Extras {
		h, id := f.Journal.Of(extra.Task), extra.Brief+"/replied"
		if extra.Thread == nil || extra.URL != w.url || h.Status != store.StatusLanded || store.Find[*store.Replied](f.Journal, id) != nil {
			continue
		}
		if there, _ := f.Repo.Contains(ctx, pr.Head, h.Landed.Commit); !there {
			continue
		}
		text := "Addressed in " + h.Landed.Commit + "."
		if h.Landed.Noop {
			text = "Nothing was changed."
		}
		if told := h.Told(1500); told != "" { // in a fence, an agent's words mention nobody
			text += " The agent says:\n\n" + prompt.Fence(told)
		}
		err := w.host.Reply(ctx, w.url, *extra.Thread, f.Mask(text))
		if _, limited := errors.AsType[forge.Limited](err); limited {
			return err
		} else if err != nil { // it must not keep the news from the feature
			f.Tell(id+"/failed", "warning", extra.Task, "the reply was not posted, and pawl keeps trying: "+f.Brief(err.Error()))
			continue
		}
		fault.Point("replied")
		if err := f.Record(&store.Replied{Header: store.Header{ID: id}}); err != nil {
			return err
		}
		f.Tell(id, "pr.replied", extra.Task, strings.SplitN(text, " The agent", 2)[0])
	}
	return nil
}
