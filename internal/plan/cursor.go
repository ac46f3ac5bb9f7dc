package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

const cursorExample = `---
todos:
  - id: form
    content: Add the login form
    status: pending
  - id: test
    content: Test it
    status: pending
    dependencies: [form]
---`

// ownKeys is how sure a format is of a file whose front matter has its keys.
const ownKeys = 90

// cursorHash ends the name that Cursor gives a plan's file.
var cursorHash = regexp.MustCompile(`([_-][0-9a-f]{8})?\.plan$`)

func cursorFormat() format {
	return format{name: "cursor", sniff: sniffCursor, read: readCursor, render: renderCursor}
}

func sniffCursor(in input) int {
	if !splitFront(in.text).has("todos") {
		return 0
	}
	// Broken YAML is refused, since the body's boxes would be the wrong tasks.
	front, err := readFront(in.path, in.text, cursorExample)
	if err != nil || slices.ContainsFunc(front.items("todos"), gjson.Result.IsObject) {
		return ownKeys
	}
	return 0
}

// cursorTodo is an entry of `todos`.
type cursorTodo struct{ yamlMapping }

func (todo cursorTodo) status() string { return jsonName(todo.text("status")) }
func (todo cursorTodo) done() bool     { return todo.status() == "completed" || todo.status() == "done" }

func cursorTodos(path, text string) (*frontMatter, []cursorTodo, error) {
	front, err := readFront(path, text, cursorExample)
	if err != nil {
		return nil, nil, err
	}
	at, items := yamlKey(front.node, "todos"), front.items("todos")
	if at < 0 || len(items) == 0 {
		return front, nil, nil
	}
	list := front.node.Content[at+1]
	if list.Kind != yaml.SequenceNode {
		return nil, nil, front.fault(list, "todos must be a list")
	}
	todos := make([]cursorTodo, len(items))
	for i, node := range list.Content {
		todos[i].yamlMapping = yamlMapping{jsonObjectOf(items[i]), node}
		if node.Kind != yaml.MappingNode || todos[i].text("content", "id") == "" {
			return nil, nil, front.fault(node, "this todo has no id and no content: give it both")
		}
	}
	return front, todos, nil
}

func readCursor(in input) (*Plan, error) {
	front, todos, err := cursorTodos(in.path, in.text)
	if err != nil {
		return nil, err
	}
	d, err := newDraft(in, len(todos))
	if err != nil {
		return nil, err
	}
	d.enter(-1, "Tasks")
	graph := slices.ContainsFunc(todos, func(todo cursorTodo) bool { return todo.find("dependencies") >= 0 })
	ids := make(map[string]string, len(todos))
	for _, todo := range todos {
		ids[strings.ToLower(jsonID(todo.text("id")))] = jsonID(todo.text("id"))
	}
	for _, todo := range todos {
		if _, err := front.set(todo.node, "status", "completed", ""); err != nil {
			return nil, err
		}
		content, line := todo.text("content"), front.lineOf(todo.node)-1
		t := Task{
			ID: jsonID(todo.text("id")), Title: jsonTitle(content), Done: todo.done(), Files: filesIn(content),
			Body:      jsonParagraphs(content, jsonOthers(todo.jsonObject, "id content status dependencies")),
			DependsOn: jsonIDs(todo.items("dependencies")), Skipped: jsonSetAside(jsonTitle(content), todo.status()),
		}
		t.Title, t.marks.parallel = cutParallelTag(t.Title)
		named, whole := listedIn(parseMarkdown(content).allClauses(), func(word string) string { return ids[strings.ToLower(word)] })
		t.DependsOn, t.Explicit = append(t.DependsOn, named...), whole && !graph
		d.add(line, t, graph)
		switch status := todo.status(); {
		case status == "cancelled" || status == "canceled":
			d.plan.Tasks[len(d.plan.Tasks)-1].Skipped = true
			d.warn(line, "%s is cancelled, so it will be skipped", cmp.Or(t.ID, "this todo"))
		case !t.Done && !t.Skipped && !slices.Contains([]string{"", "pending", "inprogress"}, status):
			d.warn(line, "the status %q is not one of Cursor's, so the todo counts as open", todo.text("status"))
		}
	}
	p := d.complete()
	joinExplicit(p.Tasks)
	p.Title, p.Name = jsonTitle(front.text("name"), p.Title), cursorHash.ReplaceAllString(nameOf(in.path, false), "")
	p.Overview = jsonParagraphs(front.text("overview"), front.body())
	return p, nil
}

func renderCursor(p *Plan, progress Progress) ([]File, error) {
	e, err := newEditor(p, progress)
	if err != nil {
		return nil, err
	}
	front, todos, err := cursorTodos(e.path, e.text)
	if err := cmp.Or(err, e.expect(len(todos))); err != nil {
		return nil, err
	}
	for i, todo := range todos {
		m := e.marks[i]
		if m == nil || todo.done() == (m.State == Done) {
			continue
		}
		status := "pending"
		if m.State == Done {
			status = "completed"
		}
		edit, err := front.set(todo.node, "status", status, "")
		if err != nil {
			return nil, err
		}
		e.replace(edit.start, edit.end, edit.text)
	}
	return []File{e.file()}, nil
}
