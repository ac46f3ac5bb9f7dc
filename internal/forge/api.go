package forge

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

// apiError is an answer of GitHub's other than success.
type apiError struct {
	status  int
	message string
}

func (e apiError) Error() string {
	return fmt.Sprintf("GitHub answered %d: %s", e.status, textutil.Line(e.message, 500))
}

func statusOf(err error) int {
	refused, _ := errors.AsType[apiError](err)
	return refused.status
}

// loginExit is gh's exit code when it has no login at all.
const loginExit = 4

var tooOften = regexp.MustCompile(`(?i)rate[ _]limit|abuse detection|submitted too quickly`)

// api returns the body of GitHub's answer to a GET, or with input to a POST. Input goes by stdin, so it stays text.
func (g GitHub) api(ctx context.Context, host, path, input string, flags ...string) (string, error) {
	args := append([]string{"api", path, "--hostname", host, "--include"}, flags...)
	if input != "" {
		// Without a length, gh sends stdin in chunks, which not every server or proxy reads.
		args = append(args, "--input", "-", "--header", "Content-Type: application/json", "--header", fmt.Sprint("Content-Length: ", len(input)))
	}
	out, err := g.run(ctx, input, args...)
	status, header, body := readResponse(out)
	exit, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return body, nil
	case !ran:
		return "", err
	case exit.ExitCode() == loginExit || status == http.StatusUnauthorized:
		return "", fmt.Errorf("gh is not logged in to %s; run `gh auth login --hostname %[1]s`", host)
	}
	message := complaintIn(body)
	switch {
	case status == http.StatusTooManyRequests || tooOften.MatchString(message):
		return "", Limited{Until: limitEnd(header)}
	case status >= http.StatusInternalServerError:
		return "", Unreachable{apiError{status, cmp.Or(message, http.StatusText(status))}}
	case status >= http.StatusMultipleChoices || message != "":
		return "", apiError{status, cmp.Or(message, http.StatusText(status))}
	}
	return "", Unreachable{err}
}

// readResponse splits what `gh api --include` prints. The status is 0 if no answer came.
func readResponse(out string) (status int, header textproto.MIMEHeader, body string) {
	reader := textproto.NewReader(bufio.NewReader(strings.NewReader(out)))
	first, _ := reader.ReadLine()
	if words := strings.Fields(first); len(words) > 1 {
		status, _ = strconv.Atoi(words[1])
	}
	header, _ = reader.ReadMIMEHeader()
	rest, _ := io.ReadAll(reader.R)
	return status, header, string(rest)
}

// complaintIn returns the errors in a body, of REST or of GraphQL.
func complaintIn(body string) string {
	var reply struct {
		Message string
		Errors  []struct{ Type, Message, Field, Code string }
	}
	_ = json.Unmarshal([]byte(body), &reply) // a body of another shape has none
	text := reply.Message
	for _, e := range reply.Errors {
		text += "; " + cmp.Or(e.Message, e.Type, e.Field+" is "+e.Code)
	}
	return strings.TrimPrefix(text, "; ")
}

// limitEnd follows GitHub's advice: Retry-After, else the reset of a limit that is used up, else a minute.
func limitEnd(header textproto.MIMEHeader) time.Time {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	reset, _ := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if until := time.Unix(reset, 0); header.Get("X-Ratelimit-Remaining") == "0" && until.After(time.Now()) {
		return until
	}
	return time.Now().Add(time.Minute)
}

func decode[Out any](body string, err error) (reply Out, _ error) {
	if err == nil && json.Unmarshal([]byte(body), &reply) != nil {
		err = fmt.Errorf("gh gave a reply that cannot be read: %s", textutil.Line(body, 200))
	}
	return reply, err
}

func get[Out any](ctx context.Context, g GitHub, host, path string) (Out, error) {
	return decode[Out](g.api(ctx, host, path, ""))
}

func post[Out, In any](ctx context.Context, g GitHub, host, path string, in In, flags ...string) (reply Out, _ error) {
	input, err := json.Marshal(in)
	if err != nil {
		return reply, err
	}
	return decode[Out](g.api(ctx, host, path, string(input), flags...))
}

// variables are those of all queries. Each names the ones that it uses.
type variables struct {
	Owner    string `json:"owner,omitempty"`
	Name     string `json:"name,omitempty"`
	Number   int    `json:"number,omitempty"`
	ID       string `json:"id,omitempty"`
	Body     string `json:"body,omitempty"`
	Checks   string `json:"checks,omitempty"`
	Threads  string `json:"threads,omitempty"`
	Reviews  string `json:"reviews,omitempty"`
	Comments string `json:"comments,omitempty"`
}

func graphQL[Out any](ctx context.Context, g GitHub, host, query string, v variables) (Out, error) {
	reply, err := post[struct{ Data Out }](ctx, g, host, "graphql", struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, v})
	return reply.Data, err
}

// list is a GraphQL connection, as far as it has been read.
type list[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// add takes in the next page. An empty one has no cursor, so the last one is kept.
func (l *list[T]) add(page list[T]) {
	l.Nodes = append(l.Nodes, page.Nodes...)
	l.PageInfo.HasNextPage = page.PageInfo.HasNextPage && len(page.Nodes) > 0
	l.PageInfo.EndCursor = cmp.Or(page.PageInfo.EndCursor, l.PageInfo.EndCursor)
}
