package store

import (
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/flow"
)

// The kinds of Remark.
const (
	AsNote      = "note"
	AsAnswer    = "answer"
	AsRejection = "rejection"
)

// Remark is a note, an answer or a rejection. Task is the task that it was for, that asked, or that does the rework.
type Remark struct {
	Header
	// As is its kind, and By its author.
	As       string
	By       flow.Author
	Question string
	Text     string
}

// ForAll reports whether every later prompt has it: all that the owner decides does.
func (r Remark) ForAll() bool { return r.Task == "" || r.By == flow.Owner && r.As != AsNote }

// Remarks returns all that stand, in order. To skip a rejection's rework withdraws it.
func (j *Journal) Remarks() []Remark {
	var all []Remark
	f := j.Feature()
	for _, note := range f.Notes {
		remark := Remark{Header: note.Header, As: AsNote, By: note.By, Question: note.Question, Text: note.Text}
		if note.Question != "" {
			remark.As = AsAnswer
		}
		all = append(all, remark)
	}
	for _, extra := range f.Extras {
		if extra.Cause == Rejection && j.Of(extra.Task).Status != StatusSkipped {
			all = append(all, Remark{Header: extra.Header, As: AsRejection, Text: strings.TrimPrefix(extra.Body, flow.SentBack)})
		}
	}
	slices.SortFunc(all, func(a, b Remark) int { return a.Seq - b.Seq })
	return all
}
