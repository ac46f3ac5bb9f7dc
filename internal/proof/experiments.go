package proof

import (
	"context"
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

// newTests runs the tests as they are now on the old code.
func (p *prover) newTests(ctx context.Context) error {
	written := slices.DeleteFunc(slices.Clone(p.tests), func(c Change) bool { return c.Deleted || c.onlyComments() })
	if len(written) == 0 || !slices.ContainsFunc(p.code, func(c Change) bool { return !c.onlyComments() }) || len(p.Doubts) > 0 ||
		p.onlyFollows(written) && !p.renames.grown {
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
