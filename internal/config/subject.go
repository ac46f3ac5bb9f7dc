package config

import (
	"errors"
	"io"
	"strings"
	"text/template"

	"github.com/pawl/pawl/internal/conventional"
)

const (
	// DefaultSubject is that of a task's commit, unless the user has set another.
	DefaultSubject = "[{{.ID}}] {{.Title}}"
	// ConventionalSubject is the value of `subject` that is no template, and asks for Conventional Commits.
	ConventionalSubject = "conventional"
)

// SubjectData is what the template of a commit's subject can use.
type SubjectData struct{ ID, Title, Feature, Phase, Ticket string }

// Conventional reports whether every commit follows Conventional Commits.
func (s Settings) Conventional() bool { return s.Subject == ConventionalSubject }

// SubjectOf is the subject of planned work. Only a conventional one has the kind and the scope, which may be empty.
func (s Settings) SubjectOf(data SubjectData, kind, scope string) (string, error) {
	if s.Conventional() {
		return conventional.Header(kind, scope, data.Title), nil
	}
	var subject strings.Builder
	err := fillSubject(&subject, s.Subject, data)
	return subject.String(), err
}

// OwnSubject is the subject of a commit that is no task's: the text as it is, unless commits are conventional.
// Kind is a type such as "chore".
func (s Settings) OwnSubject(kind, text string) string {
	if s.Conventional() {
		return conventional.Header(kind, "", text)
	}
	return text
}

// FitLines breaks the lines of a message that are too long for a conventional commit, if commits are conventional.
func (s Settings) FitLines(text string) string {
	if s.Conventional() {
		return conventional.Fold(text)
	}
	return text
}

// SubjectAdvice says what to set when a commit-msg hook refuses pawl's message.
func (s Settings) SubjectAdvice() string {
	if s.Conventional() {
		return "Set `subject` in pawl.yaml to a template that it takes, as in `subject: \"feat(app): {{lower .Title}}\"`"
	}
	return "Set `subject: conventional` in pawl.yaml, or a template such as `subject: \"ENG-1 {{.Title}}\"`"
}

func fillSubject(to io.Writer, format string, data SubjectData) error {
	t, err := template.New("subject").Funcs(template.FuncMap{"lower": strings.ToLower, "upper": strings.ToUpper}).Parse(format)
	if err != nil {
		return err
	}
	return t.Execute(to, data)
}

// shortText stops a template that loops before it has filled the memory.
type shortText struct{ strings.Builder }

var errLongSubject = errors.New("the subject is over the limit of 1 KB")

func (s *shortText) Write(p []byte) (int, error) {
	if s.Len()+len(p) > 1<<10 {
		return 0, errLongSubject
	}
	return s.Builder.Write(p)
}

func subject(to *string) rule {
	return text(to).then(func(n node) error {
		if strings.EqualFold(strings.TrimSpace(*to), ConventionalSubject) {
			*to = ConventionalSubject
			return nil
		}
		var line shortText
		if err := fillSubject(&line, *to, SubjectData{"T1", "Title", "feature", "Phase", "ENG-1"}); err != nil {
			return n.errorf("%w; it can use {{.ID}}, {{.Title}}, {{.Feature}}, {{.Phase}} and {{.Ticket}}, with lower and upper", err)
		}
		if strings.TrimSpace(line.String()) == "" || strings.Contains(line.String(), "\n") {
			return n.want("a template that gives one line")
		}
		return nil
	})
}
