// Package proof asks of green work whether its tests mean it. It runs the tests on mixtures of the old and the new
// files, and goes by what their runners say.
package proof

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/textutil"
)

// Run is how one check ended.
type Run struct {
	Passed  bool     `json:"passed"`
	Tally   Tally    `json:"tally,omitzero"`
	Failing []string `json:"failing,omitempty"`
	Excerpt string   `json:"excerpt,omitempty"`
	Log     string   `json:"log,omitempty"`
}

// Experiment is a run of checks on the new commit, with some files changed.
type Experiment struct {
	// Name is the same for the same experiment, which is then run once.
	Name string
	// Old are the files to have as they were before. Remove and Write apply after that.
	Old, Remove []string
	Write       map[string]string
	// Env has what to add to variables.
	Env map[string]string
	// Checks all run.
	Checks []check.Check
	// Alone says that no other check may run meanwhile.
	Alone bool
}

// Lab runs experiments.
type Lab interface {
	// Baseline returns what a check makes of the old commit itself, which differs in these files.
	Baseline(ctx context.Context, c check.Check, changed []string) (Run, error)
	// Files lists those of the new commit, and Before returns a file's text in the old one.
	Files(ctx context.Context) ([]string, error)
	Before(ctx context.Context, path string) string
	// Earlier returns a check's result on the old commit or, if it was not run there, on a recent one.
	Earlier(ctx context.Context, c check.Check) (run Run, found bool)
	Try(ctx context.Context, e Experiment) ([]Run, error)
}

// Work is a green commit, or several.
type Work struct {
	// Titles are those of its tasks, and Text is all that they say.
	Titles []string
	Text   string
	// Changes are sorted by path.
	Changes []Change
	// Checks are all that ran, in order, with their Runs.
	Checks []check.Check
	Runs   []Run
	// Planned has the commands that are a task's own, and so have no result from an earlier commit.
	Planned []string
}

// Finding is something wrong, or perhaps wrong, with the work.
type Finding struct {
	Text string `json:"text"`
	// Names are the tests and files that it is about.
	Names   []string `json:"names,omitempty"`
	Excerpt string   `json:"excerpt,omitempty"`
	Log     string   `json:"log,omitempty"`
}

// Outcome is what proof has found.
type Outcome struct {
	// Proven says that a new or changed test fails without the new code.
	Proven bool `json:"proven,omitempty"`
	// Faults have no honest reason, and Doubts may have one.
	Faults []Finding `json:"faults,omitempty"`
	Doubts []Finding `json:"doubts,omitempty"`
	// Silent are the checks that seem to run tests, and say nothing of them.
	Silent []string `json:"silent,omitempty"`
}

// suite is a check that runs tests.
type suite struct {
	check       check.Check
	now, before Run
	// varies says that it chooses its tests by what has changed.
	varies bool
	// newSkips says that the work only adds tests, of which some may be skipped.
	newSkips bool
}

type prover struct {
	Work
	sorted
	Outcome
	lab     Lab
	renames renames
	// suspected are the files whose change may have reached the runner.
	suspected []string
	// edited are the test files whose old tests may not have run as they were.
	edited []Change
	suites []suite
	files  []string
}

// Prove examines the work. Where it touches no test and gives no cause for suspicion, that takes no run, but for the
// first of each check on the old commit.
func Prove(ctx context.Context, lab Lab, work Work) (Outcome, error) {
	p := &prover{Work: work, sorted: sortChanges(work.Changes), lab: lab}
	p.renames, p.suspected = renamesIn(p.sorted), suspects(p.Changes)
	p.edited = slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return c.onlyAdds() || c.onlyComments() })
	for _, step := range []func(context.Context) error{p.findSuites, p.canFail, p.oldTests, p.stillRun, p.leftOut, p.newTests, p.doesSomething} {
		if err := step(ctx); err != nil || len(p.Faults) > 0 {
			return p.Outcome, err
		}
	}
	return p.Outcome, nil
}

var (
	runsTests = regexp.MustCompile(`(?i)[\w./ -](test|spec)|\b(tox|nox|jest|mocha|bats|verify)\b|\b(make|just|run|gradlew?) +(check|ci|all)\b|check\w*\.sh|^make$`)
	skips     = regexp.MustCompile(`(?i)skip|todo|xfail|expectedFailure|ignore|pending|disabled|\bxit\(|@tag|runIf`)
	selective = regexp.MustCompile(`(?i)--(stale|(only-?)?changed|(find)?related|testmon|since|lf|last-failed|failed|picked)|\baffected\b|PAWL_CHANGED_FILES|git diff`)
	// shellTest matches the commands whose `test` is the shell's, or only the name of a file.
	shellTest = regexp.MustCompile(`^(! *)?(test|\[|grep|ls|cat|diff|cmp|echo)\s[^;&|\n]*$`)
)

// findSuites learns which checks run tests, and how those stood before.
func (p *prover) findSuites(ctx context.Context) error {
	newSkips := !slices.ContainsFunc(p.tests, func(c Change) bool { return !c.onlyAdds() }) &&
		slices.ContainsFunc(p.tests, func(c Change) bool { return skips.MatchString(c.After) })
	for i, c := range p.Checks {
		s := suite{check: c, now: p.Runs[i], newSkips: newSkips, varies: selective.MatchString(c.Run)}
		seems := runsTests.MatchString(c.Run) && !shellTest.MatchString(c.Run)
		spare := slices.Contains(p.Planned, c.Run) && (len(p.suites) > 0 || !seems && !s.now.Tally.Known())
		if spare || strings.Contains(c.Run, "{files}") {
			continue
		}
		var found bool
		s.before, found = p.lab.Earlier(ctx, c)
		if !found && (seems || s.now.Tally.Known() || len(p.suspected) > 0) {
			files, err := p.allFiles(ctx)
			if err != nil {
				return err
			}
			if len(p.tests) == 0 && !s.now.Tally.Known() && !slices.ContainsFunc(files, IsTest) {
				continue
			}
			if s.before, err = p.lab.Baseline(ctx, c, paths(p.Changes)); err != nil {
				return err
			}
		}
		if known := s.now.Tally.Known() || s.before.Tally.Known(); known || seems {
			p.suites = append(p.suites, s)
		}
	}
	if slices.ContainsFunc(p.suites, func(s suite) bool { return s.now.Tally.Known() || s.before.Tally.Known() }) {
		// Of the others, a linter of tests is more likely than a second runner, unless their tests have changed.
		p.suites = slices.DeleteFunc(p.suites, func(s suite) bool { return !s.now.Tally.Known() && !s.before.Tally.Known() && p.allCounted() })
	}
	for _, s := range p.suites {
		if !s.now.Tally.Known() && len(p.tests) > 0 {
			p.Silent = append(p.Silent, s.check.String())
		}
	}
	return nil
}

// allCounted reports whether a runner that counts its tests has spoken for each test file that has changed.
func (p *prover) allCounted() bool {
	return !slices.ContainsFunc(p.tests, func(c Change) bool {
		return !slices.ContainsFunc(p.Runs, func(run Run) bool { return run.Tally.Known() && speaksFor(run.Tally, c.Path) })
	})
}

func speaksFor(t Tally, path string) bool {
	l := languageOf(path)
	return l == nil || !t.Known() || slices.Contains(t.Languages, l.name) || slices.Contains(t.Languages, anyLanguage) || !l.cases.MatchString(path) && l.inline == nil
}

// suitesFor returns those that may run any of these files.
func (p *prover) suitesFor(paths []string) []suite {
	return slices.DeleteFunc(slices.Clone(p.suites), func(s suite) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			inside := strings.HasPrefix("./"+path, "./"+filepath.Clean(s.check.Dir)+"/") || filepath.Clean(s.check.Dir) == "."
			return inside && (speaksFor(s.now.Tally, path) || s.before.Tally.Known() && speaksFor(s.before.Tally, path))
		})
	})
}

func (p *prover) allFiles(ctx context.Context) (files []string, err error) {
	if p.files == nil {
		p.files, err = p.lab.Files(ctx)
	}
	return p.files, err
}

func paths(changes []Change) []string {
	list := make([]string, len(changes))
	for i, c := range changes {
		list[i] = c.Path
	}
	return list
}

func (p *prover) asksForBehaviour() bool {
	return slices.ContainsFunc(p.Titles, func(title string) bool { return !keepsBehaviour.MatchString(title) }) &&
		(len(p.Titles) > 1 || !saysNoChange.MatchString(p.Text))
}

func quote(c check.Check) string { return "`" + textutil.Line(c.String(), 80) + "`" }

// some lists the first few.
func some(items []string) string {
	const shown = 4
	text := textutil.Line(strings.Join(items[:min(len(items), shown)], ", "), 300)
	if len(items) > shown {
		text += fmt.Sprintf(" and %d more", len(items)-shown)
	}
	return text
}

// toRead says where the changes are.
func (p *prover) toRead(changes []Change) string {
	if len(changes) == 0 {
		return ""
	}
	places := make([]string, len(changes))
	for i, c := range changes {
		places[i] = c.place(p.whole(c.Path).After)
	}
	return "; read " + some(places)
}

// whole returns a file's change, with both its code and its tests, or nothing if it has not changed.
func (p *prover) whole(path string) Change {
	i, changed := slices.BinarySearchFunc(p.Changes, path, func(c Change, path string) int { return strings.Compare(c.Path, path) })
	if !changed {
		return Change{}
	}
	return p.Changes[i]
}
