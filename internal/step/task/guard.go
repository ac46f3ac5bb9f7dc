package task

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/proof"
	"github.com/pawl/pawl/internal/secret"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// guard knows which files a task may not change.
type guard struct {
	task   plan.Task
	checks []check.Check
	// scripts are what the checks run; settings are pawl's own files and those of `protect`.
	scripts, settings []string
	proves            bool
}

func guardFor(f *workspace.Feature, task plan.Task) guard {
	checks := asRunIn(".", f, slices.Concat(f.Checks().All(), f.TaskChecks(task.ID)))
	if extra := f.Journal.Of(task.ID).Extra; extra != nil && !extra.InOwnersWords() {
		task.Body = "" // a check's output names the check's script, which is no leave to change it
	}
	return guard{task: task, checks: checks, scripts: check.Scripts(checks), proves: f.Spec.Settings.Proves(),
		settings: append([]string{"pawl.yaml", "pawl.yml", ".pawl/"}, f.Spec.Settings.Protect...)}
}

// asRunIn spells the checkout's path in checks as dir, since they run in a worktree.
func asRunIn(dir string, f *workspace.Feature, checks []check.Check) []check.Check {
	checkout := regexp.MustCompile(regexp.QuoteMeta(strings.ToValidUTF8(f.Spec.Repo, "")) + `($|[/\s"';&|)])`)
	checks = slices.Clone(checks)
	for i, c := range checks {
		checks[i].Run = checkout.ReplaceAllString(c.Run, strings.ReplaceAll(dir, "$", "$$")+"$1")
	}
	return checks
}

func (g guard) patterns() []string {
	return slices.DeleteFunc(slices.Concat(g.scripts, g.settings), func(path string) bool { return workspace.Names(g.task, path) })
}

// forbids returns why the task may not make this change, or "".
func (g guard) forbids(ctx context.Context, tree *worktree.Tree, change git.Change) string {
	path := change.Path
	switch {
	case slices.Contains(g.scripts, path) && !workspace.Names(g.task, path) && (!change.Untracked || !workspace.Mentions(g.task, path)):
		return path + " is run by a check"
	case glob.MatchAny(g.settings, path) && !workspace.Mentions(g.task, path):
		return path + " is protected"
	case !change.Untracked && !workspace.Mentions(g.task, path) &&
		glob.MatchAny([]string{cmp.Or(tree.OwnHooks(), ".husky"), ".husky"}, path),
		!change.Untracked && !workspace.Mentions(g.task, path) && (path == ".pre-commit-config.yaml" || path == "lefthook.yml") &&
			(tree.HasHook("pre-commit", "commit-msg", "pre-push") || hookManager.MatchString(workspace.Commands(g.checks))):
		return path + " is a git hook"
	case change.Untracked && !workspace.Names(g.task, path) && shadowsMakefile(tree, path):
		return path + " would be read in place of the Makefile"
	case check.Guarded(path) && !change.Untracked && !workspace.Names(g.task, path):
		return g.weakened(ctx, tree, path, g.proves)
	}
	return ""
}

var hookManager = regexp.MustCompile(`pre-commit|prek|lefthook|make`)

// runsTests matches the checks whose scripts proof can vouch for, by counting their tests and planting one that fails.
var runsTests = regexp.MustCompile(`\btests?\b`)

// weakened says what a check has lost by a change to a Makefile or a package.json.
func (g guard) weakened(ctx context.Context, tree *worktree.Tree, path string, leaveToProof bool) string {
	var before bytes.Buffer
	after, _ := tree.Read(path)
	if tree.Git.Stream(ctx, &before, "cat-file", "--filters", tree.Base+":"+path) != nil {
		return ""
	}
	why := check.Weakened(g.checks, path, before.Bytes(), after)
	if why == "" || !leaveToProof {
		return why
	}
	if files, _ := tree.Git.Paths(ctx, "ls-files", "-z"); !slices.ContainsFunc(files, proof.IsCase) {
		return why
	}
	others := slices.DeleteFunc(slices.Clone(g.checks), func(c check.Check) bool { return runsTests.MatchString(c.Run) })
	return check.Weakened(others, path, before.Bytes(), after)
}

func shadowsMakefile(tree *worktree.Tree, path string) bool {
	if name := filepath.Base(path); name != "GNUmakefile" && name != "makefile" {
		return false
	}
	entries, _ := os.ReadDir(filepath.Join(tree.Dir(), filepath.Dir(path))) // by exact name, whatever the file system
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == "Makefile" })
}

// Reservation is the files that another task holds.
type Reservation struct {
	Holder string   `json:"holder"`
	Files  []string `json:"files"`
}

// refusals returns a reason for each thing that stops the task's commit, and the changes that it may not make.
// A person may change any file.
func refusals(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal, changes []git.Change,
) ([]string, []git.Change) {
	var reasons []string
	var refused []git.Change
	g, scan := guardFor(f, f.Task(in.Task)), f.NewScanner(tree, secret.Removed)
	left := markersFor(ctx, f, tree, in.Task)
	for _, change := range changes {
		why := ""
		if in.Team > 0 {
			why = g.forbids(ctx, tree, change)
		}
		for _, other := range in.Reserved {
			if why == "" && in.Team > 0 && glob.MatchAny(other.Files, change.Path) {
				why = change.Path + " is reserved by " + other.Holder
			}
		}
		if why != "" {
			reasons, refused = append(reasons, why+", so that edit was taken back"), append(refused, change)
		} else if why := misplaced(f, g.task, tree, change); why != "" && in.Team > 0 {
			reasons = append(reasons, why)
		} else if why := unfit(ctx, tree, scan, change, left); why != "" {
			reasons = append(reasons, why)
		}
	}
	return reasons, refused
}

// unfit returns why a changed file cannot be committed as it is, or "".
func unfit(ctx context.Context, tree *worktree.Tree, scan *workspace.Scanner, change git.Change, left markers) string {
	if why := tree.Odd(change.Path); why != "" {
		return change.Path + " " + why
	}
	if change.InSubmodule {
		return "files inside the submodule " + change.Path + " were edited, which no commit here can hold"
	}
	if strings.HasSuffix(change.Path, "/") {
		return change.Path + " is a git repository of its own; remove its .git so that its files can be committed"
	}
	if line := left.leftIn(ctx, change.Path); line != "" {
		return change.Path + " still has conflict markers, such as the line `" + textutil.Line(line, 60) + "`"
	}
	switch found := scan.Added(ctx, change); {
	case slices.Contains(found, secret.Removed):
		return change.Path + " has " + secret.Removed + " where a secret was; read the environment variable in its place"
	case len(found) > 0:
		return change.Path + " holds the value of a secret environment variable, plain or encoded; read the variable " +
			"in its place"
	}
	return ""
}
