package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
)

const (
	geminiInit   = `{"type":"init","session_id":"0123abcd-ef","model":"gemini-2.5-pro"}`
	geminiCall   = `{"type":"tool_use","tool_name":"read_file","tool_id":"1","parameters":{"file_path":"a.go"}}`
	geminiReturn = `{"type":"tool_result","tool_id":"1","status":"success"}`
)

func geminiSays(role, text string) string {
	return fmt.Sprintf(`{"type":"message","role":%q,"content":%s}`, role, quoted(text))
}

func geminiFails(kind, message string) string {
	return fmt.Sprintf(`{"type":"result","status":"error","error":{"type":%q,"message":%q}}`, kind, message)
}

// asGemini has a chat file with one tool-calling reply for each size of context, each written twice.
func asGemini(t *testing.T, contexts ...int) Launch {
	home, chat := t.TempDir(), ""
	for id, context := range contexts {
		for _, status := range []string{"scheduled", "success"} {
			chat += fmt.Sprintf(`{"id":"%d","tokens":{"input":%d},"toolCalls":[{"status":%q}]}`+"\n",
				id, context, status)
		}
	}
	write(t, filepath.Join(home, ".gemini/tmp/w/chats/session-x-0123abcd.jsonl"), chat)
	return Launch{Choice: Choice{Name: "gemini"}, Access: Full, Env: []string{"HOME=" + home}}
}

func TestGeminiReportAndCost(t *testing.T) {
	const result = `{"type":"result","status":"success","stats":{"models":{` +
		`"gemini-2.5-pro":{"total_tokens":1100000,"input_tokens":1000000,"output_tokens":5},` +
		`"gemini-2.5-flash":{"total_tokens":1000000,"input_tokens":1000000,"cached":1000000}}}}`
	o := replay(t, asGemini(t, 500), exited(0), geminiInit, geminiCall, geminiReturn,
		geminiSays("assistant", "```json\n{\"status\":\"no"), geminiSays("assistant", "op\"}\n```"), result)
	require.Equal(t, Noop, o.Kind)
	require.InDelta(t, 1.25+1+0.03, o.Usage.CostUSD, 1e-9)

	echoed := replay(t, asGemini(t), exited(0), geminiSays("user", `{"status":"blocked"}`), result)
	require.Equal(t, Handoff, echoed.Kind)

	killed := replay(t, asGemini(t, 400_000, 400_000), exited(137), geminiInit, geminiCall)
	require.InDelta(t, 1, killed.Usage.CostUSD, 1e-9)
}

func TestGeminiFailures(t *testing.T) {
	for code, want := range map[int]Kind{145: Login, 173: Limit, 244: Overload, 247: Overload, 144: Crash, 1: Crash} {
		require.Equal(t, want, replay(t, asGemini(t), exited(code), geminiFails("Error", "no")).Kind, code)
	}
	require.Equal(t, Login, replay(t, asGemini(t), exited(41)).Kind)
	require.Equal(t, Crash, replay(t, asGemini(t), exited(173)).Kind)
	require.Equal(t, Login, replay(t, asGemini(t), exited(144), geminiFails("Error", "API key not valid.")).Kind)

	o := replay(t, asGemini(t), exited(173), geminiFails("Error", "Your quota will reset after 1h2m3s."))
	require.Equal(t, time.Hour+2*time.Minute+3*time.Second, o.ResetAt.Sub(o.Ended))
}

func TestGeminiCaps(t *testing.T) {
	require.Contains(t, dueAfter(t, asGemini(t, 1000, 700_000), geminiInit), "context at 66%")
	l := imitation(t, "gemini", hang, geminiInit, geminiCall, geminiReturn, geminiCall, geminiReturn,
		geminiFails("FatalCancellationError", "as on SIGTERM"))
	l.MaxTurns = 2
	require.Equal(t, "reached the turn cap of 2", finish(t, l, Handoff).Detail)
}

func TestGeminiRetriesAreCutShort(t *testing.T) {
	due := func(l Launch, log string, age time.Duration) Kind {
		r := feed(t, l, geminiInit)
		write(t, job.Stdout(r.launch.Dir), geminiInit)
		write(t, job.Stderr(r.launch.Dir), log+" Retrying with backoff...\n    at somewhere\n")
		require.NoError(t, os.Chtimes(job.Stderr(r.launch.Dir), time.Time{}, time.Now().Add(-age)))
		r.reader.poll()
		h, _ := r.progress.due(l)
		return h.Verdict.Kind
	}
	l := asGemini(t)
	require.Equal(t, Limit, due(l, "Attempt 3 failed with status 429.", -time.Hour))
	require.Equal(t, Overload, due(l, "Attempt 3 failed.", -time.Hour))
	require.Empty(t, due(l, "Attempt 2 failed with status 429.", -time.Hour))
	require.Empty(t, due(l, "Attempt 3 failed with status 429.", time.Hour), "it has recovered since")
	write(t, filepath.Join(geminiHome(l.Env), "settings.json"), `{"general":{"maxAttempts":8}}`)
	require.Empty(t, due(l, "Attempt 3 failed with status 429.", -time.Hour))
}

func TestGeminiStoppedLoopIsNotDone(t *testing.T) {
	l := asGemini(t)
	l.PlainAnswer = true
	o := replay(t, l, exited(0), geminiSays("assistant", "Again. Again."),
		`{"type":"error","severity":"warning","message":"Loop detected, stopping execution"}`, `{"type":"result","status":"success"}`)
	require.Equal(t, Handoff, o.Kind)
	require.Contains(t, o.Detail, "loop")
}

func TestGeminiGetsCopiesOfWhatThePromptNames(t *testing.T) {
	root, copies := t.TempDir(), t.TempDir()
	jobs := filepath.Join(root, "my jobs")
	write(t, jobs+"/1/check.log", "red")
	write(t, root+"/private", "secret")
	require.NoError(t, os.Symlink(root+"/private", jobs+"/link"))
	rest := " Not " + jobs + "/link, " + jobs + "/../private, " + jobs + "/missing or " + root + "/private"

	text, err := pointToCopies("See "+jobs+"/1/check.log."+rest, []string{jobs}, "/work", copies)

	require.NoError(t, err)
	made, _ := filepath.Glob(copies + "/*/*")
	require.Len(t, made, 1)
	require.Equal(t, "See "+made[0]+"."+rest, text)
	require.Equal(t, "red", string(readIn(filepath.Split(made[0]))))
}
