package textmerge_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pawl/pawl/internal/textmerge"
)

func TestMergeKeepsBothSides(t *testing.T) {
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"a line beside a tick": {"- [ ] a\n- [ ] b\n", "- [x] a\n- [x] b\n", "- [ ] a\n  note\n- [ ] b\n",
			"- [x] a\n  note\n- [x] b\n"},
		"a word on a ticked line": {"- [ ] dig\n", "- [x] dig\n", "- [ ] dig deep\n", "- [x] dig deep\n"},
		"both append":             {"a\n", "a\nb\n", "a\nc\n", "a\nb\nc\n"},
		"the same change":         {"a\nb\n", "a\nB\nc\n", "a\nB\nc\n", "a\nB\nc\n"},
		"ours has it and more":    {"a\n", "a\nb\nc\n", "a\nb\n", "a\nb\nc\n"},
		"no last line end":        {"- [ ] a", "- [x] a", "- [ ] a\n\nMore.\n", "- [x] a\n\nMore.\n"},
		"still no last line end":  {"a\nb", "a\nB", "A\nb", "A\nB"},
		"CRLF":                    {"[ ] a\r\nb\r\n", "[x] a\r\nb\r\n", "[ ] a\r\nc\r\n", "[x] a\r\nc\r\n"},
		"bytes that are no UTF-8": {"[ ] \xe9 a\n", "[x] \xe9 a\n", "[ ] \xe9 b\n", "[x] \xe9 b\n"},
	} {
		got, conflict := textmerge.Merge(c.base, c.ours, c.theirs, textmerge.Markers)
		assert.Equal(t, c.want, got, name)
		assert.False(t, conflict, name)
	}
}

func TestAConflictIsResolvedAndTheRestMerged(t *testing.T) {
	base, ours, theirs := "keep five years\nx\n", "keep six years\nx\n", "keep seven years\ny\n"
	got, conflict := textmerge.Merge(base, ours, theirs, textmerge.Ours)
	assert.True(t, conflict)
	assert.Equal(t, "keep six years\ny\n", got)
	got, _ = textmerge.Merge(base, ours, theirs, textmerge.Markers)
	assert.Equal(t, "<<<<<<< the branch\nkeep six years\n=======\nkeep seven years\n>>>>>>> this task\ny\n", got)
}

func TestASideThatChangedNothingChangesNothing(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a\n", "b\n", "a b\n", "\n"})),
		func(lines []string) string { return strings.Join(lines, "") })
	rapid.Check(t, func(t *rapid.T) {
		base, other := text.Draw(t, "base"), text.Draw(t, "other")
		for _, sides := range [][2]string{{base, other}, {other, base}, {other, other}} {
			got, conflict := textmerge.Merge(base, sides[0], sides[1], textmerge.Markers)
			require.Equal(t, other, got)
			require.False(t, conflict)
		}
	})
}
