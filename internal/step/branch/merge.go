package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/fault"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
	"github.com/pawl/pawl/internal/worktree"
)

// Merging asks for a feature's work to be put on its base branch.
type Merging struct {
	Feature store.Ref `json:"feature"`
	Squash  bool      `json:"squash,omitempty"`
	// Message is a person's own for the squashed commit.
	Message string `json:"message,omitempty"`
}

// Merged is the base branch with the work, or why it was left as it was.
type Merged struct {
	Refusal string `json:"refusal,omitempty"`
	Branch  string `json:"branch,omitempty"`
	// From is where the base branch stood, Commit where it stands, and Source the feature's tip.
	From    string `json:"from,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Source  string `json:"source,omitempty"`
	Commits int    `json:"commits,omitempty"`
}

const syncAdvice = "`pawl sync` has an agent put that right; then merge again"

// Merge replays the feature on its base branch's tip, runs every check there, and fast-forwards that branch.
func Merge(ctx context.Context, f *workspace.Feature, in Merging) (Merged, error) {
	if f.Spec == nil {
		return Merged{Refusal: "there is no feature " + f.Name + " on this host"}, nil
	}
	tree, err := f.Tree(ctx, "merge")
	if err != nil {
		return Merged{}, err
	}
	defer tree.Release()
	m, err := disk.Once(f.Folder.Jobs(".merge.json"), func() (Merged, error) { return replay(ctx, f, tree, in) })
	if err != nil || m.Refusal != "" || m.Commits == 0 {
		return m, err
	}
	changed, err := f.Repo.Changed(ctx, cmp.Or(m.From, f.Spec.Base), m.Commit)
	if err != nil {
		return Merged{}, err
	}
	checks, actor := f.Checks().All(), actorFor(f, "")
	for _, landed := range f.Journal.StillLanded() {
		checks, actor = append(checks, f.Spec.TaskChecks(f.Task(landed.Task))...), actorFor(f, landed.Task)
	}
	results, err := f.Try(ctx, tree, workspace.Trial{Key: []string{".merge"}, Actor: actor, Commit: m.Commit,
		Checks: check.Select(checks, changed), Changed: changed, Occasion: store.OnMerge})
	if err != nil {
		return Merged{}, err
	}
	if red := workspace.FirstRed(results); red != nil {
		advice := syncAdvice
		if current, _ := f.Repo.Contains(ctx, m.Source, cmp.Or(m.From, m.Source)); current { // a sync has nothing to bring in
			advice = "`pawl add TEXT` asks an agent for a fix"
		}
		return Merged{Refusal: f.Mask(fmt.Sprintf("on the tip of %s, %s\n%s", m.Branch, workspace.Failure(red),
			strings.TrimSpace(textutil.Cut(red.Excerpt, 4000)+"\n"+advice)))}, nil
	}
	if in.Squash {
		m, err = disk.Once(f.Folder.Jobs(".squash.json"), func() (Merged, error) { return passMessageHook(ctx, f, tree, m, in) })
		if err != nil || m.Refusal != "" {
			return m, err
		}
	}
	fault.Point("merge-checked")
	tip, err := f.Repo.Resolve(ctx, "refs/heads/"+m.Branch)
	if err == nil && tip != m.Commit {
		err = advance(ctx, f, tree.Shared, move{branch: m.Branch, from: m.From, to: m.Commit})
	}
	switch halt := (*workspace.Halt)(nil); {
	case errors.Is(err, errMoved):
		return Merged{Refusal: m.Branch + " moved while the checks ran; merge again"}, nil
	case errors.As(err, &halt):
		return Merged{Refusal: halt.Text}, nil
	case err != nil:
		return Merged{}, err
	}
	fault.Point("merge-moved")
	if locks := check.LockFiles(changed); len(locks) > 0 {
		f.Tell(f.Key("locks"), "warning", "",
			strings.Join(locks, ", ")+" changed, so your checkout may need its dependencies installed again")
	}
	f.Tell(f.Key("merged"), "feature.merged", "",
		fmt.Sprintf("%s is at %.10s, with the work of %s", m.Branch, m.Commit, f.Branch()))
	return m, f.Record(&store.Merged{Header: f.Header("", "merged"), Commit: m.Source, BaseTip: m.Commit})
}

func replay(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, in Merging) (m Merged, err error) {
	m.Branch, err = ancestry.Onto(ctx, f.Repo, f.Folder, f.Spec)
	if errors.Is(err, ancestry.ErrGone) {
		return Merged{Refusal: err.Error()}, nil
	}
	if err != nil {
		return m, err
	}
	if m.Branch == "" {
		return Merged{Refusal: "the feature did not start from a branch; check out the branch to merge it into"}, nil
	}
	p, err := ancestry.Locate(ctx, f.Repo, f.Folder, f.Spec)
	if err != nil {
		return m, err
	}
	if p.Unpulled != "" {
		return Merged{Refusal: fmt.Sprintf("%s is merged into the upstream of %s; pull that first", p.Unpulled, m.Branch)}, nil
	}
	m.From, err = f.Repo.Resolve(ctx, "refs/heads/"+m.Branch)
	if err != nil || p.Merged && p.Deleted { // the branch is not put back for nothing
		m.Commit, m.Source = m.From, p.Tip
		return m, err
	}
	if err := takeInPlanEdits(ctx, f, tree); err != nil {
		return m, err
	}
	m.Source, err = f.Head(ctx)
	if err != nil {
		return m, err
	}
	m.Commit = cmp.Or(m.From, f.Spec.Base) // an unborn branch starts at the feature's empty root
	commits, err := unmerged(ctx, f, m, p.Base)
	m.Commits = len(commits)
	if err != nil || m.Commits == 0 {
		return m, err
	}
	start := m.Commit
	m.Commit, m.Refusal, err = join(ctx, f, tree, m, p.Base, commits)
	if err != nil || m.Refusal != "" {
		return Merged{Refusal: m.Refusal}, errors.Join(err, tree.Save())
	}
	if in.Squash {
		m.Commits = 1
		m.Commit, err = f.Repo.BranchCommit(ctx, m.Commit+"^{tree}", start, squashMessage(f, commits, in.Message))
	}
	return m, errors.Join(err, tree.Save())
}

// join returns a commit that has the unmerged commits on top of the base branch's tip, or why there is none.
func join(
	ctx context.Context, f *workspace.Feature, tree *worktree.Tree, m Merged, base string, commits []git.Commit,
) (tip, refusal string, err error) {
	tip = m.Commit
	parent, err := f.Repo.Resolve(ctx, commits[0].SHA+"^")
	if err != nil {
		return "", "", err
	}
	// The user may have merged the base branch into the feature's. One that was rewound must not get its commits back.
	whole, _ := f.Repo.Contains(ctx, tip, base)
	if ahead, err := f.Repo.Contains(ctx, m.Source, tip); err != nil || parent == tip || whole && ahead {
		return m.Source, "", err
	}
	if err := tree.Reset(ctx, tip); err != nil {
		return "", "", err
	}
	if slices.ContainsFunc(commits, func(c git.Commit) bool { return c.Merge }) {
		if !whole {
			return "", fmt.Sprintf("%s has lost the commit that the feature started from, and %s has a merge commit, "+
				"which cannot be replayed. Run `pawl sync`, then merge again", m.Branch, f.Branch()), nil
		}
		return mergeTips(ctx, f, tree, m)
	}
	for _, commit := range commits {
		var conflicts []string
		tip, conflicts, err = f.Replay(ctx, tree, commit.SHA, nil)
		if err != nil {
			return "", "", err
		}
		if len(conflicts) > 0 {
			return "", fmt.Sprintf("%q conflicts with %s in %s. %s", commit.Subject,
				m.Branch, strings.Join(conflicts, ", "), syncAdvice), nil
		}
	}
	return tip, "", nil
}

// mergeTips makes a merge commit, since a replay would lose what a person changed in one that the branch has.
func mergeTips(ctx context.Context, f *workspace.Feature, tree *worktree.Tree, m Merged) (tip, refusal string, err error) {
	fork, err := f.Repo.Run(ctx, "merge-base", m.Commit, m.Source)
	if err != nil {
		return "", "", err
	}
	if err := tree.MarkDirty(); err != nil {
		return "", "", err
	}
	conflicts, err := tree.Conflicted(ctx,
		tree.Git.Do(ctx, "merge", "--quiet", "--no-commit", "--no-ff", "--no-verify-signatures", m.Source))
	if err == nil {
		conflicts, err = f.SettlePlan(ctx, tree, workspace.Merging{From: fork, To: m.Source, Conflicts: conflicts}, nil)
	}
	if err != nil {
		return "", "", err
	}
	if len(conflicts) > 0 {
		return "", fmt.Sprintf("%s conflicts with %s in %s. %s", f.Branch(),
			m.Branch, strings.Join(conflicts, ", "), syncAdvice), nil
	}
	message := f.Spec.Settings.OwnSubject("chore", "Merge branch '"+f.Branch()+"'") + "\n\n" + featureTrailer(f)
	if _, err := tree.Git.Feed(ctx, message, "commit", "--quiet", "--allow-empty", "--file", "-"); err != nil {
		return "", "", err
	}
	tip, err = tree.Git.Resolve(ctx, "HEAD")
	return tip, "", err
}

// takeInPlanEdits puts the user's uncommitted edits to the plan on the feature's branch, as the next run would, so
// that the ticks can reach their file without displacing them.
func takeInPlanEdits(ctx context.Context, f *workspace.Feature, tree *worktree.Tree) error {
	status, err := f.Repo.Status(ctx)
	if err == nil && slices.ContainsFunc(status.Changes, func(c git.Change) bool { return f.Plan().Files.Has(c.Path) }) {
		_, err = writeProgress(ctx, f, tree.Shared)
	}
	return err
}

// unmerged returns the feature's commits after base that the base branch lacks.
func unmerged(ctx context.Context, f *workspace.Feature, m Merged, base string) ([]git.Commit, error) {
	selection := []string{m.Source, "^" + m.Commit, "^" + base, "^" + f.Spec.Base}
	held, err := ancestry.Held(ctx, f.Repo, f.Folder, f.Spec, m.Source, m.Commit)
	if err != nil {
		return nil, err
	}
	if held != "" {
		selection = append(selection, "^"+held)
	}
	return f.Repo.Log(ctx, selection...)
}
