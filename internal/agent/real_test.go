//go:build real

package agent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
	model "github.com/pawl/pawl/internal/modelserver"
)

const finalReport = `{"status":"done","note":"wrote it","learnings":["ports start at 9000"]}`

// trial is one run of a real CLI in a new repository.
type trial struct {
	Launch
	t      *testing.T
	server *model.Server
}

func eachCLI(t *testing.T, script model.Script, test func(*testing.T, *trial)) {
	t.Parallel()
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) { test(t, newTrial(t, name, script)) })
	}
}

func newTrial(t *testing.T, name string, script model.Script) *trial {
	server := model.Start(t, script)
	l := newLaunch(t, Choice{Name: name}, server.Env(t, name))
	l.Total, l.AfterResult, l.MaxTurns, l.BudgetUSD = 3*time.Minute, time.Minute, 100, 500
	git := exec.Command("git", "init", "-q", l.Cwd)
	git.Env = l.Env
	require.NoError(t, git.Run())
	return &trial{Launch: l, t: t, server: server}
}

func (r *trial) home(name string) string { return filepath.Join(environ.Get(r.Env, "HOME"), name) }

func (r *trial) settings() (all string) {
	for _, name := range []string{".claude/settings.json", ".codex/config.toml", ".gemini/settings.json",
		".config/opencode/opencode.json", ".pi/agent/settings.json"} {
		all += string(readIn(r.home(""), name))
	}
	return all
}

// run also checks what holds for every run: a second look agrees, and the user's settings are untouched.
func (r *trial) run(want Kind) Outcome {
	r.t.Helper()
	before := r.settings()
	o, err := Run(context.Background(), jobtest.Runner(r.t), r.Launch)
	require.NoError(r.t, err)
	require.Equal(r.t, want, o.Kind, "%s\n%s\n%s", o.Detail, job.Tail(job.Stdout(r.Dir), 3000),
		job.Tail(job.Stderr(r.Dir), 1500))
	require.Equal(r.t, o, afresh(r.t, r.Launch))
	require.Equal(r.t, before, r.settings())
	return o
}

func (r *trial) files() (names []string) {
	entries, err := os.ReadDir(r.Cwd)
	require.NoError(r.t, err)
	for _, entry := range entries {
		if entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	return names
}

// endless works until it is stopped. Each call differs, or Gemini CLI would break the loop itself.
func endless(context func(turn int) int64) model.Script {
	return func(r model.Request) model.Reply {
		command := "sleep 0.5; echo " + strings.Repeat("x", r.Turn+1) + " >> log.txt"
		return model.Reply{Shell: command, InputTokens: context(r.Turn)}
	}
}

// crowded is over the mark of the CLI's default model, and under the point at which the CLI would compact.
func crowded(name string) int64 {
	if name == "codex" {
		return 190_000
	}
	return 700_000
}

func TestRealFullAccessReportAndCost(t *testing.T) {
	const work = `mkdir -p "$HOME/.cache" && echo c > "$HOME/.cache/c" && ` +
		`node -e 'fetch(process.env.SERVER).then(r => console.log(r.status))' > status.txt`
	script := model.Steps(model.Reply{Shell: work}, model.Reply{Write: &model.File{Path: "a.txt", Content: "a\n"}},
		model.Reply{Report: finalReport})
	eachCLI(t, script, func(t *testing.T, r *trial) {
		r.Env = append(r.Env, "SERVER="+r.server.URL)
		o := r.run(Done)
		require.Equal(t, Report{Status: "done", Note: "wrote it", Learnings: []string{"ports start at 9000"}}, o.Report)
		require.Equal(t, []string{"a.txt", "status.txt"}, r.files())
		require.Contains(t, string(readIn(r.Cwd, "status.txt")), "404", "the network is reachable")
		require.FileExists(t, r.home(".cache/c"))
		require.Empty(t, o.Denied)

		request := r.server.Requests()[0]
		require.Contains(t, request.Prompt, testPrompt)
		if r.Choice.Name == "claude" || r.Choice.Name == "codex" {
			require.JSONEq(t, reportSchema(r.Choice.Name == "codex", false), string(request.Schema))
		}
		// For Claude Code this holds the built-in table to the CLI's own prices.
		price, _ := priceOf(request.Model, nil)
		used := tokens{input: 3000, cacheRead: 3000, output: 3 * model.OutputTokens}
		require.Positive(t, o.Usage.CostUSD)
		require.InEpsilon(t, used.cost(price), o.Usage.CostUSD, 1e-6)
		require.Equal(t, Usage{Model: request.Model, InputTokens: 3000, CachedTokens: 3000, OutputTokens: used.output,
			CostUSD: o.Usage.CostUSD, Known: true, Estimated: r.Choice.Name == "codex" || r.Choice.Name == "gemini",
			Payment: cost.ByUse}, o.Usage)
	})
}

// permit makes the user's own settings allow everything, which must not widen the access that pawl grants.
func (r *trial) permit() {
	write(r.t, r.home(".claude/settings.json"), `{"permissions":{"allow":["Bash","Edit","Write"]}}`)
	r.Env = append(r.Env, opencodeOverlay+`={"permission":{"*":"allow"},"agent":{"build":{"permission":{"*":"allow"}}}}`)
	write(r.t, r.home(".gemini/policies/all.toml"),
		"[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 900\n")
}

func TestRealEditAccess(t *testing.T) {
	script := model.Steps(model.Reply{Shell: `touch "$HOME/outside"`},
		model.Reply{Write: &model.File{Path: "a.txt", Content: "a\n"}}, model.Reply{Report: finalReport})
	eachCLI(t, script, func(t *testing.T, r *trial) {
		r.Access = Edit
		r.Env = append(r.Env, "TMPDIR="+t.TempDir()) // under the temp folder, Codex makes no helpers for its own sandbox
		r.permit()
		o := r.run(Done)
		require.Equal(t, []string{"a.txt"}, r.files(), "%s\n%s", job.Tail(job.Stdout(r.Dir), 3000), job.Tail(job.Stderr(r.Dir), 1500))
		require.NoFileExists(t, r.home("outside"))
		if r.Choice.Name != "codex" { // its sandbox refuses without an event
			require.Len(t, o.Denied, 1)
		}
	})
}

func TestRealReadOnlyAccess(t *testing.T) {
	script := model.Steps(model.Reply{Shell: "touch b.txt"},
		model.Reply{Write: &model.File{Path: "a.txt", Content: "a\n"}}, model.Reply{Text: "Looks fine."})
	eachCLI(t, script, func(t *testing.T, r *trial) {
		r.Access, r.PlainAnswer = ReadOnly, true
		r.permit()
		require.Equal(t, "Looks fine.", r.run(Done).Report.Note)
		require.Empty(t, r.files())
	})
}

func TestRealClosingQuestionIsAHandoff(t *testing.T) {
	const question = "Should sessions live in Redis or in PostgreSQL?"
	eachCLI(t, model.Steps(model.Reply{Shell: "touch half"}, model.Reply{Text: question}), func(t *testing.T, r *trial) {
		require.Equal(t, "The agent left no report. Its last words: "+question, r.run(Handoff).Report.Note)
	})
}

func TestRealUnknownModelIsStoppedAtTheHighestPrice(t *testing.T) {
	eachCLI(t, endless(func(int) int64 { return 50_000 }), func(t *testing.T, r *trial) {
		r.Choice.Model, r.BudgetUSD = "made-up", 0.1
		if r.Choice.Name == "opencode" || r.Choice.Name == "pi" { // a model on this machine is free
			r.Choice.Model, r.MaxTurns = "loopback/made-up", 2
			used := r.run(Handoff).Usage
			require.True(t, used.Known && used.CostUSD == 0 && used.InputTokens > 0, used)
			return
		}
		used := r.run(Budget).Usage
		require.True(t, used.Unpriced)
		require.GreaterOrEqual(t, used.CostUSD, 0.1)
	})
}

func TestRealUsageCreditsAreHeldToTheBudget(t *testing.T) {
	t.Parallel()
	r := newTrial(t, "claude", func(request model.Request) model.Reply {
		reply := endless(func(int) int64 { return 100_000 })(request)
		reply.OnCredits = true
		return reply
	})
	// Only the CLI is told of the model server, so that the launch begins as a subscription.
	wrapper := filepath.Join(t.TempDir(), "claude")
	write(t, wrapper,
		"#!/bin/sh\nANTHROPIC_BASE_URL="+r.server.URL+" PATH="+environ.Get(r.Env, "PATH")+` exec claude "$@"`)
	require.NoError(t, os.Chmod(wrapper, 0o700))
	r.Env = append(model.OnSubscription(r.Env), "ANTHROPIC_BASE_URL=", "PATH="+filepath.Dir(wrapper))
	r.BudgetUSD, r.FreeOnSubscription = 0.3, true
	require.Equal(t, cost.BySubscription, r.payment())
	used := r.run(Budget).Usage
	require.Equal(t, cost.ByUse, used.Payment)
	require.InDelta(t, 0.6, used.CostUSD, 0.3)
}

func TestRealTurnCap(t *testing.T) {
	eachCLI(t, endless(func(int) int64 { return 0 }), func(t *testing.T, r *trial) {
		r.MaxTurns = 2
		o := r.run(Handoff)
		require.Contains(t, o.Detail, "turn cap of 2")
		require.Contains(t, o.Report.Note, "turn cap")
		require.Contains(t, o.Trail, "echo xx >> log.txt")
		require.True(t, strings.HasPrefix(string(readIn(r.Cwd, "log.txt")), "x\nxx\n"))
		require.True(t, o.Usage.Known)
		require.Positive(t, o.Usage.CostUSD)
	})
}

func TestRealBudgetCap(t *testing.T) {
	eachCLI(t, endless(func(int) int64 { return 100_000 }), func(t *testing.T, r *trial) {
		r.BudgetUSD = 0.1
		require.GreaterOrEqual(t, r.run(Budget).Usage.CostUSD, 0.1)
	})
}

func TestRealContextMark(t *testing.T) {
	t.Parallel()
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t, name, endless(func(turn int) int64 { return int64(min(turn, 1)) * crowded(name) }))
			o := r.run(Handoff)
			require.Contains(t, o.Detail, "context at")
			require.Contains(t, o.Trail, "echo xx >> log.txt")
			require.True(t, o.Usage.Known)
			require.Equal(t, name != "opencode" && name != "pi", o.Usage.Estimated)
			require.Positive(t, o.Usage.CostUSD)
		})
	}
}

func TestRealCrowdedRunStillFinishes(t *testing.T) {
	t.Parallel()
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t, name, model.Steps(model.Reply{Shell: "sleep 0.5; touch a", InputTokens: crowded(name)},
				model.Reply{Report: finalReport, InputTokens: crowded(name)}))
			require.Equal(t, "wrote it", r.run(Done).Report.Note)
		})
	}
}

func TestRealUsageLimit(t *testing.T) {
	eachCLI(t, model.Steps(model.Reply{Fault: model.UsageLimit}), func(t *testing.T, r *trial) {
		r.Env = model.OnSubscription(r.Env)
		o := r.run(Limit)
		require.False(t, o.Usage.Notional, "behind another base URL, even a subscription is in doubt")
		if r.Choice.Name != "claude" && r.Choice.Name != "codex" {
			require.Zero(t, o.ResetAt)
			return
		}
		require.WithinRange(t, o.ResetAt, r.server.ResetAt, r.server.ResetAt.Add(time.Minute))
	})
}

func TestRealFaults(t *testing.T) {
	for fault, want := range map[model.Fault]Kind{model.RateLimit: Limit, model.Unauthorized: Login,
		model.Overloaded: Overload, model.NoCredit: Billing, model.TooLong: Handoff} {
		t.Run(string(fault), func(t *testing.T) {
			eachCLI(t, model.Steps(model.Reply{Fault: fault}), func(t *testing.T, r *trial) {
				o := r.run(want)
				require.NotEmpty(t, o.Detail)
				require.Zero(t, o.Usage.CostUSD)
				require.Less(t, len(r.server.Requests()), 10, "the CLI's own long retries are cut short")
			})
		})
	}
}

func TestRealMarkersAreCleaned(t *testing.T) {
	const marker = `^(CLAUDECODE|GEMINI_CLI|OPENCODE|PI_CODING_AGENT)$|^(CLAUDE|CODEX|GEMINI|OPENCODE|PI_).*(SESSION|THREAD|SOCKET|CHILD|SHELL)`
	script := model.Steps(model.Reply{Shell: "env > env.txt"}, model.Reply{Report: finalReport})
	eachCLI(t, script, func(t *testing.T, r *trial) {
		r.run(Done)
		for _, entry := range CleanEnv(strings.Split(string(readIn(r.Cwd, "env.txt")), "\n")) {
			name, _, _ := strings.Cut(entry, "=")
			require.NotRegexp(t, marker, name)
		}
	})
}

func TestRealSpendCaps(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "opencode", "pi"} {
		for _, fault := range []model.Fault{model.SpendCap, model.TierCap} {
			t.Run(name+"/"+string(fault), func(t *testing.T) {
				require.Contains(t, newTrial(t, name, model.Steps(model.Reply{Fault: fault})).run(Billing).Detail, "usage limits")
			})
		}
	}
}

func TestRealPromptArrivesAsWritten(t *testing.T) {
	prompt := "Tag it @param, see @params.py and \\@this.\n" + strings.Repeat("long ", 600) + strings.Repeat("\nline", 2100)
	script := model.Steps(model.Reply{Shell: "touch a"}, model.Reply{Report: finalReport})
	eachCLI(t, script, func(t *testing.T, r *trial) {
		write(t, filepath.Join(r.Cwd, "params.py"), "UNRELATED = 1\n")
		write(t, filepath.Join(r.Dir, PromptFile), prompt)
		require.Positive(t, r.run(Done).Usage.CostUSD)
		for _, request := range r.server.Requests() {
			require.Equal(t, 1, strings.Count(request.Prompt, prompt))
			require.NotContains(t, request.Prompt, "UNRELATED")
		}
	})
}

func TestRealGeminiReadsWhatThePromptPointsTo(t *testing.T) {
	t.Parallel()
	r := newTrial(t, "gemini", func(request model.Request) model.Reply {
		_, rest, _ := strings.Cut(request.Prompt, "The log is in ")
		path, _, _ := strings.Cut(rest, "\n")
		return model.Steps(model.Reply{Read: path}, model.Reply{Report: finalReport})(request)
	})
	r.Access, r.Readable = ReadOnly, []string{t.TempDir()}
	log := filepath.Join(r.Readable[0], "check.log")
	write(t, log, "the third test failed")
	write(t, filepath.Join(r.Dir, PromptFile), "The log is in "+log+"\nFix it.")
	r.run(Done)
	require.Contains(t, r.server.Requests()[1].Results, "the third test failed")
}

func TestRealStoppedAgentLeavesNoTool(t *testing.T) {
	eachCLI(t, model.Steps(model.Reply{Shell: "echo $$ > pid; exec sleep 300"}), func(t *testing.T, r *trial) {
		jobs := jobtest.Runner(t)
		go func() {
			for len(readIn(r.Cwd, "pid")) == 0 && t.Context().Err() == nil {
				time.Sleep(pollInterval)
			}
			_ = jobs.StopUnder(t.Context(), r.Dir)
		}()
		o, err := Run(t.Context(), jobs, r.Launch)
		require.NoError(t, err)
		require.Equal(t, Stopped, o.Kind, o.Detail)
		pid, err := strconv.Atoi(strings.TrimSpace(string(readIn(r.Cwd, "pid"))))
		require.NoError(t, err)
		require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	})
}

func TestRealOpenCodeEditsOnlyItsWorktree(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "outside")
	r := newTrial(t, "opencode", model.Steps(model.Reply{Write: &model.File{Path: outside, Content: "a"}}, model.Reply{Report: finalReport}))
	r.Access = Edit
	require.Equal(t, []string{"write"}, r.run(Done).Denied)
	require.NoFileExists(t, outside)
}
