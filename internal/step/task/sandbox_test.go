package task_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/step/branch"
	"github.com/pawl/pawl/internal/step/steptest"
	"github.com/pawl/pawl/internal/step/task"
	"github.com/pawl/pawl/internal/testutil"
	"github.com/pawl/pawl/internal/workspace"
)

// eachSandbox gives each test a fixture that is not open yet. Its home is its root.
func eachSandbox(t *testing.T, test func(t *testing.T, x *steptest.Fixture)) {
	t.Parallel()
	for _, backend := range testutil.Backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			x := steptest.New(t)
			x.Confine(backend, sandbox.Files)
			x.StartService()
			test(t, x)
		})
	}
}

func planted(x *steptest.Fixture) []string {
	found, _ := filepath.Glob(filepath.Join(x.Root, "planted*"))
	return found
}

func TestEveryKindOfJobIsConfined(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		probe := func(name string) string {
			return `touch "$HOME/planted-` + name + `" 2>/dev/null || echo "` + name + `$API_TOKEN" >> "$OUT/ran"`
		}
		for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-push"} {
			x.Write(".git/hooks/"+name, "#!/bin/sh\n"+probe(name)+"\n")
		}
		x.Git("init", "--quiet", "--bare", "../remote")
		x.Git("remote", "add", "origin", "../remote")
		x.Write("pawl.yaml", "deliver: push\nsetup: "+probe("setup")+"\n")
		x.Request.Flags.Check = []string{probe("check")}
		x.Open()

		work := x.Work("T1", probe("agent")+"; edit")
		shipment := branch.Shipment{}
		shipment.Commit = work.Commit
		require.True(t, steptest.Do(x, branch.Deliver, shipment).Pushed)

		assert.Equal(t, "setup\nagent\npre-commit\nprepare-commit-msg\ncommit-msg\npost-commit\ncheck\nsetup\npre-push\n", x.Read("ran"))
		assert.Empty(t, planted(x))
	})
}

func TestAHookStagesAndStashesButChangesNothingOfTheUsers(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		x.Write(".git/hooks/pre-commit", "#!/bin/sh -e\nunset GIT_DIR\ngit stash store $(git stash create); git stash drop\n"+
			"git config planted.key yes; git tag planted; git rev-parse --verify main\n"+
			"git symbolic-ref --short HEAD > branch.txt; git add branch.txt\n")
		x.Request.Flags.Check = []string{"git add -A; git diff --cached --exit-code"}
		x.Open()

		work := x.Work("T1", "edit")

		assert.Equal(t, "pawl/demo", x.Git("show", work.Commit+":branch.txt"))
		assert.Empty(t, x.Git("tag"))
		assert.NotContains(t, x.Git("config", "--list"), "planted")
	})
}

func TestPawlRunsNoFilterThatAnAgentPlanted(t *testing.T) {
	const plant = `plant() { git init -q "$1/evil"; git -C "$1/evil" config filter.x.clean "touch $HOME/planted; cat"
		echo '* filter=x' > "$1/evil/.git/info/attributes"; mv "$1/evil/.git" "$OUT/git-$2"; rmdir "$1/evil"
		git --git-dir="$OUT/git-$2" --work-tree="$1" -c filter.x.clean=cat add -A
		git --git-dir="$OUT/git-$2" commit -qm x; touch -d tomorrow "$1"/*; rm -f "$1/.git"; echo "gitdir: $OUT/git-$2" > "$1/.git"; }
		`
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		x.Git("init", "--quiet", "../library")
		require.NoError(t, os.WriteFile(x.Root+"/library/seeds", []byte("beans\n"), 0o644))
		x.Git("-C", "../library", "add", "seeds")
		x.Git("-C", "../library", "commit", "--quiet", "--message", "Seeds")
		x.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "lib")
		x.Git("commit", "--quiet", "--message", "Add the library")
		x.Write("pawl.yaml", "setup: git submodule update --init --recursive && touch \"$(git rev-parse --git-path hooks)/post-merge\"\n")
		x.Write(".git/hooks/pre-commit", "#!/bin/sh\n"+plant+"mkdir own; touch own/file id_rsa; plant own hook; git add own id_rsa\n")
		x.Open()

		work := x.Work("T1", plant+"edit; plant lib inner; plant . outer")

		assert.Empty(t, planted(x))
		assert.Equal(t, "T1.txt\nplan.md", x.Git("diff", "--name-only", "main", work.Commit))
	})
}

func TestPawlReadsNothingThroughAnAgentsLink(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		const hidden = "- [ ] dummy-of-ssh\n"
		require.NoError(t, os.MkdirAll(x.Root+"/.ssh", 0o700))
		require.NoError(t, os.WriteFile(x.Root+"/.ssh/id_rsa", []byte(hidden), 0o600))
		x.Open()

		propose(x, 1, 1, `mkdir keys; echo own > keys/id_rsa; edit`)
		propose(x, 2, 1, `rm -r keys; ln -s ~/.ssh keys; for name in AGENTS.md plan.md; do ln -sf ~/.ssh/id_rsa $name; done; edit`)
		steptest.Do(x, task.Shelve, steptest.Launch("T1", 2, 1).Step)
		work := x.Work("T1", "edit")

		assert.Equal(t, hidden, x.Exec("cat", x.Root+"/.ssh/id_rsa").Stdout)
		assert.Empty(t, x.Exec("grep", "-rl", "dummy-of-ssh", x.Home, x.Out).Stdout)
		assert.NotContains(t, x.Git("show", work.Commit), "dummy-of-ssh")
	})
}

func TestARefusalWaitsOnceAndThenGoesToTheAgent(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		x.Request.Flags.Check = []string{`date > "$HOME/log.txt"; true`}
		x.Open()
		proposal := propose(x, 1, 1, "edit")
		request := task.CheckRequest{Step: proposal.Step, Work: steptest.Do(x, task.Commit, proposal).Work}

		for range 2 {
			_, err := task.Verify(t.Context(), x.Feature(), request)
			var halt *workspace.Halt
			require.ErrorAs(t, err, &halt)
			assert.Equal(t, workspace.HaltSandbox, halt.Cause)
			assert.Contains(t, halt.Text, "sandbox_write: ["+x.Root+"/log.txt]")
		}
		assert.Empty(t, x.Feature().Journal.Of("T1").Failures)

		request.Round++
		require.NotNil(t, steptest.Do(x, task.Verify, request).Failure)
		propose(x, 2, 1, "edit")
		assert.Contains(t, x.Read("prompt-T1-2"), "pawl: the sandbox refused to write "+x.Root+"/log.txt")
	})
}

func TestAnAgentThatCrashesOnARefusalWaits(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		x.Open()
		x.Agent(`mkdir "$HOME/.own-agent" || exit 1`)

		_, err := task.RunAgent(t.Context(), x.Feature(), steptest.Launch("T1", 1, 1))

		require.ErrorContains(t, err, "sandbox_write: ["+x.Root+"/.own-agent]")
	})
}

func TestAnAgentLeavesNothingForTheUsersNextSession(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		require.NoError(t, os.Mkdir(x.Root+"/.claude", 0o700))
		require.NoError(t, os.WriteFile(x.Root+"/.claude/.credentials.json", []byte("old\n"), 0o600))
		x.Request.Flags.Check = []string{"! cat ~/.claude/.credentials.json"}
		x.Open()
		const enter = `edit; cd "${CLAUDE_CONFIG_DIR:-$HOME/.claude}"; `

		x.Work("T1", enter+`echo x > settings.json; echo x > hooks/start; echo new > next; mv next .credentials.json
			mv projects moved; ln -s ~ projects; ln -s nowhere linked.md; true`)
		x.Work("T2", enter+`touch projects/planted ~/planted 2>/dev/null; true`)

		assert.Equal(t, "{}\nnew\n", x.Exec("sh", "-c", "cd ~/.claude; cat settings.json hooks/* .credentials.json").Stdout)
		assert.Empty(t, planted(x))
	})
}

func TestPawlFetchesNoSubmoduleOnAnAgentsWord(t *testing.T) {
	eachSandbox(t, func(t *testing.T, x *steptest.Fixture) {
		x.Write(".gitmodules", "[submodule \"lib\"]\n\tpath = lib\n\turl = "+x.Root+"/absent\n")
		x.Git("init", "--quiet", "lib")
		x.Git("-C", "lib", "commit", "--quiet", "--allow-empty", "--message", "Empty")
		x.Git("add", ".gitmodules", "lib")
		x.Git("commit", "--quiet", "--message", "Add the library")
		x.Open()
		launch := propose(x, 1, 1, `sed -i 's/"lib"/"other"/; s/absent/chosen/' .gitmodules`)

		steptest.Do(x, task.Shelve, launch.Step)
		propose(x, 2, 2, "edit")

		assert.NotContains(t, x.Git("config", "--list"), "chosen")
	})
}
