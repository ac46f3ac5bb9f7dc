package plan

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textmerge"
)

// proseTries bounds how often KeepProse reads a plan. Edits that it has not judged by then are taken back.
const proseTries = 200

// KeepProse returns base with those of the edits in edited that tick no box, and end, lose or loosen no task. Read
// gives the plan that a text holds. Whole is false if more than ticks had to be taken back.
func KeepProse(base, edited string, read func(text string) (*Plan, error)) (text string, whole bool) {
	lines := textmerge.Lines(base)
	edits := textmerge.Diff(lines, withBoxesOf(lines, textmerge.Lines(edited)))
	if len(edits) == 0 {
		return base, true
	}
	before, err := read(base)
	if err != nil {
		return base, false
	}
	var kept []textmerge.Edit
	tries := 0
	fits := func(more []textmerge.Edit, mayAdd bool) bool {
		tries++
		if tries > proseTries {
			return false
		}
		after, err := read(textmerge.Apply(lines, slices.Concat(kept, more)))
		return err == nil && asksTheSame(before, after) && (mayAdd || len(after.Tasks) == len(before.Tasks))
	}
	var judge func(edits []textmerge.Edit) bool
	judge = func(edits []textmerge.Edit) bool {
		if fits(edits, true) {
			kept = append(kept, edits...)
			return true
		}
		if len(edits) > 1 {
			first, second := judge(edits[:len(edits)/2]), judge(edits[len(edits)/2:])
			return first && second
		}
		// The lines that it removes stay. What it wrote in their place may still be prose.
		added := []textmerge.Edit{{From: edits[0].To, To: edits[0].To, With: edits[0].With}}
		if edits[0].From < edits[0].To && len(edits[0].With) > 0 && fits(added, false) {
			kept = append(kept, added...)
		}
		return false
	}
	whole = judge(edits)
	return textmerge.Apply(lines, kept), whole
}

var anyBox = regexp.MustCompile(`\[[ xX~-]\]`)

// withBoxesOf gives each edited line that differs from one of base only in its boxes the text that base has.
func withBoxesOf(base, edited []string) []string {
	bare := func(lines []string) []string {
		stripped := make([]string, len(lines))
		for i, line := range lines {
			stripped[i] = anyBox.ReplaceAllString(strings.TrimRight(line, "\r\n"), "[]")
		}
		return stripped
	}
	restored, from, at := slices.Clone(edited), 0, 0
	end := textmerge.Edit{From: len(base), To: len(base)}
	for _, edit := range append(textmerge.Diff(bare(base), bare(edited)), end) {
		for ; from < edit.From; from, at = from+1, at+1 {
			text := strings.TrimRight(edited[at], "\r\n")
			restored[at] = strings.TrimRight(base[from], "\r\n") + edited[at][len(text):]
		}
		from, at = edit.To, at+len(edit.With)
	}
	return restored
}

// asksTheSame reports whether after has every task of before, as open and as strictly checked, and no new one done.
func asksTheSame(before, after *Plan) bool {
	known := make([]Known, len(before.Tasks))
	old := map[string]Task{}
	for i, t := range before.Tasks {
		known[i] = Known{ID: t.ID, OwnID: t.OwnID, Title: t.Title, Lead: t.Lead, Phase: before.Phases[t.Phase].Name}
		old[t.ID] = t
	}
	if Identify(after, known) < len(known) || !slices.Equal(before.Checks, after.Checks) ||
		!slices.Equal(before.FinalChecks, after.FinalChecks) {
		return false
	}
	return !slices.ContainsFunc(after.Tasks, func(t Task) bool {
		was, isOld := old[t.ID]
		return t.Done != was.Done || t.Skipped != was.Skipped || t.Blocked != was.Blocked ||
			isOld && (!slices.Equal(t.Checks, was.Checks) || !reflect.DeepEqual(t.Criteria, was.Criteria) ||
				!slices.Equal(t.DependsOn, was.DependsOn) || t.Explicit != was.Explicit)
	})
}
