package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSubjects(t *testing.T) {
	for format, want := range map[string][2]string{
		DefaultSubject:                          {"[T1] Add Cart", "Tidy up"},
		"{{upper .Ticket}}: {{.Title | lower}}": {"ENG-1: add cart", "Tidy up"},
		ConventionalSubject:                     {"fix(shop): add Cart", "chore: tidy up"},
	} {
		s := Settings{Subject: format}
		got, err := s.SubjectOf(SubjectData{ID: "T1", Title: "Add Cart", Ticket: "eng-1"}, "fix", "shop")
		require.NoError(t, err)
		assert.Equal(t, want, [2]string{got, s.OwnSubject("chore", "Tidy up")})
	}
}
