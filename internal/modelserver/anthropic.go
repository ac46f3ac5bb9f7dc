package modelserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API.
type anthropic struct{}

const reportTool = "StructuredOutput"

// toolNames are a CLI's names for its shell tool, its writing tool and that tool's path.
type toolNames struct{ shell, write, path string }

// toolsByReader tells the CLIs apart by their reading tool, which every level of access has, and its path.
var toolsByReader = map[[2]string]toolNames{
	{"read", "filePath"}: {"bash", "write", "filePath"}, // OpenCode
	{"read", "path"}:     {"bash", "write", "path"},     // pi
}

// blocks is a message's content, which may also be a plain string.
type blocks []struct{ Type, Text string }

func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = blocks{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]struct{ Type, Text string })(b))
}

func (anthropic) parse(body []byte) (Request, error) {
	var in struct {
		Model    string
		Messages []struct {
			Role    string
			Content blocks
		}
		Tools []struct {
			Name   string
			Schema json.RawMessage `json:"input_schema"`
		}
	}
	err := json.Unmarshal(body, &in)
	request := Request{Model: in.Model}
	for _, message := range in.Messages {
		for _, block := range message.Content {
			if block.Type == "tool_use" {
				request.Turn++
			} else if message.Role == "user" && block.Text != "" {
				request.Prompt += block.Text + "\n"
			}
		}
	}
	for _, tool := range in.Tools {
		for reader, names := range toolsByReader {
			if tool.Name == reader[0] && gjson.GetBytes(tool.Schema, "properties."+reader[1]).Exists() {
				request.tools = names
			}
		}
		if tool.Name == reportTool {
			request.Schema = tool.Schema
		}
	}
	return request, err
}

func (anthropic) answer(w http.ResponseWriter, id string, request Request, reply Reply) {
	var tool, input string
	request.tools = cmp.Or(request.tools, toolNames{"Bash", "Write", "file_path"}) // Claude Code's
	switch {
	case reply.Shell != "":
		tool, input = request.tools.shell, `{"command":`+quote(reply.Shell)+`}`
	case reply.Write != nil:
		tool, input = request.tools.write, `{"`+request.tools.path+`":`+quote(reply.Write.Path)+`,"content":`+quote(reply.Write.Content)+`}`
	case reply.Report != "" && request.Schema != nil:
		tool, input = reportTool, reply.Report
	}
	block, stop := `{"type":"text","text":""}`, "end_turn"
	delta := `{"type":"text_delta","text":` + quote(reply.words()) + `}`
	if tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, id, tool)
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use"
	}
	if reply.OnCredits {
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Overage-Status", "allowed")
	}
	cached := reply.InputTokens / 2
	send(w, "message_start", fmt.Sprintf(`"message":{"id":"msg_%s","type":"message","role":"assistant","model":%s,`+
		`"content":[],"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":1}}`,
		id, quote(request.Model), reply.InputTokens-cached, cached))
	send(w, "content_block_start", `"index":0,"content_block":`+block)
	send(w, "content_block_delta", `"index":0,"delta":`+delta)
	send(w, "content_block_stop", `"index":0`)
	send(w, "message_delta", fmt.Sprintf(`"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens))
	send(w, "message_stop", `"index":0`)
}

func (anthropic) fail(w http.ResponseWriter, fault Fault, resetAt time.Time) {
	status, kind, message := http.StatusTooManyRequests, "rate_limit_error", "Too many requests."
	switch fault {
	case UsageLimit: // Claude Code heeds these only on a subscription
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resetAt.Unix(), 10))
	case Unauthorized:
		status, kind, message = http.StatusUnauthorized, "authentication_error", "invalid x-api-key"
	case Overloaded:
		status, kind, message = 529, "overloaded_error", "Overloaded"
	case NoCredit:
		status, kind, message = http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low."
	case SpendCap:
		status, kind, message = http.StatusBadRequest, "invalid_request_error", "You have reached your specified workspace API usage limits."
	case TierCap:
		message = "You have reached your API usage limits."
	case TooLong:
		status, kind = http.StatusBadRequest, "invalid_request_error"
		message = "prompt is too long: 1000001 tokens > 1000000 maximum"
	}
	refuse(w, status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message))
}
