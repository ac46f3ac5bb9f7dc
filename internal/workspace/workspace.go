// Package workspace lays out a feature for one step of work: its spec, environment, records and live plan, with the
// actions that several kinds of step share.
package workspace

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
	"sync"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Manager hands out desks, and keeps what is costly to read again for each step.
type Manager struct {
	Home home.Home
	Jobs *job.Runner
	// Env is the service's environment, for features that no pawl command has run.
	Env []string
	// Heard is told of each event that a step emits.
	Heard func(*Feature, store.Event)

	mu     sync.Mutex
	caches map[string]*cache
	// envs has the environments that are no longer on disk, by the feature's folder.
	envs map[string][]string
}

// cache is what the desks of one feature share.
type cache struct {
	journal *store.Journal
	events  *store.Events

	mu       sync.Mutex
	spec     *store.Spec
	common   string
	specFile fs.FileInfo
	live     *Plan
	// plainBlobs has the ids of the plan's files that were made of the user's copy and the marks alone.
	plainBlobs sync.Map
	// inPlace makes the writers of an untracked plan take turns.
	inPlace sync.Mutex
}

// Feature is a feature as it stands when a step begins.
type Feature struct {
	store.Folder
	// Spec is nil until the feature has first opened.
	Spec    *store.Spec
	Journal *store.Journal
	Jobs    *job.Runner
	// Repo runs git in the user's checkout.
	Repo git.Repo
	// Env is the user's environment as their programs get it, and Secrets the values in it that are never stored.
	Env, Secrets []string

	cache *cache
	heard func(*Feature, store.Event)
}

// Feature lays out a feature.
func (o *Manager) Open(ref store.Ref) (*Feature, error) {
	if !filepath.IsLocal(ref.Key) || !filepath.IsLocal(ref.Name) {
		return nil, fmt.Errorf("%q in %q names no feature", ref.Name, ref.Key)
	}
	folder := store.At(o.Home, ref)
	shared, err := o.cache(folder)
	if err != nil {
		return nil, err
	}
	env, err := o.EnvOf(folder)
	if err != nil {
		return nil, err
	}
	spec, err := shared.readSpec(folder)
	if err != nil {
		return nil, err
	}
	d := &Feature{Folder: folder, Journal: shared.journal, Jobs: o.Jobs, cache: shared, heard: o.Heard}
	d.Use(spec, env)
	return d, nil
}

// Use has the desk work from this spec and environment.
func (d *Feature) Use(spec *store.Spec, env []string) {
	d.Spec, d.Env, d.Secrets = spec, agent.CleanEnv(env), secret.Values(env)
	if spec != nil {
		d.Secrets = append(d.Secrets, copiedSecrets(spec)...)
		d.Repo = git.Repo{Dir: spec.Repo, Env: slices.Concat(d.Env, spec.Identity)}
	}
}

func (o *Manager) cache(folder store.Folder) (*cache, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if shared := o.caches[folder.Dir]; shared != nil {
		return shared, shared.journal.Refresh()
	}
	journal, err := folder.Journal()
	if err != nil {
		return nil, err
	}
	if o.caches == nil {
		o.caches = map[string]*cache{}
	}
	o.caches[folder.Dir] = &cache{journal: journal, events: folder.Events()}
	return o.caches[folder.Dir], nil
}

// Forget frees the memory that a feature which has ended holds.
func (o *Manager) Forget(ref store.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.caches, store.At(o.Home, ref).Dir)
}

func (s *cache) readSpec(folder store.Folder) (*store.Spec, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(folder.SpecFile())
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if s.spec == nil || !os.SameFile(info, s.specFile) || !info.ModTime().Equal(s.specFile.ModTime()) {
		spec, _, err := folder.Spec()
		if err != nil {
			return nil, err
		}
		s.spec, s.specFile = spec, info
	}
	return s.spec, nil
}

// Mask hides the user's secrets in text.
func (d *Feature) Mask(text string) string { return secret.Mask(text, d.Secrets) }

// Brief makes text fit for history: one short line with no secrets.
func (d *Feature) Brief(text string) string { return textutil.Line(d.Mask(text), 300) }

// Key returns an id for records and events that is the same on every retry of a step.
func (d *Feature) Key(parts ...string) string {
	return filepath.Join(append([]string{d.Instance}, parts...)...)
}

// Header returns that of a record of a task, with the id that Key makes.
func (d *Feature) Header(task string, key ...string) store.Header {
	return store.Header{ID: d.Key(key...), Task: task}
}

// Record masks the secrets in records, and appends them to the journal.
func (d *Feature) Record(records ...store.Record) error {
	var err error
	for _, record := range records {
		switch r := record.(type) {
		case *store.Launched, *store.Returned:
			err = cmp.Or(err, d.watchPlan())
		case *store.Checked:
			r.Results = slices.Clone(r.Results)
			for i := range r.Results {
				r.Results[i].Check.Run = d.Mask(r.Results[i].Check.Run)
			}
		case *store.Failed:
			r.Reason, r.Excerpt = d.Mask(r.Reason), d.Mask(r.Excerpt)
		case *store.Blocked:
			r.Reason = d.Mask(r.Reason)
		case *store.ExtraTask:
			r.Title, r.Body = d.Mask(r.Title), d.Mask(r.Body)
		case *store.Note:
			r.Text = d.Mask(r.Text)
		case *store.Asked:
			r.Message, r.Reply = d.Mask(r.Message), d.Mask(r.Reply)
		case *store.Delivered:
			r.PullRequest = d.Mask(r.PullRequest)
		}
	}
	if err != nil {
		return err
	}
	return d.Journal.Append(records...)
}

// Emit appends to the event log.
func (d *Feature) Emit(events ...store.Event) error {
	for i := range events {
		events[i].Text = d.Mask(events[i].Text)
	}
	return d.cache.events.Append(events...)
}

// Tell emits one event. The log is a display, so a step goes on without it.
func (d *Feature) Tell(id, kind, task, text string) {
	event := store.Event{ID: id, Type: kind, Task: task, Text: text}
	if _ = d.Emit(event); d.heard != nil {
		d.heard(d, event)
	}
}

// Tree acquires one of the feature's worktrees.
func (d *Feature) Tree(ctx context.Context, name string) (*worktree.Tree, error) {
	return worktree.Acquire(ctx, d.Repo, d.Folder, name)
}

// Common returns the git directory that the repository's worktrees share, or "" if git cannot say.
func (d *Feature) Common(ctx context.Context) string {
	d.cache.mu.Lock()
	defer d.cache.mu.Unlock()
	if d.cache.common == "" {
		location, _ := d.Repo.Locate(ctx)
		d.cache.common = location.Common
	}
	return d.cache.common
}

// Head returns the tip of the feature's branch.
func (d *Feature) Head(ctx context.Context) (string, error) {
	head, err := d.Repo.Resolve(ctx, d.BranchRef())
	if err == nil && head == "" {
		err = fmt.Errorf("the branch %s is gone; restore it, or start over with `pawl run --fresh`", d.Branch())
	}
	return head, err
}

// LiveHead is Head for a feature at work. Should an agent have deleted the branch, it puts it back.
func (d *Feature) LiveHead(ctx context.Context) (string, error) {
	head, err := d.Repo.Resolve(ctx, d.BranchRef())
	if err != nil || head != "" {
		return head, err
	}
	head = d.Spec.Base
	if landed := store.Last(d.Journal.StillLanded()); landed != nil {
		head = landed.Commit
	}
	d.Tell(d.Key("restored", head), "warning", "",
		fmt.Sprintf("%s was deleted, and is restored at %.10s", d.Branch(), head))
	return head, d.Repo.Do(ctx, "update-ref", d.BranchRef(), head, "")
}

// Seat says on whose behalf a job runs.
type Seat struct {
	Role, Task      string
	Iteration, Team int
}

// JobEnv returns the environment of an agent, check or hook in a worktree.
func (d *Feature) JobEnv(seat Seat, tree *worktree.Tree) []string {
	env := check.Isolate(d.Repo.Env, tree.Dir(), d.Spec.Repo)
	// The hooks of the beads tracker need its database, which git ignores. The user's own variable comes later, and wins.
	if found, _ := fs.Glob(os.DirFS(d.Spec.Repo), ".beads/*.db"); len(found) > 0 {
		env = append([]string{"BEADS_DIR=" + filepath.Join(d.Spec.Repo, ".beads")}, env...)
	}
	return append(env, "PWD="+tree.Dir(),
		"PAWL_FEATURE="+d.Name, "PAWL_TASK="+seat.Task, "PAWL_ROLE="+seat.Role,
		"PAWL_ITERATION="+strconv.Itoa(max(seat.Iteration, 1)), "PAWL_TEAM="+strconv.Itoa(max(seat.Team, 1)))
}

// Halt is a condition that no agent can mend, and for which the feature waits for a person.
type Halt struct {
	Cause string
	Text  string
}

// The causes of a Halt.
const (
	HaltSetup    = "setup"
	HaltCheckout = "checkout"
	HaltHook     = "hook"
)

func (h *Halt) Error() string { return h.Text }
