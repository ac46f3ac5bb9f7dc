// Package branch does the steps that act on a feature's branch as a whole: landing, its checks, undo, merge and
// delivery. Each step can be repeated at any point of an earlier try.
package branch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/workspace"
)

// errMoved says that a branch is no longer where a step found it.
var errMoved = errors.New("the branch has moved")

// move is a change of a branch's tip, which holds only if the branch is still at from.
type move struct {
	branch   string
	from, to string
	// rewrite allows a to that does not descend from from.
	rewrite bool
	// drop are refs that the move makes needless.
	drop []string
	// states are those that the new commits' plan shows ahead of the journal.
	states workspace.States
}

// advance makes a move. Where the user has the branch checked out, their files move with it: were the ref alone to
// move, their next commit would revert the work.
func advance(ctx context.Context, f *workspace.Feature, repo git.Repo, m move) error {
	ref := "refs/heads/" + m.branch
	common := f.Common(ctx)
	if repo.Dir != f.Spec.Repo { // the parent of a submodule
		common = ""
	}
	checkout, err := repo.CheckedOut(ctx, common, m.branch)
	if err != nil {
		return err
	}
	if checkout == "" && common != "" && git.Rebasing(common, m.branch) {
		return &workspace.Halt{Cause: workspace.HaltCheckout, Text: m.branch + " is being rebased; finish or abort that first"}
	}
	var script strings.Builder
	if checkout == "" {
		fmt.Fprintf(&script, "update %s %s %s\n", ref, m.to, m.from)
	} else if err := forward(ctx, f, repo.In(checkout), m); err != nil {
		return err
	}
	if m.branch == f.Branch() && common != "" {
		fmt.Fprintf(&script, "update %s %s\n", f.TipRef(), m.to)
	}
	for _, needless := range m.drop {
		fmt.Fprintf(&script, "delete %s\n", needless)
	}
	_, err = repo.Feed(ctx, script.String(), "update-ref", "-m", "pawl", "--stdin")
	if err != nil {
		if now, _ := repo.Resolve(ctx, ref); now != m.from && now != m.to {
			return errMoved
		}
	}
	return err
}

func forward(ctx context.Context, f *workspace.Feature, checkout git.Repo, m move) error {
	status, err := checkout.Status(ctx)
	if err != nil {
		return err
	}
	if status.Head != m.from {
		return errMoved
	}
	taken, err := takenIn(ctx, f, checkout, m, status.Changes)
	if err == nil {
		err = checkout.Restore(ctx, m.to, taken)
	}
	if err == nil && m.rewrite {
		err = checkout.Do(ctx, "reset", "--quiet", "--keep", m.to)
	} else if err == nil {
		err = checkout.With("PAWL_NONE=").Do(ctx, "--config-env=branch."+m.branch+".mergeOptions=PAWL_NONE",
			"merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", m.to)
	}
	if failed := (*git.Error)(nil); errors.As(err, &failed) && git.Refused(err) {
		return &workspace.Halt{Cause: workspace.HaltCheckout, Text: fmt.Sprintf("%s is checked out in %s, and git cannot bring it "+
			"forward. Commit or stash the changes there, or switch to another branch.\n%s", m.branch, checkout.Dir, failed.Stderr)}
	}
	return err
}

// takenIn returns the uncommitted files that stand in the move's way although the new commits hold their content:
// the edited plan, and what --include-dirty took. If any other file is in the way, it returns none and git refuses.
func takenIn(ctx context.Context, f *workspace.Feature, checkout git.Repo, m move, dirty []git.Change) ([]string, error) {
	if merging, err := checkout.Resolve(ctx, "MERGE_HEAD"); err != nil || merging != "" || len(dirty) == 0 || m.rewrite {
		return nil, err
	}
	span, list := m.to, []string{"ls-tree", "-r", "-z", "--name-only", m.to}
	if m.from != "" {
		span, list = m.from+".."+m.to, []string{"diff-tree", "-r", "-z", "--name-only", m.from, m.to}
	}
	incoming, err := checkout.Paths(ctx, list...)
	if err != nil {
		return nil, err
	}
	var taken []string
	for _, change := range dirty {
		if !slices.Contains(incoming, change.Path) {
			continue
		}
		kept, err := checkout.BlobAt(ctx, m.to, change.Path)
		if err != nil {
			return nil, err
		}
		content, unread := os.ReadFile(filepath.Join(checkout.Dir, change.Path))
		if kept == "" && errors.Is(unread, os.ErrNotExist) {
			continue // deleted on both sides
		}
		if kept == "" || unread != nil {
			return nil, nil //nolint:nilerr // git will say what is in the way
		}
		content, err = withProgress(ctx, f, change.Path, content, m)
		if err != nil {
			return nil, err
		}
		blob, err := checkout.Blob(ctx, change.Path, content)
		if err != nil {
			return nil, err
		}
		holders, err := checkout.Run(ctx, "log", "--format=%H", "--find-object="+blob, span, "--", change.Path)
		if err == nil && holders == "" { // a squash has lost the commits in between
			holders, err = checkout.Run(ctx, "log", "--format=%H", "--find-object="+blob, f.Spec.Base+".."+f.BranchRef(),
				"--", change.Path)
		}
		if err != nil || holders == "" {
			return nil, err
		}
		taken = append(taken, change.Path)
	}
	return taken, nil
}

// withProgress returns what pawl makes of a file of the plan. Any other file's content stays as it is.
func withProgress(ctx context.Context, f *workspace.Feature, path string, content []byte, m move) ([]byte, error) {
	for _, source := range f.Plan().Sources {
		if relative, _ := f.Spec.InRepo(source.Path); relative != path || !bytes.Equal(source.Data, content) {
			continue
		}
		files, err := f.BranchFiles(ctx, m.to, m.states, nil)
		if file, has := files[path]; has || err != nil {
			return []byte(file.Text), err
		}
	}
	return content, nil
}
