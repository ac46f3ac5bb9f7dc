package view

import (
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/evidence"
)

// base says whether the feature is merged, or what has become of its base branch. It is empty if nothing has.
func (s Snapshot) base() string {
	base := s.Status.Base
	if base == nil {
		return ""
	}
	name := Line(base.Branch)
	switch {
	case s.Status.Merged && base.Deleted:
		return "merged"
	case s.Status.Merged:
		return "merged into " + name + when(base.Unpulled != "", " upstream; not pulled yet")
	case base.Deleted:
		return name + " no longer exists"
	}
	return join("; ", when(base.Moved > 0, name+" has moved by "+evidence.Count(base.Moved, "commit")),
		when(base.Unpulled != "", Line(base.Unpulled)+" is merged into "+name+" upstream; not pulled yet"))
}

func (out *sheet) base(s Snapshot) {
	if text := s.base(); text != "" {
		out.hang("Base      ", text)
	}
}

// baseSteps are the commands that bring the feature and its base branch together.
func (s Snapshot) baseSteps(done bool) (steps []step) {
	base := s.Status.Base
	switch {
	case s.Status.Merged && s.ended() && disk.Exists(s.Folder.AllJobs()):
		return []step{{"clean", "remove its branch, worktrees and logs"}}
	case s.Status.Merged:
		return nil
	case base != nil && base.Deleted:
		return []step{{"run --base BRANCH", "give it another base branch"}}
	case base != nil && base.Moved > 0:
		steps = append(steps, step{"sync", "bring it up to " + Line(base.Branch)})
	}
	if done && (s.Spec == nil || s.Spec.BaseBranch != "") {
		steps = append(steps, step{"merge", "check the work on its base branch, and merge it"})
	}
	return steps
}
