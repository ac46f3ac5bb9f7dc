package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

func beadsRender(p *Plan, progress Progress) ([]File, error) {
	if p.Tracker != "" {
		return slices.Clone(p.Sources), nil
	}
	marks := map[int]*Mark{}
	for i, mark := range jsonMarks(p, progress) {
		marks[p.Tasks[i].Line] = mark
	}
	source := p.Sources[0]
	text, encode := decode(source.Data)
	var out strings.Builder
	number := 0
	for line := range beadsLinesOf(text) {
		number++
		if marks[number] != nil {
			doc, err := jsonParse(source.Path, line, number, beadsExample)
			if err != nil {
				return nil, err
			}
			line = beadsMark(line, jsonObjectOf(doc.root), marks[number])
		}
		out.WriteString(line)
	}
	return []File{{Path: source.Path, Data: encode(out.String())}}, nil
}

func beadsReason(mark *Mark) string { return cmp.Or(strings.TrimSpace(mark.Note), "Completed") }

func beadsMark(line string, issue jsonObject, mark *Mark) string {
	status := cmp.Or(map[State]string{Running: "in_progress", Done: "closed", Blocked: "blocked"}[mark.State], "open")
	if jsonName(cmp.Or(issue.text("status"), "open")) == jsonName(status) {
		return line
	}
	editor := &jsonEditor{text: line}
	editor.setText(issue, "status", status)
	at := mark.At.UTC().Format(time.RFC3339)
	// An import keeps whichever of the line and the database was updated later.
	if issue.find("updatedat") >= 0 && !mark.At.IsZero() {
		editor.setText(issue, "updated_at", at)
	}
	if mark.State == Done {
		editor.setText(issue, "closed_at", at)
		editor.setText(issue, "close_reason", beadsReason(mark))
	} else {
		editor.remove(issue, "closed_at")
		editor.remove(issue, "close_reason")
	}
	return editor.String()
}
