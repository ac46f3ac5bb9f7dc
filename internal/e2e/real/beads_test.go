//go:build real

package real

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pawl/pawl/internal/testutil"
)

func TestBeadsPlanWithRealBd(t *testing.T) {
	t.Parallel()
	r, path := testutil.New(t), program(t, "PAWL_TEST_BD")
	offer(r, "bd", path)
	r.Env = append(r.Env, "BEADS_NO_DAEMON=1", "BEADS_ACTOR=test")
	bd := func(args ...string) string {
		out := r.Exec(path, args...)
		require.Zero(t, out.Code, "bd %v: %s%s", args, out.Stdout, out.Stderr)
		return out.Stdout
	}
	create := func(args ...string) string {
		return gjson.Get(bd(append([]string{"create", "--json"}, args...)...), "id").Str
	}
	state := func(id string) string { return gjson.Get(bd("show", id, "--json"), "0.status").Str }
	r.Commit("README.md", "A library.\n")
	bd("init", "--quiet", "--prefix", "lib") // this installs bd's git hooks, which then run in pawl's worktrees
	giveBack, borrow := create("Return a book", "--priority", "0"), create("Borrow a book")
	fine := create("Charge a fine", "--description", "Verify: test -f fine.txt")
	bd("dep", "add", giveBack, borrow)
	bd("dep", "add", fine, giveBack)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--message", "Track the work")

	r.Pawl(3, testutil.RunArgs(".beads", "--check", "true", "--attempts", "1", "--gate", "none", "--review", "none")...)
	require.Equal(t, []string{borrow, giveBack}, r.Landed())
	require.Equal(t, []string{"closed", "closed"}, []string{state(borrow), state(giveBack)})
	require.NotEqual(t, "closed", state(fine), "its own check is red")

	late := create("Send a reminder")
	r.Agent("edit; touch fine.txt")
	r.Pawl(0, "run", "--only", late)
	r.Pawl(0, "retry", fine)
	r.Pawl(0, "run")
	require.Equal(t, []string{borrow, giveBack, late, fine}, r.Landed())
	require.Equal(t, []string{"closed", "closed"}, []string{state(late), state(fine)})
	require.Empty(t, gjson.Parse(bd("ready", "--json")).Array())
	require.NotContains(t, r.Pawl(0, "events").Stdout, "warning")
}
