package agent

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
)

const claudeInit = `{"type":"system","subtype":"init","model":"claude-opus-5-6","tools":["Read","Bash"]}`

var asClaude = Launch{Choice: Choice{Name: "claude"}, Access: Full, AfterResult: time.Minute}

func claudeReply(id, parent string, context int, block string) string {
	return fmt.Sprintf(`{"type":"assistant","parent_tool_use_id":%q,"message":{"id":%q,"model":"claude-opus-5-6",`+
		`"usage":{"input_tokens":%d},"content":[%s]}}`, parent, id, context, block)
}

func claudeCall(id, parent string, context int, command string) string {
	return claudeReply(id, parent, context,
		fmt.Sprintf(`{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%q}}`, id, command))
}

func claudeSays(id string, context int, text string) string {
	return claudeReply(id, "", context, `{"type":"text","text":`+quoted(text)+`}`)
}

func claudeReturn(id string, failed bool, output string) string {
	return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"is_error":%t,`+
		`"content":[{"type":"text","text":%s}]}]}}`, id, failed, quoted(output))
}

// claudeTurns is a run with one whole turn for each size of context.
func claudeTurns(contexts ...int) []string {
	stream := []string{claudeInit}
	for i, context := range contexts {
		id := strconv.Itoa(i)
		stream = append(stream, claudeCall(id, "", context, "step "+id), claudeReturn(id, false, "fine"))
	}
	return stream
}

func claudeResult(fields string) string { return `{` + fields + `,"type":"result"}` }

func claudeFault(class string, status int) []string {
	return []string{
		fmt.Sprintf(`{"type":"assistant","error":%q,"message":{"model":"<synthetic>"}}`, class),
		claudeResult(fmt.Sprintf(`"subtype":"success","is_error":true,"api_error_status":%d,"result":"why"`, status)),
	}
}

func TestClaudeEndings(t *testing.T) {
	offer := claudeReply("9", "", 1, `{"type":"tool_use","name":"StructuredOutput","input":{"status":"noop"}}`)
	success := func(fields string) string { return claudeResult(`"subtype":"success",` + fields) }
	question := success(`"structured_output":{"status":"question"}`)
	failure := func(fields string) string { return claudeResult(`"is_error":true,` + fields) }
	for name, c := range map[string]struct {
		want   Kind
		stream []string
	}{
		"structured":      {Question, []string{question}},
		"in the text":     {Blocked, []string{success(`"result":"No.\n{\"status\":\"blocked\"}"`)}},
		"turn cap":        {Handoff, []string{failure(`"subtype":"error_max_turns"`)}},
		"budget":          {Budget, []string{failure(`"subtype":"error_max_budget_usd"`)}},
		"paid-for reply":  {Noop, []string{offer, failure(`"subtype":"error_max_budget_usd"`)}},
		"bad reports":     {Crash, []string{failure(`"subtype":"error_max_structured_output_retries"`)}},
		"too long":        {Handoff, []string{failure(`"subtype":"success","terminal_reason":"prompt_too_long"`)}},
		"interrupted":     {Crash, []string{failure(`"terminal_reason":"aborted_tools"`)}},
		"rate limit":      {Limit, claudeFault("rate_limit", 429)},
		"overload":        {Overload, claudeFault("server_error", 529)},
		"network":         {Overload, claudeFault("server_error", 0)},
		"login":           {Login, claudeFault("authentication_failed", 0)},
		"billing":         {Billing, claudeFault("billing_error", 400)},
		"no such model":   {Crash, claudeFault("model_not_found", 404)},
		"no result":       {Crash, nil},
		"long, no result": {Handoff, claudeTurns(slices.Repeat([]int{1}, longRunTurns)...)},
		"words about limits": {Handoff, []string{claudeCall("5", "", 1, "curl"),
			claudeReturn("5", true, strings.Join(claudeFault("rate_limit", 429), "\n")),
			claudeResult(`"subtype":"success","result":"You've hit your limit: 429"`)}},
		"woken, and only remarks": {Question, []string{question, claudeInit, success(`"result":"It ended."`)}},
		"woken, and reports anew": {Blocked, []string{question, claudeInit,
			success(`"result":"{\"status\":\"blocked\"}"`)}},
		"woken after its report": {Question, append(
			[]string{question, claudeInit},
			claudeFault("rate_limit", 429)...)},
	} {
		t.Run(name, func(t *testing.T) {
			o := replay(t, asClaude, exited(1), append(claudeTurns(10), c.stream...)...)
			require.Equal(t, c.want, o.Kind, o.Detail)
		})
	}
}

func TestClaudeResetComesOnlyFromARejection(t *testing.T) {
	for status, want := range map[string]time.Time{"rejected": time.Unix(2e9, 0).UTC(), "allowed": {}} {
		event := `{"type":"rate_limit_event","rate_limit_info":{"resetsAt":2000000000,"status":"` + status + `"}}`
		o := replay(t, asClaude, exited(1), append([]string{event}, claudeFault("rate_limit", 429)...)...)
		require.Equal(t, want, o.ResetAt)
	}
}

func TestClaudeCostIsNeverSummed(t *testing.T) {
	total := func(usd string) string {
		return claudeResult(`"subtype":"success","total_cost_usd":` + usd + `,"modelUsage":{"m":{"inputTokens":7}}`)
	}
	stream := append(claudeTurns(500), total("1"), claudeInit, total("1.5"))
	l := asClaude
	l.Env = []string{"CLAUDE_CODE_OAUTH_TOKEN=x"}
	require.Equal(t, Usage{Model: "claude-opus-5-6", InputTokens: 7, CostUSD: 1.5, Known: true, Notional: true,
		Payment: cost.BySubscription},
		replay(t, l, exited(0), stream...).Usage)

	// Then it is killed after a reply of two blocks, and one of a sub-agent.
	stream = append(stream, claudeSays("a", 100_000, "so"), claudeCall("b", "p", 50_000, "x"),
		claudeCall("a", "", 100_000, "y"))
	u := replay(t, l, exited(137), stream...).Usage
	require.InDelta(t, 1.5+0.6, u.CostUSD, 0.001)
	require.True(t, u.Estimated)
}

func TestClaudeContextMark(t *testing.T) {
	const over = 650_000
	require.Equal(t, "handoff: context at 65% of 1000000 tokens", dueAfter(t, asClaude, claudeTurns(10, over)...))
	require.NotEmpty(t, dueAfter(t, asClaude, claudeTurns(slices.Repeat([]int{over}, crowdedTurns)...)...))
	for name, stream := range map[string][]string{
		"just under":       claudeTurns(10, over-1),
		"over from the go": claudeTurns(over, over),
		"tool still runs":  append(claudeTurns(10), claudeCall("x", "", over, "make")),
		"a sub-agent":      append(claudeTurns(10), claudeCall("x", "p", over, "make"), claudeReturn("x", false, "")),
		"answering":        append(claudeTurns(10, over), claudeSays("x", over, "All done.")),
	} {
		require.Empty(t, dueAfter(t, asClaude, stream...), name)
	}
}

func TestClaudeWindow(t *testing.T) {
	for model, want := range map[string]int64{"claude-opus-5-6": 1e6, "claude-opus-4-8": 1e6, "claude-opus-4-6": 2e5,
		"claude-sonnet-4-6[1m]": 1e6, "us.anthropic.claude-haiku-4-5-20251001-v1:0": 2e5,
		"claude-opus-4-20250514": 2e5} {
		require.Equal(t, want, claudeWindow(model, nil), model)
	}
}

func TestClaudeIsStoppedAtTheMarkWithAHandoff(t *testing.T) {
	stream := append(claudeTurns(10), claudeSays("x", 7e5, "Now the parser."), claudeCall("x", "", 7e5, "go test"),
		claudeReturn("x", true, "FAIL parser_test.go"))
	o := finish(t, imitation(t, "claude", hang, stream...), Handoff)
	require.Equal(t, "The agent left no report (context at 70% of 1000000 tokens). Its last words: Now the parser.",
		o.Report.Note)
	require.Equal(t, "- Bash step 0\n- said: Now the parser.\n- Bash go test\n  failed: FAIL parser_test.go", o.Trail)
}

func TestClaudeResultThatCrossesTheStopWins(t *testing.T) {
	result := claudeResult(`"subtype":"success","structured_output":{"status":"done"}`)
	script := fmt.Sprintf("last() { echo '%s'; exit; }; trap last TERM; echo '%s'; while :; do sleep 0.1; done",
		result, claudeReturn("x", false, ""))
	l := imitation(t, "claude", script, append(claudeTurns(10), claudeCall("x", "", 7e5, "make"))...)
	finish(t, l, Done)
}

func TestClaudeWaitingForItsSubAgentIsNotFinished(t *testing.T) {
	for kind, finished := range map[string]bool{"local_agent": false, "local_bash": true} {
		tasks := `{"type":"system","subtype":"background_tasks_changed","tasks":[{"task_type":"` + kind + `"}]}`
		due := dueAfter(t, asClaude, claudeInit, tasks, claudeResult(`"subtype":"success","result":"Waiting."`))
		require.Equal(t, finished, due != "", kind)
	}
}

func TestClaudeDenials(t *testing.T) {
	l := asClaude
	l.Access = ReadOnly
	o := replay(t, l, exited(0), `{"type":"system","subtype":"init","tools":["Read"]}`, claudeCall("1", "", 1, "ls"),
		claudeReturn("1", true, "no such tool"), `{"type":"system","subtype":"permission_denied","tool_name":"Read"}`,
		claudeResult(`"subtype":"success","permission_denials":[{"tool_name":"Read"}]`))
	require.Equal(t, []string{"Bash", "Read"}, o.Denied)
}

func TestClaudeArguments(t *testing.T) {
	l := Launch{Choice: Choice{Model: "sonnet", Args: []string{"--effort", "low"}}, MaxTurns: 7, BudgetUSD: 1e-9}
	in := claude{}.invoke(l)
	require.Contains(t, strings.Join(in.argv, " "),
		"--max-turns 7 --max-budget-usd 0.000001 --model=sonnet --effort low")
	require.Equal(t, []string{"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1", "CLAUDE_CODE_MAX_RETRIES=3"}, in.env)
	l.Env = []string{"CLAUDE_CODE_MAX_RETRIES=9"}
	require.Equal(t, in.env[:1], claude{}.invoke(l).env)
}

func TestTranscript(t *testing.T) {
	var events []Event
	read := NewTranscript("claude")
	for _, line := range append(claudeTurns(1), "a warning", `{"type":"new"}`, claudeSays("x", 1, "Done.")) {
		events = append(events, read([]byte(line))...)
	}
	require.Equal(t, []Event{{EventNotice, "Claude Code started with claude-opus-5-6"}, {EventTool, "Bash step 0"},
		{EventResult, "fine"}, {EventText, "a warning"}, {EventText, "Done."}}, events)
}
