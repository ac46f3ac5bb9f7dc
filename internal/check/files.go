package check

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const filesMark = "{files}"

// placeholders matches {files}, alone between quotes or not, and the shell's own ${files}, which is none.
var placeholders = regexp.MustCompile(`"\{files\}"|'\{files\}'|\$?\{files\}`)

// takesFiles reports whether the command has a {files} placeholder.
func (c Check) takesFiles() bool {
	return strings.Contains(strings.ReplaceAll(c.Run, "$"+filesMark, ""), filesMark)
}

// files returns the changed files that are the check's business and still exist, as seen from its folder.
func (c Check) files(worktree string, changed []string) []string {
	var files []string
	for _, file := range changed {
		if !c.covers(file) || !within(c.dir(), file) {
			continue
		}
		if _, err := os.Lstat(filepath.Join(worktree, file)); err != nil {
			continue
		}
		if file = relative(c.dir(), file); strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		files = append(files, file)
	}
	return files
}

// argv is the check as a process. The files are the shell's arguments, so that no name is ever read as code.
func (c Check) argv(files []string) []string {
	if !c.takesFiles() {
		return []string{"sh", "-c", c.Run}
	}
	var words []string
	for _, file := range files {
		words = append(words, quote(file))
	}
	list, quoting := strings.Join(words, " "), quotingOf(c.Run)
	var script strings.Builder
	done := 0
	for _, at := range placeholders.FindAllStringIndex(c.Run, -1) {
		mark := c.Run[at[0]:at[1]]
		// Inside a longer string, as in `bash -c 'lint {files}'`, the string gets the quoted names.
		switch context := quoting[at[0]]; {
		case mark[0] == '$':
		case context == '\'' && mark[0] != '\'':
			mark = strings.ReplaceAll(list, "'", `'\''`)
		case context == '"' && mark[0] != '"':
			mark = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(list)
		case context == 0:
			mark = `"$@"`
		default: // the quotes around it belong to its neighbours
			mark = mark[:1] + `"$@"` + mark[:1]
		}
		script.WriteString(c.Run[done:at[0]] + mark)
		done = at[1]
	}
	return append([]string{"sh", "-c", script.String() + c.Run[done:], "sh"}, files...)
}

// quotingOf gives, for each byte of a command, the quote that it stands in, or 0.
func quotingOf(command string) []byte {
	quoting := make([]byte, len(command)+1)
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return quoting
	}
	for n := range syntax.Preorder(file) {
		var mark byte
		switch n.(type) {
		case *syntax.SglQuoted:
			mark = '\''
		case *syntax.DblQuoted:
			mark = '"'
		case *syntax.CmdSubst:
		default:
			continue
		}
		for i := n.Pos().Offset() + 1; i < min(n.End().Offset(), uint(len(command))); i++ {
			quoting[i] = mark
		}
	}
	return quoting
}
