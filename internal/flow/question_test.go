package flow

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePlansQuestionIsAskedWhenItsTaskIsNext(t *testing.T) {
	asking := func(question string) Outline {
		return Outline{Phases: []Phase{{Name: "Tasks"}}, Tasks: []Found{
			{State: TaskPending, Planned: Planned{ID: "a"}},
			{State: TaskPending, Planned: Planned{ID: "b", Stage: 1, Asks: question}},
		}}
	}
	reached := func() *State {
		s := &State{}
		s.Revise(asking("Which store?"))
		require.Empty(t, s.Task("b").Question, "it is asked too early")
		s.Task("a").State = TaskDone
		s.tidy()
		require.Equal(t, "Which store?", s.Task("b").Question)
		require.Empty(t, s.schedule().ready)
		return s
	}

	s := reached()
	s.reopen(s.Task("b"), "", false)
	s.tidy()
	require.Equal(t, "Which store?", s.Task("b").Question, "a retry is no answer")
	_, err := s.Answer("", "The small one")
	require.NoError(t, err)
	s.Revise(asking("Which store?"))
	require.Equal(t, []int{1}, s.schedule().ready, "an outline from before the answer asks again")

	s = reached()
	s.Revise(asking("Which shop?"))
	require.Equal(t, "Which shop?", s.Task("b").Question)
	s.Revise(asking(""))
	require.Equal(t, []int{1}, s.schedule().ready)
}
