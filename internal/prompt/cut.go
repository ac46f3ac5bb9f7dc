package prompt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// The most bytes that one part of a prompt may take.
const (
	linePart   = 2 << 10
	smallPart  = 4 << 10
	mediumPart = 8 << 10
	largePart  = 24 << 10
	diffPart   = 64 << 10
	// notesPart has room for three notes of the largest size. Older ones are in a file that the prompt names.
	notesPart = 256 << 10
)

// cutter bounds the parts of a prompt before a template sees them, so that overrides are bounded too. It never
// changes its arguments.
type cutter struct{ spill string }

func (l Library) cutter() cutter { return cutter{spill: l.Spill} }

// gap stands for what was cut from whole, and says where to read it.
func (c cutter) gap(what, whole, path string) string {
	if path == "" && c.spill != "" {
		sum := sha256.Sum256([]byte(whole))
		name := filepath.Join(c.spill, fmt.Sprintf("part-%x.txt", sum[:6]))
		// Without the file the prompt is poorer, but still worth sending.
		err := errors.Join(os.MkdirAll(c.spill, 0o700), os.WriteFile(name, []byte(whole), 0o600))
		if err == nil {
			path = name
		}
	}
	if path == "" {
		return "[" + what + " left out]"
	}
	return "[" + what + " left out; all of it is in " + path + "]"
}

// text keeps both ends: a document explains itself at the start, and grows at the end.
func (c cutter) text(s string, limit int, path string) string {
	if len(s) <= limit {
		return s
	}
	gap := "\n" + c.gap("Some text", s, path) + "\n"
	room := max(limit-len(gap), 0)
	return head(s, room/2) + gap + tail(s, room/2)
}

// head returns at most n bytes of a longer text, ending at a line's end where one is near.
func head(s string, n int) string {
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	if i := strings.LastIndexByte(s[:n], '\n'); i > n/2 {
		n = i
	}
	return s[:n]
}

// tail returns the last n bytes at most of a longer text, from a line's start where one is near.
func tail(s string, n int) string {
	s = s[len(s)-n:]
	if i := strings.IndexByte(s, '\n'); i >= 0 && i < n/2 {
		return s[i+1:]
	}
	for s != "" && !utf8.RuneStart(s[0]) {
		s = s[1:]
	}
	return s
}

// fit returns as many of the items as limit has room for.
func (c cutter) fit(items []string, limit int, path string) []string {
	var kept []string
	room := limit
	for _, item := range items {
		item = c.text(item, max(limit/3, linePart), path)
		room -= len(item) + len("- \n")
		if room < 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

func (c cutter) first(items []string, limit int, path string) []string {
	kept := c.fit(items, limit, path)
	if left := len(items) - len(kept); left > 0 {
		kept = append(kept, c.gap(fmt.Sprintf("%d more", left), strings.Join(items, "\n"), path))
	}
	return kept
}

func (c cutter) latest(items []string, limit int) []string {
	reversed := slices.Clone(items)
	slices.Reverse(reversed)
	kept := c.fit(reversed, limit, "")
	if left := len(items) - len(kept); left > 0 {
		kept = append(kept, c.gap(fmt.Sprintf("%d earlier", left), strings.Join(items, "\n"), ""))
	}
	slices.Reverse(kept)
	return kept
}

func (c cutter) shared(s Shared) Shared {
	var unread, moreUnread []string
	s.PlanTitle = c.text(s.PlanTitle, linePart, s.PlanPath)
	s.Overview = c.text(s.Overview, mediumPart, s.PlanPath)
	s.Instructions, unread = c.documents(s.Instructions)
	s.Context, moreUnread = c.documents(s.Context)
	s.Pointers = c.first(slices.Concat(unread, moreUnread, s.Pointers), smallPart, "")
	s.Research = c.text(s.Research, largePart, "")
	s.Learnings = c.latest(s.Learnings, mediumPart)
	s.Notes = c.latest(s.Notes, notesPart)
	s.Advice = c.latest(s.Advice, largePart)
	return s
}

// documents returns those that fit, and the paths of the others.
func (c cutter) documents(all []Document) (kept []Document, unread []string) {
	room := 3 * largePart / 2
	for _, d := range all {
		d.Text = c.text(d.Text, largePart, d.Path)
		if size := len(d.Text) + len(d.Path); size <= room {
			kept, room = append(kept, d), room-size
		} else {
			unread = append(unread, d.Path)
		}
	}
	return kept, unread
}

func (c cutter) task(t plan.Task, limit int) plan.Task {
	t.Title = c.text(t.Title, linePart, t.Source)
	t.Body = c.text(t.Body, limit, t.Source)
	t.Guidance = c.text(t.Guidance, mediumPart, "")
	t.Notes = c.text(t.Notes, mediumPart, t.Source)
	t.Files = c.first(t.Files, smallPart, t.Source)
	t.Checks = c.first(t.Checks, smallPart, t.Source)
	t.Pointers = c.first(t.Pointers, smallPart, "")
	texts := make([]string, len(t.Criteria))
	for i, criterion := range t.Criteria {
		texts[i] = criterion.Text
	}
	texts = c.fit(texts, limit, t.Source)
	kept := slices.Clone(t.Criteria[:len(texts)])
	for i, text := range texts {
		kept[i].Text = text
	}
	if left := len(t.Criteria) - len(kept); left > 0 {
		kept = append(kept, plan.Criterion{Text: c.gap(fmt.Sprintf("%d more", left), "", t.Source)})
	}
	t.Criteria = kept
	return t
}

// tasks gives a reviewer the first tasks that fit, each in brief.
func (c cutter) tasks(all []plan.Task) []plan.Task {
	var kept []plan.Task
	room := largePart
	for _, t := range all {
		t = c.task(t, smallPart)
		room -= len(t.ID) + len(t.Title) + len(t.Body) + len("###  \n\n")
		for _, criterion := range t.Criteria {
			room -= len(criterion.Text) + len("- \n")
		}
		if room < 0 {
			break
		}
		kept = append(kept, t)
	}
	return kept
}

func (c cutter) failure(f *Failure) *Failure {
	if f == nil {
		return nil
	}
	out := Failure{Summary: c.text(textutil.Clean(f.Summary), smallPart, f.Log), Excerpt: textutil.Clean(f.Excerpt), Log: f.Log}
	if limit := 2 * mediumPart; len(out.Excerpt) > limit {
		out.Excerpt = c.gap("The start", out.Excerpt, f.Log) + "\n" + tail(out.Excerpt, limit)
	}
	return &out
}

// keptTries is how many earlier attempts a prompt has, and tryPart how much of each one's note and output.
const keptTries, tryPart = 12, 1000

func (c cutter) tries(all []Try) []Try {
	kept := slices.Clone(all[max(0, len(all)-keptTries):])
	for i, try := range kept {
		kept[i] = Try{Summary: textutil.Line(try.Summary, tryPart/2), Note: c.text(try.Note, tryPart, ""), Excerpt: textutil.Clean(try.Excerpt)}
		if len(kept[i].Excerpt) > tryPart {
			kept[i].Excerpt = tail(kept[i].Excerpt, tryPart)
		}
	}
	return kept
}

func (c cutter) handoff(h *plan.Handoff) *plan.Handoff {
	if h == nil {
		return nil
	}
	out := *h
	out.Files = c.first(h.Files, smallPart, "")
	out.Done = c.text(h.Done, mediumPart, "")
	out.Remaining = c.text(h.Remaining, mediumPart, "")
	out.Decisions = c.latest(h.Decisions, smallPart)
	out.DeadEnds = c.latest(h.DeadEnds, smallPart)
	out.DiffStat = c.text(h.DiffStat, smallPart, "")
	return &out
}

// history keeps the latest exchanges that fit.
func (c cutter) history(all []Exchange) []Exchange {
	var kept []Exchange
	room := largePart
	for _, e := range slices.Backward(all) {
		e = Exchange{From: e.From, Message: c.text(e.Message, smallPart, ""), Reply: c.text(e.Reply, smallPart, "")}
		room -= len(e.Message) + len(e.Reply) + len("User: \nYou: \n\n")
		if room < 0 {
			break
		}
		kept = append(kept, e)
	}
	slices.Reverse(kept)
	return kept
}
