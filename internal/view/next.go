package view

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/workflows"
)

// step is a command that a person could type next, less its "pawl".
type step struct{ command, purpose string }

// withFlag returns the command with the featureFlag, which run spells in its own way.
func (st step) withFlag(flag, feature string) string {
	if strings.HasPrefix(st.command, "run") {
		return st.command + when(flag != "" && !strings.Contains(st.command, "--name"), " --name "+Quote(feature))
	}
	return st.command + flag
}

func (out *sheet) next(s Snapshot, manual []evidence.ManualItem) {
	steps := s.steps(manual)
	if len(steps) == 0 {
		return
	}
	flag := s.featureFlag()
	width := widest(steps, 44, func(st step) string { return st.command + flag })
	out.heading("Next")
	for _, st := range steps {
		command := st.withFlag(flag, s.Folder.Name)
		out.line("  pawl " + pad(command, max(width, cells(command))) + "  " + st.purpose)
	}
}

func (s Snapshot) steps(manual []evidence.ManualItem) []step {
	st := s.Status
	var steps []step
	if st.Gate != nil {
		steps = append(steps, step{"review", "see the evidence and the diff"},
			step{"approve --commit " + evidence.Short(st.Gate.Commit), "go on"}, step{`reject "TEXT"`, "send it back"})
	}
	for _, q := range first(st.Questions, 3) {
		steps = append(steps, step{`answer "TEXT" --task ` + Quote(q.Task), "answer the question"})
	}
	steps = append(steps, s.resumption()...)
	if blocked := s.tasksIn(workflows.TaskBlocked); len(blocked) > 0 && !s.ended() {
		steps = append(steps, s.unblocking(blocked[0])...)
		if checked := s.Journal.Of(blocked[0].ID).Checked; checked != nil {
			for _, r := range checked.Results {
				if r.Red() && strings.HasSuffix(r.Detail, " 127") { // the shell did not find the program
					steps = append(steps, step{"run --drop-check " + Quote(r.Check.Run), "if that check cannot run here"})
				}
			}
		}
	}
	if i := slices.IndexFunc(manual, func(m evidence.ManualItem) bool { return m.Task != "" }); i >= 0 {
		steps = append(steps, step{"confirm " + Quote(manual[i].Task), "once you have verified its manual criteria"})
	}
	switch {
	case st.State == workflows.FeatureDone:
		if st.Delivery != nil && st.Delivery.Error != "" {
			steps = append(steps, step{"run --name " + Quote(s.Folder.Name), "try the delivery again"})
		}
		steps = append(steps, step{"diff", "see the changes"}, step{"report", "write the report as a web page"})
	case st.State == workflows.FeatureCancelled:
		steps = append(steps, step{"diff", "see what landed"}, step{"run", "resume the feature"})
	case !st.Settled:
		steps = append(steps, step{"run", "follow it"})
	}
	return append(steps, s.baseSteps(st.State == workflows.FeatureDone)...)
}

func (s Snapshot) resumption() []step {
	if s.Status.State != workflows.FeatureWaiting {
		return nil
	}
	switch st := s.Status; {
	case st.Cause == workflows.Scope:
		return []step{{"run", "run the rest of the plan"}}
	case s.needsRun():
		return []step{{"run", "go on once that is fixed"}}
	case st.Cause == workflows.Undelivered:
		return []step{{"run", "try the delivery again now"}, {"diff", "see the changes"}}
	case st.Cause != "":
		return []step{{"resume", "go on once that is fixed"}}
	case st.Reason == workflows.ForBudget:
		return []step{{"resume --budget " + s.suggestedBudget(), "raise the budget, in dollars"}}
	case st.Reason == workflows.ForLogin:
		return []step{{"resume", "go on once the agent is logged in"}}
	case st.Reason == workflows.ForLimit:
		return []step{{"resume", "try again now"}}
	case st.Reason == workflows.ForPause:
		return []step{{"run", "go on, and follow it"}}
	}
	return nil
}

// needsRun reports whether the cure of a pause may lie in pawl.yaml, which only a run reads again.
func (s Snapshot) needsRun() bool {
	return slices.Contains([]workflows.Cause{workflows.Setup, workflows.Hook, workflows.Sandbox}, s.Status.Cause)
}

func (s Snapshot) suggestedBudget() string {
	return evidence.Dollars(max(0.01, 2*s.Status.BudgetUSD, 2*s.Status.Spend.USD))[1:]
}

func (s Snapshot) unblocking(t workflows.TaskStatus) []step {
	id := Quote(t.ID)
	if t.Taken {
		return []step{{"done " + id, "check and land your edits"}}
	}
	if t.Attempts == 0 && s.Journal.Of(t.ID).Launch == nil { // only the plan blocks it
		return []step{{"retry " + id, "run it now"}, {"skip " + id, "go on without it"}}
	}
	return []step{{"logs " + id, "see what the agent did"},
		{"retry " + id + ` "HINT"`, "try again from its saved work"},
		{"take " + id, "finish it by hand"}, {"skip " + id, "go on without it"}}
}

// Quote makes a text one argument for a shell, with no control code left in it.
func Quote(text string) string { return textutil.Quote(Clean(text)) }

// featureFlag names the feature where a bare command would act on a more recent one.
func (s Snapshot) featureFlag() string {
	own, found, _ := s.Folder.Claim()
	if !found {
		return ""
	}
	parent := filepath.Dir(s.Folder.Dir)
	siblings, _ := os.ReadDir(parent)
	for _, sibling := range siblings {
		claim, _, _ := store.Folder{Dir: filepath.Join(parent, sibling.Name())}.Claim()
		if claim.Updated.After(own.Updated) {
			return " --feature " + Quote(s.Folder.Name)
		}
	}
	return ""
}
