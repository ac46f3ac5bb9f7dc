package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	progressFile   = "progress.md"
	scratchpadFile = "scratchpad.md"
	noteField      = "- Note: "
)

// journal is a side file that only grows. Each entry carries a key in a comment, so that none is written twice.
type journal struct {
	path, title string
	data        []byte
	lines       map[string]bool
	entries     []journalEntry
}

type journalEntry struct {
	at   time.Time
	text string
}

func openJournal(p *Plan, name, title string) (*journal, error) {
	j := &journal{path: filepath.Join(filepath.Dir(p.Sources[0].Path), name), title: title, lines: map[string]bool{}}
	var err error
	j.data, err = p.sideFile(j.path)
	if err != nil {
		return nil, err
	}
	text := textutil.Decode(j.data)
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		j.lines[strings.TrimSpace(line)] = true
	}
	return j, nil
}

func (j *journal) has(line string) bool { return j.lines[line] }

// add appends an entry, unless the journal has its key. Empty lines are left out.
func (j *journal) add(key string, at time.Time, heading string, lines ...string) {
	key = "<!-- pawl " + key + " -->"
	if j.has(key) {
		return
	}
	j.lines[key] = true
	text := heading + "\n" + key + "\n"
	lines = slices.DeleteFunc(lines, func(s string) bool { return s == "" })
	if len(lines) > 0 {
		text += "\n" + strings.Join(lines, "\n") + "\n"
	}
	j.entries = append(j.entries, journalEntry{at, text})
}

// journalFiles returns the journals that exist or have something to say.
func journalFiles(journals ...*journal) []File {
	var files []File
	for _, j := range journals {
		if j.data == nil && len(j.entries) == 0 {
			continue
		}
		text, encode := decode(j.data)
		eol := lineEndOf(text)
		var b strings.Builder
		if len(j.entries) > 0 && text == "" {
			b.WriteString(j.title + "\n")
		} else if len(j.entries) > 0 && !strings.HasSuffix(text, eol) {
			b.WriteString("\n")
		}
		slices.SortStableFunc(j.entries, func(a, b journalEntry) int { return a.at.Compare(b.at) })
		for _, entry := range j.entries {
			b.WriteString("\n" + entry.text)
		}
		files = append(files, File{Path: j.path, Data: encode(text + strings.ReplaceAll(b.String(), "\n", eol))})
	}
	return files
}

func journalField(name string, values ...string) string {
	text := inlineText(strings.Join(values, "; "))
	if text == "" {
		return ""
	}
	return "- " + name + ": " + text
}

// phxJournals brings progress.md and scratchpad.md up to date.
func phxJournals(p *Plan, progress Progress) (log, scratchpad *journal, err error) {
	log, err = openJournal(p, progressFile, "# Progress: "+p.Name)
	if err != nil {
		return nil, nil, err
	}
	scratchpad, err = openJournal(p, scratchpadFile, "# Scratchpad: "+p.Name)
	if err != nil {
		return nil, nil, err
	}
	for t, m := range markedTasks(p, progress) {
		logTask(log, scratchpad, t, m)
	}
	for _, s := range progress.Stops {
		scratchpad.add(fmt.Sprintf("stop %d", s.At.UnixMilli()), s.At,
			fmt.Sprintf("### [%s] HANDOFF: %s", s.At.Format("15:04"), p.Name),
			fmt.Sprintf("- Status: %d/%d tasks done", s.Done, s.Total),
			cmp.Or(journalField("Blockers", s.Blockers...), "- Blockers: none"),
			journalField("Next", s.Next+" "+textutil.Cut(s.NextTitle, 200)),
			journalField("Key decisions", distinct(slices.Clone(s.Decisions))...))
	}
	return log, scratchpad, nil
}

func logTask(log, scratchpad *journal, t *Task, m *Mark) {
	name := t.ID + " " + textutil.Cut(inlineText(t.Title), 100)
	heading := func(at time.Time, event string) string {
		return fmt.Sprintf("## %s %s: %s", at.Format("2006-01-02 15:04"), event, name)
	}
	// An ending is keyed by the iteration before it, which stays the same however often it is rendered.
	key := t.ID
	var tried, deadEnds []string
	blocker := func(at time.Time, note string) {
		why := journalField("Why", textutil.Cut(note, 2000))
		log.add("blocked "+key, at, heading(at, "BLOCKER"), why)
		scratchpad.add("blocked "+key, at, fmt.Sprintf("### [%s] DEAD-END: %s", at.Format("15:04"), name),
			append(slices.Clip(tried), journalField("Dead ends", distinct(slices.Clone(deadEnds))...), why)...)
	}
	for i, it := range m.Iterations {
		key = fmt.Sprintf("%s %d %d", t.ID, it.Number, it.Started.Unix())
		iteration := fmt.Sprintf("- Iteration: %d", it.Number)
		log.add("start "+key, it.Started, heading(it.Started, "Started"), iteration)
		if it.Failure != "" {
			log.add("failure "+key, it.Ended, heading(it.Ended, "FAIL"), iteration,
				journalField("Tried", it.Note), journalField("Failure", textutil.Cut(it.Failure, 1000)))
		}
		if it.Handoff != nil {
			deadEnds = append(deadEnds, it.Handoff.DeadEnds...)
			log.add("handoff "+key, it.Ended, heading(it.Ended, "Continued"), iteration,
				journalField("Done", cmp.Or(it.Handoff.Done, it.Note)), journalField("Remaining", it.Handoff.Remaining))
		}
		tried = append(tried, journalField(fmt.Sprintf("Tried (%d)", it.Number), textutil.Cut(it.Note, 500)),
			journalField(fmt.Sprintf("Failed (%d)", it.Number), textutil.Cut(it.Failure, 500)))
		if it.Blocked != "" && (m.State != Blocked || i < len(m.Iterations)-1) {
			blocker(it.Ended, it.Blocked)
		}
	}
	switch m.State {
	case Done:
		log.add("done "+key, m.At, heading(m.At, "PASS"), noteField+rowNote(m.Note),
			journalField("Files", strings.Join(m.Files, ", ")),
			cmp.Or(journalField("Checks passed", m.Checks...), "- Checks: none (unchecked)"))
	case Blocked:
		blocker(m.At, m.Note)
	}
}
