package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// trackScript is a tracker whose database is JSONL. Like the real ones, it will not close b while b is blocked.
const trackScript = `#!/bin/sh
db=.beads/beads.db
change() { sed "/^{\"id\":\"$1\"/s/\"status\":\"[a-z_]*\"/\"status\":\"$2\"/" $db > $db.new && mv $db.new $db; }
case $1 in export|sync) ;; *) printf '%s|' "$@" >> calls; echo >> calls ;; esac
[ -e down ] && { echo "database is down" >&2; exit 1; }
case $1 in
export) cat $db ;;
sync) cp $db .beads/issues.jsonl ;;
reopen) change "$2" open ;;
close)
	[ -e stubborn ] && { echo "not today" >&2; exit 0; }
	[ "$2" = b ] && [ "$5" != --force ] && { echo "b is blocked by open issues (use --force)" >&2; exit 1; }
	change "$2" closed ;;
esac
`

func trackSetUp(t *testing.T, program string) (root string, load func() (*Plan, error), env []string) {
	root = jsonTree(t, t.TempDir(), map[string]string{
		beadsFile:         beadsLines("stale task open"),
		".beads/beads.db": beadsLines("a task open", "b task open", "c task closed"),
		"bin/" + program:  trackScript,
	})
	require.NoError(t, os.Chmod(filepath.Join(root, "bin", program), 0o755))
	// The script gets its few tools by name, so that no real tracker on this machine is found.
	for _, tool := range []string{"sed", "mv", "cat", "cp"} {
		path, err := exec.LookPath(tool)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(root, "bin", tool)))
	}
	env = []string{"PATH=" + filepath.Join(root, "bin")}
	return root, func() (*Plan, error) {
		return Load([]string{filepath.Join(root, beadsFile)}, Options{Root: root, Env: env})
	}, env
}

func TestTrackClosesAndReopens(t *testing.T) {
	for _, program := range []string{"bd", "br"} {
		root, load, env := trackSetUp(t, program)
		p, err := load()
		require.NoError(t, err)
		require.Equal(t, program, p.Tracker)
		require.Equal(t, []string{"a", "b", "c"}, jsonTaskIDs(p, nil))
		Identify(p, []Known{{ID: "old", OwnID: true, Title: "Bead a"}})

		progress := Progress{Tasks: []Mark{
			{ID: "old", State: Done, Note: `It's "done"; $(touch x)`}, {ID: "b", State: Done},
			{ID: "c", State: Pending},
			{ID: "rework-1", State: Done},
		}}
		for range 2 {
			require.NoError(t, Track(t.Context(), p, progress, env))
		}
		calls, err := os.ReadFile(filepath.Join(root, "calls"))
		require.NoError(t, err)
		require.Equal(t, []string{
			`close|a|--reason|It's "done"; $(touch x)|`, "close|b|--reason|Completed|",
			"close|b|--reason|Completed|--force|", "reopen|c|",
		}, strings.Split(strings.TrimSpace(string(calls)), "\n"))

		files, err := Render(p, progress)
		require.NoError(t, err)
		require.Equal(t, p.Sources, files)
		p, err = load()
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b"}, jsonTaskIDs(p, jsonIsDone))
	}
}

func TestTrackReportsFailures(t *testing.T) {
	root, load, env := trackSetUp(t, "bd")
	p, err := load()
	require.NoError(t, err)
	progress := Progress{Tasks: []Mark{{ID: "a", State: Done}}}

	jsonTree(t, root, map[string]string{"stubborn": ""})
	require.ErrorContains(t, Track(t.Context(), p, progress, env), "bd left a open: not today")

	jsonTree(t, root, map[string]string{"down": ""})
	require.ErrorContains(t, Track(t.Context(), p, progress, env), "database is down")
	_, err = load()
	require.ErrorContains(t, err, "database is down")
}

func TestTrackIsNotUsedWithoutAProgramOrADatabase(t *testing.T) {
	for _, missing := range []string{"bin/bd", ".beads/beads.db"} {
		root, load, env := trackSetUp(t, "bd")
		require.NoError(t, os.Remove(filepath.Join(root, missing)))
		p, err := load()
		require.NoError(t, err)
		require.Equal(t, []string{"stale"}, jsonTaskIDs(p, nil))
		require.Equal(t, missing == "bin/bd", len(p.Warnings) == 1)
		require.NoError(t, Track(t.Context(), p, Progress{Tasks: []Mark{{ID: "stale", State: Done}}}, env))
		require.NoFileExists(t, filepath.Join(root, "calls"))
	}
}
