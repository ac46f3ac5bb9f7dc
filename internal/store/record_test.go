package store

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/plan"
)

// released holds a journal that 0.1.0 wrote, with every kind that it had. Its feature was merged, then started afresh.
var released = Folder{Dir: "testdata/0.1.0"}

// laterKinds has a line of each kind that was added after 0.1.0.
const laterKinds = `{"id":"a","kind":"owed","task":"T1","phase":"Tasks"}
{"id":"p","kind":"proved","task":"T1","proof":"review","flags":["a test is gone"]}
{"id":"b","kind":"check-owed","task":"T1","text":"make"}
{"id":"c","kind":"criterion-owed","task":"T1","text":"It looks right"}
{"id":"d","kind":"waived","keys":["b5bea41b6c623f7c"]}
{"id":"e","kind":"read","keys":["note"]}
{"id":"f","kind":"spent","spend":{"runs":1,"usd":2}}
{"id":"g","kind":"brief","text":"Resolve it","about":["a.txt"],"url":"https://forge.example/1"}
{"id":"h","kind":"replied"}
`

func releasedLines(t *testing.T) string {
	data, err := os.ReadFile(released.Path("journal.jsonl"))
	require.NoError(t, err)
	return string(data)
}

func journalOf(t *testing.T, lines string) *Journal {
	folder := Folder{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(folder.Path("journal.jsonl"), []byte(lines), 0o600))
	journal, err := folder.Journal()
	require.NoError(t, err)
	return journal
}

func TestEveryKindKeepsItsStoredKeys(t *testing.T) {
	seen := map[string]bool{}
	for line := range strings.Lines(releasedLines(t) + laterKinds) {
		record := decode([]byte(line))
		written, err := json.Marshal(record)
		require.NoError(t, err)
		assert.JSONEq(t, line, string(written))
		seen[kindOf(record)] = true
	}
	assert.Equal(t, slices.Sorted(maps.Keys(kinds)), slices.Sorted(maps.Keys(seen)))
}

func TestAReleasedJournalIsFolded(t *testing.T) {
	lines := releasedLines(t)
	j := journalOf(t, lines[:strings.Index(lines, `"kind":"restarted"`)])
	first, third, feature := j.Of("T1"), j.Of("T3"), j.Feature()

	assert.Equal(t, StatusLanded, first.Status)
	require.Len(t, first.Runs, 2)
	assert.Equal(t, "the rest", first.Runs[0].Return.Handoff.Remaining)
	assert.Nil(t, first.Handoff, "a commit ends the handoff")
	assert.Equal(t, []string{"Makefile", "composer.lock", "one.txt"}, first.Files())
	assert.True(t, first.Confirmed)
	assert.Equal(t, StatusSkipped, third.Status)
	assert.Contains(t, third.Explain(), "Tried (iteration 1): tried; it failed: `make test` failed")
	assert.Equal(t, Review, j.Of("fix-1").Extra.Cause)
	assert.Equal(t, []string{"use make"}, feature.Learnings)
	assert.Equal(t, "Keep it short", feature.Notes[0].Text, "a marker is no note")
	assert.Equal(t, Relay, feature.Asked[0].Action)
	assert.Equal(t, "approved", Last(feature.Closings).How)
	assert.Equal(t, Last(feature.Deliveries).Commit, Last(feature.Merges).Commit)
	assert.Empty(t, feature.Unreturned)

	afresh := journalOf(t, lines)
	assert.False(t, afresh.Of("T1").Known)
	assert.True(t, afresh.Marked(LocksChanged))
	assert.False(t, afresh.Marked(Marker("another")))
	assert.InDelta(t, 2.5, afresh.Spend().USD, 0)
}

func TestDamagedLinesAndUnknownKindsArePassedOver(t *testing.T) {
	j := journalOf(t, "null\n[1]\n"+`{"id":"a","kind":"landed","task":"T1","commit":7}
{"id":"b","kind":"new","task":"T1"}
{"id":"c","kind":"blocked","task":"T1","text":"red"}
`)
	assert.Nil(t, j.Of("T1").Landed)
	assert.Equal(t, plan.Blocked, j.Of("T1").state(plan.Task{}))
}

func TestAppendsLeaveAReadersHistoryAlone(t *testing.T) {
	j := journalOf(t, `{"id":"a","kind":"launched","task":"T1"}`+"\n")
	task, feature := j.Of("T1"), j.Feature()
	require.NoError(t, j.Append(task.Launch.Returned(agent.Outcome{})))

	assert.Nil(t, task.Runs[0].Return)
	assert.Equal(t, []*Launched{task.Launch}, feature.Unreturned)
	assert.Same(t, j.ReturnOf("a"), j.Of("T1").Runs[0].Return)
	assert.Empty(t, j.Feature().Unreturned)
}
