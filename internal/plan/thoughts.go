package plan

import (
	"regexp"
	"slices"
	"strings"
)

// verification is what a part of a phase lists.
type verification uint8

const (
	workPart verification = iota
	criteriaPart
	automatedPart
	manualPart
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
			switch label = label[:min(len(label), 80)]; {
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
			if inside[i] = true; part == workPart && d.lines[i].box > 0 && !d.isReceipt(i) {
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
		if h := d.lines[i].heading; !inside[i] && (h < 0 || !closingLabel.MatchString(shorten(d.words(h), 80))) {
			return unlikely
		}
	}
	return likely
}

// thoughtsPhase is a section with what its verification parts hold.
type thoughtsPhase struct {
	taskSection
	parts []verification
}

func (d *document) thoughtsPhases() []thoughtsPhase {
	var phases []thoughtsPhase
	for _, s := range d.sections(phaseHeading) {
		parts := d.parts(s)
		for n, part := range parts {
			i := s.line + n
			l := d.lines[i]
			// A bullet below a criterion is a remark on it.
			bullet := l.kind == itemLine && part >= automatedPart &&
				!strings.HasSuffix(strings.Trim(d.words(i), "*"), ":") &&
				(l.parent < 0 || parts[l.parent-s.line] < automatedPart || d.labelOf(l.parent) != "")
			if l.box == 0 && !bullet {
				continue
			}
			text := d.sentence(i)
			if m := kindPrefix.FindStringSubmatch(text); m != nil {
				if part = automatedPart; strings.EqualFold(m[1], "manual") {
					part = manualPart
				}
			}
			step := taskStep{Criterion: Criterion{Text: text}, automated: part == automatedPart}
			step.Manual = part == manualPart || (!step.automated && n > 0 && needsPerson(text))
			parts[n] = part
			d.addStep(&s, i, step)
		}
		phases = append(phases, thoughtsPhase{s, parts})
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
		d.enter(ph.line, headingStatus.ReplaceAllString(d.headingName(ph.line), ""))
		id := "P" + strings.TrimPrefix(ph.number, "P")
		t := d.sectionTask(ph.taskSection, id, d.decidingCriteria(ph.taskSection))
		if ph.twin != nil {
			d.readPhase(thoughtsPhase{*ph.twin, d.parts(*ph.twin)}, &t)
		}
		d.readPhase(ph, &t)
		d.add(ph.line, t, false)
	}
	d.plan.Ticket = ticketOf(in.path, d.front)
	d.plan.Implies.Review = []string{"code", "security", "tests", "types"}
	return d.complete(), nil
}

// readPhase finds a phase's checks, its files, and whether it is test-first.
func (d *draft) readPhase(ph thoughtsPhase, t *Task) {
	for n, part := range ph.parts {
		i := ph.line + n
		l := d.lines[i]
		switch {
		case part == workPart:
			t.Files = append(t.Files, d.filesOn(i)...)
		case part != automatedPart:
		case l.kind == fenceLine && l.last > 0 && isShellFence(d.raw(i)):
			t.Checks = append(t.Checks, scriptCommands(d.fenced(i))...)
		case l.kind == itemLine || (l.kind == proseLine && l.parent < 0):
			commands := criterionCommands(d.sentence(i))
			t.Checks = append(t.Checks, commands...)
			at, found := slices.BinarySearchFunc(ph.steps, i, func(s taskStep, i int) int { return s.line - i })
			if found && len(commands) > 0 {
				t.Criteria[at].Command = commands[0]
			} else if found && actsOutside.MatchString(strings.ReplaceAll(d.sentence(i), "`", "")) {
				t.Criteria[at].Manual = true // pawl will not run it, so it may not tick it
			}
		}
	}
	t.Files, t.Checks, t.TestFirst = distinct(t.Files), distinct(t.Checks), t.TestFirst || d.isTestFirst(ph.taskSection)
}

func (d *document) isTestFirst(s taskSection) bool {
	red, green := false, false
	for i := s.line + 1; i < s.end; i++ {
		if label := shorten(d.labelOf(i), 80); label != "" {
			red, green = red || redLabel.MatchString(label), green || greenLabel.MatchString(label)
		}
	}
	return red && green
}

func isShellFence(line string) bool {
	f, _ := fenceIn(line)
	return slices.Contains([]string{"", "sh", "bash", "shell", "zsh", "console"}, f.info)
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
			e.markSection(ph.taskSection, e.decidingCriteria(ph.taskSection), m)
		}
	}
	handoffs, err := handoffDocuments(p, progress)
	if err != nil {
		return nil, err
	}
	return append([]File{e.file()}, handoffs...), nil
}
