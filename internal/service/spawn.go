package service

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pawl/pawl/internal/home"
)

// jobVariables describe the job that a caller runs in, if any.
var jobVariables = []string{
	"_PAWL_JOB", "_PAWL_SUPERVISOR",
	"PAWL_FEATURE", "PAWL_TASK", "PAWL_ITERATION", "PAWL_TEAM", "PAWL_ROLE", "PAWL_BUDGET_LEFT", "PAWL_CHANGED_FILES",
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX",
}

// start launches a detached service and waits until it is ready.
func start(ctx context.Context, h home.Home, c cluster) (record, error) {
	logged := logSize(h)
	cmd, err := spawn(h, c)
	if err != nil {
		return record{}, fmt.Errorf("cannot start the service: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
	for {
		select {
		case <-ctx.Done():
			return record{}, context.Cause(ctx)
		case <-time.After(lookEvery):
			if r, ok := running(h); ok {
				return r, nil
			}
		case <-exited:
			// It may have lost the lock to `pawl service run`.
			if r, ok, err := settled(ctx, h); ok || err != nil {
				return r, err
			}
			return record{}, fmt.Errorf("the service did not start (%s):\n%s\nIts log is %s",
				cmd.ProcessState, lastWords(h, logged), logPath(h))
		}
	}
}

func spawn(h home.Home, c cluster) (*exec.Cmd, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	output, err := newOutput(h)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command(path, "service", "run")
	cmd.Dir = "/"
	cmd.Env = serviceEnv(os.Environ(), h, c)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	withholdDescriptors()
	return cmd, cmd.Start()
}

// serviceEnv is the caller's environment, less what marks the caller as an agent or a job: with a job's marker,
// the service and all that it starts would be stopped with that job.
func serviceEnv(caller []string, h home.Home, c cluster) []string {
	env := slices.DeleteFunc(slices.Clone(caller), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(jobVariables, name) || strings.HasPrefix(name, clusterPrefix)
	})
	variables := append(c.variables(), variable{"PAWL_HOME", h.Dir}, variable{"PWD", "/"}, variable{onDemandVariable, "1"})
	if c.external() {
		variables = append(variables, variable{clusterPrefix + "API_KEY", c.APIKey})
	}
	for _, v := range given(variables) {
		env = append(env, v.name+"="+v.value)
	}
	return env
}

// withholdDescriptors keeps what this process inherited from its children. A service that held a caller's pipe or
// lock open would hang that caller for as long as it ran.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd") // without the list, fall back on the numbers that shells use
	last := 255
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			last = max(last, fd)
		}
	}
	for fd := 3; fd <= last; fd++ {
		syscall.CloseOnExec(fd)
	}
}
