// Package forge talks to where a repository is hosted. GitHub, through the gh program, is the one that there is.
package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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

const (
	callTimeout = 2 * time.Minute
	// largestReply is far more than a page of anything.
	largestReply = 64 << 20
)

func (g GitHub) run(ctx context.Context, stdin string, args ...string) (string, error) {
	program, err := environ.LookPath("gh", g.Env)
	if err != nil {
		return "", errors.New("the GitHub CLI, gh, is not on PATH; install it (https://cli.github.com), then run `gh auth login`")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	out, complaint := textutil.Bounded{Limit: largestReply}, bytes.Buffer{}
	command.Dir, command.Stdin, command.Stdout, command.Stderr, command.WaitDelay = g.Dir, strings.NewReader(stdin), &out, &complaint, time.Second
	command.Env = slices.Concat(g.Env, []string{"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "NO_COLOR=1", "CLICOLOR_FORCE=0", "GH_FORCE_TTY="})
	if err := command.Run(); err != nil {
		return out.String(), fmt.Errorf("`gh %s` failed: %s", strings.Join(args[:min(len(args), 2)], " "),
			cmp.Or(textutil.Line(complaint.String(), 500), err.Error()))
	}
	return out.String(), nil
}

func ask[T any](ctx context.Context, g GitHub, args ...string) (reply T, err error) {
	out, err := g.run(ctx, "", args...)
	if err == nil && json.Unmarshal([]byte(out), &reply) != nil {
		err = fmt.Errorf("`gh %s` gave a reply that cannot be read: %s", args[0], textutil.Line(out, 200))
	}
	return reply, err
}

type account struct {
	Login string `json:"login"`
}

var issueName = regexp.MustCompile(`^#\d+$|^https://[^/\s]+/[^/\s]+/[^/\s]+/issues/\d+$`)

// IsIssue reports whether a text names an issue, as #12 or by its address.
func IsIssue(text string) bool { return issueName.MatchString(text) }

// Issue returns an issue's address, and its title, text and comments as one text.
func (g GitHub) Issue(ctx context.Context, name string) (url, text string, err error) {
	issue, err := ask[struct {
		URL, Title, Body string
		Comments         []struct {
			Author account
			Body   string
		}
	}](ctx, g, "issue", "view", strings.TrimPrefix(name, "#"), "--json", "url,title,body,comments")
	parts := []string{issue.Title, issue.Body}
	for _, comment := range issue.Comments {
		parts = append(parts, "A comment by "+comment.Author.Login+":\n"+comment.Body)
	}
	return issue.URL, textutil.Clean(strings.Join(parts, "\n\n")), err
}
