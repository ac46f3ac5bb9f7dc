package forge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// The kinds of thread.
const onLines, inReview, onWhole = "lines", "review", "comment"

type reviewThread struct {
	ID, Path                                         string
	IsResolved                                       bool
	Line, StartLine, OriginalLine, OriginalStartLine int
	Comments                                         list[comment]
}

// comment is one in a thread, one on the whole, or a review.
type comment struct {
	ID, URL, Body, State, DiffHunk                          string
	Author                                                  account
	ViewerDidAuthor, IsMinimized, AuthorCanPushToRepository bool
}

// marker begins each reply of pawl's, where no text can come before it. A quoted one follows a ">".
var marker = regexp.MustCompile(`\A<!-- pawl: reply to (\S+) -->\s*`)

// answers returns the id of the comment that this is pawl's reply to, or "". Anyone can type a marker, so only the
// user's own login counts.
func (c comment) answers() string {
	if found := marker.FindStringSubmatch(c.Body); found != nil && c.ViewerDidAuthor {
		return found[1]
	}
	return ""
}

// answered returns how many of a thread's first comments pawl has answered. One that came while pawl was at work
// stands before the reply, and is not among them.
func answered(comments []comment) (count int) {
	places := map[string]int{}
	for i, c := range comments {
		places[c.ID] = i + 1
		if id := c.answers(); id != "" {
			count = max(count, cmp.Or(places[id], i)) // that comment may have been deleted
		}
	}
	return count
}

// repliedTo returns the ids of the reviews, and of the comments on the whole, that pawl has answered.
func (p *pull) repliedTo() map[string]bool {
	ids := map[string]bool{}
	for _, c := range p.Comments.Nodes {
		ids[c.answers()] = true
	}
	return ids
}

var (
	quoteOrCode = regexp.MustCompile("(?m)^[ \t]*>.*$|(?s:```.*?```)|`[^`\n]*`")
	mention     = regexp.MustCompile(`(?i)(^|[\s(*])[@/]pawl($|[^\w/.-]|\.($|\W))`)
)

// unanswered returns the threads that wait for pawl.
func (g GitHub) unanswered(ctx context.Context, p *pull) (threads []Thread, _ error) {
	add := func(t Thread, comments ...comment) (err error) {
		t.Comments, t.Last, err = g.heard(ctx, p, comments)
		if t.Last != "" {
			threads = append(threads, t)
		}
		return err
	}
	for _, t := range p.ReviewThreads.Nodes {
		if t.IsResolved || len(t.Comments.Nodes) == 0 {
			continue
		}
		comments, err := g.commentsOf(ctx, p, t)
		if err != nil {
			return nil, err
		}
		if t.Line == 0 { // the lines have changed since
			t.Line, t.StartLine = t.OriginalLine, t.OriginalStartLine
		}
		err = add(Thread{ID: t.ID, Kind: onLines, Path: t.Path, FromLine: t.StartLine, Line: t.Line,
			Hunk: textutil.Clean(comments[0].DiffHunk)}, comments...)
		if err != nil {
			return nil, err
		}
	}
	replied, approved := p.repliedTo(), map[string]int{}
	for i, r := range p.Reviews.Nodes {
		if r.State == "APPROVED" {
			approved[r.Author.Login] = i
		}
	}
	for i, r := range p.Reviews.Nodes {
		// An approval takes back what its author asked for before.
		if r.State != "CHANGES_REQUESTED" && r.State != "COMMENTED" || replied[r.ID] || approved[r.Author.Login] > i {
			continue
		}
		if err := add(Thread{ID: r.ID, Kind: inReview}, r); err != nil {
			return nil, err
		}
	}
	for _, c := range p.Comments.Nodes {
		if replied[c.ID] || !mention.MatchString(quoteOrCode.ReplaceAllString(c.Body, "")) {
			continue
		}
		if err := add(Thread{ID: c.ID, Kind: onWhole}, c); err != nil {
			return nil, err
		}
	}
	return threads, nil
}

// heard returns the comments of a thread that count, and the id of the last of them if pawl has not answered it.
func (g GitHub) heard(ctx context.Context, p *pull, comments []comment) (heard []Comment, last string, _ error) {
	done := answered(comments)
	if !slices.ContainsFunc(comments[done:], func(c comment) bool { return c.answers() == "" }) {
		return nil, "", nil
	}
	for i, c := range comments {
		if c.answers() != "" {
			heard = append(heard, Comment{Author: c.Author.Login, Text: textutil.Clean(marker.ReplaceAllString(c.Body, "")), Own: true})
			continue
		}
		// The user's login also sees the drafts of a review that they have not sent.
		if c.State == "PENDING" || c.IsMinimized || strings.TrimSpace(c.Body) == "" {
			continue
		}
		counts, err := g.mayDirect(ctx, p, c)
		if err != nil {
			return nil, "", err
		}
		if counts {
			heard = append(heard, Comment{Author: c.Author.Login, Text: textutil.Clean(c.Body)})
		}
		if counts && i >= done {
			last = c.ID
		}
	}
	return heard, last, nil
}

const (
	replyMutation = `mutation Reply($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId }
}`
	commentMutation = `mutation Comment($id: ID!, $body: String!) { addComment(input: {subjectId: $id, body: $body}) { clientMutationId } }`
)

// Reply implements Forge. A thread that has been deleted gets none.
func (g GitHub) Reply(ctx context.Context, url string, thread Thread, text string) error {
	p, err := g.read(ctx, url)
	if err != nil {
		return err
	}
	send := func(mutation, to, text string) error {
		body := fmt.Sprintf("<!-- pawl: reply to %s -->\n\n%s", thread.Last, textutil.Cut(text, longestText))
		_, err := graphQL[struct{}](ctx, g, p.repo.host, mutation, variables{ID: to, Body: body})
		return err
	}
	for _, t := range p.ReviewThreads.Nodes {
		if t.ID != thread.ID {
			continue
		}
		comments, err := g.commentsOf(ctx, p, t)
		if err != nil || slices.ContainsFunc(comments, func(c comment) bool { return c.answers() == thread.Last }) {
			return err
		}
		return send(replyMutation, t.ID, text)
	}
	for _, c := range slices.Concat(p.Reviews.Nodes, p.Comments.Nodes) {
		if c.ID == thread.ID && !p.repliedTo()[thread.Last] {
			return send(commentMutation, p.ID, "In reply to "+c.URL+":\n\n"+text)
		}
	}
	return nil
}
