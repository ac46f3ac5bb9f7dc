package plan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/plan/effect"
)

// This file reads the parts of a task that the formats with named fields have in common.

// jsonID makes an id safe as a git ref component and as a file name.
func jsonID(id string) string {
	if id == "" {
		return ""
	}
	return Slug(id)
}

// jsonIDs reads references to tasks: ids, or objects that have one.
func jsonIDs(items []gjson.Result) []string {
	var ids []string
	for _, item := range items {
		text := cmp.Or(jsonText(item), jsonObjectOf(item).text("id", "storyid", "dependsonid", "taskid"))
		for id := range strings.SplitSeq(text, ",") {
			id = strings.TrimSpace(id)
			if id != "" {
				ids = append(ids, jsonID(id))
			}
		}
	}
	return jsonUnique(ids)
}

// jsonUnique drops repeats and empty texts.
func jsonUnique(texts []string) []string {
	texts = slices.DeleteFunc(distinct(texts), func(text string) bool { return text == "" })
	if len(texts) == 0 {
		return nil
	}
	return texts
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// jsonTitle is the first line of the first text that has one.
func jsonTitle(texts ...string) string {
	line, _, _ := strings.Cut(cmp.Or(texts...), "\n")
	return collapseSpaces(line)
}

func jsonParagraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// jsonOthers spells out the fields that pawl has no use for, since they are often half of a task's text.
func jsonOthers(o jsonObject, used string) string {
	var parts []string
	for _, m := range o.members {
		if strings.Contains(" "+used+" ", " "+m.name+" ") {
			continue
		}
		text := jsonText(m.value)
		if items := jsonItems(m.value); slices.ContainsFunc(items, gjson.Result.IsObject) {
			text = m.value.Get("@ugly").Raw
		} else if len(items) > 1 && text != "" {
			text = "\n- " + strings.ReplaceAll(text, "\n", "\n- ")
		}
		if text != "" {
			parts = append(parts, strings.Replace(m.key.Str+": "+text, ": \n", ":\n", 1))
		}
	}
	return strings.Join(parts, "\n")
}

// jsonPaths cleans a list of files. Those outside the repository reserve nothing.
func jsonPaths(names []string) []string {
	var paths []string
	for _, name := range names {
		name = strings.ReplaceAll(name, `\`, "/")
		if strings.ContainsAny(name, " `\n") {
			paths = append(paths, filesIn(name)...)
		} else if clean := path.Clean(name); !path.IsAbs(clean) && clean != "." && !strings.HasPrefix(clean, "..") {
			paths = append(paths, strings.TrimPrefix(name, "./"))
		}
	}
	return jsonUnique(paths)
}

var (
	jsonProse = regexp.MustCompile(`^(\S+:(\s|$)|\p{Lu}[\p{Ll}']+(\s|$)|` +
		`(?i:n/a$|none$|tbd$|todo$|manual(ly)?\b|(verify|check|ensure|confirm|open|visit|navigate) \w+ \w|test ` +
		`(that|the|on|in)\s))`)
	jsonBrowser = regexp.MustCompile(`(?i)\b(in|with|using|via|from) (a |the )?(real |web |headless )?browser($|` +
		`[^'’])|` +
		`dev-browser|^browser:|\bbrowser (test|verif|check|shows|displays|renders)`)
	jsonNotBrowser = regexp.MustCompile(`(?i)\bmanual|browser (cache|storage|cookie|history|bundle)`)
	// A criterion is a check only where it says no more than that its commands succeed.
	jsonPasses = regexp.MustCompile("(?i)^((run|running) )?(`[^`]+`(,|,? and| &&)? )+(all |still |must |should )?" +
		`(pass|succeed|works?\b|appl(y|ies) clean|exits? (with )?(code )?(0|zero)|` +
		`(is|are) (green|clean)|(runs?|completes?) (without|successfully|clean))|` +
		"^[^`]*\\b(pass(es)?|succeeds?|works?|green|clean|verify|verified (by|with))(:| with| via)? \\(?`[^`]+`\\)?\\.?$")
)

// jsonIsCommand judges the value of a field that is meant for commands, where authors also write instructions.
func jsonIsCommand(text string) bool {
	return text != "" && !jsonProse.MatchString(text) && (isCommand(text) || !readsAsProse(text))
}

// jsonCommands splits the items of such a field into commands and instructions.
func jsonCommands(items []gjson.Result) (commands []command, prose []Criterion) {
	for _, item := range items {
		o := jsonObjectOf(item)
		text := cmp.Or(jsonText(item), o.text("command", "cmd", "run"), jsonOthers(o, ""))
		if strings.Count(text, "`") == 2 && strings.HasPrefix(text, "`") && strings.HasSuffix(text, "`") {
			text = strings.Trim(text, "`")
		}
		if jsonIsCommand(text) {
			commands = append(commands, newCommand(text, "", o.text("expect", "expected")))
		} else if len(text) > len("none") {
			c := jsonCriterion(text)
			c.Manual = c.commands == nil
			prose = append(prose, c)
		}
	}
	return commands, prose
}

func jsonCriterion(text string) Criterion {
	c := Criterion{Text: collapseSpaces(text)}
	if strings.Contains(c.Text, "`") && jsonPasses.MatchString(c.Text) {
		c.commands = joined(spanCommands(c.Text, func(s codeSpan) bool { return effect.HasVerb(s.code) }))
		if c.commands != nil {
			return c
		}
	}
	c.Browser = strings.Contains(strings.ToLower(text), "browser") &&
		jsonBrowser.MatchString(c.Text) && !jsonNotBrowser.MatchString(c.Text)
	c.Manual = c.Browser || needsPerson(c.Text)
	return c
}

func jsonCriterionText(o jsonObject) string {
	return o.text("text", "description", "criterion", "item", "title")
}

// jsonCriterionOf reads a criterion that is a string or an object.
func jsonCriterionOf(item gjson.Result) Criterion {
	o := jsonObjectOf(item)
	given := o.text("testcommand", "command", "verifycommand")
	c := jsonCriterion(cmp.Or(jsonText(item), jsonCriterionText(o), given))
	if c.Text == "" {
		c = jsonCriterion(strings.ReplaceAll(jsonOthers(o, "id notes"), "\n", "; "))
	}
	c.Done = o.get("passes", "done").Bool()
	if jsonIsCommand(given) {
		c.commands, c.Manual, c.Browser = []command{newCommand(given, "", jsonCriterionText(o))}, false, false
	} else if len(given) > len("none") && c.commands == nil {
		c.Manual = true // an instruction for a person
	}
	if o.get("manual").Bool() {
		c.commands, c.Manual, c.Browser = nil, true, false
	}
	return c
}

func jsonCriteria(items []gjson.Result) []Criterion {
	var criteria []Criterion
	for _, item := range items {
		if c := jsonCriterionOf(item); c.Text != "" {
			criteria = append(criteria, c)
		}
	}
	return criteria
}

// jsonMet says whether a done task's mark meets a criterion. Only a person's tick survives for a manual one.
func jsonMet(c Criterion, mark *Mark, allowed allowance) bool {
	if c.Manual || allowed.leavesOut(c) {
		return c.Done || mark.Confirmed || c.Browser && mark.Covered
	}
	return !slices.Contains(mark.Unmet, c.Text)
}

// jsonMarks returns each task's mark, or nil, by its position in the plan.
func jsonMarks(p *Plan, progress Progress) []*Mark {
	byID := make(map[string]*Mark, len(progress.Tasks))
	for i := range progress.Tasks {
		byID[progress.Tasks[i].ID] = &progress.Tasks[i]
	}
	marks := make([]*Mark, len(p.Tasks))
	for i := range p.Tasks {
		marks[i] = byID[p.Tasks[i].ID]
	}
	return marks
}

// jsonNatural orders names as people do: phase_2 before phase_10.
func jsonNatural(a, b string) int {
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	digits := func(s string) (number, rest string) {
		end := strings.IndexFunc(s, notDigit)
		if end < 0 {
			end = len(s)
		}
		return strings.TrimLeft(s[:end], "0"), s[end:]
	}
	for x, y := a, b; x != "" && y != ""; {
		var order int
		if notDigit(rune(x[0])) || notDigit(rune(y[0])) {
			order, x, y = cmp.Compare(x[0], y[0]), x[1:], y[1:]
		} else {
			var m, n string
			m, x = digits(x)
			n, y = digits(y)
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

var jsonAside = regexp.MustCompile(`^~~.*~~$|[\[(](SKIPPED|DEFERRED)\b|^(SKIPPED|DEFERRED)\b|\b(SKIPPED|DEFERRED)$`)

// jsonSetAside says that a task's author struck it through, or tagged it.
func jsonSetAside(title, status string) bool {
	return slices.Contains([]string{"skipped", "deferred"}, jsonName(status)) ||
		(strings.Contains(title, "ED") || strings.HasPrefix(title, "~~")) && jsonAside.MatchString(title)
}
