package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// This file asks whether the tests that passed before still run and pass.

// oldTests runs the tests as they were on the new code.
func (p *prover) oldTests(ctx context.Context) error {
	edited := p.edited
	if len(edited) == 0 {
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
		// Tests that follow a rename cannot find the old names, and that must be all that is wrong with them.
		renamed := func(run Run) bool {
			return !run.Passed && p.onlyFollows(edited) && len(p.dropped(s)) == 0 && missingName.MatchString(run.Excerpt)
		}
		run := s.before
		if len(p.code) > 0 {
			run, err = p.try(ctx, few, s)
		}
		if err == nil && !run.Passed && !renamed(run) {
			run, err = p.tryInFull(ctx, whole, s)
		}
		if err == nil && renamed(run) {
			continue
		}
		if err == nil && len(settings.Old) > len(whole.Old) && (run.Passed && p.mayHaveDropped(s) || !run.Passed && moved) {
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

func (p *prover) dropped(s suite) []string {
	if s.varies {
		return nil
	}
	return p.renames.dropped(s.before.Tally, s.now.Tally)
}

// mayHaveDropped reports whether a test's name is missing or, where the runner gives none, new tests could hide the loss.
func (p *prover) mayHaveDropped(s suite) bool {
	unnamed := !s.varies && len(s.now.Tally.Names) < s.now.Tally.Passed
	return len(p.dropped(s)) > 0 || unnamed && slices.ContainsFunc(p.tests, func(c Change) bool {
		return IsCase(c.Path) && len(blocks(c.Path, c.After)) > len(blocks(c.Path, c.Before))
	})
}

// onlyFollows reports whether these test files are all old ones, which follow a rename in the code.
func (p *prover) onlyFollows(tests []Change) bool {
	return p.renames.follows && !slices.ContainsFunc(tests, func(c Change) bool { return c.Added && !p.renames.moved[c.Path] })
}

func (p *prover) withOldSettings(e Experiment) Experiment {
	e.Name, e.Old = e.Name+"-settings", slices.Clone(e.Old)
	for _, path := range p.suspected {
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
	edited, tests := p.edited, p.mixture("old-tests", true)
	old := p.withOldSettings(tests)
	// Only a setting or a new file that patches can do that.
	if len(p.Doubts) > 0 || slices.ContainsFunc(edited, func(c Change) bool { return !c.Added }) || len(edited) == 0 && len(old.Old) == len(tests.Old) {
		return nil
	}
	for _, s := range p.suites {
		if !p.mayHaveDropped(s) {
			continue
		}
		if s.before, err = p.lab.Baseline(ctx, s.check, paths(p.Changes)); err != nil { // the earlier result may be another commit's
			return err
		}
		if !p.mayHaveDropped(s) {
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
		passes := map[string]bool{}
		for _, test := range run.Tally.Names {
			passes[test] = true
		}
		if gone := slices.DeleteFunc(p.dropped(s), func(test string) bool { return !passes[test] }); len(gone) > 0 {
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
