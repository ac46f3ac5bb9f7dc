package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/textutil"
)

// Load applies every limit of a plan, so that `pawl plan` and `pawl run` refuse the same ones.
const (
	maxPlanBytes = 10 << 20
	maxTasks     = 5000
	maxLines     = 500_000
	// maxDependencies keeps the task graph well inside Temporal's 2 MiB payload.
	maxDependencies = 30_000
	// maxNameBytes leaves room in that payload for the rest of the status of 5,000 tasks.
	maxNameBytes = 400 << 10
)

// checkNames needs the whole plan, because joining files makes ids and phase names longer.
func checkNames(p *Plan) error {
	size := 0
	add := func(name string) {
		encoded, _ := json.Marshal(name) // a status is JSON, where "<" takes six bytes
		size += len(encoded) - len(`""`)
	}
	for _, t := range p.Tasks {
		add(t.ID)
	}
	for _, phase := range p.Phases {
		add(phase.Name)
	}
	if size > maxNameBytes {
		return fmt.Errorf("%s: the task ids and phase names together are over the limit of 400 KB; shorten them, or "+
			"split the plan and run the parts one after another", p.Paths[0])
	}
	return nil
}

// checkCommands refuses a plan with a check that could not be run.
func checkCommands(p *Plan) error {
	commands := slices.Concat(p.Checks, p.FinalChecks)
	for _, t := range p.Tasks {
		commands = append(commands, t.Checks...)
	}
	for _, command := range distinct(commands) {
		if err := check.Validate(command); err != nil {
			return fmt.Errorf("%s: the check `%s` cannot be run: %w", p.Paths[0], textutil.Line(command, 80), err)
		}
	}
	return nil
}

func checkSize(path string, plans ...*Plan) error {
	tasks, size, dependencies := 0, 0, 0
	for _, p := range plans {
		tasks += len(p.Tasks)
		for _, t := range p.Tasks {
			dependencies += len(t.DependsOn) + len(t.WaitsFor)
		}
		for _, source := range p.Sources {
			size += len(source.Data)
		}
	}
	if tasks > maxTasks {
		return errTooManyTasks(path, tasks)
	}
	if size > maxPlanBytes {
		return errTooLarge(path)
	}
	if dependencies > maxDependencies {
		return errTooManyDependencies(path)
	}
	var all volume
	for _, p := range plans {
		all.add(p.volume.entries, p.volume.bytes)
	}
	return all.check(path)
}

func errTooManyDependencies(path string) error {
	return fmt.Errorf("%s: the tasks' dependencies are over the limit of 30,000; put tasks in phases instead, or "+
		"split the plan and run the parts one after another", path)
}

func errTooLarge(path string) error {
	return fmt.Errorf("%s: the plan is over the limit of 10 MB; split it and run the parts one after another", path)
}

func errTooManyTasks(path string, tasks int) error {
	return fmt.Errorf("%s: %d tasks are over the limit of 5,000; split the plan and run the parts one after another",
		path, tasks)
}
