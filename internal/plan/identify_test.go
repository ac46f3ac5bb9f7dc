package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIdentifyFollowsTasksThroughEdits(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		want                []string
		shared              int
	}{
		{"inserted and moved", "- [ ] a\n- [ ] b\n", "- [ ] new\n- [ ] B\n- [x] *a*\n- [ ] last\n",
			[]string{"T3", "T2", "T1", "T4"}, 2},
		{"removed", "- [ ] a\n- [ ] b\n", "- [ ] a\n- [ ] c\n", []string{"T1", "T3"}, 1},
		{"same titles", "## A\n- [ ] test\n## B\n- [ ] test\n- [ ] test\n",
			"## Z\n- [ ] test\n## B\n- [ ] test\n- [ ] test\n## A\n- [ ] test\n",
			[]string{"T4", "T2", "T3", "T1"}, 3},
		{"renumbered", "- [ ] T001 a\n- [ ] T002 b\n", "- [ ] T001 new\n- [ ] T002 a\n- [ ] T003 b\n",
			[]string{"T001a", "T001", "T002"}, 2},
		{"reworded", "- [ ] T001 a\n- [ ] T002 b\n", "- [ ] T001 a\n- [ ] T002 other\n", []string{"T001", "T002"}, 2},
		{"a slip corrected", "- [ ] T001 Add the lgin form\n", "- [ ] T001 Add the login form\n", []string{"T001"}, 1},
		{"a note added", "- [ ] [P1-T1] Add it\n", "- [ ] [P1-T1] Add it — soon\n", []string{"P1-T1"}, 1},
		{"another plan", "- [ ] T001 Add login\n", "- [ ] T001 Drop cache\n", []string{"T001a"}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			before, after := planOf(t, c.before), planOf(t, c.after)
			var known []Known
			for _, task := range before.Tasks {
				known = append(known, Known{task.ID, task.OwnID, task.Title, task.Lead, before.Phases[task.Phase].Name, nil})
			}
			require.Equal(t, c.shared, Identify(after, known))
			require.Equal(t, c.want, idsOfTasks(after))
		})
	}
}

func TestIdentifyKeepsNumbersThatNoCommitUsed(t *testing.T) {
	p := planOf(t, "- [x] a\n- [ ] b\n- [ ] c\n")
	require.Equal(t, 1, Identify(p, []Known{{ID: "T2", Title: "b"}}))
	require.Equal(t, []string{"T1", "T2", "T3"}, idsOfTasks(p))
}

func TestDependenciesAndTicksFollowChangedIDs(t *testing.T) {
	p := planOf(t, "- [ ] T001 new\n- [ ] T002 old\n- [ ] T003 last (depends on T002)\n")
	Identify(p, []Known{{ID: "T001", OwnID: true, Title: "old"}})
	require.Equal(t, []string{"T001"}, p.Tasks[2].DependsOn)
	require.Equal(t, "- [ ] T001 new\n- [x] T002 old\n- [ ] T003 last (depends on T002)\n",
		saveProgress(t, p, Progress{Tasks: []Mark{{ID: "T001", State: Done}}})["demo.md"])
}
