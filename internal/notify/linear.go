package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	linearAPI     = "https://api.linear.app/graphql"
	linearKeyEnv  = "LINEAR_API_KEY"
	linearMaxText = 10000
	noState       = "none"

	linearLookup = `query Ticket($ticket: String!, $comment: ID!) {
  issue(id: $ticket) {
    id
    state { id name type position }
    team { states(first: 100) { nodes { id name type position } } }
    comments(first: 1, filter: {id: {eq: $comment}}) { nodes { id } }
  }
}`
	linearMove = `mutation Move($ticket: String!, $state: String!) {
  result: issueUpdate(id: $ticket, input: {stateId: $state}) { success }
}`
	linearComment = `mutation Comment($ticket: String!, $comment: String!, $body: String!) {
  result: commentCreate(input: {id: $comment, issueId: $ticket, body: $body}) { success }
}`
)

type linearVariables struct {
	Ticket  string `json:"ticket"`
	Comment string `json:"comment,omitempty"`
	State   string `json:"state,omitempty"`
	Body    string `json:"body,omitempty"`
}

type linearRequest struct {
	Query     string          `json:"query"`
	Variables linearVariables `json:"variables"`
}

type linearState struct {
	ID       string  `json:"id"`
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Position float64 `json:"position"`
}

type linearIssue struct {
	ID    string      `json:"id"`
	State linearState `json:"state"`
	Team  struct {
		States struct {
			Nodes []linearState `json:"nodes"`
		} `json:"states"`
	} `json:"team"`
	Comments struct {
		Nodes []struct{} `json:"nodes"`
	} `json:"comments"`
}

type linearError struct {
	Message    string `json:"message"`
	Extensions struct {
		Code   string `json:"code"`
		Type   string `json:"type"`
		Detail string `json:"userPresentableMessage"`
	} `json:"extensions"`
}

type linearAnswer struct {
	Data struct {
		Issue  *linearIssue `json:"issue"`
		Result struct {
			Success bool `json:"success"`
		} `json:"result"`
	} `json:"data"`
	Errors []linearError `json:"errors"`
}

func linearNotifier() notifier {
	return notifier{
		key:         "linear",
		options:     []string{"api_url"},
		needsTicket: true,
		chosen:      func(t Target) bool { return t.Linear != nil },
		validate:    func(t Target) error { return checkVariable("key_env", t.Linear.KeyEnv) },
		moves: func(t Target, n Notice) bool {
			return n.Type == featureStarted || t.Linear.stateName(n.Type) != ""
		},
		send: sendLinear,
	}
}

// sendLinear moves the ticket and then comments. The comment's id comes from the notice's, so the comment also records
// that the notice was delivered: a repeat does nothing, and does not undo what a person has done since.
func sendLinear(ctx context.Context, d *delivery) error {
	n := d.notice
	if n.Ticket == "" {
		return nil
	}
	comment := n.uuid(n.Ticket).String()
	found, err := askLinear(ctx, d, linearLookup, linearVariables{Ticket: n.Ticket, Comment: comment})
	if err != nil {
		return err
	}
	issue := found.Data.Issue
	if issue == nil {
		return permanent("there is no ticket %s; check the plan's ticket and the key's workspace", n.Ticket)
	}
	if len(issue.Comments.Nodes) > 0 {
		return nil
	}
	state, misnamed := d.target.Linear.stateFor(n.Type, issue)
	if state != "" && state != issue.State.ID {
		if err := changeLinear(ctx, d, linearMove, linearVariables{Ticket: issue.ID, State: state}); err != nil {
			return err
		}
	}
	// A misnamed state must not cost the comment.
	err = changeLinear(ctx, d, linearComment, linearVariables{Ticket: issue.ID, Comment: comment, Body: commentBody(n)})
	return cmp.Or(err, misnamed)
}

func (l *Linear) stateName(event string) string {
	switch event {
	case featureStarted:
		return l.Started
	case featureBlocked:
		return l.Blocked
	case featureDone:
		return l.Done
	case featureMerged:
		return l.Merged
	}
	return ""
}

// stateFor returns the id of the state that the event moves the ticket to, or "" to leave it.
func (l *Linear) stateFor(event string, issue *linearIssue) (string, error) {
	states := issue.Team.States.Nodes
	slices.SortFunc(states, func(a, b linearState) int { return cmp.Compare(a.Position, b.Position) })
	name := l.stateName(event)
	if name == noState {
		return "", nil
	}
	if name == "" {
		return defaultState(event, issue.State, states), nil
	}
	var names []string
	for _, state := range states {
		if strings.EqualFold(state.Name, name) {
			return state.ID, nil
		}
		names = append(names, state.Name)
	}
	return "", permanent("the ticket's team has no state %q; use one of: %s", name, strings.Join(names, ", "))
}

// defaultState only ever moves a ticket forward, and never closes one: a done feature is not yet merged.
func defaultState(event string, current linearState, states []linearState) string {
	if !slices.Contains([]string{"triage", "backlog", "unstarted", "started"}, current.Type) {
		return ""
	}
	for _, state := range states {
		if state.Type != "started" || current.Type == "started" && state.Position <= current.Position {
			continue
		}
		if event == featureStarted && current.Type != "started" ||
			event == featureDone && strings.Contains(strings.ToLower(state.Name), "review") {
			return state.ID
		}
	}
	return ""
}

// commentBody fences the notice, so that nothing in it becomes a link, an image or a mention.
func commentBody(n Notice) string {
	text := n.title() + "\n"
	if n.Branch != "" {
		text += "branch " + n.Branch + "\n"
	}
	text += "\n" + textutil.Cut(n.Text, linearMaxText)
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence
}

func changeLinear(ctx context.Context, d *delivery, mutation string, variables linearVariables) error {
	answer, err := askLinear(ctx, d, mutation, variables)
	if err == nil && !answer.Data.Result.Success {
		return fmt.Errorf("the change to %s was not accepted", d.notice.Ticket)
	}
	return err
}

func askLinear(ctx context.Context, d *delivery, query string, variables linearVariables) (linearAnswer, error) {
	var answer linearAnswer
	key, err := d.credential(cmp.Or(d.target.Linear.KeyEnv, linearKeyEnv))
	if err != nil {
		return answer, err
	}
	if strings.HasPrefix(key, "lin_oauth_") { // a personal key goes bare
		key = "Bearer " + key
	}
	body, err := json.Marshal(linearRequest{Query: query, Variables: variables})
	if err != nil {
		return answer, permanent("encode the request: %w", err)
	}
	r, err := d.post(ctx, cmp.Or(d.target.APIURL, linearAPI), http.Header{"Authorization": {key}}, body)
	if err != nil {
		return answer, err
	}
	// Errors come in the body under any status; a rate limit's is 400.
	malformed := json.Unmarshal(r.body, &answer)
	if len(answer.Errors) > 0 {
		return answer, linearFailure(d, r, answer.Errors[0])
	}
	if err := d.check(r); err != nil || malformed == nil {
		return answer, err
	}
	return answer, fmt.Errorf("the answer is not Linear's JSON: %s", d.quote(string(r.body)))
}

func linearFailure(d *delivery, r reply, e linearError) error {
	err := fmt.Errorf("%s: %s", d.notice.Ticket, d.quote(cmp.Or(e.Extensions.Detail, e.Message)))
	switch {
	case e.Extensions.Code == "RATELIMITED", e.Extensions.Type == "ratelimited", r.status == http.StatusTooManyRequests:
		return &Error{RetryAfter: linearReset(r.header), Err: err}
	case e.Extensions.Type == "authentication error", r.status == http.StatusUnauthorized:
		return permanent("%w; put a valid API key in %s", err, cmp.Or(d.target.Linear.KeyEnv, linearKeyEnv))
	}
	passing := r.status >= 500 || slices.Contains(
		[]string{"internal error", "network error", "lock timeout"}, e.Extensions.Type)
	return &Error{Permanent: !passing, Err: err}
}

// linearReset is the time until each used-up limit is renewed. The headers hold UTC epoch milliseconds.
func linearReset(header http.Header) time.Duration {
	wait := retryAfter(header)
	for _, limit := range []string{"Requests", "Endpoint-Requests", "Complexity"} {
		remaining, err := strconv.ParseInt(header.Get("X-RateLimit-"+limit+"-Remaining"), 10, 64)
		if err != nil || remaining > 0 {
			continue
		}
		if reset, err := strconv.ParseInt(header.Get("X-RateLimit-"+limit+"-Reset"), 10, 64); err == nil {
			wait = max(wait, boundWait(time.Until(time.UnixMilli(reset))))
		}
	}
	return cmp.Or(wait, time.Minute)
}
