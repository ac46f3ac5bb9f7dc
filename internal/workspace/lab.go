package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/proof"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// lab runs proof's experiments in a worktree that has the new commit.
type lab struct {
	f        *Feature
	tree     *worktree.Tree
	trial    Trial
	from     string
	dir      string
	ancestry []string
	// used says that the worktree has been changed.
	used bool
}

// largestText is the most that proof reads of a file, and mostTexts of how many.
const largestText, mostTexts = 1 << 20, 400

func (l *lab) Files(ctx context.Context) ([]string, error) {
	return l.f.Repo.Paths(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", l.trial.Commit)
}

func (l *lab) Before(ctx context.Context, path string) string { return l.text(ctx, l.from, path) }

// text is empty for a file that is missing or too large.
func (l *lab) text(ctx context.Context, commit, path string) string {
	text := textutil.Bounded{Limit: largestText}
	if l.f.Repo.Stream(ctx, &text, "cat-file", "blob", commit+":"+path) != nil {
		return ""
	}
	return text.String()
}

// changes returns what differs between the commits, but for the plan.
func (l *lab) changes(ctx context.Context) (changes []proof.Change, digest string, err error) {
	records, err := l.f.Repo.Paths(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules", l.from, l.trial.Commit)
	parts, texts := []string{l.from}, 0
	for pair := range slices.Chunk(records, 2) {
		if len(pair) < 2 || l.f.Plan().Files.Has(pair[1]) {
			continue
		}
		c := proof.Change{Path: pair[1], Added: strings.HasSuffix(pair[0], "A"), Deleted: strings.HasSuffix(pair[0], "D")}
		if fields := strings.Fields(pair[0]); c.Added {
			c.Blob = fields[3]
		} else if c.Deleted {
			c.Blob = fields[2]
		}
		if proof.Wants(c.Path) && texts < mostTexts {
			if texts++; !c.Added {
				c.Before = l.Before(ctx, c.Path)
			}
			if !c.Deleted {
				c.After = l.text(ctx, l.trial.Commit, c.Path)
			}
		}
		changes, parts = append(changes, c), append(parts, pair...)
	}
	slices.SortFunc(changes, func(a, b proof.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, textutil.Digest(parts...), cmp.Or(err, ctx.Err())
}

// recentCommits is how far back a check's earlier result is looked for.
const recentCommits = "--max-count=200"

func (l *lab) Earlier(ctx context.Context, c check.Check) (proof.Run, bool) {
	if run, found := l.f.runOf(c, l.from); found || !disk.Exists(filepath.Dir(l.f.runFile(c, l.from))) {
		return run, found
	}
	if l.ancestry == nil {
		list, _ := l.f.Repo.Run(ctx, "rev-list", "--first-parent", recentCommits, l.from, "--") // without it, the check runs again
		l.ancestry = strings.Fields(list)
	}
	for _, commit := range l.ancestry {
		if run, found := l.f.runOf(c, commit); found {
			return run, true
		}
	}
	return proof.Run{}, false
}

func (l *lab) Baseline(ctx context.Context, c check.Check, changed []string) (proof.Run, error) {
	if run, found := l.f.runOf(c, l.from); found && run.Passed {
		return run, nil
	}
	runs, err := l.Try(ctx, proof.Experiment{Name: "before", Old: changed, Checks: []check.Check{c}})
	if err != nil {
		return proof.Run{}, err
	}
	l.f.keepRun(c, l.from, runs[0])
	return runs[0], nil
}

func (l *lab) Try(ctx context.Context, e proof.Experiment) ([]proof.Run, error) {
	dir := filepath.Join(l.dir, e.Name+"-"+textutil.Digest(Commands(e.Checks)))
	l.used = true
	return disk.Once(dir+".json", func() ([]proof.Run, error) {
		l.f.Show(l.tree.Name, l.trial.Actor.Task, "proving: "+l.f.Brief(Commands(e.Checks)))
		if !l.f.Jobs.Busy(dir) {
			if err := l.arrange(ctx, e, dir); err != nil {
				return nil, err
			}
		}
		results, _, err := l.f.runInTurn(ctx, l.tree, l.trial.Actor, turn{alone: e.Alone, more: e.Env, experiment: true},
			check.Request{Dir: dir, Checks: e.Checks, Changed: l.trial.Changed, Checkout: l.f.Spec.Repo, All: true})
		if err != nil {
			return nil, err
		}
		runs := make([]proof.Run, len(results))
		for i := range results {
			runs[i] = l.f.count(l.tree, &results[i])
		}
		return runs, nil
	})
}

// arrange gives the worktree the experiment's files.
func (l *lab) arrange(ctx context.Context, e proof.Experiment, dir string) error {
	if _, err := l.tree.Tidy(ctx, l.trial.Commit); err != nil {
		return err
	}
	if err := errors.Join(l.tree.MarkDirty(), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	if len(e.Old) > 0 {
		if _, err := l.tree.Git.Feed(ctx, strings.Join(e.Old, "\x00"), "restore", "--source", l.from, "--staged", "--worktree",
			"--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
			return err
		}
	}
	var failures []error
	for _, path := range e.Remove {
		failures = append(failures, l.tree.Delete(path))
	}
	for path, text := range e.Write {
		source := filepath.Join(dir, "written")
		failures = append(failures, os.WriteFile(source, []byte(text), 0o644), l.tree.CopyIn(source, path))
	}
	// Python takes its compiled copy for current if a file has the same size, and was written in the same second.
	for _, path := range slices.Concat(e.Old, slices.Collect(maps.Keys(e.Write))) {
		if strings.HasSuffix(path, ".py") {
			_ = l.tree.Delete(filepath.Join(filepath.Dir(path), "__pycache__")) // its folder may be gone
		}
	}
	return errors.Join(failures...)
}

// runFile holds what a check made of a commit, which is the baseline of the next.
func (f *Feature) runFile(c check.Check, commit string) string {
	return filepath.Join(f.AllJobs(), ".runs", textutil.Digest(c.String()), commit+".json")
}

func (f *Feature) runOf(c check.Check, commit string) (proof.Run, bool) {
	run, found, _ := disk.Load[proof.Run](f.runFile(c, commit)) // one that is damaged is run again
	return run, found
}

func (f *Feature) keepRun(c check.Check, commit string, run proof.Run) {
	if path := f.runFile(c, commit); os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		disk.Cache(path, run)
	}
}

// count reads what a check that has just ended said of its tests, and takes their names out of its excerpt again.
func (f *Feature) count(tree *worktree.Tree, result *check.Result) proof.Run {
	run := proof.Run{Passed: result.Passed, Failing: result.Failing, Log: result.Log}
	if exit, _ := job.Result(filepath.Dir(result.Log)); result.Log != "" && exit.Ending != job.TooMuchOutput {
		run.Tally = proof.Count(result.Log, filepath.Join(tree.Dir(), result.Check.Dir), exit.Started.Add(-20*time.Millisecond))
	}
	if !result.Passed && run.Tally.Known() {
		if text, trimmed := proof.Excerpt(result.Log, check.ExcerptBytes); trimmed {
			result.Excerpt = text
		}
	}
	if !result.Passed {
		run.Excerpt = result.Excerpt
	}
	return run
}
