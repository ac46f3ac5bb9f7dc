// Package forge talks to where a repository is hosted. GitHub, through the gh program, is the one that there is.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/textutil"
)

// GitHub runs gh in a checkout, with the user's own login.
type GitHub struct {
	Dir string
	Env []string
}

var _ Forge = GitHub{}

const (
	callTimeout = 2 * time.Minute
	// largestReply is more than a page of anything but a log, whose headers fit in keptStart.
	largestReply, keptStart = 16 << 20, 64 << 10
)

// ends keeps the start and the end of what is written to it.
type ends struct{ data []byte }

func (e *ends) Write(p []byte) (int, error) {
	if e.data = append(e.data, p...); len(e.data) > 2*largestReply {
		e.data = slices.Delete(e.data, keptStart, len(e.data)-largestReply)
	}
	return len(p), nil
}

// failure is gh's no.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

func (g GitHub) program() (string, error) {
	program, err := environ.LookPath("gh", g.Env)
	if err != nil {
		return "", errors.New("the GitHub CLI, gh, is not on PATH; install it (https://cli.github.com), then run `gh auth login`")
	}
	return program, nil
}

func (g GitHub) run(ctx context.Context, stdin string, args ...string) (string, error) {
	program, err := g.program()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	var out, complaint ends
	command.Dir, command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = g.Dir, strings.NewReader(stdin), &out, &complaint, time.Second
	command.Env = slices.Concat(g.Env, []string{"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1", "CLICOLOR_FORCE=0",
		"GH_FORCE_TTY=", "GH_DEBUG=0"})
	if err = command.Run(); err != nil {
		err = failure{fmt.Sprintf("`gh %s` failed: %s", strings.Join(args[:min(len(args), 2)], " "),
			cmp.Or(textutil.Line(string(complaint.data), 500), cmp.Or(ctx.Err(), err).Error())), err}
	}
	return string(out.data), err
}

type account struct {
	Type  string `json:"__typename"`
	Login string `json:"login"`
}

var issueName = regexp.MustCompile(`^#\d+$|^https://[^/\s]+/[^/\s]+/[^/\s]+/issues/\d+$`)

// IsIssue reports whether a text names an issue, as #12 or by its address.
func IsIssue(text string) bool { return issueName.MatchString(text) }

// Issue returns an issue's address, and its title, text and comments as one text.
func (g GitHub) Issue(ctx context.Context, name string) (url, text string, err error) {
	issue, err := decode[struct {
		URL, Title, Body string
		Comments         []struct {
			Author account
			Body   string
		}
	}](g.run(ctx, "", "issue", "view", strings.TrimPrefix(name, "#"), "--json", "url,title,body,comments"))
	parts := []string{issue.Title, issue.Body}
	for _, comment := range issue.Comments {
		parts = append(parts, "A comment by "+comment.Author.Login+":\n"+comment.Body)
	}
	return issue.URL, textutil.Clean(strings.Join(parts, "\n\n")), err
}
