package task

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// strayed returns the changed files that are outside the task's reservation, where that may matter to other work:
// all of them while another task is under way, and else those that an open task names.
func strayed(f *workspace.Feature, in Proposal, changed []string) []string {
	named := f.Task(in.Task).Files
	if len(named) == 0 {
		return nil
	}
	outside := slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		return glob.MatchAny(named, file) || isTestOf(named, file)
	})
	othersRun := len(in.Reserved) > 0 || slices.ContainsFunc(f.Journal.Feature().Unreturned, func(l *store.Launched) bool {
		return l.Role == store.Implement && l.Task != in.Task
	})
	if othersRun {
		return outside
	}
	tasks := f.Plan().Tasks
	return slices.DeleteFunc(outside, func(file string) bool {
		return !slices.ContainsFunc(tasks, func(other plan.Task) bool {
			return glob.MatchAny(other.Files, file) && !other.Done && !other.Skipped && !f.Journal.Of(other.ID).Done()
		})
	})
}

var (
	testAffix  = regexp.MustCompile(`^test_|[._-](test|spec)s?$|(Test|Spec)s?$`)
	testFolder = regexp.MustCompile(`(^|/)(tests?|spec|__tests__)/`)
)

// isTestOf reports whether a file is named as the test of one of these files.
func isTestOf(files []string, file string) bool {
	subject := testAffix.ReplaceAllString(stem(file), "")
	if subject == stem(file) && !testFolder.MatchString(file) {
		return false
	}
	return slices.ContainsFunc(files, func(named string) bool { return stem(named) == subject })
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }
