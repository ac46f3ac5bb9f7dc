// Package workspace opens a feature for one step of work: its spec, environment, records and live plan, with the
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
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Manager hands out workspaces, and keeps what is costly to read again for each step.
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
	// turns has, by repository, what lets a check run alone.
	turns map[string]*semaphore.Weighted
}

// cache is what the workspaces of one feature share.
type cache struct {
	journal *store.Journal
	events  *store.Events
	lookup  git.Lookup

	mu       sync.Mutex
	spec     *store.Spec
	common   string
	specFile fs.FileInfo
	live     *Plan
	// refs are the user's, as git last listed them, and refsStamp is a digest of their files at that time.
	refs      map[string]string
	refsStamp string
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

	home  home.Home
	cache *cache
	turns *semaphore.Weighted
	heard func(*Feature, store.Event)
}

// Open reads a feature for one step.
func (m *Manager) Open(ref store.Ref) (*Feature, error) {
	if !filepath.IsLocal(ref.Key) || !filepath.IsLocal(ref.Name) {
		return nil, fmt.Errorf("%q in %q names no feature", ref.Name, ref.Key)
	}
	folder := store.At(m.Home, ref)
	shared, err := m.cache(folder)
	if err != nil {
		return nil, err
	}
	env, err := m.EnvOf(folder)
	if err != nil {
		return nil, err
	}
	spec, err := shared.readSpec(folder)
	if err != nil {
		return nil, err
	}
	f := &Feature{turns: m.turnsOf(ref.Key), Folder: folder, Journal: shared.journal, Jobs: m.Jobs, home: m.Home, cache: shared, heard: m.Heard}
	f.Use(spec, env)
	return f, nil
}

// Use has the step work from this spec and environment.
func (f *Feature) Use(spec *store.Spec, env []string) {
	f.Spec, f.Env, f.Secrets = spec, agent.CleanEnv(env), secret.Values(env)
	// The shell that the environment came from may have taken its temp folder with it.
	f.Env = slices.DeleteFunc(f.Env, func(entry string) bool {
		dir, isTemp := strings.CutPrefix(entry, "TMPDIR=")
		return isTemp && !disk.Exists(dir)
	})
	if spec != nil {
		f.Secrets = append(f.Secrets, copiedSecrets(spec)...)
		f.Repo = git.Repo{Dir: spec.Repo, Env: slices.Concat(f.Env, spec.Identity, spec.Author), Lookup: &f.cache.lookup}
	}
}

func (m *Manager) turnsOf(repository string) *semaphore.Weighted {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.turns == nil {
		m.turns = map[string]*semaphore.Weighted{}
	}
	m.turns[repository] = cmp.Or(m.turns[repository], semaphore.NewWeighted(allTurns))
	return m.turns[repository]
}

func (m *Manager) cache(folder store.Folder) (*cache, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if shared := m.caches[folder.Dir]; shared != nil {
		return shared, shared.journal.Refresh()
	}
	journal, err := folder.Journal()
	if err != nil {
		return nil, err
	}
	if m.caches == nil {
		m.caches = map[string]*cache{}
	}
	m.caches[folder.Dir] = &cache{journal: journal, events: folder.Events()}
	return m.caches[folder.Dir], nil
}

// Forget frees the memory that a feature which has ended holds.
func (m *Manager) Forget(ref store.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir := store.At(m.Home, ref).Dir
	if shared := m.caches[dir]; shared != nil {
		shared.lookup.Close()
	}
	delete(m.caches, dir)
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
func (f *Feature) Mask(text string) string { return secret.Mask(text, f.Secrets) }

// Brief makes text fit for history: one short line with no secrets.
func (f *Feature) Brief(text string) string { return textutil.Line(f.Mask(text), 300) }

// Key returns an id for records and events that is the same on every retry of a step.
func (f *Feature) Key(parts ...string) string {
	return filepath.Join(append([]string{f.Instance}, parts...)...)
}

// Header returns that of a record of a task, with the id that Key makes.
func (f *Feature) Header(task string, key ...string) store.Header {
	return store.Header{ID: f.Key(key...), Task: task}
}

// Record masks the secrets in records, and appends them to the journal.
func (f *Feature) Record(records ...store.Record) error {
	var err error
	for _, record := range records {
		switch r := record.(type) {
		case *store.Launched, *store.Returned:
			err = cmp.Or(err, f.watchPlan())
		case *store.Checked:
			r.Results = slices.Clone(r.Results)
			for i := range r.Results {
				r.Results[i].Check.Run = f.Mask(r.Results[i].Check.Run)
			}
		case *store.Failed:
			r.Reason, r.Excerpt = f.Mask(textutil.Clean(r.Reason)), f.Mask(textutil.Clean(r.Excerpt))
		case *store.Blocked:
			r.Reason = f.Mask(r.Reason)
		case *store.ExtraTask:
			r.Title, r.Body = f.Mask(r.Title), f.Mask(r.Body)
		case *store.Note:
			r.Text, r.Question = f.Mask(r.Text), f.Mask(r.Question)
		case *store.Asked:
			r.Message, r.Reply = f.Mask(r.Message), f.Mask(r.Reply)
		case *store.Delivered:
			r.PullRequest = f.Mask(r.PullRequest)
		}
	}
	if err != nil {
		return err
	}
	return f.Journal.Append(records...)
}

// Emit appends to the event log.
func (f *Feature) Emit(events ...store.Event) error {
	for i := range events {
		events[i].Text = f.Mask(events[i].Text)
	}
	return f.cache.events.Append(events...)
}

// Tell emits one event. The log is a display, so a step goes on without it.
func (f *Feature) Tell(id, kind, task, text string) {
	event := store.Event{ID: id, Type: kind, Task: task, Text: text}
	_ = f.Emit(event)
	if f.heard != nil {
		f.heard(f, event)
	}
}

// Tree acquires one of the feature's worktrees.
func (f *Feature) Tree(ctx context.Context, name string) (*worktree.Tree, error) {
	if !disk.Exists(f.Spec.Repo) {
		return nil, &Halt{Cause: HaltCheckout, Text: f.Spec.Repo + " is gone. If it has moved, `pawl run` goes on from its new " +
			"place; if not, `pawl clean --all` ends the feature"}
	}
	tree, err := worktree.Acquire(ctx, f.Repo, f.Folder, name)
	if err != nil {
		return nil, err
	}
	tree.Confined = f.Spec.Settings.Sandbox.On()
	if run, err := os.Stat(f.SpecFile()); err == nil {
		tree.Run = run.ModTime().UnixNano()
	}
	if !tree.Exists() && worktree.Present(tree.Dir()) {
		err = tree.Refind(f.Common(ctx))
	}
	if err == nil && tree.Exists() && tree.ReadIn != tree.Run {
		err = tree.ReadSettings(ctx)
	}
	if err != nil {
		tree.Release()
		return nil, err
	}
	return tree, nil
}

// MayAct returns a Halt if the feature may not start a job or move its branch now.
func (f *Feature) MayAct(ctx context.Context) error {
	if f.Stopped() {
		return &Halt{Cause: HaltStopped, Text: "paused"}
	}
	if holder, found := store.HolderOf(f.Common(ctx), f.Name); found && holder.Home != disk.Real(f.home.Dir) {
		return &Halt{Cause: HaltCheckout, Text: "the feature was taken over with the PAWL_HOME " + holder.Home +
			". `pawl cancel` ends it here; once it is idle there, `pawl run` takes it back"}
	}
	return nil
}

// Common returns the git directory that the repository's worktrees share, or "" if git cannot say.
func (f *Feature) Common(ctx context.Context) string {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	if f.cache.common == "" || !disk.Exists(f.cache.common) {
		location, _ := f.Repo.Locate(ctx)
		f.cache.common = location.Common
	}
	return f.cache.common
}

// Head returns the tip of the feature's branch. Should that have been deleted, it puts it back.
func (f *Feature) Head(ctx context.Context) (string, error) {
	head, err := f.Repo.Point(ctx, f.BranchRef())
	if err != nil || head != "" {
		return head, err
	}
	head = f.Spec.Base
	if landed := store.Last(f.Journal.StillLanded()); landed != nil {
		head = landed.Commit
	}
	if tip, _ := f.Repo.Point(ctx, f.TipRef()); tip != "" {
		head = tip
	}
	f.Tell(f.Key("restored", head), "warning", "",
		fmt.Sprintf("%s was deleted, and is restored at %.10s", f.Branch(), head))
	return head, f.Repo.Do(ctx, "update-ref", f.BranchRef(), head, "")
}

// Halt is a condition that no agent can fix, and for which the feature waits for a person.
type Halt struct {
	Cause string
	Text  string
}

// The causes of a Halt.
const (
	HaltSetup    = "setup"
	HaltCheckout = "checkout"
	HaltHook     = "hook"
	HaltSandbox  = "sandbox"
	HaltStopped  = "stopped"
)

func (h *Halt) Error() string { return h.Text }
