package forge

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	pageFields    = `pageInfo { hasNextPage endCursor }`
	commentFields = `id url body viewerDidAuthor author { __typename login }`
	threadPage    = pageFields + ` nodes { ` + commentFields + ` isMinimized state diffHunk }`

	// lookQuery reads the next page of each list, so that a look at most pull requests is one call.
	lookQuery = `query Look($owner: String!, $name: String!, $number: Int!,
	$checks: String, $threads: String, $reviews: String, $comments: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    id number state headRefOid baseRefName mergeable
    commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100, after: $checks) { ` + pageFields + ` nodes {
      ... on CheckRun { databaseId name status conclusion detailsUrl title summary
        checkSuite { app { slug } workflowRun { event workflow { name } } } }
      ... on StatusContext { id context state description targetUrl createdAt }
    } } } } } }
    reviewThreads(first: 100, after: $threads) { ` + pageFields + ` nodes {
      id isResolved path line startLine originalLine originalStartLine comments(first: 30) { ` + threadPage + ` }
    } }
    reviews(first: 100, after: $reviews) { ` + pageFields + ` nodes { ` + commentFields + ` state authorCanPushToRepository } }
    comments(first: 100, after: $comments) { ` + pageFields + ` nodes { ` + commentFields + ` isMinimized } }
  } }
}`

	threadQuery = `query Thread($id: ID!, $comments: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $comments) { ` + threadPage + ` } } }
}`
)

// pull is a pull request as GitHub describes it.
type pull struct {
	repo                                          repository
	ID, State, HeadRefOid, BaseRefName, Mergeable string
	Number                                        int
	Commits                                       list[struct {
		Commit struct {
			Oid               string
			StatusCheckRollup struct{ Contexts list[checkRun] }
		}
	}]
	ReviewThreads     list[reviewThread]
	Reviews, Comments list[comment]
	checks            list[checkRun]
}

var pullAddress = regexp.MustCompile(`^https?://(\w[\w.-]*)/(\w[\w.-]*/[\w.-]+)/pull/(\d{1,9})$`)

func parsePull(url string) (repository, int, error) {
	parts := pullAddress.FindStringSubmatch(url)
	if parts == nil {
		return repository{}, 0, fmt.Errorf("%q is not the address of a pull request", url)
	}
	number, err := strconv.Atoi(parts[3])
	return repository{hostName(parts[1]), parts[2]}, number, err
}

// read returns a pull request with all pages of its lists, apart from the comments of long threads.
func (g GitHub) read(ctx context.Context, url string) (*pull, error) {
	repo, number, err := parsePull(url)
	if err != nil {
		return nil, err
	}
	owner, name, _ := strings.Cut(repo.name, "/")
	for p := (&pull{repo: repo}); ; {
		reply, err := graphQL[struct{ Repository struct{ PullRequest *pull } }](ctx, g, repo.host, lookQuery, variables{
			Owner: owner, Name: name, Number: number, Checks: p.checks.PageInfo.EndCursor, Threads: p.ReviewThreads.PageInfo.EndCursor,
			Reviews: p.Reviews.PageInfo.EndCursor, Comments: p.Comments.PageInfo.EndCursor})
		if err != nil {
			return nil, err
		}
		page := reply.Repository.PullRequest
		if page == nil {
			return nil, fmt.Errorf("GitHub has no pull request %s", url)
		}
		if p.ID != "" && p.HeadRefOid != page.HeadRefOid { // pushed to between two pages
			p = &pull{repo: repo}
			continue
		}
		p.ID, p.Number, p.State, p.Mergeable = page.ID, page.Number, page.State, page.Mergeable
		p.HeadRefOid, p.BaseRefName = page.HeadRefOid, page.BaseRefName
		var checks list[checkRun]
		// Just after a push, the list of commits may still end with the one before.
		if last := page.Commits.Nodes; len(last) == 1 && last[0].Commit.Oid == p.HeadRefOid {
			checks = last[0].Commit.StatusCheckRollup.Contexts
		}
		p.checks.add(checks)
		p.ReviewThreads.add(page.ReviewThreads)
		p.Reviews.add(page.Reviews)
		p.Comments.add(page.Comments)
		if !p.checks.PageInfo.HasNextPage && !p.ReviewThreads.PageInfo.HasNextPage &&
			!p.Reviews.PageInfo.HasNextPage && !p.Comments.PageInfo.HasNextPage {
			return p, nil
		}
	}
}

// commentsOf returns all comments of a thread.
func (g GitHub) commentsOf(ctx context.Context, p *pull, t reviewThread) ([]comment, error) {
	for t.Comments.PageInfo.HasNextPage {
		reply, err := graphQL[struct{ Node reviewThread }](ctx, g, p.repo.host, threadQuery,
			variables{ID: t.ID, Comments: t.Comments.PageInfo.EndCursor})
		if err != nil {
			return nil, err
		}
		t.Comments.add(reply.Node.Comments)
	}
	return t.Comments.Nodes, nil
}

// Look implements Forge.
func (g GitHub) Look(ctx context.Context, url string) (PullRequest, error) {
	p, err := g.read(ctx, url)
	if err != nil {
		return PullRequest{}, err
	}
	found := PullRequest{Number: p.Number, State: strings.ToLower(p.State), Head: p.HeadRefOid, Base: p.BaseRefName,
		BaseRemote: g.remoteFor(ctx, p.repo), Conflicts: p.Mergeable == "CONFLICTING"}
	found.Checks, found.Failed = verdict(p.checks.Nodes)
	if found.State == Open {
		found.Threads, err = g.unanswered(ctx, p)
	}
	return found, err
}
