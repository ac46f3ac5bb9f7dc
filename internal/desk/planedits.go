package desk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/feature"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textmerge"
)

// The plan's files on the branch are the user's, with pawl's marks, and with the edits that tasks and people have
// committed to them there. They are made anew each time, since neighbouring ticks would conflict in git.

// BranchFile is a file of the plan as the branch should have it, under its path in the repository.
type BranchFile struct {
	plan.File
	// Gone says that a person has removed it from the branch.
	Gone bool
}

// BranchFiles returns the plan's files for a commit on top of tip, which brings the edits in more.
func (d *Desk) BranchFiles(ctx context.Context, tip string, states States, more []git.Edit) ([]BranchFile, error) {
	if !d.Spec.Tracked {
		return nil, nil
	}
	p := d.Plan()
	rendered, _, err := d.render(ctx, p, states)
	if err != nil {
		return nil, err
	}
	edits, err := d.committedEdits(ctx, p, tip)
	if err != nil {
		return nil, err
	}
	byPath := map[string][]git.Edit{}
	for _, edit := range slices.Concat(edits, more) {
		byPath[edit.Path] = append(byPath[edit.Path], edit)
	}
	files := make([]BranchFile, len(rendered))
	for i, file := range rendered {
		if files[i], err = d.withEdits(ctx, file, byPath[file.Path]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (d *Desk) withEdits(ctx context.Context, file plan.File, edits []git.Edit) (BranchFile, error) {
	removed := ""
	for _, edit := range edits {
		edit.Before, removed = cmp.Or(edit.Before, removed), ""
		if edit.After == "" {
			removed = edit.Before
		}
		if edit.After == "" || edit.Before == "" && d.Spec.IsSource(d.Plan().Plan, file.Path) {
			continue
		}
		merged, conflict, err := d.MergeEdit(ctx, string(file.Data), edit, textmerge.Ours)
		if err != nil {
			return BranchFile{}, err
		}
		if json.Valid(file.Data) && !json.Valid([]byte(merged)) {
			merged, conflict = string(file.Data), true
		}
		if file.Data = []byte(merged); conflict {
			d.Tell(d.Key("clash", edit.After), "warning", "", fmt.Sprintf("The same words of %s were changed on %s, and "+
				"in your checkout or by pawl's marks, which win. `git show %.12s` has the branch's version.", file.Path,
				d.Branch(), edit.After))
		}
	}
	return BranchFile{File: file, Gone: removed != ""}, nil
}

// MergeEdit makes an edit in another version of its file.
func (d *Desk) MergeEdit(ctx context.Context, text string, edit git.Edit, resolve textmerge.Resolver) (string, bool, error) {
	before, err := d.Repo.Text(ctx, edit.Path, edit.Before)
	if err != nil {
		return "", false, err
	}
	after, err := d.Repo.Text(ctx, edit.Path, edit.After)
	merged, conflict := textmerge.Merge(before, text, after, resolve)
	return merged, conflict, err
}

// committedEdits returns the edits on the branch up to tip that the user's copy of the plan lacks, oldest first.
func (d *Desk) committedEdits(ctx context.Context, p *Plan, tip string) ([]git.Edit, error) {
	selection := []string{"--first-parent", "--ignore-missing", tip, "^" + d.Spec.Base}
	if p.OnDisk {
		selection = append(selection, "^HEAD")
		for _, merged := range d.Journal.Only(feature.Merged) {
			if has, _ := d.Repo.Contains(ctx, "HEAD", merged.Text); has {
				selection = append(selection, "^"+merged.Commit)
			}
		}
	}
	return d.PlanEdits(ctx, selection...)
}

// PlanEdits returns what the selected commits did to the plan's files, apart from pawl's marks.
func (d *Desk) PlanEdits(ctx context.Context, selection ...string) ([]git.Edit, error) {
	commits, err := d.Repo.Log(ctx, selection...)
	if err != nil {
		return nil, err
	}
	var unclear []string
	for _, commit := range commits {
		if made := d.asMade(commit); made != commit.SHA || commit.Trailer(feature.TrailerEdit) != "" {
			unclear = append(unclear, commit.SHA, cmp.Or(made, commit.SHA))
		}
	}
	changes, err := d.Repo.Edits(ctx, unclear)
	if err != nil {
		return nil, err
	}
	var edits []git.Edit
	for _, commit := range commits {
		made := d.asMade(commit)
		if made == "" {
			edits = append(edits, changes[commit.SHA]...)
			continue
		}
		own, err := d.trailedEdits(ctx, commit, changes[commit.SHA])
		if err != nil {
			return nil, err
		}
		edits = append(edits, own...)
		if made != commit.SHA {
			edits = append(edits, amendments(changes[made], changes[commit.SHA])...)
		}
	}
	own := d.Plan().Files
	return slices.DeleteFunc(edits, func(edit git.Edit) bool { return !own.Has(edit.Path) }), nil
}

// asMade returns a commit as pawl made it, before any rebase or amendment, or "" if it is not one of pawl's.
func (d *Desk) asMade(commit git.Commit) string {
	if commit.Trailer(feature.TrailerFeature) != d.Name {
		return ""
	}
	made := ""
	for _, entry := range slices.Backward(d.Journal.Of(commit.Trailer(feature.TrailerTask))) {
		if entry.Kind == feature.Committed {
			break
		}
		if entry.Kind == feature.Landed {
			made = entry.Commit
		}
	}
	return cmp.Or(made, commit.SHA)
}

// trailedEdits returns the edits that a commit's trailers name. No ref holds their blobs, so once git has pruned
// one, all that the commit changed in that file stands in.
func (d *Desk) trailedEdits(ctx context.Context, commit git.Commit, changes []git.Edit) ([]git.Edit, error) {
	var edits []git.Edit
	for _, edit := range feature.TrailedEdits(commit) {
		blobs, err := d.Repo.Points(ctx, cmp.Or(edit.Before, edit.After), cmp.Or(edit.After, edit.Before))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(blobs, "") {
			edits = append(edits, edit)
		} else if i := slices.IndexFunc(changes, func(c git.Edit) bool { return c.Path == edit.Path }); i >= 0 {
			edits = append(edits, changes[i])
		}
	}
	return edits, nil
}

// amendments returns what a person added to one of pawl's commits. A file that a rebase changed under it has none.
func amendments(made, amended []git.Edit) []git.Edit {
	original := map[string]git.Edit{}
	for _, edit := range made {
		original[edit.Path] = edit
	}
	var edits []git.Edit
	for _, edit := range amended {
		if was, changed := original[edit.Path]; !changed {
			edits = append(edits, edit)
		} else if was.Before == edit.Before && was.After != edit.After {
			edits = append(edits, git.Edit{Path: edit.Path, Before: was.After, After: edit.After})
		}
	}
	return edits
}
