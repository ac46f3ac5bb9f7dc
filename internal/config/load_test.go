package config

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/notify"
	"github.com/pawl/pawl/internal/sandbox"
)

// layers are the sources of one Load, lowest first.
type layers struct {
	implied    Implied
	user, repo string
	env        []string
	flags      Flags
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
}

func (l layers) load(t *testing.T) (Settings, error) {
	home, repo := t.TempDir(), t.TempDir()
	write(t, filepath.Join(home, ".config/pawl/pawl.yaml"), l.user)
	write(t, filepath.Join(repo, "pawl.yaml"), l.repo)
	s, err := Load(repo, append(l.env, "HOME="+home), l.flags, l.implied)
	s.Files = nil
	return s, err
}

func (l layers) must(t *testing.T) Settings {
	t.Helper()
	s, err := l.load(t)
	require.NoError(t, err)
	return s
}

func commands(runs ...string) []check.Check {
	var out []check.Check
	for _, run := range runs {
		out = append(out, check.Check{Run: run})
	}
	return out
}

func TestDefaults(t *testing.T) {
	t.Setenv("PAWL_TEAMS", "9") // only the given environment counts
	s, err := Load(t.TempDir(), nil, Flags{}, Implied{})
	require.NoError(t, err)
	assert.Equal(t, []int{3, 3, 10, 200, 16}, []int{s.Teams, s.Attempts, s.Continuations, s.MaxTurns, s.MaxAgents})
	assert.Equal(t, 50.0, s.Budget)
	assert.False(t, s.BudgetGiven || s.ChecksGiven || s.SetupGiven || s.ReviewGiven)
	assert.Equal(t, Timeouts{15 * time.Minute, 2 * time.Hour, 30 * time.Minute, 30 * time.Second, time.Minute}, s.Timeouts)
	for _, empty := range []string{"", "\n", "# nothing\n", "---\n", "{}", "\ufeff", "teams:\nchecks:\n"} {
		assert.Equal(t, s, layers{repo: empty}.must(t), "%q", empty)
	}
	others := []string{
		"PAWL_TEAM=2", "PAWL_ROLE=review", "PAWL_TASK=T1", "PAWL_FEATURE=f", "PAWL_ITERATION=1", "PAWL_HOME=/h",
		"PAWL_TEMPORAL_ADDRESS=a", "PAWL_TEAMS=",
	}
	assert.Equal(t, s, layers{env: others}.must(t))
}

func TestHigherLayersWin(t *testing.T) {
	s := layers{
		implied: Implied{Gate: "phase", Lead: true, Teams: 5, Review: []string{"code"}},
		user:    "teams: 6\nattempts: 6\nmax_turns: 6\nbudget: 6\ntimeouts: {idle: 6m, check: 6m}",
		repo:    "attempts: 7\nmax_turns: 7\nbudget: 7\nlead: no\ntimeouts: {check: 7m}",
		env:     []string{"PAWL_MAX_TURNS=8", "PAWL_BUDGET=8", "PAWL_TIMEOUTS_AFTER_RESULT=8s", "PAWL_COPY=a b, c"},
		flags:   Flags{Budget: new(9.5), Review: []string{"none"}},
	}.must(t)
	assert.Equal(t, []int{6, 7, 8}, []int{s.Teams, s.Attempts, s.MaxTurns})
	assert.Equal(t, 9.5, s.Budget)
	assert.Equal(t, Timeouts{6 * time.Minute, 2 * time.Hour, 7 * time.Minute, 8 * time.Second, time.Minute}, s.Timeouts)
	assert.Equal(t, "phase", s.Gate)
	assert.Equal(t, []string{"a b", "c"}, s.Copy)
	assert.Empty(t, s.Review)
	assert.True(t, s.ReviewGiven && s.BudgetGiven && !s.Lead)
}

const everyKey = `
agent: Claude
model: sonnet
agent_args: --add-dir "a b"
fallback: codex, gemini
roles: {review: codex, lead: {agent_cmd: ./lead, model: m, agent_args: [-x, 1]}}
permissions: edit
teams: 2
attempts: "4"
continuations: 5
max_turns: 6
max_agents: 7
budget: $12.50
prices: {m: {input: 1, output: 2}}
timeouts: {idle: 5 min, iteration: 1h 30m, check: 2 hours, after_result: 1s}
check: [true, auto]
checks:
  task: &vet go vet ./...
  phase: [*vet]
  final:
    - {run: npx playwright test, paths: [web/**], dir: ./web, timeout: 20m}   # café
no_check: off
drop_check: make deploy
allow_check: [make seed]
allow_red: yes
concerns: {ecto: {guidance: Mind the migrations, checks: mix ecto.migrate}}
gate: final
review: [code, security]
lead: true
research: on
notify: [{command: ./tell-me.sh, on: all}, desktop, {linear: {done: Done}}]
format: phx
epic: 010
name: auth
from: 1.10
only: T2
skip_blockers: true
continue: true
detach: true
fresh: true
include_dirty: true
base: main
deliver: pr
remote: fork
subject: '{{.Ticket}}: {{.Title}}'
bump_parent: true
setup: [cd web && npm ci, make gen]
copy: .env
protect: [Makefile]
context: [docs/languages/]
sandbox: OFF
sandbox_backend: landlock
sandbox_write: [~/my data, $HOME/out]
sandbox_read: ~/.npmrc
sandbox_hide: [.env]
sandbox_env: SHOP_TOKEN, TEST_*
sandbox_hosts: [example.com, "*.example.org"]
sandbox_ports: 5432
`

func TestEveryKey(t *testing.T) {
	want := Settings{
		Agent: "claude", Model: "sonnet", AgentArgs: []string{"--add-dir", "a b"}, Fallback: []string{"codex", "gemini"},
		Roles: map[string]Role{
			"review": {Agent: "codex"}, "lead": {AgentCmd: "./lead", Model: "m", AgentArgs: []string{"-x", "1"}},
		},
		Checks: check.Set{
			Task: commands("true", "go vet ./..."), Phase: commands("go vet ./..."),
			Final: []check.Check{{Run: "npx playwright test", Paths: []string{"web/**"}, Dir: "web", Timeout: 20 * time.Minute}},
		},
		ChecksGiven: true, AutoCheck: true, DropCheck: []string{"make deploy"}, AllowRed: true,
		AllowCheck: []string{"make seed"},
		Concerns:   map[string]Concern{"ecto": {"Mind the migrations", commands("mix ecto.migrate")}},
		Teams:      2, Attempts: 4, Continuations: 5, MaxTurns: 6, MaxAgents: 7, Budget: 12.5, BudgetGiven: true,
		Proof: ProofOn, Gate: "final", Review: []string{"code", "security"}, ReviewGiven: true, Lead: true, Research: true,
		Base: "main", Deliver: "pr", Remote: "fork", Permissions: "edit", Format: "phx", Epic: "010",
		Subject: "{{.Ticket}}: {{.Title}}", BumpParent: true, Setup: "( cd web && npm ci ) && make gen", SetupGiven: true,
		Copy: []string{".env"}, Protect: []string{"Makefile"}, Context: []string{"docs/languages/"},
		Sandbox: sandbox.Settings{Level: "off", LevelGiven: true, Backend: "landlock", Write: []string{"~/my data", "~/out"},
			Read: []string{"~/.npmrc"}, Hide: []string{".env"}, Env: []string{"SHOP_TOKEN", "TEST_*"},
			Hosts: []string{"example.com", "*.example.org"}, Ports: []int{5432}},
		Timeouts: Timeouts{5 * time.Minute, 90 * time.Minute, 2 * time.Hour, time.Second, time.Minute},
		Notify: []notify.Target{
			{Command: "./tell-me.sh", On: []string{"all"}}, {Desktop: true}, {Linear: &notify.Linear{Done: "Done"}},
		},
		Prices: map[string]agent.Price{"m": {Input: 1, CachedInput: 1, Output: 2}},
		Run:    RunDefaults{"auth", "1.10", "T2", true, true, true, true, true},
	}
	crlf := strings.ReplaceAll(everyKey, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, text := range []string{everyKey, "\ufeff" + crlf, utf16, strings.ReplaceAll(everyKey, " ", "\u00a0")} {
		assert.Equal(t, want, layers{repo: text}.must(t))
	}

	data, err := json.Marshal(want)
	require.NoError(t, err)
	var back Settings
	require.NoError(t, json.Unmarshal(data, &back))
	assert.Equal(t, want, back)
}

func TestMistakesNameTheirPlaceAndCure(t *testing.T) {
	for text, want := range map[string]string{
		"\natempts: 5":      `pawl.yaml, line 2: unknown key "atempts": did you mean "attempts"?`,
		"agent-cmd: x":      `did you mean "agent_cmd"?`,
		"max_budget_usd: 1": `did you mean "budget"?`,
		"tyms:":             `unknown key "tyms"`,
		"idle: 5m":          `indent "idle" under "timeouts"`,
		"checks:\n  final:\n  - {run: a, path: b}": `line 3: checks.final: unknown key "path": did you mean "paths"?`,
		"notify:\n- linear:\n    don: x":           `line 3: notify.linear: unknown key "don": did you mean "done"?`,
		"notify:\n- {command: x, on: task.don}":    `line 2: notify: on: "task.don"`,
		"notify:\n- slack: #general":               "#channel",
		"roles: {implementer: codex}":              `did you mean "implement"?`,
		"teams: 1\nteams: 2":                       `line 2: "teams" is already set on line 1`,
		"teams: 0":                                 "line 1: teams: expected a whole number",
		"teams: 2.5":                               `not "2.5"`,
		"attempts: [1]":                            "not a list",
		"budget: .nan":                             "above 0",
		"budget: inf":                              "above 0",
		"budget: 1,000":                            `not "1,000"`,
		"timeouts:\n  idle: 15":                    "line 2: timeouts.idle: expected a time above 0 with its unit",
		"timeouts: {idle: -1m}":                    "above 0",
		"gate: phse":                               `did you mean "phase"?`,
		"lead: maybe":                              "true or false",
		"review: [none, code]":                     "none cannot be listed",
		"check: ! grep TODO":                       "single quotes",
		"check: [ -f x ]":                          "single quotes",
		"check: echo 'a":                           "unfinished",
		"check: [{paths: a}]":                      `"run" is missing`,
		"protect: [*.go]":                          "single quotes",
		"protect: '[a'":                            "not a valid pattern",
		"copy: ../secrets":                         "inside the repository",
		"base: --force":                            "expected a name",
		"subject: '{{.Tittle}}'":                   "{{.Title}}",
		"checks:\n\ttask: a":                       "line 2: not valid YAML",
		"teams:2":                                  "a space",
		"a: 1\n---\nb: 2":                          "line 3: a second YAML document",
		"setup: caf\xe9":                           "line 1: this is not UTF-8",
		"agent: codex\nagent_cmd: x":               "line 2: agent_cmd: cannot be given together with agent",
		"check: a\nno_check: true":                 "no_check: cannot be given together with check",
	} {
		_, err := layers{repo: text}.load(t)
		assert.ErrorContains(t, err, want, text)
	}
	for want, l := range map[string]layers{
		".config/pawl/pawl.yaml, line 1":                    {user: "teams: x", flags: Flags{Teams: new(1)}},
		"PAWL_ATTEMPTS: expected":                           {env: []string{"PAWL_ATTEMPTS=many"}},
		"PAWL_TIMEOUTS_IDLE: expected":                      {env: []string{"PAWL_TIMEOUTS_IDLE=5"}},
		"did you mean PAWL_BUDGET?":                         {env: []string{"PAWL_BUGDET=5"}},
		"--max-turns: expected":                             {flags: Flags{MaxTurns: new(-1)}},
		"--budget: expected":                                {flags: Flags{Budget: new(math.NaN())}},
		"--check: expected a command":                       {flags: Flags{Check: []string{" "}}},
		"--no-check: cannot be given together with --check": {flags: Flags{Check: []string{"a"}, NoCheck: new(true)}},
	} {
		_, err := l.load(t)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhichFileIsRead(t *testing.T) {
	repo, xdg := t.TempDir(), t.TempDir()
	write(t, filepath.Join(repo, "pawl.yml"), "teams: 4\nroles: {perf: codex}")
	write(t, filepath.Join(repo, ".pawl/prompts/reviewers/perf.md"), "Look for slow code.")
	write(t, filepath.Join(xdg, "pawl/pawl.yaml"), "attempts: 5\nroles: {accessibility: codex}")
	s, err := Load(repo, []string{"XDG_CONFIG_HOME=" + xdg, "HOME=" + t.TempDir()}, Flags{}, Implied{})
	require.NoError(t, err)
	assert.Equal(t, []int{4, 5, 2}, []int{s.Teams, s.Attempts, len(s.Roles)})

	write(t, filepath.Join(repo, "pawl.yaml"), "")
	_, err = Load(repo, nil, Flags{}, Implied{})
	assert.ErrorContains(t, err, "keep one")
}

func TestChecksAcrossLayers(t *testing.T) {
	const file = "checks: {task: a, phase: b, final: c}"
	s := layers{repo: file, flags: Flags{Check: []string{"x, y", "z"}}}.must(t)
	assert.Equal(t, check.Set{Task: commands("x, y", "z"), Phase: commands("b"), Final: commands("c")}, s.Checks)

	s = layers{repo: file, flags: Flags{NoCheck: new(true)}}.must(t)
	assert.True(t, s.NoCheck && s.Checks.Empty())

	s = layers{repo: "no_check: true", env: []string{"PAWL_CHECK=a, b"}}.must(t)
	assert.True(t, !s.NoCheck && s.ChecksGiven)
	assert.Equal(t, commands("a, b"), s.Checks.Task)

	s = layers{repo: "checks: [a]", flags: Flags{Check: []string{"auto"}}}.must(t)
	assert.True(t, s.AutoCheck && !s.ChecksGiven && s.Checks.Empty())

	s = layers{repo: "check: auto", flags: Flags{Check: []string{"a"}}}.must(t)
	assert.False(t, s.AutoCheck)

	s = layers{user: "setup: make", repo: "setup: none"}.must(t)
	assert.True(t, s.SetupGiven && s.Setup == "")
}

func TestChoice(t *testing.T) {
	bin := t.TempDir()
	write(t, filepath.Join(bin, "claude"), "")
	write(t, filepath.Join(bin, "codex"), "")
	env := []string{"PATH=" + bin}
	const roles = "model: big\nroles: {implement: {agent: claude, model: small}, review: codex, security: {model: o}}"
	for name, c := range map[string]struct {
		layers         layers
		role, reviewer string
		want           agent.Choice
	}{
		"first installed": {layers{}, "implement", "", agent.Choice{Name: "claude"}},
		"agent over command": {
			layers{repo: "agent_cmd: x\nmodel: m", flags: Flags{Agent: "codex"}}, "implement", "", agent.Choice{Name: "codex"},
		},
		"command over agent": {
			layers{user: "agent: codex", repo: "agent_cmd: x"}, "lead", "", agent.Choice{Name: "command", Command: "x"},
		},
		"the same agent keeps its model": {
			layers{repo: "agent: codex\nmodel: m", flags: Flags{Agent: "codex"}}, "lead", "",
			agent.Choice{Name: "codex", Model: "m"},
		},
		"role":          {layers{repo: roles}, "implement", "", agent.Choice{Name: "claude", Model: "small"}},
		"another agent": {layers{repo: roles}, "review", "code", agent.Choice{Name: "codex"}},
		"one reviewer":  {layers{repo: roles}, "review", "security", agent.Choice{Name: "codex", Model: "o"}},
		"flag over role": {
			layers{repo: roles, flags: Flags{Model: "m"}}, "implement", "", agent.Choice{Name: "claude", Model: "m"},
		},
	} {
		got, err := c.layers.must(t).Choice(c.role, c.reviewer, env)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
	_, err := Settings{Agent: "gemini"}.Choice("implement", "", env)
	assert.ErrorContains(t, err, "claude, codex")
	_, err = Settings{}.Choice("implement", "", []string{"PATH=" + t.TempDir()})
	assert.ErrorContains(t, err, "--agent-cmd")
}

func TestOver(t *testing.T) {
	earlier := Flags{Agent: "claude", Model: "m", Check: []string{"a"}, DropCheck: []string{"x"}, Lead: new(true)}
	assert.Equal(t, earlier, Flags{}.Over(earlier))
	assert.Equal(t, earlier, Flags{Agent: "claude", DropCheck: []string{"x"}}.Over(earlier))
	later := Flags{AgentCmd: "c", NoCheck: new(true), DropCheck: []string{"y"}, Lead: new(false)}.Over(earlier)
	assert.Equal(t, Flags{AgentCmd: "c", NoCheck: new(true), DropCheck: []string{"x", "y"}, Lead: new(false)}, later)
	last := Flags{Agent: "codex", Check: []string{"b"}}.Over(later)
	assert.Equal(t, Flags{Agent: "codex", Check: []string{"b"}, DropCheck: []string{"x", "y"}, Lead: new(false)}, last)
}

func FuzzAnyFileLoadsOrNamesItself(f *testing.F) {
	f.Add(everyKey)
	f.Add("a: &a {b: !!str c}\nd: {<<: *a}\n? e\n: |\n  f\n")
	f.Fuzz(func(t *testing.T, text string) {
		layer, err := parse("pawl.yaml", text)
		if err == nil {
			err = new(defaults()).apply(layer)
		}
		if err != nil {
			assert.ErrorContains(t, err, "pawl.yaml")
		}
	})
}
