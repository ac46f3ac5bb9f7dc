package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textmerge"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/worktree"
)

// The plan's files on the branch are the user's copy, with pawl's marks, and with the edits that tasks and people have
// committed there. They are made anew for each commit, since neighbouring ticks would conflict in git. Usually nobody
// has edited them on the branch. Otherwise every version gets the same marks first, so that only edits are merged.

// Version is a file's text at some commit.
type Version struct {
	Text    string
	Missing bool
}

// Versions has files of the plan by their path in the repository.
type Versions map[string]Version

// branchPlan makes the plan's files for one commit.
type branchPlan struct {
	*Feature
	live     *Plan
	progress plan.Progress
	// paths are the files that belong on the branch, and plain has them as the user's copy and the marks make them.
	paths []string
	plain Versions
	// own has them as the user's copy is.
	own Versions
	// checkedOut is the branch of the user's checkout.
	checkedOut func() string
	// strays are the titles of the open tasks that the last marked versions had, and the user's copy lacks.
	strays []string
}

func (f *Feature) branchPlan(ctx context.Context, states States) (*branchPlan, error) {
	b := &branchPlan{Feature: f, live: f.Plan(), plain: Versions{}, own: Versions{}}
	b.checkedOut = sync.OnceValue(func() string {
		name, _ := f.Repo.Branch(ctx) // as good as detached
		return name
	})
	if !f.Spec.Tracked {
		return b, nil
	}
	b.progress = f.Journal.Progress(f.Name, f.Spec, b.live.Plan, states)
	files, _, err := f.render(ctx, b.live, b.progress)
	if err != nil {
		return nil, err
	}
	for _, source := range b.live.Sources {
		path, _ := f.Spec.InRepo(source.Path)
		b.own[path] = Version{Text: string(source.Data)}
	}
	for _, file := range files {
		b.paths, b.plain[file.Path] = append(b.paths, file.Path), Version{Text: string(file.Data), Missing: file.Missing}
		if _, isSource := b.own[file.Path]; !isSource {
			b.own[file.Path] = ReadVersion(f.Spec.Repo, file.Path)
		}
	}
	return b, nil
}

// ReadVersion returns a file as it is in a checkout.
func ReadVersion(dir, path string) Version {
	data, err := os.ReadFile(filepath.Join(dir, path))
	return Version{Text: string(data), Missing: err != nil}
}

// VersionIn returns a file as it is in a worktree.
func VersionIn(tree *worktree.Tree, path string) Version {
	data, found := tree.Read(path)
	return Version{Text: string(data), Missing: !found}
}

// BranchFiles returns the plan's files for a commit on top of tip. Edited has those that the commit itself changes.
func (f *Feature) BranchFiles(ctx context.Context, tip string, states States, edited Versions) (Versions, error) {
	b, err := f.branchPlan(ctx, states)
	if err != nil {
		return nil, err
	}
	return b.files(ctx, tip, edited)
}

func (b *branchPlan) files(ctx context.Context, tip string, edited Versions) (Versions, error) {
	if len(b.paths) == 0 {
		return nil, nil
	}
	blobs, err := b.Repo.BlobsAt(ctx, b.paths, b.Spec.Base, tip)
	if err != nil {
		return nil, err
	}
	theirs := Versions{}
	for _, path := range b.paths {
		if version, isEdited := edited[path]; isEdited {
			theirs[path] = version
		} else if !b.unedited(blobs[0][path], blobs[1][path]) || !b.isOwn(path, blobs[0][path]) && b.checkedOut() == b.Branch() {
			theirs[path], err = b.version(ctx, path, blobs[1][path])
			if err != nil {
				return nil, err
			}
		}
	}
	files := maps.Clone(b.plain)
	if len(theirs) > 0 {
		merged, err := b.withUsersEdits(ctx, tip, theirs)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, merged)
		if strays := textutil.Line(strings.Join(b.strays, "; "), 600); strays != "" {
			b.Tell(b.Key("strays", textutil.Digest(strays)), "warning", "",
				"The plan on "+b.Branch()+" has tasks that your copy lacks, so they are not run: "+strays)
		}
	}
	return files, b.remember(ctx, blobs[0], files)
}

// isOwn reports whether a blob is the user's copy of a file.
func (b *branchPlan) isOwn(path, blob string) bool {
	own := b.own[path]
	return own.Missing == (blob == "") && (own.Missing || slices.Contains(git.BlobIDs(own.Text, len(blob)), blob))
}

func (b *branchPlan) version(ctx context.Context, path, blob string) (Version, error) {
	if b.isOwn(path, blob) {
		return b.own[path], nil
	}
	text, err := b.Repo.Text(ctx, path, blob)
	return Version{Text: text, Missing: blob == ""}, err
}

// withUsersEdits marks the branch's files, and merges in what the user has changed in their copy since those last
// took it in.
func (b *branchPlan) withUsersEdits(ctx context.Context, tip string, theirs Versions) (Versions, error) {
	paths := slices.Collect(maps.Keys(theirs))
	base, err := b.takenIn(ctx, tip, paths)
	if err != nil {
		return nil, err
	}
	marked, readable := b.marked(theirs)
	if readable {
		if !b.live.OnDisk || !slices.ContainsFunc(paths, func(path string) bool { return base[path] != b.own[path] }) {
			return marked, nil
		}
		base, _ = b.marked(base)
	}
	merged, clashes := mergeVersions(base, b.plain, marked, textmerge.Ours)
	for _, path := range clashes {
		b.Tell(b.Key("clash", textutil.Digest(base[path].Text, b.own[path].Text)), "warning", "", fmt.Sprintf(
			"The same words of %s were changed on %s and in your checkout, which wins. `git show %.12s:%[1]s` has the "+
				"branch's version.", path, b.Branch(), tip))
	}
	merged, _ = b.marked(merged)
	return merged, nil
}

// mergeVersions returns ours with what theirs changed in base, and the files in which both changed the same words.
func mergeVersions(base, ours, theirs Versions, resolve textmerge.Resolver) (merged Versions, clashes []string) {
	merged = Versions{}
	for path, version := range theirs {
		text, clash := textmerge.Merge(base[path].Text, ours[path].Text, version.Text, resolve)
		if json.Valid([]byte(ours[path].Text)) && !json.Valid([]byte(text)) && !version.Missing {
			text, clash = resolve(ours[path].Text, version.Text), true
		}
		switch {
		case version.Missing && !base[path].Missing:
			merged[path], clash = version, ours[path] != base[path] && !ours[path].Missing
		case ours[path].Missing && version == base[path]:
			merged[path] = ours[path]
		default:
			merged[path] = Version{Text: text}
		}
		if clash {
			clashes = append(clashes, path)
		}
	}
	slices.Sort(clashes)
	return merged, clashes
}

// marked returns these versions with the marks written in, or as they are if they do not read as the plan.
func (b *branchPlan) marked(versions Versions) (Versions, bool) {
	dir, err := os.MkdirTemp("", "pawl-plan-")
	if err != nil {
		return versions, false
	}
	defer os.RemoveAll(dir)
	p, err := b.readIn(dir, versions)
	if err != nil {
		return versions, false
	}
	// A row that was reworded on the branch is still the task that pawl knows by its old words.
	plan.Identify(p, store.Meet(b.Spec.Known, b.live.Plan))
	progress, reworded := b.progress, store.Rewordings(b.live.Plan, p)
	b.strays = nil
	listed := map[string]bool{}
	for _, task := range b.live.Tasks {
		listed[cmp.Or(reworded[task.ID], task.ID)] = true
	}
	for _, task := range p.Tasks {
		if !listed[task.ID] && !task.Done {
			b.strays = append(b.strays, task.Title)
		}
	}
	progress.Tasks = slices.Clone(progress.Tasks)
	for i, mark := range progress.Tasks {
		progress.Tasks[i].ID = cmp.Or(reworded[mark.ID], mark.ID)
	}
	files, err := plan.Render(p, progress)
	if err != nil {
		return versions, false
	}
	marked := maps.Clone(versions)
	for _, file := range files {
		path, _ := b.Spec.InRepo(strings.TrimPrefix(file.Path, dir))
		if _, wanted := versions[path]; wanted {
			marked[path] = Version{Text: string(file.Data), Missing: file.Missing}
		}
	}
	return marked, true
}

// readIn reads the plan from a copy under dir, in which these versions replace the user's.
func (b *branchPlan) readIn(dir string, versions Versions) (*plan.Plan, error) {
	copies := Versions{}
	for _, path := range b.paths {
		copies[filepath.Join(b.Spec.Repo, path)] = b.own[path]
		if version, replaced := versions[path]; replaced {
			copies[filepath.Join(b.Spec.Repo, path)] = version
		}
	}
	for _, source := range b.live.Sources { // under the names that it was read by, which may be links
		version, onBranch := copies[disk.Real(source.Path)]
		if !onBranch {
			version = Version{Text: string(source.Data)}
		}
		copies[source.Path] = version
	}
	for path, version := range copies {
		if version.Missing {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(dir+path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(dir+path, []byte(version.Text), 0o600); err != nil {
			return nil, err
		}
	}
	paths := make([]string, len(b.live.Paths))
	for i, path := range b.live.Paths {
		paths[i] = dir + path
	}
	return b.Spec.LoadPlan(paths, dir+b.Spec.Repo, nil)
}
