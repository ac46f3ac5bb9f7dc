package store

import "github.com/pawl/pawl/internal/forge"

// Brief is what an extra task will be about, where a step has found that and history holds only this record's id.
type Brief struct {
	Header
	Text string `json:"text"`
	About
}

// About is what an extra task is for, beyond its text.
type About struct {
	// Files are those that it may change, even if they are protected.
	Files []string `json:"about,omitempty"`
	// Join is set for a sync, and Thread for a comment on the pull request with the address URL.
	Join   *Join         `json:"join,omitempty"`
	Thread *forge.Thread `json:"thread,omitempty"`
	URL    string        `json:"url,omitempty"`
}

// Join is the branch as it would be with another commit's work in it.
type Join struct {
	// From is the branch's tip, and Target, which people call Name, is what comes in.
	From   string `json:"from"`
	Target string `json:"target"`
	Name   string `json:"name"`
	// Held is the branch's commit up to which the target has had its work already, as by a squash.
	Held string `json:"held,omitempty"`
	// Start has both. Where they conflict it has the target's side, and Marked, on top of it, has both with markers.
	Start  string `json:"start"`
	Marked string `json:"marked,omitempty"`
	// Base and BaseBranch are the feature's from then on, and Approved stands for the commit that was approved.
	Base       string `json:"base"`
	BaseBranch string `json:"base_branch,omitempty"`
	Approved   string `json:"approved"`
	// Complete says that all tasks are finished, so that the final checks apply.
	Complete bool `json:"complete,omitempty"`
}

// Join returns that of a sync's task, or nil.
func (h History) Join() *Join {
	if h.Extra == nil {
		return nil
	}
	return h.Extra.Join
}

// Replied says that the comment behind a task has had its answer.
type Replied struct{ Header }
