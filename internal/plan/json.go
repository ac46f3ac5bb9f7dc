package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/textutil"
)

// jsonDoc is a valid JSON text and where it came from.
type jsonDoc struct {
	path string
	text string
	root gjson.Result
	// firstLine is the line of the file on which text starts.
	firstLine int
	newlines  []int
	example   string
}

// jsonFault is an error in a plan's file, with what would work.
func jsonFault(path string, line int, example, message string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s\nFor example:\n\n    %s", path, line, fmt.Sprintf(message, args...),
		strings.ReplaceAll(example, "\n", "\n    "))
}

func jsonParse(path, text string, firstLine int, example string) (*jsonDoc, error) {
	d := &jsonDoc{path: path, text: text, firstLine: firstLine, example: example}
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
			d.newlines = append(d.newlines, i)
		}
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); errors.As(err, &syntax) {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return nil, d.fault(gjson.Result{Index: int(syntax.Offset) - 1}, "the JSON is nested past the limit of 10,000 levels")
		}
		at, cause := jsonCause(text, syntax)
		return nil, d.fault(gjson.Result{Index: at}, "broken JSON: %s", cause)
	}
	d.root = gjson.Parse(text)
	d.root.Raw = strings.TrimSpace(d.root.Raw)
	return d, nil
}

// looksLikeJSON says that a file is meant as JSON, valid or not.
func looksLikeJSON(in input) bool {
	return !in.dir && (jsonStart(in.text) == "{" || strings.EqualFold(filepath.Ext(in.path), ".json"))
}

func (d *jsonDoc) line(at gjson.Result) int {
	before, _ := slices.BinarySearch(d.newlines, at.Index)
	return d.firstLine + before
}

func (d *jsonDoc) fault(at gjson.Result, message string, args ...any) error {
	return jsonFault(d.path, d.line(at), d.example, message, args...)
}

// jsonObject is an object whose members know their place in the text. Keys are looked up in lower case and without
// separators, so that "dependson" finds dependsOn and depends_on.
type jsonObject struct {
	gjson.Result
	members []jsonMember
}

type jsonMember struct {
	name       string
	key, value gjson.Result
}

func jsonName(key string) string {
	return strings.ToLower(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, key))
}

// jsonObjectOf gives a value that is not an object no members.
func jsonObjectOf(value gjson.Result) jsonObject {
	o := jsonObject{Result: value}
	if value.IsObject() {
		// Near enough the number of keys to save growing the list.
		o.members = make([]jsonMember, 0, min(strings.Count(value.Raw, `":`), 16))
		value.ForEach(func(key, value gjson.Result) bool {
			o.members = append(o.members, jsonMember{jsonName(key.Str), key, value})
			return true
		})
	}
	return o
}

// find returns the position of the first of the names that is a key, or -1. Of repeated keys the last counts.
func (o jsonObject) find(names ...string) int {
	for _, name := range names {
		for i := len(o.members) - 1; i >= 0; i-- {
			if o.members[i].name == name {
				return i
			}
		}
	}
	return -1
}

func (o jsonObject) get(names ...string) gjson.Result {
	if i := o.find(names...); i >= 0 {
		return o.members[i].value
	}
	return gjson.Result{}
}

// items returns the items of all of the named values.
func (o jsonObject) items(names ...string) []gjson.Result {
	var items []gjson.Result
	for _, name := range names {
		items = append(items, jsonItems(o.get(name))...)
	}
	return items
}

// text returns the first of the named values that says something.
func (o jsonObject) text(names ...string) string {
	for _, name := range names {
		if text := jsonText(o.get(name)); text != "" {
			return text
		}
	}
	return ""
}

// texts returns the strings in all of the named values.
func (o jsonObject) texts(names ...string) []string {
	var texts []string
	for _, item := range o.items(names...) {
		if text := jsonText(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// jsonText is a string, a number as it is written, or a list of those on a line each.
func jsonText(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return strings.TrimSpace(strings.ReplaceAll(value.Str, "\r\n", "\n"))
	case value.Type == gjson.Number:
		return value.Raw
	case value.IsArray():
		var lines []string
		for _, item := range jsonItems(value) {
			if !item.IsArray() && !item.IsObject() {
				lines = append(lines, jsonText(item))
			}
		}
		return strings.TrimSpace(strings.Join(lines, "\n"))
	}
	return ""
}

// jsonItems returns a list's items. A lone value is a list of one, and null of none.
func jsonItems(value gjson.Result) []gjson.Result {
	if value.Type == gjson.Null {
		return nil
	}
	if !value.IsArray() {
		return []gjson.Result{value}
	}
	var items []gjson.Result
	value.ForEach(func(_, item gjson.Result) bool {
		items = append(items, item)
		return true
	})
	return items
}

// jsonReader reads the files of one plan.
type jsonReader struct{ total int64 }

// count adds to the plan's size: a file, or text that a task repeats from elsewhere.
func (r *jsonReader) count(path string, bytes int64) error {
	r.total += bytes
	if r.total > maxPlanBytes {
		return errTooLarge(path)
	}
	return nil
}

func (r *jsonReader) read(path string) (File, string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, "", err
	}
	if !info.Mode().IsRegular() {
		return File{}, "", fmt.Errorf("%s is not a regular file: remove it, or put the file in its place", path)
	}
	if err := r.count(path, info.Size()); err != nil {
		return File{}, "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxPlanBytes))
	text := textutil.Decode(data)
	return File{Path: path, Data: data}, text, err
}

// jsonFolders returns the paths of a folder's subfolders in natural order.
func jsonFolders(dir string) []string {
	entries, _ := os.ReadDir(dir) // A folder that cannot be listed offers no tasks, which is reported.
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && (entry.IsDir() || entry.Type()&os.ModeSymlink != 0) {
			names = append(names, entry.Name())
		}
	}
	slices.SortFunc(names, jsonNatural)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// jsonMarkdown returns the paths of a folder's Markdown files in natural order.
func jsonMarkdown(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name[0] != '.' && strings.EqualFold(filepath.Ext(name), ".md") {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, jsonNatural)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
