package workflows

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pawl/pawl/internal/step/lifecycle"
)

// sketch builds a state from a line. "|" ends a phase and ";" a stage. A task is its id, then perhaps "=" and how it
// stands, then perhaps "<" and its dependencies. A phase with a task that is done is due, unless it has a "closed".
func sketch(line string) *state {
	s := &state{}
	for i, text := range strings.Split(line, "|") {
		s.Phases = append(s.Phases, &phase{Phase: lifecycle.Phase{Name: "P" + strconv.Itoa(i+1),
			Due: strings.Contains(text, "=done") && !strings.Contains(text, "closed")}})
		for stage, words := range strings.Split(strings.ReplaceAll(text, "closed", ""), ";") {
			for _, word := range strings.Fields(words) {
				s.Tasks = append(s.Tasks, sketchTask(word, i, stage))
			}
		}
	}
	return s
}

func sketchTask(word string, phase, stage int) *row {
	word, needs, _ := strings.Cut(word, "<")
	id, how, _ := strings.Cut(word, "=")
	t := &row{State: TaskPending, Task: lifecycle.Task{ID: id, Phase: phase, Stage: stage, Rework: id == "fix",
		DependsOn: strings.Fields(strings.ReplaceAll(needs, ",", " "))}}
	switch how {
	case "":
	case "held":
		t.Held = true
	case "asking":
		t.Question = "why?"
	case "urgent":
		t.Priority = -1
	default:
		t.State = TaskState(how)
	}
	return t
}

func TestAgenda(t *testing.T) {
	skipping := scope{SkipBlockers: true}
	for name, c := range map[string]struct {
		plan  string
		scope scope
		ready string
		due   *milestone
	}{
		"a stage runs side by side":      {plan: "a b; c", ready: "a b"},
		"a stage waits for all the last": {plan: "a=done b=running; c"},
		"every way to finish counts":     {plan: "a=done b=noop c=skipped; d e; f", ready: "d e"},
		"a phase waits for the last":     {plan: "a | b", ready: "a"},
		"blocked holds up what follows":  {plan: "a=blocked b; c", ready: "b"},
		"a question holds up the same":   {plan: "a=asking b; c", ready: "b"},

		"dependencies":                  {plan: "a=done b=running c<a d<b e<a,b", ready: "c"},
		"a skipped dependency is met":   {plan: "a=skipped b<a", ready: "b"},
		"a dependency that left":        {plan: "a<gone", ready: "a"},
		"the longest chain goes first":  {plan: "a b c d<b e<c f<e", ready: "c b a"},
		"length counts, not breadth":    {plan: "a b c<a d<a e<a f<b g<f", ready: "b a"},
		"finished work is in no chain":  {plan: "a b c=skipped<b d=skipped<c", ready: "a b"},
		"priority comes before a chain": {plan: "a b=urgent c<a", ready: "b a"},

		"a phase ends before the next":  {plan: "a=done | b", due: &milestone{phase: "P1"}},
		"a closed phase lets it go":     {plan: "a=done closed | b", ready: "b"},
		"the last phase is the end":     {plan: "a=done closed | b=done", due: &milestone{phase: "P2", final: true}},
		"phases end in order":           {plan: "a=done | b=done", due: &milestone{phase: "P1"}},
		"a ticked plan still ends":      {plan: "a=done closed", due: &milestone{final: true}},
		"rework keeps its phase open":   {plan: "a=done; fix | b", ready: "fix"},
		"held work holds nothing up":    {plan: "a=held; b<a", ready: "b"},
		"held work delays a phase end":  {plan: "a=done; b=held | c", ready: "c"},
		"a reopened task goes first":    {plan: "a closed | b=done; c", ready: "a"},
		"a blocked phase does not end":  {plan: "a=done; b=blocked | c"},
		"--skip-blockers ends it":       {plan: "a=done; b=blocked | c", scope: skipping, due: &milestone{phase: "P1"}},
		"--skip-blockers passes both":   {plan: "a=blocked; b=asking | c; d", scope: skipping, ready: "c"},
		"--skip-blockers holds a chain": {plan: "a=blocked; b<a; c<b; d", scope: skipping, ready: "d"},
		"--skip-blockers keeps order":   {plan: "a=running; b", scope: skipping},

		"--from passes over":          {plan: "a | b; c; d", scope: scope{From: "c"}, ready: "c"},
		"--from within a stage":       {plan: "a b c", scope: scope{From: "b"}, ready: "b c"},
		"--from keeps dependencies":   {plan: "a; b<a; c", scope: scope{From: "b"}, ready: "c"},
		"--from stops at a new block": {plan: "a; b=blocked; c", scope: scope{From: "b"}},
		"--from runs rework":          {plan: "a; fix | b", scope: scope{From: "b"}, ready: "fix"},

		"--only ignores order":      {plan: "a=blocked; b | c; d", scope: scope{Only: []string{"d"}}, ready: "d"},
		"--only keeps dependencies": {plan: "a b<a", scope: scope{Only: []string{"b"}}},
		"--only twice":              {plan: "a; b; c", scope: scope{Only: []string{"c", "a"}}, ready: "a c"},
		"--only goes no further":    {plan: "a=done; b", scope: scope{Only: []string{"a"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := sketch(c.plan)
			s.Scope = c.scope
			a := s.agenda()
			assert.Equal(t, c.ready, strings.Join(each(a.ready, func(t *row) string { return t.ID }), " "))
			assert.Equal(t, c.due, a.milestone)
		})
	}
}

func TestFinishedFeatureHasNothingOnItsAgenda(t *testing.T) {
	s := sketch("a=done closed | b=skipped")
	s.Finished = true
	assert.Equal(t, agenda{complete: true}, s.agenda())
}

func BenchmarkAgendaOf5000Tasks(b *testing.B) {
	words := make([]string, 5000)
	for i := range words {
		words[i] = "t" + strconv.Itoa(i) + "<t" + strconv.Itoa(i-10)
	}
	s := sketch(strings.Join(words, " "))
	for b.Loop() {
		s.agenda()
	}
}
