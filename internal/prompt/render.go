package prompt

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

//go:embed templates
var builtIn embed.FS

var functions = template.FuncMap{
	"fence": Fence,
	"quote": Quote,
	"item":  textutil.OneLine,
	"join":  strings.Join,
	"trim":  func(s string) string { return strings.TrimRight(s, " \t\r\n") },
	"anyBrowser": func(criteria []plan.Criterion) bool {
		return slices.ContainsFunc(criteria, func(c plan.Criterion) bool { return c.Browser })
	},
}

// folder is where the repository keeps its own templates.
func (l Library) folder() string { return filepath.Join(l.Repo, ".pawl", "prompts") }

// source returns the repository's version of a file under templates, else the built-in one.
func (l Library) source(name string) (string, error) {
	if l.Repo != "" {
		text, err := readText(filepath.Join(l.folder(), name))
		if !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	data, err := builtIn.ReadFile(path.Join("templates", name))
	return string(data), err
}

// markdownIn lists the .md files of a folder. A missing folder has none.
func markdownIn(files fs.FS, dir string) []string {
	names, _ := fs.Glob(files, path.Join(dir, "*.md"))
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}

func (l Library) templates() (*template.Template, error) {
	set := template.New("").Funcs(functions)
	for _, name := range markdownIn(builtIn, "templates") {
		text, err := l.source(name)
		if err != nil {
			return nil, err
		}
		if _, err := set.New(name).Parse(text); err != nil {
			return nil, err
		}
	}
	return set, nil
}

const maxPromptMegabytes = 32

// render runs a role's template. Whatever an override does, the result holds every text in wordForWord, since pawl
// gives people a receipt for those.
func render[Page Implement | Research | reviewPage | Judge | Lead | Operator | Plan](
	l Library, name string, page Page, wordForWord []string,
) (string, error) {
	out := textutil.Bounded{Limit: maxPromptMegabytes << 20} // a template may call itself, or loop
	set, err := l.templates()
	if err == nil {
		err = set.ExecuteTemplate(&out, name, page)
	}
	if err == nil && strings.TrimSpace(out.String()) == "" {
		err = fmt.Errorf("%s gives an empty prompt", name)
	}
	if err != nil {
		return "", fmt.Errorf("prompt templates in %s: %w; fix the file, or delete it to use the built-in one",
			l.folder(), err)
	}
	text := out.String()
	for _, note := range wordForWord {
		if !strings.Contains(text, note) {
			text += "\n\n" + note + "\n"
		}
	}
	return defuse(text), nil
}

// defuse makes sure that a CLI does not take the prompt for a slash command, and that an agent which echoes the
// prompt does not seem to have reported.
func defuse(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", ""))
	var out strings.Builder
	if strings.HasPrefix(text, "/") {
		out.WriteString("Your instructions follow.\n\n")
	}
	for line := range strings.Lines(text + "\n") {
		if isReport(line) {
			line = strings.TrimRight(line, "\r\n") + " (quoted)\n"
		}
		out.WriteString(line)
	}
	if strings.HasSuffix(strings.TrimRight(text, "`~ \t\r\n"), "}") {
		out.WriteString("\nThat is the end of your instructions.\n")
	}
	return out.String()
}

func isReport(line string) bool {
	line = strings.Trim(strings.TrimSpace(line), "`")
	var report struct {
		Status json.RawMessage `json:"status"`
	}
	return strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &report) == nil && report.Status != nil
}

// Fence wraps text in a code fence that nothing inside can close.
func Fence(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	marks := strings.Repeat("`", longest+1)
	return marks + "\n" + strings.TrimRight(text, "\r\n") + "\n" + marks
}

// Quote marks each line of an agent's words, so that none of them reads as a part of the prompt.
func Quote(text string) string {
	return strings.ReplaceAll("> "+strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n> "), "\n> \n", "\n>\n")
}
