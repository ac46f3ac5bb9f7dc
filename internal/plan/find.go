package plan

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	usualPlaces = []string{
		"[Pp][Ll][Aa][Nn].md", "[Tt][Aa][Ss][Kk][Ss].md", "[Tt][Oo][Dd][Oo].md", "*[-_.][Pp][Ll][Aa][Nn].md",
		"[Pp][Ll][Aa][Nn][-_]*.md", ".ralph/*fix_plan.md", "docs/[Pp][Ll][Aa][Nn].md", "docs/tasks.md",
		"plans/*.md", "plans/*/plan.md", "docs/plans/*.md", "docs/*/plans/*.md", "flow/plans/*.md", "tasks/tasks-*.md",
		".claude/plans/*.md", ".claude/plans/*/plan.md", "thoughts/plans/*.md", "thoughts/*/plans/*.md",
		"specs/*/tasks.md", ".kiro/specs/*/tasks.md", "openspec/changes/*/tasks.md",
		".agent/plans/*.md", ".agents/plans/*.md", "conductor/tracks/*/plan.md", "docs/stories/*.md",
		"prd.json", "tasks/prd.json", "ralph/prd.json", ".ralph/prd.json", "scripts/ralph/prd.json",
		".taskmaster/tasks/tasks.json", "tasks/tasks.json",
		".beads/issues.jsonl", "phases/phase_*", "plan.yaml", "*/plan.yaml",
		"plans/*/plan.yaml", "features/*/plan.yaml",
		".cursor/plans/*.md", ".planning/phases/*/*-PLAN.md", "backlog/tasks", ".backlog/tasks",
	}
	ticketPlaces = []string{"thoughts/*/plans/*.md", "thoughts/*/plans/*/*.md", "thoughts/plans/*.md"}
	ticketID     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*-\d+$`)
)

// Found is a plan that lies in a repository.
type Found struct {
	// Path is the first of Paths, which are run in order.
	Path     string    `json:"path"`
	Paths    []string  `json:"paths"`
	Name     string    `json:"name"`
	Format   string    `json:"format"`
	Tasks    int       `json:"tasks"`
	Done     int       `json:"done"`
	Modified time.Time `json:"modified"`
	// Broken marks a plan that a proposal names and that cannot be read. No other should be run in its place.
	Broken bool `json:"-"`
}

// read fills in what the plan says of itself.
func (f *Found) read(root string) error {
	p, err := Load(f.Paths, Options{Root: root})
	if err != nil {
		return err
	}
	f.Name, f.Format, f.Tasks = p.Name, p.Format, len(p.Tasks)
	for _, t := range p.Tasks {
		if t.Done {
			f.Done++
		}
	}
	return nil
}

// holds reports whether a path is one of the plan's, or lies in one.
func (f *Found) holds(path string) bool {
	return slices.ContainsFunc(f.Paths, func(own string) bool { return strings.HasPrefix(path+"/", own+"/") })
}

// Find lists the readable plans in the places where planning tools put them, and the Markdown ones beside
// plans that are known: iriai-build's current plan, then the others, newest first.
func Find(root string, known ...string) []Found {
	var candidates []Found
	paths := globUnder(root, usualPlaces)
	for _, path := range known {
		if dir := filepath.Dir(path); dir != root && filepath.Ext(path) == ".md" { // the root has a README and its kin
			paths = append(paths, globUnder(dir, []string{"*.md"})...)
		}
	}
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if filepath.Base(path) == "plan.yaml" || strings.HasSuffix(path, "-PLAN.md") &&
			strings.HasPrefix(path, filepath.Join(root, ".planning", "phases")) {
			path = filepath.Dir(path)
		}
		if seen[path] {
			continue
		}
		seen[path] = true
		candidates = append(candidates, Found{Path: path, Paths: []string{path}, Modified: info.ModTime()})
	}
	// A fresh clone gives all files one time, and then the later name is usually the later plan.
	slices.SortFunc(candidates, func(a, b Found) int {
		return cmp.Or(b.Modified.Compare(a.Modified), cmp.Compare(b.Path, a.Path))
	})
	var found []Found
	if current, ok := proposed(root); ok {
		found = append(found, current)
		candidates = slices.DeleteFunc(candidates, func(f Found) bool { return current.holds(f.Path) })
	}
	for _, f := range candidates {
		err := f.read(root)
		if err == nil {
			found = append(found, f)
		}
	}
	return found
}

func globUnder(root string, patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(root), pattern) // fails only on a malformed pattern
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return distinct(paths)
}

// Locate turns a path, relative to the working directory, or a ticket id into a plan's absolute path.
// Of several plans for a ticket it takes the one whose name has the latest date.
func Locate(root, arg string) (string, error) {
	_, err := os.Stat(arg)
	switch {
	case err == nil:
		return filepath.Abs(arg)
	case !ticketID.MatchString(arg):
		return "", fmt.Errorf("cannot find the plan: %w; give a path or a ticket id, or see `pawl list`", err)
	}
	named := regexp.MustCompile(`(?i)(^|[^a-z0-9])` + arg + `([^a-z0-9]|$)`)
	paths := globUnder(root, ticketPlaces)
	// A plan that is for the ticket beats one that only mentions it in its name.
	matches := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !strings.EqualFold(ticketOf(path, ""), arg)
	})
	if len(matches) == 0 {
		matches = slices.DeleteFunc(paths, func(path string) bool { return !named.MatchString(filepath.Base(path)) })
	}
	if len(matches) == 0 {
		return "", fmt.Errorf("no plan for ticket %s in %s; write one such as thoughts/shared/plans/2026-01-31-%s.md, "+
			"or give a path", arg, filepath.Join(root, "thoughts"), arg)
	}
	return filepath.Abs(slices.MaxFunc(matches, func(a, b string) int {
		return cmp.Compare(filepath.Base(a), filepath.Base(b))
	}))
}
