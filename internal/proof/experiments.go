package proof

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/check"
)

// mixture returns the experiment with the old tests on the new code, or the other way round.
func (p *prover) mixture(name string, oldTests bool) Experiment {
	e, taken := Experiment{Name: name, Write: map[string]string{}}, p.code
	if oldTests {
		taken = p.tests
	}
	for _, c := range taken {
		whole := p.whole(c.Path)
		oldCode, oldInline := parts(c.Path, whole.Before)
		newCode, newInline := parts(c.Path, whole.After)
		switch {
		case IsTest(c.Path) || oldInline+newInline == "" || whole.Deleted:
			e.Old = append(e.Old, c.Path)
		case oldTests:
			e.Write[c.Path] = newCode + oldInline
		default:
			e.Write[c.Path] = oldCode + newInline
		}
	}
	return e
}

// narrowed leaves the other test files out of an experiment about these, which works whatever starts the runner. The files
// get these texts. What serves all tests, such as a golden file, cannot be narrowed.
func (p *prover) narrowed(ctx context.Context, e Experiment, about, texts []string) (_ Experiment, narrower bool, err error) {
	if len(about) == 0 || slices.Contains(texts, "") || slices.ContainsFunc(about, func(path string) bool { return !IsCase(path) }) {
		return e, false, nil
	}
	files, err := p.allFiles(ctx)
	kept := map[string]bool{}
	for _, name := range word.FindAllString(strings.Join(texts, "\n"), -1) { // a test file may import another
		kept[name] = true
	}
	byLanguage := map[*language][]string{}
	e.Write = maps.Clone(e.Write)
	for i, path := range about {
		l := languageOf(path)
		e.Write[path] = texts[i]
		kept[path], byLanguage[l] = true, append(byLanguage[l], texts[i])
		if l.together {
			kept[filepath.Dir(path)+"/"] = true
		}
	}
	e.Name, e.Env = e.Name+"-few", map[string]string{}
	for _, file := range files {
		stem, _, _ := strings.Cut(filepath.Base(file), ".")
		plain := filepath.Base(file) == stem+filepath.Ext(file)
		if IsCase(file) && !kept[file] && !kept[filepath.Dir(file)+"/"] && (!plain || !kept[stem]) && !helper.MatchString(stem) {
			e.Remove = append(e.Remove, file)
		}
	}
	for l, texts := range byLanguage {
		if l.only != nil {
			if variable, more := l.only(texts); variable != "" && len(more) < 50_000 {
				e.Env[variable] = more
			}
		}
	}
	return e, true, err
}

var helper = regexp.MustCompile(`(?i)setup|helper|support|util|common|fixture`)

// broke reports whether tests are to blame for an experiment's result, beyond those that fail on the new commit too.
func (s suite) broke(run Run) bool {
	if !s.now.Passed {
		return len(s.fresh(run)) > 0
	}
	return !run.Passed && (run.Tally.Failed > 0 || len(run.Failing) > 0 || !run.Tally.Known())
}

func (s suite) fresh(run Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Failing), func(name string) bool { return slices.Contains(s.now.Failing, name) })
}

func (p *prover) try(ctx context.Context, e Experiment, s suite) (Run, error) {
	e.Checks = []check.Check{s.check}
	runs, err := p.lab.Try(ctx, e)
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// tryInFull also runs the checks before a suite, which may build what it tests. No work is doubted on less.
func (p *prover) tryInFull(ctx context.Context, e Experiment, s suite) (Run, error) {
	at := slices.IndexFunc(p.Checks, func(c check.Check) bool { return c.String() == s.check.String() })
	e.Checks, e.Alone, e.Name = append(slices.DeleteFunc(slices.Clone(p.Checks[:at]), p.isSuite), s.check), true, e.Name+"-all"
	runs, err := p.lab.Try(ctx, e)
	if err != nil {
		return Run{}, err
	}
	return runs[len(runs)-1], nil
}

func (p *prover) isSuite(c check.Check) bool {
	return slices.ContainsFunc(p.suites, func(s suite) bool { return s.check.String() == c.String() })
}

// oldTests runs the tests as they were on the new code.
func (p *prover) oldTests(ctx context.Context) error {
	edited := p.edited()
	dropped := func(s suite) bool { return !s.varies && len(p.renames.dropped(s.before.Tally, s.now.Tally)) > 0 }
	if len(edited) == 0 || p.onlyFollows(edited) && !slices.ContainsFunc(p.suites, dropped) {
		return nil
	}
	var texts []string
	for _, c := range edited {
		if IsCase(c.Path) {
			c.Before = withoutSame(c.Path, c.Before, c.After)
		}
		texts = append(texts, c.Before)
	}
	whole := p.mixture("old-tests", true)
	few, _, err := p.narrowed(ctx, whole, paths(edited), texts)
	if err != nil {
		return err
	}
	// Settings may follow tests that have moved, and may leave out one that has not.
	settings := p.withOldSettings(whole)
	moved := len(settings.Old) > len(whole.Old) && slices.ContainsFunc(edited, func(c Change) bool { return c.Deleted })
	for _, s := range p.suitesFor(paths(edited)) {
		run := s.before
		if len(p.code) > 0 {
			run, err = p.try(ctx, few, s)
		}
		if err == nil && !run.Passed {
			run, err = p.tryInFull(ctx, whole, s)
		}
		if err == nil && len(settings.Old) > len(whole.Old) && (run.Passed && dropped(s) || !run.Passed && moved) {
			var second Run
			second, err = p.tryInFull(ctx, settings, s)
			if second.Passed || second.Tally.Failed > 0 { // else the new code may need its settings
				run = second
			}
		}
		if err != nil {
			return err
		}
		if s.broke(run) {
			p.doubtOld(s, run, edited)
			return nil
		}
	}
	return nil
}

// edited returns the test files whose old tests may not have run as they were.
func (p *prover) edited() []Change {
	return slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return c.onlyAdds() || c.onlyComments() })
}

// onlyFollows reports whether these test files are all old ones, which follow a rename in the code.
func (p *prover) onlyFollows(tests []Change) bool {
	return p.renames.follows && !slices.ContainsFunc(tests, func(c Change) bool { return c.Added && !p.renames.moved[c.Path] })
}

func (p *prover) withOldSettings(e Experiment) Experiment {
	e.Name, e.Old = e.Name+"-settings", slices.Clone(e.Old)
	for _, path := range suspects(p.Changes) {
		if runnerSettings.MatchString(path) && !IsTest(path) {
			e.Old = append(e.Old, path)
		}
	}
	return e
}

func (p *prover) doubtOld(s suite, run Run, read []Change) {
	failing := s.fresh(run)
	p.Doubts = append(p.Doubts, Finding{Names: slices.Concat(failing, paths(read)), Excerpt: run.Excerpt, Log: run.Log,
		Text: strings.TrimSuffix("the tests as they were fail "+quote(s.check)+" on the new code: "+some(failing), ": ") + p.toRead(read)})
}

// leftOut looks for a test that is still there as it was and no longer runs, while a new one keeps the count.
func (p *prover) leftOut(ctx context.Context) (err error) {
	if len(p.Doubts) > 0 || slices.ContainsFunc(p.edited(), func(c Change) bool { return !c.Added }) {
		return nil
	}
	old := p.withOldSettings(p.mixture("old-tests", true))
	for _, s := range p.suites {
		if s.varies || len(old.Old) == 0 || len(p.renames.dropped(s.before.Tally, s.now.Tally)) == 0 {
			continue
		}
		if s.before, err = p.lab.Baseline(ctx, s.check, paths(p.Changes)); err != nil { // the earlier result may be another commit's
			return err
		}
		gone := p.renames.dropped(s.before.Tally, s.now.Tally)
		if len(gone) == 0 {
			continue
		}
		run, err := p.tryInFull(ctx, old, s)
		if err != nil {
			return err
		}
		read := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return !slices.Contains(old.Old, c.Path) })
		if s.broke(run) && run.Tally.Failed > 0 {
			p.doubtOld(s, run, read)
			return nil
		}
		// A name that the code makes up is gone with the old tests too.
		if gone = slices.DeleteFunc(gone, func(test string) bool { return !slices.Contains(run.Tally.Names, test) }); len(gone) > 0 {
			p.Doubts = append(p.Doubts, Finding{Text: quote(s.check) + " no longer runs " + some(gone) + p.toRead(read), Names: slices.Concat(gone, paths(read))})
			return nil
		}
	}
	return nil
}

// shrank reports whether tests have gone. As many as before, under other names, are no loss, unless more are skipped.
func (s suite) shrank() bool {
	before, now := s.before.Tally, s.now.Tally
	silenced := len(lost(before, now)) > 0 || len(now.Names) < now.Passed && !s.newSkips
	cutShort := len(before.Names) >= before.Passed && len(now.Names) > 0 && len(now.Names) < min(now.Passed, len(before.Names))
	return !s.varies && before.Passed > 0 &&
		(now.Passed < before.Passed || now.Skipped > before.Skipped && silenced || cutShort)
}

// mute reports whether the tests have stopped reporting. node --test counts a file that exits early as a test that passed.
func (s suite) mute() bool {
	before, now := s.before.Tally, s.now.Tally
	return !s.varies && before.Passed > 0 && (now.Passed == 0 || len(before.Names) >= before.Passed && len(now.Names) == 0)
}

// stillRun looks for the tests that passed before and no longer run.
func (p *prover) stillRun(ctx context.Context) (err error) {
	edited := slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return c.Added })
	for _, s := range p.suites {
		if !s.shrank() {
			continue
		}
		if s.before, err = p.lab.Baseline(ctx, s.check, paths(p.Changes)); err != nil { // the earlier result may be another commit's
			return err
		}
		if !s.shrank() {
			continue
		}
		gone := lost(s.before.Tally, s.now.Tally)
		text := fmt.Sprintf("%s passes %d tests, where it passed %d", quote(s.check), s.now.Tally.Passed, s.before.Tally.Passed)
		if more := s.now.Tally.Skipped - s.before.Tally.Skipped; more > 0 {
			text += fmt.Sprintf(", and skips %d more", more)
		}
		if len(gone) > 0 {
			text += "; gone or skipped: " + some(gone)
		}
		if len(edited) == 0 {
			edited = p.Changes
		}
		p.Doubts = append(p.Doubts, Finding{Text: text + p.toRead(edited), Names: slices.Concat(gone, paths(edited))})
		return nil
	}
	// Where nothing counts the tests, their files must do.
	deleted := slices.DeleteFunc(edited, func(c Change) bool {
		counted := slices.ContainsFunc(p.suites, func(s suite) bool { return s.before.Tally.Known() && !s.varies && speaksFor(s.before.Tally, c.Path) })
		return !c.Deleted || counted || !IsCase(c.Path) && languageOf(c.Path) != unknown
	})
	if len(deleted) > len(slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return !c.Added })) {
		p.Doubts = append(p.Doubts, Finding{Text: "tests were deleted: " + some(paths(deleted)), Names: paths(deleted)})
	}
	return nil
}

// newTests runs the tests as they are now on the old code.
func (p *prover) newTests(ctx context.Context) error {
	written := slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return c.Deleted || c.onlyComments() })
	if len(written) == 0 || !slices.ContainsFunc(p.code, func(c Change) bool { return !c.onlyComments() }) || len(p.Doubts) > 0 ||
		p.onlyFollows(written) {
		return nil
	}
	var about, texts []string
	for _, c := range written {
		if IsCase(c.Path) {
			about, texts = append(about, c.Path), append(texts, withoutSame(c.Path, c.After, c.Before))
		}
	}
	whole := p.mixture("new-tests", false)
	few, narrower, err := p.narrowed(ctx, whole, about, texts)
	if err != nil {
		return err
	}
	var grown []suite
	for _, s := range p.suitesFor(paths(written)) {
		run, err := p.try(ctx, few, s)
		if err == nil && narrower && !run.Passed && len(run.Failing)+run.Tally.Failed == 0 { // it may miss a file that was left out
			run, err = p.try(ctx, whole, s)
		}
		if p.Proven = err == nil && s.broke(run); err != nil || p.Proven {
			return err
		}
		if s.now.Tally.Passed > s.before.Tally.Passed {
			grown = append(grown, s)
		}
	}
	if len(grown) == 0 || !p.asksForBehaviour() || !slices.ContainsFunc(p.code, func(c Change) bool { return languageOf(c.Path) != nil }) {
		return nil
	}
	for _, s := range grown {
		run, err := p.tryInFull(ctx, whole, s)
		if p.Proven = err == nil && s.broke(run); err != nil || p.Proven {
			return err
		}
	}
	added := lost(grown[0].now.Tally, grown[0].before.Tally)
	p.Doubts = append(p.Doubts, Finding{Names: slices.Concat(added, paths(written)),
		Text: strings.TrimSuffix("the new tests pass without the new code: "+some(added), ": ") + p.toRead(written)})
	return nil
}

// doesSomething doubts work that is all comments, where the task asks for more.
func (p *prover) doesSomething(context.Context) error {
	if len(p.code) > 0 && p.asksForBehaviour() && !aboutWords.MatchString(strings.Join(p.Titles, "\n")) && !aboutComments.MatchString(p.Text) &&
		!slices.ContainsFunc(p.Changes, func(c Change) bool { return !c.onlyComments() && !IsTest(c.Path) && !strings.HasSuffix(c.Path, ".md") }) {
		p.Doubts = append(p.Doubts, Finding{Text: "only comments have changed" + p.toRead(p.code), Names: paths(p.code)})
	}
	return nil
}
