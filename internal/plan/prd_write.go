package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// prdBlocked starts the line of a story's notes that says why it is blocked.
const prdBlocked = "[BLOCKED]"

func prdRender(p *Plan, progress Progress) ([]File, error) {
	source := p.Sources[0]
	text, encode := decode(source.Data)
	_, stories, err := prdStories(source.Path, text)
	if err != nil {
		return nil, err
	}
	if len(stories) != len(p.Tasks) {
		return nil, fmt.Errorf("%s has %d stories, but the plan has %d tasks", source.Path, len(stories), len(p.Tasks))
	}
	editor, allowed := &jsonEditor{text: text}, allowanceOf(p)
	for i, mark := range jsonMarks(p, progress) {
		if mark != nil {
			prdMark(editor, stories[i], mark, allowed)
			prdNote(editor, stories[i], mark)
		}
	}
	return []File{{Path: source.Path, Data: encode(editor.String())}}, nil
}

func prdMark(editor *jsonEditor, story jsonObject, mark *Mark, allowed allowance) {
	done := mark.State == Done
	if !done && !prdDone(story) {
		return
	}
	hasStatus := story.text("status") != ""
	if key := prdFlag(story); key != "" {
		editor.setFlag(story, key, done)
	} else if done {
		editor.setFlag(story, "passes", true)
	}
	if hasStatus && prdStatusDone(story) != done {
		editor.setText(story, "status", map[bool]string{true: "done", false: "open"}[done])
	}
	for _, item := range prdCriteria(story) {
		o := jsonObjectOf(item)
		flag := o.find("passes", "done")
		if flag < 0 {
			continue
		}
		c := jsonCriterionOf(item)
		met := done && jsonMet(c, mark, allowed)
		editor.setFlag(o, o.members[flag].name, met)
		if met && !c.Done && c.commands != nil && !allowed.leavesOut(c) && o.find("lastrun") >= 0 && !mark.At.IsZero() {
			editor.setText(o, "lastRun", mark.At.UTC().Format(time.RFC3339))
		}
	}
}

// prdNote adds pawl's line after the author's notes.
func prdNote(editor *jsonEditor, story jsonObject, mark *Mark) {
	line := ""
	switch note := collapseSpaces(strings.ToValidUTF8(mark.Note, "?")); mark.State {
	case Done:
		line = strings.TrimSpace(strings.TrimPrefix(note, prdBlocked))
	case Blocked:
		line = strings.TrimSpace(prdBlocked + " " + note)
	}
	notes := story.get("notes")
	if notes.IsObject() {
		return
	}
	if notes.IsArray() {
		if mark.State == Done {
			editor.pushNew(story, "notes", []string{line})
		}
		return
	}
	var lines []string
	if notes.String() != "" {
		lines = slices.DeleteFunc(strings.Split(notes.String(), "\n"), func(old string) bool {
			return strings.HasPrefix(old, prdBlocked) && old != line
		})
	}
	if line != "" && !slices.Contains(lines, line) {
		lines = append(lines, line)
	}
	if text := strings.Join(lines, "\n"); text != notes.String() {
		editor.setText(story, "notes", text)
	}
}
