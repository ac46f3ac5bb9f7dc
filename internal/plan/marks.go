package plan

import (
	"regexp"
	"slices"
	"strings"
)

// This file finds what an author says of a task's order, in any Markdown format: [P], and "Depends on". rowTask and
// sectionTask collect it, draft.add places parallel neighbours, and depends.go links the tasks once they have ids.

// maxInherited bounds the clauses of a parent, which each row below it repeats.
const maxInherited = 4

var (
	// parallelMark also matches code and links, which only look like one.
	parallelMark = regexp.MustCompile("\\*\\*\\[P\\]\\*\\*|`[^`]*`|\\[P\\]\\(?")
	dependsLead  = regexp.MustCompile(`(?i)\b(?:(depends(?: (?:up)?on\b|[*_]*:))|dependenc(?:y|ies)[*_]*:|` +
		`prerequisites?[*_]*:|blocked by\b)|\((?:after|requires|needs)\b`)
	remarks = regexp.MustCompile(bracketedRemark)
	// fieldLine is a line of its own, even right below a row that could wrap onto it.
	fieldLine = regexp.MustCompile(`(?i)^[*_]*(?:depends[ \x{a0}]on|verify)[*_]*:`)
)

// marks are what a task's text says of its order.
type marks struct {
	parallel bool
	clauses  []clause
}

// clause is the text after words such as "depends on".
type clause struct {
	text string
	// field says that it starts a line, or a bracket in the task's row, and so speaks of its own task.
	field bool
	// whole says that it is a "Depends on" field, which names all that the task waits for.
	whole bool
	// inner says that it is a remark in brackets within another clause, which goes on after it.
	inner bool
}

// inherit makes a row wait for what its parent does. The rows above it under that parent still come first.
func (m *marks) inherit(parent []clause) {
	for _, c := range parent[:min(len(parent), maxInherited)] {
		m.clauses = append(m.clauses, clause{text: c.text[:min(len(c.text), maxIntro)], field: c.field})
	}
}

// cutParallel takes the first [P] out of text.
func cutParallel(text string) (rest string, found bool) {
	if !strings.Contains(text, "[P]") {
		return text, false
	}
	for _, m := range parallelMark.FindAllStringIndex(text, -1) {
		if strings.Trim(text[m[0]:m[1]], "*`") != "[P]" {
			continue
		}
		before, after := strings.TrimRight(text[:m[0]], " "), text[m[1]:]
		if len(before) < m[0] && after != "" && !strings.ContainsAny(after[:1], " :.)*") {
			before += " "
		}
		return strings.TrimSpace(before + after), true
	}
	return text, false
}

// cutParallelTag takes a [P] out of the tags that start a row's text.
func cutParallelTag(text string) (rest string, found bool) {
	if tags, _ := cutTags(text); !slices.Contains(tags, "P") {
		return text, false
	}
	rest, _ = cutParallel(text)
	return rest, true
}

// clausesOf reads the task that starts on line first, and has the lines in body below its title.
func (d *document) clausesOf(first int, body []int) []clause {
	clauses := clausesIn(d.sentence(first), false)
	for n, i := range body {
		l := d.lines[i]
		if l.kind != proseLine && l.kind != itemLine && l.kind != headingLine {
			continue
		}
		found := clausesIn(d.words(i), true)
		if len(found) == 0 {
			continue
		}
		if startsClause(plainSpaces(d.words(i))) {
			at := len(found) - 1
			for found[at].inner {
				at--
			}
			found[at].text += d.continuation(i, body[n+1:], strings.Trim(found[at].text, "*_: ") == "")
		}
		// A sentence may happen to wrap right before these words.
		wrapped := l.kind == proseLine && strings.HasPrefix(plainSpaces(d.words(i)), "depends on ") && d.remark(i-1) != ""
		for _, c := range found {
			c.field, c.whole = c.field && !wrapped, c.whole && !wrapped
			// A box below a task is a step, and what a step waits for is not all that the task does.
			c.whole = c.whole && l.box == 0
			clauses = append(clauses, c)
		}
	}
	return clauses
}

// allClauses reads a text that is one task's, and whose first line may be its title.
func (d *document) allClauses() []clause {
	if len(d.lines) == 0 {
		return nil
	}
	return d.clausesOf(0, lineRange(0, len(d.lines)))
}

// continuation is the rest of a list that starts on line i: the bullets below a bare label, or what follows a comma.
func (d *document) continuation(i int, below []int, bare bool) string {
	var b strings.Builder
	above := i
	for _, next := range below {
		l, words := d.lines[next], plainSpaces(d.words(next))
		if l.kind == blankLine && bare && above == i {
			continue
		}
		listed := bare && l.kind == itemLine && l.box == 0 && (d.lines[i].kind != itemLine || l.parent == i)
		wrapped := l.kind == proseLine && (bare && above == i || strings.HasSuffix(d.words(above), ","))
		if !listed && !wrapped || startsClause(words) {
			break
		}
		b.WriteString("\n" + words)
		above = next
	}
	return b.String()
}

// startsClause ignores remarks, such as the one in "Step 1 (needs the model)".
func startsClause(words string) bool {
	return dependsLead.MatchString(remarks.ReplaceAllString(words, ""))
}

// clausesIn reads a task's row or heading, or else one of the lines below that.
func clausesIn(text string, below bool) []clause {
	text = plainSpaces(text)
	lower := strings.ToLower(text)
	if !slices.ContainsFunc([]string{"depend", "blocked by", "prereq", "(after", "(requires", "(needs"},
		func(word string) bool { return strings.Contains(lower, word) }) {
		return nil
	}
	text = strings.TrimLeft(text, "_>")
	leads := dependsLead.FindAllStringSubmatchIndex(text, -1)
	clauses := make([]clause, len(leads))
	outer, depth := 0, 0 // the latest clause that is no remark, and the brackets opened since its start
	for n, m := range leads {
		end := len(text)
		if n+1 < len(leads) {
			end = leads[n+1][0]
		}
		before := strings.TrimRight(text[:m[0]], "*_ ")
		field := below && before == "" || !below && (strings.HasSuffix(before, "(") || strings.HasSuffix(before, "["))
		clauses[n] = clause{text: text[m[1]:end], field: field, whole: field && m[2] >= 0}
		if n > 0 && depth >= 0 && text[m[0]] == '(' {
			depth++
		}
		if depth > 0 {
			clauses[n].inner, clauses[outer].text = true, text[leads[outer][1]:end]
		} else {
			outer, depth = n, 0
		}
		depth = bracketsOpen(clauses[n].text, depth)
	}
	return clauses
}

// bracketsOpen counts on from depth through text. It is -1 once a bracket closes that was open before the count began.
func bracketsOpen(text string, depth int) int {
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	return depth
}
