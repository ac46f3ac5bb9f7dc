package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/flow"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/request"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/workspace"
)

// Adjustment is what `resume` can change without reading the plan again.
type Adjustment struct {
	Feature store.Ref `json:"feature"`
	Budget  *float64  `json:"budget,omitempty"`
	Parcel  string    `json:"parcel,omitempty"`
}

// Adjust stores a new environment and budget, and returns the budget if one was given.
func Adjust(f *workspace.Feature, h home.Home, in Adjustment) (*float64, error) {
	_ = f.SetStopped(false) // the claim may be gone
	if in.Parcel != "" {
		payload, err := request.Receive(h, in.Parcel)
		if err != nil {
			return nil, err
		}
		if in.Budget == nil {
			in.Budget = payload.Flags.Budget
		}
		if err := request.Unpack(h, in.Parcel, f.Folder); err != nil {
			return nil, err
		}
	}
	if in.Budget == nil {
		return nil, nil
	}
	spec := *f.Spec
	spec.Flags = config.Flags{Budget: in.Budget}.Over(spec.Flags)
	spec.Settings.Budget, spec.Settings.BudgetGiven = *in.Budget, true
	return in.Budget, f.SaveSpec(&spec)
}

// Revision asks for the rows that the user has added, removed or moved to be taken in.
type Revision struct {
	Feature store.Ref `json:"feature"`
	Round   int       `json:"round"`
}

// Revise takes in an edited plan between runs of the pawl command. Ticks and the commands of known tasks stay as
// they were: only a person's `pawl run` may change what counts as done.
func Revise(_ context.Context, f *workspace.Feature, in Revision) (flow.Outline, error) {
	live := f.Plan()
	if !live.Changed {
		return outline(f), nil
	}
	if err := f.RecordOwed(f.Journal.Watch(f.Spec.Plan, live.Plan)); err != nil {
		return flow.Outline{}, err
	}
	spec, p := *f.Spec, *live.Plan
	p.Checks, p.FinalChecks, p.Tasks = spec.Plan.Checks, spec.Plan.FinalChecks, slices.Clone(p.Tasks)
	var added []string
	for i := range p.Tasks {
		task := &p.Tasks[i]
		if old, ok := spec.Plan.Task(task.ID); ok {
			task.Checks, task.Done, task.Skipped = old.Checks, old.Done, old.Skipped
			continue
		}
		added = append(added, task.ID)
		if len(task.Checks) > 0 {
			added[len(added)-1] += " (checked by: " + strings.Join(task.Checks, "; ") + ")"
		}
	}
	for i, phase := range p.Phases { // a reviewer has to be known to exist before it is called
		p.Phases = slices.Clone(p.Phases)
		p.Phases[i].Review = nil
		for _, old := range spec.Plan.Phases {
			if old.Name == phase.Name {
				p.Phases[i].Review = old.Review
			}
		}
	}
	spec.Plan, spec.Known = &p, store.Meet(spec.Known, &p)
	text := "The plan was edited, and its new order is taken in."
	if len(added) > 0 {
		text = fmt.Sprintf("The plan was edited. New: %s", strings.Join(added, ", "))
	}
	f.Tell(f.Key("revised", strconv.Itoa(in.Round)), "plan.changed", "", text)
	var removed []string
	for _, old := range f.Spec.Plan.Tasks {
		own := f.Journal.Of(old.ID)
		if _, kept := p.Task(old.ID); !kept && !old.Done && own.Status != store.StatusLanded && own.Owed == nil {
			removed = append(removed, old.ID+" "+old.Title)
		}
	}
	if len(removed) > 0 {
		f.Tell(f.Key("removed", strconv.Itoa(in.Round)), "warning", "", "No longer in the plan, and so not run: "+
			textutil.Line(strings.Join(removed, "; "), 1000)+". To run them, put them back and run again.")
	}
	f.Spec = &spec
	return outline(f), f.SaveSpec(&spec)
}
