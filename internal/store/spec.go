package store

import (
	"slices"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/sandbox"
)

// Spec is a feature as a person last started or reloaded it.
type Spec struct {
	// Repo is the user's checkout.
	Repo string `json:"repo"`
	// Flags are those of every run so far, each over the earlier ones.
	Flags    config.Flags    `json:"flags"`
	Settings config.Settings `json:"settings"`
	Plan     *plan.Plan      `json:"plan"`
	// Known are all the tasks that the feature has met, which keeps their ids theirs.
	Known []plan.Known `json:"known"`
	// Tracked says that git tracks the plan, so that progress goes to the branch and not to the checkout.
	Tracked bool `json:"tracked"`

	// Base is the commit that the feature builds on, and BaseBranch the branch it was the tip of, if any.
	Base       string `json:"base"`
	BaseBranch string `json:"base_branch,omitempty"`

	// Checks are the given or detected checks with the plan-wide ones, less those that were dropped.
	Checks check.Set    `json:"checks"`
	Setup  []check.Step `json:"setup,omitempty"`
	// Baseline holds the detected checks that were red on the base, and BaselineOf the digest of all that ran there.
	Baseline   []check.Result `json:"baseline,omitempty"`
	BaselineOf string         `json:"baseline_of,omitempty"`

	// Sandbox is what enforces Settings.Sandbox on this host.
	Sandbox sandbox.Backend `json:"sandbox,omitzero"`

	// Identity holds git's variables where the user has no name or address set.
	Identity []string `json:"identity,omitempty"`
	// Author holds those that fix who makes pawl's own commits, whatever an agent does to git's settings.
	Author []string `json:"author,omitempty"`
	// Brought are the ignored files that each worktree gets a copy of, beside those of `copy`. Linked are the ignored
	// paths that tracked links lead to, and Beside the names next to the checkout that its files refer to.
	Brought []string `json:"brought,omitempty"`
	Linked  []string `json:"linked,omitempty"`
	Beside  []string `json:"beside,omitempty"`
	// Checkout is a digest of the user's checkout, to tell them if it changes during the run.
	Checkout string `json:"checkout,omitempty"`
}

// Spec reads the feature's spec.
func (f Folder) Spec() (*Spec, bool, error) { return disk.Load[*Spec](f.SpecFile()) }

// SaveSpec replaces the feature's spec.
func (f Folder) SaveSpec(spec *Spec) error { return disk.Save(f.SpecFile(), spec) }

// SpecFile is where the spec is kept.
func (f Folder) SpecFile() string { return f.Path("spec.json") }

// Env reads the environment of the feature's latest run or resume.
func (f Folder) Env() ([]string, bool, error) { return disk.Load[[]string](f.EnvFile()) }

// SaveEnv replaces the feature's environment.
func (f Folder) SaveEnv(env []string) error { return disk.Save(f.EnvFile(), env) }

// EnvFile is where the environment is kept, for as long as a job may need it.
func (f Folder) EnvFile() string { return f.Path("env.json") }

// TaskChecks returns the checks that a task's commit must pass, before they are narrowed to its files.
func (s *Spec) TaskChecks(task plan.Task) []check.Check {
	if s.Settings.NoCheck {
		return nil
	}
	checks := slices.Concat(s.Checks.Task, s.Settings.Concerns[task.Concern].Checks)
	for _, command := range task.Checks {
		checks = append(checks, check.Check{Run: command})
	}
	return s.Undropped(checks)
}

// Undropped removes the checks that --drop-check names.
func (s *Spec) Undropped(checks []check.Check) []check.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c check.Check) bool {
		return slices.Contains(s.Settings.DropCheck, c.Run)
	})
}

// Dropped returns the criteria of a task that no check verifies because its command was dropped.
func (s *Spec) Dropped(task plan.Task) []string {
	var texts []string
	for _, command := range s.Settings.DropCheck {
		before := len(texts)
		for _, criterion := range task.Criteria {
			if criterion.Command == command {
				texts = append(texts, criterion.Text)
			}
		}
		if len(texts) == before && (slices.Contains(task.Checks, command) || slices.Contains(s.Plan.Checks, command)) {
			texts = append(texts, "`"+command+"` passes")
		}
	}
	return texts
}

// Manual returns what only a person can verify of a task.
func (s *Spec) Manual(task plan.Task) []string {
	return slices.Concat(task.Manual(), s.Dropped(task))
}

// Selected returns the task's checks that apply to the files it changed.
func (s *Spec) Selected(task plan.Task, changed []string) []check.Check {
	return check.Select(s.TaskChecks(task), changed)
}

// Confinement returns what the policies of the feature's jobs are made from.
func (s *Spec) Confinement(h home.Home, env []string) sandbox.Setup {
	return sandbox.Setup{Settings: s.Settings.Sandbox, Backend: s.Sandbox, Env: env, Checkout: s.Repo, Own: h.Dir}
}
