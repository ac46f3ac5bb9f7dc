// Package check finds, runs and guards the commands that decide whether work is done.
package check

import (
	"path"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/textutil"
)

// Check is one command that pawl runs in a shell. Every line of it counts.
type Check struct {
	Run string `json:"run"`
	// Paths are globs from the repository's root. If there are any, the check runs only when such a file changed.
	Paths []string `json:"paths,omitempty"`
	// Dir is the subproject to run in, relative to the repository's root.
	Dir string `json:"dir,omitempty"`
	// Timeout replaces the request's limit when it is not zero.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Detected says that pawl chose the command, and no person did.
	Detected bool `json:"detected,omitempty"`
}

// String is the command as a person would type it at the repository's root.
func (c Check) String() string {
	if dir := c.dir(); dir != "" {
		return "cd " + textutil.Quote(dir) + " && " + c.Run
	}
	return c.Run
}

// dir is Dir in its shortest form, "" for the root.
func (c Check) dir() string {
	if dir := path.Clean(c.Dir); dir != "." {
		return dir
	}
	return ""
}

// covers reports whether a change to file is the check's business.
func (c Check) covers(file string) bool {
	return len(c.Paths) == 0 || glob.MatchAny(c.Paths, file)
}

// Set holds the checks that run after each task, after each phase, and once at the end.
type Set struct {
	Task  []Check `json:"task,omitempty"`
	Phase []Check `json:"phase,omitempty"`
	Final []Check `json:"final,omitempty"`
}

// Empty reports whether there is no check at all.
func (s Set) Empty() bool { return len(s.Task)+len(s.Phase)+len(s.Final) == 0 }

// All lists each command once. One that is listed with several scopes gets the widest.
func (s Set) All() []Check { return distinct(slices.Concat(s.Task, s.Phase, s.Final)) }

// Select returns the checks that the changed files call for, each command once.
func Select(checks []Check, changed []string) []Check {
	return distinct(slices.DeleteFunc(slices.Clone(checks), func(c Check) bool {
		return len(c.Paths) > 0 && !slices.ContainsFunc(changed, c.covers)
	}))
}

func distinct(checks []Check) []Check {
	var out []Check
	seen := map[string]int{}
	for _, c := range checks {
		i, again := seen[c.String()]
		switch {
		case !again:
			seen[c.String()] = len(out)
			out = append(out, c)
		case len(c.Paths) == 0:
			out[i].Paths = nil
		case len(out[i].Paths) > 0 && !slices.Equal(out[i].Paths, c.Paths):
			out[i].Paths = slices.Concat(out[i].Paths, c.Paths)
		}
	}
	return out
}

// Step is one set-up command.
type Step struct {
	Run string `json:"run"`
	// Dir is the subproject to run in, relative to the repository's root.
	Dir string `json:"dir,omitempty"`
	// Locks are the files, from the repository's root, whose change repeats the step.
	Locks []string `json:"locks,omitempty"`
}

// String is the command as a person would type it at the repository's root.
func (s Step) String() string { return Check{Run: s.Run, Dir: s.Dir}.String() }

// Request says what Run is to run, and where.
type Request struct {
	// Dir holds the jobs, in Dir/1, Dir/2 and so on. The same Dir attaches to the same jobs.
	Dir      string
	Worktree string
	// Checkout is the user's own, which no check may test in place of the worktree. Set-up leaves it empty.
	Checkout string
	// Checks all run: Select is the caller's to apply.
	Checks []Check
	// Changed are the changed files, from the repository's root.
	Changed      []string
	Env, Secrets []string
	Sandbox      *sandbox.Policy
	// Timeout limits each check that has no limit of its own.
	Timeout time.Duration
	// All goes on after a red check.
	All bool
	// Baseline holds the results that were red on the base, under --allow-red.
	Baseline []Result
}

// Result is how one check ended.
type Result struct {
	Check  Check `json:"check"`
	Passed bool  `json:"passed"`
	// Tolerated says that it failed, but only as it did on the base.
	Tolerated bool `json:"tolerated,omitempty"`
	// Unenforced says that it failed here and on the base, where the runner named no tests to compare with.
	Unenforced bool `json:"unenforced,omitempty"`
	// Flaky says how it failed at first, if it passed only when it ran again.
	Flaky string `json:"flaky,omitempty"`
	// Detail is one line, such as "exit 1" or "timed out after 30m".
	Detail string `json:"detail,omitempty"`
	// Failing names the failed tests. Under a baseline, the new ones come first.
	Failing []string `json:"failing,omitempty"`
	// MoreFailing counts the failed tests that did not fit in Failing.
	MoreFailing int `json:"more_failing,omitempty"`
	// Worktree is where it ran, if it failed. Its path is no part of a failure.
	Worktree string `json:"worktree,omitempty"`
	// Excerpt is the bounded end of the output.
	Excerpt string `json:"excerpt,omitempty"`
	// Log is the path of the whole output.
	Log     string        `json:"log,omitempty"`
	Elapsed time.Duration `json:"elapsed,omitempty"`
}

// Red reports whether the result counts against the work.
func (r Result) Red() bool { return !r.Passed && !r.Tolerated && !r.Unenforced }

// WithFinal adds commands to the final checks, but for those that run at the end as it is.
func (s Set) WithFinal(commands []string) Set {
	present := map[string]bool{}
	for _, c := range slices.Concat(s.Phase, s.Final) {
		present[c.Run] = present[c.Run] || c.Dir == "" && len(c.Paths) == 0 && !c.Detected
	}
	s.Final = slices.Clone(s.Final)
	for _, command := range commands {
		if !present[command] {
			s.Final = append(s.Final, Check{Run: command})
		}
	}
	return s
}
