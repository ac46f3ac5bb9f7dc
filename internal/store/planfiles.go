package store

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/plan"
)

// Meet adds a plan's tasks to those known, and brings the known titles up to date.
func Meet(known []plan.Known, p *plan.Plan) []plan.Known {
	met := make([]plan.Known, 0, len(p.Tasks))
	ids, ticked := map[string]bool{}, tickedOf(known)
	for _, task := range p.Tasks {
		ids[task.ID] = true
		if !task.Done {
			ticked[task.ID] = task.Ticked()
		}
		met = append(met, plan.Known{ID: task.ID, OwnID: task.OwnID, Title: task.Title, Lead: task.Lead,
			Phase: p.Phases[task.Phase].Name, Ticked: ticked[task.ID]})
	}
	for _, task := range known {
		if !ids[task.ID] {
			met = append(met, task)
		}
	}
	return met
}

func tickedOf(known []plan.Known) map[string][]string {
	ticked := make(map[string][]string, len(known))
	for _, task := range known {
		ticked[task.ID] = task.Ticked
	}
	return ticked
}

// InRepo returns a file's path in the repository, with symbolic links followed, if that is where it really is.
func (s *Spec) InRepo(path string) (string, bool) {
	relative, err := filepath.Rel(s.Repo, disk.Real(path))
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// PlanFiles is the set of paths in the repository that are the plan's own. Only pawl marks them.
type PlanFiles map[string]bool

// PlanFiles returns the plan's own files: its sources, and the side files in which its format keeps progress.
func (s *Spec) PlanFiles(p *plan.Plan) PlanFiles {
	files := PlanFiles{}
	add := func(path string) {
		if relative, inside := s.InRepo(path); inside {
			files[relative] = true
		}
	}
	for _, source := range p.Sources {
		add(source.Path)
	}
	// A blocked task brings out the side files, but for handoff documents, which Has knows by their folder.
	first := plan.Mark{ID: p.Tasks[0].ID, State: plan.Blocked, Iterations: []plan.Iteration{{Number: 1}}}
	sample, _ := plan.Render(p, plan.Progress{Tasks: []plan.Mark{first}, Stops: []plan.Stop{{}}})
	for _, file := range sample[min(len(sample), len(p.Sources)):] {
		add(file.Path)
	}
	return files
}

// IsSource reports whether a path in the repository is one of the files that hold the plan's tasks.
func (s *Spec) IsSource(p *plan.Plan, path string) bool {
	return slices.ContainsFunc(p.Sources, func(source plan.File) bool {
		if filepath.Base(source.Path) != filepath.Base(path) && len(p.Sources) > 1 {
			return false
		}
		relative, inside := s.InRepo(source.Path)
		return inside && relative == path
	})
}

// Has reports whether a path in the repository is the plan's own.
func (files PlanFiles) Has(path string) bool {
	return files[path] || strings.HasPrefix(path, "thoughts/shared/handoffs/")
}
