package agent

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
)

const (
	opencodeStart = `{"type":"step_start"}`
	opencodeCall  = `{"type":"tool_use","part":{"tool":"read","state":{"status":"completed","input":{"filePath":"a.go"}}}}`
	opencodeDone  = `{"type":"text","part":{"text":"{\"status\":\"done\"}"}}`
)

func opencodeStep(reason string, input int, usd float64) string {
	return fmt.Sprintf(`{"type":"step_finish","part":{"reason":%q,"cost":%g,"tokens":{"input":%d}}}`, reason, usd, input)
}

// withFiles returns a launch whose fresh HOME has the given files.
func withFiles(t *testing.T, c Choice, files map[string]string) Launch {
	home := t.TempDir()
	for name, text := range files {
		write(t, filepath.Join(home, name), text)
	}
	return Launch{Choice: c, Access: Full, Env: []string{"HOME=" + home}}
}

func asOpenCode(t *testing.T, model string) Launch {
	return withFiles(t, Choice{Name: "opencode", Model: model}, map[string]string{
		".config/opencode/opencode.jsonc": `{"provider":{ // mine
			"ollama":{"options":{"baseURL":"http://localhost:11434/v1"},"models":{"qwen":{"limit":{"context":1000}}}}}}`,
		".cache/opencode/models.json": `{"zen":{"models":{"gift":{"cost":{"input":0},"limit":{"context":2000}}}}}`})
}

func TestOpenCodeCost(t *testing.T) {
	for _, c := range []struct {
		model      string
		said, want float64
	}{
		{"any/thing", 0.25, 0.5}, {"ollama/qwen", 0, 0}, {"zen/gift", 0, 0}, {"openai/gpt-5.5", 0, 10}, {"any/thing", 0, 60}, {"any/mine", 9, 2},
	} {
		l := asOpenCode(t, c.model)
		l.Prices = map[string]Price{"mine": {Input: 1}}
		o := replay(t, l, exited(0), opencodeStart, opencodeCall, opencodeStep("tool-calls", 1e6, c.said),
			opencodeStart, opencodeDone, opencodeStep("stop", 1e6, c.said))
		require.Equal(t, Done, o.Kind)
		require.True(t, o.Usage.Known, c)
		require.InDelta(t, c.want, o.Usage.CostUSD, 1e-9, c)
	}
}

func TestOpenCodeContext(t *testing.T) {
	stream := []string{opencodeCall, opencodeStep("tool-calls", 10, 0), opencodeCall, opencodeStep("tool-calls", 1400, 0)}
	require.Contains(t, dueAfter(t, asOpenCode(t, "ollama/qwen"), stream...), "context at 140%")
	require.Contains(t, dueAfter(t, asOpenCode(t, "zen/gift"), stream...), "context at 70%")
	require.Empty(t, dueAfter(t, asOpenCode(t, "any/thing"), stream...))
}

func TestOpenCodeRefusedPermissionIsNotDone(t *testing.T) {
	o := replay(t, asOpenCode(t, ""), exited(0), opencodeStart, opencodeDone,
		`{"type":"tool_use","part":{"tool":"bash","state":{"status":"error","error":"The user rejected permission."}}}`,
		opencodeStep("tool-calls", 1, 0))
	require.Equal(t, Handoff, o.Kind)
	require.Equal(t, []string{"bash"}, o.Denied)
}

func TestOpenCodeRetriesShowInItsLog(t *testing.T) {
	const (
		start  = "timestamp=1 level=INFO run=a message="
		asks   = start + "stream providerID=p modelID=m small=false agent=pawl\n"
		failed = asks + start + `"stream error" providerID=p modelID=m small=false agent=pawl error.error="AI_APICallError: Slow down."` + "\n"
	)
	due := func(log string) halt {
		r := feed(t, asOpenCode(t, ""))
		write(t, job.Stderr(r.launch.Dir), log)
		r.reader.poll()
		h, _ := r.progress.due(r.launch)
		return h
	}
	limit := verdict{Kind: Limit, Detail: "Slow down."}
	require.Equal(t, halt{Verdict: limit, after: opencodePatience}, due(failed))
	require.Equal(t, halt{Verdict: limit}, due(failed+failed+failed))
	require.Zero(t, due(failed+asks))
	require.Equal(t, Handoff, due(start+"stream providerID=p modelID=m small=false agent=compaction\n").Verdict.Kind)
}
