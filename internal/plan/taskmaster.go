package plan

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/textutil"
)

const taskmasterExample = `{"master": {"tasks": [
  {"id": 1, "title": "Add the form", "status": "pending", "dependencies": []},
  {"id": 2, "title": "Test it", "status": "pending", "dependencies": [1]}
]}}`

// taskmasterFields are the keys that pawl reads, and Task Master's bookkeeping. The others go in the task's text.
const taskmasterFields = "id title description details teststrategy status priority subtasks parentid parenttaskid " +
	"complexity recommendedsubtasks expansionprompt createdat updatedat"

var (
	taskmasterListKey = regexp.MustCompile(`"tasks"\s*:\s*\[`)
	taskmasterDone    = wordSet("done completed")
	taskmasterAside   = wordSet("review deferred cancelled canceled skipped")
	taskmasterOpen    = wordSet("pending inprogress blocked")
)

func taskmasterFormat() format {
	return format{name: "taskmaster", sniff: taskmasterSniff, read: taskmasterRead, render: taskmasterRender}
}

func taskmasterSniff(in input) int {
	switch {
	case in.dir && taskmasterFileIn(in.path) != "":
		return 100
	case looksLikeJSON(in) && jsonStart(in.text) != "[" && taskmasterListKey.MatchString(in.text):
		return 90 // below prd, whose stories may have tasks
	}
	return 0
}

// taskmasterFileIn returns the tasks file of one of Task Master's folders, and "" for any other.
func taskmasterFileIn(dir string) string {
	if filepath.Base(dir) == ".taskmaster" {
		dir = filepath.Join(dir, "tasks")
	}
	if filepath.Base(dir) != "tasks" || filepath.Base(filepath.Dir(dir)) != ".taskmaster" {
		return ""
	}
	return filepath.Join(dir, "tasks.json")
}

func taskmasterStatus(o jsonObject) string { return jsonName(cmp.Or(o.text("status"), "pending")) }

func taskmasterRead(in input) (*Plan, error) {
	source, text := File{Path: in.path, Data: in.data}, in.text
	if in.dir {
		var err error
		source, text, err = new(jsonReader).read(taskmasterFileIn(in.path))
		if err != nil {
			return nil, fmt.Errorf("cannot read the plan: %w", err)
		}
	}
	doc, tags, err := taskmasterTags(source.Path, text)
	if err != nil {
		return nil, err
	}
	tag, warnings, err := taskmasterChoose(doc, tags, in.options.Tag)
	if err != nil {
		return nil, err
	}
	if len(tag.tasks) > maxTasks {
		return nil, errTooManyTasks(source.Path, len(tag.tasks))
	}
	p := &Plan{
		Title: jsonTitle(tag.metadata.text("projectname")), Name: tag.name, Tag: tag.name,
		Overview: tag.metadata.text("description"), Phases: []Phase{{Name: "Tasks"}}, Sources: []File{source},
	}
	if tag.name == taskmasterMainTag {
		p.Name = cmp.Or(p.Title, "tasks")
	}
	var notes []string
	for i, item := range tag.tasks {
		o := jsonObjectOf(item)
		if o.text("id") == "" || o.text("title", "description") == "" {
			return nil, doc.fault(item, `a task must be an object with an "id" and a "title"`)
		}
		// Another tool's list of tasks, whose finished ones would be run again.
		if flag := prdFlag(o); flag != "" && o.text("status") == "" {
			return nil, doc.fault(item, `a task has %q but no "status"; give it one, or name the list "userStories"`, flag)
		}
		t := taskmasterTask(o)
		t.Source, t.Line, t.Entry = source.Path, doc.line(item), tag.before+i+1
		if status := taskmasterStatus(o); t.Skipped {
			notes = append(notes, fmt.Sprintf("line %d: %s is set aside, so it is skipped", t.Line, t.ID))
		} else if !t.Done && !taskmasterOpen[status] {
			notes = append(notes, fmt.Sprintf("line %d: %s has the unknown status %q, so it counts as pending", t.Line,
				t.ID, textutil.Cut(o.text("status"), 40)))
		}
		p.Tasks = append(p.Tasks, t)
	}
	taskmasterLiftDependencies(p.Tasks)
	p.Warnings = slices.Concat(warnings, firstWarnings(notes, "such tasks"))
	return p, nil
}

func taskmasterTask(o jsonObject) Task {
	status := taskmasterStatus(o)
	t := Task{
		ID: jsonID(o.text("id")), OwnID: true, Title: jsonTitle(o.text("title"), o.text("description")),
		DependsOn: jsonIDs(o.items(prdDependencyKeys...)), Priority: 2,
		Done: taskmasterDone[status], Blocked: status == "blocked",
	}
	t.Skipped = !t.Done && (taskmasterAside[status] || jsonSetAside(t.Title, ""))
	if rank := prdRank(o.get("priority")); rank >= 0 && rank <= math.MaxInt32 {
		t.Priority = int(rank)
	}
	body := []string{taskmasterText(o, taskmasterFields+" "+strings.Join(prdDependencyKeys, " "))}
	// Naming a script in the test strategy is no licence to edit it.
	named := []string{t.Title, o.text("description"), o.text("details")}
	for i, item := range o.items("subtasks") {
		if i == 0 {
			body = append(body, "Subtasks ([x] is done, and [-] is set aside):")
		}
		sub, box, title := jsonObjectOf(item), " ", taskmasterPart(item)
		if status := taskmasterStatus(sub); taskmasterDone[status] {
			box, t.DoneParts = "x", append(t.DoneParts, title)
		} else if taskmasterAside[status] {
			box = "-"
		}
		text := jsonParagraphs(title, taskmasterText(sub, taskmasterFields))
		body = append(body, "- ["+box+"] "+strings.ReplaceAll(strings.ReplaceAll(text, "\n", "\n  "), "\n  \n", "\n\n"))
		named = append(named, title, sub.text("description"), sub.text("details"))
	}
	t.Body = jsonParagraphs(body...)
	t.Files = jsonUnique(append(jsonPaths(o.texts("files")), filesIn(strings.Join(named, "\n"))...))
	return t
}

// taskmasterPart names a subtask.
func taskmasterPart(item gjson.Result) string {
	sub := jsonObjectOf(item)
	title := cmp.Or(sub.text("title"), jsonText(item))
	if id := sub.text("id"); id != "" {
		return id + ". " + title
	}
	return title
}

// taskmasterText is what a task or a subtask has to say, but for the fields that are used.
func taskmasterText(o jsonObject, used string) string {
	strategy := o.text("teststrategy")
	if strategy != "" {
		strategy = "Test strategy: " + strategy
	}
	return jsonParagraphs(o.text("description"), o.text("details"), strategy, jsonOthers(o, used))
}

// taskmasterLiftDependencies turns a dependency on a subtask, such as 3.1, into one on its task.
func taskmasterLiftDependencies(tasks []Task) {
	known := make(map[string]bool, len(tasks))
	for _, t := range tasks {
		known[t.ID] = true
	}
	for i, t := range tasks {
		var ids []string
		for _, id := range t.DependsOn {
			if parent, _, _ := strings.Cut(id, "."); known[id] || !known[parent] {
				ids = append(ids, id)
			} else if parent != t.ID {
				ids = append(ids, parent)
			}
		}
		tasks[i].DependsOn = ids
	}
}

func taskmasterRender(p *Plan, progress Progress) ([]File, error) {
	source := p.Sources[0]
	text, encode := decode(source.Data)
	_, tags, err := taskmasterTags(source.Path, text)
	if err != nil {
		return nil, err
	}
	marks := map[int]*Mark{}
	for t, mark := range markedTasks(p, progress) {
		marks[t.Entry] = mark
	}
	editor := &jsonEditor{text: text}
	for _, tag := range tags {
		for i, item := range tag.tasks {
			if mark := marks[tag.before+i+1]; mark != nil {
				taskmasterMark(editor, jsonObjectOf(item), mark)
			}
		}
	}
	return []File{{Path: source.Path, Data: encode(editor.String())}}, nil
}

func taskmasterMark(editor *jsonEditor, task jsonObject, m *Mark) {
	done, status := m.State == Done, taskmasterStatus(task)
	if !done && !taskmasterDone[status] {
		if status == "blocked" && m.State != Blocked {
			editor.setText(task, "status", "pending")
		}
		return
	}
	word := "pending"
	if done {
		word = "done"
	}
	set := func(o jsonObject) {
		if len(o.members) > 0 && taskmasterDone[taskmasterStatus(o)] != done {
			editor.setText(o, "status", word)
		}
	}
	authors := setOf(m.Ticked)
	for _, item := range task.items("subtasks") {
		if done || !authors[taskmasterPart(item)] {
			set(jsonObjectOf(item))
		}
	}
	set(task)
}
