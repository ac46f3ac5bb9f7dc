package steer

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for other processes, so more of them fit than there are cores. A flag still wins.
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

// verbs are added to the rig's. `meet NAME N` returns once N agents have called it, and so only if they run at once.
const verbs = `meet() { echo "$task" >> "$OUT/$1"
	while [ -d "$OUT" ] && [ "$(wc -l < "$OUT/$1")" -lt "$2" ]; do sleep 0.05; done; }
landed() { until [ ! -d "$OUT" ] || git log --format=%s "pawl/$PAWL_FEATURE" | grep -qF "[$1]"; do sleep 0.1; done; }
find_high() { report done reviewed "\"findings\":[{\"severity\":\"high\",\"text\":\"$1\"}]"; }
`

type world struct{ *testutil.Fixture }

func newWorld(t *testing.T, script string) world {
	t.Helper()
	t.Parallel()
	w := world{testutil.New(t)}
	w.Agent(verbs + script)
	w.Commit("README", "A project.\n")
	return w
}

type story struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Files     []string `json:"files,omitempty"`
	DependsOn []string `json:"dependsOn"`
	Criteria  []string `json:"acceptanceCriteria,omitempty"`
	Passes    bool     `json:"passes"`
}

// graph commits a plan whose tasks run side by side, and returns its path.
func (w world) graph(path string, stories ...story) string {
	for i, s := range stories {
		stories[i].Title, stories[i].DependsOn = "Make "+s.ID, append([]string{}, s.DependsOn...)
	}
	text, err := json.MarshalIndent(map[string][]story{"userStories": stories}, "", "  ")
	require.NoError(w.T, err)
	w.Commit(path, string(text)+"\n")
	return path
}

func (w world) free(ids ...string) string {
	var stories []story
	for _, id := range ids {
		stories = append(stories, story{ID: id})
	}
	return w.graph("prd.json", stories...)
}

func (w world) checklist(rows int) string {
	w.Commit("plan.md", testutil.Checklist(rows))
	return "plan.md"
}

// run runs a plan as the feature demo, unless the flags name another.
func (w world) run(code int, plan string, flags ...string) testutil.Outcome {
	w.T.Helper()
	return w.Pawl(code, testutil.RunArgs(plan, append([]string{"--check", "test -f README"}, flags...)...)...)
}

func (w world) detach(plan string, flags ...string) {
	w.T.Helper()
	w.run(0, plan, append(flags, "--detach")...)
}

func decode[T any](w world, args ...string) T {
	w.T.Helper()
	var value T
	require.NoError(w.T, json.Unmarshal([]byte(w.Pawl(0, append(args, "--json")...).Stdout), &value))
	return value
}

// until waits for a feature's status to fit, and fails at once if it has come to rest as another.
func (w world) until(name, what string, fits func(workflows.Status) bool) workflows.Status {
	w.T.Helper()
	var status workflows.Status
	w.Until(what, func() bool {
		status = decode[workflows.Status](w, "status", "--feature", name)
		require.False(w.T, status.Settled && !fits(status), "waited until %s, but: %+v", what, status)
		return fits(status)
	})
	return status
}

func (w world) done(name string) workflows.Status {
	w.T.Helper()
	return w.until(name, name+" is done", func(s workflows.Status) bool { return s.State == workflows.FeatureDone })
}

func (w world) gate() workflows.GateStatus {
	w.T.Helper()
	return *w.until("demo", "a gate is open", func(s workflows.Status) bool { return s.Settled && s.Gate != nil }).Gate
}

func task(status workflows.Status, id string) workflows.TaskStatus {
	return status.Tasks[slices.IndexFunc(status.Tasks, func(t workflows.TaskStatus) bool { return t.ID == id })]
}

// launched waits for a launch, and returns its prompt.
func (w world) launched(task string, iteration int) string {
	w.T.Helper()
	w.Until(fmt.Sprint(task, " is in iteration ", iteration), func() bool {
		return strings.Contains(w.Read("launches"), fmt.Sprintf(" %s %d ", task, iteration))
	})
	return w.prompt(task, iteration)
}

func (w world) prompt(task string, iteration int) string {
	return w.Read(fmt.Sprintf("prompt-%s-%d", task, iteration))
}

// told returns the texts of demo's events of one type.
func (w world) told(kind string) []string {
	w.T.Helper()
	var texts []string
	for _, event := range lines[store.Event](w, w.Pawl(0, "events", "--feature", "demo", "--json").Stdout) {
		if event.Type == kind {
			texts = append(texts, event.Text)
		}
	}
	return texts
}

func lines[T any](w world, text string) []T {
	w.T.Helper()
	var values []T
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && strings.HasSuffix(line, "\n") {
			var value T
			require.NoError(w.T, json.Unmarshal([]byte(line), &value), line)
			values = append(values, value)
		}
	}
	return values
}

// install puts a script on the PATH of pawl and of all that it starts.
func (w world) install(name, script string) {
	at := slices.IndexFunc(w.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	path := strings.TrimPrefix(w.Env[at], "PATH=")
	require.NoError(w.T, os.WriteFile(filepath.Join(path, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func (w world) show(path string) string { return w.Git("show", "pawl/demo:"+path) }
