package client

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/textutil"
)

func TestCommentsBecomeOneTextWithTheirFilesAndLines(t *testing.T) {
	comments := []Comment{
		{File: "a.go", Line: 3, Commit: "1234567890abcdef", Text: " Name it better\nand test it\n"},
		{File: "b.go", Line: 4, Commit: "1234567890abcdef", Text: " "},
		{File: "c\n.go", Line: 9, Commit: "fedcba0987654321", Removed: true, Text: "Keep this"},
	}
	const list = "\n\na.go:3 (at commit 1234567890ab):\nName it better\nand test it" +
		"\n\nc .go:9 (a line that was removed, at commit fedcba098765):\nKeep this"
	for typed, want := range map[string]string{"": "Act on 2 comments on the code" + list, "Nearly": "Nearly" + list} {
		text, err := Decision{Command: Reject, Text: typed, Comments: comments}.checkedText()
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
}

func TestADecisionThatLacksSomethingIsInvalid(t *testing.T) {
	long := Comment{Text: strings.Repeat("x", textutil.MaxText/2)}
	for want, d := range map[string]Decision{
		"approve needs the commit": {Command: Approve},
		"merge needs the commit":   {Command: Merge},
		"the text is empty":        {Command: Add, Text: " \n", Comments: []Comment{{File: "a"}}},
		"comments go with":         {Command: Say, Text: "x", Comments: []Comment{long}},
		"the limit is":             {Command: Reject, Comments: []Comment{long, long}},
	} {
		_, err := d.checkedText()
		require.ErrorContains(t, err, want)
		assert.True(t, IsInvalid(err))
	}
}

func TestABudgetIsATotalInDollars(t *testing.T) {
	budget, err := parseBudget("$80.5", 1)
	require.NoError(t, err)
	assert.Equal(t, 80.5, budget)
	for typed, want := range map[string]string{"NaN": "a number", "1,5": "a number", "-2": "a number", "0.5": "$1.00 already spent"} {
		_, err := parseBudget(typed, 1)
		assert.ErrorContains(t, err, want, typed)
	}
}
