package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otiai10/copy"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/prompt"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/worktree"
)

// Briefing returns what every prompt has.
func (f *Feature) Briefing(tree *worktree.Tree, notes []store.Remark) prompt.Shared {
	p := f.Plan()
	shared := prompt.Shared{Feature: f.Name, Branch: f.Branch(), PlanTitle: p.Title, Overview: p.Overview,
		PlanPath: f.Reachable(tree, p.Paths[:1])[0],
		Context:  prompt.Read(p.Context...), Pointers: slices.Clone(p.Pointers)}
	if f.Spec.Settings.Sandbox.On() {
		shared.Sandbox = f.Spec.Settings.Sandbox.Level
	}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		found := prompt.Read(filepath.Join(f.Spec.Repo, name))
		if own := disk.Real(filepath.Join(tree.Dir(), name)); len(found) == 0 && strings.HasPrefix(own, disk.Real(tree.Dir())+"/") {
			found = prompt.Read(own) // no job is at work there, so the link stays as it is
		}
		if len(found) > 0 && (len(shared.Instructions) == 0 || shared.Instructions[0].Text != found[0].Text) {
			shared.Instructions = append(shared.Instructions, prompt.Document{Path: name, Text: found[0].Text})
		}
	}
	shared.Pointers = f.Reachable(tree, append(shared.Pointers, f.Spec.Settings.Context...))
	for i, document := range shared.Context {
		shared.Context[i].Path = f.Reachable(tree, []string{document.Path})[0]
	}
	for _, note := range notes {
		if note.By == flow.Owner {
			shared.Notes = append(shared.Notes, f.signed(note))
		} else {
			shared.Advice = append(shared.Advice, f.signed(note))
		}
	}
	shared.Learnings = slices.Clip(f.Journal.Feature().Learnings)
	if found := f.Journal.Of(store.Research).Return; found != nil && found.Role == store.Research &&
		found.Outcome.Kind == agent.Done {
		shared.Research = found.Outcome.Report.Note
	}
	return shared
}

// Reachable spells paths as an agent should open them, so that it has no call to enter the user's checkout: in its own
// worktree, or where that lacks them, in a copy.
func (f *Feature) Reachable(tree *worktree.Tree, paths []string) []string {
	spelt := make([]string, len(paths))
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(f.Spec.Repo, path)
		}
		relative, inside := strings.CutPrefix(path, f.Spec.Repo+"/")
		spelt[i] = relative
		if inside && !disk.Exists(filepath.Join(tree.Dir(), relative)) && disk.Exists(path) {
			spelt[i] = f.Folder.Jobs(".context", tree.Name, relative)
			copyContext(path, spelt[i])
		}
	}
	return spelt
}

// copyContext copies as much of a file or a folder as an agent could read.
func copyContext(from, to string) {
	files, size := 0, int64(0)
	_ = copy.Copy(disk.Real(from), to, copy.Options{PreserveTimes: true, AddPermission: 0o600, // the agent will say what it lacks
		OnSymlink: func(string) copy.SymlinkAction { return copy.Skip },
		Skip: func(info os.FileInfo, _, to string) (bool, error) {
			files, size = files+1, size+info.Size()
			there, err := os.Stat(to)
			same := err == nil && !info.IsDir() && there.Size() == info.Size() && there.ModTime().Equal(info.ModTime())
			return same || files > 2000 || size > 50<<20 || worktree.Sensitive(to) || info.Name() == ".git", nil
		}})
}

// AsSent returns a prompt as its agent gets it: with no secret, and with the checkout's path, as a task's text may give
// it, leading to the worktree.
func (f *Feature) AsSent(tree *worktree.Tree, text string) string {
	if !strings.HasPrefix(tree.Dir(), f.Spec.Repo+"/") {
		text = strings.ReplaceAll(text, f.Spec.Repo+"/", tree.Dir()+"/")
	}
	return f.Mask(text)
}

// Prompts returns the templates, with the repository's overrides.
func (f *Feature) Prompts() prompt.Library {
	return prompt.Library{Repo: f.Spec.Repo, Spill: f.Folder.Jobs(".long")}
}
