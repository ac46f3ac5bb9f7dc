package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// waitsOf gives each task with those of its phase that it waits for, by stage or by name.
func waitsOf(p *Plan) string {
	var all []string
	for _, t := range p.Tasks {
		var ids []string
		for _, other := range p.Tasks {
			if other.Phase == t.Phase && (!t.Explicit && other.Stage < t.Stage || slices.Contains(t.DependsOn, other.ID)) {
				ids = append(ids, other.ID)
			}
		}
		all = append(all, t.ID+"<"+strings.Join(ids, ","))
	}
	return strings.Join(all, " ")
}

func TestNeighboursMarkedParallelRunTogetherInEveryFormat(t *testing.T) {
	for format, text := range map[string]string{
		"checklist": "- [ ] [P] a\n- [ ] **[P]** b\n- [ ] c\n",
		"headings":  "## [P] Task 1: a\n## Task 2 [P]: b\n## Task 3: c\n",
		"speckit":   "- [ ] T001 [US1] [P] a\n- [ ] T002 b [P]\n- [ ] T003 c\n",
		"steps":     "## Steps\n1. [P] a\n2. [P] b\n3. c\n",
		"phx":       "- [ ] [P1-T1][P][ecto] a\n- [ ] [P1-T2] [P] b\n- [ ] [P1-T3] c\n",
		"thoughts":  "## Phase 1: a [P]\n## Phase 2: [P] b\n## Phase 3: c\n",
	} {
		p := planOf(t, text)
		require.Equal(t, format, p.Format)
		a, b, c := p.Tasks[0], p.Tasks[1], p.Tasks[2]
		assert.Equal(t, "abc", a.Title+b.Title+c.Title, format)
		assert.Equal(t, [2]int{a.Phase, a.Stage}, [2]int{b.Phase, b.Stage}, format)
		assert.Equal(t, 1, c.Phase+c.Stage, format)
		assert.NotEqual(t, "P", a.Concern)
	}
}

func TestWhatATaskWaitsFor(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] a\n- [ ] [P] b\n- [ ] [P] c\n- [ ] d\n":                                             "T1< T2<T1 T3<T1 T4<T1,T2,T3",
		"- [ ] [P] a\n- [ ] b\n- [ ] [P] c\n":                                                      "T1< T2<T1 T3<T1,T2",
		"## Steps\n1. a\n2. b\n3. c\n   Depends on: Step 1\n":                                      "T1< T2<T1 T3<T1",
		"## [P] Step 1: a\n## Step 2: b [P]\n## Step 3: c (depends on 2)\n":                        "T1< T2< T3<T2",
		"- [ ] Press [P]\n- [ ] Press [P] again\n":                                                 "T1< T2<T1",
		"## Task 1: ´x[P]´\n## Task 2: [P](http://a)\n## Task 3: [P] c\n":                          "T1< T2<T1 T3<T1,T2",
		"- [ ] a\n- [ ] b\n- [ ] c (depends on: none)\n- [ ] d\n":                                  "T1< T2<T1 T3< T4<T1,T2,T3",
		"- [ ] a\n- [ ] b\n- [ ] c\n  Depends on: 1\n":                                             "T1< T2<T1 T3<T1",
		"- [ ] a\n- [ ] b\n- [ ] c [Depends on: T1]\n":                                             "T1< T2<T1 T3<T1",
		"- [ ] a\n- [ ] [P] b (depends on none)\n- [ ] [P] c\n":                                    "T1< T2< T3<T1",
		"- [ ] 1 a\n- [ ] Find what depends on 9\n":                                                "T1< T2<T1",
		"- [ ] a\n- [ ] b\n  - [ ] Depends on: none\n":                                             "T1< T2<T1",
		"- [ ] a\n- [ ] b\n  ´´´\n  Depends on: 9\n  ´´´\n\nDepends on: 9\n":                       "T1< T2<T1",
		"- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n  - Depends on: 1\n":                            "T001< T002<T001 T003<T001",
		"- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c, which depends on T001\n":                        "T001< T002<T001 T003<T001,T002",
		"- [ ] [P1-T1] a\n- [ ] [P1-T2] b\n- [ ] [P1-T3] c (depends on T1)\n":                      "P1-T1< P1-T2<P1-T1 P1-T3<P1-T1",
		"- [ ] 1. a\n  - [ ] 1.1 b\n  - [ ] 1.2 c\n- [ ] 2. d (depends on 1)\n":                    "1.1< 1.2<1.1 2<1.1,1.2",
		"## Task 1: a\n## Task 2: b\nDepends on: Task 1, Task 3\n## Task 3: c\nDepends on: none\n": "T1< T2<T1,T3 T3<",
		"## A\n### Task 1: a\n## B\n### Task 1: b\n### Task 2: c\n### Task 3: d\nDepends on: Task 1\n": "P1-T1< " +
			"P2-T1< P2-T2<P2-T1 P2-T3<P2-T1",
	} {
		assert.Equal(t, want, waitsOf(planOf(t, text)), text)
	}
}

func TestHowDependsOnMayBeWritten(t *testing.T) {
	const all = "T1,T2,T3,T4"
	for line, want := range map[string]string{
		"Depends on: T1, Step 2, 3":                            "T1,T2,T3",
		"**Depends on:** Task 2":                               "T2",
		"- **Depends on**: ´T2´ and #3.":                       "T2,T3",
		"_Depends on: Tasks 1-3_":                              "T1,T2,T3",
		"depends on: task 1 through task 3":                    "T1,T2,T3",
		"Depends on: [Task 2](#task-2), [Task 3](#t)":          "T2,T3",
		"Depends on:\n- Task 1\n- Task 3 (the API)":            "T1,T3",
		"Depends on: Task 1,\nTask 3":                          "T1,T3",
		"Depends on: the parser from Task 2, and a key":        "T2",
		"Depends on: Task 1 (can run beside Task 3)":           "T1",
		"Depends on: Task 1; blocks Task 9":                    "T1",
		"Depends on: Task 1. Task 9 is dropped.":               "T1",
		"Depends on: Phase 7, Task 2":                          "T2",
		"Depends on: Tarea 2":                                  "T2",
		"Depends on: None (the first)":                         "",
		"**Depends on:** none, runs beside Task 2":             "",
		"- Depends on: step 1 (needs the API), step 2":         "T1,T2",
		"Depends on: 1 (after review), 2 (requires a key), 3":  "T1,T2,T3",
		"Depends on: Task 1 (which depends on Task 4), Task 2": "T1,T2",
		"Depends on: Task 1 (needs ´save()´), Task 3":          "T1,T3",
		"Depends on: Task 1 (needs the API),\nTask 3":          "T1,T3",
		"Depends on:\n- Task 1 (needs the API)\n- Task 3":      "T1,T3",
		"Depends on: Task 1. Also Task 2, but also Task 3":     "T1,T2,T3",
		"Depends on: Task 1 and all previous tasks":            all,
		"Depends on: Go 1.22, 1.23":                            all,
		"Depends on: 2 new tables in S3":                       all,
		"Depends on: none of the old code":                     all,
		"Depends on:":                                          all,
		"It is slow, and\ndepends on 9.":                       all,
		"Dependencies: none":                                   all,
		"The design depends on Task 9 of the other plan.":      all,
	} {
		p := planOf(t, "## Task 1: a\n## Task 2: b\n## Task 3: c\n## Task 4: d\n## Task 5: e\n"+line+"\n")
		_, got, _ := strings.Cut(waitsOf(p), "T5<")
		assert.Equal(t, want, got, line)
	}
}

func TestADependencyThatCannotBeMetIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"## Task 1: a\nDepends on: Task 7\n":                          "line 1: unknown dependency: T1 depends on 7",
		"- [ ] a\n- [ ] b (depends on T9)\n":                          "line 2: unknown dependency: T2 depends on T9",
		"- [ ] T001 a\n  - Depends on: 4\n":                           "unknown dependency: T001 depends on 4",
		"## Phase 1: a\n**Depends on:** Phase 3\n## Phase 2: b\n":     "unknown dependency: P1 depends on 3",
		"## Task 1: a\nDepends on: 1\n":                               "dependency cycle: T1 -> T1",
		"## Task 1: a\nDepends on: 2\n## Task 2: b\nDepends on: T1\n": "dependency cycle: T1 -> T2 -> T1",
	} {
		_, err := readBytes("", []byte(text))
		require.ErrorContains(t, err, want, text)
	}
}

func TestATitleThatLostItsMarksIsTheSameTask(t *testing.T) {
	p := planOf(t, "- [ ] New\n- [ ] [P] Store it\n- [ ] [P] Read it\n  Depends on: none\n")
	known := []Known{
		{ID: "T1", Title: "[P] Store it", Phase: "Tasks"},
		{ID: "T2", Title: "[P] Read it Depends on: none", Lead: "[P] Read it", Phase: "Tasks"},
	}
	require.Equal(t, 2, Identify(p, known))
	assert.Equal(t, []string{"T3 0.0 _ New", "T1 0.1 _ Store it", "T2 0.1 _ Read it"}, outlineOf(p))
}

func TestVerificationIsATasksOwnOrForTheEndInEveryFormat(t *testing.T) {
	for format, task := range map[string]string{
		"checklist": "- [ ] a\n  Verify: ´./check.sh´\n",
		"speckit":   "- [ ] T001 a\n  - **Verify:** ´./check.sh´\n",
		"phx":       "- [ ] [P1-T1] a\n  - Verify:\n    ´´´sh\n    ./check.sh\n    ´´´\n",
		"headings":  "## Task 1: a\n### Verification\n- ´./check.sh´\n",
		"steps":     "## Step 1: a\nVerify: ´./check.sh´\n",
		"thoughts":  "## Phase 1: a\nVerify: ´./check.sh´\n",
	} {
		for _, closing := range []string{
			"## Verification\n´´´sh\nmake check\n´´´\n", "## Verification\n1. Run ´make check´\n",
			"## Validation and Acceptance\nRun ´make check´ and see it pass.\n",
			"## Notes\nVerify: ´make check´\n", "## Verification (end to end)\nRun ´make check´ at last.\n",
		} {
			p := planOf(t, task+"\n"+closing)
			require.Equal(t, format, p.Format)
			assert.Equal(t, "a", p.Tasks[0].Title)
			assert.Equal(t, []string{"./check.sh"}, p.Tasks[0].Checks, format)
			assert.Empty(t, p.Tasks[0].Files, "%s may not edit its check", format)
			assert.Equal(t, []string{"make check"}, p.FinalChecks, format+closing)
			assert.Empty(t, slices.Concat(p.Checks, p.Warnings), format+closing)
		}
	}
}

func TestABoxUnderVerificationIsATaskOfAChecklist(t *testing.T) {
	p := planOf(t, "## Work\n- [ ] Speed up ´make test´\n## Verification\n- [ ] ´make test´ passes\n")
	require.Len(t, p.Tasks, 2)
	assert.Empty(t, slices.Concat(p.Tasks[0].Checks, p.FinalChecks))
	assert.Equal(t, []string{"make test"}, p.Tasks[1].Checks)
}

func TestAClosingCommandThatMayDoMoreThanVerifyIsLeftToAPerson(t *testing.T) {
	root := repoWith(t, "a.md", "- [ ] a\n## Verification\n´´´sh\nmake test\n"+wipe+"\n´´´\n",
		"b.md", "- [ ] b\n## Verification\n- ´make lint´\n- ´make test´\n")
	p := planAt(t, root, "a.md", "b.md")
	assert.Equal(t, []string{"make test", "make lint"}, p.FinalChecks)
	assert.Equal(t, []string{"Run by hand: `" + wipe + "`"}, p.Phases[0].Manual)
	assert.Contains(t, p.Warnings[0], "--allow-check '"+wipe+"'")

	p, err := Load([]string{filepath.Join(root, "a.md")}, Options{Allow: []string{wipe}})
	require.NoError(t, err)
	assert.Equal(t, []string{"make test", wipe}, p.FinalChecks)
	assert.Empty(t, slices.Concat(p.Warnings, p.Phases[0].Manual))
	require.NoError(t, p.CheckAllowed([]string{wipe}))
}

func TestADraftedPlanReadsRight(t *testing.T) {
	const shape = `# Greeting

Greet each user by name.

%s### Task 1: Store the name
Depends on: none
Files: ´store/name.go´, ´VERSION´

Keep it in memory.

- [ ] A name survives a reload
- [ ] An empty name is refused

Verify: ´go test ./store´

### Task 2: Choose the words
Depends on: none
Files: ´words.po´
Keep them short.
- [ ] There is a greeting
Verify: ´./scripts/check.sh´

%s### Task 3: Greet
Depends on: Task 1, Task 2
Files: ´greet.go´

- [ ] It prints the name

Verify: ´go test .´

## Verification

´´´sh
go vet ./...
´´´
`
	for phases, headings := range map[int][2]string{1: {}, 2: {"## Phase 1: Parts\n\n", "## Phase 2: Whole\n\n"}} {
		p := planOf(t, fmt.Sprintf(shape, headings[0], headings[1]))
		require.Equal(t, "headings", p.Format)
		assert.Len(t, p.Phases, phases)
		assert.Empty(t, slices.Concat(p.Warnings, p.Checks))
		assert.Equal(t, []string{"go vet ./..."}, p.FinalChecks)
		assert.Contains(t, p.Overview, "Greet each user by name.")
		var got []string
		for _, task := range p.Tasks {
			var criteria []string
			for _, c := range task.Criteria {
				criteria = append(criteria, strings.ReplaceAll(c.Text, "`", ""))
			}
			got = append(got, fmt.Sprintf("%s %s, stage %d after %v in %v by %v: %s", task.ID, task.Title, task.Stage,
				task.DependsOn, task.Files, task.Checks, strings.Join(criteria, "; ")))
		}
		assert.Equal(t, []string{
			"T1 Store the name, stage 0 after [] in [store/name.go VERSION] by [go test ./store]: " +
				"A name survives a reload; An empty name is refused; Verify: go test ./store",
			"T2 Choose the words, stage 0 after [] in [words.po] by [./scripts/check.sh]: " +
				"There is a greeting; Verify: ./scripts/check.sh",
			"T3 Greet, stage 0 after [T1 T2] in [greet.go] by [go test .]: It prints the name; Verify: go test .",
		}, got)
	}
}

func TestNoBreakSpacesHideNoDependency(t *testing.T) {
	for _, below := range []string{"Depends on: step 1 (needs the model), step 2", "Depends on:\n  - Step 1\n  - Step 2"} {
		p := planOf(t, "- [ ] Dig\n- [ ] Line\n- [ ] Fill\n  "+strings.NewReplacer("s on", "s\u00a0on", "p ", "p\u00a0", ", ", ",\u00a0").Replace(below)+"\n")
		assert.Equal(t, []string{"T1", "T2"}, p.Tasks[2].DependsOn, below)
	}
}
