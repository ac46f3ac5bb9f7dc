package plan

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

// This file reads the Markdown inside a description or a spec.

var (
	jsonLabel = regexp.MustCompile(`^(?:[-*+] +)?[*_]{0,2}(\pL[\pL ` +
		`/&()-]{1,40}?)(?:[*_]{0,2}:[*_]{0,2}(?:[\s\pZ]+(.*))?|\*\*)$`)
	jsonFence  = regexp.MustCompile("(?m)^[ \t]*(```+|~~~+)[^`\n]*$")
	jsonBullet = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX~-])\]\s+)?(\S.*)`)
)

// jsonSection returns what a piece of Markdown has under the headings and labels ("Files: ...") that name matches.
func jsonSection(text string, name *regexp.Regexp) string {
	var out strings.Builder
	// depth is that of the open heading. A label is deeper than any, and also ends with its paragraph or list.
	const closed, label = 0, 7
	depth, fenced, filled, gap := closed, false, false, false
	fences := len(jsonFence.FindAllStringIndex(text, -1))
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		isFence := fences > 0 && jsonFence.MatchString(line)
		if isFence {
			fences--
		}
		title := strings.TrimLeft(bare, "#")
		switch level := len(bare) - len(title); {
		case isFence || fenced:
			fenced = fenced != isFence && fences > 0 // one that is never closed hides nothing
		case level > 0 && strings.IndexFunc(title, unicode.IsSpace) == 0:
			if depth != closed && level > depth {
				break
			}
			depth = closed
			if name.MatchString(strings.Trim(title, " \t*_:.0123456789")) {
				depth = level
			}
			continue
		case depth == closed || depth == label:
			if depth == label && gap && filled && bare != "" && !jsonBullet.MatchString(line) {
				depth = closed
			}
			if !strings.ContainsAny(bare, ":*") {
				break
			}
			if m := jsonLabel.FindStringSubmatch(bare); m != nil && name.MatchString(m[1]) {
				depth, filled, line, bare = label, false, m[2]+"\n", m[2]
			} else if m != nil && !jsonBullet.MatchString(line) {
				depth = closed
			}
		}
		if depth != closed {
			out.WriteString(line)
			filled, gap = filled || bare != "", bare == ""
		}
	}
	return out.String()
}

// jsonEntries reads a Markdown list, in which a line that has no bullet is an entry too. The commands in its fences
// are apart.
func jsonEntries(text string) (entries []Criterion, commands []command) {
	var wraps [][]string
	var script strings.Builder
	var fence codeFence
	listed, above := false, ""
	closeFence := func() {
		if fence.holdsShell() {
			commands = append(commands, scriptCommands(script.String(), above, "")...)
		}
		fence = codeFence{}
		script.Reset()
	}
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		f, isFence := fenceIn(bare)
		switch m := jsonBullet.FindStringSubmatch(line); {
		case isFence && fence.marks == "":
			fence = f
			continue
		case isFence:
			closeFence()
		case fence.marks != "":
			script.WriteString(bare + "\n")
			continue
		case m != nil:
			entries = append(entries, Criterion{Done: strings.EqualFold(m[1], "x")})
			wraps, listed = append(wraps, []string{m[2]}), true
		case bare == "" || bare[0] == '#' || strings.HasSuffix(bare, ":") || isRule(bare):
		case listed && (line[0] == ' ' || line[0] == '\t'):
			wraps[len(wraps)-1] = append(wraps[len(wraps)-1], bare)
		default:
			entries, wraps = append(entries, Criterion{}), append(wraps, []string{bare})
		}
		above = cmp.Or(bare, above)
	}
	closeFence()
	for i := range entries {
		entries[i].Text = strings.TrimSpace(strings.Join(wraps[i], " "))
	}
	return entries, commands
}

// addCriteria reads a Markdown list of criteria into a task.
func (t *Task) addCriteria(text string) {
	entries, commands := jsonEntries(text)
	for _, entry := range entries {
		c := jsonCriterion(entry.Text)
		c.Done = entry.Done
		t.Criteria = append(t.Criteria, c)
	}
	t.commands = append(t.commands, commands...)
}

var (
	jsonFilesHeading = regexp.MustCompile(`(?i)^((key|target|affected|changed|modified|new) )?files?( (to|in) ` +
		`(create|modify|change|edit|touch|scope)\b.*| (changed|touched|affected|scope))?$`)
	jsonCriteriaHeading = regexp.MustCompile(`(?i)^((acceptance|success)( criteria)?|criteria|done when|definition ` +
		`of done)$`)
	jsonVerifyHeading = regexp.MustCompile(`(?i)^(how to )?(verify|verification|validate|validation|test command|` +
		`checks?)s?( (commands?|steps?|with|by))?$`)
)

// jsonListedFiles reads a section that lists files, where even a bare name like Makefile is one.
func jsonListedFiles(section string) []string {
	files := filesIn(section)
	for line := range strings.Lines(section) {
		if m := jsonBullet.FindStringSubmatch(line); m != nil {
			line = m[2]
		}
		for item := range strings.SplitSeq(line, ",") {
			item = strings.Trim(item, " \t\r\n`")
			if !strings.ContainsAny(item, " \t|`:()") && strings.ContainsAny(strings.TrimRight(item, "."), "./") &&
				!strings.EqualFold(item, "n/a") {
				files = append(files, jsonPaths([]string{strings.TrimRight(item, ".")})...)
			}
		}
	}
	return jsonUnique(files)
}

// addVerification reads a text's verification section into a task: commands, in backticks or not, and
// instructions, which need a person.
func (t *Task) addVerification(text string) {
	entries, commands := jsonEntries(jsonSection(text, jsonVerifyHeading))
	for _, c := range entries {
		t.commands = append(t.commands, criterionCommands(c.Text)...)
	}
	// Under "Validation" or "Checks", prose may as well describe the work.
	instructions, _ := jsonEntries(jsonSection(text, verifyLabel))
	for _, c := range instructions {
		c.Manual = true
		if len(c.Text) > len("none") && criterionCommands(c.Text) == nil {
			t.Criteria = append(t.Criteria, c)
		}
	}
	t.commands = append(t.commands, commands...)
}

var jsonHeading = regexp.MustCompile(`(?m)^#+[ \t]+(.*\S)`)

// jsonHeadingOf returns a Markdown text's first heading.
func jsonHeadingOf(text string) string {
	if m := jsonHeading.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

var jsonLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// jsonUnix gives a text plain line ends.
func jsonUnix(text string) string {
	if !strings.Contains(text, "\r") {
		return text
	}
	return jsonLineEnds.Replace(text)
}
