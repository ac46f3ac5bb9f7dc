package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	automatedWord = `autom[aá]t\pL*|автомат\pL*|自动|自動|자동`
	manualWord    = `manu[ae]l\pL*|ручн\pL*|手动|手動|人工|수동`
	verifyWord    = `v[eé]rifi\pL*|valida\pL*|checks?|tests?|testing|qa|criteria|success criteria|\pL*prüfung|` +
		`проверка|验证|驗證|検証|確認|검증`
)

var (
	automatedLabel = verificationLabel(automatedWord)
	manualLabel    = verificationLabel(manualWord)
	criteriaLabel  = regexp.MustCompile(`(?i)(success|acceptance|exit|completion) criteria|^verif(y|ication)$|` +
		`^definition of done|^done when`)
	closingLabel = regexp.MustCompile(`(?i)criteria|verif|valid|done|test|check|review|question|success|metric|rollout`)
	kindPrefix   = regexp.MustCompile(`(?i)^\**(automated|manual)( verification)?\**:`)
	redLabel     = regexp.MustCompile(`(?i)^(\w{1,4}[ .]?[\d.]*\W+)?red\b|\(red\b|\bred$|^tests? first`)
	greenLabel   = regexp.MustCompile(`(?i)^(\w{1,4}[ .]?[\d.]*\W+)?green\b|\(green\b|\bgreen$`)
)

// verificationLabel matches "Manual", "Manual Verification (later)" and "Vérification manuelle", not "Manual entry".
func verificationLabel(word string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:[\d.]+ )?(?:(?:` + word + `)(?:$| ?\(| ?(?:` + verifyWord + `))|(?:` +
		verifyWord +
		`)\W+(?:` + word + `)$)`)
}

func thoughtsFormat() format {
	return format{name: "thoughts", sniff: sniffThoughts, read: readThoughts, render: renderThoughts}
}

// parts says what each line of a section lies in.
func (d *document) parts(s taskSection) []verification {
	type scope struct {
		part verification
		end  int
	}
	parts := make([]verification, s.end-s.line)
	outer := []scope{{workPart, s.end}}
	// A label that is not a heading lasts until the next label or heading.
	labelled := workPart
	for i := s.line + 1; i < s.end; i++ {
		for outer[len(outer)-1].end <= i {
			outer = outer[:len(outer)-1]
		}
		l, part := d.lines[i], outer[len(outer)-1].part
		if label := d.labelOf(i); label != "" || l.kind == headingLine {
			named := workPart
			label = label[:min(len(label), 80)]
			switch {
			case automatedLabel.MatchString(label):
				named = automatedPart
			case manualLabel.MatchString(label):
				named = manualPart
			case criteriaLabel.MatchString(label):
				named = criteriaPart
			}
			if named != workPart && l.kind != proseLine {
				outer, part = append(outer, scope{named, l.last}), named
			}
			if l.kind == headingLine {
				labelled = workPart
			} else if l.kind == proseLine && (named != workPart || strings.HasPrefix(d.words(i), "**")) {
				labelled = named
			}
		}
		parts[i-s.line] = max(part, labelled)
	}
	return parts
}

func sniffThoughts(in input) int {
	d := in.markdown()
	sections := d.sections(phaseHeading)
	if len(sections) == 0 {
		return 0
	}
	work := false
	automated, inside := false, make([]bool, len(d.lines))
	for _, s := range sections {
		for n, part := range d.parts(s) {
			i := s.line + n
			inside[i] = true
			if part == workPart && d.lines[i].box > 0 && !d.isReceipt(i) {
				work = true
			}
			if part == workPart || automated {
				continue
			}
			// "Automated tests" is also a heading of ordinary checklists.
			label := strings.ToLower(d.labelOf(i))
			automated = kindPrefix.MatchString(d.words(i)) && part != manualPart ||
				(automatedLabel.MatchString(label) && !strings.Contains(label, "test"))
		}
	}
	switch {
	case automated:
		return verifiedPhases
	case len(d.sections(taskHeading)) > 0:
		return 0
	case work && slices.ContainsFunc(sections, d.isTestFirst):
		// Run box by box, its failing tests would be commits of their own.
		return likely
	case work:
		return 0
	}
	for _, i := range d.boxes {
		if h := d.lines[i].heading; !inside[i] && (h < 0 || !closingLabel.MatchString(textutil.Cut(d.words(h), 80))) {
			return unlikely
		}
	}
	return likely
}

// phaseEntries reads a phase, whose verification parts are known.
func (d *document) phaseEntries(s taskSection) []taskStep {
	parts := d.parts(s)
	entries := d.entriesOn(lineRange(s.line, s.end), parts)
	for n, e := range entries {
		part := parts[e.line-s.line]
		if m := kindPrefix.FindStringSubmatch(e.Text); m != nil {
			part = automatedPart
			if strings.EqualFold(m[1], "manual") {
				part = manualPart
			}
		}
		entries[n].automated = part == automatedPart
		entries[n].Manual = e.Manual && !entries[n].automated
	}
	return entries
}

func (d *document) thoughtsPhases() []taskSection {
	phases := d.sections(phaseHeading)
	for n := range phases {
		d.addSteps(&phases[n], d.phaseEntries(phases[n]))
	}
	return phases
}

func (d *document) decidingCriteria(s taskSection) []int {
	return d.deciding(s, func(s taskStep) bool { return s.automated }, func(s taskStep) bool { return !s.Manual })
}

func readThoughts(in input) (*Plan, error) {
	phases := in.markdown().thoughtsPhases()
	d, err := newDraft(in, len(phases))
	if err != nil {
		return nil, err
	}
	for _, ph := range phases {
		id := "P" + strings.TrimPrefix(ph.number, "P")
		t := d.sectionTask(ph, id, d.decidingCriteria(ph))
		if ph.twin != nil {
			// Its criteria are those that have boxes in the other section.
			for _, e := range d.phaseEntries(*ph.twin) {
				t.commands = append(t.commands, e.commands...)
			}
			d.readPhase(*ph.twin, &t)
		}
		d.readPhase(ph, &t)
		// A phase waits for the one before, so sections that may run together have to share one.
		if !d.neighbours(ph.line, t) {
			name, _ := cutParallel(d.headingName(ph.line))
			d.enter(ph.line, headingStatus.ReplaceAllString(name, ""))
		}
		d.add(ph.line, t, false)
	}
	d.plan.Ticket = ticketOf(in.path, d.front)
	d.plan.Implies.Review = []string{"code", "security", "tests", "types"}
	return d.complete(), nil
}

// readPhase finds a phase's files, and whether it is test-first.
func (d *draft) readPhase(ph taskSection, t *Task) {
	var work []int
	for n, part := range d.parts(ph) {
		if part == workPart {
			work = append(work, ph.line+n)
		}
	}
	t.Files = distinct(append(t.Files, d.filesToChange(work, ph.steps)...))
	t.TestFirst = t.TestFirst || d.isTestFirst(ph)
}

func (d *document) isTestFirst(s taskSection) bool {
	red, green := false, false
	for i := s.line + 1; i < s.end; i++ {
		if label := textutil.Cut(d.labelOf(i), 80); label != "" {
			red, green = red || redLabel.MatchString(label), green || greenLabel.MatchString(label)
		}
	}
	return red && green
}

func renderThoughts(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	phases := e.thoughtsPhases()
	if err := e.expect(len(phases)); err != nil {
		return nil, err
	}
	for i, ph := range phases {
		if m := e.marks[i]; m != nil {
			e.markSection(ph, e.decidingCriteria(ph), m)
		}
	}
	handoffs, err := handoffDocuments(p, progress)
	if err != nil {
		return nil, err
	}
	return append([]File{e.file()}, handoffs...), nil
}
