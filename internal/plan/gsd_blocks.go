package plan

import (
	"regexp"
	"slices"
	"strings"
)

// This file reads GSD's blocks. They look like XML, but hold raw < and &, so an XML parser refuses them.

var (
	gsdTag = regexp.MustCompile(`<(/?)([a-z][a-z_-]*)((?:\s+[\w-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[\w:-]+))*)\s*>`)
	// gsdBesideFence matches tags that share their line with a fence.
	gsdBesideFence = regexp.MustCompile("(?m)^[ \t]*(<[a-z_-]+>[ \t]*)+```|```([ \t]*</[a-z_-]+>)+[ \t]*$")
	gsdCodeSpan    = regexp.MustCompile("`[^`\n]*`")
	gsdAttribute   = regexp.MustCompile(`([\w-]+)\s*=\s*["']?([\w:-]*)`)
	// gsdSections are the blocks of a plan in which no task is looked for.
	gsdSections = wordSet("task feature objective execution_context context interfaces verification " +
		"success_criteria output threat_model")
)

// gsdBlock is an opening tag, and what lies between it and its closing tag.
type gsdBlock struct {
	name, attributes string
	// from and to are offsets with the tags, start and end without. end is 0 if the block is never closed.
	from, start, end, to int
	line                 int
}

func (b gsdBlock) attribute(name string) string {
	for _, m := range gsdAttribute.FindAllStringSubmatch(b.attributes, -1) {
		if m[1] == name {
			return m[2]
		}
	}
	return ""
}

// gsdDocument is a text with plain line ends, and all of its blocks in the order in which they open.
type gsdDocument struct {
	text   string
	blocks []gsdBlock
}

func blanked(text string) string { return strings.Repeat(" ", len(text)) }

// parseGSD passes over the tags in front matter, fences, comments and backticks.
func parseGSD(text string) *gsdDocument {
	g := &gsdDocument{text: jsonUnix(strings.ReplaceAll(text, "\r\r\n", "\n"))}
	d := parseMarkdown(gsdBesideFence.ReplaceAllStringFunc(g.text, func(s string) string {
		return gsdTag.ReplaceAllStringFunc(s, blanked)
	}))
	visible := []byte(d.visible)
	for _, l := range d.lines {
		switch line := d.visible[l.start:l.end]; l.kind {
		case codeLine:
			copy(visible[l.start:], blanked(line))
		case fenceLine:
			copy(visible[l.start:], g.text[l.start:l.end])
		default:
			copy(visible[l.start:], gsdCodeSpan.ReplaceAllStringFunc(line, blanked))
		}
	}
	open, line, counted := map[string]int{}, 1, 0
	for _, m := range gsdTag.FindAllSubmatchIndex(visible, -1) {
		name := string(visible[m[4]:m[5]])
		if m[2] == m[3] {
			line, counted = line+strings.Count(g.text[counted:m[0]], "\n"), m[0]
			open[name] = len(g.blocks)
			g.blocks = append(g.blocks, gsdBlock{name: name, attributes: g.text[m[6]:m[7]], from: m[0], start: m[1], line: line})
		} else if i, isOpen := open[name]; isOpen {
			g.blocks[i].end, g.blocks[i].to = m[0], m[1]
			delete(open, name)
		}
	}
	return g
}

// sections returns the plan's outermost known blocks. A task that is never closed is among them.
func (g *gsdDocument) sections() []gsdBlock {
	var found []gsdBlock
	at := 0
	for _, b := range g.blocks {
		if b.from >= at && gsdSections[b.name] && (b.end > 0 || b.name == "task" || b.name == "feature") {
			found, at = append(found, b), b.to
		}
	}
	return found
}

// children returns the blocks directly inside one.
func (g *gsdDocument) children(parent gsdBlock) []gsdBlock {
	first, _ := slices.BinarySearchFunc(g.blocks, parent.start, func(b gsdBlock, at int) int { return b.from - at })
	var found []gsdBlock
	at := 0
	for _, b := range g.blocks[first:] {
		if b.from >= parent.end {
			break
		}
		if b.from >= at && b.end > 0 && b.to <= parent.end {
			found, at = append(found, b), b.to
		}
	}
	return found
}

// inner is a block's text, without the indentation that its lines share.
func (g *gsdDocument) inner(b gsdBlock) string {
	lines := strings.Split(g.text[b.start:b.end], "\n")
	indent := len(g.text)
	for _, line := range lines[1:] {
		if words := strings.TrimLeft(line, " \t"); words != "" {
			indent = min(indent, len(line)-len(words))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][min(indent, len(lines[i])):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// without is the text between two offsets, less these blocks.
func (g *gsdDocument) without(start, end int, blocks []gsdBlock) string {
	var parts []string
	for _, b := range blocks {
		parts, start = append(parts, strings.TrimSpace(g.text[start:max(start, b.from)])), max(start, b.to)
	}
	return jsonParagraphs(append(parts, strings.TrimSpace(g.text[start:end]))...)
}

var (
	// gsdOutcome tells "make test prints 3 passes" from a command.
	gsdOutcome = regexp.MustCompile(`^[^"'#]*\s(returns|shows|outputs|prints|exits|completes|compiles|builds|runs|` +
		`contains|exists|has|reports|fails|[—–→]|->)(\s|$)`)
	gsdEscaped = strings.NewReplacer("&amp;&amp;", "&&", "2&gt;&amp;1", "2>&1", "2>&amp;1", "2>&1")
)

func gsdIsCommand(line string) bool {
	line = strings.TrimSpace(line)
	return isCommand(line) && !readsAsProse(line) && !gsdOutcome.MatchString(line)
}

// addChecks reads a <verify> or a <verification> into a task: commands as checks, and other words as criteria.
func (g *gsdDocument) addChecks(t *Task, block gsdBlock) {
	parts := slices.DeleteFunc(g.children(block), func(b gsdBlock) bool {
		return !slices.Contains([]string{"automated", "manual", "human", "human-check", "sampling_rate"}, b.name)
	})
	for _, part := range parts {
		text := gsdEscaped.Replace(g.inner(part))
		first, _, _ := strings.Cut(text, "\n")
		switch {
		case text == "" || part.name == "sampling_rate":
		case part.name != "automated":
			t.Criteria = append(t.Criteria, Criterion{Text: collapseSpaces(text), Manual: true})
		case text[0] != '`' && !jsonBullet.MatchString(first) && !strings.HasPrefix(text, "MISSING") && jsonIsCommand(first):
			t.commands = append(t.commands, scriptCommands(text, "", "")...)
		default:
			t.addGSDLines(text)
		}
	}
	t.addGSDLines(gsdEscaped.Replace(g.without(block.start, block.end, parts)))
}

// addGSDLines reads commands and prose that are written line by line, with or without bullets and backticks.
func (t *Task) addGSDLines(text string) {
	text = strings.ReplaceAll(text, "\\\n", " ")
	if text != "" && !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !gsdIsCommand(line) }) {
		t.commands = append(t.commands, scriptCommands(text, "", "")...)
		return
	}
	entries, fenced := jsonEntries(text)
	for i := 0; i < len(entries); i++ {
		words, outcome := entries[i].Text, ""
		if i+1 < len(entries) && outcomeNote.MatchString(entries[i+1].Text) && !strings.Contains(entries[i+1].Text, "`") {
			i++
			outcome = entries[i].Text
		}
		if before, after, found := strings.Cut(words, " → "); found && outcome == "" {
			words, outcome = before, "→ "+after
		}
		c := jsonCriterion(words + " " + outcome)
		switch {
		case gsdIsCommand(words):
			t.commands = append(t.commands, newCommand(words, "", outcome))
			continue
		case !c.Manual && (strings.Contains(words, "`") || !gsdOutcome.MatchString(words)):
			c.commands = criterionCommands(c.Text)
		}
		t.Criteria = append(t.Criteria, c)
	}
	t.commands = append(t.commands, fenced...)
}
