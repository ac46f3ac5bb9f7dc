package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Track brings a tracker's database in line with progress through its CLI: it closes done tasks with a reason, and
// reopens closed ones that are not done. It is idempotent, and has nothing to do without p.Tracker.
func Track(ctx context.Context, p *Plan, progress Progress, env []string) error {
	if p.Tracker == "" {
		return nil
	}
	marks := jsonMarks(p, progress)
	if !slices.ContainsFunc(marks, func(mark *Mark) bool { return mark != nil }) {
		return nil
	}
	cli := beadsCLI{program: p.Tracker, export: p.Tasks[0].Source, env: env}
	issues, err := cli.issues(ctx)
	if err != nil {
		return err
	}
	type change struct {
		closed bool
		said   string
	}
	changes := map[string]change{}
	var failures []error
	find := beadsFinder(issues)
	for i, mark := range marks {
		if mark == nil {
			continue
		}
		// An issue that was deleted meanwhile has nothing to record.
		issue, exists := find(p.Tasks[i])
		if !exists || issue.closed() == (mark.State == Done) {
			continue
		}
		if said, err := cli.setClosed(ctx, issue, mark); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", issue.id, err))
		} else {
			changes[issue.id] = change{mark.State == Done, said}
		}
	}
	if len(changes) == 0 {
		return errors.Join(failures...)
	}
	// Some versions exit 0 when they refuse.
	issues, err = cli.issues(ctx)
	for _, issue := range issues {
		if c, changed := changes[issue.id]; changed && c.closed != issue.closed() {
			failures = append(failures, fmt.Errorf("%s left %s %s: %s", p.Tracker, issue.id, issue.status, c.said))
		}
	}
	return errors.Join(append(failures, err)...)
}

// beadsFinder returns a function that finds a task's issue. The id alone will not do, since Identify may have given
// the task another.
func beadsFinder(issues []beadsIssue) func(Task) (beadsIssue, bool) {
	byID, byTitle := map[string]beadsIssue{}, map[string][]beadsIssue{}
	for _, issue := range issues {
		if issue.isTask() {
			byID[jsonID(issue.id)] = issue
			byTitle[issue.title()] = append(byTitle[issue.title()], issue)
		}
	}
	return func(t Task) (beadsIssue, bool) {
		issue, exists := byID[t.ID]
		if exists && issue.title() == t.Title {
			return issue, true
		}
		if same := byTitle[t.Title]; len(same) == 1 {
			return same[0], true
		}
		return issue, exists
	}
}
