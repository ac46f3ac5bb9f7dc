//go:build real

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

func TestEveryCommitPassesRealCommitlint(t *testing.T) {
	t.Parallel()
	r, node, commitlint := testutil.New(t), program(t, "PAWL_TEST_NODE"), program(t, "PAWL_TEST_COMMITLINT")
	// By default commitlint lets merges and reverts pass unread.
	rules := filepath.Join(r.Root, "commitlint.json")
	shared := filepath.Join(filepath.Dir(commitlint), "..", "@commitlint", "config-conventional", "lib", "index.js")
	require.NoError(t, os.WriteFile(rules, fmt.Appendf(nil, `{"extends": [%q], "defaultIgnores": false}`, shared), 0o644))
	lint := func(args ...string) testutil.Outcome {
		return r.Exec(node, append([]string{commitlint, "--config", rules}, args...)...)
	}

	titles := []string{"Add the cart.", "API keys expire", "README", "Добавить корзину", "İndirim ekle", "ǅep", "ℝ is dense",
		strings.Repeat("買い物かご", 30), "Stock " + strings.Repeat("🛒", 60), strings.Repeat("Very Long Title ", 12),
		"Call total(): It Must Round", "Fix: Round Down", `"Quoted" Words`, "2FA For All", "Change nothing", "Drop the till"}
	plan := "# OAuth For The Shop.\n\n- [ ] " + strings.Join(titles, "\n- [ ] ") + "\n"
	r.Write("plan.md", plan)
	r.Write("pawl.yaml", "subject: conventional\n")
	r.Write("mine.txt", "uncommitted\n")
	long := strings.Repeat("deep/", 30)
	r.Agent(`case $task in
T1) edit; mkdir -p ` + long + `; echo x > ` + long + `file; report done "See ` + long + `file" '"type":"fix","scope":"cart"' ;;
T2) edit; report done ok '"type":"Feature!","scope":"a): B"' ;;
T3) printf 'package a\n\nfunc TestA(t *testing.T) { t.Fail() }\n' > ` + long + `a_test.go ;;
T4) rm ` + long + `a_test.go; report done ok '"changed_tests":[{"name":"TestA","why":"It is not needed."}]' ;;
T15) report noop "It is so already." ;;
fix-*) edit; report done ok '"type":"fix","subject":"HTTP errors are shown."' ;;
*) edit; report done ok '"scope":"shop"' ;;
esac`)
	r.Git("init", "--quiet", "--bare", filepath.Join(r.Root, "remote"))
	r.Git("remote", "add", "origin", filepath.Join(r.Root, "remote"))

	r.Pawl(4, testutil.RunArgs("plan.md", "--include-dirty", "--check", "true # "+long, "--gate", "final", "--teams", "1")...)
	r.Pawl(0, "reject", "Show the errors")
	r.Pawl(4, "run")
	r.Pawl(0, "approve")
	r.Pawl(0, "run")
	r.Git("push", "--quiet", "origin", "pawl/demo")
	r.Pawl(0, "undo", "T16")
	r.Pawl(0, "skip", "T16")
	r.Pawl(4, "run")
	r.Pawl(0, "approve")
	r.Pawl(0, "run")
	r.Git("clean", "--quiet", "--force", "mine.txt")
	// With a merge commit on the branch, and a base that has moved since, pawl makes a merge commit too.
	root := r.Git("rev-list", "--max-parents=0", "pawl/demo")
	commit := func(tree string, parents ...string) string {
		return r.Git(append([]string{"commit-tree", tree + "^{tree}", "-m", "chore: by hand"}, parents...)...)
	}
	first := commit(root, "-p", root)
	r.Git("update-ref", "refs/heads/pawl/demo", commit("pawl/demo", "-p", "pawl/demo", "-p", first))
	second := commit(root, "-p", first)
	r.Git("reset", "--quiet", "--hard", second)
	r.Pawl(0, "merge")
	r.Git("branch", "merged")
	r.Git("reset", "--quiet", "--hard", second)
	r.Pawl(0, "merge", "--squash")

	// An edit to a plan that git tracks gets a progress commit.
	r.Write("later.md", "- [ ] Open the doors\n")
	r.Git("add", "later.md")
	r.Git("commit", "--quiet", "--message", "docs: plan more")
	r.Write("later.md", "- [ ] Open the doors\n- [ ] Turn on the lights\n")
	r.Agent(`report blocked "No key."`)
	r.Pawl(3, "run", "later.md", "--agent-cmd", testutil.AgentCmd, "--check", "true")

	require.Contains(t, r.Git("log", "merged"), "For a person to read:", "no commit was made again with its proof")
	subjects := r.Git("log", "--format=%s", "pawl/later", "merged")
	for _, subject := range []string{"chore: start the project", "chore: take in the checkout's uncommitted work",
		"fix(cart): add the cart", "feat: `API` keys expire", "feat: change nothing", "fix: `HTTP` errors are shown",
		"revert: [T16] Drop the till", "chore: record progress in the plan", "feat: `OAuth` For The Shop",
		"chore: merge branch 'pawl/demo'"} {
		require.Contains(t, subjects+"\n", subject+"\n")
	}
	// A range cannot have the root, so that is linted as a message.
	file := filepath.Join(r.Root, "message")
	for _, branch := range []string{"pawl/later", "merged"} {
		out := lint("--from", root, "--to", branch, "--verbose")
		require.Zero(t, out.Code, out.Stdout+out.Stderr)
		require.Equal(t, r.Git("rev-list", "--count", root+".."+branch), strconv.Itoa(strings.Count(out.Stdout, "found 0 problems")))
	}
	for message, code := range map[string]int{r.Git("log", "--format=%B", root): 0, "feat: API keys expire": 1} {
		require.NoError(t, os.WriteFile(file, []byte(message), 0o644))
		require.Equal(t, code, lint("--edit", file).Code, message)
	}
}
