package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/step/draft"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// Draft has a planner write a plan, and passes on each thing that it is seen to do. If ctx ends, the planner is stopped.
func (r Repository) Draft(ctx context.Context, brief draft.Brief, settings config.Settings, each func(activity string)) (out draft.Outcome, err error) {
	c := r.client
	folder := store.At(c.home, store.Ref{Key: r.key, Name: ".draft-" + uuid.NewString()[:8]})
	spec, err := r.draftSpec(ctx, brief, settings)
	if err != nil {
		return out, Invalid(err)
	}
	host, err := c.home.HostID()
	if err := cmp.Or(err, folder.SaveSpec(spec), disk.Save(draft.BriefFile(folder), brief)); err != nil {
		return out, err
	}
	parcel, _, err := c.sendEnv(config.Flags{}, c.env)
	if err != nil {
		return out, err
	}
	options := workflows.StartOptions(folder.WorkflowID(), host)
	options.WorkflowIDConflictPolicy = enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	// The outcome is waited for even after a Ctrl-C, so that the planner has stopped when this returns.
	waiting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go r.watchDraft(waiting, ctx.Done(), folder, each)
	started := false
	out, err = call(waiting, c, func(ctx context.Context, tc sdk.Client) (out draft.Outcome, err error) {
		if !started {
			_, err = tc.ExecuteWorkflow(ctx, options, workflows.DraftType, workflows.DraftInput{Draft: folder.Ref, Parcel: parcel, Attempts: settings.Attempts})
		}
		if started = err == nil; started {
			err = tc.GetWorkflow(ctx, options.ID, "").Get(ctx, &out)
		}
		return out, err
	})
	if disk.Exists(folder.Path("outcome.json")) || !started {
		request.Withdraw(c.home, parcel)
		if out.Kept == "" {
			_ = disk.RemoveAll(folder.Dir) // nothing reads it again
		}
	}
	return out, err
}

func (r Repository) watchDraft(ctx context.Context, interrupted <-chan struct{}, folder store.Folder, each func(string)) {
	var last string
	for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
		select {
		case <-interrupted:
			_, _ = call(ctx, r.client, func(ctx context.Context, tc sdk.Client) (struct{}, error) { // it is tried again
				return struct{}{}, tc.CancelWorkflow(ctx, folder.WorkflowID(), "")
			})
		default:
		}
		if activity, found := folder.LastActivity(store.Planner); found && activity.Text != last && ctx.Err() == nil {
			last = activity.Text
			each(last)
		}
	}
}

// draftSpec finds all that would keep a planner from running, or its plan from being saved.
func (r Repository) draftSpec(ctx context.Context, brief draft.Brief, settings config.Settings) (spec *store.Spec, err error) {
	if _, err := os.Lstat(brief.Output); brief.Output != "" && err == nil {
		return nil, fmt.Errorf("%s exists, and pawl draft overwrites nothing; choose another file with -o", brief.Output)
	} else if brief.Output != "" && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the plan could not be saved: %w", err)
	}
	spec = &store.Spec{Repo: r.Git.Dir, Settings: settings, Plan: &plan.Plan{Paths: []string{r.Git.Dir},
		Phases: []plan.Phase{{}}, Tasks: []plan.Task{{ID: store.Planner}}}}
	spec.Author, _ = r.Git.Identity(ctx)
	if _, err := request.Agents(settings, store.Planner, r.client.env); err != nil {
		return nil, err
	}
	if err := (prompt.Library{Repo: r.Git.Dir}).Validate(nil); err != nil {
		return nil, err
	}
	spec.Base, err = r.Git.Resolve(ctx, cmp.Or(settings.Base, "HEAD"))
	if err == nil && spec.Base == "" && cmp.Or(settings.Base, "HEAD") != "HEAD" {
		err = fmt.Errorf("the base %s names no commit in %s", settings.Base, r.Git.Dir)
	}
	if err != nil {
		return nil, err
	}
	spec.Sandbox, err = sandbox.Choose(ctx, settings.Sandbox, r.client.env)
	return spec, err
}

// OneTask makes a request run a single task. Its plan lies in PAWL_HOME, as JSON, so that no word of the text is markup.
func (r Repository) OneTask(ctx context.Context, req *request.Request, text string) error {
	if strings.TrimSpace(text) == "" {
		return Invalidf("--task is empty; put what is to be done in quotes")
	}
	if err := textutil.CheckSize(text, "the task"); err != nil {
		return Invalid(err)
	}
	first := textutil.FirstLine(text)
	task := story{Title: textutil.Line(first, 72)}
	if task.Title != text {
		task.Description = text
	}
	// The same text is the same feature, which goes on until it is merged. Another never takes over a name that is in use.
	wanted := plan.Slug(cmp.Or(req.Name, plan.NameFor(first)))
	dir := filepath.Join(r.client.home.Repos(), r.key, tasksDir, textutil.Digest(wanted, text))
	path := filepath.Join(dir, "task.json")
	req.Name, req.Flags.Format = wanted, "prd"
	for _, claim := range r.Claims {
		if len(claim.Plans) != 1 || filepath.Dir(claim.Plans[0]) != dir || r.merged(ctx, claim) {
			continue
		}
		req.Name, req.Plans = claim.Name, claim.Plans
		if disk.Exists(claim.Plans[0]) {
			return nil
		}
		return saveTask(claim.Plans[0], task)
	}
	for n := 2; slices.ContainsFunc(r.Claims, func(c store.Claim) bool { return c.Name == req.Name }); n++ {
		req.Name = fmt.Sprintf("%s-%d", wanted, n)
	}
	for n := 2; slices.ContainsFunc(r.Claims, func(c store.Claim) bool { return slices.Contains(c.Plans, path) }); n++ {
		path = filepath.Join(dir, fmt.Sprintf("task-%d.json", n))
	}
	req.Plans = []string{path}
	return saveTask(path, task) // one that a removed feature has left is ticked
}

// merged is false where git cannot say.
func (r Repository) merged(ctx context.Context, claim store.Claim) bool {
	f := r.feature(claim)
	spec, found, _ := f.Folder.Spec()
	if !found {
		return false
	}
	merged, _ := ancestry.Merged(ctx, f.Repo, f.Folder, spec)
	return merged
}

// tasksDir holds the plans that OneTask writes.
const tasksDir = ".tasks"

// IsOneTask reports whether paths are a plan that OneTask wrote for the feature in folder.
func IsOneTask(folder store.Folder, paths []string) bool {
	return len(paths) == 1 && strings.HasSuffix(filepath.Dir(filepath.Dir(paths[0])), filepath.Join(folder.Key, tasksDir))
}

type story struct {
	Title       string `json:"title"`
	Description string `json:"description,omitempty"`
	Passes      bool   `json:"passes"`
}

func saveTask(path string, task story) error {
	data, err := json.Marshal(struct {
		Project string  `json:"project"`
		Stories []story `json:"userStories"`
	}{task.Title, []story{task}})
	return cmp.Or(err, disk.Save(path, json.RawMessage(data)))
}
