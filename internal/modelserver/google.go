package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// google is the Gemini API.
type google struct{}

// googleCall splits the last part of a path, MODEL:METHOD.
func googleCall(call string) (model string, streams bool) {
	model, method, _ := strings.Cut(call, ":")
	return model, method == "streamGenerateContent"
}

func (google) parse(body []byte) (Request, error) {
	var in struct {
		Contents []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionCall     *struct{}
				FunctionResponse json.RawMessage
			}
		}
	}
	err := json.Unmarshal(body, &in)
	var request Request
	for _, content := range in.Contents {
		for _, part := range content.Parts {
			request.Results += string(part.FunctionResponse)
			if part.FunctionCall != nil {
				request.Turn++
			} else if content.Role == "user" && part.Text != "" {
				request.Prompt += part.Text + "\n"
			}
		}
	}
	return request, err
}

func (google) answer(w http.ResponseWriter, _ string, _ Request, reply Reply) {
	part := `{"text":` + quote(reply.words()) + `}`
	switch {
	case reply.Shell != "":
		part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + quote(reply.Shell) + `}}}`
	case reply.Read != "":
		part = `{"functionCall":{"name":"read_file","args":{"file_path":` + quote(reply.Read) + `}}}`
	case reply.Write != nil:
		part = fmt.Sprintf(`{"functionCall":{"name":"write_file","args":{"file_path":%s,"content":%s}}}`,
			quote(reply.Write.Path), quote(reply.Write.Content))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[%s]}}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,`+
		`"totalTokenCount":%d}}`+"\n\n",
		part, reply.InputTokens, reply.InputTokens/2, OutputTokens, reply.InputTokens+OutputTokens)
}

func (google) fail(w http.ResponseWriter, fault Fault, _ time.Time) {
	status, name, message, details := http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "Too many requests.", ""
	switch fault {
	case UsageLimit:
		details = `{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}`
	case Unauthorized:
		status, name, message = http.StatusUnauthorized, "UNAUTHENTICATED", "Invalid credentials."
	case Overloaded:
		status, name, message = http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded."
	case NoCredit:
		status, name, message = http.StatusForbidden, "PERMISSION_DENIED", "This method requires billing to be enabled."
	case TooLong:
		status, name = http.StatusBadRequest, "INVALID_ARGUMENT"
		message = "The input token count exceeds the maximum number of tokens allowed."
	}
	refuse(w, status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`,
		status, name, message, details))
}
