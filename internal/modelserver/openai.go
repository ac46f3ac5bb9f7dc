package modelserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// openAI is the Responses API.
type openAI struct{}

func (openAI) parse(body []byte) (Request, error) {
	var in struct {
		Model string
		Input []struct {
			Type, Role string
			Content    blocks
		}
		Text struct {
			Format struct{ Schema json.RawMessage }
		}
	}
	err := json.Unmarshal(body, &in)
	request := Request{Model: in.Model, Schema: in.Text.Format.Schema}
	for _, item := range in.Input {
		if item.Type == "function_call" {
			request.Turn++
		}
		for _, block := range item.Content {
			if item.Role == "user" {
				request.Prompt += block.Text + "\n"
			}
		}
	}
	return request, err
}

func (openAI) answer(w http.ResponseWriter, id string, _ Request, reply Reply) {
	command := reply.Shell
	if command == "" && reply.Write != nil { // Codex takes this for a call of its editing tool
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(reply.Write.Content, "\n"), "\n", "\n+")
		command = fmt.Sprintf("apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: %s\n%s\n*** End Patch\nPATCH",
			reply.Write.Path, added)
	}
	item := fmt.Sprintf(`{"type":"message","id":"msg_%s","role":"assistant",`+
		`"content":[{"type":"output_text","text":%s}]}`, id, quote(reply.words()))
	if command != "" {
		item = fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":"call_%[1]s","name":"exec_command",`+
			`"arguments":%s}`, id, quote(`{"yield_time_ms":30000,"cmd":`+quote(command)+`}`))
	}
	send(w, "response.created", fmt.Sprintf(`"response":{"id":"resp_%s"}`, id))
	send(w, "response.output_item.done", `"output_index":0,"item":`+item)
	send(w, "response.completed", fmt.Sprintf(`"response":{"id":"resp_%s","usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		id, reply.InputTokens, reply.InputTokens/2, OutputTokens, reply.InputTokens+OutputTokens))
}

func (openAI) fail(w http.ResponseWriter, fault Fault, resetAt time.Time) {
	status, code := http.StatusTooManyRequests, "rate_limit_exceeded"
	switch fault {
	case UsageLimit:
		code = "usage_limit_reached"
	case Unauthorized:
		status, code = http.StatusUnauthorized, "invalid_api_key"
	case Overloaded:
		status, code = http.StatusInternalServerError, "server_error"
	case NoCredit:
		code = "insufficient_quota"
	case TooLong:
		send(w, "response.failed", `"response":{"error":{"code":"context_length_exceeded","message":"Too long."}}`)
		return
	}
	refuse(w, status, fmt.Sprintf(`{"error":{"type":%q,"code":%[1]q,"message":%q,"resets_at":%d}}`,
		code, "scripted fault", resetAt.Unix()))
}
