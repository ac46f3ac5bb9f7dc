package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// PlanOptions are the settings that say how a plan is read.
func PlanOptions(root string, settings config.Settings, env []string) plan.Options {
	return plan.Options{Root: root, Format: settings.Format, Epic: settings.Epic, Allow: settings.AllowCheck, Env: env}
}

// LoadPlan reads a plan, and gives each phase a name that no other has, since records know a phase by it.
func LoadPlan(paths []string, root string, settings config.Settings, env []string) (*plan.Plan, error) {
	return loadPlan(paths, PlanOptions(root, settings, env))
}

// LoadPlan reads a version of the feature's plan, with the tag that the feature began on.
func (s *Spec) LoadPlan(paths []string, root string, env []string) (*plan.Plan, error) {
	options := PlanOptions(root, s.Settings, env)
	options.Tag = s.Plan.Tag
	return s.Reread(paths, options)
}

// Reread reads the plan of a feature that has begun. Where the plan would now be taken for another format, or be refused,
// the format that it began with stands as long as that finds more of the feature's tasks. A checklist of which every box
// counted is not narrowed to one list.
func (s *Spec) Reread(paths []string, options plan.Options) (*plan.Plan, error) {
	options.EveryBox = !s.Plan.OneList &&
		(s.Plan.Format == "checklist" || slices.ContainsFunc(s.Plan.Parts, func(part plan.Part) bool { return part.Format == "checklist" }))
	p, err := loadPlan(paths, options)
	if options.Format != "" || err == nil && p.Format == s.Plan.Format {
		return p, err
	}
	known := func(p *plan.Plan, err error) int {
		if err != nil {
			return 0
		}
		return plan.Identify(p, s.Known)
	}
	asBegun := options
	asBegun.Format = s.Plan.Format
	if known(loadPlan(paths, asBegun)) > known(p, err) {
		options = asBegun
	}
	return loadPlan(paths, options) // Identify has renamed the tasks of both
}

func loadPlan(paths []string, options plan.Options) (*plan.Plan, error) {
	p, err := plan.Load(paths, options)
	if err != nil {
		return nil, err
	}
	count := map[string]int{}
	for i, phase := range p.Phases {
		name := cmp.Or(textutil.Line(phase.Name, 120), "Tasks")
		count[name]++
		if count[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, count[name])
		}
		p.Phases[i].Name = name
	}
	return p, nil
}
