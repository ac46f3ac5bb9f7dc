package view

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/workflows"
)

// Summary writes the last lines of a run: what was done, what it cost, and what the user can do next.
func Summary(w io.Writer, s Snapshot) {
	var out sheet
	st := s.Status
	out.line(Line(st.Feature) + ": " + join(" ", s.state(), s.until()) +
		when(s.ended() && s.span() > 0, " after "+duration(s.span())))
	if detail := s.detail(); detail != "" && !s.ended() {
		out.hang("  ", detail)
	}
	landed := slices.DeleteFunc(slices.Clone(st.Tasks), func(t workflows.TaskStatus) bool {
		return !client.Finished(t) || t.Commit == ""
	})
	order := map[string]int{}
	for _, landing := range s.Journal.Feature().Landings {
		order[landing.Task] = landing.Seq
	}
	slices.SortStableFunc(landed, func(a, b workflows.TaskStatus) int { return order[a.ID] - order[b.ID] })
	unchecked := 0
	for _, t := range landed {
		if t.Unchecked {
			unchecked++
		}
	}
	out.toReview(st.Tasks)
	if len(landed) > 0 {
		out.line("")
	}
	if len(landed) > listLimit {
		out.line("  … " + evidence.Count(len(landed)-listLimit, "earlier commit"))
	}
	for _, t := range last(landed, listLimit) {
		out.line(spread("  "+evidence.Short(t.Commit)+" "+fit("["+t.ID+"] "+t.Title, columns),
			join(", ", when(t.State == workflows.TaskNoop, "noop"), proofMark(t)), columns))
	}
	out.line("")
	out.hang("Tasks     ", join(", ", count(st.Tasks).String(), counted(unchecked, "unchecked")))
	out.line("Branch    " + join(" at ", Line(st.Branch), evidence.Short(st.Commit)))
	out.base(s)
	out.cost(s)
	out.delivery(st.Delivery)
	out.attention(s)
	out.flush(w)
}

// Result is the outcome of running one task.
type Result string

// The results of `pawl run --only`.
const (
	Done    Result = "DONE"
	Noop    Result = "NOOP"
	Blocked Result = "BLOCKED"
	Handoff Result = "HANDOFF"
	Waiting Result = "WAITING"
)

// verdict is a Result with its reason, and the command to type next.
type verdict struct {
	result    Result
	why, next string
}

// Only writes the result of `pawl run --only`. Launched says that this run started the task.
func Only(w io.Writer, s Snapshot, task string, launched bool) Result {
	var out sheet
	defer out.flush(w)
	at := slices.IndexFunc(s.Status.Tasks, func(t workflows.TaskStatus) bool { return t.ID == task })
	if at < 0 {
		out.line("[NOOP] " + Line(task))
		out.line("Reason:      the plan has no such task")
		out.line("Next:        pawl status lists the tasks")
		return Noop
	}
	t, records := s.Status.Tasks[at], s.records()
	v, work := s.judge(t, launched, records), records.Task(t.ID, client.Finished(t))
	out.line("[" + string(v.result) + "] " + Line(t.ID+" "+t.Title))
	if v.why != "" {
		out.hang("Reason:      ", v.why)
	}
	if t.Commit != "" {
		out.line("Commit:      " + evidence.Short(t.Commit) + " on " + Line(s.Status.Branch))
	}
	out.hang("Files:       ", cmp.Or(listed(work.Files, maxListedTasks), "none"))
	out.hang("Reservation: ", s.reservation(t, records))
	var checks []string
	for _, c := range work.Checks {
		checks = append(checks, join(", ", string(c.Result)+": "+c.Command, c.Detail))
	}
	out.verbatim("Checks:      ", cmp.Or(strings.Join(checks, "\n"), when(t.Unchecked, "none; unchecked"), "none ran"))
	if t.Level != "" {
		out.hang("Proof:       ", join("; ", append([]string{t.Level}, t.Flags...)...))
	}
	for _, c := range work.Criteria {
		if c.Status == evidence.Manual && client.Finished(t) {
			out.hang("By hand:     ", c.Text)
		}
	}
	out.line("Cost:        " + s.spend())
	out.line("Next:        " + v.next)
	return v.result
}

func (s Snapshot) judge(t workflows.TaskStatus, launched bool, records *evidence.Records) verdict {
	id, flag := Quote(t.ID), s.featureFlag()
	onward := "pawl merge" + flag
	if !count(s.Status.Tasks).over() {
		onward = "pawl status" + flag + " lists what is left"
	} else if s.Status.Gate != nil {
		onward = "pawl review" + flag
	} else if s.Status.Merged {
		onward = "pawl status" + flag
	}
	retry := "pawl retry " + id + ` "HINT"` + flag + ", or pawl take " + id + flag
	asks := slices.IndexFunc(s.Status.Questions, func(q workflows.QuestionStatus) bool { return q.Task == t.ID })
	waiting := s.Status.State == workflows.FeatureWaiting && s.Status.Cause != workflows.Scope
	switch unmet := s.unfinished(t, records); {
	case client.Finished(t) && launched:
		return verdict{Done, when(t.State == workflows.TaskNoop, "it needed no change"), onward}
	case client.Finished(t):
		return verdict{Noop, "it was finished already", onward}
	case t.State == workflows.TaskSkipped:
		return verdict{Noop, "it was skipped", onward}
	case t.Taken:
		return verdict{Noop, "you are editing it (`pawl take`)", "pawl done " + id + flag}
	case t.State == workflows.TaskBlocked && t.OutOfContinuations:
		return verdict{Handoff, join("\n", s.explain(t), s.remaining(t)), retry}
	case t.State == workflows.TaskBlocked:
		return verdict{Blocked, s.explain(t), retry}
	case asks >= 0:
		return verdict{Waiting, "it asks: " + s.Status.Questions[asks].Text,
			`pawl answer "TEXT" --task ` + id + flag}
	case len(unmet) > 0 && t.State == workflows.TaskPending:
		return verdict{Blocked, "it depends on " + listed(unmet, listLimit) + ", not finished yet",
			"pawl run --only " + Quote(unmet[0])}
	case t.Held:
		return verdict{Blocked, "its failing tests land with the task that makes them pass",
			"pawl run"}
	case t.State == workflows.TaskRunning && !launched:
		return verdict{Noop, "another run is working on it", "pawl status" + flag}
	case waiting || t.State == workflows.TaskRunning:
		next := append(s.steps(nil), step{command: "status"})[0].command
		return verdict{Waiting, join(": ", "the feature is "+s.state(), s.Status.Detail),
			"pawl " + next + when(next != "run", flag)}
	}
	return verdict{Blocked, cmp.Or(t.Reason, s.Status.Detail, "it could not start"), "pawl status" + flag}
}

// unfinished lists the tasks that t names as its dependencies and still waits for.
func (s Snapshot) unfinished(t workflows.TaskStatus, records *evidence.Records) []string {
	var ids []string
	if planned := records.Planned(t.ID); planned != nil {
		for _, other := range s.Status.Tasks {
			if !client.Finished(other) && other.State != workflows.TaskSkipped &&
				slices.Contains(planned.DependsOn, other.ID) {
				ids = append(ids, other.ID)
			}
		}
	}
	return ids
}

func (s Snapshot) remaining(t workflows.TaskStatus) string {
	if returned := s.Journal.Of(t.ID).Return; returned != nil && returned.Handoff != nil {
		return when(returned.Handoff.Remaining != "", "Remaining: "+returned.Handoff.Remaining)
	}
	return ""
}

func (s Snapshot) reservation(t workflows.TaskStatus, records *evidence.Records) string {
	switch planned := records.Planned(t.ID); {
	case len(t.Holds) > 0:
		return "holds " + listed(t.Holds, listLimit)
	case t.WaitsFor != "":
		return "waits for " + Line(t.WaitsFor)
	case planned != nil && len(planned.Files) > 0 && s.Journal.Of(t.ID).Launch != nil:
		return "released " + listed(planned.Files, listLimit)
	}
	return "none"
}
