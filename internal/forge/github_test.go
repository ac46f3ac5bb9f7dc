package forge_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/forge"
	hub "github.com/pawl/pawl/internal/forge/githubtest"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/testutil"
)

type fixture struct {
	*hub.Server
	t        *testing.T
	gh       forge.GitHub
	bin, url string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	x := &fixture{t: t, bin: testutil.Path(t)}
	x.gh = forge.GitHub{Dir: t.TempDir(), Env: []string{"PATH=" + x.bin, "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}}
	x.git("init", "--quiet", "--initial-branch=main")
	x.git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "--message", "Begin")
	x.Server = hub.New(t, x.gh.Dir, x.gh.Env)
	return x
}

func (x *fixture) git(args ...string) {
	require.NoError(x.t, git.Repo{Dir: x.gh.Dir, Env: x.gh.Env}.Do(x.t.Context(), args...))
}

func (x *fixture) propose() *fixture {
	x.git("push", "origin", "main:refs/heads/pawl/demo")
	var err error
	x.url, err = x.gh.Propose(x.t.Context(), forge.Proposal{Remote: "origin", Branch: "pawl/demo", Title: "@README {owner}",
		Body: strings.Repeat("long ", 20_000)})
	require.NoError(x.t, err)
	return x
}

func (x *fixture) look() forge.PullRequest {
	found, err := x.gh.Look(x.t.Context(), x.url)
	require.NoError(x.t, err)
	return found
}

// waiting returns the comments of each thread that waits for pawl.
func (x *fixture) waiting() (threads []string) {
	for _, thread := range x.look().Threads {
		var texts []string
		for _, c := range thread.Comments {
			texts = append(texts, c.Text)
		}
		threads = append(threads, strings.Join(texts, " | "))
	}
	return threads
}

func TestReadyNamesWhatIsWrong(t *testing.T) {
	x := newFixture(t)
	ready := func() error { return x.gh.Ready(t.Context(), "origin", "") }
	require.NoError(t, ready())
	require.NoError(t, x.gh.Ready(t.Context(), "git@github.com:team/shop.git", ""))

	x.Disconnect()
	assert.ErrorAs(t, ready(), &forge.Unreachable{})
	x.Recover()

	x.LogIn("expired")
	assert.ErrorContains(t, ready(), "gh auth login")
	logIn := x.LogOut()
	assert.ErrorContains(t, ready(), "gh auth login")
	assert.NotErrorAs(t, ready(), &forge.Unreachable{})
	logIn()

	x.git("-C", x.Path(hub.Upstream), "update-ref", "-d", "refs/heads/main")
	assert.ErrorContains(t, ready(), "origin is empty")
	require.NoError(t, os.RemoveAll(x.Path(hub.Upstream)))
	assert.ErrorContains(t, ready(), "git cannot push to origin")

	x.git("remote", "set-url", "origin", "https://github.com/team/shpo")
	assert.ErrorContains(t, ready(), "no repository team/shpo")

	calls := x.Calls()
	x.gh.Env = append(x.gh.Env, "GH_ENTERPRISE_TOKEN=for-another-host")
	for _, address := range []string{"https://forge.example/team/shop.git", t.TempDir()} {
		x.git("remote", "set-url", "origin", address)
		assert.ErrorContains(t, ready(), "not on a GitHub host that gh knows")
	}
	assert.Equal(t, calls, x.Calls(), "no token goes to an unknown host")

	require.NoError(t, os.Remove(filepath.Join(x.bin, "gh")))
	assert.ErrorContains(t, ready(), "gh, is not on PATH")
}

func TestReadyWantsTheBaseWhereThePullRequestGoes(t *testing.T) {
	x := newFixture(t)
	ready := func(base string) error { return x.gh.Ready(t.Context(), "origin", base) }
	require.NoError(t, ready("main"))
	require.ErrorContains(t, ready("topic"), "`git push origin topic`")

	x.Fork(hub.User)
	x.git("push", "origin", "main:refs/heads/topic")
	require.ErrorContains(t, ready("topic"), "`git push upstream topic`")
	x.git("push", "upstream", "main:refs/heads/topic")
	assert.NoError(t, ready("topic"))
}

func TestReadyFollowsAnAliasOfSSH(t *testing.T) {
	x := newFixture(t)
	require.NoError(t, os.WriteFile(filepath.Join(x.bin, "ssh"), []byte("#!/bin/sh\n[ \"$*\" = '-G work' ] && echo hostname ssh.github.com\n"), 0o755))
	x.git("config", "url."+x.Path(hub.Upstream)+".insteadOf", "git@work:team/shop")
	assert.NoError(t, x.gh.Ready(t.Context(), "git@work:team/shop", ""))
}

func TestProposeOpensOnePullRequest(t *testing.T) {
	x := newFixture(t).propose().propose()
	require.Len(t, x.Pulls(), 1)
	pull := x.Pulls()[0]
	assert.Equal(t, []string{x.url, "main", "@README {owner}"}, []string{pull.URL, pull.Base, pull.Title})

	x.Close()
	_, err := x.gh.Propose(t.Context(), forge.Proposal{Remote: "origin", Branch: "pawl/demo", Base: "local"})
	assert.ErrorContains(t, err, "into local of team/shop: GitHub answered 422: Validation Failed; base is invalid")
}

func TestProposeFromAFork(t *testing.T) {
	x := newFixture(t)
	theirs := x.Open(x.Fork(hub.Stranger), "pawl/demo")
	fork := x.Fork(hub.User)
	x.propose().propose()
	require.Len(t, x.Pulls(), 2)
	assert.NotEqual(t, theirs, x.url)
	assert.Equal(t, []string{hub.Upstream, fork}, []string{x.Pulls()[1].Repo, x.Pulls()[1].HeadRepo})
	assert.Equal(t, "upstream", x.look().BaseRemote)

	for _, author := range []string{hub.Writer, hub.Reader, hub.User} {
		x.CommentOn(author, "a.go", 1, author)
	}
	assert.Equal(t, []string{hub.Writer, hub.User}, x.waiting(), "although GitHub tells nobody's permission")

	x.git("remote", "remove", "upstream")
	assert.Equal(t, "https://github.com/team/shop.git", x.look().BaseRemote)

	x.Close()
	x.git("remote", "add", "upstream", "https://github.com/team/shop")
	x.git("config", "remote.origin.gh-resolved", "base")
	assert.Contains(t, x.propose().url, fork, "as `gh repo set-default` chose")
}

func TestLookFollowsTheState(t *testing.T) {
	x := newFixture(t).propose()
	head := x.Push(hub.Upstream, "pawl/demo", "a.txt", "ours\n")
	assert.Equal(t, forge.PullRequest{Number: 1, State: forge.Open, Head: head, Base: "main", BaseRemote: "origin", Checks: forge.Pending}, x.look())
	x.Push(hub.Upstream, "main", "a.txt", "theirs\n")
	assert.True(t, x.look().Conflicts)
	x.Push(hub.Upstream, "pawl/demo", "a.txt", "theirs\n")
	x.Push(hub.Upstream, "pawl/demo", "b.txt", "more\n")
	assert.False(t, x.look().Conflicts)
	x.Merge()
	assert.Equal(t, forge.Merged, x.look().State)
	x.propose().Close()
	assert.Equal(t, forge.Closed, x.look().State)
}

func TestLookTakesTheLatestRunOfEachCheckOnTheHead(t *testing.T) {
	x := newFixture(t).propose()
	x.PageSize(2)
	x.Red(x.Head(), "of an older commit")
	head := x.Push(hub.Upstream, "pawl/demo", "a.txt", "new\n")
	for _, step := range []struct {
		run  hub.Run
		want string
	}{
		{hub.Run{Name: "docs", Result: "SKIPPED"}, "green"},
		{hub.Run{Name: "lint"}, "pending"},
		{hub.Run{Name: "test", Result: "FAILURE"}, "pending CI / test"},
		{hub.Run{Name: "lint", Result: "CANCELLED"}, "red CI / test"},
		{hub.Run{Name: "test", Result: "SUCCESS"}, "pending"},
		{hub.Run{Name: "lint", Result: "SUCCESS"}, "green"},
		{hub.Run{Name: "deploy", Status: true}, "pending"},
		{hub.Run{Name: "deploy", Status: true, Result: "ERROR", Log: " broke"}, "red deploybroke"},
		{hub.Run{Name: "preview", Waiting: true}, "red deploybroke"},
		{hub.Run{Name: "approvals", Status: true}, "red deploybroke"},
		{hub.Run{Name: "approvals", Status: true, Result: "SUCCESS"}, "red deploybroke"},
		{hub.Run{Name: "deploy", Status: true, Result: "SUCCESS"}, "pending"},
	} {
		step.run.Commit = head
		x.Report(step.run)
		found := x.look()
		for _, failed := range found.Failed {
			found.Checks += " " + failed.Name + failed.Summary
		}
		assert.Equal(t, step.want, found.Checks, step.run)
	}
}

func TestLogEndsAtTheError(t *testing.T) {
	x := newFixture(t).propose()
	logOf := func(output string) string {
		x.Red(x.Head(), output)
		log, err := x.gh.Log(t.Context(), x.url, x.look().Failed[0])
		require.NoError(t, err)
		return log
	}
	const end = "FAIL: TestCart\n##[error]Process completed with exit code 1."
	assert.Equal(t, "Run make test\n"+end, logOf("\x1b[31mFAIL\x1b[0m: TestCart\r\n"))
	long := logOf(strings.Repeat(strings.Repeat("ok ", 300)+"\n", 40_000) + "FAIL: TestCart")
	assert.True(t, strings.HasPrefix(long, "ok ") && strings.HasSuffix(long, end))
	assert.InDelta(t, 12<<10, len(long), 1<<10)
	assert.Empty(t, logOf(""), "it has expired")
}

func TestLookHearsOnlyThoseWhoMayWrite(t *testing.T) {
	x := newFixture(t).propose()
	x.PageSize(2)
	for _, author := range []string{hub.Stranger, hub.Reader, hub.Bot, hub.Writer, hub.User} {
		x.CommentOn(author, "a.go", 3, "line by "+author)
		x.Review(author, "CHANGES_REQUESTED", "review by "+author)
		x.Comment(author, "@pawl from "+author)
	}
	x.Resolve(x.CommentOn(hub.Writer, "a.go", 4, "resolved"))
	long := x.CommentOn(hub.Stranger, "a.go", 5, "unheard")
	for i := range 4 {
		x.Answer(long, hub.Writer, fmt.Sprint(i))
	}
	x.Answer(long, hub.Stranger, "unheard")
	x.Draft(long, "not sent")
	assert.Equal(t, []string{"line by writer", "line by user", "0 | 1 | 2 | 3", "review by writer", "review by user",
		"@pawl from writer", "@pawl from user"}, x.waiting())

	x.PageSize(100)
	x.Review(hub.Writer, "APPROVED", "Good now")
	calls := x.Calls()
	assert.NotContains(t, x.waiting(), "review by writer")
	assert.Equal(t, calls+1, x.Calls(), "permissions are remembered")
	first := x.look().Threads[0]
	assert.Equal(t, "a.go:3 @@ -0,0 +1 @@\n+a line", fmt.Sprintf("%s:%d %s", first.Path, first.Line, first.Hunk))
}

func TestACommentOnTheWholeMustNamePawl(t *testing.T) {
	x := newFixture(t).propose()
	heard := []string{"/pawl rename it", "Please rename it, @Pawl.", "@pawl: rename it"}
	for _, text := range append([]string{"thanks", "> @pawl rename it\n\nI agree", "see cmd/pawl", "@pawlowski?", "@pawl-team", "a@pawl.dev",
		"type `x /pawl y`", "in /pawl/docs"}, heard...) {
		x.Comment(hub.Writer, text)
	}
	assert.Equal(t, heard, x.waiting())
}

func TestReplyIsSentOnce(t *testing.T) {
	x := newFixture(t).propose()
	x.PageSize(2)
	id := x.CommentOn(hub.Writer, "a.go", 3, "first")
	x.Review(hub.Writer, "COMMENTED", "review")
	x.Comment(hub.User, "@pawl comment")
	threads := x.look().Threads
	x.Answer(id, hub.User, "meanwhile")
	for _, thread := range threads {
		x.LoseAnswer()
		require.Error(t, x.gh.Reply(t.Context(), x.url, thread, "@pawl done"))
		require.NoError(t, x.gh.Reply(t.Context(), x.url, thread, "@pawl done"))
	}
	require.Len(t, x.Replies(), 3)
	assert.Equal(t, []string{"first | meanwhile | @pawl done"}, x.waiting())

	thread := x.look().Threads[0]
	assert.True(t, thread.Comments[2].Own)
	marker := "<!-- pawl: reply to " + thread.Last + " -->"
	x.Answer(id, hub.Stranger, marker)
	require.NoError(t, x.gh.Reply(t.Context(), x.url, thread, "done again"))
	assert.Len(t, x.Replies(), 4, "a stranger's marker counts for nothing")
	assert.Empty(t, x.waiting())

	x.Answer(id, hub.User, "> "+marker+"\n\nNot quite")
	assert.Len(t, x.waiting(), 1, "nor does a quoted one")
	assert.NoError(t, x.gh.Reply(t.Context(), x.url, forge.Thread{ID: "deleted", Last: "deleted"}, "done"))
	assert.Len(t, x.Replies(), 4)
}

func TestRateLimitsSayHowLongTheyLast(t *testing.T) {
	x := newFixture(t).propose()
	ends := func() (ends []time.Time) {
		_, err := x.gh.Look(t.Context(), x.url)
		for _, err := range []error{err, x.gh.Ready(t.Context(), "origin", "")} {
			limited, ok := errors.AsType[forge.Limited](err)
			require.True(t, ok, err)
			ends = append(ends, limited.Until)
		}
		return ends
	}
	reset := time.Unix(time.Now().Add(time.Hour).Unix(), 0)
	x.Limit(reset)
	assert.Equal(t, []time.Time{reset, reset}, ends())

	before := time.Now()
	x.SecondaryLimit(time.Hour)
	for _, end := range ends() {
		assert.WithinRange(t, end, before.Add(time.Hour), time.Now().Add(time.Hour))
	}
}
