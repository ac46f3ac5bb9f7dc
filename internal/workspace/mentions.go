package workspace

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/plan"
)

// Names reports whether the task is about this file. To mention it among its steps is less than that.
func Names(task plan.Task, path string) bool {
	return glob.MatchAny(task.Files, path) || hasPath(task.Title, path)
}

// Mentions reports whether the task names this file, or has it in its text.
func Mentions(task plan.Task, path string) bool {
	return Names(task, path) || hasPath(task.Body, path)
}

func hasPath(text, path string) bool {
	return strings.Contains(text, path) && utf8.ValidString(path) &&
		regexp.MustCompile(`(^|[^\w./-]|\./)`+regexp.QuoteMeta(path)+`($|[^\w/-])`).MatchString(text)
}

// AsksFor reports whether the task may be about an edit to this file of the plan.
func AsksFor(task plan.Task, file string) bool {
	name := filepath.Base(file)
	return Mentions(task, file) || hasPath(task.Title, name) || strings.HasPrefix(strings.ToLower(name), "readme")
}
