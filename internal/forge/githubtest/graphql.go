package githubtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

type variables struct {
	Owner, Name, ID, Body, Checks, Threads, Reviews, Comments string
	Number                                                    int
}

var word = regexp.MustCompile(`\w+`)

// graphQL knows pawl's operations by their names.
func (s *Server) graphQL(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Query     string
		Variables variables
	}
	err := json.NewDecoder(r.Body).Decode(&in)
	words, v := word.FindAllString(in.Query, -1), in.Variables
	if err != nil || len(words) < 2 {
		refuse(w, http.StatusBadRequest, "Problems parsing JSON")
		return
	}
	var data object
	switch name := words[1]; {
	case name == "Look" && v.Number <= len(s.pulls) && s.pulls[v.Number-1].Repo == v.Owner+"/"+v.Name:
		data = object{"repository": object{"pullRequest": s.pullNode(s.pulls[v.Number-1], v)}}
	case name == "Thread":
		data = object{"node": s.threadNode(s.thread(v.ID), v.Comments)}
	case name == "Reply", name == "Comment" && v.ID == fmt.Sprint("PR_", len(s.pulls)):
		c := s.newComment(User, v.Body, "SUBMITTED")
		c.posted, data = true, object{}
		if name == "Reply" {
			s.addTo(s.thread(v.ID), c)
		} else {
			s.latest().comments = append(s.latest().comments, c)
		}
		if s.loseAnswer {
			s.loseAnswer = false
			panic(http.ErrAbortHandler)
		}
	default:
		send(w, http.StatusOK, object{"errors": []object{{"type": "NOT_FOUND", "message": "Could not resolve to a node."}}})
		return
	}
	data.keep(words)
	send(w, http.StatusOK, object{"data": data})
}

// keep drops the fields that a query does not name.
func (o object) keep(words []string) {
	for key, value := range o {
		if !slices.Contains(words, key) {
			delete(o, key)
		}
		switch inner := value.(type) {
		case object:
			inner.keep(words)
		case []object:
			for _, item := range inner {
				item.keep(words)
			}
		}
	}
}

func page[T any](s *Server, items []T, after string, node func(T) object) object {
	from, _ := strconv.Atoi(after)
	from = min(from, len(items))
	to := min(from+s.pageSize, len(items))
	nodes, info := []object{}, object{"hasNextPage": to < len(items), "endCursor": nil}
	for _, item := range items[from:to] {
		nodes, info["endCursor"] = append(nodes, node(item)), strconv.Itoa(to)
	}
	return object{"nodes": nodes, "pageInfo": info}
}

func (s *Server) pullNode(p *Pull, v variables) object {
	head := s.headOf(p)
	commit := object{"oid": head, "statusCheckRollup": nil}
	if runs := slices.DeleteFunc(slices.Clone(s.runs), func(run Run) bool { return run.Commit != head }); len(runs) > 0 {
		commit["statusCheckRollup"] = object{"contexts": page(s, runs, v.Checks, runNode)}
	}
	return object{"id": fmt.Sprint("PR_", p.number), "number": p.number, "state": p.State, "headRefOid": head, "baseRefName": p.Base,
		"mergeable": s.mergeable(p), "commits": object{"nodes": []object{{"commit": commit}}},
		"reviewThreads": page(s, p.threads, v.Threads, func(t *thread) object { return s.threadNode(t, "") }),
		"reviews":       page(s, p.reviews, v.Reviews, s.commentNode), "comments": page(s, p.comments, v.Comments, s.commentNode)}
}

// mergeable tries the merge in a scratch clone, once for each pair of commits.
func (s *Server) mergeable(p *Pull) string {
	if p.State != "OPEN" {
		return "UNKNOWN"
	}
	base := s.Tip(p.Repo, p.Base)
	if p.tried != base+p.head {
		dir, ctx := filepath.Join(s.dir, "trial"), s.t.Context()
		scratch := s.checkout.In(dir).With(identity...)
		err := errors.Join(os.RemoveAll(dir), s.checkout.Do(ctx, "clone", "--quiet", "--branch", p.Base, s.Path(p.Repo), dir),
			scratch.Do(ctx, "fetch", "--quiet", s.Path(p.HeadRepo), p.Branch))
		if err != nil {
			return "UNKNOWN"
		}
		p.tried, p.mergeable = base+p.head, "MERGEABLE"
		if scratch.Do(ctx, "merge", "--quiet", "--no-edit", p.head) != nil {
			p.mergeable = "CONFLICTING"
		}
	}
	return p.mergeable
}

func runNode(run Run) object {
	if run.Status {
		return object{"id": fmt.Sprint("SC_", run.id), "context": run.Name, "state": cmp.Or(run.Result, "PENDING"),
			"description": run.Log, "targetUrl": "https://ci.example/runs/1", "createdAt": "2026-01-02T03:04:05Z"}
	}
	node := object{"databaseId": run.id, "name": run.Name, "status": "IN_PROGRESS", "conclusion": nil, "title": nil, "summary": nil,
		"detailsUrl": fmt.Sprintf("https://github.com/%s/actions/runs/1/job/%d", Upstream, run.id),
		"checkSuite": object{"app": object{"slug": "github-actions"},
			"workflowRun": object{"event": "pull_request", "workflow": object{"name": "CI"}}}}
	if run.Waiting {
		node["status"] = "WAITING"
	}
	if run.Result != "" {
		node["status"], node["conclusion"] = "COMPLETED", run.Result
	}
	return node
}

func (s *Server) threadNode(t *thread, after string) object {
	return object{"id": t.id, "isResolved": t.resolved, "path": t.path, "line": t.line, "originalLine": t.line, "startLine": nil,
		"comments": page(s, t.comments, after, s.commentNode)}
}

func (s *Server) commentNode(c *comment) object {
	author := object{"__typename": "User", "login": c.author}
	if c.author == Bot {
		author["__typename"] = "Bot"
	}
	return object{"id": c.id, "url": s.latest().URL + "#" + c.id, "body": c.body, "state": c.state, "author": author, "isMinimized": false,
		"viewerDidAuthor": c.author == User, "authorCanPushToRepository": s.mayWrite(c.author), "diffHunk": "@@ -0,0 +1 @@\n+a line"}
}
