package flow

import (
	"strconv"

	"github.com/pawl/pawl/internal/textutil"
)

// Source is what asked for an extra task.
type Source string

// The sources of extra tasks.
const (
	FromChecks   Source = "checks"
	FromFindings Source = "review"
	FromPerson   Source = "rejection"
	FromOwner    Source = "added"
	FromSync     Source = "sync"
	FromCI       Source = "ci"
	FromComment  Source = "comment"
)

// ExtraStage comes after every stage of a plan.
const ExtraStage = 1 << 30

// ExtraID returns the id of a feature's nth extra task.
func ExtraID(n int) string { return "fix-" + strconv.Itoa(n) }

// Extra is work that the plan does not have.
type Extra struct {
	Source Source `json:"source"`
	Title  string `json:"title"`
	// Text is what to do. Without it, the step that stores the task takes the red check or the findings.
	Text string `json:"text,omitempty"`
	// Brief is the id of the record that has the text, where a step has written it.
	Brief string `json:"brief,omitempty"`
	// GiveUp, if its source has a cap in the phase, is why the task is blocked once that is reached.
	GiveUp string `json:"-"`
}

// AddTask is how all extra work comes about. It adds an ordinary task at the end of a closing's phase, with the same
// checks and caps as any other. That closes its open gate, and the phase is closed again once the task has landed.
func (s *State) AddTask(c Closing, extra Extra) *Task {
	s.Extras++
	for s.Task(ExtraID(s.Extras)) != nil { // a plan may have such an id of its own
		s.Extras++
	}
	t := &Task{State: TaskPending,
		Planned: Planned{ID: ExtraID(s.Extras), Title: extra.Title, Phase: s.phaseOf(c), Stage: ExtraStage, Extra: true, Source: extra.Source}}
	p := s.Phases[t.Phase]
	s.decide(Decision{Kind: Added, Task: t.ID, Added: &AddedTask{Extra: extra, Phase: p.Name, Final: c.Final, Commit: s.Head}})
	s.Log("task.added", t.ID, t.Title)
	s.setTasks(append(s.Tasks, t))
	s.include(t)
	if p.Rounds == nil {
		p.Rounds = map[Source]int{}
	}
	p.Rounds[extra.Source]++
	if extra.GiveUp != "" && p.Rounds[extra.Source] > MaxRounds {
		s.block(t, extra.GiveUp)
	}
	if s.Gate != nil && !s.isDue(s.Gate.closing()) {
		s.Gate = nil
	}
	return t
}

// Add adds a task that the owner asks for, after all others.
func (s *State) Add(text string) (id, reply string, err error) {
	if err := checkText(text, "a task"); err != nil {
		return "", "", err
	}
	if s.Cancelled {
		return "", "", Decline("the feature is ending; add the task again when it has")
	}
	if s.Extras >= MaxExtras {
		return "", "", Decline("%s has had %d tasks beyond its plan, which is the limit; start a new feature", s.Name, MaxExtras)
	}
	title := textutil.Line(textutil.FirstLine(text), 72)
	t := s.AddTask(Closing{Final: true}, Extra{Source: FromOwner, Title: title, Text: "The owner has added this task:\n\n" + text})
	s.tidy()
	return t.ID, "Added " + t.ID + ", after the other tasks." + s.stillPaused(), nil
}

// phaseOf returns the phase that a closing's extra tasks go in: its own, or else the last.
func (s *State) phaseOf(c Closing) int {
	if i := s.phase(c.Phase); i >= 0 {
		return i
	}
	return len(s.Phases) - 1
}
