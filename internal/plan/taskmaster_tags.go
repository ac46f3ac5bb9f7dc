package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/textutil"
)

const taskmasterMainTag = "master"

// taskmasterTag is one of a file's lists of tasks.
type taskmasterTag struct {
	name     string
	list     gjson.Result
	tasks    []gjson.Result
	metadata jsonObject
	// before counts the tasks of the tags above it.
	before int
}

// taskmasterTags returns a file's tags. A file from before tags has the one that Task Master would move its tasks to.
func taskmasterTags(path, text string) (*jsonDoc, []taskmasterTag, error) {
	doc, err := jsonParse(path, text, 1, taskmasterExample)
	if err != nil {
		return nil, nil, err
	}
	var tags []taskmasterTag
	count := 0
	add := func(name string, o jsonObject) {
		if list := o.get("tasks"); list.IsArray() {
			tasks := jsonItems(list)
			tags = append(tags, taskmasterTag{name, list, tasks, jsonObjectOf(o.get("metadata", "meta")), count})
			count += len(tasks)
		}
	}
	root := jsonObjectOf(doc.root)
	for _, m := range root.members {
		add(m.key.Str, jsonObjectOf(m.value))
	}
	if !slices.ContainsFunc(tags, func(tag taskmasterTag) bool { return tag.name == taskmasterMainTag }) {
		add(taskmasterMainTag, root)
	}
	if len(tags) == 0 {
		return nil, nil, doc.fault(doc.root, `no tasks: it needs a "tasks" list, at the top or in a tag`)
	}
	return doc, tags, nil
}

// taskmasterCurrentTag returns the tag that the project's state names, if it has one.
func taskmasterCurrentTag(tasksFile string) (string, error) {
	dir := filepath.Dir(filepath.Dir(tasksFile))
	if filepath.Base(dir) != ".taskmaster" {
		dir = filepath.Join(dir, ".taskmaster")
	}
	path := filepath.Join(dir, "state.json")
	_, text, err := new(jsonReader).read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the current tag: %w", err)
	}
	doc, err := jsonParse(path, text, 1, `{"currentTag": "master"}`)
	if err != nil {
		return "", err
	}
	return jsonObjectOf(doc.root).text("currenttag"), nil
}

// taskmasterChoose picks the tag to run: the fixed one, or else the current one, the main one or the only one.
func taskmasterChoose(doc *jsonDoc, tags []taskmasterTag, fixed string) (tag taskmasterTag, warnings []string, err error) {
	const how = "choose with `task-master use-tag NAME`"
	names := make([]string, len(tags))
	for i := range tags {
		names[i] = tags[i].name
	}
	list := func(names []string) string { return textutil.Line(strings.Join(names, ", "), 200) }
	wanted := fixed
	if fixed == "" {
		wanted, err = taskmasterCurrentTag(doc.path)
		if err != nil {
			return tag, nil, err
		}
	}
	at := slices.Index(names, wanted)
	if at < 0 && fixed != "" {
		return tag, nil, doc.fault(doc.root, "the tag %q, which this feature runs, is gone", fixed)
	}
	if at < 0 {
		at = slices.Index(names, taskmasterMainTag)
		if at < 0 && len(tags) > 1 {
			return tag, nil, doc.fault(doc.root, "none of the tags (%s) is the current one; %s", list(names), how)
		}
		at = max(at, 0)
		if wanted != "" {
			warnings = append(warnings, fmt.Sprintf("the current tag, %q, is not in the file, so %q is read",
				textutil.Cut(wanted, 60), names[at]))
		}
	}
	tag, others := tags[at], ""
	if len(tags) > 1 {
		others = fmt.Sprintf("; for another (%s), %s", list(slices.Delete(names, at, at+1)), how)
		warnings = append(warnings, fmt.Sprintf("only the tag %q is read%s", tag.name, others))
	}
	if len(tag.tasks) == 0 {
		return tag, nil, doc.fault(tag.list, "no tasks in the tag %q%s", tag.name, others)
	}
	return tag, warnings, nil
}
