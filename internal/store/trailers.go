package store

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/conventional"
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
	// TrailerProof is on a commit that is proven, or is to be reviewed.
	TrailerProof = "Pawl-Proof"
	// TrailerConflict is on a task's commit from which a sync has left out the lines that conflict, and says with what.
	TrailerConflict = "Pawl-Conflict"
	// TrailerUndo names the task that a commit reverts.
	TrailerUndo = "Pawl-Undo"
)

// ProgressSubject is the subject of a commit that changes only the plan's marks.
const ProgressSubject = "Record progress in the plan"

// IsProgress reports whether a commit is such a one, under any setting of `subject`. It goes by the subject, since a
// trailer would stay on a commit into which a person has squashed one.
func IsProgress(c git.Commit) bool {
	return c.Trailer(TrailerTask) == "" &&
		(c.Subject == ProgressSubject || c.Subject == conventional.Header("chore", "", ProgressSubject))
}

// Finished is a task that is on the branch.
type Finished struct {
	plan.Known
	Commit string
	Noop   bool
	// Conflict is its TrailerConflict.
	Conflict string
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
			tasks = append(tasks, Finished{Known: known, Commit: commit.SHA, Noop: commit.Trailer(TrailerResult) == "noop",
				Conflict: commit.Trailer(TrailerConflict)})
		}
	}
	return tasks, err
}
