package forge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/textutil"
)

// longestText is below the 65,536 characters that GitHub takes as a body or a comment.
const longestText = 65_000

// described is a repository under the name that it has now.
type described struct {
	repository
	FullName       string `json:"full_name"`
	DefaultBranch  string `json:"default_branch"`
	Fork, Archived bool
}

func (g GitHub) describe(ctx context.Context, repo repository) (described, error) {
	found, err := get[described](ctx, g, repo.host, "repos/"+repo.name)
	if statusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("%s has no repository %s that your login can see; check `git remote -v` and `gh auth status`", repo.host, repo.name)
	}
	found.repository = repository{repo.host, found.FullName}
	return found, err
}

// route returns the repository that a remote pushes to, and the one that gets its pull requests.
func (g GitHub) route(ctx context.Context, remote string) (head, base described, err error) {
	if _, err := g.program(); err != nil {
		return head, base, err
	}
	pushedTo, ok := g.locate(ctx, remote, true)
	if !ok {
		return head, base, fmt.Errorf("the remote %s is not on a GitHub host that gh knows; for GitHub Enterprise run "+
			"`gh auth login --hostname HOST`, and for other hosts use --deliver push", withoutLogin(remote))
	}
	head, err = g.describe(ctx, pushedTo)
	if err != nil || !head.Fork {
		return head, head, err
	}
	base, err = g.describe(ctx, g.upstream(ctx, head.repository))
	return head, base, err
}

func withoutLogin(remote string) string { return remote[strings.LastIndex(remote, "@")+1:] }

// Ready implements Forge.
func (g GitHub) Ready(ctx context.Context, remote, branch string) error {
	_, base, err := g.route(ctx, remote)
	if err != nil {
		return err
	}
	if base.Archived {
		return fmt.Errorf("%s is archived, and takes no pull requests", base.name)
	}
	if err := g.tryPush(ctx, remote); err != nil || branch == "" {
		return err
	}
	return g.hasBase(ctx, base.repository, remote, branch)
}

// reach runs a git command that uses the network. A git.Repo would not stop for a silent one.
func (g GitHub) reach(ctx context.Context, args ...string) ([]byte, error) {
	program, err := environ.LookPath("git", g.Env)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, g.git().Args(args...)...)
	command.Dir, command.Env, command.WaitDelay = g.Dir, slices.Concat(g.Env, []string{"GIT_TERMINAL_PROMPT=0", "LC_ALL=C"}), time.Second
	out, err := command.CombinedOutput()
	if err != nil {
		err = cmp.Or(ctx.Err(), err)
	}
	return out, err
}

// tryPush tries git's own login, with a dry run that matches no ref.
func (g GitHub) tryPush(ctx context.Context, remote string) error {
	out, err := g.reach(ctx, "push", "--dry-run", "--no-verify", "--no-follow-tags", "--", remote, "refs/pawl-none/*:refs/pawl-none/*")
	switch {
	case err == nil:
		return nil
	case bytes.Contains(out, []byte("No refs in common")):
		return fmt.Errorf("%s is empty, so a pull request would have no base; push your main branch first", withoutLogin(remote))
	}
	return Unreachable{fmt.Errorf("git cannot push to %s (`gh auth setup-git` gives it your login, and `gh repo fork --remote` "+
		"a repository of your own): %s", withoutLogin(remote), cmp.Or(textutil.Line(string(out), 500), err.Error()))}
}

// Propose implements Forge.
func (g GitHub) Propose(ctx context.Context, p Proposal) (string, error) {
	head, base, err := g.route(ctx, p.Remote)
	if err != nil {
		return "", err
	}
	type pull struct {
		URL  string `json:"html_url"`
		Head struct{ Repo described }
	}
	pulls, branch := "repos/"+base.name+"/pulls", head.owner()+":"+p.Branch
	// Asking first is what makes it once, whether an earlier try, an earlier run or a person opened it.
	open, err := get[[]pull](ctx, g, base.host, pulls+"?state=open&per_page=100&head="+url.QueryEscape(branch))
	if err != nil {
		return "", err
	}
	for _, found := range open {
		if strings.EqualFold(found.Head.Repo.FullName, head.name) {
			return found.URL, nil
		}
	}
	wanted := struct {
		Title    string `json:"title"`
		Body     string `json:"body"`
		Base     string `json:"base"`
		Head     string `json:"head"`
		HeadRepo string `json:"head_repo,omitempty"`
	}{Title: p.Title, Body: textutil.Cut(p.Body, longestText), Base: cmp.Or(p.Base, base.DefaultBranch), Head: branch}
	if head.name != base.name && head.owner() == base.owner() { // the owner alone does not say which
		wanted.HeadRepo = head.name
	}
	made, err := post[pull](ctx, g, base.host, pulls, wanted)
	if err != nil {
		return "", fmt.Errorf("open a pull request from %s into %s of %s: %w", branch, wanted.Base, base.name, err)
	}
	return made.URL, nil
}
