package check

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job/jobtest"
)

// programs are on PATH for the commands below.
var programs = files{
	"red":   "echo FAIL; exit 1",
	"green": "echo ok",
	"usage": "echo usage >&2; exit 2",
	// loud and loudred print more than a pipe holds. Like Python, loud fails when its reader has gone.
	"loud":          "trap '' PIPE; awk 'BEGIN { for (i = 0; i < 50000; i++) print i }' 2>/dev/null",
	"loudred":       "awk 'BEGIN { for (i = 0; i < 50000; i++) print i }' || exit; exit 1",
	"endless":       "exec yes",
	"pretty":        "cat",
	"expects-usage": "grep -q usage",
}

// plainSh passes all of these.
var hiddenFailures = list{
	"red\ngreen", "red; green", "green; red; green", "red; true", "red; exit 0", "red; exec green",
	"red # why\ngreen # and\n", "#!/bin/sh\nred\ngreen", "red \\\n  --flag\ngreen", "no-such-program 2>/dev/null; green",
	"red && green\ngreen", "green && red\ngreen", "green && red && green; green", "red ||\n  red\ngreen",
	"test -f missing && echo there\ngreen", "test -f missing && green; green", "red && export A=b; green",
	"! green; green", "! green | grep -q ok\ngreen", "set -e; red && green; echo on >&2",
	"{ red; green; }", "(red; green)", "(red; green) && green", "green && { red; green; }", "red || { red; green; }",
	"(exit 3); green", "(red || exit 1); green", "{ { red; } }; green", "{ green; } 2>/dev/null >no/such; green",
	"((red); green)", "if true; then red; green; fi", "if red; then :; else red; fi; green", "if true; then (red) fi; :",
	"for x in red green; do $x; done", "for x in red green; do $x && green; done", "case a in a) red; green;; esac",
	"printf 'red\\ngreen\\n' | while read x; do $x; done", "n=; until [ \"$n\" ]; do n=1; red; green; done",
	"f() { red; green; }; f", "f() { red; green; }; g() { f; green; }; g | cat", "f() { return 1; }; f; green",
	"sh -c 'red; green'", `sh -c "red; green"`, `sh -c red\;green`, `x=1; sh -c "red $x; green \"\$0\""`,
	"env -i PATH=\"$PATH\" sh -c 'red | cat'", `sh -c 'sh -c "red; green"'`, "sh -uc 'red\ngreen'", "eval 'red; green'",
	`sh -c 'echo '\''a b'\''; red; green'`, "echo a | xargs sh -c 'red; green'", "sh -c 'red'; green",
	"red | tail -20", "red 2>&1 | tee log | tail -n 5", "red | cat", "red | head -1", "loudred | head -1",
	"red | sed 's/^/> /'", "red | awk '{ print $1 } NR > 9 { exit }'", "red | cut -c1-80 | sort | uniq", "red | wc -l",
	"red | pretty", "red | (cat)", "red |\n  tail", "green | red | cat", "green | grep FAIL | tail", "red | tail && green",
	"{ red; green; } | tail", "{ red || exit 1; } | tail", "set -e; red | tail", "red | while read l; do echo $l; done",
	"red | tail || exit 1", "red | tail || { echo failed; exit 1; }", "red | tail; exit $?", "show() { cat; }; red | show",
	"red; echo \"exit $?\"", "red; rc=$?; echo $rc", "(red; green); rc=$?; exit $rc", "usage; [ $? = 2 ]; red; green",
	"out=$(red); echo \"$out\"", "out=$(red | tail); echo \"$out\" | tail", "dir=$(red); green \"$dir\"",
	"cat <<EOF; red\ntext\nEOF\ngreen", "red <<EOF | tail\ntext\nEOF", "red <<'EOF'\ntext\nEOF\ngreen",
	"set +e; red; set -e; red && green; green", "(set +e); red; green", "sleep 9 & red; kill $!", "red & green >/dev/null & wait",
	"red & wait $!; green", "kill -0 999999 2>/dev/null; green", "trap 'exit 0' EXIT; red; green",
	"lint() { red lint; green; }; lint", "f() { red; green; }; for step in f; do $step; done", "(red | tail)",
	"green && red | tail || exit 1", "{ red; green; } >log || { cat log; exit 1; }", "sh -c 'red; green' || exit 1",
	"f() { red; green; }; f || exit 1", "die() { exit 1; }; red | tail || die",
	"red | grep -v ok", "out=$(red); echo \"$out\" | grep -v ok",
	"red 2>&1 | grep -Ev '^(ok|a)' | tail", "green | grep -v ok | red | cat",
	"[ -d . ] && red; green", "[ -d . ] && green && red | cat && green\ngreen", "[ -d . ] && rm missing 2>&-; green",
	"[ -d . ] && red <<EOF\na\nEOF\ngreen", "command -v red && (red; green); green", "[ -f x ] && grep -q a x; green",
	"[ -f x ] && [ -d . ]; green", `[ "$(red)" = ok ] && echo ok; green`, "red; rc=$?; [ $rc = 0 ] && echo ok; green",
	"red >a & p=$!; green >b & wait $p $!", "sh <<EOF\nred $HOME\ngreen\nEOF", "sh -u <<-'EOF'\n\tred | tail\n\tEOF",
}

var meantToPass = list{
	"green; green\ngreen", "green && green\ngreen", "# nothing", "red || true; green", "red && green || green; green",
	"! red; green", "! { red; red; }", "! red | grep -q ok; green", "{ red; green; } || red || :", "red | tail || true",
	"if red; then exit 1; fi; green", "if red; green; then green; fi", "if red | cat; then green; else exit 1; fi",
	"while red; do :; done; green", "until green; do :; done", "f() { red; green; }; if f; then green; fi",
	"f() { red; green; }; trap f EXIT; green", "f() { red; green; }; green", "red || green || exit 1",
	"usage 2>&1 | grep -q usage", "usage 2>&1 | tee log | grep usage | tail -1", "usage 2>&1 | expects-usage",
	"echo FAIL >want; red | diff want -", "echo FAIL >want; red | sort | cmp want -; green",
	"red | awk '/ok/ { exit 1 }'", "red | (read x; test $x = FAIL)", "red | sh -c 'grep -q FAIL'",
	"red | xargs test FAIL =", "has() { grep -q $1; }; red | has FAIL",
	"yes | head -1", "yes | head -1; green", "endless | head -2 | tail -1", "loud | head -1", "yes | green",
	"while :; do echo y; done | head -1", "yes | sed 1q",
	"usage; test $? -eq 2", "usage\n[ \"$?\" = 2 ]\ngreen", "usage; if [ $? -ne 2 ]; then exit 1; fi",
	"usage; case $? in 2) ;; *) exit 1;; esac", "usage; rc=$?; green; [ $rc -eq 2 ]", "usage; exit $(($? - 2))",
	"usage; rc=$?; exit $((rc - 2))", "(green; usage); test $? -eq 2", "sh -c 'green; usage'; test $? -eq 2",
	"f() { green; usage; }; f; test $? -eq 2", "usage; echo $? | grep -q 2", "usage; echo $? >code; grep -q 2 code",
	"green; rc=$?; red; exit $rc", "usage || rc=$?; [ $rc = 2 ]", "red=0; green || red=1; [ $red = 0 ]",
	"out=$(usage 2>&1); echo \"$out\" | grep -q usage", "n=$(green | grep -c FAIL); [ $n -eq 0 ]",
	"test -z \"$(green | grep FAIL | head)\"; green", "echo \"$(red; green)\"; echo `red; green`",
	"sleep 9 & green; kill $!", "sleep 9 & p=$!; green; kill $p; wait $p; green", "red >/dev/null & green",
	"pkill -F none 2>/dev/null; green", "set +e; red; red | cat; green", "set +o errexit\nred\nset -e\ngreen",
	"[ -f .env ] && . ./.env\ngreen", "[ -d old ] && rm -r old; green", "red && exit 1; green", "red && bad=1; green",
	"red && { echo found; exit 1; }\ngreen", "for x in red green; do $x && break; done; green",
	"for x in a b; do [ $x = a ] && continue; done </dev/null; green", "read x </dev/null; green",
	"cat <<EOF\nred; $(green) | tail\nEOF\ngreen", "cat <<-'EOF' | tail -1\n\tred\n\tit's\n\tEOF\ngreen",
	"cat <<A; cat <<B | cat\na\nA\nb\nB", "green && cat <<EOF && green\na\nEOF\ngreen", "(cat <<EOF\na\nEOF\n); green",
	"echo a \\\n  b; echo 'c; red' \"d | tail\"", "green \\\n  && green \\\n\ngreen", "echo sh -c 'red; green'",
	"set -- a b; green; echo \"$# $1\"; green | cat; echo $2", "set -eu; green; green | tail; echo é; green",
	"x=1; green; echo $x; cd /; pwd", ">made; green",
	"[ -f x ] && echo there\ngreen", `[ -n "$NO" ] && red; green`, "command -v nothing && red && red; green",
	"[ -d web ] && (cd web && red); green", `for f in *.sh; do [ -f "$f" ] && red; done; green`, "[ -d / ] && cd /; pwd",
	"set -e; [ -d . ] && [ -f x ] && red; green", "[ -d . ] && usage; test $? = 2", "test -f .env && . ./.env; green",
	"die() { exit 1; }; red && die; green", "red && false; green", "[ -d . ] && ! red && green & wait",
	"green | grep -v ok | tail", "red | grep -qv ok", "green | grep FAIL | sort | xargs -r red",
	"green | grep FAIL | wc -l",
	"all=$(green | grep FAIL); for x in $all; do red; done", "all=$(green | grep FAIL); echo $all | xargs -r red",
	"some=$(green | grep FAIL); green $some", "usage & wait $!; test $? = 2", "sh /dev/null <<EOF\nred; green\nEOF",
	"sh <<'EOF'\nx=$(green); echo \"$x\" | cat\nEOF\ngreen", "sh <<EOF\necho \\$0 \"a\"; green\nEOF",
}

func TestEveryPartOfACommandCounts(t *testing.T) {
	bin := t.TempDir()
	for name, text := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	}
	env := list{"PATH=" + bin + ":" + os.Getenv("PATH")}
	start := func(t *testing.T, args ...string) (string, error) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = t.TempDir(), env
		out, err := cmd.Output()
		return string(out), err
	}
	try := func(t *testing.T, command string, passes bool) {
		dir := t.TempDir()
		args, err := argv(command, nil, env, dir)
		require.NoError(t, err)
		got, err := start(t, args...)
		assert.Equal(t, passes, err == nil, "%v\n%s", err, args[len(args)-2])

		want, err := start(t, "sh", "-c", command)
		require.NoError(t, err, "the case is one that plain sh passes")
		got, _, _ = strings.Cut(got, "\npawl: this part")
		if passes || !strings.Contains(command, "&") {
			assert.Equal(t, want, got, "all of it runs as in plain sh")
		}
	}
	for _, command := range hiddenFailures {
		t.Run(command, func(t *testing.T) { try(t, command, false) })
	}
	for _, command := range meantToPass {
		t.Run(command, func(t *testing.T) { try(t, command, true) })
	}
}

func TestAHiddenFailureIsNamedAndTheCleanUpRuns(t *testing.T) {
	r := request(t, nil, "sh -c 'exit 3' | cat\r\nfalse\r\n: >cleaned\r\n", "cd missing; : >wrong")
	r.All = true
	results := run(t, r)
	assert.Equal(t, "exit 3", results[0].Detail)
	assert.Contains(t, results[0].Excerpt, "pawl: this part of the command failed with exit 3: sh -c 'exit 3'\n")
	assert.FileExists(t, filepath.Join(r.Worktree, "cleaned"))
	assert.True(t, results[1].Red())
	assert.NoFileExists(t, filepath.Join(r.Worktree, "wrong"))
	assert.Equal(t, results, run(t, r))
}

func TestACommandForBashRunsInBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash is not on PATH")
	}
	for command, passes := range map[string]bool{
		"set -euo pipefail\ntrue | cat":                true,
		"false &>/dev/null":                            false,
		"[[ a == b ]]; true":                           false,
		"i=0; ((i++)); [[ $i == 1 ]]":                  true,
		"time false | cat":                             false,
		"false |& cat":                                 false,
		"(exit 2) | cat; [ ${PIPESTATUS[0]} = 2 ]":     true,
		"source /dev/null; set +o pipefail; false | :": true,
		"bash -c 'false; true'":                        false,
		"bash -o pipefail -lc 'false && true; true'":   false,
	} {
		assert.Equal(t, passes, run(t, request(t, nil, command))[0].Passed, command)
	}
}

func TestALongCommandRunsOrIsRefused(t *testing.T) {
	lines := strings.Repeat(": a line\n", 10_000)
	r := request(t, nil, lines, "false\n"+lines)
	results := run(t, r)
	assert.True(t, results[0].Passed, results[0].Excerpt)
	assert.True(t, results[1].Red())

	for command, want := range map[string]string{
		lines + lines:           "the limit is 120 KB",
		"sh -c '" + lines + "'": "limit of 127 KB",
		strings.Repeat("{ ", 101) + ":" + strings.Repeat("; }", 101): "limit of 100 levels",
		strings.Repeat("(", 100_000):                                 "limit of 1000 open brackets",
		"exit 0\nif then":                                            "not a valid shell command",
	} {
		_, err := Run(t.Context(), jobtest.Runner(t), request(t, nil, command))
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 500)
		require.ErrorContains(t, Validate(command), want)
	}
}

func TestAHugeScriptOfAProjectIsNotParsed(t *testing.T) {
	for _, script := range (list{strings.Repeat("(", 4<<20), strings.Repeat("a&&", 4<<20) + "a"}) {
		assert.Empty(t, calls(script, "."))
	}
}

func FuzzNotesKeepACommandValid(f *testing.F) {
	for _, command := range slices.Concat(hiddenFailures, meantToPass) {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		_, _ = Request{Checkout: "/usr", Worktree: "/work tree", Env: list{"HOME=/usr"}}.inWorktree(Check{Run: command})
		s, err := parseCommand(command)
		if err != nil || addNotes(s, "/notes") != nil {
			return
		}
		_, err = parse(s.edited())
		require.NoError(t, err, s.edited())
	})
}

func BenchmarkAddNotes(b *testing.B) {
	for _, lines := range []int{300, 3000} {
		command := strings.Repeat("make test 2>&1 | tail -20\n", lines)
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, Validate(command))
			}
		})
	}
}
