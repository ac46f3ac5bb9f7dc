// Package lifecycle starts, reloads and closes a feature on its host.
package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/packed"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Request asks for a feature to be opened, or for an open one to take in a new run.
type Request struct {
	request.Request
	Parcel     string `json:"parcel,omitempty"`
	WorkflowID string `json:"workflow_id"`
	Instance   string `json:"instance"`
	Round      int    `json:"round"`
	// Reload says that this workflow has opened the feature before.
	Reload bool `json:"reload,omitempty"`
	// Visit says that it is opened, paused, only for a command such as undo.
	Visit bool `json:"visit,omitempty"`
}

// Opened is all that a workflow needs to run a feature, or why it may not.
type Opened struct {
	Refusal string                   `json:"refusal,omitempty"`
	Feature store.Ref                `json:"feature"`
	Repo    string                   `json:"repo"`
	Stock   packed.Value[flow.Stock] `json:"stock"`

	// Indexed says that the search attributes are registered. Restless is for tests; see fault.Restless.
	Indexed  bool `json:"indexed,omitempty"`
	Restless bool `json:"restless,omitempty"`
}

// Running reports whether the workflow that made a claim is still open.
type Running func(ctx context.Context, claim store.Claim) (bool, error)

// refusal is an error that is the user's to fix.
type refusal struct{ error }

// Open claims the feature's name, checks its base, makes its branch, and takes stock of what is done.
func Open(ctx context.Context, workspaces *workspace.Manager, in Request, running Running) (Opened, error) {
	opened, err := open(ctx, workspaces, in, running)
	if refused := (refusal{}); errors.As(err, &refused) {
		return Opened{Refusal: textutil.Cut(refused.Error(), 16_000)}, nil
	}
	return opened, err
}

func open(ctx context.Context, workspaces *workspace.Manager, in Request, running Running) (Opened, error) {
	env, r, err := resolve(ctx, workspaces, in)
	if err == nil && !in.Visit {
		err = r.CanDeliver(ctx, env, in.Reload)
	}
	if err != nil {
		return Opened{}, refusal{err}
	}
	ref := r.Folder.Ref
	ref.Instance = in.Instance
	if in.Reload && (r.Fresh || ref.Name != in.Name) {
		return Opened{}, refusal{errors.New("the feature is open; end it with `pawl cancel` before starting over")}
	}
	f, err := workspaces.Open(ref)
	if err != nil {
		return Opened{}, err
	}
	if err := hold(ctx, workspaces, r, func() error { return claim(ctx, f, r, in, running) }); err != nil {
		return Opened{}, err
	}
	fault.Point("claimed")
	round := strconv.Itoa(in.Round)
	first := f.Spec == nil
	if !in.Reload && !first {
		if !disk.Exists(f.Spec.Repo) { // it has moved
			f.Use(r.Spec, env)
		}
		if err := inherit(ctx, f, r.Fresh); err != nil {
			return Opened{}, err
		}
	}
	f.Use(r.Spec, env)
	if r.Restore {
		if err := f.Repo.Do(ctx, "update-ref", "-m", "pawl: restore", f.BranchRef(), r.Head); err != nil {
			return Opened{}, err
		}
	}
	start, err := disk.Once(f.Folder.Jobs(".open", round)+".json", func() (beginning, error) { return begin(ctx, f, r) })
	if err != nil {
		return Opened{}, err
	}
	f.Spec.Base = start.Base
	if err := baseline(ctx, f, in, start); err != nil {
		if errors.As(err, &refusal{}) && !in.Reload {
			err = errors.Join(err, unclaim(f, first))
		}
		return Opened{}, err
	}
	f.Spec.Checks = withQuickTests(f.Spec.Checks, f.Journal)
	if r.Head == "" {
		if err := makeBranch(ctx, f, start, r.Fresh); err != nil {
			return Opened{}, err
		}
		fault.Point("branch-made")
	} else if err := moveBase(ctx, f); err != nil {
		return Opened{}, err
	}
	if err := f.RecordOwed(r.Owed); err != nil {
		return Opened{}, err
	}
	if err := request.Unpack(workspaces.Home, in.Parcel, f.Folder); err != nil {
		return Opened{}, err
	}
	if err := f.SaveSpec(f.Spec); err != nil {
		return Opened{}, err
	}
	stock, err := reconcile(ctx, f, ".open/"+round)
	stock.Policy, stock.From, stock.Only, stock.SkipBlockers = policy(f, r), r.From, r.Only, r.SkipBlockers
	stock.Sync = r.Sync && !in.Visit
	return Opened{Feature: f.Ref, Repo: f.Spec.Repo, Stock: packed.Of(stock), Restless: fault.Restless()}, err
}

func resolve(ctx context.Context, workspaces *workspace.Manager, in Request) ([]string, *request.Resolved, error) {
	var payload request.Payload
	var err error
	if in.Parcel != "" {
		payload, err = request.Receive(workspaces.Home, in.Parcel)
		if err != nil {
			return nil, nil, err
		}
		in.Flags = payload.Flags.Over(in.Flags)
	}
	if payload.Env != nil {
		r, err := request.Resolve(ctx, workspaces.Home, in.Request, payload.Env)
		return payload.Env, r, err
	}
	// Another client's run goes on in the environment of the latest pawl command, if there was one.
	env := workspaces.Env
	if payload.Into.Name != "" {
		env, err = workspaces.EnvOf(store.At(workspaces.Home, payload.Into))
		if err != nil {
			return nil, nil, err
		}
	}
	r, err := request.Resolve(ctx, workspaces.Home, in.Request, env)
	if err != nil {
		return nil, nil, err
	}
	own, err := workspaces.EnvOf(r.Folder)
	if err != nil || slices.Equal(own, env) {
		return env, r, err
	}
	r, err = request.Resolve(ctx, workspaces.Home, in.Request, own)
	return own, r, err
}

// hold makes this PAWL_HOME the feature's only one, and claims the feature in it. It saves the work of a dead holder.
func hold(ctx context.Context, workspaces *workspace.Manager, r *request.Resolved, claim func() error) error {
	lock, err := disk.Lock(ctx, store.HoldersLock(r.Common))
	if err != nil {
		return err
	}
	defer disk.Unlock(lock)
	dead, err := request.OtherHolder(workspaces.Home, r.Common, r.Folder.Name)
	if err != nil {
		return refusal{err}
	}
	if dead != nil {
		theirs := &workspace.Manager{Home: home.Home{Dir: filepath.Dir(filepath.Dir(filepath.Dir(dead.Dir)))}, Env: workspaces.Env}
		defer theirs.Forget(dead.Ref)
		if f, err := theirs.Open(dead.Ref); err == nil && f.Spec != nil {
			_ = f.SaveWorktrees(ctx, func(_, _ string) bool { return true }) // else it stays there, as the summary has said
		}
	}
	if err := claim(); err != nil {
		return err
	}
	return r.Folder.SaveHolder(workspaces.Home, r.Common)
}

// claim ties the feature to this workflow, unless another one that is still open has it.
func claim(ctx context.Context, f *workspace.Feature, r *request.Resolved, in Request, running Running) error {
	lock, err := disk.Lock(ctx, f.RepoLock())
	if err != nil {
		return err
	}
	defer disk.Unlock(lock)
	earlier, found, err := f.Claim()
	if err != nil {
		return err
	}
	if found && earlier.Ended == "" && earlier.WorkflowID != in.WorkflowID {
		if open, err := running(ctx, earlier); err != nil {
			return err
		} else if open {
			return refusal{fmt.Errorf("the feature %s is already run by the workflow %s; signal that one, or give "+
				"this one another \"name\"", f.Name, earlier.WorkflowID)}
		}
	}
	if found && earlier.Instance != in.Instance {
		if err := disk.Save(f.Folder.Jobs(".claim.json"), earlier); err != nil {
			return err
		}
	}
	if err := f.SaveOwner(in.WorkflowID); err != nil {
		return err
	}
	return f.SaveClaim(store.Claim{Ref: f.Ref, WorkflowID: in.WorkflowID, Repo: r.Spec.Repo, Plans: r.Spec.Plan.Paths,
		Updated: time.Now(), Format: home.Format})
}

// unclaim leaves a feature that was refused as it was before.
func unclaim(f *workspace.Feature, first bool) error {
	earlier, found, err := disk.Load[store.Claim](f.Folder.Jobs(".claim.json"))
	if err != nil || first || !found {
		return errors.Join(err, f.DropClaim())
	}
	return f.SaveClaim(earlier)
}

// reconcile makes the journal agree with the branch, and returns where the feature stands.
func reconcile(ctx context.Context, f *workspace.Feature, key string) (flow.Stock, error) {
	head, err := f.Head(ctx)
	if err != nil {
		return flow.Stock{}, err
	}
	if err := f.Reconcile(ctx, key, head); err != nil {
		return flow.Stock{}, err
	}
	last, _, _ := disk.Load[flow.Status](f.StatusFile()) // it is only a second witness of the spend
	if err := f.Journal.SpentAtLeast(last.Spend); err != nil {
		return flow.Stock{}, err
	}
	return Stock(ctx, f, head), nil
}

// Stock returns where a feature stands by its stored plan and its journal, with the branch at head.
func Stock(ctx context.Context, f *workspace.Feature, head string) flow.Stock {
	stock := flow.Stock{Outline: outline(f), Head: head, Approved: f.Spec.Base, Spend: f.Journal.Spend()}
	for _, closed := range f.Journal.Feature().Closings {
		if kept, _ := f.Repo.Contains(ctx, head, closed.Commit); kept && closed.How != "" {
			stock.Approved = closed.Commit
		}
		stock.Finished = closed.Phase == "" && closed.Commit == head && closed.ChecksDigest == checksDigest(f)
	}
	stock.Researched = f.Journal.Of(store.Research).Return != nil
	if asked := f.Journal.Of(store.Operator).Launch; asked != nil && slices.Contains(f.Jobs.Live(), asked.Job) {
		stock.Operator = asked.Permit
	}
	return stock
}

func checksDigest(f *workspace.Feature) string {
	return textutil.Digest(workspace.Commands(f.Spec.Checks.All()))
}

func policy(f *workspace.Feature, r *request.Resolved) flow.Policy {
	s := f.Spec.Settings
	p := flow.Policy{Teams: min(s.Teams, s.MaxAgents), Caps: flow.Caps{Attempts: s.Attempts, Continuations: s.Continuations},
		BudgetUSD: s.Budget, BudgetGiven: s.BudgetGiven, Gate: cmp.Or(s.Gate, flow.GateNone), Lead: s.Lead, Research: s.Research,
		Watch: s.Watches(), Push: s.Deliver != "branch", Deliver: s.Deliver != "branch" || s.BumpParent, Agents: map[string][]string{},
		Checks: checksDigest(f), Sandbox: flow.SandboxStatus{Level: s.Sandbox.Level, Backend: f.Spec.Sandbox.Name}}
	p.Payment = agent.BillingRoute(r.Agents[store.Implement][0], f.Env, f.Spec.Repo).Payment
	for role, choices := range r.Agents {
		for _, choice := range choices {
			p.Agents[role] = append(p.Agents[role], choice.Name)
		}
	}
	return p
}
