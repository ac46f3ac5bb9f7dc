package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file reads the dependencies that the tasks of a Markdown plan name in words: "depends on T010, T012-T014".

const dependsWords = `depends(?: (?:up)?on\b|\**:)|dependenc(?:y|ies)\**:|prerequisites?\**:|blocked by\b`

var (
	dependsLead = regexp.MustCompile(`(?i)\b(?:` + dependsWords + `)|\((?:after|requires|needs)\b`)
	// dependsField is a lead that starts a line or a bracket, and so speaks of its own task.
	dependsField = regexp.MustCompile(`(?im)(?:^[\s*_>+-]*|\()(?:` + dependsWords + `)`)
	dependsGap   = regexp.MustCompile(`^(?:[-–—,;:&+/*_` + "`" + `\[\]#\s]|\.\.+|\([^()\n]*\)|` +
		`(?i:and|through|to|tasks?)\b)*`)
	rangeGap = regexp.MustCompile(`^[\]*` + "`" + ` ]*(?:[-–—]|\.\.+|through|to)[\[*` + "`" + ` ]*(?i:task )?$`)

	// A mention starts with a task's id, which is its first group.
	speckitMention = regexp.MustCompile(`^(T-?\d+(?:[.-]\d+)*[a-zA-Z]?\d?(?:-[a-z]+)?)\b`)
	phxMention     = regexp.MustCompile(`^([A-Z]{1,3}\d*(?:\.\d+)?[a-zA-Z]?-[A-Z]{1,3}\d+(?:\.\d+)*[a-z]?)\b`)
	taskMention    = regexp.MustCompile(`^(T?\d+(?:\.\d+)*[a-z]?)\b`)
	phaseMention   = regexp.MustCompile(`^(?i:phases? |P)(\d+(?:\.\d+)*[a-z]?)\b`)
)

// mention is a task that a clause names. With through, so are those between it and the one before.
type mention struct {
	id      string
	through bool
}

// mentionsIn yields the tasks that follow each lead in text.
func mentionsIn(text string, lead, id *regexp.Regexp, yield func(mention)) {
	for {
		at := lead.FindStringIndex(text)
		if at == nil {
			return
		}
		text = text[at[1]:]
		for first := true; ; first = false {
			gap := dependsGap.FindString(text)
			m := id.FindStringSubmatch(text[len(gap):])
			// A list goes on over lines only as bullets right below its lead.
			if m == nil || strings.Contains(gap, "\n") && !strings.HasSuffix(gap, "- ") {
				break
			}
			yield(mention{m[1], !first && rangeGap.MatchString(gap)})
			text = text[len(gap)+len(m[0]):]
		}
	}
}

// dependencyKey is the same for T1, T001 and the 1 of "Task 1".
func dependencyKey(id string) string { return strings.TrimLeft(id, "TP-0") }

// named returns the places of the tasks that task i names, in order, and the ids that the plan lacks.
func (d *draft) named(i int, places map[string]int, lead, id *regexp.Regexp) (found []int, unknown []string) {
	text := d.plan.Tasks[i].Title + "\n" + d.plan.Tasks[i].Body
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"depend", "blocked by", "prereq", "(after", "(requires", "(needs"},
		func(word string) bool { return strings.Contains(lower, word) }) {
		return nil, nil
	}
	// Ranges are merged before they are spelt out, so that repeating one costs nothing.
	var ranges [][2]int
	last := -1
	mentionsIn(text, lead, id, func(m mention) {
		at, known := places[dependencyKey(m.id)]
		switch {
		case !known:
			unknown, at = append(unknown, m.id), -1
		case m.through && last >= 0:
			ranges[len(ranges)-1] = [2]int{min(last, at), max(last, at)}
		default:
			ranges = append(ranges, [2]int{at, at})
		}
		last = at
	})
	slices.SortFunc(ranges, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	next := 0
	for _, r := range ranges {
		for next = max(next, r[0]); next <= r[1]; next++ {
			if next != i {
				found = append(found, next)
			}
		}
	}
	return found, distinct(unknown)
}

func (d *draft) places() map[string]int {
	places := make(map[string]int, len(d.plan.Tasks))
	for i, t := range d.plan.Tasks {
		if t.ID != "" {
			places[dependencyKey(t.ID)] = i
		}
	}
	return places
}

// linkRows gives rows that have ids the dependencies that they name. An unknown id is kept, for Load to refuse.
func (d *draft) linkRows(id *regexp.Regexp) error {
	places, total := d.places(), 0
	for i := range d.plan.Tasks {
		t := &d.plan.Tasks[i]
		found, unknown := d.named(i, places, dependsLead, id)
		total += len(found)
		if total > maxDependencies {
			return errTooManyDependencies(d.in.path)
		}
		for _, at := range found {
			t.DependsOn = append(t.DependsOn, d.plan.Tasks[at].ID)
		}
		if !t.Done {
			t.DependsOn = append(t.DependsOn, unknown...)
		}
	}
	return nil
}

// followStatedOrder serves the formats whose tasks run one after another. There only a dependency on a later task
// has to be kept.
func (d *draft) followStatedOrder(id *regexp.Regexp) {
	places, total := d.places(), 0
	for i := range d.plan.Tasks {
		t := &d.plan.Tasks[i]
		found, unknown := d.named(i, places, dependsField, id)
		for _, at := range found {
			if at > i && total <= maxDependencies { // past the limit, the plan is refused
				t.DependsOn, total = append(t.DependsOn, d.plan.Tasks[at].ID), total+1
			}
		}
		if len(unknown) > 0 && !t.Done {
			d.warn(t.Line-1, "this task depends on %s, which is no id in this plan, so it runs where it stands",
				textutil.Cut(strings.Join(unknown, ", "), 60))
		}
	}
}
