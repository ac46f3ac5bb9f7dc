package plan

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// storiesUnverified starts the notes of a criterion that pawl left open in a story that it finished.
const storiesUnverified = "Not verified"

func storiesStatus(path, text string) (jsonObject, error) {
	doc, err := jsonParse(path, text, 1, storiesExample)
	if err != nil {
		return jsonObject{}, err
	}
	status := jsonObjectOf(doc.root)
	if len(status.members) == 0 {
		return status, doc.fault(doc.root, `a story's status must be an object with a "story_id"`)
	}
	if storiesState(status) == "" {
		at := status.get("status")
		return status, doc.fault(at, `"status" is %s, but must be pending, in_progress, completed or failed`, at.Raw)
	}
	return status, nil
}

// storiesState returns a story's status in its usual spelling, or "" for an unknown one.
func storiesState(status jsonObject) string {
	switch word := jsonName(status.text("status")); word {
	case "", "pending", "todo", "open", "ready", "notstarted":
		return "pending"
	case "inprogress", "running", "started":
		return "in_progress"
	case "completed", "complete", "done":
		return "completed"
	case "failed", "blocked":
		return "failed"
	case "skipped", "deferred":
		return word
	}
	return ""
}

func storiesCriteria(status jsonObject) gjson.Result {
	return status.get("criteria", "acceptancecriteria")
}

// storiesBox is a criterion or a checklist item that can be ticked.
type storiesBox struct {
	Criterion
	object jsonObject
}

func storiesBoxes(list gjson.Result) []storiesBox {
	var boxes []storiesBox
	for _, item := range jsonItems(list) {
		if c := jsonCriterionOf(item); item.IsObject() && c.Text != "" {
			boxes = append(boxes, storiesBox{c, jsonObjectOf(item)})
		}
	}
	return boxes
}

// storiesDone goes by the criteria that need no person, and by the status where there are none.
func storiesDone(status jsonObject) bool {
	state := storiesState(status)
	met := false
	for _, item := range jsonItems(storiesCriteria(status)) {
		c := jsonCriterionOf(item)
		switch {
		case !item.IsObject() || c.Text == "" || c.Manual:
		case c.Done:
			met = true
		case state != "completed" || !strings.HasPrefix(jsonObjectOf(item).text("notes"), storiesUnverified):
			return false
		}
	}
	return state == "completed" || met && state != "failed"
}

func storiesChecklist(status jsonObject) string {
	var out strings.Builder
	for _, item := range jsonCriteria(status.items("checklist")) {
		box := "[ ]"
		if item.Done {
			box = "[x]"
		}
		fmt.Fprintf(&out, "\n- %s %s", box, item.Text)
	}
	if out.Len() == 0 {
		return ""
	}
	return "Checklist:\n" + out.String()
}

// storiesNotes gathers what earlier workers wrote down, each text once.
func storiesNotes(status jsonObject, title string) string {
	var lines []string
	seen := map[string]bool{"": true}
	add := func(label, text string) {
		if !seen[text] {
			seen[text] = true
			lines = append(lines, "- "+label+": "+text)
		}
	}
	for _, key := range []string{"noteshistory", "iterationhistory"} {
		for _, item := range jsonItems(status.get(key)) {
			entry := jsonObjectOf(item)
			add("Earlier", jsonText(item))
			add(strings.TrimSpace("Iteration "+entry.text("iteration")), entry.text("note", "notes"))
		}
	}
	for _, item := range jsonItems(storiesCriteria(status)) {
		criterion := jsonObjectOf(item)
		add(`On "`+jsonCriterionText(criterion)+`"`, criterion.text("notes"))
	}
	for _, reason := range status.texts("failedreasons") {
		add("Failed", reason)
	}
	for _, learning := range status.texts("learnings") {
		add("Learned", learning)
	}
	add("Last note", status.text("workernotes"))
	if focus := status.text("focus"); focus != title {
		add("Focus", focus)
	}
	return strings.Join(lines, "\n")
}
