package task

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/proof"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// mostNewFiles is how many a task may add that it does not name. More are a build tree.
const mostNewFiles = 500

// aboutTestData matches a task that asks for files among the tests without naming their folder.
var aboutTestData = regexp.MustCompile(`(?i)\b(test[ -]?(data|cases|files|suite|vectors)|fixtures?|golden|snapshots?|corpus)\b`)

// buildTrees returns why a task's new files are too many, if they are.
func buildTrees(task plan.Task, tree *worktree.Tree, in Proposal, changes []git.Change) []string {
	if len(changes) <= mostNewFiles || in.Team == 0 {
		return nil
	}
	named, counts, total := map[string]bool{".": false}, map[string]int{}, 0
	var isNamed func(dir string) bool
	isNamed = func(dir string) bool {
		if _, known := named[dir]; !known {
			named[dir] = workspace.Mentions(task, dir) || workspace.Mentions(task, dir+"/") || isNamed(path.Dir(dir))
		}
		return named[dir]
	}
	testData := aboutTestData.MatchString(task.Title + "\n" + task.Body)
	gone := map[string]int{}
	for _, change := range changes {
		if !tree.Holds(change.Path) {
			gone[path.Base(change.Path)]++
		}
	}
	for _, change := range changes {
		if name := path.Base(change.Path); change.Untracked && gone[name] > 0 { // it was moved
			gone[name]--
		} else if change.Untracked && !isNamed(path.Dir(change.Path)) && !workspace.Names(task, change.Path) &&
			(!testData || !proof.IsTest(change.Path)) {
			parts := strings.SplitAfterN(path.Dir(change.Path)+"/", "/", 3)
			counts[strings.Join(parts[:2], "")]++
			total++
		}
	}
	if total <= mostNewFiles {
		return nil
	}
	folders := slices.SortedFunc(slices.Values(slices.Sorted(maps.Keys(counts))), func(a, b string) int { return counts[b] - counts[a] })
	return []string{fmt.Sprintf("it adds %d files that the task does not name, and the limit is %d; most are in %s. Delete what a "+
		"build made, or add its folder to .gitignore", total, mostNewFiles, strings.Join(folders[:min(len(folders), 3)], ", "))}
}

// misplaced returns why a file would be no use in another clone, or "".
func misplaced(f *workspace.Feature, task plan.Task, tree *worktree.Tree, change git.Change) string {
	target, _ := os.Readlink(filepath.Join(tree.Dir(), change.Path))
	if target != "" && !filepath.IsAbs(target) {
		target = strings.TrimPrefix(filepath.Join(tree.Dir(), filepath.Dir(change.Path), target), tree.Dir())
	}
	switch {
	case tree.Huge(change.Path) && !workspace.Mentions(task, change.Path):
		return change.Path + " is over the limit of 100 MB; delete it, or add it to .gitignore"
	case (strings.HasPrefix(target+"/", f.Spec.Repo+"/") || strings.HasPrefix(target, tree.Dir())) && !workspace.Mentions(task, change.Path):
		return change.Path + " is a link to a path of this machine; delete it, or make it relative within the repository"
	}
	return ""
}
