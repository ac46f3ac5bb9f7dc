package check

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/textutil"
)

const (
	filesMark = "{files}"
	// batchBytes bounds a command with its files. It would fit one argument, since npm and others make it one.
	batchBytes = 100 << 10
)

// placeholders matches {files}, alone between quotes or not, and the shell's own ${files}, which is none.
var placeholders = regexp.MustCompile(`"\{files\}"|'\{files\}'|\$?\{files\}`)

// takesFiles reports whether the command has a {files} placeholder.
func (c Check) takesFiles() bool {
	return strings.Contains(strings.ReplaceAll(c.Run, "$"+filesMark, ""), filesMark)
}

// batches returns the changed files that are the check's business, as seen from its folder, in groups that fit a
// command. The groups do not depend on what exists, which a check may change before a restart.
func (c Check) batches(changed []string) [][]string {
	if !c.takesFiles() {
		return [][]string{nil}
	}
	room := (batchBytes - len(c.Run)) / strings.Count(c.Run, filesMark)
	var batches [][]string
	used := 0
	for _, file := range changed {
		if !c.covers(file) || !within(c.dir(), file) {
			continue
		}
		file = relative(c.dir(), file)
		if strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		size := len(textutil.Quote(textutil.Quote(file))) + len(" ") // as it would be inside an `sh -c`
		used += size
		if used > room || batches == nil {
			batches, used = append(batches, nil), size
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], file)
	}
	return batches
}

// existing returns those of the files that are still in dir.
func existing(dir string, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, err := os.Lstat(filepath.Join(dir, file))
		return err != nil
	})
}

// withFiles fills in {files}, for a shell that has the files as its arguments.
func withFiles(command string, files []string) string {
	if len(files) == 0 {
		return command
	}
	var words []string
	for _, file := range files {
		words = append(words, textutil.Quote(file))
	}
	list, quoting := strings.Join(words, " "), quotingOf(command)
	var script strings.Builder
	done := 0
	for _, at := range placeholders.FindAllStringIndex(command, -1) {
		mark := command[at[0]:at[1]]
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
		script.WriteString(command[done:at[0]] + mark)
		done = at[1]
	}
	return script.String() + command[done:]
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
