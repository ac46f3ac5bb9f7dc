package scripts

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pawl/pawl/internal/testutil"
)

type command = func(ts *testscript.TestScript, negated bool, args []string)

// commands are those that the package's documentation lists.
var commands = map[string]command{
	"pawl":     program("pawl"),
	"git":      program("git"),
	"sh":       program("sh", "-ec"),
	"repo":     taking(1, repo),
	"enter":    taking(1, enter),
	"agent":    taking(1, agent),
	"exits":    taking(2, exits),
	"until":    taking(1, until),
	"commit":   taking(1, commit),
	"tasks":    taking(1, tasks),
	"landed":   taking(1, landed),
	"launched": taking(0, launched),
	"prompt":   taking(2, prompt),
}

func program(name string, first ...string) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if err := ts.Exec(name, slices.Concat(first, args)...); (err != nil) != negated {
			ts.Fatalf("%s ended with: %v", name, err)
		}
	}
}

func taking(least int, run func(*testscript.TestScript, []string)) command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes at least %d arguments, and no !", least)
		}
		run(ts, args)
	}
}

func repo(ts *testscript.TestScript, args []string) {
	if work := ts.Getenv("WORK"); len(args) > 1 {
		if _, err := os.Stat(filepath.Join(work, args[1], ".git")); err == nil {
			ts.Fatalf("%s has been played in, so it is no template", args[1])
		}
		ts.Check(os.CopyFS(filepath.Join(work, args[0]), os.DirFS(filepath.Join(work, args[1]))))
	}
	enter(ts, args)
	ts.Check(ts.Exec("git", "init", "--quiet"))
	commit(ts, []string{"Begin"})
}

// enter begins a case, with a plain agent that has left no traces yet.
func enter(ts *testscript.TestScript, args []string) {
	dir, out := filepath.Join(ts.Getenv("WORK"), args[0]), filepath.Join(ts.Getenv("WORK"), "out", args[0])
	ts.Check(errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(out, 0o755)))
	ts.Check(ts.Chdir(dir))
	ts.Setenv("OUT", out)
	ts.Check(os.WriteFile(filepath.Join(out, "launches"), nil, 0o644))
	agent(ts, []string{"edit"})
}

func agent(ts *testscript.TestScript, args []string) {
	path := filepath.Join(ts.Getenv("OUT"), "act.sh")
	ts.Check(os.WriteFile(path+".new", []byte(strings.Join(args, " ")+"\n"), 0o644))
	ts.Check(os.Rename(path+".new", path))
}

func exits(ts *testscript.TestScript, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func until(ts *testscript.TestScript, args []string) {
	deadline := time.Now().Add(testutil.Patience)
	for ts.Exec("sh", "-ec", args[0]) != nil {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting")
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func commit(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--allow-empty", "--message", args[0]))
}

func tasks(ts *testscript.TestScript, want []string) {
	ts.Check(ts.Exec("pawl", "status", "--json"))
	var status struct {
		Tasks []struct {
			ID    string `json:"id"`
			State string `json:"state"`
		} `json:"tasks"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &status))
	var got []string
	for _, task := range status.Tasks {
		got = append(got, task.ID+"="+task.State)
	}
	same(ts, got, want)
}

func landed(ts *testscript.TestScript, args []string) {
	ts.Check(ts.Exec("git", "log", "--reverse", "--format=%(trailers:key=Pawl-Task,valueonly)", "pawl/"+args[0], "--"))
	same(ts, strings.Fields(ts.ReadFile("stdout")), args[1:])
}

func launched(ts *testscript.TestScript, want []string) {
	same(ts, strings.Fields(ts.ReadFile(filepath.Join(ts.Getenv("OUT"), "launches"))), want)
}

func prompt(ts *testscript.TestScript, args []string) {
	_, err := fmt.Fprint(ts.Stdout(), ts.ReadFile(filepath.Join(ts.Getenv("OUT"), "prompt-"+args[0]+"-"+args[1])))
	ts.Check(err)
}

func same(ts *testscript.TestScript, got, want []string) {
	if !slices.Equal(got, want) {
		ts.Fatalf("got %v, want %v", got, want)
	}
}
