package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/sandbox"
)

// codex is OpenAI's Codex CLI.
type codex struct{}

const (
	codexSchemaFile = "report.schema.json"
	// codexMaxWait bounds the wait after a 429, where Codex obeys any retry-after in silence. It also has to cover
	// a long reply to a retry that worked.
	codexMaxWait = 2 * time.Minute
)

func (codex) name() string { return "codex" }

func (codex) models() (string, []string) { return openAI, nil }

func (codex) invoke(l Launch) invocation {
	argv := []string{"codex", "exec", "--json", "--skip-git-repo-check",
		"--output-schema", filepath.Join(l.Dir, codexSchemaFile), "-c", `approval_policy="never"`}
	if !strings.Contains(string(readIn(codexHome(l.Env), "config.toml")), "unbounded_connection_retries") {
		argv = append(argv, "-c", "features.unbounded_connection_retries=false")
	}
	switch {
	case l.Access == Full || l.Sandbox != nil: // its own sandbox would shut out build caches and sockets
		argv = append(argv, "-s", "danger-full-access")
	case l.Access == Edit: // Codex reads files through its shell, so that stays, confined to the worktree
		argv = append(argv, "-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=false",
			"-c", "sandbox_workspace_write.writable_roots=[]", "-c", "sandbox_workspace_write.exclude_slash_tmp=true",
			"-c", "sandbox_workspace_write.exclude_tmpdir_env_var=true")
	default:
		argv = append(argv, "-s", "read-only")
	}
	if l.Choice.Model != "" {
		argv = append(argv, "--model="+l.Choice.Model)
	}
	argv = append(append(argv, l.Choice.Args...), "-")
	return invocation{argv: argv, files: map[string]string{codexSchemaFile: reportSchema(true, l.Conventional)}}
}

// codexKey matches a setting that names the variable with a provider's key.
var codexKey = regexp.MustCompile(`\benv_key\s*=\s*["']?(\w+)`)

var codexServer = regexp.MustCompile(`base_url\s*=.*`)

func (codex) footprint(c Choice, env []string) footprint {
	f := footprint{
		home: codexHome(env), variable: "CODEX_HOME", login: "auth.json", private: within(".env", codexHome(env)),
		state:  strings.Fields("sessions/"),
		obeyed: strings.Fields("config.toml .env hooks.json AGENTS.md AGENTS.override.md rules/ prompts/"),
		others: strings.Fields("managed_config.toml skills plugins agents"),
		Needs: sandbox.Needs{Env: []string{"OPENAI_*", "CODEX_*", "AZURE_OPENAI_*"},
			Hosts: append([]string{"api.openai.com", "auth.openai.com", "chatgpt.com"}, baseURLs(env, "OPENAI_")...)},
	}
	settings := string(readIn(f.home, "config.toml")) + "\n" + strings.Join(c.Args, "\n")
	for _, found := range codexKey.FindAllStringSubmatch(settings, -1) {
		f.Env = append(f.Env, found[1])
	}
	f.Hosts = append(f.Hosts, sandbox.URLs(strings.Join(codexServer.FindAllString(settings, -1), "\n"))...)
	return f
}

func codexHome(env []string) string { return configDir(env, "CODEX_HOME", ".codex") }

type codexEvent struct {
	Type    string     `json:"type"`
	Thread  string     `json:"thread_id"`
	Message string     `json:"message"`
	Usage   codexUsage `json:"usage"`
	Item    codexItem  `json:"item"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
}

type codexItem struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Status    string          `json:"status"`
	Text      string          `json:"text"`
	Message   string          `json:"message"`
	Command   string          `json:"command"`
	Output    string          `json:"aggregated_output"`
	Query     string          `json:"query"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Changes   []struct {
		Path string `json:"path"`
	} `json:"changes"`
}

// codexUsage's Input includes the cache's reads and writes.
type codexUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

// codexRecord is a line of the rollout file, the only place that has the model, its window and each reply's usage.
type codexRecord struct {
	Type    string `json:"type"`
	Payload struct {
		Type     string `json:"type"`
		Model    string `json:"model"`
		Provider string `json:"model_provider"`
		Info     struct {
			Total  codexUsage `json:"total_token_usage"`
			Last   codexUsage `json:"last_token_usage"`
			Window int64      `json:"model_context_window"`
		} `json:"info"`
		Limits struct {
			Primary   codexLimit `json:"primary"`
			Secondary codexLimit `json:"secondary"`
			Plan      string     `json:"plan_type"`
			Credits   struct {
				HasCredits bool `json:"has_credits"`
				Unlimited  bool `json:"unlimited"`
			} `json:"credits"`
		} `json:"rate_limits"`
	} `json:"payload"`
}

type codexLimit struct {
	Used     float64 `json:"used_percent"`
	ResetsAt int64   `json:"resets_at"`
}

func (codex) open(l Launch, p *progress) reader {
	p.model = l.Choice.Model
	return &codexReader{progress: p, launch: l, running: map[string]bool{}}
}

type codexReader struct {
	*progress
	launch  Launch
	rollout sessionFile
	running map[string]bool // tool items that have started
	total   codexUsage
	called  bool // the rollout's current reply has called a tool
	replies int  // in the rollout, with tools
	resetAt int64
}

func (r *codexReader) read(line job.Line) []Event {
	e, ok := decodeLine[codexEvent](line)
	if !ok {
		return plain(line.Text)
	}
	if line.Cut() && (e.Item.Type == "agent_message" || e.Item.Type == "") {
		r.missed()
		return nil
	}
	switch e.Type {
	case "thread.started":
		if isID(e.Thread) {
			pattern := "sessions/*/*/*/rollout-*-" + e.Thread + ".jsonl"
			r.rollout = sessionFile{dir: codexHome(r.launch.Env), pattern: pattern}
		}
		return notice("Codex started")
	case "item.started", "item.completed":
		return r.item(e.Item, e.Type == "item.completed")
	case "error":
		if v := r.failure(e.Message); v.Kind == Limit {
			r.retrying(v, codexMaxWait)
		}
		return notice(e.Message)
	case "turn.completed":
		r.count(e.Usage)
		r.settle(r.answered(r.launch))
		return notice("ended: " + cmp.Or(r.result.Detail, string(r.result.Kind)))
	case "turn.failed":
		r.settle(r.failure(e.Error.Message))
	}
	return nil
}

func (r *codexReader) item(item codexItem, completed bool) (events []Event) {
	tool, subject := item.Tool, subjectOf(item.Arguments)
	switch item.Type {
	case "command_execution":
		tool, subject = "shell", item.Command
	case "web_search":
		tool, subject = "search", item.Query
	case "file_change":
		tool = "edit"
		for _, change := range item.Changes {
			subject += change.Path + " "
		}
	case "agent_message":
		if !completed {
			return nil
		}
		r.endMessage() // under a schema each message is a whole report, and only the last counts
		return r.paragraph(item.Text)
	case "error":
		return notice(item.Message)
	}
	r.working()
	if tool == "" {
		return nil
	}
	if !r.running[item.ID] {
		events = r.call(tool, subject)
	}
	r.running[item.ID] = true
	if !completed {
		return events
	}
	delete(r.running, item.ID)
	if item.Status == "declined" {
		r.deny(tool)
	}
	if r.rollout.path == "" && len(r.running) == 0 { // without the rollout, a tool call stands in for a reply
		r.turns++
	}
	return append(events, r.returned(item.Output, item.Status == "failed")...)
}

// count takes a running total, from either source.
func (r *codexReader) count(total codexUsage) {
	if total.Input+total.Output > r.total.Input+r.total.Output {
		r.total = total
	}
	t := r.total
	r.unbilled = nil
	r.add(r.model, tokens{max(0, t.Input-t.CacheRead-t.CacheWrite), t.CacheWrite, t.CacheRead, t.Output})
}

func (r *codexReader) poll() {
	r.rollout.lines(func(line []byte) {
		record, _ := decode[codexRecord](line)
		r.shows(record.payment())
		p := record.Payload
		switch {
		case record.Type == "turn_context":
			r.model = cmp.Or(p.Model, r.model)
		case record.Type == "response_item" && strings.HasSuffix(p.Type, "_call"):
			r.called = true
		case p.Type == "token_count": // written once the reply's tools have run
			r.count(p.Info.Total)
			r.window = cmp.Or(p.Info.Window, r.window)
			if r.called {
				r.replies++
				r.called, r.turns = false, r.replies
				r.measure(p.Info.Last.Input + p.Info.Last.Output)
			}
			for _, limit := range []codexLimit{p.Limits.Primary, p.Limits.Secondary} {
				if limit.Used >= 100 {
					r.resetAt = max(r.resetAt, limit.ResetsAt)
				}
			}
		}
	})
	r.count(r.total) // the model may be known only now
}

func (r *codexReader) finish(exit job.Exit) {
	if r.result == nil || r.result.Kind != Limit {
		return
	}
	r.result.ResetAt = time.Unix(r.resetAt, 0).UTC()
	if r.resetAt <= exit.Started.Unix() {
		r.result.ResetAt = codexReset(r.result.Detail, exit.Ended.In(zone(r.launch.Env)))
	}
}

var codexStatus = regexp.MustCompile(`(?:unexpected status|last status:) (\d{3})\b`)

// failure classifies the message of an error event. Codex gives no code, but the words are its own or the API's.
func (r *codexReader) failure(message string) verdict {
	v := verdict{Kind: Crash, Detail: cmp.Or(message, "the turn failed")}
	text, status := strings.ToLower(message), 0
	if m := codexStatus.FindStringSubmatch(text); m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	switch {
	case containsAny(text, "ran out of room in the model", "context_length_exceeded"):
		return r.tooLong()
	case containsAny(text, "hit your usage limit", "rate limit reached", "rate limit exceeded"):
		v.Kind = Limit
	case outOfMoney(text) || containsAny(text, "quota exceeded", "out of credits", "upgrade to plus"):
		v.Kind = Billing
	case status != 0:
		v.Kind = statusKind(status)
	case containsAny(text, "missing environment variable", "sign in again", "could not be refreshed", "not logged in"):
		v.Kind = Login
	case containsAny(text, "high demand", "at capacity", "connection failed", "stream disconnected",
		"error sending request", "request timed out"):
		v.Kind = Overload
	}
	return v
}

var codexResetTime = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)

// codexReset reads the local time in a usage limit's message. That has no seconds, so the next minute is returned.
func codexReset(message string, now time.Time) time.Time {
	m := codexResetTime.FindStringSubmatch(message)
	if m == nil {
		return time.Time{}
	}
	day := cmp.Or(m[1]+m[2], now.Format("Jan 2, 2006"))
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+m[3], now.Location())
	if err != nil {
		return time.Time{}
	}
	if m[1] == "" && now.Sub(at) > time.Hour {
		at = at.AddDate(0, 0, 1)
	}
	return at.Add(time.Minute).UTC()
}

// zone is the time zone of a process with env.
func zone(env []string) *time.Location {
	if name := strings.TrimPrefix(environ.Get(env, "TZ"), ":"); name != "" {
		if location, err := time.LoadLocation(name); err == nil {
			return location
		}
	}
	return time.Local
}
