package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file finds the sections that ask for work although they hold no step.

var (
	// workVerb starts a line that asks for a change.
	workVerb = regexp.MustCompile(`(?i)^\PL{0,8}(?:add|adjust|build|bump|change|configure|convert|cover|create|define|delete|` +
		`disable|document|drop|edit|enable|expose|extend|extract|fix|generate|guard|handle|hook|implement|install|integrate|` +
		`introduce|make|migrate|modify|move|port|refactor|register|remove|rename|render|replace|rewrite|set up|show|split|` +
		`store|support|switch|update|upgrade|use|validate|wire|wrap|write)\**(?: |$)`)
	// testsOrDocs tells "Add a test" from the "Add an item to the cart" of a test script.
	testsOrDocs = regexp.MustCompile(`(?i)test(?:s|\b)|\bspecs?\b|\bcases?\b|coverage|\bdocs\b|readme|changelog`)
	testFile    = regexp.MustCompile(`[._](?:test|spec)\.\w+$|(?:^|/)test_\w+\.\w+$`)
)

// asksForWork reads line i, which lies outside the steps. name is that of its scope.
func (d *document) asksForWork(i int, name string) bool {
	l, scope := d.lines[i], d.scopeOf(i)
	if l.box > 0 || l.heading < 0 || d.isTitle(l.heading) || l.kind != proseLine && l.kind != itemLine && l.kind != headingLine {
		return false
	}
	words := textutil.Cut(d.words(i), 300)
	switch scope.topic {
	case unknownTopic:
		// Further down, such a line more often explains.
		return d.neighbour(i, -1) == l.heading && workVerb.MatchString(words)
	case changesWork, implementationWork, stepsWork:
		return l.parent < 0 && workVerb.MatchString(words)
	case closingTopic:
		part := partNamed(name)
		// "Steps to validate the email" may be work after all.
		unsure := part == workPart && strings.HasPrefix(plainLabel(name), "step")
		return part != manualPart && (workVerb.MatchString(words) && (unsure || testsOrDocs.MatchString(words)) ||
			namesTests(name) && !strings.HasPrefix(strings.ToLower(words), "run") &&
				slices.ContainsFunc(filesIn(words), testFile.MatchString))
	}
	return false
}

// workBeside lists the headings of the sections that ask for work, but for those that a line in told lies in or heads.
func (d *document) workBeside(steps []taskSection, told []int) []int {
	known := map[int]bool{}
	for _, i := range told {
		known[i], known[d.lines[i].heading] = true, true
	}
	// What stands above a step leads up to it.
	for _, s := range steps {
		for h := d.lines[s.line].heading; h >= 0; h = d.lines[h].heading {
			known[h] = true
		}
	}
	var found []int
	covered := 0 // the line after the latest section that was found
	names := make(map[int]string, len(d.headings))
	for i, l := range d.lines {
		if l.kind == headingLine {
			names[i] = d.labelOf(i)
		}
		if i >= covered && len(found) < maxListed && !known[l.heading] && sectionAt(steps, i) < 0 &&
			d.asksForWork(i, names[d.scopeOf(i).heading]) {
			found, covered = append(found, l.heading), d.lines[l.heading].last
		}
	}
	return found
}
