package forge

import (
	"context"
	"time"
)

// Forge is all that pawl asks of a host of pull requests. One is known by its address.
type Forge interface {
	// Ready says what would keep a branch that is pushed to this remote from becoming a pull request, and how to put it right.
	// If base is not "", the error for a repository that lacks that branch is a NoBase.
	Ready(ctx context.Context, remote, base string) error
	// Propose returns the address of the branch's open pull request, and opens one if it has none.
	Propose(ctx context.Context, p Proposal) (string, error)
	// Retarget gives an open pull request another base branch.
	Retarget(ctx context.Context, url, base string) error
	// Look returns a pull request as it is now.
	Look(ctx context.Context, url string) (PullRequest, error)
	// Log returns the end of a failed check's output, or "" if that cannot be had.
	Log(ctx context.Context, url string, failed Check) (string, error)
	// Reply answers a thread up to its last comment, unless pawl has done so already.
	Reply(ctx context.Context, url string, thread Thread, text string) error
}

// Proposal is a branch that has been pushed to a remote. With no Base, it is for the default branch.
type Proposal struct{ Remote, Branch, Base, Title, Body string }

// The states of a pull request, and of its checks.
const (
	Open, Merged, Closed = "open", "merged", "closed"
	Pending, Green, Red  = "pending", "green", "red"
)

// PullRequest is one at some moment.
type PullRequest struct {
	Number int
	State  string
	// Head is its latest commit. BaseRemote is the git remote, or else the address, from which the branch Base can be fetched.
	Head, Base, BaseRemote string
	// Conflicts is false for as long as the forge does not know.
	Conflicts bool
	// Checks are those of Head: Red if any is among Failed and none is about to end, and Green if there are some and all have passed.
	Checks string
	Failed []Check
	// Threads are those that are not resolved, and in which someone with write access has the last word that pawl has not answered.
	Threads []Thread
}

// Check is one job or status of CI.
type Check struct {
	ID, Name, URL string
	// Summary is what it says of itself.
	Summary string
}

// Thread is the comments on some lines, or with no Path a review's own text or one comment on the whole.
type Thread struct {
	// ID and Kind are for the forge, to find it again.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Last is the id of its last comment that counts.
	Last     string `json:"last"`
	Path     string `json:"path,omitempty"`
	FromLine int    `json:"from_line,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Hunk is the part of the diff that it was written on.
	Hunk string `json:"-"`
	// Comments are those of people with write access, and pawl's own replies, oldest first.
	Comments []Comment `json:"-"`
}

// Comment is one in a thread. Own says that pawl wrote it.
type Comment struct {
	Author, Text string
	Own          bool
}

// Limited is the error of a call that the forge's rate limit forbids until then.
type Limited struct{ Until time.Time }

func (l Limited) Error() string {
	return "the forge's rate limit lasts until " + l.Until.UTC().Format(time.TimeOnly) + " UTC"
}

// Unreachable is the error of a call that got no proper answer, so that a later one may work.
type Unreachable struct{ Cause error }

func (u Unreachable) Error() string { return u.Cause.Error() }
func (u Unreachable) Unwrap() error { return u.Cause }
