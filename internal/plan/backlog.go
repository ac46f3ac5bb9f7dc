package plan

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

const backlogExample = `backlog/tasks/task-2 - Test-it.md:
---
id: TASK-2
title: Test it
status: To Do
dependencies: [TASK-1]
---`

var (
	// backlogShelves hold files that look like tasks, and are not to be run.
	backlogShelves  = []string{"completed", "drafts", "archive/tasks", "archive/drafts", "archive"}
	backlogCriteria = regexp.MustCompile(`(?i)^(acceptance criteria|definition of done)\b`)
	backlogNumber   = regexp.MustCompile(`^#\d+\s+`)
	leadingZeros    = regexp.MustCompile(`\b0+(\d)`)
)

func backlogFormat() format {
	return format{name: "backlog", sniff: sniffBacklog, read: readBacklog, render: renderBacklog}
}

func sniffBacklog(in input) int {
	if !in.dir {
		return backlogScore(in.path, in.text)
	}
	paths, reader, tasks := backlogFiles(in), new(jsonReader), 0
	for _, path := range paths {
		_, text, _ := reader.read(path) // What cannot be read is reported by the format that is taken.
		if score := backlogScore(path, text); score > 0 {
			tasks++
		}
		if tasks*2 > len(paths) || tasks > 0 && inBacklog(path) {
			return ownKeys
		}
	}
	return 0
}

func inBacklog(path string) bool {
	return strings.TrimPrefix(filepath.Base(filepath.Dir(filepath.Dir(path))), ".") == "backlog"
}

// backlogScore allows for other plans, whose front matter may have an id, a title and a status too.
func backlogScore(path, text string) int {
	front := splitFront(text)
	switch {
	case !front.has("id", "title", "status"):
		return 0
	case inBacklog(path) || front.has("created_date", "dependencies") || strings.Contains(text, "<!-- AC:BEGIN"):
		return ownKeys
	}
	d := parseMarkdown(text)
	if criteria := len(d.backlogSteps()); criteria == len(d.boxes) && len(d.sections(taskHeading)) == 0 &&
		(criteria > 0 || front.has("dependencies") || strings.HasPrefix(filepath.Base(path), "task-")) {
		return likely
	}
	return 0
}

// backlogFiles lists the files that may be the input's tasks.
func backlogFiles(in input) []string {
	if !in.dir {
		return []string{in.path}
	}
	paths := jsonMarkdown(filepath.Join(in.path, "tasks"))
	if len(paths) == 0 || !inBacklog(paths[0]) && !disk.Exists(yamlFile(in.path, "config")) {
		paths = jsonMarkdown(in.path)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.EqualFold(filepath.Base(path), "README.md") })
}

// backlogSteps reads the boxes that are a task's criteria.
func (d *document) backlogSteps() []taskStep {
	var steps []taskStep
	end := 0
	for i, l := range d.lines {
		if l.kind == headingLine && backlogCriteria.MatchString(d.labelOf(i)) {
			end = max(end, l.last)
		} else if i < end && l.kind == itemLine && l.box > 0 {
			c := jsonCriterion(backlogNumber.ReplaceAllString(d.sentence(i), ""))
			c.Done, c.Manual = l.ticked, c.Manual || l.heading >= 0 && partNamed(d.labelOf(l.heading)) == manualPart
			steps = append(steps, taskStep{Criterion: c, line: i})
		}
	}
	return steps
}

// backlogStatuses are a project's words for a task that is open, and for one that is done.
type backlogStatuses struct{ open, done string }

func (s backlogStatuses) isDone(front *frontMatter) bool {
	return jsonName(front.text("status")) == jsonName(s.done)
}

// backlogConfig reads config.yml, which is the last source if there is one.
func backlogConfig(p *Plan) (backlogStatuses, error) {
	s := backlogStatuses{open: "To Do", done: "Done"}
	if len(p.Sources) == 0 || !slices.Contains([]string{"config.yml", "config.yaml"},
		filepath.Base(p.Sources[len(p.Sources)-1].Path)) {
		return s, nil
	}
	file := p.Sources[len(p.Sources)-1]
	config, err := parseYAML(file.Path, jsonUnix(textutil.Decode(file.Data)), 1, `statuses: ["To Do", "Done"]`)
	if words := config.texts("statuses"); len(words) > 1 {
		s = backlogStatuses{open: words[0], done: words[len(words)-1]}
	} else if len(words) == 1 {
		s.done = words[0]
	}
	return s, err
}

// backlogKey is the same for TASK-7 and task-007.
func backlogKey(id string) string { return leadingZeros.ReplaceAllString(strings.ToLower(id), "$1") }

func readBacklog(in input) (*Plan, error) {
	p, paths, reader := &Plan{}, backlogFiles(in), new(jsonReader)
	if len(paths) == 0 {
		return p, nil
	}
	dir := filepath.Dir(paths[0])
	for _, shelf := range backlogShelves {
		if home, shelved := strings.CutSuffix(filepath.ToSlash(dir), "/"+shelf); shelved &&
			(disk.Exists(filepath.Join(home, "tasks")) || filepath.Base(home) == "backlog") {
			return nil, fmt.Errorf("%s: %w: Backlog.md's files in %s/ are not tasks; move one to tasks/ to run it",
				in.path, errNoTasks, shelf)
		}
	}
	if len(paths) > maxTasks {
		return nil, errTooManyTasks(in.path, len(paths))
	}
	var fronts []*frontMatter
	for _, path := range paths {
		file, text := File{Path: path, Data: in.data}, in.text
		if in.dir {
			var err error
			file, text, err = reader.read(path)
			if err != nil {
				return nil, err
			}
		}
		if !splitFront(text).has("id", "title", "status") {
			p.Warnings = append(p.Warnings, filepath.Base(path)+" is no task: its front matter lacks id, title or status")
			continue
		}
		front, err := readFront(path, text, backlogExample)
		if err != nil {
			return nil, err
		}
		if yamlKey(front.node, "status") < 0 || front.text("id") == "" {
			return nil, jsonFault(path, front.first, backlogExample, "the task needs an id and a status")
		}
		if _, err := backlogEdits(front, "Done", "now"); err != nil {
			return nil, err
		}
		p.Sources, fronts = append(p.Sources, file), append(fronts, front)
	}
	if filepath.Base(dir) == "tasks" {
		config, _, err := reader.read(yamlFile(filepath.Dir(dir), "config"))
		if err == nil {
			p.Sources = append(p.Sources, config)
		} else if !os.IsNotExist(err) {
			return nil, err
		}
	}
	statuses, err := backlogConfig(p)
	if err != nil {
		return nil, err
	}
	for _, front := range fronts {
		t := backlogTask(front, statuses)
		if t.Skipped {
			p.Warnings = append(p.Warnings, t.ID+" is set aside, so it is skipped")
		}
		p.Tasks = append(p.Tasks, t)
	}
	if in.dir && filepath.Base(dir) == "tasks" {
		p.Name = filepath.Base(filepath.Dir(dir))
	} else if !in.dir && len(p.Tasks) == 1 {
		p.Title = p.Tasks[0].Title
	}
	backlogLink(p, fronts, func() map[string]bool { return backlogOutside(dir, statuses, in.options.earlier) })
	p.Warnings = firstWarnings(p.Warnings, "warnings")
	return p, nil
}

func backlogTask(front *frontMatter, statuses backlogStatuses) Task {
	d := parseMarkdown(front.content)
	body := strings.TrimSpace(jsonUnix(d.visible[front.bodyAt:]))
	t := Task{
		ID: jsonID(front.text("id")), OwnID: true, Title: jsonTitle(front.text("title")), Done: statuses.isDone(front),
		Body: jsonParagraphs(body, jsonOthers(front.jsonObject,
			"id title status assignee reporter createddate updateddate dependencies ordinal priority")),
		Files:  jsonUnique(append(jsonPaths(front.texts("modifiedfiles")), jsonListedFiles(jsonSection(body, jsonFilesHeading))...)),
		Source: front.path, Line: front.first,
	}
	t.Skipped = !t.Done && jsonSetAside(t.Title, front.text("status"))
	t.addSteps(d.backlogSteps())
	t.addVerification(body)
	t.marks.clauses = d.allClauses()
	return t
}

// backlogLink makes the graph. outside is asked only if a task names one that the plan lacks.
func backlogLink(p *Plan, fronts []*frontMatter, outside func() map[string]bool) {
	places := map[string]int{}
	for i, t := range p.Tasks {
		places[backlogKey(t.ID)] = i
	}
	// A bare number is short for an id with the task's own prefix.
	keyOf := func(t *Task, id string) string {
		if _, own := places[backlogKey(id)]; !own && strings.Trim(id, "0123456789.") == "" {
			id = strings.TrimRight(t.ID, "0123456789.") + id
		}
		return backlogKey(id)
	}
	parents := make([]int, len(p.Tasks))
	for i := range p.Tasks {
		parents[i] = -1
		if at, inPlan := places[keyOf(&p.Tasks[i], jsonID(fronts[i].text("parenttaskid")))]; inPlan && at != i {
			parents[i], p.Tasks[at].DependsOn = at, append(p.Tasks[at].DependsOn, p.Tasks[i].ID)
		}
	}
	var met map[string]bool
	for i := range p.Tasks {
		t := &p.Tasks[i]
		for _, id := range distinct(append(jsonIDs(fronts[i].items("dependencies")), backlogNamed(t)...)) {
			if at, inPlan := places[keyOf(t, id)]; inPlan {
				if at != parents[i] { // Subtasks often name their parent, which runs after them.
					t.DependsOn = append(t.DependsOn, p.Tasks[at].ID)
				}
				continue
			}
			if met == nil && !t.Done {
				met = outside()
			}
			if done, exists := met[keyOf(t, id)]; !done && !t.Done {
				why := "is not done and not in this plan"
				if !exists {
					why = "is nowhere in the backlog"
				}
				t.WaitsFor = append(t.WaitsFor, id)
				p.Warnings = append(p.Warnings, fmt.Sprintf("%s is blocked: it depends on %s, which %s", t.ID, id, why))
			}
		}
	}
}

// backlogNamed takes the ids out of what a task's text says that it depends on.
func backlogNamed(t *Task) []string {
	prefix := strings.ToLower(strings.TrimRight(t.ID, "0123456789."))
	ids, _ := listedIn(t.marks.clauses, func(word string) string {
		if number := strings.TrimPrefix(strings.ToLower(word), prefix); number == "" || strings.Trim(number, "0123456789.") != "" {
			return ""
		}
		return word
	})
	t.marks = marks{}
	return ids
}

// backlogOutside says of each task in the backlog around dir whether it is done, or is run before this plan.
func backlogOutside(dir string, statuses backlogStatuses, earlier []string) map[string]bool {
	paths, met := jsonMarkdown(dir), map[string]bool{}
	for _, shelf := range backlogShelves {
		paths = append(paths, jsonMarkdown(filepath.Join(filepath.Dir(dir), shelf))...)
	}
	for _, path := range paths {
		_, text, _ := new(jsonReader).read(path) // A file that cannot be read meets no dependency.
		if front, err := readFront(path, text, backlogExample); err == nil {
			// An archived task's id may have been given out again, so the first counts.
			key := backlogKey(jsonID(front.text("id")))
			if _, seen := met[key]; !seen {
				met[key] = statuses.isDone(front) || slices.Contains(earlier, path)
			}
		}
	}
	return met
}

func backlogEdits(front *frontMatter, status, date string) ([]jsonEdit, error) {
	first, err := front.set(front.node, "status", status, "")
	second, dateErr := front.set(front.node, "updated_date", date, "created_date")
	return []jsonEdit{first, second}, cmp.Or(err, dateErr)
}

func renderBacklog(p *Plan, progress Progress) ([]File, error) {
	statuses, err := backlogConfig(p)
	if err != nil {
		return nil, err
	}
	marks := map[string]*Mark{}
	for t, m := range markedTasks(p, progress) {
		marks[t.Source] = m
	}
	files, allowed := slices.Clone(p.Sources), allowanceOf(p)
	for i, file := range files {
		if m := marks[file.Path]; m != nil {
			text, encode := decode(file.Data)
			e := &editor{document: parseMarkdown(text), path: file.Path, encode: encode, allowed: allowed}
			if err := e.markBacklogTask(m, statuses); err != nil {
				return nil, err
			}
			files[i] = e.file()
		}
	}
	return files, nil
}

func (e *editor) markBacklogTask(m *Mark, statuses backlogStatuses) error {
	front, err := readFront(e.path, e.text, backlogExample)
	if err != nil {
		return err
	}
	steps, status := e.backlogSteps(), statuses.open
	if m.State == Done {
		for i := range steps {
			steps[i].Manual = steps[i].Manual && (!steps[i].Browser || !m.Covered)
		}
		e.tickSteps(steps, m)
		status = statuses.done
	}
	if statuses.isDone(front) == (m.State == Done) {
		return nil
	}
	// The task's own commit and all later ones must agree on the date, and At moves when the task lands.
	at := m.At
	if m.State != Done {
		e.clearSteps(steps, m)
	} else if n := len(m.Iterations); n > 0 && !m.Iterations[n-1].Ended.IsZero() {
		at = m.Iterations[n-1].Ended
	}
	edits, err := backlogEdits(front, status, at.UTC().Format("2006-01-02 15:04"))
	if at.IsZero() {
		edits = edits[:1]
	}
	for _, edit := range edits {
		e.replace(edit.start, edit.end, edit.text)
	}
	return err
}
