package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/conventional"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Preview returns the prompt that a task's first launch would get now. It takes no lock and starts nothing.
func Preview(ctx context.Context, f *workspace.Feature, id string) (string, error) {
	tree, err := worktree.Look(f.Repo, f.Folder, store.TeamTree(1))
	if err != nil {
		return "", err
	}
	if !tree.Exists() { // the checkout is the nearest thing to it
		settings := f.Repo.Settings(ctx)
		tree.Git, tree.Hooked, tree.Hooks = f.Repo, settings.Hooked, settings.HooksDir(f.Common(ctx), f.Spec.Repo, f.Spec.Repo)
	}
	tree.Conflicts = nil
	first := Launch{Step: Step{Task: id, Iteration: 1}, Attempt: 1, Attempts: f.Spec.Settings.Attempts}
	text, err := f.Prompts().Implement(instructions(f, tree, first, f.Task(id), f.Notes(id)))
	return f.AsSent(tree, text), err
}

func instructions(f *workspace.Feature, tree *worktree.Tree, in Launch, task plan.Task, notes []store.Remark) prompt.Implement {
	h, settings := f.Journal.Of(in.Task), f.Spec.Settings
	task.Pointers = f.Reachable(tree, task.Pointers)
	task.Guidance = strings.TrimSpace(task.Guidance + "\n\n" + settings.Concerns[task.Concern].Guidance)
	data := prompt.Implement{
		Shared:     f.Briefing(tree, notes),
		Task:       task,
		Phase:      f.PhaseName(task),
		Iteration:  in.Iteration,
		Attempt:    in.Attempt,
		Attempts:   in.Attempts,
		Outline:    outline(f, in.Task),
		Earlier:    finished(f, in.Task),
		Extra:      h.Extra != nil && !keepsTitle(h),
		ListsFiles: listsFiles(f),
		Conflicts:  tree.Conflicts,
		Handoff:    cmp.Or(in.Handoff, h.Handoff),
		Protected:  guardFor(f, task).patterns(),
		Judged:     settings.Judge,
		EditOnly:   settings.Permissions == string(agent.Edit),
	}
	if settings.Conventional() {
		data.CommitTypes = conventional.Types
	}
	if h.Join() != nil { // its text tells of the conflicts, and they are no earlier agent's edits
		data.Conflicts, data.Task.Files = nil, nil
	}
	if settings.Proves() {
		data.Proof = settings.Proof
	}
	for _, work := range in.BuildsOn {
		data.Held = append(data.Held, work.Task+" "+f.Task(work.Task).Title)
	}
	if h.Extra != nil && h.Extra.Cause == store.Rejection {
		data.Findings = evidence.OpenFindings(f.Journal)
	}
	addChecks(&data, f, tree)
	addHistory(&data, h)
	return data
}

// addChecks names each check once, where it first runs.
func addChecks(data *prompt.Implement, f *workspace.Feature, tree *worktree.Tree) {
	var named []string
	unnamed := func(checks []check.Check) []string {
		from := len(named)
		for _, c := range asRunIn(tree.Dir(), f, checks) {
			if !slices.Contains(named, c.String()) {
				named = append(named, c.String())
			}
		}
		return slices.Clone(named[from:])
	}
	data.Checks = unnamed(check.Set{Task: f.TaskChecks(data.Task.ID)}.All())
	data.PhaseChecks = unnamed(f.Checks().Phase)
	data.FinalChecks = unnamed(f.Checks().Final)
	for _, hook := range []string{"pre-commit", "commit-msg", "pre-push"} {
		if tree.HasHook(hook) && (hook != "pre-push" || f.Spec.Settings.Deliver != "branch") {
			data.Hooks = append(data.Hooks, hook)
		}
	}
}

// addHistory adds what earlier agents on the task have left, however their launches ended.
func addHistory(data *prompt.Implement, h store.History) {
	if data.Undone = h.UndoneAt > 0; data.Undone {
		data.UndoneNote = strings.Join(h.UndoneStory(), "\n\n")
	}
	if data.Handoff != nil {
		data.Decisions, data.DeadEnds = data.Handoff.Decisions, data.Handoff.DeadEnds
	}
	data.Afresh = h.WorkSince > h.UndoneAt && len(h.Work()) == 0
	// A failure is the task's present state only until an agent has reported on the work again.
	unfixed := h.Unfixed
	if last := store.Last(h.Work()); unfixed != nil && (unfixed.Seq < h.WorkSince || last != nil && last.Seq > unfixed.Seq &&
		last.Outcome.Report.Status != "" && last.Outcome.Kind != agent.Question) {
		unfixed = nil
	}
	for _, run := range h.Tries() {
		var report agent.Report
		if run.Return != nil {
			report = run.Return.Outcome.Report
		}
		data.DeadEnds = joined(data.DeadEnds, report.DeadEnds)
		if failed := store.Last(run.Failures); failed != nil && failed != unfixed {
			data.Tried = append(data.Tried, prompt.Try{Note: report.Note, Excerpt: failed.Excerpt,
				Summary: "Iteration " + strconv.Itoa(failed.Iteration) + ": " + failed.Reason})
		}
	}
	var criteria []agent.CriterionNote
	for _, returned := range h.Work() {
		report := returned.Outcome.Report
		data.Decisions, data.Untold = joined(data.Decisions, report.Decisions), data.Untold || !returned.Tells()
		for _, c := range report.Criteria {
			criteria = append(slices.DeleteFunc(criteria, func(old agent.CriterionNote) bool { return old.Text == c.Text }), c)
		}
		if report.Note != "" && returned.Outcome.Kind != agent.Question { // a question comes with its answer
			data.LastNote = report.Note
		}
	}
	for _, c := range criteria {
		state := "not met"
		if c.Done {
			state = "met"
		}
		data.Criteria = append(data.Criteria, strings.TrimSuffix(c.Text+" ("+state+"): "+c.Notes, ": "))
	}
	if data.Handoff != nil && data.Handoff.Done == data.LastNote {
		data.LastNote = ""
	}
	if failed := unfixed; failed != nil {
		data.Doubted = failed.Doubt
		data.Failure = &prompt.Failure{Summary: failed.Reason, Excerpt: failed.Excerpt, Log: failed.Log}
	}
	if last := store.Last(h.Work()); last != nil && last.Outcome.Report.Status == "" && last.Outcome.Kind != agent.Done {
		data.Recovery = strings.TrimSpace(fmt.Sprintf("Iteration %d ended early (%s).\n%s", last.Iteration,
			cmp.Or(last.Outcome.Detail, string(last.Outcome.Kind)), last.Outcome.Trail))
	}
}

// earlierTasks is how many finished tasks' notes a prompt has.
const earlierTasks = 8

// finished says what the latest tasks on the branch did.
func finished(f *workspace.Feature, but string) []string {
	var lines []string
	for _, landed := range slices.Backward(f.Journal.Feature().Landings) {
		h := f.Journal.Of(landed.Task)
		if told := h.Told(700); h.Status == store.StatusLanded && h.Landed == landed && landed.Task != but && told != "" && !byPerson(h) {
			lines = append(lines, landed.Task+" "+textutil.Line(f.Task(landed.Task).Title, 120)+": "+told)
		}
		if len(lines) == earlierTasks {
			break
		}
	}
	slices.Reverse(lines)
	return lines
}

// byPerson reports whether a person finished the task, so that its agents' notes may not hold.
func byPerson(h store.History) bool { return h.Checked != nil && h.Checked.Team == 0 }

// outlineTasks is how many tasks of a long plan the outline has, around the agent's own.
const outlineTasks = 120

// outline lists the plan's phases and tasks, with where each task stands.
func outline(f *workspace.Feature, own string) []string {
	p := f.Spec.Plan
	if len(p.Tasks) < 2 {
		return nil
	}
	at := slices.IndexFunc(p.Tasks, func(t plan.Task) bool { return t.ID == own })
	if at < 0 {
		at = len(p.Tasks)
	}
	from := max(0, min(at-outlineTasks/2, len(p.Tasks)-outlineTasks))
	to := min(from+outlineTasks, len(p.Tasks))
	var lines []string
	if from > 0 {
		lines = append(lines, "- ["+evidence.Count(from, "earlier task")+"]")
	}
	indent := ""
	for i, t := range p.Tasks[from:to] {
		if len(p.Phases) > 1 && (i == 0 || t.Phase != p.Tasks[from+i-1].Phase) {
			lines, indent = append(lines, "- "+textutil.Line(p.Phases[t.Phase].Name, 120)), "  "
		}
		lines = append(lines, indent+"- "+t.ID+" "+textutil.Line(t.Title, 120)+" ("+standing(t, f.Journal.Of(t.ID), own)+")")
	}
	if to < len(p.Tasks) {
		lines = append(lines, "- ["+evidence.Count(len(p.Tasks)-to, "later task")+"]")
	}
	return lines
}

func standing(t plan.Task, h store.History, own string) string {
	switch {
	case t.ID == own:
		return "yours"
	case h.Status == store.StatusLanded || h.Status == 0 && t.Done:
		return "done"
	case h.Status == store.StatusSkipped || h.Status == 0 && t.Skipped:
		return "skipped"
	case h.Status == store.StatusBlocked:
		return "blocked"
	case h.UndoneAt > 0:
		return "undone, and to be done again"
	}
	return "not done yet"
}
