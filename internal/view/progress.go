package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// tally counts tasks by state.
type tally struct{ total, done, noop, running, blocked, skipped int }

func count(tasks []workflows.TaskStatus) tally {
	t := tally{total: len(tasks)}
	for _, task := range tasks {
		switch task.State {
		case workflows.TaskDone:
			t.done++
		case workflows.TaskNoop:
			t.noop++
		case workflows.TaskRunning:
			t.running++
		case workflows.TaskBlocked:
			t.blocked++
		case workflows.TaskSkipped:
			t.skipped++
		}
	}
	return t
}

func (t tally) finished() int { return t.done + t.noop }

// over reports whether nothing is left to do.
func (t tally) over() bool { return t.finished()+t.skipped == t.total }

func (t tally) share() float64 { return float64(t.finished()) / float64(max(1, t.total)) }

func (t tally) fraction() string { return fmt.Sprintf("%d/%d", t.finished(), t.total) }

// rest describes the tasks that are neither finished nor pending.
func (t tally) rest() string {
	return join(", ", counted(t.running, "running"), counted(t.blocked, "blocked"), counted(t.skipped, "skipped"))
}

func (t tally) String() string {
	return join(", ", fmt.Sprintf("%d of %s done", t.done, evidence.Count(t.total, "task")),
		counted(t.noop, "needed no change"), t.rest())
}

// phase is a phase with its tasks.
type phase struct {
	name  string
	tasks []workflows.TaskStatus
	tally
}

// phases returns those that have tasks. A task of a phase that the status does not name goes in the last.
func (s Snapshot) phases() []phase {
	phases := make([]phase, max(1, len(s.Status.Phases)))
	for _, task := range s.Status.Tasks {
		at := task.Phase
		if at < 0 || at >= len(phases) {
			at = len(phases) - 1
		}
		phases[at].tasks = append(phases[at].tasks, task)
	}
	for i := range phases {
		phases[i].name, phases[i].tally = cmp.Or(s.phaseName(i), "Tasks"), count(phases[i].tasks)
	}
	return slices.DeleteFunc(phases, func(p phase) bool { return p.total == 0 })
}

// criteria counts the criteria of all tasks.
type criteria struct{ total, met, verified, manual int }

func (s Snapshot) criteria() criteria {
	var c criteria
	records := s.records()
	for _, task := range s.Status.Tasks {
		for _, criterion := range records.Criteria(task.ID, client.Finished(task)) {
			c.total++
			if criterion.Met {
				c.met++
			}
			switch criterion.Status {
			case evidence.Verified:
				c.verified++
			case evidence.Manual:
				c.manual++
			}
		}
	}
	return c
}

func (c criteria) rest() string {
	return join(", ", counted(c.verified, "verified"), counted(c.met-c.verified, "unverified"),
		counted(c.manual, "manual"))
}

func (c criteria) String() string {
	return join(", ", fmt.Sprintf("%d of %d met", c.met, c.total), c.rest())
}

// worker is a team on a task, or an agent in another role.
type worker struct {
	// team is 0 for another role.
	team        int
	task, title string
	// stage says which try this is, and since when it has run.
	stage             string
	since             time.Time
	focus             string
	worktree, session string
	// activity is the last thing that it did, and seen is when.
	activity string
	seen     time.Time
}

func (w worker) label() string {
	if w.team > 0 {
		return fmt.Sprintf("team %d", w.team)
	}
	return w.task
}

// age describes how long the worker has been at it.
func (w worker) age(now time.Time) string {
	return join(", ", w.stage, when(!w.since.IsZero(), duration(now.Sub(w.since))))
}

// silence describes how old the last activity is.
func (w worker) silence(now time.Time) string {
	return when(!w.seen.IsZero(), duration(now.Sub(w.seen))+" ago")
}

// workers returns the busy teams in order, and then the other agents at work.
func (s Snapshot) workers() []worker {
	if s.ended() {
		return nil
	}
	var workers []worker
	records := s.records()
	for _, task := range s.tasksIn(workflows.TaskRunning) {
		if task.Team > 0 {
			workers = append(workers, s.teamWorker(task, records))
		}
	}
	slices.SortFunc(workers, func(a, b worker) int { return a.team - b.team })
	for _, launch := range s.Journal.Feature().Unreturned {
		h := s.Journal.Of(launch.Task)
		if launch.Role == store.Implement || s.Status.Settled && launch.Role != store.Operator ||
			h.Launch != launch || h.Runs[len(h.Runs)-1].Return != nil {
			continue
		}
		w := worker{task: Line(launch.Task), title: Line(launch.Phase), since: launch.Time}
		s.addLastActivity(&w, launch.Task, launch.Task)
		workers = append(workers, w)
	}
	return workers
}

func (s Snapshot) teamWorker(task workflows.TaskStatus, records *evidence.Records) worker {
	w := worker{team: task.Team, task: Line(task.ID), title: Line(task.Title), activity: "preparing the worktree",
		worktree: task.Worktree, session: task.Session}
	h := s.Journal.Of(task.ID)
	if launch := h.Launch; launch != nil {
		w.since, w.stage = launch.Time, when(launch.Iteration > 1, fmt.Sprintf("iteration %d", launch.Iteration))
	}
	switch step := h.Step.(type) {
	case *store.Launched:
		w.activity, w.seen = "the agent has started", step.Time
	case *store.Returned:
		w.activity, w.seen = "the agent has returned", step.Time
	case *store.Committed:
		w.activity, w.seen = "running the checks", step.Time
	case *store.Checked:
		w.activity, w.seen = "the checks have run", step.Time
	case *store.Failed:
		w.activity, w.seen = "failed: "+Line(step.Reason), step.Time
	}
	s.addLastActivity(&w, store.TeamTree(task.Team), task.ID)
	w.focus = Line(focus(h, records.Criteria(task.ID, false)))
	return w
}

// addLastActivity adds a worktree's last activity, unless that is out of date or an earlier task's.
func (s Snapshot) addLastActivity(w *worker, worktree, task string) {
	if latest, ok := s.Folder.LastActivity(worktree); ok && latest.Task == task && latest.Time.After(w.seen) &&
		latest.Time.After(w.since) {
		w.activity, w.seen = fit(latest.Text, 400), latest.Time
	}
}

// focus is what the present iteration is about: the last failure, what a predecessor left, or an open criterion.
func focus(h store.History, criteria []evidence.Criterion) string {
	switch r := h.Result.(type) {
	case *store.Failed:
		return "fixing: " + r.Reason
	case *store.Returned:
		if left := cmp.Or(cmp.Or(r.Handoff, &plan.Handoff{}).Remaining, r.Outcome.Report.Focus); left != "" {
			return left
		}
	}
	for _, c := range criteria {
		if !c.Met && c.Status != evidence.Manual {
			return c.Text
		}
	}
	return ""
}

// remark says what a task's state alone does not.
func (s Snapshot) remark(t workflows.TaskStatus) string {
	asks := slices.ContainsFunc(s.Status.Questions, func(q workflows.QuestionStatus) bool { return q.Task == t.ID })
	running := t.State == workflows.TaskRunning
	return join(", ",
		when(running && t.Team > 0, fmt.Sprintf("team %d", t.Team)),
		when(running && t.Team == 0 && !t.Held && !t.Taken && !asks, "landing"),
		when(asks, "has a question"), when(t.Held, "awaiting green"), when(t.Taken, "taken"),
		when(t.WaitsFor != "", "waits for "+Line(t.WaitsFor)), proofMark(t),
		when(t.Attempts > 1, evidence.Count(t.Attempts, "attempt")),
		when(t.Continuations > 0, evidence.Count(t.Continuations, "continuation")))
}

// explain says why a task is blocked, what was tried and where to look.
func (s Snapshot) explain(t workflows.TaskStatus) string {
	if h := s.Journal.Of(t.ID); h.Status == store.StatusBlocked {
		return cmp.Or(h.Explain(), t.Reason)
	}
	return cmp.Or(t.Reason, "It is marked as blocked in the plan.")
}

// mark is a task's state in one character.
func mark(state workflows.TaskState) string {
	return cmp.Or(map[workflows.TaskState]string{workflows.TaskDone: "✓", workflows.TaskNoop: "=",
		workflows.TaskRunning: "▸", workflows.TaskBlocked: "✗", workflows.TaskSkipped: "-"}[state], "·")
}
