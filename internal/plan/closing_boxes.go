package plan

import (
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file knows the boxes that close the work by their own words, where no heading gives them away.

const reached = `(?:pass(?:es|ed|ing)?|green|clean|succeeds?|works?|compiles|builds|up.to.date|` +
	`added|updated|written|documented|implemented|tested|reviewed|approved|bumped|merged)`

var (
	// usualState is what any finished change should have reached.
	usualState = regexp.MustCompile(`(?i)^(?:(?:all|the|existing|new|unit|integration|e2e|and) )*` +
		"(?:`[^`]+`|" + `tests?|test suite|lint(?:er|ing)?|ci|build|type ?checks?|types|changelog|docs|documentation|readme|` +
		`code|pr|checks|version)(?: (?:is|are|has|have|been|all|still|should|must|be))* ` + reached + `\b|` +
		`^no (?:\S+ ){0,2}(?:warnings|errors|regressions|failures|breaking changes)\b`)
	// anyState may also be a bug in a list of bugs, so it counts only under a name such as Checklist.
	anyState = regexp.MustCompile(`(?i)^(?:\S+ ){1,3}(?:(?:is|are) )?` + reached + `\W*$`)
	// usualChore ends a change, and may as well be a part of a list of work.
	usualChore = regexp.MustCompile(`(?i)^(?:(?:re-?)?run .*(?:test|lint|build|check)|(?:verify|ensure|confirm|make sure) |` +
		`(?:update|add|write) (?:the )?(?:changelog|docs|documentation|readme|tests)\W*$|` +
		`(?:open|create) (?:a |the )?(?:pr|pull request)\b)`)
)

// boxesOnlyClose says that the document tells of its work without boxes, and that those it has say how it should end.
func (d *document) boxesOnlyClose() bool {
	beside := d.criteriaBoxes()
	var rows, states, chores int
	var told, namesCode, listed, toDo bool
	for i, l := range d.lines {
		if l.parent >= 0 || l.kind == blankLine || l.kind == codeLine {
			continue
		}
		words := textutil.Cut(d.words(i), 200)
		switch _, isBeside := beside[i]; {
		case l.kind == headingLine && d.isTitle(i), isBeside:
		case l.kind == headingLine, l.kind == proseLine && d.isBareLabel(i):
			name := plainLabel(d.labelOf(i))
			listed, toDo = checklistName.MatchString(name), toDoName.MatchString(name)
		case l.box == 0:
			if rows == 0 && !listed && (l.kind == proseLine || l.kind == itemLine) && !d.scopeOf(i).topic.besideWork() {
				told, namesCode = true, namesCode || strings.Contains(words, "`")
			}
		case toDo || d.scopeOf(i).topic.namesWork():
			return false
		case usualState.MatchString(words), listed && anyState.MatchString(words) && !workVerb.MatchString(words):
			rows, states = rows+1, states+1
		case usualChore.MatchString(words):
			rows, chores = rows+1, chores+1
		case workVerb.MatchString(words):
			return false
		default:
			rows++
		}
	}
	return told && rows > 0 && (states*3 > rows*2 || states+chores == rows && (states > 0 || namesCode && rows > 1))
}
