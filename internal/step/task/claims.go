package task

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// unfinished returns the reasons why the agent's own word, or the files, show that the task is not done.
func unfinished(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal, changes []git.Change) ([]string, error) {
	task, own := f.Task(in.Task), f.Plan().Files
	if j := f.Journal.Of(in.Task).Join(); j != nil && j.Marked != "" { // the other side may rightly win in every file
		return nil, nil
	}
	if !in.Noop && !slices.ContainsFunc(changes, func(c git.Change) bool { return !own.Has(c.Path) || workspace.AsksFor(task, c.Path) }) {
		return []string{unchanged(ctx, f, tree, in)}, nil
	}
	last := f.Journal.Of(in.Task).Return
	if in.Team == 0 || last == nil {
		return nil, nil
	}
	reasons := unmet(task, f.Spec.Manual(task), last.Outcome.Report)
	if !in.Noop {
		return reasons, nil
	}
	missing, err := missingFiles(ctx, f, tree, task)
	if len(missing) > 0 {
		reasons = append(reasons, "the agent reported that no change is needed, but the task names "+
			textutil.Line(strings.Join(missing, ", "), 300)+", and there is no such file")
	}
	return reasons, err
}

func unchanged(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Proposal) string {
	text := "nothing was changed, apart from the plan"
	if last := f.Journal.Of(in.Task).Return; last != nil && in.Team > 0 {
		text = "the agent reported done, but " + text + denied(&last.Outcome)
	}
	if stashed, _ := tree.Git.Resolve(ctx, "refs/stash^"); stashed == tree.Base {
		text += "; if the work was stashed, `git stash pop` brings it back"
	}
	if len(tree.Ignored) > 0 {
		text += "; git ignores " + textutil.Line(strings.Join(tree.Ignored, ", "), 200)
	}
	return text
}

// unmet returns a reason for each criterion that the report gives as not done, but for those that a person verifies.
func unmet(task plan.Task, manual []string, report agent.Report) []string {
	var reasons []string
	for _, reported := range report.Criteria {
		text := closest(reported.Text, task, manual)
		// Tests that are meant to fail cannot pass yet, and land only once they do.
		byCheck := report.ExpectRed && slices.ContainsFunc(task.Criteria, func(c plan.Criterion) bool {
			return c.Text == text && c.Command != ""
		})
		if reported.Done || byCheck || slices.Contains(manual, text) {
			continue
		}
		reason := fmt.Sprintf("the agent reported %q as not met", textutil.Line(reported.Text, 200))
		if reported.Notes != "" {
			reason += " (" + textutil.Line(reported.Notes, 300) + ")"
		}
		reasons = append(reasons, reason)
	}
	return reasons
}

// closest returns the task's criterion that an agent means, which it may have shortened or added to, or "".
func closest(reported string, task plan.Task, manual []string) string {
	var texts []string
	for _, criterion := range task.Criteria {
		texts = append(texts, criterion.Text)
	}
	said, best, least := letters(reported), "", math.MaxInt
	for _, text := range append(texts, manual...) {
		own := letters(text)
		if apart := max(len(own)-len(said), len(said)-len(own)); apart < least && said != "" && own != "" &&
			(strings.Contains(own, said) || strings.Contains(said, own)) {
			best, least = text, apart
		}
	}
	return best
}

func letters(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, text)
}
