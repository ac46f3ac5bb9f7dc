package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

const gsdExample = `02-01-PLAN.md:
<task type="auto">
  <name>Task 1: Add the login form</name>
  <action>Write it in src/login.ts.</action>
  <verify>npm test</verify>
</task>`

const (
	gsdGuidance = "pawl writes this plan's SUMMARY.md: do not write it, and leave STATE.md and ROADMAP.md as they are."
	// gsdSignature is the line by which pawl knows a summary that it may take back.
	gsdSignature = "executor: pawl"
)

var (
	gsdNumber     = regexp.MustCompile(`^\d+[A-Za-z]?(\.\d+)*(-\d+[a-z]?\b)?`)
	gsdTaskNumber = regexp.MustCompile(`(?i)^task \d+[a-z]?\s*[:.—–-]\s*`)
	gsdPlanName   = regexp.MustCompile(`(?i)(^|-)PLAN\.md$`)
)

func gsdFormat() format {
	return format{name: "gsd", sniff: sniffGSD, read: readGSD, render: renderGSD}
}

func sniffGSD(in input) int {
	if in.dir {
		reader := new(jsonReader)
		for _, path := range gsdFiles(in.path) {
			_, text, _ := reader.read(path) // What cannot be read is reported by the format that is taken.
			if sniffGSD(input{path: path, text: text}) > 0 {
				return ownKeys
			}
		}
		return 0
	}
	if !strings.Contains(in.text, "<task") && !strings.Contains(in.text, "<feature") {
		return 0
	}
	g := parseGSD(in.text)
	if slices.ContainsFunc(g.sections(), func(b gsdBlock) bool {
		if b.name != "task" && b.name != "feature" {
			return false
		}
		return b.attribute("type") != "" ||
			slices.ContainsFunc(g.children(b), func(child gsdBlock) bool { return child.name == "name" })
	}) {
		return ownKeys
	}
	return 0
}

func gsdFiles(dir string) []string {
	return slices.DeleteFunc(jsonMarkdown(dir), func(path string) bool { return !gsdPlanName.MatchString(filepath.Base(path)) })
}

// gsdSummaryOf returns the path of a plan's summary.
func gsdSummaryOf(path string) string {
	dir, name := filepath.Split(path)
	if !gsdPlanName.MatchString(name) {
		return dir + gatedStem(name) + "-SUMMARY.md"
	}
	return dir + name[:len(name)-len("PLAN.md")] + "SUMMARY.md"
}

// gsdPlan is one PLAN.md.
type gsdPlan struct {
	*frontMatter
	// number is such as 02-01.
	number string
	done   bool
	tasks  []Task
	// manual holds the checkpoints of a plan that has nothing else.
	manual []Criterion
}

func gsdPlanOf(path, text string) (*gsdPlan, error) {
	front, err := readFront(path, text, gsdExample)
	if err != nil {
		return nil, err
	}
	number := gsdNumber.FindString(filepath.Base(path))
	if phase := gsdNumber.FindString(front.text("phase")); !strings.Contains(number, "-") && phase != "" && front.text("plan") != "" {
		number = fmt.Sprintf("%02s-%02s", phase, front.text("plan"))
	}
	return &gsdPlan{frontMatter: front, number: cmp.Or(number, gatedStem(path)), done: disk.Exists(gsdSummaryOf(path))}, nil
}

// readTasks gives each task the checkpoints around it, and the rest of the plan as guidance.
func (plan *gsdPlan) readTasks(reader *jsonReader) error {
	g := parseGSD(plan.content)
	sections := g.sections()
	hasTasks := slices.ContainsFunc(sections, func(b gsdBlock) bool {
		return b.name == "task" && !strings.HasPrefix(b.attribute("type"), "checkpoint")
	})
	var omitted []gsdBlock
	var questions []string
	for _, b := range sections {
		isTask, kind := b.name == "task" || b.name == "feature" && !hasTasks, b.attribute("type")
		switch {
		case isTask && b.end == 0:
			return jsonFault(plan.path, b.line, gsdExample, "this <%s> is never closed: add </%[1]s>", b.name)
		case isTask && (kind == "checkpoint:decision" || kind == "checkpoint:human-action"):
			questions = append(questions, g.checkpoint(b))
		case isTask && strings.HasPrefix(kind, "checkpoint"):
			plan.addManual(g.checkpoint(b))
		case isTask:
			t := g.task(b)
			t.ID, t.Source, t.Done = fmt.Sprintf("%s-T%d", plan.number, len(plan.tasks)+1), plan.path, plan.done
			t.Question, t.Criteria = jsonParagraphs(questions...), append(t.Criteria, plan.manual...)
			if t.Question != "" {
				t.Body += "\n\nBefore this task, a person is asked:\n\n" + t.Question
			}
			plan.tasks, plan.manual, questions = append(plan.tasks, t), nil, nil
		case b.name != "execution_context" && b.name != "output": // These two tell GSD's own executor what to do.
			continue
		}
		omitted = append(omitted, b)
	}
	for _, question := range questions {
		plan.addManual(question)
	}
	if len(plan.tasks) == 0 {
		return nil
	}
	for _, b := range sections {
		if b.name == "verification" {
			g.addChecks(&plan.tasks[len(plan.tasks)-1], b)
		}
	}
	rest := g.without(splitFront(g.text).bodyAt, len(g.text), omitted)
	guidance := jsonParagraphs(gsdGuidance, "The rest of plan "+plan.number+", which this task is part of:",
		strings.NewReplacer("<tasks>", "", "</tasks>", "").Replace(rest),
		jsonOthers(plan.jsonObject, "phase plan type wave dependson filesmodified autonomous"))
	for i := range plan.tasks {
		plan.tasks[i].Guidance = guidance
	}
	return reader.count(plan.path, int64(len(guidance))*int64(len(plan.tasks)-1))
}

// addManual gives a checkpoint to the task before it. With none, it is kept for the next.
func (plan *gsdPlan) addManual(text string) {
	criteria := &plan.manual
	if n := len(plan.tasks); n > 0 {
		criteria = &plan.tasks[n-1].Criteria
	}
	*criteria = append(*criteria, Criterion{Text: collapseSpaces(text), Manual: true, Done: plan.done})
}

var gsdCheckpointTag = regexp.MustCompile(`</?(name|files|action|verify|done|what-built|how-to-verify|decision|context|` +
	`options|option|pros|cons|instructions|verification|resume-signal|automated)( id="([^"<]*)")?>`)

// checkpoint is what a checkpoint says to a person, a line for each of its parts.
func (g *gsdDocument) checkpoint(b gsdBlock) string {
	text := strings.NewReplacer("<pros>", "\nFor: ", "<cons>", "\nAgainst: ").Replace(g.inner(b))
	var lines []string
	for line := range strings.Lines(gsdCheckpointTag.ReplaceAllString(text, "\n$3\n")) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"),
		b.attribute("type"))
}

func (g *gsdDocument) task(b gsdBlock) Task {
	t := Task{OwnID: true, Line: b.line, Body: g.inner(b), TestFirst: b.name == "feature" || b.attribute("tdd") == "true"}
	for _, child := range g.children(b) {
		switch text := g.inner(child); child.name {
		case "name":
			t.Title = gsdTaskNumber.ReplaceAllString(collapseSpaces(text), "")
		case "files":
			t.Files = jsonUnique(append(jsonListedFiles(text), filesIn(strings.ReplaceAll(text, ",", "\n"))...))
		case "verify":
			g.addChecks(&t, child)
		case "done", "acceptance_criteria":
			if !slices.ContainsFunc(strings.Split(text, "\n"), jsonBullet.MatchString) && !strings.Contains(text, "```") {
				text = "- " + collapseSpaces(text)
			}
			t.addCriteria(text)
		}
	}
	return t
}

func readGSD(in input) (*Plan, error) {
	p, reader, paths := &Plan{}, new(jsonReader), []string{in.path}
	if in.dir {
		paths = gsdFiles(in.path)
	}
	var plans []*gsdPlan
	for _, path := range paths {
		file, text := File{Path: path, Data: in.data}, in.text
		if in.dir {
			var err error
			file, text, err = reader.read(path)
			if err != nil {
				return nil, err
			}
		}
		plan, err := gsdPlanOf(path, text)
		if err != nil {
			return nil, err
		}
		if err := plan.readTasks(reader); err != nil {
			return nil, err
		}
		if in.dir && len(plan.tasks)+len(plan.manual) == 0 && !plan.done {
			return nil, jsonFault(path, 1, gsdExample, "this plan has no <task> and no <feature>")
		}
		p.Sources, plans = append(p.Sources, file), append(plans, plan)
	}
	if !in.dir {
		phase := plans[0].text("phase")
		p.Name = plans[0].number + strings.TrimPrefix(phase, gsdNumber.FindString(phase))
	}
	gsdOrder(p, plans, in.options.earlier)
	return p, nil
}

// gsdKey is the same for each way to name a plan: 02-01, 2-1, 02-01-PLAN.md, and 01 within the phase of from.
func gsdKey(name, from string) string {
	number := gsdNumber.FindString(filepath.Base(name))
	if phase, _, _ := strings.Cut(from, "-"); number == name && !strings.Contains(name, "-") && from != "" {
		number = phase + "-" + name
	}
	return backlogKey(cmp.Or(number, name))
}

// gsdOrder makes each wave a stage, and chains the tasks of each plan to each other and to the plans that it names.
func gsdOrder(p *Plan, plans []*gsdPlan, earlier []string) {
	byKey, waves := map[string]*gsdPlan{}, make([]int64, len(plans))
	for i, plan := range plans {
		byKey[gsdKey(plan.number, "")], waves[i] = plan, plan.get("wave").Int()
		if plan.find("wave") < 0 && i > 0 {
			waves[i] = waves[i-1] + 1
		}
	}
	stages := slices.Compact(slices.Sorted(slices.Values(waves)))
	var finished map[string]bool
	var manual []Criterion
	for i, plan := range plans {
		var after []string
		for _, name := range jsonIDs(plan.items("dependson")) {
			key := gsdKey(name, plan.number)
			if other := byKey[key]; other != nil && len(other.tasks) > 0 {
				after = append(after, other.tasks[len(other.tasks)-1].ID)
			} else if other == nil && !plan.done {
				if finished == nil {
					finished = gsdFinished(filepath.Dir(plan.path), earlier)
				}
				if !finished[key] {
					p.Warnings = append(p.Warnings, fmt.Sprintf("plan %s depends on %s, which is not being run and has "+
						"no summary", plan.number, name))
				}
			}
		}
		for _, t := range plan.tasks {
			t.Stage, _ = slices.BinarySearch(stages, waves[i])
			t.DependsOn, after = after, []string{t.ID}
			p.Tasks = append(p.Tasks, t)
		}
		if len(plan.tasks) == 0 && !plan.done {
			manual = append(manual, plan.manual...)
			p.Warnings = append(p.Warnings, "plan "+plan.number+" has only checkpoints: they are left to a person, and "+
				"so is its summary")
		}
	}
	sortTasks(p.Tasks)
	if n := len(p.Tasks); n > 0 {
		p.Tasks[n-1].Criteria = append(p.Tasks[n-1].Criteria, manual...)
	}
	p.Warnings = firstWarnings(p.Warnings, "warnings")
}

// gsdFinished returns the keys of the plans that have a summary, in any phase, or that are run before this one.
func gsdFinished(dir string, earlier []string) map[string]bool {
	paths, finished := globUnder(dir, []string{"*-SUMMARY.md"}), map[string]bool{}
	if phases := filepath.Dir(dir); filepath.Base(phases) == "phases" {
		paths = globUnder(filepath.Dir(phases), []string{"phases/*/*-SUMMARY.md", "milestones/*/*/*-SUMMARY.md"})
	}
	for _, path := range earlier {
		paths = append(append(paths, path), gsdFiles(path)...)
	}
	for _, path := range paths {
		finished[gsdKey(path, "")] = true
		finished[gsdKey(filepath.Base(filepath.Dir(path)), "")] = true // A whole phase may be named.
	}
	return finished
}

// renderGSD leaves the plans as they are. It adds the summary of one whose tasks are all done, and takes its own back
// when one of them no longer is.
func renderGSD(p *Plan, progress Progress) ([]File, error) {
	marks, places := jsonMarks(p, progress), map[string][]int{}
	for i, t := range p.Tasks {
		places[t.Source] = append(places[t.Source], i)
	}
	files := slices.Clone(p.Sources)
	for _, source := range p.Sources {
		own := places[source.Path]
		if len(own) == 0 {
			continue
		}
		path := gsdSummaryOf(source.Path)
		data, err := p.sideFile(path)
		if err != nil {
			return nil, err
		}
		summary := File{Path: path, Data: data, Missing: data == nil}
		switch {
		case summary.Missing && !slices.ContainsFunc(own, func(i int) bool { return marks[i] == nil || marks[i].State != Done }):
			text, err := gsdSummary(source, p.Tasks, marks, own)
			if err != nil {
				return nil, err
			}
			summary = File{Path: path, Data: []byte(text)}
		case slices.ContainsFunc(own, func(i int) bool { return marks[i] != nil && marks[i].State != Done }) &&
			strings.Contains(splitFront(textutil.Decode(data)).source(0), gsdSignature+"\n"):
			summary = File{Path: path, Missing: true}
		}
		files = append(files, summary)
	}
	return files, nil
}

// gsdSummary holds no time and no commit, so that every commit which writes it writes the same.
func gsdSummary(source File, tasks []Task, marks []*Mark, own []int) (string, error) {
	text := textutil.Decode(source.Data)
	plan, err := gsdPlanOf(source.Path, text)
	if err != nil {
		return "", err
	}
	_, number, _ := strings.Cut(plan.number, "-")
	spelt := func(key, otherwise string) string {
		value := cmp.Or(plan.text(key), otherwise)
		if value != "" && Slug(value) == value {
			return value
		}
		return yamlScalar(value, 0)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "---\nphase: %s\nplan: %s\n%s\n---\n\n# Plan %s: summary\n\n## Tasks\n\n",
		spelt("phase", filepath.Base(filepath.Dir(source.Path))), spelt("plan", number), gsdSignature, inlineText(plan.number))
	for n, i := range own {
		fmt.Fprintf(&b, "%d. **%s**", n+1, inlineText(tasks[i].Title))
		if note := inlineText(marks[i].Note); note != "" {
			b.WriteString(": " + note)
		}
		b.WriteString("\n")
	}
	return strings.ReplaceAll(b.String(), "\n", lineEndOf(text)), nil
}
