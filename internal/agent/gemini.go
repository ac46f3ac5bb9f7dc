package agent

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/sandbox"
)

// gemini is Google's Gemini CLI.
type gemini struct{}

const (
	geminiPolicyFile = "policy.toml"
	// geminiAttempts take about 15 s. The CLI's own ten take nearly four minutes.
	geminiAttempts  = 3
	geminiLoginExit = 41
)

func (gemini) name() string { return "gemini" }

func (gemini) models() (string, []string) {
	return google, []string{"auto", "pro", "flash", "flash-lite"}
}

func (gemini) invoke(l Launch) invocation {
	in := invocation{argv: []string{"gemini", "--output-format", "stream-json", "--skip-trust"}}
	if l.Sandbox != nil {
		in.env = []string{"GEMINI_SANDBOX=false"}
	}
	mode, denied := "yolo", ""
	switch l.Access {
	case Full:
	case Edit:
		mode, denied = "auto_edit", `"run_shell_command", "web_fetch"`
	default:
		mode, denied = "default", `"run_shell_command", "web_fetch", "write_file", "replace"`
	}
	in.argv = append(in.argv, "--approval-mode", mode)
	if denied != "" { // the mode alone gives way to allow rules in the user's settings
		rule := "[[rule]]\ntoolName = [" + denied + "]\ndecision = \"deny\"\npriority = 999\n"
		in.files = map[string]string{geminiPolicyFile: rule}
		in.argv = append(in.argv, "--admin-policy="+filepath.Join(l.Dir, geminiPolicyFile))
	}
	if l.Choice.Model != "" {
		in.argv = append(in.argv, "--model="+l.Choice.Model)
	}
	in.argv = append(in.argv, l.Choice.Args...)
	return in
}

func (gemini) footprint(_ Choice, env []string) footprint {
	f := footprint{
		home: geminiHome(env), variable: "GEMINI_CLI_HOME", namesParent: true,
		login: "oauth_creds.json", private: within(".env", geminiHome(env)),
		state:  strings.Fields("tmp/"),
		obeyed: strings.Fields("settings.json GEMINI.md commands/ extensions/ policies/ skills/ agents/"),
		others: strings.Fields(".env trustedFolders.json trusted_hooks.json hooks google_accounts.json gemini-credentials.json"),
		Needs: sandbox.Needs{Env: []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"},
			Hosts: append([]string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
				baseURLs(env, "GOOGLE_")...)},
	}
	if !existsIn(environ.Get(env, "HOME"), ".env") { // an empty one would be read in its place
		f.obeyed = append(f.obeyed, ".env")
	}
	if enabled(env, "GOOGLE_GENAI_USE_VERTEXAI") || strings.Contains(string(readIn(f.home, "settings.json")), geminiByVertex) {
		f.Needs = f.Plus(googleCloud(env))
	}
	return f
}

func geminiHome(env []string) string {
	if home := configDir(env, "GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

type geminiEvent struct {
	Type       string          `json:"type"`
	Session    string          `json:"session_id"`
	Model      string          `json:"model"`
	Role       string          `json:"role"`
	Content    string          `json:"content"`
	Message    string          `json:"message"`
	Tool       string          `json:"tool_name"`
	CallID     string          `json:"tool_id"`
	Parameters json.RawMessage `json:"parameters"`
	Status     string          `json:"status"`
	Output     string          `json:"output"`
	Error      struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		geminiStats
		Models map[string]geminiStats `json:"models"`
	} `json:"stats"`
}

type geminiStats struct {
	Total  int64 `json:"total_tokens"`
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output_tokens"`
}

// geminiRecord is a line of the chat file, the only place that has each reply's usage.
type geminiRecord struct {
	ID     string `json:"id"`
	Model  string `json:"model"`
	Tokens *struct {
		Total  int64 `json:"total"`
		Input  int64 `json:"input"`
		Cached int64 `json:"cached"`
		Output int64 `json:"output"`
	} `json:"tokens"`
	Calls []struct {
		Status string `json:"status"`
	} `json:"toolCalls"`
}

// geminiTokens sorts out counts in which input includes the cache, and only the total includes thinking.
func geminiTokens(total, input, cached, output int64) tokens {
	return tokens{input: max(0, input-cached), cacheRead: cached, output: max(output, total-input)}
}

func (gemini) open(l Launch, p *progress) reader {
	p.model, p.window = l.Choice.Model, 1<<20
	return &geminiReader{progress: p, launch: l, pending: map[string]string{}, seen: map[string]bool{},
		patient: strings.Contains(string(readIn(geminiHome(l.Env), "settings.json")), `"maxAttempts"`)}
}

type geminiReader struct {
	*progress
	launch  Launch
	chat    sessionFile
	seen    map[string]bool   // replies in the chat file, which repeats each as its tools advance
	pending map[string]string // names of unanswered calls, by id
	unshown string            // text that does not make a whole line yet
	totaled bool              // the result's counts have replaced the chat file's
	failed  bool              // the result is an error, which the exit code may explain
	looped  bool              // the CLI has ended a loop, and will call that a success
	patient bool              // the user has chosen how often to retry
}

func (r *geminiReader) read(line job.Line) []Event {
	e, ok := decodeLine[geminiEvent](line)
	if !ok {
		return plain(line.Text)
	}
	if line.Cut() && (e.Type == "" || e.Type == "message" && e.Role != "user") {
		r.missed()
		return r.show(len(r.unshown))
	}
	if e.Type == "message" {
		if e.Role != "assistant" {
			return nil
		}
		r.say(e.Content)
		r.unshown += e.Content
		if end := strings.LastIndexByte(r.unshown, '\n'); end >= 0 {
			return r.show(end + 1)
		} else if len(r.unshown) < maxNote {
			return nil
		}
	}
	return append(r.show(len(r.unshown)), r.event(e)...)
}

func (r *geminiReader) show(end int) []Event {
	text := r.unshown[:end]
	r.unshown = r.unshown[end:]
	return plain([]byte(text))
}

func (r *geminiReader) event(e geminiEvent) []Event {
	switch e.Type {
	case "init":
		r.model = cmp.Or(e.Model, r.model)
		if isID(e.Session) {
			pattern := "tmp/*/chats/session-*-" + e.Session[:8] + ".jsonl"
			r.chat = sessionFile{dir: geminiHome(r.launch.Env), pattern: pattern}
		}
		return notice("Gemini CLI started with " + e.Model)
	case "tool_use":
		r.pending[e.CallID] = e.Tool
		return r.call(e.Tool, subjectOf(e.Parameters))
	case "tool_result":
		if e.Error.Type == "policy_violation" || e.Error.Type == "tool_not_registered" && r.launch.Access != Full {
			r.deny(r.pending[e.CallID])
		}
		delete(r.pending, e.CallID)
		if len(r.pending) == 0 {
			r.turns++
		}
		return r.returned(cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case "error":
		r.looped = r.looped || strings.HasPrefix(e.Message, "Loop detected, stopping")
		return notice(e.Message)
	case "result":
		return r.conclude(e)
	}
	return nil
}

func (r *geminiReader) conclude(e geminiEvent) []Event {
	models := e.Stats.Models
	if len(models) == 0 && e.Stats.geminiStats != (geminiStats{}) {
		models = map[string]geminiStats{r.model: e.Stats.geminiStats}
	}
	if len(models) > 0 {
		r.unbilled, r.totaled = nil, true
		for model, m := range models {
			r.add(model, geminiTokens(m.Total, m.Input, m.Cached, m.Output))
		}
	}
	v := verdict{Kind: Crash, Detail: cmp.Or(e.Error.Message, e.Error.Type, "the run failed")}
	text := strings.ToLower(e.Error.Message) // the CLI's words or the API's
	switch {
	case e.Status == "success" && r.looped:
		v = verdict{Kind: Handoff, Detail: "Gemini CLI stopped the model in a loop"}
	case e.Status == "success":
		v = r.answered(r.launch)
	case e.Error.Type == "FatalCancellationError":
		return notice("interrupted")
	case e.Error.Type == "FatalTurnLimitedError":
		v = verdict{Kind: Handoff, Detail: turnCap(0)}
	case strings.Contains(text, "exceeds the maximum number of tokens"):
		v = r.tooLong()
	case e.Error.Type == "FatalAuthenticationError" || containsAny(text, "api key not valid", "api key expired"):
		v.Kind = Login
	case outOfMoney(text):
		v.Kind = Billing
	case strings.HasSuffix(e.Error.Type, "QuotaError") || containsAny(text, "exhausted your", "quota increase"):
		v.Kind = Limit
	case containsAny(text, "fetch failed", "econnrefused", "econnreset", "etimedout", "enotfound"):
		v.Kind = Overload
	default:
		r.failed = true
	}
	r.settle(v)
	return notice("ended: " + cmp.Or(v.Detail, string(v.Kind)))
}

func (r *geminiReader) poll() {
	r.chat.lines(func(line []byte) {
		record, _ := decode[geminiRecord](line)
		t := record.Tokens
		if t == nil {
			return
		}
		r.model = cmp.Or(record.Model, r.model)
		if !r.seen[record.ID] && !r.totaled {
			r.seen[record.ID] = true
			r.add(r.model, geminiTokens(t.Total, t.Input, t.Cached, t.Output))
		}
		if n := len(record.Calls); n > 0 && containsAny(record.Calls[n-1].Status, "success", "error") {
			r.measure(t.Input + t.Output)
		}
	})
	if !r.patient && r.result == nil {
		r.watchRetries()
	}
}

var geminiRetry = regexp.MustCompile(`(?m)^Attempt (\d+) failed(?: with (?:status )?(\d\d\d|5xx)|(:)|\.).*`)

// watchRetries reads the CLI's log on stderr, where alone its retries show. Tools do not write there.
func (r *geminiReader) watchRetries() {
	out, errOut := os.Stat(job.Stdout(r.launch.Dir))
	log, errLog := os.Stat(job.Stderr(r.launch.Dir))
	if errOut != nil || errLog != nil || !log.ModTime().After(out.ModTime()) {
		return
	}
	all := geminiRetry.FindAllStringSubmatch(job.Tail(job.Stderr(r.launch.Dir), maxTrail), -1)
	if len(all) == 0 {
		return
	}
	m := all[len(all)-1]
	if attempt, _ := strconv.Atoi(m[1]); attempt >= geminiAttempts {
		kind := Overload
		if m[2] == "429" || m[3] != "" && containsAny(strings.ToLower(m[0]), "quota", "retry in") {
			kind = Limit
		}
		if outOfMoney(m[0]) {
			kind = Billing
		}
		r.retrying(verdict{Kind: kind, Detail: m[0]}, 0)
	}
}

var geminiResetDelay = regexp.MustCompile(`(?:reset after|retry in) ((?:[\d.]+(?:ms|[hms]))+)`)

func (r *geminiReader) finish(exit job.Exit) {
	if exit.Ending == job.Exited && r.result == nil && exit.Code == geminiLoginExit {
		r.settle(verdict{Kind: Login, Detail: died(exit, r.launch.Dir)})
	}
	if r.result == nil {
		return
	}
	// After an API error, the exit code is the HTTP status modulo 256.
	if r.failed && exit.Ending == job.Exited && exit.Signal == 0 {
		for _, status := range []int{401, 402, 403, 408, 429, 500, 502, 503, 504, 529} {
			if exit.Code == status%256 {
				r.result.Kind = statusKind(status)
			}
		}
	}
	if m := geminiResetDelay.FindStringSubmatch(r.result.Detail); m != nil && r.result.Kind == Limit {
		if delay, err := time.ParseDuration(m[1]); err == nil {
			r.result.ResetAt = exit.Ended.Add(delay).UTC()
		}
	}
}
