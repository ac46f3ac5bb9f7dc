package task

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// missingFiles returns the files that a task is to leave behind, and that are not there.
func missingFiles(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, task plan.Task) ([]string, error) {
	var missing, tracked []string
	for _, file := range task.Files {
		use := useOf(task, file)
		if use == notNeeded || strings.ContainsAny(file, "*?{") || worktree.Present(filepath.Join(tree.Dir(), file)) {
			continue
		}
		if use == needed && tracked == nil {
			var err error
			tracked, err = tree.Git.Paths(ctx, "ls-files", "-z")
			if err != nil {
				return nil, err
			}
		}
		// A plan may leave out the folders above a file, or point to one that only the checkout has.
		end := "/" + strings.TrimSuffix(file, "/") + "/"
		if use == created || !worktree.Present(filepath.Join(f.Spec.Repo, file)) &&
			!slices.ContainsFunc(tracked, func(path string) bool { return strings.Contains(path+"/", end) }) {
			missing = append(missing, file)
		}
	}
	return missing, nil
}

// use is what a task wants of a file that it names.
type use int

const (
	notNeeded use = iota
	needed
	created
)

// The words before a file's name that say what is wanted of it, and those after it.
var (
	creating = regexp.MustCompile(`(?i)\b(create|add|write|generate|new)(\W+(a|an|the|new|empty|file|script))*\W*$`)
	looking  = regexp.MustCompile(`(?i)^[^\pL]*(check|verify|ensure|confirm|make sure|read|review|run|validate|inspect|` +
		`audit|see|delete|remove|drop|retire|get rid|ignore|stop)\b|\b(like|see|per|from|against|follow\w*|as in|delete|remove)\W*$`)
	moving   = regexp.MustCompile(`(?i)^[^\pL]*(move|rename|replace|merge|inline|split)\b`)
	arriving = regexp.MustCompile(`(?i)\b(to|into|with|as)\b|->|→`)
	optional = regexp.MustCompile(`(?i)^\W*((is|are|should|must|does|be) )*(gone|removed|deleted|absent|no longer|not exist|` +
		`if|(to|in) \W*gitignore)\b`)
)

// useOf goes by the lines that name the file. In doubt the file is needed: a noop is the agent's word alone.
func useOf(task plan.Task, file string) use {
	most, named := notNeeded, false
	for line := range strings.Lines(task.Title + "\n" + task.Body) {
		before, after, found := strings.Cut(line, file)
		named = named || found
		switch {
		case !found || optional.MatchString(after):
		case creating.MatchString(before):
			return created
		case !looking.MatchString(before) && (!moving.MatchString(before) || arriving.MatchString(before)):
			most = needed
		}
	}
	if !named {
		return needed
	}
	return most
}
