package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var asCommand = Launch{Choice: Choice{Name: "command"}}

const geminiEnd = `{"type":"result","status":"success","stats":{"input_tokens":1000,"output_tokens":40}}`

// endingsWith has, for each CLI, a stream in which the model uses a tool and ends its turn with message.
func endingsWith(message string) map[string][]string {
	return map[string][]string{
		"claude": append(claudeTurns(10), claudeSays("x", 10, message),
			claudeResult(`"subtype":"success","total_cost_usd":1`)),
		"codex":  {codexStart, codexTool, codexSays(`{"status":"done"}`), codexSays(message), codexEnd},
		"gemini": {geminiInit, geminiCall, geminiReturn, geminiSays("assistant", message), geminiEnd},
	}
}

func TestNoReportIsAHandoffWithTheLastWords(t *testing.T) {
	message := "I added the table. " + strings.Repeat("More. ", 5000) + "Redis or PostgreSQL?"
	for name, stream := range endingsWith(message) {
		l := Launch{Choice: Choice{Name: name}}
		o := replay(t, l, exited(0), stream...)
		require.Equal(t, Handoff, o.Kind, name)
		require.Regexp(t, `^The agent left no report\. Its last words: I added .* left out .* or PostgreSQL\?$`,
			o.Report.Note)
		require.LessOrEqual(t, len(o.Report.Note), maxNote)

		l.PlainAnswer = true
		o = replay(t, l, exited(0), stream...)
		require.Equal(t, Done, o.Kind, name)
		require.Regexp(t, `^I added .* or PostgreSQL\?$`, o.Report.Note)
	}
	for name, stream := range endingsWith(" ") {
		o := replay(t, Launch{Choice: Choice{Name: name}, PlainAnswer: true}, exited(0), stream...)
		require.Equal(t, Handoff, o.Kind, "silence is no answer from %s", name)
	}
}

func TestReportInAFinalMessage(t *testing.T) {
	for message, want := range map[string]Kind{
		"```json\n{\n  \"status\": \"question\",\n  \"note\": \"a } or a {?\"\n}\n```\nThanks.": Question,

		`First {"status":"blocked"}, then {"status":"noop"}`:               Noop,
		"func f() {\n{ \"broken\n" + `{"status":"done"}`:                   Done,
		`{"status":"noop","criteria":[{"text":"x","status":"blocked"}]}`:   Noop,
		"{\"status\":\"done\"}\nThat is all.":                              Done,
		"{\"status\":\"done\"}\nOr should it be Redis?":                    Handoff,
		"{\"status\":\"done\"}\nNo, wait: {\"status\":\"blocked":           Handoff,
		`The job's endpoint now gives {"status":"done"}. I am stuck.`:      Handoff,
		`The endpoint now returns {"status":"ok"} when healthy.`:           Handoff,
		`{"status":"finished"}`:                                            Crash,
		`{"status":"done","findings":[{"severity":"awful"}]}`:              Crash,
		`{"status":"blocked","note":"no "db"","of":[{"status":"done"}]}`:   Crash,
		"{\n\"status\":\"blocked\"\n\"of\":[\n  {\"status\":\"done\"}\n]}": Crash,
		"Sorry.\n" + `{"status":"done","note":"cut sh`:                     Crash,

		strings.Repeat("{", 100_000) + "\n" + `{"status":"Blocked"}`:       Blocked,
		`{"status":"blocked","note":"` + strings.Repeat("x", 3<<20) + `"}`: Blocked,
	} {
		p := progress{message: []byte(message)}
		require.Equal(t, want, p.answered(Launch{}).Kind, tail(message, 100))
	}
}

func TestHowACommandsOutputEnds(t *testing.T) {
	huge := strings.Repeat("log ", maxReport/4)
	const invalid, large = "not valid JSON", "larger than the limit of 8 MB"
	for name, c := range map[string]struct {
		output, detail string
		kind           Kind
		cost           float64
	}{
		"several lines": {output: "Report:\n{\n  \"status\": \"blocked\",\n  \"cost_usd\": 2\n}\n",
			kind: Blocked, cost: 2},
		"nested lines": {output: "{\"status\":\"blocked\",\"criteria\":[\n{\"status\":\"done\"},\n{}\n]}",
			kind: Blocked},
		"fenced":        {output: "```json\r\n{\r\n\"status\": \"question\"\r\n}\r\n```\r\n", kind: Question},
		"after a bar":   {output: "50%\r100%\r" + `{"status":"blocked"}`, kind: Blocked},
		"in backticks":  {output: "`{\"status\":\"blocked\"}`", kind: Blocked},
		"marked":        {output: "\ufeff" + `{"status":"blocked"}`, kind: Blocked},
		"coloured":      {output: "\x1b[1m{\x1b[34m\"status\"\x1b[0m:\"blocked\"}\x1b[0m", kind: Blocked},
		"after a log":   {output: "{ unclosed\n{\"a\":1}\nHere it is,\n{\n\"status\":\"noop\"\n}", kind: Noop},
		"cut":           {output: `{"cost_usd":1.5,"note":"There is no`, kind: Crash, detail: invalid, cost: 1.5},
		"cut lines":     {output: "{\n  \"status\": \"blocked\",\n", kind: Crash, detail: invalid},
		"raw quotes":    {output: `{"status":"done","note":"a "b"","cost_usd":3}`, kind: Crash, detail: invalid, cost: 3},
		"raw line ends": {output: "{\"status\":\"blocked\",\"note\":\"a\nb\nc\"}", kind: Crash, detail: invalid},
		"a slip, then parts": {output: "{\"status\":\"blocked\" \"criteria\":[\n{\"text\":\"a\"}\n]}",
			kind: Crash, detail: invalid},
		"other quotes":  {output: `{'id': 1, 'status': 'blocked'}`, kind: Crash, detail: invalid},
		"no quotes":     {output: `{status:blocked}`, kind: Crash, detail: invalid},
		"trailing text": {output: `{"status":"blocked"} bye`, kind: Crash, detail: "other text"},
		"too large": {output: `{"id":1,"text":"` + huge + `","status":"blocked","cost_usd":4}`,
			kind: Crash, detail: large, cost: 4},
		"too large, in lines": {output: "{\n\"cost_usd\": 5,\n\"note\": \"" + huge + "\"\n}\n```",
			kind: Crash, detail: large, cost: 5},
		"at the limit": {output: `{"status":"blocked","note":"` + huge[30:] + `"}`, kind: Blocked},

		"words after lines":  {output: "{\n\"status\":\"blocked\"\n}\nbye", kind: Done},
		"words after a slip": {output: "{\"status\": oops\nwent on\nbye", kind: Done},
		"in a sentence":      {output: `it said {"status":"blocked"}`, kind: Done},
		"code":               {output: "{\n  return status;\n}", kind: Done},
		"much after":         {output: "{\"status\":\"blocked\"}\n" + huge + "\n}", kind: Done},
		"large, other JSON":  {output: `{"result":"` + huge + `"}`, kind: Done},
	} {
		t.Run(name, func(t *testing.T) {
			o := replay(t, asCommand, exited(0), c.output)
			require.Equal(t, c.kind, o.Kind, o.Detail)
			require.Contains(t, o.Detail, c.detail)
			require.Equal(t, c.cost, o.Usage.CostUSD)
		})
	}
}

func TestAFinalMessageTooLongToReadIsACrash(t *testing.T) {
	report := `{"status":"done","note":"` + strings.Repeat("x", maxReport) + `"}`
	streams := endingsWith(report)
	piece := geminiSays("assistant", report[:maxReport/2])
	for _, c := range []struct {
		agent  string
		stream []string
		cost   float64
	}{
		{"claude", streams["claude"], 1},
		{"codex", streams["codex"], 108},
		{"gemini", streams["gemini"], 0.00165},
		{"gemini", []string{geminiInit, piece, piece, piece, piece, piece, geminiEnd}, 0.00165},
		{"claude", []string{claudeResult(`"total_cost_usd":2,"subtype":"success","structured_output":` + report)}, 2},
		{"claude", []string{claudeResult(`"subtype":"success","structured_output":` + report + `,"total_cost_usd":3`)}, 3},
	} {
		o := replay(t, Launch{Choice: Choice{Name: c.agent}, PlainAnswer: true}, exited(0), c.stream...)
		require.Equal(t, Crash, o.Kind, c.agent)
		require.Contains(t, o.Detail, "limit of 8 MB")
		require.InDelta(t, c.cost, o.Usage.CostUSD, 1e-9)
	}
}

func TestAToolsHugeOutputStillEndsItsTurn(t *testing.T) {
	huge := strings.Repeat("x", maxReport)
	for name, stream := range map[string][]string{
		"claude": {claudeInit, claudeCall("1", "", 1, "cat"), claudeReturn("1", false, huge)},
		"codex":  {strings.Replace(codexTool, `"make"`, `"cat","aggregated_output":"`+huge+`"`, 1)},
		"gemini": {geminiCall, strings.Replace(geminiReturn, "}", `,"output":"`+huge+`"}`, 1)},
	} {
		p := &feed(t, Launch{Choice: Choice{Name: name}}, stream...).progress
		require.Equal(t, 1, p.turns, name)
		require.False(t, p.overlong, name)
	}
}

func TestClosed(t *testing.T) {
	for start, want := range map[string]string{
		`{"a":[1,{"b":"c","d":"cu`: `{"a":[1,{"b":"c"}]}`,
		`{"a":{},"b`:               `{"a":{}}`,
		`{"a":["b","c",`:           `{"a":["b","c"]}`,
		`words`:                    ``,
	} {
		require.Equal(t, want, string(closed([]byte(start))))
	}
}

// The time for a byte should be the same at both sizes.
func BenchmarkFinalMessage(b *testing.B) {
	for name, size := range map[string]int{"10KB": 10 << 10, "100KB": 100 << 10} {
		b.Run(name, func(b *testing.B) {
			const piece = "if x { y({\"a\": {\"b\": 1}, c) }\n{\"d\": [\n"
			p := progress{message: []byte(strings.Repeat(piece, size/len(piece)))}
			b.SetBytes(int64(len(p.message)))
			for b.Loop() {
				p.answered(Launch{})
			}
		})
	}
}
