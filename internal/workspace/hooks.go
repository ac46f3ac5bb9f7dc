package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// Hook is one call of one of the repository's git hooks.
type Hook struct {
	Actor
	Name string
	Args []string
	// Dir is the folder of its jobs, and Stdin the path of its input, if any.
	Dir, Stdin string
	// Advisory says that its failure stops nothing.
	Advisory bool
}

// HookResult is how a hook ended.
type HookResult struct {
	job.Exit
	// Output is the end of the file Log.
	Log, Output string
}

// hookTries bounds how often a hook that was killed is started again.
const hookTries = 8

// RunHook runs a hook as git would, but in the worktree's scratch repository, which the caller has made. It is a job,
// since a hook can hang, or outlive the service. It returns nil if the hook passed, or if there is none.
func (f *Feature) RunHook(ctx context.Context, tree *worktree.Tree, h Hook) (*HookResult, error) {
	for try := range hookTries {
		dir := filepath.Join(h.Dir, strconv.Itoa(try))
		if !job.Started(dir) {
			if !tree.HasHook(h.Name) {
				return nil, nil
			}
			tree.ClearScratchLocks()
			// post-checkout hooks find the user's checkout through git, and stage nothing.
			if !h.Advisory {
				if err := tree.UseScratch(); err != nil {
					return nil, err
				}
			}
		}
		// The shell runs a script that has no #! line, as git does.
		argv := slices.Concat([]string{"sh", "-c", `exec "$0" "$@"`, filepath.Join(tree.Hooks, h.Name)}, h.Args)
		if slices.Contains(tree.Hooked, h.Name) { // only git knows those in its settings
			argv = slices.Concat([]string{"git", "hook", "run", "--ignore-missing", "--to-stdin=/dev/stdin", h.Name, "--"}, h.Args)
		}
		var needs sandbox.Needs
		if beads := f.beadsFolder(); beads != "" && disk.Real(beads) == filepath.Join(disk.Real(f.Spec.Repo), ".beads") {
			needs = sandbox.Needs{Write: []string{beads}, Keep: []string{filepath.Join(beads, "hooks")}}
		}
		c := f.confineCommand(h.Actor, tree, needs)
		compare := f.watchRepository(ctx, tree, h.Actor, dir)
		exit, err := f.RunJob(ctx, job.Spec{Dir: dir, Argv: argv, Cwd: tree.Dir(), Stdin: h.Stdin, Sandbox: c.Sandbox,
			Env: append(c.Env, "GIT_EDITOR=:", "GIT_LFS_SKIP_PUSH=1")})
		if err == nil {
			err = compare()
		}
		switch {
		case err != nil:
			return nil, err
		case exit.OK():
			return nil, nil
		case !Killed(exit):
			result := &HookResult{Exit: exit, Log: job.Stdout(dir), Output: textutil.Clean(job.Tail(job.Stdout(dir), 8000))}
			if h.Advisory {
				return result, nil
			}
			if err := f.waitFor(c.Sandbox.Explain(result.Output, dir, f.Env), "the "+h.Name+" hook", h.Task, dir); err != nil {
				return nil, err
			}
			if lacksMeans(ctx, tree, result) {
				return nil, &Halt{Cause: HaltHook, Text: "the " + h.Name + " hook needs something that it does not have. The work is " +
					"kept. Install it, or provide it with `setup` or `copy` in pawl.yaml, and `pawl run` goes on. If the work is at " +
					"fault, `pawl retry " + cmp.Or(h.Task, "TASK") + "` starts it again.\n" + textutil.Cut(result.Output, 2000)}
			}
			return result, nil
		}
	}
	return nil, fmt.Errorf("the %s hook was killed each time that it was started", h.Name)
}

// RunJob runs a short job to its end, with all its output in one file. One that could not run is an error.
func (f *Feature) RunJob(ctx context.Context, spec job.Spec) (job.Exit, error) {
	spec.Secrets, spec.Combined, spec.Total = f.Secrets, true, f.Spec.Settings.Timeouts.Check
	running, err := f.Jobs.Start(ctx, spec)
	if err != nil {
		return job.Exit{}, err
	}
	exit, err := running.Wait(ctx)
	switch {
	case err != nil:
	case exit.DiskFull || !exit.OK() && disk.NoSpace(spec.Cwd, spec.Dir):
		err = fmt.Errorf("%s: %w", spec.Dir, syscall.ENOSPC)
	case exit.Ending == job.NotStarted:
		err = errors.New(exit.Error)
	}
	return exit, err
}

// Killed reports whether a job was ended from outside, so that it says nothing of the work.
func Killed(exit job.Exit) bool {
	return exit.Ending == job.Lost || exit.Ending == job.Stopped || exit.Ending == job.Unwatched ||
		exit.Ending == job.Exited && (exit.Signal != 0 || exit.Code == 128+9)
}

// ReadyForHooks sets a worktree up at a commit, with its scratch repository. The jobs of set-up go in dir.
func (f *Feature) ReadyForHooks(ctx context.Context, tree *worktree.Tree, actor Actor, commit, dir string) error {
	if !disk.Exists(dir) { // while set-up runs, the worktree must stay as that job found it
		if err := tree.Reset(ctx, commit); err != nil {
			return err
		}
	}
	if err := f.SetUp(ctx, tree, actor, dir); err != nil {
		return err
	}
	return errors.Join(tree.MarkDirty(), tree.MakeScratch(ctx))
}

// afterCheckout runs the hook that `git worktree add` would have, once.
func (f *Feature) afterCheckout(ctx context.Context, tree *worktree.Tree, actor Actor, dir string) error {
	const name = "post-checkout"
	if tree.Greeted || !tree.HasHook(name) {
		return nil
	}
	head, err := tree.Head(ctx)
	if err != nil {
		return err
	}
	refusal, err := f.RunHook(ctx, tree, Hook{Actor: actor, Name: name, Args: []string{strings.Repeat("0", len(head)), head, "1"},
		Dir: dir, Advisory: true})
	if err != nil {
		return err
	}
	if refusal != nil {
		f.Tell(f.Key(name), "warning", "", "The post-checkout hook failed in a new worktree: "+textutil.Line(refusal.Output, 300))
	}
	tree.Greeted = true
	return errors.Join(tree.Relink(), keepWhatWasMade(ctx, tree), tree.Save())
}

// messageName is the file in which hooks get a commit's message.
const messageName = "COMMIT_EDITMSG"

// MessageFile is its path.
func MessageFile(tree *worktree.Tree) string { return filepath.Join(tree.Scratch(), messageName) }

// HookedMessage returns the message as the hooks left it, or "". It ends in these trailers, which say what is done.
func HookedMessage(tree *worktree.Tree, trailers string) string {
	file := disk.OpenIn(tree.Scratch(), messageName)
	if file == nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<20)) // what cannot be read is left out
	text, trailers := strings.TrimSpace(strings.ReplaceAll(string(data), "\x00", "")), strings.TrimSpace(trailers)
	if strings.Contains(trailersOf(text), trailers) {
		return text + "\n"
	}
	return WithTrailers(ownTrailer.ReplaceAllString(text, ""), trailers)
}

// HasHook reports whether git would run this hook in the checkout.
func (f *Feature) HasHook(ctx context.Context, name string) bool {
	s := f.Repo.Settings(ctx)
	return slices.Contains(s.Hooked, name) || disk.Exists(filepath.Join(s.HooksDir(f.Common(ctx), f.Spec.Repo, f.Spec.Repo), name))
}
