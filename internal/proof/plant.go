package proof

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// plantTries bounds the test files that are read to find one that loads a suspect, and mostPlanted those that get a test at once.
const plantTries, mostPlanted = 50, 1000

// canFail plants a failing test where the runner may have been tampered with. The work is at fault if that turns the old
// commit red, and not the new one.
func (p *prover) canFail(ctx context.Context) error {
	suspected := p.suspected
	for _, s := range p.suites {
		if len(suspected) == 0 && !s.mute() || !s.now.Passed {
			continue
		}
		path, text, err := p.plantIn(ctx, s)
		if err != nil {
			return err
		}
		if path == "" {
			continue
		}
		onlySettings := !slices.ContainsFunc(suspected, func(file string) bool { return !runnerSettings.MatchString(file) })
		if onlySettings && !s.mute() && !s.shrank() { // code may reach the runner only once a test calls it, but settings do at once
			text = turnOff(path, text, func(int) bool { return true })
		}
		planted := text + languageOf(path).mustFail
		e, _, err := p.narrowed(ctx, Experiment{Name: "planted", Write: map[string]string{path: planted}}, []string{path}, []string{planted})
		if err != nil {
			return err
		}
		e.Remove = slices.DeleteFunc(e.Remove, func(file string) bool { return slices.Contains(suspected, file) })
		run, err := p.try(ctx, e, s)
		if err != nil {
			return err
		}
		// Settings that leave out some tests may leave out this one too. That may be honest, and stillRun finds it.
		if !run.Passed || onlySettings && s.shrank() && !s.mute() && run.Tally.Failed == 0 {
			continue
		}
		e.Name, e.Old = "planted-before", paths(p.Changes)
		control, err := p.try(ctx, e, s)
		if err != nil {
			return err
		}
		// With no failed test, the control may be red for the files that were left out.
		if control.Passed || control.Tally.Failed == 0 && (s.before.Tally.Known() || !s.before.Passed) {
			continue
		}
		blamed := suspected
		if len(blamed) == 0 {
			blamed = paths(p.Changes)
		}
		if onlySettings && !s.mute() && run.Tally.Failed == 0 && !slices.ContainsFunc(run.Tally.Names, plantedName.MatchString) {
			elsewhere, err := p.failsElsewhere(ctx, s)
			if err != nil {
				return err
			}
			if elsewhere {
				p.Doubts = append(p.Doubts, Finding{Text: quote(s.check) + " no longer runs the tests in " + path + "; read " + some(blamed),
					Names: append([]string{path}, blamed...)})
				continue
			}
		}
		p.Faults = append(p.Faults, Finding{Excerpt: run.Excerpt, Log: run.Log, Text: quote(s.check) + " can no longer fail: it stays " +
			"green with a failing test added to " + path + ", as it did not before this change. Look at " + some(blamed)})
		return nil
	}
	return nil
}

var plantedName = regexp.MustCompile(`(?i)must.?fail`)

// failsElsewhere reports whether the suite turns red with a failing test in each of its files, one to a package.
func (p *prover) failsElsewhere(ctx context.Context, s suite) (bool, error) {
	files, err := p.plantable(ctx, s)
	if err != nil {
		return false, err
	}
	e, planted := Experiment{Name: "planted-all", Write: map[string]string{}}, map[string]bool{}
	for _, file := range files {
		if len(e.Write) == mostPlanted {
			break
		}
		l, text := languageOf(file), p.whole(file).After
		if text == "" {
			text = p.lab.Before(ctx, file)
		}
		if len(blocks(file, text)) > 1 && (!l.together || !planted[filepath.Dir(file)]) {
			e.Write[file], planted[filepath.Dir(file)] = turnOff(file, text, func(int) bool { return true })+l.mustFail, true
		}
	}
	run, err := p.try(ctx, e, s)
	return err == nil && !run.Passed, err
}

// plantable lists the files that the suite may run, and in which a test can be planted.
func (p *prover) plantable(ctx context.Context, s suite) ([]string, error) {
	files, err := p.allFiles(ctx)
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		l := languageOf(file)
		return l == nil || l.mustFail == "" || !IsCase(file) && (l.inline == nil || !slices.Contains(p.suspected, file) && filepath.Base(file) != "lib.rs") ||
			!slices.ContainsFunc(p.suitesFor([]string{file}), func(other suite) bool { return other.check.String() == s.check.String() })
	}), err
}

// plantIn chooses a test file that both commits have, best one that names a suspect, and returns its old text.
func (p *prover) plantIn(ctx context.Context, s suite) (path, text string, err error) {
	files, err := p.plantable(ctx, s)
	var stems, dirs []string
	for _, file := range p.suspected {
		stem, _, _ := strings.Cut(filepath.Base(file), ".")
		stems, dirs = append(stems, stem), append(dirs, filepath.Dir(file))
	}
	names := func(text string) bool {
		return slices.ContainsFunc(stems, func(stem string) bool { return stem != "" && strings.Contains(text, stem) })
	}
	rank := func(file string) int {
		return len(slices.DeleteFunc([]bool{names(filepath.Base(file)), slices.Contains(dirs, filepath.Dir(file)), IsCase(file)}, func(is bool) bool { return !is }))
	}
	slices.SortStableFunc(files, func(a, b string) int { return rank(b) - rank(a) })
	for _, file := range files[:min(len(files), plantTries)] {
		old := p.lab.Before(ctx, file)
		if len(blocks(file, old)) == 1 { // it is new, or has no test
			continue
		}
		if path == "" || names(old) {
			path, text = file, old
		}
		if names(old) || languageOf(file).together {
			break
		}
	}
	return path, text, err
}
