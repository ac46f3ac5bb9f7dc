// Package modelserver is a scripted model on loopback, for tests that drive a real agent CLI. It speaks enough of the
// Anthropic, OpenAI and Gemini APIs for the built-in agents.
package modelserver

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// Request is what a CLI asked of the model.
type Request struct {
	Model string
	// Prompt is all the text of the user's messages, the CLI's own additions included.
	Prompt string
	// Turn counts the tool calls made so far in this conversation.
	Turn int
	// Schema is the JSON Schema that the CLI wants the report in, if any.
	Schema json.RawMessage
	// Results is what the tools have returned so far. Only the Gemini API fills it.
	Results string
	// tools are those of the CLI that asks.
	tools toolNames
}

// Reply is the model's next move. The first of Fault, Shell, Write, Read, Report and Text that is set decides.
type Reply struct {
	Fault Fault
	// Shell is a command to run with the CLI's shell tool.
	Shell string
	// Write is a new file to make with the CLI's editing tool.
	Write *File
	// Read is a file to read with Gemini CLI's reading tool.
	Read string
	// Report is a JSON object, given in the way that the CLI asked for.
	Report string
	Text   string
	// InputTokens is the size of the context, of which half is reported as cached. 0 means DefaultInputTokens.
	InputTokens int64
	// OnCredits tells Claude Code that its plan's limit is reached, and that usage credits pay for the reply.
	OnCredits bool
}

// File is a file for the agent to write. Path is relative to its working directory.
type File struct{ Path, Content string }

// Every reply reports these counts, unless it says otherwise.
const (
	DefaultInputTokens = 2000
	OutputTokens       = 50
)

// Fault is a failure of the API, given in each vendor's own form.
type Fault string

// The faults.
const (
	UsageLimit   Fault = "usage limit" // ends at Server.ResetAt, where the API can say so
	RateLimit    Fault = "rate limit"
	Unauthorized Fault = "unauthorized"
	Overloaded   Fault = "overloaded"
	NoCredit     Fault = "no credit"
	SpendCap     Fault = "spend cap" // one that the user has set
	TierCap      Fault = "tier cap"  // the vendor's own cap on a month's spend
	TooLong      Fault = "too long"
)

// Script decides each reply. Several agents may call it at once.
type Script func(Request) Reply

// Steps gives the replies in order, one for each turn of a conversation, and then repeats the last.
func Steps(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Turn, len(replies)-1)] }
}

// Server is a running model server.
type Server struct {
	URL     string
	ResetAt time.Time

	script   Script
	mu       sync.Mutex
	requests []Request
}

// api is one vendor's protocol.
type api interface {
	parse(body []byte) (Request, error)
	// answer streams a reply. id is unique to it.
	answer(w http.ResponseWriter, id string, request Request, reply Reply)
	fail(w http.ResponseWriter, fault Fault, resetAt time.Time)
}

// Start serves script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{script: script, ResetAt: time.Now().Add(2 * time.Hour).Truncate(time.Second)}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.serve(anthropic{}))
	mux.Handle("POST /v1/responses", s.serve(openAI{}))
	mux.Handle("POST /v1beta/models/{call}", s.serve(google{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(vendor api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		request, err := vendor.parse(body)
		if err != nil {
			http.Error(w, "the model server cannot read this request: "+err.Error(), http.StatusBadRequest)
			return
		}
		if model, streams := googleCall(r.PathValue("call")); model != "" {
			request.Model = model
			if !streams {
				http.Error(w, "the model server only streams", http.StatusNotFound)
				return
			}
		}
		s.mu.Lock()
		s.requests = append(s.requests, request)
		id := fmt.Sprintf("%06d", len(s.requests))
		s.mu.Unlock()

		reply := s.script(request)
		if reply.Fault != "" {
			vendor.fail(w, reply.Fault, s.ResetAt)
			return
		}
		reply.InputTokens = cmp.Or(reply.InputTokens, DefaultInputTokens)
		vendor.answer(w, id, request, reply)
	}
}

// words is what a reply says when it calls no tool.
func (r Reply) words() string { return cmp.Or(r.Report, r.Text, "Finished.") }

// quote returns s as a JSON string.
func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

// send writes one server-sent event. fields is the inside of a JSON object.
func send(w http.ResponseWriter, kind, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q,%s}\n\n", kind, kind, fields)
}

func refuse(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}
