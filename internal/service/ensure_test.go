package service

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pawl/pawl/internal/disk"
)

func TestRacingStartsGiveOneService(t *testing.T) {
	h := newHome(t)
	require.Equal(t, Info{}, Status(h))
	require.NoDirExists(t, h.Service())
	infos := make([]Info, 6)
	var callers sync.WaitGroup
	for i := range infos {
		callers.Go(func() {
			var err error
			infos[i], err = Ensure(t.Context(), h)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	for _, info := range infos {
		require.Equal(t, Status(h), info)
	}
	require.Equal(t, 1, strings.Count(notes(t, h), "started"))

	second := exec.Command(os.Args[0], "service", "run")
	second.Env = []string{"PAWL_HOME=" + h.Dir}
	output, err := second.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "already running")
	require.NoError(t, Health(t.Context(), h))

	require.NoError(t, Stop(t.Context(), h))
	require.False(t, Status(h).Running)
	require.ErrorContains(t, Health(t.Context(), h), "not running")
}

func TestTheServiceTakesNothingOfItsCallers(t *testing.T) {
	h := newHome(t)
	for _, name := range jobVariables {
		t.Setenv(name, "of-the-caller")
	}
	t.Setenv("SOME_TOKEN", `hunter2"hunter2`)
	read, write, err := os.Pipe()
	require.NoError(t, err)
	defer read.Close()
	_, err = unix.FcntlInt(write.Fd(), unix.F_SETFD, 0)
	require.NoError(t, err)

	info := mustEnsure(t, h)
	require.NoError(t, write.Close())
	require.NoError(t, read.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.ReadAll(read)
	require.NoError(t, err, "the service holds the caller's pipe")
	session, err := unix.Getsid(info.PID)
	require.NoError(t, err)
	require.Equal(t, info.PID, session)
	require.Contains(t, notes(t, h), "cwd=/ indexed=true")
	require.NotContains(t, notes(t, h), "of-the-caller")

	log, err := os.ReadFile(info.Log)
	require.NoError(t, err)
	require.Contains(t, string(log), "careless")
	require.NotContains(t, string(log), "hunter2")
	require.NotContains(t, string(log), currentKey(t, h))
	for line := range strings.Lines(string(log)) {
		require.True(t, json.Valid([]byte(line)), line)
	}
}

func TestAKilledServiceComesBackOnItsPorts(t *testing.T) {
	h := newHome(t)
	first := mustEnsure(t, h)
	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	require.Eventually(t, func() bool { return !Status(h).Running }, patience, time.Millisecond)
	c, second, err := Connect(t.Context(), h)
	require.NoError(t, err)
	defer c.Close()
	require.NotEqual(t, first.PID, second.PID)
	require.Equal(t, first.UI, second.UI)
	require.Equal(t, first.Address, second.Address)
}

func TestAFailedStartSaysWhy(t *testing.T) {
	h := newHome(t)
	t.Setenv("FAIL_WITH", "the disk is on fire")
	_, err := Ensure(t.Context(), h)
	require.ErrorContains(t, err, "the disk is on fire")
	require.ErrorContains(t, err, logPath(h))
	t.Setenv("FAIL_WITH", "")
	mustEnsure(t, h)
}

func TestTheServiceExitsWhenItsHomeIsDeleted(t *testing.T) {
	h := newHome(t)
	info := mustEnsure(t, h)
	require.Eventually(t, func() bool { return os.RemoveAll(h.Dir) == nil }, patience, 10*time.Millisecond)
	require.Eventually(t, func() bool { return syscall.Kill(info.PID, 0) != nil }, patience, 10*time.Millisecond)
	require.NoDirExists(t, h.Dir)
}

func TestALaterBinaryTakesOver(t *testing.T) {
	h := newHome(t)
	first := mustEnsure(t, h)
	r, ok := running(h)
	require.True(t, ok)
	r.Binary = binary{Size: 1, Modified: time.Unix(1, 0)}
	require.NoError(t, disk.Save(recordPath(h), r))
	second := mustEnsure(t, h)
	require.NotEqual(t, first.PID, second.PID)
	require.Equal(t, second, mustEnsure(t, h))
}

func TestSupersedes(t *testing.T) {
	early, late := binary{1, time.Unix(1, 0)}, binary{2, time.Unix(2, 0)}
	service := func(version string, b binary) record { return record{Info: Info{Version: version}, Binary: b} }
	require.True(t, supersedes("1.1.0", early, service("1.0.0", late)))
	require.False(t, supersedes("1.0.0", late, service("1.1.0", early)))
	require.True(t, supersedes("dev", late, service("dev", early)))
	require.False(t, supersedes("dev", early, service("dev", late)))
	require.False(t, supersedes("1.0.0", binary{1, late.Modified}, service("1.0.0", early)), "a copy of the same build")
}

func TestThePinnedExecutableIsThisProgram(t *testing.T) {
	h := newHome(t)
	require.NoError(t, os.MkdirAll(h.Service(), 0o700))
	pinned, err := pinExecutable(h)
	require.NoError(t, err)
	require.NoError(t, exec.Command(pinned, "-test.run=^$").Run())
	if runtime.GOOS == "linux" {
		target, err := os.Readlink(pinned)
		require.NoError(t, err)
		require.Equal(t, runningImage(), target, "a path on disk would change with an upgrade")
	}
}
