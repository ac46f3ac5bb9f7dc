package flow

import (
	"fmt"
	"slices"
)

// Target is what a sync brings in. The zero value is the tip of the feature's base branch.
type Target struct {
	Commit string `json:"commit,omitempty"`
	Name   string `json:"name,omitempty"`
	// Own says that it is the feature's own branch, to which others have pushed.
	Own bool `json:"own,omitempty"`
}

// Rewrite is what has changed with a branch that was given another base.
type Rewrite struct {
	// Tasks are the finished ones whose commits are now others, or with no Commit are gone.
	Tasks []Work `json:"tasks,omitempty"`
	// Approved is the commit that stands for the one that was approved.
	Approved string `json:"approved"`
}

// Joined is how the first step of a sync ended: with a refusal, with work for an agent, or with the branch at Head.
type Joined struct {
	Refusal string `json:"refusal,omitempty"`
	// Text says what was found or done.
	Text string `json:"text,omitempty"`
	Head string `json:"head,omitempty"`
	// Rewrite is set if the branch has moved, and Extra if it can only once that task is done.
	Rewrite *Rewrite `json:"rewrite,omitempty"`
	Extra   *Extra   `json:"extra,omitempty"`
}

// Syncing returns the unfinished task of a sync, or nil. It builds on the branch as it is, so nothing else may move that.
func (s *State) Syncing() *Task {
	if i := slices.IndexFunc(s.Tasks, func(t *Task) bool { return t.Source == FromSync && !t.finished() }); i >= 0 {
		return s.Tasks[i]
	}
	return nil
}

// Complete reports whether every task is finished, but for that of a sync.
func (s *State) Complete() bool {
	return !s.some(func(t *Task) bool { return !t.finished() && t.Source != FromSync })
}

// BeginSync clears the way for a sync. If an earlier one can go on instead, it returns what to say of that.
func (s *State) BeginSync(r *Request) (goesOn string, err error) {
	t := s.Syncing()
	switch {
	case len(s.Queue) > 0 || len(s.AwaitingGreen) > 0:
		s.forgetSyncs()
		return "", Decline("some work is checked and has yet to land; `pawl run` goes on with it, and then sync again")
	case t == nil:
	case t.Taken:
		return "", Decline("you are editing the last sync's work: `pawl done %s` lands it, and `pawl skip %[1]s` drops it", t.ID)
	case t.blocked():
		s.Skip(t)
	default:
		s.goOnWith(r, t)
		return t.ID + " goes on with the sync that has begun.", nil
	}
	return "", nil
}

// Synced takes in the first step of a sync.
func (s *State) Synced(r *Request, j Joined) (string, error) {
	if j.Refusal != "" {
		s.forgetSyncs()
		return "", Decline("nothing was changed: %s", j.Refusal)
	}
	defer s.tidy()
	s.Moved(j.Head)
	if j.Extra != nil {
		t := s.AddTask(Closing{Phase: s.CurrentPhase()}, *j.Extra)
		s.goOnWith(r, t)
		return fmt.Sprintf("%s %s will put that right; until then the branch stays as it is.", j.Text, t.ID), nil
	}
	if j.Rewrite != nil {
		s.rebased(j.Rewrite)
		s.Log("branch.synced", "", j.Text)
		if s.Complete() { // the final checks were among those of the sync
			s.Passed = Passed{Closing{Final: true}, s.Head, s.Policy.Checks}
		}
	}
	if s.Complete() {
		s.Unpause(r)
	}
	return j.Text, nil
}

// goOnWith ends a pause for a sync's task alone: a person has not asked for the others.
func (s *State) goOnWith(r *Request, t *Task) {
	if r.Resumes && s.Paused != nil && !s.Complete() {
		s.Selection = Selection{Only: []string{t.ID}}
	}
	s.Unpause(r)
}

func (s *State) rebased(r *Rewrite) {
	s.rewritten(r.Tasks)
	s.Approved = r.Approved
}

// rewritten takes in the commits that finished tasks have now, and reports whether any has none and so runs again.
func (s *State) rewritten(works []Work) (gone bool) {
	for _, work := range works {
		gone = gone || work.Commit == ""
		switch t := s.Task(work.Task); {
		case t == nil || t.State == TaskRunning:
		case work.Commit == "":
			s.Log("warning", t.ID, fmt.Sprintf("its commit %.10s is no longer on %s, so it runs again", t.Commit, s.Branch))
			s.reopen(t, "", false)
		case t.State == TaskNoop:
			t.Commit = work.Commit
		default:
			t.State, t.Commit = TaskDone, work.Commit
		}
	}
	return gone
}
