package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/store"
)

const twoRows = "# Demo\n\n- [ ] Write one\n- [ ] Write two\n"

// user is a person at a shell in a repository of their own. Their PATH has git and sh, and no agent.
type user struct {
	*testing.T
	dir  string
	env  []string
	home home.Home
	// temporal stands in for the service. Without it, a command that needs the service fails the test.
	temporal sdk.Client
	// pid is the service's, and 0 while it is dead. starts counts its lives.
	pid, starts atomic.Int64
}

func newUser(t *testing.T) *user {
	root := disk.Real(t.TempDir())
	u := &user{T: t, dir: filepath.Join(root, "repo")}
	for _, dir := range []string{u.dir, root + "/bin"} {
		require.NoError(t, os.Mkdir(dir, 0o700))
	}
	for _, name := range []string{"git", "sh"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, root+"/bin/"+name))
	}
	u.env = []string{"PATH=" + root + "/bin", "HOME=" + root, "PAWL_HOME=" + root + "/state", "GIT_CONFIG_NOSYSTEM=1", "PAWL_SANDBOX=off"}
	var err error
	u.home, err = home.Open(u.env)
	require.NoError(t, err)
	t.Chdir(u.dir)
	u.git("init", "--quiet", "--initial-branch=main")
	u.git("config", "user.name", "Test")
	u.git("config", "user.email", "test@example.com")
	u.commit("plan.md", twoRows, "Add the plan")
	return u
}

func (u *user) git(args ...string) string {
	out, err := git.Repo{Dir: u.dir, Env: u.env}.Run(u.Context(), args...)
	require.NoError(u, err)
	return out
}

func (u *user) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.dir, path)
	}
	require.NoError(u, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u, os.WriteFile(path, []byte(text), 0o600))
}

func (u *user) commit(path, text, message string) string {
	u.write(path, text)
	u.git("add", "--", path)
	u.git("commit", "--quiet", "--message", message)
	return u.git("rev-parse", "HEAD")
}

// feature leaves the records of a feature that has run plan.md.
func (u *user) feature(name, ended string, entries ...store.Record) store.Folder {
	key, err := store.RepoKey(u.home, filepath.Join(u.dir, ".git"))
	require.NoError(u, err)
	ref := store.Ref{Key: key, Name: name, Instance: "first"}
	folder := store.At(u.home, ref)
	p, err := plan.Load([]string{filepath.Join(u.dir, "plan.md")}, plan.Options{Root: u.dir})
	require.NoError(u, err)
	require.NoError(u, folder.SaveSpec(&store.Spec{
		Repo: u.dir, Plan: p, Known: store.Meet(nil, p), Base: u.git("rev-parse", "main"),
	}))
	require.NoError(u, folder.SaveClaim(store.Claim{
		Ref: ref, WorkflowID: "by-hand-" + name, Repo: u.dir, Plans: p.Paths, Updated: time.Now(), Ended: ended,
	}))
	journal, err := folder.Journal()
	require.NoError(u, err)
	require.NoError(u, journal.Append(entries...))
	return folder
}

type outcome struct {
	code           exit
	stdout, stderr string
}

func (u *user) try(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	a := &app{in: strings.NewReader(""), out: &stdout, err: &stderr, env: u.env, cwd: u.dir, home: u.home}
	a.client = client.New(u.home, u.env, client.Service{Connect: u.dial, Status: u.look})
	return outcome{a.execute(ctx, args), stdout.String(), stderr.String()}
}

func (u *user) pawl(want exit, args ...string) outcome {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), time.Minute)
	defer cancel()
	o := u.try(ctx, args...)
	require.Equal(u, int(want), int(o.code), "pawl %v\n%s%s", args, o.stdout, o.stderr)
	return o
}

func (u *user) dial(context.Context, home.Home) (sdk.Client, service.Info, error) {
	if u.temporal == nil {
		u.Error("the command started the service")
		return nil, service.Info{}, errors.New("there is no service in this test")
	}
	if u.pid.Load() == 0 {
		u.pid.Store(u.starts.Add(1))
	}
	return u.temporal, u.look(u.home), nil
}

func (u *user) look(home.Home) service.Info {
	pid := int(u.pid.Load())
	return service.Info{Running: pid != 0, PID: pid}
}

func decoded[T any](u *user, o outcome) T {
	u.Helper()
	var value T
	require.NoError(u, json.Unmarshal([]byte(o.stdout), &value), o.stdout)
	return value
}
