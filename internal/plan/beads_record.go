package plan

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// beadsIssue is one record of the tracker.
type beadsIssue struct {
	jsonObject
	id, kind, status string
	// entry is the record's place in an array, from 1, and 0 where each has a line.
	line, entry int
	// offset is the place in the file from which the record's own places count.
	offset int
	edges  []beadsEdge
	// foreign records are not issues at all, and scratch ones are templates or ephemeral.
	foreign, scratch, pinned bool
	// hasFallback says that another bead is for the case that this one fails.
	hasFallback bool
}

// beadsEdge leads from a record to one that it depends on.
type beadsEdge struct{ kind, target string }

var (
	beadsNotWork = wordSet("event agent mergerequest message role rig gate convoy milestone")
	beadsFailure = regexp.MustCompile(`(?i)\b(fail(s|ed|ure)?|rejected|cancell?ed|aborted|abandoned|won['’]?t[ -]?fix|` +
		`timeout|timed out)\b`)
)

func (b beadsIssue) closed() bool { return b.status == "closed" }

func (b beadsIssue) failed() bool {
	return b.closed() && beadsFailure.MatchString(b.text("closereason"))
}

func (b beadsIssue) title() string { return jsonTitle(b.text("title"), b.id) }

// isBookkeeping says that the record is the tracker's own, and no part of the work.
func (b beadsIssue) isBookkeeping() bool {
	return b.foreign || b.scratch || b.pinned || beadsNotWork[b.kind]
}

// isGroup says that the issue only holds others.
func (b beadsIssue) isGroup() bool {
	return b.status != "tombstone" && !b.foreign && !b.scratch &&
		(b.kind == "epic" || b.kind == "molecule" || b.kind == "milestone")
}

func (b beadsIssue) isTask() bool {
	return b.status != "tombstone" && !b.isGroup() && !b.isBookkeeping()
}

// isWait says that the issue is open and is not work, so that only someone else can end it.
func (b beadsIssue) isWait() bool {
	return !b.isTask() && !b.isGroup() && !b.foreign &&
		!slices.Contains([]string{"closed", "tombstone", "pinned"}, b.status)
}

// beadsTime reads a time, in UTC if it names no zone.
func beadsTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// replaces says which of two records with one id counts, whatever their order: an issue, the later, the open one.
func (b beadsIssue) replaces(other beadsIssue) bool {
	prefer := func(mine, theirs bool) int {
		return map[[2]bool]int{{true, false}: 1, {false, true}: -1}[[2]bool{mine, theirs}]
	}
	mine, _ := beadsTime(b.text("updatedat"))
	theirs, _ := beadsTime(other.text("updatedat"))
	return cmp.Or(prefer(other.foreign, b.foreign), mine.Compare(theirs), prefer(b.isTask(), other.isTask()),
		prefer(other.closed(), b.closed())) > 0
}

func beadsIssueOf(value gjson.Result) beadsIssue {
	o := jsonObjectOf(value)
	b := beadsIssue{jsonObject: o, id: o.text("id"), kind: jsonName(o.text("issuetype")), status: jsonName(o.text("status"))}
	// Exports also hold memories and headers, under keys that start with an underscore.
	b.foreign = slices.ContainsFunc(o.members, func(m jsonMember) bool {
		return m.key.Str == "_schema" || m.key.Str == "_type" && m.value.Str != "" && m.value.Str != "issue"
	})
	b.scratch = o.get("istemplate").Bool() || o.get("ephemeral").Bool()
	b.pinned = o.get("pinned").Bool() || b.status == "pinned"
	for _, item := range o.items("dependencies") {
		edge := jsonObjectOf(item)
		b.edges = append(b.edges, beadsEdge{cmp.Or(jsonName(edge.text("dependencytype", "type")), "blocks"),
			edge.text("dependsonid", "id") + jsonText(item)})
	}
	return b
}

// beadsParse reads a record from each line, or from each item of one array, and returns one for each id.
func beadsParse(path, text string) ([]beadsIssue, error) {
	parse, where := beadsParseLines, "line"
	if jsonStart(text) == "[" {
		parse, where = beadsParseArray, "item"
	}
	records, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	issues, index := records[:0], make(map[string]int, len(records))
	for _, b := range records {
		switch i, seen := index[b.id]; {
		case b.id == "" && b.foreign:
		case b.id == "":
			return nil, jsonFault(path, b.line, beadsExample, `each %s must be an object with an "id"`, where)
		case !seen:
			index[b.id], issues = len(issues), append(issues, b)
		case !b.isBookkeeping() && !issues[i].isBookkeeping():
			return nil, jsonFault(path, b.line, beadsExample, "duplicate id %s, which line %d has too: keep the newer %s",
				b.id, issues[i].line, where)
		case b.replaces(issues[i]):
			issues[i] = b
		}
	}
	for _, b := range issues {
		for _, edge := range b.edges {
			if i, known := index[edge.target]; known && edge.kind == "conditionalblocks" {
				issues[i].hasFallback = true
			}
		}
	}
	return issues, nil
}

func beadsParseArray(path, text string) ([]beadsIssue, error) {
	doc, err := jsonParse(path, text, 1, beadsExample)
	if err != nil {
		return nil, err
	}
	var records []beadsIssue
	for i, item := range jsonItems(doc.root) {
		b := beadsIssueOf(item)
		b.line, b.entry = doc.line(item), i+1
		records = append(records, b)
		if b.id == "" && !b.foreign {
			break // it is refused
		}
	}
	return records, nil
}

// beadsLinesOf also splits a file that has old Mac line ends.
func beadsLinesOf(text string) iter.Seq[string] {
	if !strings.Contains(text, "\n") {
		return strings.SplitAfterSeq(text, "\r")
	}
	return strings.Lines(text)
}

func beadsParseLines(path, text string) ([]beadsIssue, error) {
	var records []beadsIssue
	number, end := 0, 0
	for line := range beadsLinesOf(text) {
		number, end = number+1, end+len(line)
		switch bare := strings.TrimSpace(line); {
		case bare == "":
			continue
		case strings.HasPrefix(bare, "<<<<<<<"):
			return nil, jsonFault(path, number, beadsExample, "a merge conflict: resolve it, keeping one line per issue")
		case bare == "{":
			return nil, jsonFault(path, number, beadsExample,
				"an issue is spread over several lines: give each one line, or put them all in one JSON array")
		}
		doc, err := jsonParse(path, strings.TrimRight(line, "\r\n"), number, beadsExample)
		if err != nil {
			return nil, err
		}
		b := beadsIssueOf(doc.root)
		b.line, b.offset = number, end-len(line)
		records = append(records, b)
		if b.id == "" && !b.foreign {
			break // it is refused
		}
	}
	return records, nil
}
