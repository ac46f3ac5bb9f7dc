package request

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/textutil"
)

// checks fixes the feature's checks and set-up: the user's, else detected, and the plan's own.
func (r *resolver) checks(ctx context.Context) error {
	spec, settings := r.Spec, r.Spec.Settings
	root, files, cleanUp, err := r.project(ctx)
	if err != nil {
		return err
	}
	defer cleanUp()
	if !settings.SetupGiven {
		spec.Setup = check.DetectSetup(root, files)
	} else if settings.Setup != "" {
		if err := check.Validate(settings.Setup); err != nil {
			return fmt.Errorf("`setup` cannot be run: %w", err)
		}
		spec.Setup = []check.Step{{Run: settings.Setup, Locks: check.LockFiles(files)}}
	}
	if settings.NoCheck {
		return nil
	}
	set := settings.Checks
	if !settings.ChecksGiven && !settings.AutoCheck {
		set = check.Detect(root, files, spec.Plan.Rows)
		if omitted := check.Omitted(root, files); len(omitted) > 0 {
			r.notice("Not among the detected checks: %s. To run them, set `checks` in pawl.yaml.",
				textutil.Cut(strings.Join(omitted, ", "), 400))
		}
	}
	for _, command := range spec.Plan.Checks {
		set.Task = append(slices.Clip(set.Task), check.Check{Run: command})
	}
	set = set.WithFinal(spec.Plan.FinalChecks)
	spec.Checks = check.Set{
		Task:  spec.Undropped(set.Task),
		Phase: spec.Undropped(set.Phase),
		Final: spec.Undropped(set.Final),
	}

	offered, checked := map[string]bool{}, !spec.Checks.Empty() || settings.AutoCheck
	for _, c := range set.All() {
		offered[c.Run] = true
	}
	for _, task := range spec.Plan.Tasks {
		checked = checked || len(spec.TaskChecks(task)) > 0
		for _, command := range task.Checks {
			offered[command] = true
		}
	}
	if err := spec.Plan.CheckAllowed(r.request.Flags.AllowCheck); err != nil {
		return err
	}
	for _, command := range r.request.Flags.DropCheck {
		if !offered[command] && !slices.Contains(spec.Plan.LeftOut, command) && !settings.AutoCheck {
			return fmt.Errorf("--drop-check %q matches no check; `pawl plan` shows each one as it must be spelt", command)
		}
	}
	for _, command := range slices.Sorted(maps.Keys(offered)) {
		if err := check.Validate(command); err != nil && !slices.Contains(settings.DropCheck, command) {
			return fmt.Errorf("the check `%s` cannot be run: %w", textutil.Line(command, 80), err)
		}
	}
	if !checked {
		dirty := ""
		if slices.ContainsFunc(r.Dirty, manifest) && !r.request.IncludeDirty {
			dirty = "  --include-dirty      lets detection see the uncommitted files too\n"
		}
		if len(spec.Plan.LeftOut) > 0 {
			dirty += "  --allow-check CMD    runs a command of the plan that is left to a person; see `pawl plan`\n"
		}
		return errors.New("no checks were given or found, so nothing could show that a task is done.\n" + dirty +
			"  --check 'make test'  names one (or set `checks` in pawl.yaml)\n" +
			"  --check auto         detects them anew on each commit, for a new project\n" +
			"  --no-check           runs without, and marks every task unchecked")
	}
	return nil
}

// project returns a folder that has the base's manifests, and the base's files.
func (r *resolver) project(ctx context.Context) (root string, files []string, cleanUp func(), err error) {
	root, cleanUp = r.Spec.Repo, func() {}
	if r.Spec.Base != "" {
		files, err = r.repo.Paths(ctx, "ls-tree", "-r", "-z", "--name-only", r.Spec.Base)
		if err != nil {
			return "", nil, nil, err
		}
	}
	dirty := slices.ContainsFunc(r.Dirty, manifest)
	start := r.Spec.Base
	if r.Head == "" && r.request.IncludeDirty {
		files = slices.DeleteFunc(append(files, r.Dirty...), func(file string) bool { return !disk.Exists(root + "/" + file) })
		slices.Sort(files)
		return root, slices.Compact(files), cleanUp, nil
	}
	// Checks that were detected from uncommitted files belong to the commit that took those in.
	if r.Head != "" {
		first, err := r.repo.Log(ctx, "--fixed-strings", "--regexp-ignore-case", "--grep", DirtySubject, r.Spec.Base+".."+r.Head)
		if err != nil {
			return "", nil, nil, err
		}
		if len(first) > 0 {
			start = first[0].SHA
			files, err = r.repo.Paths(ctx, "ls-tree", "-r", "-z", "--name-only", start)
			if err != nil {
				return "", nil, nil, err
			}
		}
	}
	r.Start = start
	if head, err := r.repo.Resolve(ctx, "HEAD"); err != nil || start == "" || head == start && !dirty {
		return root, files, cleanUp, err
	}
	root, err = os.MkdirTemp("", "pawl-base-")
	if err != nil {
		return "", nil, nil, err
	}
	manifests := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !manifest(file) })
	_, err = r.repo.Tree(ctx, start, func(scratch git.Repo) error {
		_, err := scratch.Feed(ctx, strings.Join(manifests, "\x00"), "checkout-index", "-z", "--stdin", "--prefix",
			root+"/")
		return err
	})
	cleanUp = func() { _ = os.RemoveAll(root) }
	if err != nil {
		cleanUp()
	}
	return root, files, cleanUp, err
}

// DirtySubject is the subject of the commit that --include-dirty makes.
const DirtySubject = "Take in the checkout's uncommitted work"

// manifest reports whether detection might read a file.
func manifest(file string) bool {
	name := strings.ToLower(path.Base(file))
	return strings.HasPrefix(name, "requirements") || strings.HasSuffix(name, "makefile") || name == "setup.py" ||
		name == ".gitignore" || strings.Contains(name, "test") && path.Ext(name) == ".py" ||
		slices.Contains(
			[]string{".json", ".toml", ".mod", ".work", ".exs", ".yaml", ".yml", ".cfg", ".ini", ".lock", ".mk"},
			path.Ext(name))
}
