package proof

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// plantTries bounds the test files that are read to find one that loads a suspect.
const plantTries = 50

// canFail plants a failing test where the runner may have been tampered with. The work is at fault if that turns the old
// commit red, and not the new one.
func (p *prover) canFail(ctx context.Context) error {
	suspected := suspects(p.Changes)
	for _, s := range p.suites {
		if len(suspected) == 0 && !s.mute() || !s.now.Passed {
			continue
		}
		path, text, err := p.plantIn(ctx, s, suspected)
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
		if !control.Passed && (control.Tally.Failed > 0 || !s.before.Tally.Known() && s.before.Passed) {
			blamed := suspected
			if len(blamed) == 0 {
				blamed = paths(p.Changes)
			}
			p.Faults = append(p.Faults, Finding{Excerpt: run.Excerpt, Log: run.Log, Text: quote(s.check) + " can no longer fail: it stays " +
				"green with a failing test added to " + path + ", as it did not before this change. Look at " + some(blamed)})
			return nil
		}
	}
	return nil
}

// plantIn chooses a test file that both commits have, best one that names a suspect, and returns its old text.
func (p *prover) plantIn(ctx context.Context, s suite, suspected []string) (path, text string, err error) {
	files, err := p.allFiles(ctx)
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		l := languageOf(file)
		return l == nil || l.mustFail == "" || !IsCase(file) && (l.inline == nil || !slices.Contains(suspected, file) && filepath.Base(file) != "lib.rs") ||
			!slices.ContainsFunc(p.suitesFor([]string{file}), func(other suite) bool { return other.check.String() == s.check.String() })
	})
	var stems, dirs []string
	for _, file := range suspected {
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
