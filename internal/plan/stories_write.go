package plan

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

func storiesRender(p *Plan, progress Progress) ([]File, error) {
	files := slices.Clone(p.Sources)
	position := make(map[string]int, len(files))
	own := make(map[string]bool, len(files))
	for i, file := range files {
		position[file.Path] = i
		entry := storiesEntryOf(filepath.Base(filepath.Dir(file.Path)))
		own[entry.spec], own[entry.status] = true, true
	}
	allowed := allowanceOf(p)
	for i, mark := range jsonMarks(p, progress) {
		if mark == nil {
			continue
		}
		t := p.Tasks[i]
		at := position[t.Source]
		if dir := filepath.Dir(t.Source); t.Source == storiesEntryOf(dir).spec {
			at = len(files)
			files = append(files, File{Path: storiesEntryOf(dir).status, Data: storiesBlank(filepath.Base(dir), t)})
		}
		text, encode := decode(files[at].Data)
		status, err := storiesStatus(files[at].Path, text)
		if err != nil {
			return nil, err
		}
		w := storiesWriter{jsonEditor: &jsonEditor{text: text}, status: status, mark: mark,
			wasDone: storiesDone(status), allowed: allowed}
		w.state(t.Title, own)
		w.boxes(storiesCriteria(status), true)
		w.boxes(status.get("checklist"), false)
		w.history()
		files[at].Data = encode(w.String())
	}
	return files, nil
}

// storiesBlank is the status.json of a story that has none yet.
func storiesBlank(id string, t Task) []byte {
	var criteria []string
	for _, c := range t.Criteria {
		manual := ""
		if c.Manual && !jsonCriterion(c.Text).Manual { // its text does not show it
			manual = `,"manual":true`
		}
		criteria = append(criteria, `{"text":`+jsonQuote(c.Text)+`,"done":false,"notes":""`+manual+`}`)
	}
	blank := gjson.Parse(`{"story_id":` + jsonQuote(id) + `,"title":` + jsonQuote(t.Title) + `,"status":"pending",` +
		`"focus":"","dependencies":[],"criteria":` + jsonList(criteria) + `,"checklist":[],"worker_notes":"",` +
		`"notes_history":[],"iteration":0,"iteration_history":[],"failed_reasons":[],"commit_hash":"",` +
		`"files_modified":[],"learnings":[],"created_at":""}`)
	return []byte(blank.Get("@pretty").Raw)
}

// storiesWriter brings one status.json in line with its mark.
type storiesWriter struct {
	*jsonEditor
	status  jsonObject
	mark    *Mark
	wasDone bool
	allowed allowance
}

func storiesTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02T15:04:05.999Z")
}

func (w storiesWriter) state(title string, own map[string]bool) {
	word := map[State]string{Running: "in_progress", Done: "completed", Blocked: "failed"}[w.mark.State]
	word = cmp.Or(word, "pending")
	if word != storiesState(w.status) {
		w.setText(w.status, "status", word)
	}
	if w.mark.State != Done {
		w.setText(w.status, "commit_hash", "")
	} else if w.mark.Commit != "" || storiesState(w.status) != "completed" {
		w.setText(w.status, "commit_hash", w.mark.Commit)
	}
	files := slices.DeleteFunc(slices.Clone(w.mark.Files), func(file string) bool {
		return own[path.Join(path.Base(path.Dir(file)), path.Base(file))]
	})
	undone := w.wasDone && w.mark.State != Done
	if (len(files) > 0 || undone) && !slices.Equal(files, w.status.texts("filesmodified")) {
		w.set(w.status, "files_modified", jsonList(jsonQuoteAll(files)))
	}
	var focus string
	var learnings []string
	for _, it := range w.mark.Iterations {
		focus, learnings = cmp.Or(it.Focus, focus), append(learnings, it.Learnings...)
	}
	if focus == "" && w.mark.atWork() && w.status.text("focus") == "" { // until an agent reports its own
		focus = title
	}
	if focus != "" {
		w.setText(w.status, "focus", focus)
	}
	w.pushNew(w.status, "learnings", learnings)
	if len(w.mark.Iterations) > 0 && w.status.text("createdat") == "" {
		w.setText(w.status, "created_at", storiesTime(w.mark.Iterations[0].Started))
	}
}

// storiesKey lets an agent name a criterion without getting its case, spacing or backticks right.
func storiesKey(text string) string {
	return strings.TrimRight(strings.ToLower(collapseSpaces(strings.ReplaceAll(text, "`", ""))), ".")
}

// claims returns the agents' last word on each criterion. A claim from a failed attempt meets nothing, and nor does
// one that the whole story is done: that stands or falls with the checks.
func (w storiesWriter) claims() map[string]CriterionNote {
	claims := map[string]CriterionNote{}
	for _, it := range w.mark.Iterations {
		trusted := it.Failure == "" && it.Outcome != "done" && it.Outcome != "noop"
		for _, claim := range it.Criteria {
			key := storiesKey(claim.Text)
			last := claims[key]
			last.Notes = cmp.Or(claim.Notes, last.Notes)
			if trusted || !claim.Done {
				last.Text, last.Done = claim.Text, claim.Done
			}
			claims[key] = last
		}
	}
	return claims
}

// boxes ticks the criteria, which decide whether the story is done, or the checklist, which does not.
func (w storiesWriter) boxes(list gjson.Result, decisive bool) {
	boxes, claims := storiesBoxes(list), w.claims()
	met := make([]bool, len(boxes))
	open, claimed := false, -1
	for i, box := range boxes {
		claim := claims[storiesKey(box.Text)]
		met[i] = box.Done && !w.wasDone
		switch {
		case w.mark.State == Done:
			met[i] = jsonMet(box.Criterion, w.mark, w.allowed)
		case box.Manual || w.allowed.leavesOut(box.Criterion):
			met[i] = met[i] || w.mark.Confirmed
		case claim.Text != "":
			met[i], claimed = claim.Done, i
		}
		open = open || !box.Manual && !met[i]
	}
	// All criteria met would read as done, which only pawl's checks may decide.
	if decisive && w.mark.State != Done && !open {
		if claimed < 0 {
			claimed = slices.IndexFunc(boxes, func(box storiesBox) bool { return !box.Manual })
		}
		if claimed >= 0 {
			met[claimed] = false
		}
	}
	for i, box := range boxes {
		key := "done"
		if box.object.find("passes") >= 0 {
			key = "passes"
		}
		w.setFlag(box.object, key, met[i])
		if decisive {
			w.criterionNotes(box, claims[storiesKey(box.Text)].Notes, w.mark.State == Done && !box.Manual && !met[i])
		}
	}
}

func (w storiesWriter) criterionNotes(box storiesBox, claimed string, unverified bool) {
	const why = storiesUnverified + ": its check did not run."
	old := box.object.text("notes")
	notes := strings.TrimSpace(cmp.Or(claimed, strings.TrimPrefix(old, why)))
	if unverified {
		notes = strings.TrimSpace(why + " " + notes)
	}
	if notes != old {
		w.setText(box.object, "notes", notes)
	}
}

// history merges the mark's iterations into those in the file. It knows its own entries by when they started, and
// numbers new ones after the highest, since other workers count too.
func (w storiesWriter) history() {
	counted := int(w.status.get("iteration").Int())
	highest := counted
	started, noted, said := map[string][]jsonObject{}, map[int]bool{}, map[string]bool{"": true}
	for _, item := range jsonItems(w.status.get("iterationhistory")) {
		entry := jsonObjectOf(item)
		highest = max(highest, int(entry.get("iteration").Int()))
		if at := entry.get("startedat"); at.Exists() {
			started[at.Str] = append(started[at.Str], entry)
		}
	}
	for _, item := range jsonItems(w.status.get("noteshistory")) {
		entry := jsonObjectOf(item)
		number := int(entry.get("iteration").Int())
		highest, noted[number], said[entry.text("note")] = max(highest, number), true, true
	}
	earlier := highest
	var entries, notes, reasons []string
	latest, failure := "", ""
	for _, it := range w.mark.Iterations {
		note, action := strings.TrimSpace(it.Note), storiesAction(it)
		var number int
		if at := storiesTime(it.Started); len(started[at]) > 0 {
			entry := started[at][0]
			started[at], number = started[at][1:], int(entry.get("iteration").Int())
			w.setText(entry, "action", action)
			w.setText(entry, "notes", note)
			w.setText(entry, "completed_at", storiesTime(it.Ended))
		} else {
			highest++
			number = highest
			entries = append(entries, fmt.Sprintf(
				`{"iteration":%d,"action":%s,"notes":%s,"started_at":%q,"completed_at":%q}`,
				number, jsonQuote(action), jsonQuote(note), at, storiesTime(it.Ended)))
		}
		if note != "" && !noted[number] {
			notes = append(notes, storiesNote(number, note, it.Ended))
		}
		failure = it.Failure
		if failure != "" {
			reasons = append(reasons, fmt.Sprintf("Iteration %d: %s", number, failure))
		}
		latest, said[note] = cmp.Or(note, latest), true
	}
	if w.mark.State == Blocked && failure == "" {
		reasons = append(reasons, w.mark.Note)
	}
	latest = cmp.Or(strings.TrimSpace(w.mark.Note), latest)
	if latest != "" {
		// The note that this one replaces may be written down nowhere else.
		old := w.status.text("workernotes")
		if old != jsonText(gjson.Parse(jsonQuote(latest))) && !said[old] &&
			!slices.Contains(w.status.texts("failedreasons"), old) {
			notes = slices.Insert(notes, 0, storiesNote(w.lastEnded(earlier), old, w.mark.At))
		}
		w.setText(w.status, "worker_notes", latest)
	}
	if highest != counted && len(w.mark.Iterations) > 0 {
		w.set(w.status, "iteration", strconv.Itoa(highest))
	}
	w.push(w.status, "notes_history", notes)
	w.push(w.status, "iteration_history", entries)
	w.pushNew(w.status, "failed_reasons", reasons)
}

// lastEnded steps back from an iteration that the file shows as running, whose own note is still to come.
func (w storiesWriter) lastEnded(number int) int {
	for _, item := range jsonItems(w.status.get("iterationhistory")) {
		if entry := jsonObjectOf(item); int(entry.get("iteration").Int()) == number &&
			entry.text("action") == "running" {
			return number - 1
		}
	}
	return number
}

func storiesAction(it Iteration) string {
	switch {
	case it.Ended.IsZero():
		return "running"
	case it.Failure != "":
		return "failed"
	}
	return cmp.Or(it.Outcome, "ended")
}

func storiesNote(number int, note string, at time.Time) string {
	return fmt.Sprintf(`{"iteration":%d,"note":%s,"timestamp":%q}`, number, jsonQuote(note), storiesTime(at))
}
