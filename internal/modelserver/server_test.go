package modelserver

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// conversations has, for each API, a request in which one tool call has been made.
var conversations = map[string]string{
	"/v1/messages": `{"model":"m","messages":[{"role":"user","content":"hello"},
		{"role":"assistant","content":[{"type":"tool_use"}]}]}`,
	"/v1/responses": `{"model":"m","input":[{"role":"user","content":[{"text":"hello"}]},{"type":"function_call"}]}`,
	"/v1beta/models/m:streamGenerateContent": `{"contents":[{"role":"user","parts":[{"text":"hello"}]},
		{"role":"model","parts":[{"functionCall":{}}]}]}`,
}

func post(t *testing.T, url, body string) (int, string) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestEachAPIStreamsTheStepForItsTurn(t *testing.T) {
	const awkward = "needle \"quoted\"\n\\"
	for path, body := range conversations {
		for _, reply := range []Reply{{Shell: awkward}, {Write: &File{"f", awkward}}, {Text: awkward}} {
			s := Start(t, Steps(Reply{Fault: Overloaded}, reply))
			status, stream := post(t, s.URL+path, body)
			require.Equal(t, http.StatusOK, status, path)
			require.Contains(t, stream, "needle", path)
			for line := range strings.Lines(stream) {
				if data, ok := strings.CutPrefix(line, "data: "); ok {
					require.True(t, json.Valid([]byte(data)), data)
				}
			}
			require.Equal(t, []Request{{Model: "m", Prompt: "hello\n", Turn: 1}}, s.Requests(), path)
		}
	}
}

func TestFaultsAndBadRequestsAreRefused(t *testing.T) {
	s := Start(t, Steps(Reply{Fault: UsageLimit}))
	for path, body := range conversations {
		status, answer := post(t, s.URL+path, body)
		require.Equal(t, http.StatusTooManyRequests, status, path)
		require.True(t, json.Valid([]byte(answer)), answer)
		status, _ = post(t, s.URL+path, "{")
		require.Equal(t, http.StatusBadRequest, status, path)
	}
}
