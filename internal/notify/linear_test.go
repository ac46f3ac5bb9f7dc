package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	linearEnv  = []string{"LINEAR_API_KEY=lin_api_test"}
	teamStates = []linearState{
		{"done", "Done", "completed", 3}, {"review", "In Review", "started", 1002},
		{"todo", "Todo", "unstarted", 1}, {"progress", "In Progress", "started", 2},
	}
)

// fakeLinear holds the ticket ENG-12.
type fakeLinear struct {
	url string

	mu         sync.Mutex
	state      string
	comments   map[string]string
	dropAnswer bool // the next comment is saved, but its answer is lost
}

func newFakeLinear(t *testing.T, state string) *fakeLinear {
	f := &fakeLinear{state: state, comments: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		var request linearRequest
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		assert.Equal(t, "lin_api_test", r.Header.Get("Authorization"))
		v := request.Variables
		switch request.Query { // exact, so nothing of the notice can be in a query
		case linearLookup:
			assert.Equal(t, "ENG-12", v.Ticket)
			fmt.Fprintf(w, `{"data":{"issue":%s}}`, f.issue(v.Comment))
			return
		case linearMove:
			f.state = v.State
		case linearComment:
			assert.EqualValues(t, 4, uuid.MustParse(v.Comment).Version())
			assert.NotContains(t, f.comments, v.Comment)
			f.comments[v.Comment] = v.Body
			if f.dropAnswer {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
		default:
			t.Errorf("unknown query %s", request.Query)
		}
		assert.Equal(t, "issue-id", v.Ticket)
		fmt.Fprint(w, `{"data":{"result":{"success":true}}}`)
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fakeLinear) issue(comment string) []byte {
	issue := linearIssue{ID: "issue-id"}
	issue.State = teamStates[slices.IndexFunc(teamStates, func(s linearState) bool { return s.ID == f.state })]
	issue.Team.States.Nodes = teamStates
	if _, ok := f.comments[comment]; ok {
		issue.Comments.Nodes = make([]struct{}, 1)
	}
	data, _ := json.Marshal(issue)
	return data
}

func (f *fakeLinear) send(t *testing.T, settings Linear, event string) error {
	n := notice()
	n.Type = event
	return New().Send(t.Context(), Target{Linear: &settings, APIURL: f.url}, n, "", linearEnv)
}

func TestLinearMovesTheTicketAndComments(t *testing.T) {
	for _, c := range []struct {
		settings          Linear
		event, from, want string
	}{
		{Linear{}, "feature.started", "todo", "progress"},
		{Linear{}, "feature.started", "progress", "progress"},
		{Linear{}, "feature.started", "review", "review"},
		{Linear{}, "gate.opened", "todo", "todo"},
		{Linear{}, "feature.done", "progress", "review"},
		{Linear{}, "feature.done", "done", "done"},
		{Linear{Done: "none"}, "feature.done", "progress", "progress"},
		{Linear{Blocked: "Todo"}, "feature.blocked", "progress", "todo"},
		{Linear{Merged: "DONE"}, "feature.merged", "review", "done"},
	} {
		f := newFakeLinear(t, c.from)
		require.NoError(t, f.send(t, c.settings, c.event))
		assert.Equal(t, c.want, f.state, c)
		assert.Len(t, f.comments, 1)
	}
}

func TestARepeatToLinearChangesNothing(t *testing.T) {
	f := newFakeLinear(t, "todo")
	f.dropAnswer = true
	assert.False(t, failure(t, f.send(t, Linear{}, "feature.started")).Permanent)
	f.state = "todo" // a person moved it back
	require.NoError(t, f.send(t, Linear{}, "feature.started"))
	assert.Equal(t, "todo", f.state)
	assert.Len(t, f.comments, 1)
}

func TestAMisnamedStateListsTheRealOnesAndStillComments(t *testing.T) {
	f := newFakeLinear(t, "todo")
	e := failure(t, f.send(t, Linear{Done: "Shipped"}, "feature.done"))
	assert.True(t, e.Permanent)
	assert.ErrorContains(t, e, "Todo, In Progress, Done, In Review")
	assert.Len(t, f.comments, 1)
}

func TestACommentCannotLeaveItsFence(t *testing.T) {
	n := Notice{Feature: "auth", Type: "feature.done", Text: "```\n![x](y)"}
	assert.Equal(t, "````text\npawl auth: feature.done\n\n```\n![x](y)\n````", commentBody(n))
}

func TestLinearErrors(t *testing.T) {
	send := func(status int, extensions string, headers ...string) *Error {
		body := `{"errors":[{"message":"no, lin_api_test","extensions":{` + extensions + `}}]}`
		url, _ := receiver(t, status, body, headers...)
		e := failure(t, New().Send(t.Context(), Target{Linear: &Linear{}, APIURL: url}, notice(), "", linearEnv))
		assert.ErrorContains(t, e, "ENG-12: no, [masked]")
		return e
	}
	in := func(d time.Duration) string { return strconv.FormatInt(time.Now().Add(d).UnixMilli(), 10) }
	limited := send(400, `"code":"RATELIMITED"`,
		"X-RateLimit-Requests-Remaining", "0", "X-RateLimit-Requests-Reset", in(20*time.Minute),
		"X-RateLimit-Complexity-Remaining", "900", "X-RateLimit-Complexity-Reset", in(50*time.Minute))
	assert.False(t, limited.Permanent)
	assert.InDelta(t, 20, limited.RetryAfter.Minutes(), 5)
	assert.Equal(t, time.Minute, send(400, `"type":"ratelimited"`).RetryAfter)
	assert.ErrorContains(t, send(400, `"type":"authentication error"`), "valid API key in LINEAR_API_KEY")
	assert.True(t, send(200, `"type":"invalid input"`).Permanent)
	assert.False(t, send(200, `"type":"lock timeout"`).Permanent)
}
