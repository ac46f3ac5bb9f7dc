package ancestry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/ancestry"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/testutil"
)

// fixture is a repository whose main has shared.txt, of 20 lines. Each git command runs a second after the last.
type fixture struct {
	*testing.T
	repo  git.Repo
	state string
	clock int
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	x := &fixture{T: t, state: t.TempDir()}
	x.repo = git.Repo{Dir: t.TempDir(), Env: []string{"PATH=" + testutil.Path(t), "HOME=" + x.state, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com"}}
	x.git("init -q -b main --template=")
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintf(&text, "line %d;\n", i)
	}
	x.commit("shared.txt", text.String(), "Start")
	return x
}

func (x *fixture) git(command string, more ...string) string {
	x.Helper()
	x.clock++
	date := fmt.Sprintf("%d +0000", 1700000000+x.clock)
	out, err := x.repo.With("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).Run(x.Context(),
		append(append([]string{"-c", "core.fsync=none"}, strings.Fields(command)...), more...)...)
	require.NoError(x, err)
	return out
}

func (x *fixture) at(rev string) string { return x.git("rev-parse", rev) }

func (x *fixture) commit(path, text, message string) {
	require.NoError(x, os.WriteFile(filepath.Join(x.repo.Dir, path), []byte(text), 0o644))
	x.git("add -A")
	x.git("commit -q -m", message)
}

// edit changes a line of shared.txt.
func (x *fixture) edit(from, to, message string) {
	x.commit("shared.txt", strings.Replace(x.git("show HEAD:shared.txt")+"\n", from, to, 1), message)
}

func (x *fixture) folder(name string) store.Folder {
	return store.Folder{Ref: store.Ref{Name: name}, Dir: filepath.Join(x.state, name)}
}

func (x *fixture) spec(name string) *store.Spec {
	spec, _, err := x.folder(name).Spec()
	require.NoError(x, err)
	return spec
}

func message(name, task string) string {
	return fmt.Sprintf("[%s] Work\n\nPawl-Feature: %s\nPawl-Task: %[1]s\n", task, name)
}

// on commits to a feature's branch as pawl does.
func (x *fixture) on(name string, work func()) {
	x.git("switch -q pawl/" + name)
	work()
	x.git("update-ref refs/pawl-tip/" + name + " HEAD")
	x.git("switch -q main")
}

func (x *fixture) open(name, base string) {
	require.NoError(x, os.MkdirAll(x.folder(name).Dir, 0o755))
	require.NoError(x, x.folder(name).SaveSpec(&store.Spec{Repo: x.repo.Dir, Base: x.at(base), BaseBranch: base}))
	x.git("branch", "pawl/"+name, base)
}

// feature makes one whose T1 changes a line of shared.txt, and whose T2 adds a file.
func (x *fixture) feature(name, base string, line int) {
	x.open(name, base)
	x.on(name, func() {
		x.edit(fmt.Sprintf("line %d;", line), name, message(name, "T1"))
		x.commit(name+".txt", name+"\n", message(name, "T2"))
	})
}

func (x *fixture) squash(name string) {
	x.git("merge -q --squash pawl/" + name)
	x.git("commit -q -m", "Squash")
}

func (x *fixture) position(name string) ancestry.Position {
	x.Helper()
	p, err := ancestry.Locate(x.Context(), x.repo, x.folder(name), x.spec(name))
	require.NoError(x, err)
	again, err := ancestry.Locate(x.Context(), x.repo, x.folder(name), x.spec(name))
	require.NoError(x, err)
	require.Equal(x, p, again, "from the cache")
	return p
}

func (x *fixture) onto(name string) (string, error) {
	return ancestry.Onto(x.Context(), x.repo, x.folder(name), x.spec(name))
}

// conflicting runs a command that conflicts with main in shared.txt, and resolves that in a third way.
func (x *fixture) conflicting(args ...string) {
	x.edit("line 5;", "main", "Clash")
	require.Error(x, x.repo.Do(x.Context(), args...))
	require.NoError(x, os.WriteFile(filepath.Join(x.repo.Dir, "shared.txt"), []byte("resolved\n"), 0o644))
	x.git("commit -qa --no-edit --cleanup=strip")
}

func TestMergedByWhateverMeans(t *testing.T) {
	for name, merge := range map[string]func(x *fixture){
		"merge":        func(x *fixture) { x.git("merge -q --no-edit pawl/demo") },
		"squash":       func(x *fixture) { x.squash("demo") },
		"cherry-picks": func(x *fixture) { x.git("cherry-pick pawl/demo~1 pawl/demo") },
		"rebase": func(x *fixture) {
			x.git("rebase -q main pawl/demo")
			x.git("switch -q main")
			x.git("merge -q pawl/demo")
		},
		"squash with a conflict": func(x *fixture) { x.conflicting("merge", "--squash", "pawl/demo") },
		"cherry-picks with a conflict": func(x *fixture) {
			x.conflicting("cherry-pick", "pawl/demo~1")
			x.git("cherry-pick pawl/demo")
		},
		"squash upstream": func(x *fixture) {
			x.squash("demo")
			x.git("remote add origin nowhere")
			x.git("update-ref refs/remotes/origin/main main")
			x.git("branch -u origin/main")
			x.git("reset -q --hard HEAD^")
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newFixture(t)
			x.feature("demo", "main", 5)
			x.edit("line 7;", "near by", "Move")
			before := x.position("demo")
			require.Equal(t, ancestry.Position{Onto: "main", Tip: x.at("pawl/demo"), Base: x.at("main^"), Behind: 1}, before)
			merge(x)
			require.True(t, x.position("demo").Merged)
			x.commit("shared.txt", "rewritten\n", "Rewrite")
			x.commit("demo.txt", "rewritten\n", "Rewrite")
			p := x.position("demo")
			require.True(t, p.Merged, "after main has edited the same files")
			require.Equal(t, x.at("pawl/demo~2"), p.Base)
			require.Equal(t, name == "squash upstream", p.Unpulled == "pawl/demo")
			x.git("branch -D pawl/demo")
			require.True(t, x.position("demo").Merged, "after the branch was deleted")
			require.Empty(t, x.git("status --porcelain"))
		})
	}
}

func TestNotMerged(t *testing.T) {
	after := func(work func(x *fixture)) func(x *fixture) {
		return func(x *fixture) {
			x.squash("demo")
			x.on("demo", func() { work(x) })
		}
	}
	for name, prepare := range map[string]func(x *fixture){
		"only the first commit": func(x *fixture) { x.git("cherry-pick pawl/demo~1") },
		"only the last commit":  func(x *fixture) { x.git("cherry-pick -x pawl/demo") },
		"a later task":          after(func(x *fixture) { x.edit("line 15;", "more", message("demo", "T3")) }),
		"a later deletion":      after(func(x *fixture) { x.edit("line 15;\n", "", message("demo", "T3")) }),
		"a later undo":          after(func(x *fixture) { x.git("revert --no-edit HEAD") }),
		"a later mode": after(func(x *fixture) {
			require.NoError(x, os.Chmod(filepath.Join(x.repo.Dir, "shared.txt"), 0o755))
			x.git("commit -qam", "Mode")
		}),
		"a later amendment": func(x *fixture) {
			x.git("cherry-pick pawl/demo~1 pawl/demo")
			x.on("demo", func() {
				require.NoError(x, os.WriteFile(filepath.Join(x.repo.Dir, "demo.txt"), []byte("other\n"), 0o644))
				x.git("commit -qa --amend --no-edit")
			})
		},
		"a task that is still to do": func(x *fixture) {
			x.squash("demo")
			journal, err := x.folder("demo").Journal()
			require.NoError(x, err)
			require.NoError(x, journal.Append(&store.ExtraTask{Header: store.Header{ID: "a", Task: "fix-1"}, Cause: store.Rejection}))
		},
		"no work":                  func(x *fixture) { x.git("branch -f pawl/demo main^") },
		"no work, brought to main": func(x *fixture) { x.git("branch -f pawl/demo main") },
	} {
		t.Run(name, func(t *testing.T) {
			x := newFixture(t)
			x.feature("demo", "main", 5)
			x.edit("line 10;", "moved", "Move")
			prepare(x)
			x.commit("later.txt", "later\n", "Later")
			merged, err := ancestry.Merged(t.Context(), x.repo, x.folder("demo"), x.spec("demo"))
			require.NoError(t, err)
			require.False(t, merged)
		})
	}
}

func TestBase(t *testing.T) {
	// Each returns the base that it expects.
	for name, prepare := range map[string]func(x *fixture) string{
		"untouched": func(*fixture) string { return "main^" },
		"rebased":   func(x *fixture) string { x.git("rebase -q main pawl/demo"); return "main" },
		"rebased, with a person's commit first": func(x *fixture) string {
			x.git("switch -qc mine")
			x.commit("mine.txt", "mine\n", "Mine")
			x.git("rebase -q mine pawl/demo")
			x.git("branch -D mine")
			x.git("branch copy")
			return "main"
		},
		"moved onto another branch": func(x *fixture) string {
			x.git("switch -qc release main~2")
			x.commit("release.txt", "1\n", "Release")
			x.git("rebase -q --onto release main^ pawl/demo")
			return "release"
		},
		"moved back": func(x *fixture) string { x.git("rebase -q --onto main~2 main^ pawl/demo"); return "main~2" },
		"main merged in, and then merged": func(x *fixture) string {
			x.on("demo", func() { x.git("merge -q --no-edit main") })
			x.git("tag was")
			x.git("merge -q pawl/demo")
			return "was"
		},
		"the upstream merged in": func(x *fixture) string {
			x.git("remote add origin nowhere")
			x.git("update-ref refs/remotes/origin/main main")
			x.git("branch -u origin/main")
			x.git("reset -q --hard HEAD^")
			x.on("demo", func() { x.git("merge -q --no-edit origin/main") })
			return "origin/main"
		},
		"a side branch merged in": func(x *fixture) string {
			x.git("switch -qc side main^")
			x.commit("side.txt", "side\n", "Side")
			x.on("demo", func() { x.git("merge -q --no-edit side") })
			return "main^"
		},
		"merged, with a task since": func(x *fixture) string {
			x.on("demo", func() { x.commit("mine.txt", "mine\n", "Mine") })
			x.git("merge -q --no-edit pawl/demo")
			x.on("demo", func() { x.commit("more.txt", "more\n", message("demo", "T3")) })
			return "main~2"
		},
		"merged, with a task since, and rebased": func(x *fixture) string {
			x.git("merge -q --no-edit pawl/demo")
			x.on("demo", func() { x.commit("more.txt", "more\n", message("demo", "T3")) })
			x.git("rebase -q main pawl/demo")
			return "main"
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newFixture(t)
			x.commit("second.txt", "2\n", "Second")
			x.feature("demo", "main", 5)
			x.commit("theirs.txt", "theirs\n", "Move")
			want := x.at(prepare(x))
			base, err := ancestry.Base(t.Context(), x.repo, x.folder("demo"), x.spec("demo"), x.at("pawl/demo"))
			require.NoError(t, err)
			require.Equal(t, want, base)
		})
	}
}

func TestAStackIsFollowedDownToTheFirstLiveBranch(t *testing.T) {
	x := newFixture(t)
	x.feature("lower", "main", 2)
	x.feature("middle", "pawl/lower", 8)
	x.feature("upper", "pawl/middle", 14)
	require.Equal(t, "pawl/middle", x.position("upper").Onto)
	x.on("lower", func() { x.squash("middle") })
	require.Equal(t, "pawl/lower", x.position("upper").Onto)
	x.squash("lower")
	x.git("branch -D pawl/lower pawl/middle")
	onto, err := x.onto("upper")
	require.NoError(t, err)
	require.Equal(t, "main", onto)
	require.False(t, x.position("upper").Merged)
	x.git("rebase -q --onto main refs/pawl-tip/middle pawl/upper")
	require.Equal(t, ancestry.Position{Onto: "main", Tip: x.at("pawl/upper"), Base: x.at("main")}, x.position("upper"))
}

func TestADeletedBaseIsGone(t *testing.T) {
	x := newFixture(t)
	x.git("branch topic")
	x.feature("lower", "topic", 2)
	x.feature("upper", "pawl/lower", 8)
	x.git("branch -D pawl/lower topic")
	for name, base := range map[string]string{"upper": "pawl/lower", "lower": "topic"} {
		_, err := x.onto(name)
		require.ErrorIs(t, err, ancestry.ErrGone)
		require.ErrorContains(t, err, base)
	}
}

func TestWithNoBaseBranchItIsTheOneCheckedOut(t *testing.T) {
	x := newFixture(t)
	x.feature("demo", "main", 5)
	for checkout, want := range map[string]string{"main": "main", "pawl/demo": "", "--detach main": "", "--orphan new": "new"} {
		x.git("switch -q " + checkout)
		onto, err := ancestry.Onto(t.Context(), x.repo, x.folder("demo"), &store.Spec{Base: x.at("main")})
		require.NoError(t, err)
		require.Equal(t, want, onto)
	}
}

func TestASquashIsFoundAmongManyVersionsOfItsFile(t *testing.T) {
	x := newFixture(t)
	x.open("demo", "main")
	x.on("demo", func() { x.edit("line 5;\n", "", message("demo", "T1")) })
	churn := func(round string) {
		var script strings.Builder
		text := x.git("show main:shared.txt")
		for i := range 150 {
			from := ""
			if i == 0 {
				from = "from " + x.at("main") + "\n"
			}
			fmt.Fprintf(&script, "commit refs/heads/main\ncommitter T <t@example.com> 1800000000 +0000\ndata 0\n%s"+
				"M 644 inline shared.txt\ndata <<END\n%s\n%s %d\nEND\n", from, text, round, i)
		}
		_, err := x.repo.Feed(t.Context(), script.String(), "fast-import", "--quiet")
		require.NoError(t, err)
		x.git("reset -q --hard")
	}
	churn("before")
	p := x.position("demo")
	require.False(t, p.Merged)
	require.Equal(t, 150, p.Behind)
	x.squash("demo")
	x.edit("line 4;", "line 4;\nline 5;", "Put it back")
	churn("after")
	require.True(t, x.position("demo").Merged)
}
