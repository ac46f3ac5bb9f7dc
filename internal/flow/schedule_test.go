package flow

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// sketch builds a state from a line. "|" ends a phase and ";" a stage. A task is its id, then perhaps "=" and how it
// stands, then perhaps "<" and its dependencies, with "!" after them if they are all that it waits for.
// A phase with a task that is done is due, unless it has a "closed".
func sketch(line string) *State {
	s := &State{}
	for i, text := range strings.Split(line, "|") {
		s.Phases = append(s.Phases, &Phase{Name: "P" + strconv.Itoa(i+1),
			Due: strings.Contains(text, "=done") && !strings.Contains(text, "closed")})
		for stage, words := range strings.Split(strings.ReplaceAll(text, "closed", ""), ";") {
			for _, word := range strings.Fields(words) {
				s.Tasks = append(s.Tasks, s.sketchTask(word, i, stage))
			}
		}
	}
	return s
}

func (s *State) sketchTask(word string, phase, stage int) *Task {
	word, explicit := strings.CutSuffix(word, "!")
	word, needs, _ := strings.Cut(word, "<")
	id, how, _ := strings.Cut(word, "=")
	t := &Task{State: TaskPending, Planned: Planned{ID: id, Phase: phase, Stage: stage, Extra: id == "fix", Explicit: explicit}}
	for i, earlier := range s.Tasks {
		if slices.Contains(strings.Split(needs, ","), earlier.ID) {
			t.After = append(t.After, i)
		}
	}
	switch how {
	case "":
	case "red":
		t.AwaitingGreen = true
	case "asking":
		t.Question = "why?"
	case "urgent":
		t.Priority = -1
	default:
		t.State = TaskState(how)
	}
	return t
}

func TestSchedule(t *testing.T) {
	skipping := Selection{SkipBlockers: true}
	for name, c := range map[string]struct {
		plan  string
		scope Selection
		ready string
		due   *Closing
	}{
		"a stage runs side by side":      {plan: "a b; c", ready: "a b"},
		"a stage waits for all the last": {plan: "a=done b=running; c"},
		"every way to finish counts":     {plan: "a=done b=noop c=skipped; d e; f", ready: "d e"},
		"a phase waits for the last":     {plan: "a | b", ready: "a"},
		"blocked holds up what follows":  {plan: "a=blocked b; c", ready: "b"},
		"a question holds up the same":   {plan: "a=asking b; c", ready: "b"},

		"dependencies":                  {plan: "a=done b=running c<a d<b e<a,b", ready: "c"},
		"explicit passes the stages":    {plan: "a=done; b=running; c; d<a! e<b! f!", ready: "d f"},
		"explicit waits for its phase":  {plan: "a=running | b!"},
		"explicit holds up the later":   {plan: "a=done; b=done c=running!; d"},
		"explicit holds up no earlier":  {plan: "a=done; b; c=running!", ready: "b"},
		"a skipped dependency is met":   {plan: "a=skipped b<a", ready: "b"},
		"the longest chain goes first":  {plan: "a b c d<b e<c f<e", ready: "c b a"},
		"length counts, not breadth":    {plan: "a b c<a d<a e<a f<b g<f", ready: "b a"},
		"finished work is in no chain":  {plan: "a b c=skipped<b d=skipped<c", ready: "a b"},
		"priority comes before a chain": {plan: "a b=urgent c<a", ready: "b a"},

		"a phase ends before the next":  {plan: "a=done | b", due: &Closing{Phase: "P1"}},
		"a closed phase lets it go":     {plan: "a=done closed | b", ready: "b"},
		"the last phase is the end":     {plan: "a=done closed | b=done", due: &Closing{Phase: "P2", Final: true}},
		"phases end in order":           {plan: "a=done | b=done", due: &Closing{Phase: "P1"}},
		"a ticked plan still ends":      {plan: "a=done closed", due: &Closing{Final: true}},
		"rework keeps its phase open":   {plan: "a=done; fix | b", ready: "fix"},
		"red work holds nothing up":     {plan: "a=red; b<a", ready: "b"},
		"red work delays a phase end":   {plan: "a=done; b=red | c", ready: "c"},
		"a reopened task goes first":    {plan: "a closed | b=done; c", ready: "a"},
		"a blocked phase does not end":  {plan: "a=done; b=blocked | c"},
		"--skip-blockers ends it":       {plan: "a=done; b=blocked | c", scope: skipping, due: &Closing{Phase: "P1"}},
		"--skip-blockers passes both":   {plan: "a=blocked; b=asking | c; d", scope: skipping, ready: "c"},
		"--skip-blockers holds a chain": {plan: "a=blocked; b<a; c<b; d", scope: skipping, ready: "d"},
		"--skip-blockers keeps order":   {plan: "a=running; b", scope: skipping},

		"--from passes over":          {plan: "a | b; c; d", scope: Selection{From: "c"}, ready: "c"},
		"--from within a stage":       {plan: "a b c", scope: Selection{From: "b"}, ready: "b c"},
		"--from keeps dependencies":   {plan: "a; b<a; c", scope: Selection{From: "b"}, ready: "c"},
		"--from stops at a new block": {plan: "a; b=blocked; c", scope: Selection{From: "b"}},
		"--from runs rework":          {plan: "a; fix | b", scope: Selection{From: "b"}, ready: "fix"},

		"--only ignores order":      {plan: "a=blocked; b | c; d", scope: Selection{Only: []string{"d"}}, ready: "d"},
		"--only keeps dependencies": {plan: "a b<a", scope: Selection{Only: []string{"b"}}},
		"--only twice":              {plan: "a; b; c", scope: Selection{Only: []string{"c", "a"}}, ready: "a c"},
		"--only goes no further":    {plan: "a=done; b", scope: Selection{Only: []string{"a"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := sketch(c.plan)
			s.Selection = c.scope
			a := s.schedule()
			var order []string
			for len(a.ready) > 0 {
				next := s.mostUrgent(a.ready)
				order, a.ready = append(order, next.ID), slices.DeleteFunc(a.ready, func(i int) bool { return s.Tasks[i] == next })
			}
			assert.Equal(t, c.ready, strings.Join(order, " "))
			assert.Equal(t, c.due, a.closing)
		})
	}
}

func TestFinishedFeatureHasNothingToDo(t *testing.T) {
	s := sketch("a=done closed | b=skipped")
	s.Finished = true
	assert.Equal(t, schedule{complete: true}, s.schedule())
}

func BenchmarkScheduleOf5000Tasks(b *testing.B) {
	words := make([]string, 5000)
	for i := range words {
		words[i] = "t" + strconv.Itoa(i) + "<t" + strconv.Itoa(i-10)
	}
	s := sketch(strings.Join(words, " "))
	for b.Loop() {
		s.schedule()
	}
}
