package branch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/workspace"
)

// Progress asks for the plan to show all that is known, when nothing is running.
type Progress struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
	// Stop is set when the run ends blocked.
	Stop *plan.Stop `json:"stop,omitempty"`
}

// Synced says where the branch stood, and where it stands with the commit of progress that Sync may have added.
type Synced struct {
	From string `json:"from"`
	Head string `json:"head"`
}

// Sync writes the progress that no task's commit could carry, and tells the user if their checkout has changed.
func Sync(ctx context.Context, f *workspace.Feature, in Progress) (Synced, error) {
	if in.Stop != nil && isNews(f.Journal.Feature().Records, *in.Stop) {
		in.Stop.At = time.Now()
		if in.Stop.Next != "" {
			in.Stop.NextTitle = f.Task(in.Stop.Next).Title
		}
		for _, returned := range f.Journal.Feature().Returns {
			in.Stop.Decisions = append(in.Stop.Decisions, returned.Outcome.Report.Decisions...)
		}
		if err := f.Record(&store.Stopped{Header: f.Header("", "stop", strconv.Itoa(in.Round)), Stop: *in.Stop}); err != nil {
			return Synced{}, err
		}
	}
	if current, _ := f.Repo.Branch(ctx); current != f.Branch() {
		if _, digest, err := request.Uncommitted(ctx, f.Repo, f.Spec); err == nil && digest != f.Spec.Checkout {
			f.Tell(f.Key("checkout", digest), "warning", "", "Your checkout "+f.Spec.Repo+" changed during the run. "+
				"If that was not you, an agent has left its worktree: see `git status`.")
		}
	}
	tree, err := f.Tree(ctx, store.LandTree)
	if err != nil {
		return Synced{}, err
	}
	defer tree.Release()
	return writeProgress(ctx, f, tree.Shared)
}

// isNews reports whether work was done since the last stop. A blocked feature stops again whenever it is run.
func isNews(records []store.Record, stop plan.Stop) bool {
	for _, record := range slices.Backward(records) {
		switch r := record.(type) {
		case *store.Stopped:
			return r.Stop.Done != stop.Done || r.Stop.Next != stop.Next
		case *store.Launched:
			if r.Role == store.Implement {
				return true
			}
		}
	}
	return true
}

func writeProgress(ctx context.Context, f *workspace.Feature, repo git.Repo) (Synced, error) {
	f.WriteInPlace(ctx, nil)
	head, err := f.Head(ctx)
	if err != nil {
		return Synced{}, err
	}
	synced := Synced{From: head, Head: head}
	files, err := f.BranchFiles(ctx, head, nil, nil)
	if history := f.Journal.Feature(); err != nil || len(files) == 0 || len(history.Launches) == 0 && !history.Confirmed {
		return synced, err
	}
	updates, err := stale(ctx, repo, head, files)
	if err != nil || updates == "" {
		return synced, err
	}
	tree, err := repo.Tree(ctx, head, func(scratch git.Repo) error {
		_, err := scratch.Feed(ctx, updates, "update-index", "-z", "--index-info")
		return err
	})
	if err != nil {
		return synced, err
	}
	commit, err := repo.BranchCommit(ctx, tree, head,
		f.Spec.Settings.OwnSubject("chore", store.ProgressSubject)+"\n\n"+store.TrailerFeature+": "+f.Name+"\n")
	if err != nil {
		return synced, err
	}
	fault.Point("progress-committed")
	var halt *workspace.Halt
	switch err := advance(ctx, f, repo, move{branch: f.Branch(), from: head, to: commit}); {
	case errors.Is(err, errMoved) || errors.As(err, &halt): // the next commit carries it
		return synced, nil
	case err != nil:
		return synced, err
	}
	return Synced{From: head, Head: commit}, nil
}

// stale returns, in the format of `git update-index --index-info`, the files that a commit has otherwise.
func stale(ctx context.Context, repo git.Repo, commit string, files workspace.Versions) (string, error) {
	have := map[string][]string{}
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(files)), 500) {
		records, err := repo.Paths(ctx, append([]string{"ls-tree", "-z", commit, "--"}, chunk...)...)
		if err != nil {
			return "", err
		}
		for _, record := range records {
			about, path, _ := strings.Cut(record, "\t")
			have[path] = strings.Fields(about)
		}
	}
	var updates strings.Builder
	for path, file := range files {
		mode, id := "100644", ""
		if about := have[path]; about != nil {
			mode, id = about[0], about[2]
		}
		if file.Missing && id != "" {
			fmt.Fprintf(&updates, "0 %s\t%s\x00", id, path) // mode 0 removes it
		}
		if file.Missing || id == git.BlobIDs(file.Text, len(commit))[0] { // spares a process per file where no filter applies
			continue
		}
		blob, err := repo.Blob(ctx, path, []byte(file.Text))
		if err != nil {
			return "", err
		}
		if blob != id {
			fmt.Fprintf(&updates, "%s %s\t%s\x00", mode, blob, path)
		}
	}
	return updates.String(), nil
}
