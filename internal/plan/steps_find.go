package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file finds, among all that a document numbers, the steps of its work.

const stepWords = `step|paso|passo|étape|etape|schritt|stap|krok|steg|trin|trinn|askel|adım|langkah|bước|шаг|крок|βήμα|` +
	`步骤|步驟|ステップ|手順|단계|스텝|خطوة|الخطوة|שלב|צעד|चरण`

var (
	stepHeading   = numberedHeading(stepWords, `\d+(?:[.-]\d+)*[a-z]?|(?-i:[A-Z]\d+(?:\.\d+)*)`)
	numberHeading = regexp.MustCompile(`^[^\pL\pN]{0,8}(\d{1,4}(?:\.\d+)+[a-z]?|\d{1,4}[a-z]?(?:[.):：]| [-—–]))(?:\D|$)`)
	// noStep is a part of the document that is numbered along with the work.
	noStep = regexp.MustCompile(`(?i)^(?:context|background|overview|summary|introduction|(?:non-)?goals?|objectives?|` +
		`motivation|scope|problem(?: statement)?|current state|architecture|requirements|findings|` +
		`(?:key |design )*decisions|assumptions|risks(?: (?:and|&) mitigations)?|open questions|out of scope|` +
		`future work)$`)
	filesHeading = regexp.MustCompile(`(?i)^(?:\d+\W+)?files? (?:to (?:modify|create|change|update|edit)|changed)\b`)
	// reasonsLead is a sentence that leads to a list of something else than work.
	reasonsLead = regexp.MustCompile(`(?i)\b(?:reasons|problems|findings|decisions|constraints|principles|options|` +
		`assumptions|currently|today|because|flow|lifecycle|considered|alternatives|approaches|candidates|choices|` +
		`ways)\b[^.]*:$`)
	// asideLead is one that leads to how to check or undo the work, or to what it leaves out.
	asideLead = regexp.MustCompile(`(?i)^(?:to (?:verify|test|roll back|revert|undo)|we (?:will|are) not)\b[^.]*:$`)
)

// stepList is the steps of a document.
type stepList struct {
	steps []taskSection
	// named says that their headings call them steps.
	named bool
	// topic is what names the steps as the work, where they are not named.
	topic topic
	// doubtful says that the work seems to lie elsewhere.
	doubtful bool
	// passed are the first lines of other numbered parts that might have been the work.
	passed []int
}

// candidate is a numbered heading or item, and where it lies.
type candidate struct {
	taskSection
	scope scope
}

func (d *document) findSteps() stepList {
	if d.steps == nil {
		list := d.searchSteps()
		d.steps = &list
	}
	return *d.steps
}

func (d *document) searchSteps() stepList {
	named, explaining := d.cutExplaining(d.namedSteps())
	numbered := plainest(d.numberedSections())
	if title := d.planTitle(); len(numbered.steps) == 0 && title >= 0 {
		numbered = stepList{steps: d.chaptersUnder(title), topic: stepsWork}
	}
	// Steps within a few of the numbered sections are only their parts.
	held, holders := within(named, numbered.steps)
	list := stepList{named: len(named) > 0 && (held < len(named) || holders == len(numbered.steps))}
	if list.named {
		list.steps = d.withSequels(named)
		if inside, _ := within(numbered.steps, list.steps); holders == 0 && inside < len(numbered.steps) {
			n := slices.IndexFunc(numbered.steps, func(s taskSection) bool { return sectionAt(list.steps, s.line) < 0 })
			list.passed = []int{numbered.steps[n].line}
		}
	} else {
		list = d.unnamedSteps(numbered)
		list.steps = d.withSequels(list.steps)
		list.doubtful = len(list.steps) > 0 && d.workIsElsewhere(list)
	}
	switch {
	case len(explaining) == 0:
	case len(list.steps) == 0:
		return stepList{steps: explaining, named: true, doubtful: true}
	default:
		list.passed = append(list.passed, explaining[0].line)
	}
	return list
}

// unnamedSteps picks among the kinds of steps that have no "Step N" heading. Numbered headings come first.
func (d *document) unnamedSteps(headings stepList) stepList {
	if len(headings.steps) > 0 && headings.topic != solutionWork {
		return headings
	}
	bold := d.boldList()
	list := plainest(slices.DeleteFunc(d.numberedItems(), func(c candidate) bool { return sectionAt(bold.steps, c.line) >= 0 }))
	for _, other := range []stepList{bold, headings} {
		if len(other.steps) > 0 && other.topic >= list.topic {
			list = other
		}
	}
	if len(list.steps) > 0 && list.topic != solutionWork {
		return list
	}
	// A Solution often only sums up the work that files or boxes then spell out.
	if files := d.numberedFiles(); len(files.steps) > 0 {
		return files
	}
	if chapters := d.orderingChapters(); len(chapters) > 0 {
		return stepList{steps: chapters, topic: stepsWork}
	}
	if d.hasWorkBoxOutside(list.steps) {
		return stepList{}
	}
	return list
}

// workIsElsewhere says that what is numbered only leads up to the work, which the document tells without numbers.
func (d *document) workIsElsewhere(list stepList) bool {
	// Next steps, a Solution, or a list right under the title, are the work only of a document that tells of no other.
	if list.topic <= solutionWork && d.workOutside(firstLines(list.steps)).farMore() {
		return true
	}
	inside, plainer := 0, 0
	for i, l := range d.lines {
		switch {
		case l.kind != proseLine && l.kind != itemLine:
		case sectionAt(list.steps, i) >= 0:
			inside += l.end - l.content
		case d.scopeOf(i).topic > max(list.topic, approachWork):
			plainer += l.end - l.content
		}
	}
	return plainer > inside
}

// numberedFiles lists the numbered headings of a plan that tells its work file by file.
func (d *document) numberedFiles() stepList {
	return stepList{topic: retoldWork, steps: d.headingSteps(numberHeading, func(i int) bool {
		h := d.lines[i].heading
		return h >= 0 && !d.scopeOf(i).topic.besideWork() && filesHeading.MatchString(d.words(h))
	})}
}

func firstLines(sections []taskSection) []int {
	lines := make([]int, len(sections))
	for n, s := range sections {
		lines[n] = s.line
	}
	return lines
}

// sectionAt is the place of the section that holds line i, or -1.
func sectionAt(sections []taskSection, i int) int {
	n, _ := slices.BinarySearchFunc(sections, i, func(s taskSection, i int) int { return cmp.Compare(s.end-1, i) })
	if n == len(sections) || i < sections[n].line {
		return -1
	}
	return n
}

// within counts the inner sections that lie in an outer one, and the outer ones that hold any.
func within(inner, outer []taskSection) (held, holders int) {
	last := -1
	for _, s := range inner {
		if n := sectionAt(outer, s.line); n >= 0 {
			held++
			if n != last {
				holders, last = holders+1, n
			}
		}
	}
	return held, holders
}

// headingSteps lists the outermost headings that pattern matches and that lie where accept allows.
func (d *document) headingSteps(pattern *regexp.Regexp, accept func(i int) bool) []taskSection {
	var found []taskSection
	end := 0
	for _, i := range d.headings {
		if i < end || d.isTitle(i) {
			continue
		}
		if s, ok := d.sectionOn(i, pattern); ok && accept(i) {
			s.number = bareNumber(s.number)
			found, end = append(found, s), s.end
		}
	}
	return found
}

// namedSteps lists the "Step N" headings, but for one such as "Step 2 results", which only mentions another.
func (d *document) namedSteps() []taskSection {
	steps := d.headingSteps(stepHeading, func(i int) bool { return !d.scopeOf(i).topic.besideWork() })
	told := map[string]bool{}
	for _, s := range steps {
		told[s.number] = told[s.number] || s.punctuated
	}
	return slices.DeleteFunc(steps, func(s taskSection) bool { return !s.punctuated && told[s.number] })
}

func (d *document) numberedSections() []candidate {
	var found []candidate
	for _, s := range d.headingSteps(numberHeading, func(i int) bool { return d.scopeOf(i).topic.namesWork() }) {
		// After a real step, "2. Architecture" is one too. "3. Risks" and "4. Summary" never are.
		n := len(found) - 1
		if !noStep.MatchString(s.title) || n >= 0 && countsOn(found[n].number, s.number) &&
			d.lines[found[n].line].heading == d.lines[s.line].heading &&
			topicOf(s.title) != asideTopic && !strings.EqualFold(s.title, "summary") {
			found = append(found, candidate{s, d.scopeOf(s.line)})
		}
	}
	return found
}

// planTitle is the document's title if that names the work, as "Plan: Sessions" does; or -1.
func (d *document) planTitle() int {
	if len(d.headings) > 0 && d.isTitle(d.headings[0]) && topicOf(d.labelOf(d.headings[0])).namesWork() {
		return d.headings[0]
	}
	return -1
}

// chaptersUnder lists the numbered headings right under the title, unless they number the parts of the
// document, such as "1. Context".
func (d *document) chaptersUnder(title int) []taskSection {
	chapters := d.headingSteps(numberHeading, func(i int) bool { return d.lines[i].heading == title })
	if n := len(chapters) - 1; n > 0 && d.scopes()[chapters[n].line].topic == closingTopic && !namesTests(chapters[n].title) {
		chapters = chapters[:n]
	}
	for _, s := range chapters {
		t := d.scopes()[s.line].topic
		if noStep.MatchString(s.title) || t == asideTopic && !setAside(s.title) || t == solutionWork ||
			t > changesWork && len(strings.Fields(s.title)) <= 2 {
			return nil
		}
	}
	return chapters
}

// namesTests says that a heading may ask for tests to be written, where others of its kind only say how to check.
func namesTests(title string) bool {
	return strings.EqualFold(title, "tests") || strings.EqualFold(title, "testing")
}

// plainest takes the candidates under the headings that name the work most plainly, and those that count on from
// them: a plan often sums its steps up under Approach before it gives them.
func plainest(found []candidate) stepList {
	best := unknownTopic
	for _, c := range found {
		best = max(best, c.scope.topic)
	}
	// A run is counted through from its first number.
	list := stepList{topic: best}
	for len(found) > 0 {
		n, top := 1, found[0].scope.topic
		for ; n < len(found) && (found[n].scope == found[n-1].scope || countsOn(found[n-1].number, found[n].number)); n++ {
			top = max(top, found[n].scope.topic)
		}
		if top < best {
			list.passed = append(list.passed, found[0].line)
		} else {
			for _, c := range found[:n] {
				list.steps = append(list.steps, c.taskSection)
			}
		}
		found = found[n:]
	}
	return list
}

// itemNumber is the number of the top-level item on line i, if it has one.
func (d *document) itemNumber(i int) string {
	if l := d.lines[i]; l.kind != itemLine || l.parent >= 0 || d.words(i) == "" {
		return ""
	}
	s := trimGap(d.shown(i))
	return s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]
}

// numberedItems lists the items of the numbered lists that lie right under a heading or label that names the work.
func (d *document) numberedItems() []candidate {
	var found []candidate
	var section, here scope
	title := d.planTitle()
	open := false // whether the latest item's list may go on
	for i, l := range d.lines {
		number := d.itemNumber(i)
		switch {
		case l.kind == headingLine:
			section, open = d.scopes()[i], false
			if i == title {
				section = scope{laterWork, i}
			} else if section.heading != i && !section.topic.besideWork() {
				section = scope{}
			}
			here = section
		case l.kind == proseLine && l.parent < 0 && !section.topic.besideWork():
			if s, ok := d.leadScope(i, section); ok {
				here, open = s, false
			}
		case number != "" && here.topic.namesWork():
			if n := len(found) - 1; open && countsOn(found[n].number, number) {
				found[n].end = i
			}
			s := taskSection{line: i, end: d.itemEnd(i), number: number, title: d.itemTitle(i)}
			found, open = append(found, candidate{s, here}), true
		}
	}
	d.renumber(found)
	return found
}

// leadScope is the scope that line i starts, if it is a label such as "**Steps**" or "Constraints:".
func (d *document) leadScope(i int, section scope) (scope, bool) {
	label, words := textutil.Cut(d.labelOf(i), 100), d.words(i)
	switch t := topicOf(label); {
	case stepHeading.MatchString(textutil.Cut(words, 40)), numberHeading.MatchString(label),
		d.leadsToReasons(i):
		return scope{}, true
	case t.namesWork() && section.topic > laterWork:
		return section, true
	case t.namesWork() && len(d.headings) > 1 && d.lines[i].heading >= 0 && !d.isTitle(d.lines[i].heading):
		return section, true // the changes of one section are not those of the plan
	case t != unknownTopic:
		return scope{t, i}, true
	}
	return section, label != "" || strings.HasSuffix(words, ":")
}

// itemEnd is the first line after item i and the bullets and code that follow it without being indented.
func (d *document) itemEnd(i int) int {
	end := d.lines[i].last
	for end < len(d.lines) {
		switch l := d.lines[end]; {
		case l.kind == blankLine:
			end++
		case l.kind == fenceLine && l.last > end, l.kind == itemLine && l.box == 0 && d.itemNumber(end) == "":
			end = l.last
		default:
			return end
		}
	}
	return end
}

// itemTitle is the first line of item i, and the rest of a sentence that wraps.
func (d *document) itemTitle(i int) string {
	first, _ := cutDoneMark(d.words(i))
	parts := []string{first}
	for j, end := i+1, d.wrapEnd(i); j < end; j++ {
		last := parts[len(parts)-1]
		if lead, _ := d.leadOf(j); lead != workPart || dependsLead.MatchString(d.words(j)) ||
			strings.TrimRight(last, ".:*") != last {
			break
		}
		parts = append(parts, d.words(j))
	}
	return strings.TrimSuffix(plainTitle(strings.Join(parts, " ")), ":")
}

// renumber counts through the items under a heading where numbers repeat, as Markdown does with "1." on each.
func (d *document) renumber(items []candidate) {
	for len(items) > 0 {
		n, seen := 0, map[string]bool{}
		for ; n < len(items) && d.lines[items[n].line].heading == d.lines[items[0].line].heading; n++ {
			seen[items[n].number] = true
		}
		for at := 0; at < n && len(seen) < n; at++ {
			items[at].number = strconv.Itoa(at + 1)
		}
		items = items[n:]
	}
}
