package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func savedHomes(t *testing.T) []string {
	paths, err := filepath.Glob("testdata/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, paths, "there is no saved home; `make record` makes one")
	return paths
}

// leaveInMidFlight brings a feature to where every saved home has it: T001 has landed, T002 has a question, T003's
// agent is at work with its file reserved, T004 is to come, and a note is queued.
func leaveInMidFlight(r *testutil.Fixture) {
	r.Commit("tasks.md", `# Tasks

## Phase 1: Start

- [ ] T001 Lay the ground in T001.txt

## Phase 2: Finish

- [ ] T002 [P] Add one half in T002.txt
- [ ] T003 [P] Add the other in T003.txt
- [ ] T004 Join them in T004.txt
`)
	r.Agent(`case $task in
	T001) edit; report done laid '"cost_usd":1.25' ;;
	T002) report question 'Which port?' ;;
	T003) echo draft > T003.txt; touch "$OUT/drafted"; await never ;;
esac`)
	r.Pawl(0, testutil.RunArgs("tasks.md", "--format", "speckit", "--check", "true", "--gate", "final", "--detach")...)
	r.Until("T002 has asked and T003 has begun",
		func() bool { return exists(r, "drafted") && len(r.Status().Questions) == 1 })
	r.Pawl(0, "say", "Keep it short")
	require.Equal(r.T, workflows.Queued, r.Status().Messages[0].State)
	r.Pawl(0, "service", "stop")
}

func exists(r *testutil.Fixture, name string) bool {
	_, err := os.Stat(filepath.Join(r.Out, name))
	return err == nil
}

func TestSavedFeatureIsFinished(t *testing.T) {
	for _, path := range savedHomes(t) {
		t.Run(filepath.Base(path), func(t *testing.T) { finish(t, restore(t, path)) })
	}
}

func TestMigrationIsSafeToKillAtEachStep(t *testing.T) {
	r := restore(t, "testdata/0.1.0.tar.gz")
	faults := filepath.Join(r.Out, "faults")
	require.NoError(t, os.Mkdir(faults, 0o755))
	r.Env = append(r.Env, "PAWL_FAULTS="+faults)
	for _, point := range []string{"begun", "saved", "terminated", "started"} {
		r.Signal("faults/migration-" + point)
		r.Try("service", "run")
		require.NoFileExists(t, filepath.Join(faults, "migration-"+point), "the service did not get there")
	}
	finish(t, r)
	stamp, err := os.ReadFile(filepath.Join(r.Home, "format"))
	require.NoError(t, err)
	assert.Equal(t, strconv.Itoa(home.Format), string(stamp))
}

// finish takes a feature from where leaveInMidFlight left it to its end.
func finish(t *testing.T, r *testutil.Fixture) {
	first := r.Git("rev-parse", "pawl/demo")
	r.Agent(`echo finished >> "$task.txt"`)

	// The service alone takes up the task whose agent did not survive.
	r.Pawl(0, "service", "start")
	r.Until("the feature waits for its answer", func() bool { return r.Status().Settled })
	status := r.Status()
	require.Equal(t, []workflows.QuestionStatus{{Task: "T002", Text: "Which port?"}}, status.Questions,
		status.Detail)
	r.Pawl(0, "answer", "Port 8080")
	r.Pawl(4, "run")
	require.Equal(t, workflows.ForGate, r.Status().Reason)
	r.Pawl(0, "approve")
	r.Until("the feature is done", func() bool { return r.Status().State == workflows.FeatureDone })

	assert.Equal(t, []string{"T001", "T003", "T002", "T004"}, r.Landed())
	assert.Equal(t, []string{"T003", "T002", "T004"}, r.Launched("implement"))
	assert.Equal(t, first, r.Git("rev-parse", "pawl/demo~3"))
	assert.Equal(t, "draft\nfinished", r.Git("show", "pawl/demo:T003.txt"))
	assert.Contains(t, r.Read("prompt-T003-2"), "Keep it short")
	assert.Contains(t, r.Read("prompt-T002-2"), "Port 8080")
	assert.InDelta(t, 1.25, r.Status().CostUSD, 1e-9)
	assert.Contains(t, r.Pawl(0, "events").Stdout, "Lay the ground")
}

func TestNewerDataIsRefusedAndLeftAlone(t *testing.T) {
	for name, c := range map[string]struct{ file, was, is string }{
		"home":     {"format", `\d+`, strconv.Itoa(home.Format + 1)},
		"temporal": {"temporal/db/stamp.json", `"server":"[^"]*"`, `"server":"99.0.0"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := restore(t, savedHomes(t)[0])
			read := func(file string) []byte {
				data, err := os.ReadFile(filepath.Join(r.Home, file))
				require.NoError(t, err)
				return data
			}
			stamp := regexp.MustCompile(c.was).ReplaceAll(read(c.file), []byte(c.is))
			history := read("temporal/db/history.db")
			require.NoError(t, os.WriteFile(filepath.Join(r.Home, c.file), stamp, 0o600))
			for _, command := range [][]string{{"run"}, {"status"}, {"service", "start"}} {
				out := r.Try(command...)
				assert.NotZero(t, out.Code, command)
				assert.Contains(t, out.Stderr, "written by a newer pawl", command)
				assert.Contains(t, out.Stderr, "upgrade pawl", command)
			}
			assert.Equal(t, stamp, read(c.file))
			assert.True(t, string(history) == string(read("temporal/db/history.db")), "the database was changed")
			assert.Empty(t, r.Launched("implement"))
		})
	}
}
