package job_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
)

func TestRacingStartsGiveOneLaunch(t *testing.T) {
	b := newBench(t)
	var specs []job.Spec
	for i := range 10 {
		specs = append(specs, b.spec(strconv.Itoa(i), fmt.Sprintf("echo %d >> launches", i)))
	}
	services := []*exec.Cmd{b.service(specs...), b.service(specs...)}
	var racers sync.WaitGroup
	for range 3 {
		racers.Go(func() {
			for _, spec := range specs {
				if j, err := b.Start(t.Context(), spec); assert.NoError(t, err) {
					exit, err := j.Wait(t.Context())
					assert.True(t, exit.OK(), "%v, %v", exit, err)
				}
			}
		})
	}
	racers.Wait()
	for _, service := range services {
		require.NoError(t, service.Wait())
	}
	assert.Equal(t, "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", b.read("launches"))
}

func TestAJobOutlivesItsServiceAndHoldsNothingOfIt(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "echo $$ >> pid; await go; echo result")
	outlet, inlet, err := os.Pipe()
	require.NoError(t, err)
	argv := b.serviceArgs(b.options, spec)
	service := exec.Command(argv[0], argv[1:]...)
	service.Dir, service.Stdout, service.Stderr, service.ExtraFiles = b.work, inlet, inlet, []*os.File{nil, nil, inlet}
	service.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, service.Start())
	require.NoError(t, inlet.Close())
	pid := b.pid("pid")
	require.NoError(t, syscall.Kill(-service.Process.Pid, syscall.SIGKILL))
	end(service)

	require.NoError(t, outlet.SetReadDeadline(time.Now().Add(patience)))
	_, err = io.ReadAll(outlet)
	require.NoError(t, err, "the service's pipe is still open")
	supervisor := job.SupervisorOf(spec.Dir)
	assert.Contains(t, []string{"/", ""}, job.WorkingDir(supervisor))

	j := b.start(spec)
	b.release("go")
	assert.True(t, b.wait(j).OK())
	assert.Equal(t, "result\n", read(job.Stdout(spec.Dir)))
	assert.Equal(t, pid, b.pid("pid"))
	b.until("the supervisor leaves", func() bool { return !job.Alive(supervisor) })
}

func TestAKilledSupervisorsJobIsLostAndCleared(t *testing.T) {
	b := newBench(t)
	bystander := b.start(b.spec("bystander", "await go"))
	spec := b.spec("a", stubborn("stray")+"echo $$ >> pid; echo early; sleep 300")
	j := b.start(spec)
	b.until("it prints", func() bool { return read(job.Stdout(spec.Dir)) == "early\n" })
	b.signal(syscall.SIGKILL, job.SupervisorOf(spec.Dir))
	exit := b.wait(j)
	assert.Equal(t, job.Lost, exit.Ending)
	assert.Equal(t, exit, b.successor().run(spec))
	b.requireGone(b.pid("pid"), b.pid("stray"))
	b.release("go")
	assert.True(t, b.wait(bystander).OK())
}

func TestAfterEverythingIsKilledTheRemainsAreFound(t *testing.T) {
	for name, recovery := range map[string]func(*bench, job.Spec){
		"Start":     func(b *bench, spec job.Spec) { b.run(spec) },
		"StopUnder": func(b *bench, _ job.Spec) { require.NoError(b, b.StopUnder(b.ctx(), b.jobs)) },
		"a restart": func(b *bench, spec job.Spec) {
			b.successor()
			b.until("it is cleared", func() bool { _, ended := job.Result(spec.Dir); return ended })
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			spec := b.spec("a", stubborn("stray")+"echo $$ >> pid; sleep 300")
			service := b.service(spec)
			pid := b.pid("pid")
			end(service)
			b.signal(syscall.SIGKILL, job.SupervisorOf(spec.Dir))
			recovery(b, spec)
			b.requireGone(pid, b.pid("stray"))
			exit, _ := job.Result(spec.Dir)
			assert.Contains(t, []job.Ending{job.Lost, job.Stopped}, exit.Ending)
		})
	}
}

func TestALostJobsUnmarkedOrphanIsFoundByItsSession(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs the working directory of another process")
	}
	b := newBench(t)
	spec := b.spec("a", `exec env -i sh -c 'sleep 300 & echo $! > orphan; wait'`)
	j := b.start(spec)
	orphan := b.pid("orphan")
	b.signal(syscall.SIGKILL, job.SupervisorOf(spec.Dir))
	assert.Equal(t, job.Lost, b.wait(j).Ending)
	b.requireGone(orphan)
}

func TestAResultSurvivesItsSupervisorsDeathAmongStrays(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", stubborn("stray")+"echo result")
	j := b.start(spec)
	b.until("the command ends", func() bool { return job.ExitPending(spec.Dir) })
	b.signal(syscall.SIGKILL, job.SupervisorOf(spec.Dir))
	assert.True(t, b.wait(j).OK())
	assert.Equal(t, "result\n", read(job.Stdout(spec.Dir)))
	b.requireGone(b.pid("stray"))
}

func TestAKilledIdleSupervisorCostsNothing(t *testing.T) {
	b := newBench(t)
	first := b.spec("1", "true")
	b.run(first)
	b.signal(syscall.SIGKILL, job.SupervisorOf(first.Dir))
	assert.True(t, b.run(b.spec("2", "true")).OK())
}

func TestATerminatedSupervisorTakesItsJobAlong(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", stubborn("stray")+"sleep 300")
	j := b.start(spec)
	stray := b.pid("stray")
	b.signal(syscall.SIGTERM, job.SupervisorOf(spec.Dir))
	assert.Equal(t, job.Lost, b.wait(j).Ending)
	b.requireGone(stray)
}

func TestAJobEndsWhenItsHomeIsDeleted(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", stubborn("stray")+"sleep 300")
	service := b.service(spec)
	stray, supervisor := b.pid("stray"), job.SupervisorOf(spec.Dir)
	end(service)
	require.NoError(t, os.RemoveAll(b.options.Dir))
	require.NoError(t, os.RemoveAll(spec.Dir))
	assert.True(t, b.run(b.spec("a", "true")).OK(), "the folder can be used anew")
	b.until("all is gone", func() bool { return !job.Alive(stray) && !job.Alive(supervisor) })
}

func TestAReusedPidIsNotKilled(t *testing.T) {
	b := newBench(t)
	stranger := exec.Command("sleep", "300")
	stranger.Dir, stranger.SysProcAttr = b.work, &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, stranger.Start())
	defer end(stranger)
	spec := b.spec("a", "true")
	b.run(spec)
	rewriteRecord(t, spec.Dir, `.*"exit".*`, `{"exit":{"endi`)
	rewriteRecord(t, spec.Dir, `"pid":\d+,"start":\d+`, fmt.Sprintf(`"pid":%d,"start":1`, stranger.Process.Pid))
	exit, err := b.start(spec).Stop(b.ctx())
	require.NoError(t, err)
	assert.Equal(t, job.Lost, exit.Ending)
	assert.True(t, job.Alive(stranger.Process.Pid))
}

func TestOutputLostInAPowerCutIsNoSuccess(t *testing.T) {
	b := newBench(t)
	spec := b.spec("a", "echo result")
	b.run(spec)
	rewriteRecord(t, spec.Dir, `"boot":"[^"]*"`, `"boot":"earlier"`)
	assert.True(t, b.run(spec).OK())
	require.NoError(t, os.Truncate(job.Stdout(spec.Dir), 0))
	assert.Equal(t, job.Lost, b.run(spec).Ending)
}

func rewriteRecord(t *testing.T, dir, pattern, replacement string) {
	path := filepath.Join(dir, job.RecordName)
	text := regexp.MustCompile(pattern).ReplaceAllString(read(path), replacement)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// Services die at random instants, and supervisors with them, while they work through one list of jobs.
func TestRandomKillsNeverDoubleALaunchOrLeaveAProcess(t *testing.T) {
	b := newBench(t)
	var specs []job.Spec
	for i := range 60 {
		specs = append(specs, b.spec(strconv.Itoa(i), fmt.Sprintf("echo $$ >> %d; sleep 0.0%d; echo result", i, i%3)))
	}
	for next := 0; next < len(specs); {
		service := b.service(specs[max(0, next-1):]...)
		for deadline := time.Now().Add(patience); !job.Started(specs[next].Dir); time.Sleep(time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "no progress")
		}
		time.Sleep(rand.N(30 * time.Millisecond))
		end(service)
		for next < len(specs) && job.Started(specs[next].Dir) {
			next++
		}
		if pid := job.SupervisorOf(specs[next-1].Dir); rand.N(2) == 0 && job.Alive(pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	for i, spec := range specs {
		exit := b.run(spec)
		launches := strings.Fields(b.read(strconv.Itoa(i)))
		require.LessOrEqual(t, len(launches), 1)
		if exit.Ending != job.Lost {
			require.True(t, exit.OK(), exit)
			require.Equal(t, "result\n", read(job.Stdout(spec.Dir)))
		}
		if len(launches) == 1 {
			b.requireGone(b.pid(strconv.Itoa(i)))
		}
	}
	assert.Empty(t, b.Live())
}
