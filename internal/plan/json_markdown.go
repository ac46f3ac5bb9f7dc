package plan

import (
	"regexp"
	"strings"
	"unicode"
)

// This file reads the Markdown inside a description or a spec.

var (
	jsonLabel = regexp.MustCompile(`^(?:[-*+] +)?[*_]{0,2}(\pL[\pL ` +
		`/&()-]{1,40}?)(?:[*_]{0,2}:[*_]{0,2}(?:\s+(.*))?|\*\*)$`)
	jsonBullet = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX~-])\]\s+)?(\S.*)`)
)

// jsonSection returns what a piece of Markdown has under the headings and labels ("Files: ...") that name matches.
func jsonSection(text string, name *regexp.Regexp) string {
	var out strings.Builder
	// depth is that of the open heading. A label is deeper than any, and also ends with its paragraph or list.
	const closed, label = 0, 7
	depth, fenced, filled, gap := closed, false, false, false
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		isFence := strings.HasPrefix(bare, "```") || strings.HasPrefix(bare, "~~~")
		title := strings.TrimLeft(bare, "#")
		switch level := len(bare) - len(title); {
		case isFence || fenced:
			fenced = fenced != (isFence && strings.Count(bare, "```") < 2)
		case level > 0 && strings.IndexFunc(title, unicode.IsSpace) == 0:
			if depth != closed && level > depth {
				break
			}
			if depth = closed; name.MatchString(strings.Trim(title, " \t*_:.0123456789")) {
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

// jsonBullets reads a Markdown list of criteria. Text with no bullets has one on each line.
func jsonBullets(text string) []Criterion {
	var items []string
	var done []bool
	listed := false
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		switch m := jsonBullet.FindStringSubmatch(line); {
		case m != nil:
			items, done, listed = append(items, m[2]), append(done, strings.EqualFold(m[1], "x")), true
		case bare == "" || bare[0] == '#' || strings.HasSuffix(bare, ":") || strings.HasPrefix(bare, "```"):
		case !listed:
			items, done = append(items, bare), append(done, false)
		case (line[0] == ' ' || line[0] == '\t') && len(items[len(items)-1]) < 2000:
			items[len(items)-1] += " " + bare
		}
	}
	var criteria []Criterion
	for i, item := range items {
		c := jsonCriterion(item)
		c.Done = done[i]
		criteria = append(criteria, c)
	}
	return criteria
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

// jsonVerification returns the commands of a text's verification section, in backticks or not.
func jsonVerification(text string) []string {
	var commands []string
	var script strings.Builder
	fenced := false
	for line := range strings.Lines(jsonSection(text, jsonVerifyHeading)) {
		bare := strings.TrimSpace(line)
		if m := jsonBullet.FindStringSubmatch(bare); m != nil && !fenced {
			bare = m[2]
		}
		switch {
		case strings.HasPrefix(bare, "```") && strings.Count(bare, "```") == 1:
			if fenced = !fenced; !fenced {
				commands = append(commands, scriptCommands(script.String())...)
				script.Reset()
			}
		case fenced:
			script.WriteString(bare + "\n")
		case strings.Contains(bare, "`"):
			commands = append(commands, criterionCommands(bare)...)
		case isCommand(bare) && isCheck(bare) && !readsAsProse(bare):
			commands = append(commands, bare)
		}
	}
	return jsonUnique(commands)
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
