// Package cli is the pawl command: it parses arguments, shows what the client returns, and turns errors into exit codes.
package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/view"
)

// app is one invocation of pawl. It opens nothing until a command needs it.
type app struct {
	in       io.Reader
	out, err io.Writer
	env      []string
	cwd      string
	embed    service.Embed

	// json and feature are the flags that most commands share.
	json    bool
	feature string
	// parsed is set once the arguments have been accepted. Any error before that is bad usage.
	parsed bool

	home   home.Home
	client *client.Client
}

// open opens PAWL_HOME. It does not start the service.
func (a *app) open() (err error) {
	if a.client != nil {
		return nil
	}
	a.home, err = home.Open(a.env)
	if err != nil && a.getenv(sandbox.LevelVariable) != "" {
		return errors.New("pawl's state is out of reach in its sandbox; an agent that needs a decision reports the status \"question\"")
	}
	if err != nil {
		return client.Invalid(err)
	}
	a.client = client.New(a.home, a.env, client.Local)
	return nil
}

func (a *app) close() {
	if a.client != nil {
		a.client.Close()
	}
}

func (a *app) repo(dir string) git.Repo { return git.Repo{Dir: dir, Env: agent.CleanEnv(a.env)} }

func (a *app) getenv(name string) string { return environ.Get(a.env, name) }

// isAgent reports whether an agent or a check of this PAWL_HOME runs this command. A job of another home has
// PAWL_ROLE too, as when a project's own tests run pawl, and is nobody's agent here.
func (a *app) isAgent() bool {
	return job.InsideOf(a.home.Jobs()) || a.getenv("PAWL_ROLE") != "" && !job.Inside()
}

// personOnly refuses a command that decides for a person, spends, or hands out the service's credential.
func (a *app) personOnly(command string) error {
	err := a.open()
	if err != nil {
		return err
	}
	if a.isAgent() {
		return errors.New("`" + command + "` is for a person, and one of pawl's agents or checks ran it; " +
			"an agent that needs a decision reports the status \"question\"")
	}
	return nil
}

// author signs a note that one of pawl's agents or checks sends. It is empty for a person.
func (a *app) author() string {
	if !a.isAgent() {
		return ""
	}
	return "at work on " + cmp.Or(a.getenv("PAWL_TASK"), "some task")
}

// interactive reports whether a person can see a full-screen view and answer.
func (a *app) interactive() bool {
	return !a.json && isTerminal(a.in) && isTerminal(a.out) && a.getenv("TERM") != "dumb"
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// tell writes a line of progress.
func (a *app) tell(format string, args ...any) {
	fmt.Fprintln(a.err, view.Clean(fmt.Sprintf(format, args...)))
}

// result prints a command's result: the value under --json, and else what forPeople writes.
func result[T any](a *app, value T, forPeople func(io.Writer)) error {
	if !a.json {
		forPeople(a.out)
		return nil
	}
	encoder := newEncoder(a.out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// line is a result that people read as one piece of text.
func line(format string, args ...any) func(io.Writer) {
	return func(w io.Writer) { fmt.Fprintln(w, view.Clean(fmt.Sprintf(format, args...))) }
}

// listed makes a missing list an empty one, which JSON shows as [] and not as null.
func listed[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}
