package job_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
)

const patience = time.Minute

// TestMain lets the test binary play the other processes that the tests need.
func TestMain(m *testing.M) {
	jobtest.Supervise()
	switch os.Args[len(os.Args)-1] {
	case "as-service":
		os.Exit(asService())
	case "as-asker":
		fmt.Println(job.Inside(), job.InsideOf(os.Args[1]), job.InsideOf(os.Args[2]))
	case "as-daemon": // macOS has no setsid program
		cmd := exec.Command("/bin/sh", "-c", os.Args[1])
		cmd.Stdout, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		if cmd.Start() != nil {
			os.Exit(1)
		}
	default:
		jobtest.Main(m)
	}
}

type serviceInput struct {
	Options job.Options
	Specs   []job.Spec
}

// asService runs jobs one after another, and prints their output.
func asService() int {
	var in serviceInput
	err := json.Unmarshal([]byte(os.Args[1]), &in)
	runner, runnerErr := job.NewRunner(in.Options)
	if err != nil || runnerErr != nil {
		return 1
	}
	for _, spec := range in.Specs {
		j, err := runner.Start(context.Background(), spec)
		if err == nil {
			_, err = j.Follow(context.Background(), func(line job.Line) { fmt.Printf("%s\n", line.Text) })
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return 0
}

// bench is a registry, a runner and a working directory.
type bench struct {
	*testing.T
	*job.Runner
	options job.Options
	work    string
	jobs    string
}

func newBench(t *testing.T, changes ...func(*job.Options)) *bench {
	t.Parallel()
	b := &bench{T: t, options: jobtest.Options(t), work: t.TempDir(), jobs: t.TempDir()}
	for _, change := range changes {
		change(&b.options)
	}
	b.Runner = jobtest.RunnerWith(t, b.options)
	return b
}

// successor is the runner of a restarted service.
func (b *bench) successor() *bench {
	next := *b
	next.Runner = jobtest.RunnerWith(b.T, b.options)
	return &next
}

func (b *bench) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	b.Cleanup(cancel)
	return ctx
}

// spec runs a script that has $SELF, the test binary, and `await FILE`.
func (b *bench) spec(name, script string) job.Spec {
	const prelude = `await() { while [ ! -s "$1" ]; do sleep 0.05; done; }; `
	return job.Spec{
		Dir: filepath.Join(b.jobs, name), Argv: []string{"sh", "-c", prelude + script}, Cwd: b.work,
		Env: []string{
			"PATH=" + os.Getenv("PATH"), "SELF=" + b.options.Supervisor[0], "GORACE=atexit_sleep_ms=0",
		},
	}
}

func (b *bench) start(spec job.Spec) *job.Job {
	b.Helper()
	j, err := b.Start(b.ctx(), spec)
	require.NoError(b, err)
	return j
}

func (b *bench) wait(j *job.Job) job.Exit {
	b.Helper()
	exit, err := j.Wait(b.ctx())
	require.NoError(b, err)
	return exit
}

func (b *bench) run(spec job.Spec) job.Exit {
	b.Helper()
	return b.wait(b.start(spec))
}

func (b *bench) serviceArgs(o job.Options, specs ...job.Spec) []string {
	input, err := json.Marshal(serviceInput{Options: o, Specs: specs})
	require.NoError(b, err)
	return []string{o.Supervisor[0], string(input), "as-service"}
}

// service starts the jobs from another process, which a test may kill.
func (b *bench) service(specs ...job.Spec) *exec.Cmd {
	argv := b.serviceArgs(b.options, specs...)
	cmd := exec.Command(argv[0], argv[1:]...)
	require.NoError(b, cmd.Start())
	b.Cleanup(func() { end(cmd) })
	return cmd
}

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func (b *bench) read(name string) string { return read(filepath.Join(b.work, name)) }

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (b *bench) release(name string) {
	require.NoError(b, os.WriteFile(filepath.Join(b.work, name), []byte("go"), 0o600))
}

func (b *bench) until(what string, condition func() bool) {
	b.Helper()
	require.Eventually(b, condition, patience, 10*time.Millisecond, what)
}

// pid waits for a script to write one to the file.
func (b *bench) pid(name string) int {
	b.Helper()
	b.until(name+" is written", func() bool { return strings.HasSuffix(b.read(name), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(b.read(name)))
	require.NoError(b, err)
	return pid
}

func (b *bench) signal(signal syscall.Signal, pids ...int) {
	b.Helper()
	for _, pid := range pids {
		require.Greater(b, pid, 1)
		require.NoError(b, syscall.Kill(pid, signal))
	}
}

func (b *bench) requireGone(pids ...int) {
	b.Helper()
	for _, pid := range pids {
		require.False(b, job.Alive(pid), "process %d is alive", pid)
	}
}

// stubborn is a script that leaves a process behind, in a session of its own, deaf to TERM and holding stdout.
func stubborn(name string) string {
	return `"$SELF" 'trap "" TERM; echo $$ > ` + name + `; exec sleep 300' as-daemon; await ` + name + `; `
}
