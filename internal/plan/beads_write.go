package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

func beadsRender(p *Plan, progress Progress) ([]File, error) {
	type place struct{ line, entry int }
	marks := map[place]*Mark{}
	for t, mark := range markedTasks(p, progress) {
		marks[place{t.Line, t.Entry}] = mark
	}
	if p.Tracker != "" || len(marks) == 0 {
		return slices.Clone(p.Sources), nil
	}
	source := p.Sources[0]
	text, encode := decode(source.Data)
	issues, err := beadsParse(source.Path, text)
	if err != nil {
		return nil, err
	}
	file := &jsonEditor{text: text}
	for _, issue := range issues {
		if mark := marks[place{issue.line, issue.entry}]; mark != nil {
			editor := &jsonEditor{text: text[issue.offset:]}
			beadsMark(editor, issue, mark)
			for _, edit := range editor.edits {
				file.edits = append(file.edits, jsonEdit{issue.offset + edit.start, issue.offset + edit.end, edit.text})
			}
		}
	}
	return []File{{Path: source.Path, Data: encode(file.String())}}, nil
}

// beadsReason is the agent's note, unless one such as "Fixed the failed test" would start the work for a failure.
func beadsReason(issue beadsIssue, mark *Mark) string {
	if note := strings.TrimSpace(mark.Note); note != "" && (!issue.hasFallback || !beadsFailure.MatchString(note)) {
		return note
	}
	return "Completed"
}

func beadsMark(editor *jsonEditor, issue beadsIssue, mark *Mark) {
	status := cmp.Or(map[State]string{Running: "in_progress", Done: "closed", Blocked: "blocked"}[mark.State], "open")
	if cmp.Or(issue.status, "open") == jsonName(status) {
		return
	}
	o := issue.jsonObject
	editor.setText(o, "status", status)
	at := mark.At.UTC().Format(time.RFC3339)
	// An import keeps whichever of the line and the database was updated later.
	if o.find("updatedat") >= 0 && !mark.At.IsZero() {
		editor.setText(o, "updated_at", at)
	}
	if mark.State == Done {
		editor.setText(o, "closed_at", at)
		editor.setText(o, "close_reason", beadsReason(issue, mark))
	} else {
		editor.remove(o, "closed_at")
		editor.remove(o, "close_reason")
	}
}
