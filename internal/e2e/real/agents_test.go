//go:build real

package real

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	model "github.com/pawl/pawl/internal/modelserver"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/workflows"
)

const (
	greetings = "# Greetings\n\n- [ ] Greet in English\n- [ ] Greet in French\n"
	// spelling is the check. Its complaint is in no prompt until it has failed.
	spelling  = "#!/bin/sh\ngrep -qx hello en.txt || { echo \"en.txt is misspelt: $(cat en.txt)\"; exit 1; }\n"
	complaint = "en.txt is misspelt: helo"
	finding   = "fr.txt has no capital letter"
)

// vendors has, for each agent, how its models' names begin, and the agent that reviews it and stands in for it.
var vendors = map[string]struct{ models, other string }{
	"claude": {"claude", "codex"}, "codex": {"gpt", "gemini"}, "gemini": {"gemini", "claude"},
	"opencode": {"opencode-", "pi"}, "pi": {"pi-", "opencode"},
}

func isReview(r model.Request) bool { return strings.Contains(r.Prompt, "# Review: code") }

// greeter plays a model that misspells its first file, fixes it once it has seen the check's complaint, and reviews.
func greeter(r model.Request) model.Reply {
	work := func(first model.Reply, note string) model.Reply {
		return model.Steps(first, model.Reply{Report: fmt.Sprintf(`{"status":"done","note":%q}`, note)})(r)
	}
	switch {
	case isReview(r):
		return model.Reply{Report: fmt.Sprintf(
			`{"status":"done","note":"Sound.","findings":[{"severity":"low","text":%q}]}`, finding)}
	case strings.Contains(r.Prompt, "# Your task: T2"):
		return work(model.Reply{Write: &model.File{Path: "fr.txt", Content: "bonjour\n"}}, "Wrote the French.")
	case strings.Contains(r.Prompt, complaint):
		return work(model.Reply{Shell: "echo hello > en.txt"}, "Fixed the spelling.")
	}
	return work(model.Reply{Shell: "echo helo > en.txt"}, "Wrote the English.")
}

func eachAgent(t *testing.T, test func(t *testing.T, name string)) {
	for name := range vendors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// withAgents returns a rig in which an agent and its other talk to a scripted model.
func withAgents(t *testing.T, name string, script model.Script) (*testutil.Fixture, *model.Server) {
	server := model.Start(t, script)
	env := server.Env(t, name, vendors[name].other) // first, so that its folders outlast the service
	r := testutil.New(t)
	r.Env = append(r.Env, env...)
	r.Commit("demo.md", greetings)
	r.Commit("spelling.sh", spelling)
	return r, server
}

func TestPlanWithRealAgent(t *testing.T) {
	eachAgent(t, func(t *testing.T, name string) {
		r, server := withAgents(t, name, greeter)
		reviewer := vendors[name].other
		r.Commit("pawl.yaml", "roles:\n  review: {agent: "+reviewer+"}\n")
		r.Pawl(0, "run", "demo.md", "--agent", name, "--check", "./spelling.sh", "--review", "code")

		require.Equal(t, []string{"T1", "T2"}, r.Landed())
		require.Equal(t, "hello", r.Git("show", "pawl/demo:en.txt"))
		require.Equal(t, "demo.md\nen.txt\nfr.txt", r.Git("diff", "--name-only", "main", "pawl/demo"))
		require.Contains(t, r.Git("log", "--format=%b", "pawl/demo"), "Fixed the spelling.")
		status := r.Status()
		require.Equal(t, []int{2, 1}, []int{status.Tasks[0].Attempts, status.Tasks[1].Attempts})
		require.Contains(t, r.Pawl(0, "logs", "T1").Stdout, "echo helo > en.txt")
		require.Contains(t, r.Pawl(0, "report", "--output", "-").Stdout, finding)

		require.True(t, slices.ContainsFunc(server.Requests(), isReview))
		cost := r.Pawl(0, "cost").Stdout
		for _, request := range server.Requests() {
			asked := map[bool]string{false: name, true: reviewer}[isReview(request)]
			require.Contains(t, request.Model, vendors[asked].models)
			require.Contains(t, cost, request.Model)
		}
		require.Positive(t, status.CostUSD)
		require.Contains(t, cost, "review")
	})
}

func TestFallbackTakesOverDuringAUsageLimit(t *testing.T) {
	eachAgent(t, func(t *testing.T, name string) {
		limited := func(r model.Request) bool { return strings.HasPrefix(r.Model, vendors[name].models) }
		r, server := withAgents(t, name, func(request model.Request) model.Reply {
			switch {
			case !limited(request):
				return greeter(request)
			case request.Turn == 0:
				return model.Reply{Shell: "echo hello > en.txt; echo kept > early.txt"}
			}
			return model.Reply{Fault: model.UsageLimit}
		})
		r.Env = model.OnSubscription(r.Env)
		r.Commit("pawl.yaml", "fallback: ["+vendors[name].other+"]\n")
		r.Pawl(0, "run", "demo.md", "--agent", name, "--check", "test -f early.txt", "--only", "T1")

		require.Equal(t, []string{"T1"}, r.Landed())
		require.Equal(t, "kept", r.Git("show", "pawl/demo:early.txt"), "the limited agent's edits stay")
		task := r.Status().Tasks[0]
		require.Equal(t, workflows.TaskDone, task.State)
		require.Equal(t, 1, task.Attempts, "the limit costs no attempt")
		requests := server.Requests()
		require.True(t, limited(requests[0]))
		require.Contains(t, requests[len(requests)-1].Model, vendors[vendors[name].other].models)
		require.Contains(t, r.Pawl(0, "events").Stdout, "limit")
	})
}
