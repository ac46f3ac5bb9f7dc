// Package textmerge merges two versions of a text. Unlike git, it lets changes to neighbouring lines, and to
// different words of one line, stand side by side: in a plan, most edits are next to a tick.
package textmerge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Edit replaces the parts of a text from From up to To.
type Edit struct {
	From, To int
	With     []string
}

// Lines splits a text, and keeps the line ends.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// Diff returns the edits that make after of before, in order. Parts that were changed one for one get an edit each.
func Diff(before, after []string) []Edit {
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 5 * time.Second // the result is then coarser, but still right
	symbols := map[string]rune{}
	var edits []Edit
	var open Edit
	flush := func() {
		if len(open.With) != open.To-open.From {
			edits = append(edits, open)
			return
		}
		for i := range open.With {
			edits = append(edits, Edit{open.From + i, open.From + i + 1, open.With[i : i+1]})
		}
	}
	at := 0
	for _, step := range differ.DiffMainRunes(spell(before, symbols), spell(after, symbols), false) {
		switch n := len([]rune(step.Text)); step.Type {
		case diffmatchpatch.DiffDelete:
			open.To += n
		case diffmatchpatch.DiffInsert:
			open.With, at = append(open.With, after[at:at+n]...), at+n
		case diffmatchpatch.DiffEqual:
			flush()
			open, at = Edit{From: open.To + n, To: open.To + n}, at+n
		}
	}
	flush()
	return refine(before, after, edits)
}

// spell gives each different part a symbol, from above the surrogates, which no string can hold.
func spell(parts []string, symbols map[string]rune) []rune {
	const first, count = 0x10000, 0x100000
	spelt := make([]rune, len(parts))
	for i, part := range parts {
		if symbols[part] == 0 {
			symbols[part] = first + rune(len(symbols)%count)
		}
		spelt[i] = symbols[part]
	}
	return spelt
}

// refine falls back on one edit for the whole where a text had so many different parts that two shared a symbol.
func refine(before, after []string, edits []Edit) []Edit {
	if Apply(before, edits) != strings.Join(after, "") {
		return []Edit{{0, len(before), after}}
	}
	return edits
}

// Apply returns the text with these edits, which are in order.
func Apply(parts []string, edits []Edit) string { return applyWithin(parts, 0, len(parts), edits) }

func applyWithin(parts []string, from, to int, edits []Edit) string {
	var text []string
	for _, edit := range edits {
		text = append(append(text, parts[from:edit.From]...), edit.With...)
		from = edit.To
	}
	return strings.Join(append(text, parts[from:to]...), "")
}

// Resolver returns the text for lines in which both sides changed the same words.
type Resolver func(ours, theirs string) string

// Ours lets our side win.
func Ours(ours, _ string) string { return ours }

// Markers keeps both sides, between git's conflict markers.
func Markers(ours, theirs string) string {
	return "<<<<<<< the branch\n" + ours + "=======\n" + theirs + ">>>>>>> this task\n"
}

// Merge returns ours with the changes that theirs made to base, and whether resolve had to be asked.
func Merge(base, ours, theirs string, resolve Resolver) (merged string, conflict bool) {
	merged = merge(Lines(ended(base)), Lines(ended(ours)), Lines(ended(theirs)), func(base, ours, theirs string) string {
		clash := false
		joined := merge(words(base), words(ours), words(theirs), func(_, ours, _ string) string {
			clash = true
			return ours
		})
		if !clash {
			return joined
		}
		conflict = true
		return resolve(ours, theirs)
	})
	if ended(ours) != ours && (ended(theirs) != theirs || ended(base) == base) {
		merged = strings.TrimSuffix(merged, "\n")
	}
	return merged, conflict
}

// ended gives the last line an end, so that adding a line after it is no change to it.
func ended(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

var word = regexp.MustCompile(`(?s)[\pL\pN]+|.`)

func words(text string) []string { return word.FindAllString(text, -1) }

type sidedEdit struct {
	Edit
	side int
}

func merge(base, ours, theirs []string, overlap func(base, ours, theirs string) string) string {
	var edits []sidedEdit
	for side, parts := range [][]string{ours, theirs} {
		for _, edit := range Diff(base, parts) {
			edits = append(edits, sidedEdit{edit, side})
		}
	}
	slices.SortStableFunc(edits, func(a, b sidedEdit) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	var merged []Edit
	for len(edits) > 0 {
		from, to := edits[0].From, edits[0].To
		var sides [2][]Edit
		for len(edits) > 0 && (edits[0].From < to || edits[0].From == from && edits[0].To == to) {
			sides[edits[0].side] = append(sides[edits[0].side], edits[0].Edit)
			to, edits = max(to, edits[0].To), edits[1:]
		}
		text, other := applyWithin(base, from, to, sides[0]), applyWithin(base, from, to, sides[1])
		switch {
		case sides[1] == nil || text == other || from == to && strings.Contains(text, other):
		case sides[0] == nil || from == to && strings.Contains(other, text):
			text = other
		case from == to: // both added something here
			text += other
		default:
			text = overlap(strings.Join(base[from:to], ""), text, other)
		}
		merged = append(merged, Edit{from, to, []string{text}})
	}
	return Apply(base, merged)
}
