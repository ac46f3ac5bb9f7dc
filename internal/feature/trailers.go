package feature

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
)

// The trailers by which the branch alone says what is done.
const (
	TrailerFeature = "Pawl-Feature"
	TrailerTask    = "Pawl-Task"
	// TrailerTitle and TrailerID let a task be known again after its row has moved. TrailerID says who chose the id.
	TrailerTitle = "Pawl-Title"
	TrailerID    = "Pawl-Id-From"
	// TrailerResult is "noop" on the commit of a task that needed no change.
	TrailerResult = "Pawl-Result"
	// TrailerUndo names the task that a commit reverts.
	TrailerUndo = "Pawl-Undo"
	// TrailerEdit has a task's own edit to a file of the plan, which its commit mixes with pawl's marks.
	TrailerEdit = "Pawl-Plan-Edit"
)

// noBlob stands in a trailer for a file that is missing.
const noBlob = "-"

// EditTrailers returns a TrailerEdit line for each edit.
func EditTrailers(edits []git.Edit) string {
	var text strings.Builder
	for _, edit := range edits {
		fmt.Fprintf(&text, "%s: %.12s %.12s %s\n", TrailerEdit, cmp.Or(edit.Before, noBlob), cmp.Or(edit.After, noBlob),
			edit.Path)
	}
	return text.String()
}

// TrailedEdits reads what EditTrailers wrote.
func TrailedEdits(commit git.Commit) []git.Edit {
	var edits []git.Edit
	for _, value := range commit.Trailers(TrailerEdit) {
		if fields := strings.SplitN(value, " ", 3); len(fields) == 3 {
			edits = append(edits, git.Edit{Before: strings.Trim(fields[0], noBlob), After: strings.Trim(fields[1], noBlob),
				Path: fields[2]})
		}
	}
	return edits
}

// Finished is a task that is on the branch.
type Finished struct {
	plan.Known
	Commit string
	Noop   bool
}

// Finished returns the feature's tasks that are between two commits, oldest first.
func (r Ref) Finished(ctx context.Context, repo git.Repo, from, to string) ([]Finished, error) {
	commits, err := repo.Log(ctx, from+".."+to)
	var tasks []Finished
	for _, commit := range commits {
		if commit.Trailer(TrailerFeature) != r.Name {
			continue
		}
		if undone := commit.Trailer(TrailerUndo); undone != "" {
			tasks = slices.DeleteFunc(tasks, func(task Finished) bool { return task.ID == undone })
		}
		if id := commit.Trailer(TrailerTask); id != "" {
			known := plan.Known{ID: id, OwnID: commit.Trailer(TrailerID) == "plan", Title: commit.Trailer(TrailerTitle)}
			tasks = append(tasks, Finished{Known: known, Commit: commit.SHA, Noop: commit.Trailer(TrailerResult) == "noop"})
		}
	}
	return tasks, err
}
