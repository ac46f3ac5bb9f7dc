package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
)

// Plan is the plan as the user has it now.
type Plan struct {
	*plan.Plan
	Files store.PlanFiles
	// OnDisk is false where the user's copy is gone, broken or another plan, so that this is the last good one.
	OnDisk bool
	// Changed says that tasks were added, removed or moved since the spec was made.
	Changed bool
	spec    *store.Spec
}

// Plan reads the user's plan again if it has been edited.
func (f *Feature) Plan() *Plan {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	last := f.cache.live
	if last == nil || last.spec != f.Spec {
		last = &Plan{Plan: f.Spec.Plan, Files: f.Spec.PlanFiles(f.Spec.Plan), OnDisk: true, spec: f.Spec}
		f.cache.live = last
	}
	if last.Tracker != "" || unchanged(last.Sources) {
		return last
	}
	p, err := f.Spec.LoadPlan(last.Paths, f.Spec.Repo, nil)
	if err != nil || plan.Identify(p, f.Spec.Known) == 0 {
		stale := *last
		stale.OnDisk = false
		return &stale
	}
	f.cache.live = &Plan{
		Plan:    p,
		Files:   f.Spec.PlanFiles(p),
		OnDisk:  true,
		Changed: shape(p) != shape(f.Spec.Plan),
		spec:    f.Spec,
	}
	return f.cache.live
}

func unchanged(sources []plan.File) bool {
	return !slices.ContainsFunc(sources, func(source plan.File) bool {
		data, err := os.ReadFile(source.Path)
		return err != nil || !bytes.Equal(data, source.Data)
	})
}

func shape(p *plan.Plan) string {
	var parts []string
	for _, task := range p.Tasks {
		parts = append(append(parts, task.ID, strconv.Itoa(task.Phase), strconv.Itoa(task.Stage),
			strconv.FormatBool(task.Explicit)), task.DependsOn...)
	}
	return textutil.Digest(parts...)
}

// Task returns a task with its text as it is now, and its checks as they were fixed.
func (f *Feature) Task(id string) plan.Task {
	fixed, known := f.Journal.Task(f.Spec.Plan, id)
	task, ok := f.Plan().Task(id)
	if !ok || !known {
		return fixed
	}
	live := *task
	live.Checks, live.Phase = fixed.Checks, fixed.Phase
	return live
}

// States overrule the journal on where tasks stand, by task id.
type States = map[string]plan.State

// render returns the plan's files with progress written in: those for the branch, by their path in the repository,
// and those to write where they lie.
func (f *Feature) render(ctx context.Context, p *Plan, progress plan.Progress) (branch, inPlace []plan.File, err error) {
	files, err := plan.Render(p.Plan, progress)
	for i, file := range files {
		path, onBranch := f.Spec.InRepo(file.Path)
		onBranch = onBranch && f.Spec.Tracked
		if onBranch && i >= len(p.Sources) {
			ignored, err := f.Repo.Ignored(ctx, path)
			if err != nil {
				return nil, nil, err
			}
			onBranch = !ignored
		}
		switch {
		case p.Tracker != "" && i < len(p.Sources): // an export, which its tracker writes
		case onBranch:
			branch = append(branch, plan.File{Path: path, Data: file.Data, Missing: file.Missing})
		default:
			inPlace = append(inPlace, file)
		}
	}
	return branch, inPlace, err
}

// WriteInPlace brings an untracked plan, or a tracker, up to date. The plan is a display, so a failure is a warning
// and the next call makes up for it.
func (f *Feature) WriteInPlace(ctx context.Context, states States) {
	f.cache.inPlace.Lock()
	defer f.cache.inPlace.Unlock()
	err := errors.Join(f.writeInPlace(ctx, states), f.writeKhuymHandoff())
	if err != nil {
		f.Tell(f.Key("plan", textutil.Digest(err.Error())), "warning", "",
			"Progress was not written to the plan: "+err.Error())
	}
}

func (f *Feature) writeInPlace(ctx context.Context, states States) error {
	for range 5 {
		p := f.Plan()
		if p.Tracker != "" {
			return plan.Track(ctx, p.Plan, f.Journal.Progress(f.Name, f.Spec, p.Plan, states), f.Env)
		}
		if f.Spec.Tracked && len(p.Files) == 1 && p.Format != "thoughts" {
			return nil // no file but the tracked one
		}
		if !p.OnDisk {
			return errors.New(p.Paths[0] + " is gone, or no longer reads as this feature's plan")
		}
		_, files, err := f.render(ctx, p, f.Journal.Progress(f.Name, f.Spec, p.Plan, states))
		if err != nil {
			return err
		}
		if unchanged(p.Sources) { // else a person saved it just now
			return replace(files)
		}
	}
	return errors.New("it kept changing")
}

func replace(files []plan.File) error {
	for _, file := range files {
		if file.Missing {
			if err := os.Remove(file.Path); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			continue
		}
		if unchanged([]plan.File{file}) {
			continue
		}
		path := disk.Real(file.Path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := renameio.WriteFile(path, file.Data, 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	return nil
}

var checkbox = regexp.MustCompile(`\[.?\]`)

// TaskDigest is the same for as long as a task asks for the same, whatever is ticked in it.
func TaskDigest(task plan.Task) string {
	parts := append([]string{task.Title, task.Body}, task.Files...)
	for _, criterion := range task.Criteria {
		parts = append(parts, criterion.Text)
	}
	return textutil.Digest(strings.Fields(checkbox.ReplaceAllString(strings.Join(parts, " "), ""))...)
}
