package bench

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

// input is something whose size users choose. Make sets it up at a size, and returns the command to measure.
type input struct {
	name  string
	usual int
	make  func(r *testutil.Fixture, size int) []string
	exit  int
}

func repeated(size int, format string) string {
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

// oneTask returns the arguments that run one task with this agent and check, on a service that is up.
func oneTask(r *testutil.Fixture, agent, check string) []string {
	r.Commit("plan.md", testutil.Checklist(1))
	r.Agent(agent)
	r.Pawl(0, "service", "start")
	return testutil.RunArgs("plan.md", "--attempts", "1", "--check", check)
}

func printing(lines int) string {
	return fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) print "a line of output, number", i }'`, lines)
}

var inputs = []input{
	{name: "tasks", usual: 500, make: func(r *testutil.Fixture, size int) []string {
		r.Write("plan.md", testutil.Checklist(size))
		return []string{"plan", "plan.md"}
	}},
	{name: "dependencies", usual: 300, make: func(r *testutil.Fixture, size int) []string {
		r.Write("tasks.md", repeated(size, "- [ ] T%04d [P] Port a module\n")+
			fmt.Sprintf("- [ ] T9999 [P] Tidy (depends on T0001-T%04d)\n", size))
		return []string{"plan", "tasks.md"}
	}},
	{name: "plan checks", usual: 50, make: func(r *testutil.Fixture, size int) []string {
		r.Write("plan.md", "## Validation Commands\n"+repeated(size, "- `go test ./p%d`\n")+"\n### Task 1: Dig\n- [ ] Dig\n")
		return []string{"plan", "plan.md"}
	}},
	{name: "settings", usual: 200, make: func(r *testutil.Fixture, size int) []string {
		r.Write("plan.md", testutil.Checklist(1))
		r.Write("pawl.yaml", "prices:\n"+repeated(size, "  model-%d: {input: 1, output: 2}\n"))
		return []string{"plan", "plan.md"}
	}},
	{name: "agent output", usual: 200_000, make: func(r *testutil.Fixture, size int) []string {
		return oneTask(r, "edit; "+printing(size), "true")
	}},
	{name: "red check output", usual: 200_000, exit: 3, make: func(r *testutil.Fixture, size int) []string {
		return oneTask(r, "edit", printing(size)+"; false")
	}},
	{name: "changed files", usual: 200, make: func(r *testutil.Fixture, size int) []string {
		return oneTask(r, fmt.Sprintf(`i=0; while [ $((i += 1)) -le %d ]; do echo $i > file-$i; done`, size),
			"ls {files}")
	}},
	{name: "file searched for secrets", usual: 200_000, make: func(r *testutil.Fixture, size int) []string {
		r.Env = append(r.Env, "SHOP_TOKEN=tok-5f1e0c9a77d24b63")
		return oneTask(r, printing(size)+" > dump", "true")
	}},
	{name: "diff", usual: 200_000, make: func(r *testutil.Fixture, size int) []string {
		r.Pawl(0, oneTask(r, printing(size)+" > dump", "true")...)
		r.Pawl(0, "service", "stop")
		return []string{"diff", "--json"}
	}},
	{name: "logs", usual: 20_000, make: func(r *testutil.Fixture, size int) []string {
		r.Pawl(0, oneTask(r, "edit; "+printing(size), "true")...)
		r.Pawl(0, "service", "stop")
		return []string{"logs"}
	}},
}

// BenchmarkGrowth compares the time and the peak memory at ten times an input's usual size with those at that size.
func BenchmarkGrowth(b *testing.B) {
	for _, in := range inputs {
		b.Run(in.name, func(b *testing.B) {
			usualTime, usualMemory := in.measure(b, in.usual)
			time, memory := in.measure(b, 10*in.usual)
			report(b, time, usualTime, "s")
			b.ReportMetric(memory, "peak-MB")
			b.ReportMetric(memory/usualMemory, "memory-ratio")
		})
	}
}

// measure returns the command's seconds, and the peak in MB of the command with its children, or of the service.
func (in input) measure(b *testing.B, size int) (time, memory float64) {
	r := testutil.New(b)
	args := in.make(r, size)
	var ended *os.ProcessState
	time = seconds(func() {
		command := r.Start(args...)
		_ = command.Wait() // the exit code is looked at below
		ended = command.ProcessState
	})
	require.Equal(b, in.exit, ended.ExitCode())
	memory = float64(ended.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts in bytes
		memory /= 1024
	}
	return time, max(memory, servicePeak(b, r))
}
