package store

import (
	"cmp"
	"fmt"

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
	return loadPlan(paths, options)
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
