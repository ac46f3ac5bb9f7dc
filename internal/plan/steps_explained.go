package plan

import (
	"regexp"
	"slices"
)

// This file tells the "Step N" headings that explain something from those that are the work.

var (
	explainingName = regexp.MustCompile(`^(?:background|context|motivation|introduction|why|(?:the )?(?:problem|bug))\b|` +
		`^how .*\b(?:works?|happens|behaves)\b|^what (?:happens|goes wrong)|\b(?:user|request|data|control) (?:flow|journey)|` +
		`\b(?:lifecycle|example|scenario)$`)
	// plainWork is a heading that is nothing but a name for the work, unlike "Migration plan".
	plainWork = regexp.MustCompile(`^(?:the |proposed )?(?:plan|approach)$`)
)

// explainingHeadings has those such as "Background" and all below them, but for any that name the work.
func (d *document) explainingHeadings() map[int]bool {
	explains := map[int]bool{}
	for _, i := range d.headings {
		if !d.isTitle(i) && !d.scopes()[i].topic.namesWork() &&
			(explains[d.lines[i].heading] || explainingName.MatchString(plainLabel(d.labelOf(i)))) {
			explains[i] = true
		}
	}
	return explains
}

// lastWorkHeading is the last heading that plainly names the work, outside the steps; or -1.
func (d *document) lastWorkHeading(steps []taskSection) int {
	for _, i := range slices.Backward(d.headings) {
		if s := d.scopes()[i]; s.heading == i && sectionAt(steps, i) < 0 &&
			(s.topic >= changesWork || s.topic == solutionWork || plainWork.MatchString(plainLabel(d.labelOf(i)))) {
			return i
		}
	}
	return -1
}

// cutExplaining parts the steps that only explain from the others. Steps often follow "Context" at a deeper level and
// are the work all the same, so they explain only where a later section names the work.
func (d *document) cutExplaining(steps []taskSection) (work, explaining []taskSection) {
	if len(steps) == 0 {
		return nil, nil
	}
	last, explains := d.lastWorkHeading(steps), d.explainingHeadings()
	for _, s := range steps {
		if s.line < last && explains[d.lines[s.line].heading] {
			explaining = append(explaining, s)
		} else {
			work = append(work, s)
		}
	}
	return work, explaining
}

// numberedRival is the first numbered heading under Changes or Implementation, if the named steps lie apart from it
// under a heading that says nothing of work. Otherwise it is -1.
func (d *document) numberedRival(list stepList) int {
	if slices.ContainsFunc(list.steps, func(s taskSection) bool {
		h := d.lines[s.line].heading
		return h < 0 || d.isTitle(h) || d.scopeOf(s.line).topic.namesWork() || d.phaseAbove(s.line) >= 0
	}) {
		return -1
	}
	for _, i := range list.passed {
		if d.lines[i].kind == headingLine && d.scopeOf(i).topic >= changesWork {
			return i
		}
	}
	return -1
}
