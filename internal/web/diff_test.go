package web

import (
	"context"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/patch"
)

func added(texts ...string) (lines []patch.Line) {
	for i, text := range texts {
		lines = append(lines, patch.Line{Kind: patch.Added, New: i + 1, Text: text})
	}
	return lines
}

func TestColoursNeverChangeTheText(t *testing.T) {
	lines := added(`x := "</code><script>" // a & b`, "", "\t/* open", strings.Repeat("<b>", longestColoured), "`raw", "é <i class=k>")
	lines[2].Kind = patch.Removed
	ours := regexp.MustCompile(`<i class="[a-z]">|</i>`)
	for _, path := range []string{"a.go", "a.html", "a.md", "a.py", "a.rb", "a.yaml", "Makefile", "a.unknown"} {
		var p painter
		p.begin(t.Context())
		for i, code := range p.paint(path, lines) {
			bare := ours.ReplaceAllString(code, "")
			assert.NotContains(t, bare, "<", path)
			assert.Equal(t, lines[i].Text, html.UnescapeString(bare), path)
		}
	}
}

func TestColoursWaitForALaterDrawingAndAreThenKept(t *testing.T) {
	var p painter
	over, cancel := context.WithCancel(t.Context())
	cancel()
	lines, coloured := added("return 1"), []string{`<i class="k">return</i> <i class="n">1</i>`}
	p.begin(over)
	assert.Equal(t, []string{"return 1"}, p.paint("a.go", lines))
	p.begin(t.Context())
	assert.Equal(t, coloured, p.paint("a.go", lines))
	p.begin(over)
	assert.Equal(t, coloured, p.paint("a.go", lines))
}

func TestAFlagGoesToItsLineOrElseToItsFile(t *testing.T) {
	var d diffReader
	d.colours.begin(t.Context())
	v := d.show(patch.File{Path: "a_test.go", Lines: added("one", "two", "three")}, []string{
		"read b.go:1, a_test.go:2 <now>", "read a_test.go:90", "it changed a_test.go.", "read sub/a_test.go:1", "read a_test.go.orig:1"})
	assert.Equal(t, []string{"read a_test.go:90", "it changed a_test.go."}, v.Flags)
	assert.Contains(t, v.Blocks[0], `two</code></div><p class="flag">read b.go:1, a_test.go:2 &lt;now&gt;</p>`)
	assert.Equal(t, 1, strings.Count(string(v.Blocks[0]), `class="flag"`))
}

func TestAFlagLosesALineThatALaterTaskMayHaveMoved(t *testing.T) {
	assert.Equal(t, []string{"T2: read a.go:7", "T1: read a.go (line 3 in its commit)"}, flagsAt(&evidence.Evidence{Tasks: []evidence.Task{
		{ID: "T1", Files: []string{"a.go"}, Flags: []string{"read a.go:3"}},
		{ID: "T2", Files: []string{"a.go"}, Flags: []string{"read a.go:7"}},
	}}))
}

func TestALongOutputHidesNoAttemptAndCanBeReadWhole(t *testing.T) {
	usual, whole := excerpt{}, excerpt{whole: true, from: 1}
	for _, e := range []*excerpt{&usual, &whole} {
		e.add(client.LogLine{Iteration: 1, Source: "claude", Kind: "tool", Text: "Edit a.go"})
		for i := range 5000 {
			e.add(client.LogLine{Iteration: 1, Source: "check", Kind: client.LogOutput, Text: strconv.Itoa(i)})
		}
		e.add(client.LogLine{Iteration: 1, Source: "check", Kind: client.LogEnding, Text: "failed: exit 1"})
	}
	require.Len(t, usual.runs, 2)
	assert.Equal(t, []step{{"tool", "Edit a.go"}}, usual.runs[0].Steps())
	check := usual.runs[1]
	assert.Equal(t, []int{1, 5001 - linesOfARun}, []int{check.Start, check.Omitted})
	assert.Equal(t, step{"ending bad", "failed: exit 1"}, check.Steps()[1])

	require.Len(t, whole.runs, 1)
	assert.Regexp(t, `(?s)^0\n1\n.*\n999$`, whole.runs[0].Steps()[0].Text)
}
