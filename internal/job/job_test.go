package job_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
)

func TestAJobRunsOnceAndKeepsItsResult(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", `echo ran >> launches; cat; printf %s "$1$RAW"; echo oops >&2; exit 3`)
	spec.Argv = append(spec.Argv, "sh", "\xff $(x)")
	spec.Env = append(spec.Env, "RAW=old", "RAW=\xfe")
	b.release("input")
	spec.Stdin = filepath.Join(b.work, "input")
	assert.False(t, job.Started(spec.Dir))

	exit := b.run(spec)
	assert.Equal(t, "exit 3", exit.String())
	assert.False(t, exit.OK())
	assert.Equal(t, "go\xff $(x)\xfe", read(job.Stdout(spec.Dir)))
	assert.Equal(t, "oops\n", read(job.Stderr(spec.Dir)))

	assert.Equal(t, exit, b.successor().run(spec))
	recorded, _ := job.Result(spec.Dir)
	assert.Equal(t, exit, recorded)
	assert.Equal(t, "ran\n", b.read("launches"))
	assert.Empty(t, b.Live())
}

func TestCombinedOutputKeepsItsOrderAndStdinIsClosed(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "echo 1; echo 2 >&2; cat; echo 3")
	spec.Combined = true
	assert.True(t, b.run(spec).OK())
	assert.Equal(t, "1\n2\n3\n", read(job.Stdout(spec.Dir)))
}

func TestASignalIsReported(t *testing.T) {
	b := newBench(t)
	exit := b.run(b.spec("a", "kill -9 $$"))
	assert.Equal(t, []int{137, 9}, []int{exit.Code, exit.Signal})
	assert.Equal(t, job.Exited, exit.Ending)
}

func TestWhatCannotRunSaysWhy(t *testing.T) {
	b := newBench(t)
	b.release("plain")
	for want, change := range map[string]func(*job.Spec){
		"no-such-program":      func(s *job.Spec) { s.Argv = []string{"no-such-program"} },
		"permission denied":    func(s *job.Spec) { s.Argv = []string{"./plain"} },
		"command is empty":     func(s *job.Spec) { s.Argv = nil },
		"no working directory": func(s *job.Spec) { s.Cwd += "/gone" },
		"prompt.md":            func(s *job.Spec) { s.Stdin = filepath.Join(b.work, "prompt.md") },
		"not a directory":      func(s *job.Spec) { s.Dir = filepath.Join(b.work, "plain", "job") },
	} {
		spec := b.spec(want, "true")
		change(&spec)
		exit, err := b.start(spec).Follow(b.ctx(), func(job.Line) { t.Error("there is no output") })
		require.NoError(t, err)
		assert.Equal(t, job.NotStarted, exit.Ending, want)
		assert.Contains(t, exit.Error, want)
	}
	assert.True(t, b.run(b.spec("after", "true")).OK())
}

func TestSecretsAndTheEnvironmentStayOffTheDisk(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", `printf tok-123; sleep 0.1; echo 456789; echo $TOKEN >&2; printf tok-`)
	spec.Env = append(spec.Env, "TOKEN=tok-123456789", "OTHER=private-value")
	spec.Secrets = []string{"tok-123456789"}
	require.True(t, b.run(spec).OK())
	assert.Equal(t, "[masked]\ntok-", read(job.Stdout(spec.Dir)))
	files, _ := filepath.Glob(spec.Dir + "/*")
	require.Len(t, files, 3)
	for _, file := range files {
		assert.NotRegexp(t, "tok-123456789|private-value", read(file))
		info, _ := os.Stat(file)
		assert.EqualValues(t, 0o600, info.Mode().Perm())
	}
}

func TestFollowGivesLinesAsTheyComeAndAgainFromTheStart(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", `echo one; printf tw; await seen; printf 'o\n\nlast'`)
	for _, runner := range []*bench{b, b.successor()} {
		var lines []string
		exit, err := runner.start(spec).Follow(b.ctx(), func(line job.Line) {
			lines = append(lines, string(line.Text))
			b.release("seen")
		})
		require.NoError(t, err)
		assert.True(t, exit.OK())
		assert.Equal(t, []string{"one", "two", "", "last"}, lines)
	}
}

func TestAJobThatPrintsTooMuchIsStopped(t *testing.T) {
	b := newBench(t, func(o *job.Options) { o.MaxOutput = 2 << 20 })
	for name, script := range map[string]string{
		"endless": "yes >&2", "ends at once": "head -c 1500000 /dev/zero; head -c 1500000 /dev/zero >&2",
	} {
		spec := b.spec(name, script)
		exit := b.run(spec)
		assert.Equal(t, job.TooMuchOutput, exit.Ending, name)
		assert.Equal(t, "stopped for printing more than the limit of 2 MB", exit.String())
		assert.LessOrEqual(t, len(read(job.Stdout(spec.Dir))+read(job.Stderr(spec.Dir))), 2<<20)
	}
	assert.True(t, b.run(b.spec("at the limit", "head -c 2097152 /dev/zero")).OK())
}

func TestAHugeLineIsStoredWholeAndFollowedCut(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "head -c 20000000 /dev/zero; echo; echo end")
	var lengths [][2]int
	_, err := b.start(spec).Follow(b.ctx(), func(line job.Line) {
		lengths = append(lengths, [2]int{len(line.Text), line.Length})
		assert.Equal(t, line.Length > 3, line.Cut())
	})
	require.NoError(t, err)
	assert.Equal(t, [][2]int{{job.MaxLine, 20000000}, {3, 3}}, lengths)
	info, _ := os.Stat(job.Stdout(spec.Dir))
	assert.EqualValues(t, 20000005, info.Size())
}

func TestTheEndOfAContextOnlyDetaches(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "await go")
	j := b.start(spec)
	over, cancel := context.WithCancel(b.ctx())
	cancel()
	_, err := j.Wait(over)
	require.ErrorIs(t, err, context.Canceled)
	_, err = j.Follow(over, func(job.Line) {})
	require.ErrorIs(t, err, context.Canceled)
	b.Close()
	assert.Equal(t, []string{spec.Dir}, b.Live())
	b.release("go")
	assert.True(t, b.wait(j).OK())
}

func TestStraysAreGoneBeforeTheExitIsKnown(t *testing.T) {
	b := newBench(t)
	script := stubborn("a") + `env -i sh -c 'echo $$ > b; while :; do echo noise; sleep 0.01; done' & await b; `
	exit := b.run(b.spec("a", script))
	assert.True(t, exit.OK(), exit)
	b.requireGone(b.pid("a"), b.pid("b"))
}

func TestAStrayWithNoTieButItsAncestryIsFound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a subreaper")
	}
	b := newBench(t)
	assert.True(t, b.run(b.spec("a", "env -i "+stubborn("stray"))).OK())
	b.requireGone(b.pid("stray"))
}

func TestStopAsksThenKillsTheWholeTree(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", `trap 'echo bye; exit 7' TERM; `+stubborn("stray")+"echo ready; sleep 300 & wait")
	b.start(spec)
	j := b.successor().start(spec)
	var lines []string
	exit, err := j.Follow(b.ctx(), func(line job.Line) {
		lines = append(lines, string(line.Text))
		_, err := j.Stop(b.ctx())
		assert.NoError(t, err)
	})
	require.NoError(t, err)
	assert.Equal(t, job.Stopped, exit.Ending)
	assert.Equal(t, 7, exit.Code)
	assert.Equal(t, []string{"ready", "bye"}, lines)
	b.requireGone(b.pid("stray"))
}

func TestStoppingAnEndedJobSparesItsSupervisorsNext(t *testing.T) {
	b := newBench(t)
	first, second := b.spec("1", "await go1"), b.spec("2", "await go2")
	launched := b.start(first)
	attached := b.successor().start(first)
	b.release("go1")
	b.wait(launched)
	next := b.start(second)
	require.Equal(t, job.SupervisorOf(first.Dir), job.SupervisorOf(second.Dir), "the supervisor is reused")
	exit, err := attached.Stop(b.ctx())
	require.NoError(t, err)
	assert.True(t, exit.OK())
	b.release("go2")
	assert.True(t, b.wait(next).OK())
}

func TestLimits(t *testing.T) {
	b := newBench(t)
	quiet, noisy := b.spec("quiet", "sleep 300"), b.spec("noisy", "while :; do echo . >&2; sleep 0.05; done")
	quiet.Idle = 300 * time.Millisecond
	noisy.Idle, noisy.Total = 3*time.Second, 3500*time.Millisecond
	j := b.start(noisy)
	assert.Equal(t, job.Idle, b.run(quiet).Ending)
	assert.Equal(t, job.Deadline, b.wait(j).Ending)
}

func TestSleepTripsNoLimit(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "echo $$ > pid; await go; sleep 0.3")
	spec.Idle, spec.Total = 4*time.Second, 4*time.Second
	j := b.start(spec)
	sleepers := []int{job.SupervisorOf(spec.Dir), b.pid("pid")}
	b.signal(syscall.SIGSTOP, sleepers...)
	time.Sleep(spec.Total + 200*time.Millisecond)
	b.release("go")
	b.signal(syscall.SIGCONT, sleepers...)
	assert.True(t, b.wait(j).OK())
}

func TestOnlyAnUnwatchedJobIsStopped(t *testing.T) {
	b := newBench(t, func(o *job.Options) { o.Unwatched = 3 * time.Second })
	watched, forgotten := b.spec("watched", "await go; sleep 0.5"), b.spec("forgotten", "sleep 300")
	j := b.start(watched)
	result := make(chan job.Exit)
	ctx := b.ctx()
	go func() {
		exit, _ := j.Wait(ctx)
		result <- exit
	}()
	b.start(forgotten)
	b.until("it ends", func() bool { _, ended := job.Result(forgotten.Dir); return ended })
	b.release("go")
	assert.True(t, (<-result).OK())
	assert.Equal(t, job.Unwatched, b.run(forgotten).Ending)
}

func TestAFullDiskStopsTheJobAndIsNamed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	b := newBench(t)
	for name, script := range map[string]string{"long": "echo x; sleep 300", "short": "echo x"} {
		spec := b.spec(name, script)
		require.NoError(t, os.Mkdir(spec.Dir, 0o700))
		require.NoError(t, os.Symlink("/dev/full", job.Stdout(spec.Dir)))
		exit := b.run(spec)
		assert.True(t, exit.DiskFull && !exit.OK(), exit)
		assert.Contains(t, exit.Error, "no space left")
	}
}

func TestAPoolHoldsLaunchesButNotAttaches(t *testing.T) {
	b := newBench(t)
	pooled := func(name, script string) job.Spec {
		spec := b.spec(name, script)
		spec.Pool, spec.PoolSize = "agents/all", 1
		return spec
	}
	first, second := pooled("1", "await go"), pooled("2", "true")
	b.start(first)
	next := b.successor()
	next.start(first)
	assert.True(t, next.run(b.spec("outside", "true")).OK())
	brief, cancel := context.WithTimeout(b.ctx(), 200*time.Millisecond)
	defer cancel()
	_, err := next.Start(brief, second)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.False(t, job.Started(second.Dir))

	var services []*exec.Cmd
	for _, name := range []string{"a", "b", "c"} {
		services = append(services, b.service(pooled(name, "echo in >> log; sleep 0.1; echo out >> log")))
	}
	b.release("go")
	for _, service := range services {
		require.NoError(t, service.Wait())
	}
	assert.Equal(t, strings.Repeat("in\nout\n", 3), b.read("log"))
}

func TestStopUnderStopsOnlyThatFolder(t *testing.T) {
	b := newBench(t)
	inside, beside := b.spec("auth/T1/1", "sleep 300"), b.spec("auth-2/T1/1", "sleep 300")
	b.start(inside)
	b.start(beside)
	alias := filepath.Join(b.work, "alias")
	require.NoError(t, os.Symlink(b.jobs, alias))
	require.NoError(t, b.successor().StopUnder(b.ctx(), filepath.Join(alias, "auth")))
	exit, _ := job.Result(inside.Dir)
	assert.Equal(t, job.Stopped, exit.Ending)
	assert.Equal(t, []string{beside.Dir}, b.Live())
}

func TestIdleSupervisorsLeave(t *testing.T) {
	b := newBench(t)
	expiring := b.successor()
	expiring.SetIdleTimeout(time.Millisecond)
	b.Warm()
	first, second := b.spec("1", "true"), b.spec("2", "true")
	b.run(first)
	expiring.run(second)
	b.until("it expires", func() bool { return !job.Alive(job.SupervisorOf(second.Dir)) })
	assert.True(t, job.Alive(job.SupervisorOf(first.Dir)))
	b.Close()
	b.until("it is let go", func() bool { return !job.Alive(job.SupervisorOf(first.Dir)) })
}

func TestABrokenSupervisorIsAnError(t *testing.T) {
	b := newBench(t, func(o *job.Options) { o.Supervisor = []string{"sh", "-c", "echo broken >&2"} })
	_, err := b.Start(b.ctx(), b.spec("a", "true"))
	require.ErrorContains(t, err, "supervisor.log")
	assert.Contains(t, read(filepath.Join(b.options.Dir, "supervisor.log")), "broken")
}

func TestInsideTellsHomesApartEvenWithoutTheMarker(t *testing.T) {
	b := newBench(t)
	ask := `"$SELF" "` + b.options.Dir + `" "` + b.work + `" as-asker; `
	spec := b.spec("a", ask+"env -i "+ask)
	b.run(spec)
	assert.Equal(t, "true true false\ntrue true false\n", read(job.Stdout(spec.Dir)))
	assert.False(t, job.InsideOf(b.options.Dir))
}

func TestARunnerInsideAnotherHomesJobWorksAndEndsWithIt(t *testing.T) {
	b := newBench(t)
	outer := b.spec("outer", "")
	outer.Argv = b.serviceArgs(jobtest.Options(t),
		b.spec("inner1", stubborn("stray")+"echo nested"), b.spec("inner2", "echo $$ > pid; sleep 300"))
	j := b.start(outer)
	pid := b.pid("pid")
	b.requireGone(b.pid("stray"))
	assert.Equal(t, []string{outer.Dir}, b.Live())
	b.until("the output comes", func() bool { return read(job.Stdout(outer.Dir)) == "nested\n" })
	_, err := j.Stop(b.ctx())
	require.NoError(t, err)
	b.requireGone(pid, job.SupervisorOf(filepath.Join(b.jobs, "inner2")))
}

func TestSleepIsHeldOffOnceWhileJobsRun(t *testing.T) {
	b := &bench{T: t, options: jobtest.Options(t), work: t.TempDir(), jobs: t.TempDir()}
	fake := "#!/bin/sh\ncd '" + b.work + "'; echo held >> log; cat; echo released >> log\n"
	require.NoError(t, os.WriteFile(filepath.Join(b.work, job.Inhibitor()), []byte(fake), 0o700))
	t.Setenv("PATH", b.work+":"+os.Getenv("PATH"))
	b = b.successor()
	b.start(b.spec("1", "sleep 300"))
	b.start(b.spec("2", "sleep 300"))
	b.options.AllowSleep = false
	service := b.service(b.spec("1", ""))
	b.until("it is held", func() bool { return b.read("log") == "held\n" })
	end(service)
	b.until("it is released", func() bool { return b.read("log") == "held\nreleased\n" })
}
