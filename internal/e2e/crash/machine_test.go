package crash

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

// halfDone has the first agent of T2 wait with its work begun.
const halfDone = `add "$task.txt"; if [ $task = T2 ] && mkdir "$OUT/first"; then await go; fi; finish done`

func mount(dir, options string) error {
	return exec.Command("mount", "-t", "tmpfs", "-o", options, "tmpfs", dir).Run()
}

// ownDisk puts PAWL_HOME on a file system that can be filled, and reports whether that is allowed here.
func (w *world) ownDisk() bool {
	if os.Mkdir(w.Home, 0o700) != nil || mount(w.Home, "size=4g,mode=700") != nil {
		return false
	}
	w.T.Cleanup(func() {
		w.signalAll(w.freezeAll(), syscall.SIGKILL)
		assert.NoError(w.T, exec.Command("umount", "--lazy", w.Home).Run())
	})
	return true
}

func (w *world) fillDisk() (makeRoom func()) {
	var stat syscall.Statfs_t
	require.NoError(w.T, syscall.Statfs(w.Home, &stat))
	require.NoError(w.T, mount(w.Home, fmt.Sprint("remount,size=", (stat.Blocks-stat.Bfree)*uint64(stat.Bsize)+32<<20)))
	ballast := filepath.Join(w.Home, "ballast")
	require.ErrorIs(w.T, os.WriteFile(ballast, make([]byte, 64<<20), 0o600), syscall.ENOSPC)
	return func() {
		require.NoError(w.T, mount(w.Home, "remount,size=4g"))
		require.NoError(w.T, os.Remove(ballast))
	}
}

// powerCut kills everything.
func (w *world) powerCut() {
	w.signalAll(w.freezeAll(), syscall.SIGKILL)
	w.Until("all is dead", func() bool { return len(w.processes()) == 0 })
}

// damages are the ways in which a disk may spoil what is stored, by the files' pattern under PAWL_HOME.
var damages = []struct {
	files string
	spoil func(path string, size int64) error
}{
	{"temporal/db/history.db", func(path string, size int64) error {
		_ = os.Remove(path + "-wal") // which would stand in for the pages
		return os.WriteFile(path, slices.Concat([]byte("SQLite format 3\x00"), make([]byte, size)), 0o600)
	}},
	{"temporal/db/history.db-wal", halve},
	{"repos/*/demo/claim.json", empty},
	{"repos/*/demo/spec.json", halve},
	{"repos/*/demo/worktrees/*.json", empty},
	{"service/*.json", halve},
}

func empty(path string, _ int64) error    { return os.Truncate(path, 0) }
func halve(path string, size int64) error { return os.Truncate(path, size/2) }

func (w *world) damageable(which int) []string {
	paths, _ := filepath.Glob(filepath.Join(w.Home, damages[which].files))
	return paths
}

// damage reports whether there was such a file.
func (w *world) damage(which int) bool {
	paths := w.damageable(which)
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(w.T, err)
		require.NoError(w.T, damages[which].spoil(path, info.Size()))
	}
	return len(paths) > 0
}

func halfway(t *testing.T, prepare func(*world)) (w *world, agent int) {
	needProc(t)
	t.Parallel()
	w = newWorld(t, halfDone)
	prepare(w)
	w.checklist(3)
	w.run(0, "--detach")
	w.excused[launch{"T2", 1}] = true
	return w, w.edited("T2", 1)
}

func (w *world) endsWhole() {
	w.T.Helper()
	w.run(0)
	assert.Zero(w.T, w.breaches())
	assert.Equal(w.T, w.tasks, w.Landed())
	assert.Equal(w.T, 1, w.Status().Tasks[1].Attempts)
}

func TestDamagedFilesAreRebuilt(t *testing.T) {
	t.Parallel()
	for i, damage := range damages {
		t.Run(filepath.Base(damage.files), func(t *testing.T) {
			w, _ := halfway(t, func(*world) {})
			w.powerCut()
			require.True(t, w.damage(i))
			w.endsWhole()
		})
	}
}

func TestAFullDiskIsNamedAndStopsNoPause(t *testing.T) {
	w, agent := halfway(t, func(w *world) {
		if !w.ownDisk() {
			t.Skip("only root can mount a disk to fill")
		}
	})
	makeRoom := w.fillDisk()
	assert.Contains(t, w.run(4).Stderr, "no space left")
	w.Pawl(0, "pause")
	assert.False(t, w.alive(agent))
	makeRoom()
	w.endsWhole()
}

func TestPauseStopsTheAgentOfAStuckServiceForGood(t *testing.T) {
	w, agent := halfway(t, func(*world) {})
	service := w.Service().PID
	require.True(t, w.freeze(service))
	assert.Contains(t, w.Pawl(0, "pause").Stdout, "could not be told")
	assert.False(t, w.alive(agent))
	w.signal(service, syscall.SIGCONT)
	w.Until("the feature waits", func() bool { return w.Status().Settled })
	assert.Len(t, w.trace().all("launch"), 2)
	w.endsWhole()
}

func TestAServiceEndsOnlyWhenNothingNeedsIt(t *testing.T) {
	t.Parallel()
	const idle = time.Second
	for name, test := range map[string]struct {
		use   func(*world)
		stays bool
	}{
		"the feature is done":    {func(w *world) { w.run(0) }, false},
		"the feature waits":      {func(w *world) { w.run(0, "--only", "T1") }, true},
		"it was started to stay": {func(w *world) { w.Pawl(0, "service", "start") }, true},
		"its key was handed out": {func(w *world) { w.temporal() }, true},
	} {
		t.Run(name, func(t *testing.T) {
			needProc(t)
			t.Parallel()
			w := newWorld(t, `add "$task.txt"; finish done`, "PAWL_SERVICE_IDLE="+idle.String())
			w.checklist(2)
			test.use(w)
			running := func() bool {
				return slices.ContainsFunc(w.processes(), func(p process) bool { return p.kind == theService })
			}
			if test.stays {
				assert.Never(t, func() bool { return !running() }, 4*idle, idle/4)
			} else {
				assert.Eventually(t, func() bool { return !running() }, testutil.Patience, idle/4)
			}
		})
	}
}
