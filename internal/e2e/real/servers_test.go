//go:build real

package real

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/testutil"
)

// daemon is a server of the test's own, which it can stop and start again.
type daemon struct {
	t       *testing.T
	command func() *exec.Cmd
	ready   func() bool
	// crash is the signal that ends it, with all its children, and lets it save nothing.
	crash   syscall.Signal
	log     string
	process *os.Process
	exited  chan struct{}
}

func launch(d *daemon) *daemon {
	d.log = filepath.Join(d.t.TempDir(), "log")
	d.t.Cleanup(func() {
		if d.stop(); d.t.Failed() {
			d.t.Logf("%s:\n%s", d.command().Path, job.Tail(d.log, 2000))
		}
	})
	d.start()
	return d
}

func (d *daemon) start() {
	log, err := os.OpenFile(d.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	require.NoError(d.t, err)
	defer log.Close()
	cmd, exited := d.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(d.t, cmd.Start())
	d.process, d.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // its log says why
		close(exited)
	}()
	for deadline := time.After(testutil.Patience); !d.ready(); {
		select {
		case <-exited:
			d.t.Fatalf("%s has exited", cmd.Path)
		case <-deadline:
			d.t.Fatalf("%s did not become ready", cmd.Path)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

func (d *daemon) stop() {
	if d.process != nil {
		_ = d.process.Signal(d.crash) // it may have exited
		<-d.exited
	}
}

func freePorts(t *testing.T, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// unprivileged returns a new folder and the user who owns it: nobody when the test is root, as PostgreSQL demands.
func unprivileged(t *testing.T) (string, *syscall.SysProcAttr) {
	dir, err := os.MkdirTemp("", "pawl-postgres-") // t.TempDir's parent is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() != 0 {
		return dir, nil
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err, "PostgreSQL will not run as root")
	uid, err := strconv.Atoi(nobody.Uid)
	require.NoError(t, err)
	require.NoError(t, os.Chown(dir, uid, uid))
	return dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
}

// startPostgres starts PostgreSQL on a loopback port, with Temporal's two databases.
func startPostgres(t *testing.T, port string) *daemon {
	dir, owner := unprivileged(t)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(program(t, "PAWL_TEST_POSTGRES", name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, owner
		cmd.Env = []string{"PGDATA=" + dir, "PGHOST=127.0.0.1", "PGPORT=" + port, "PGUSER=temporal", "LC_ALL=C"}
		return cmd
	}
	run := func(name string, args ...string) {
		out, err := command(name, args...).CombinedOutput()
		require.NoError(t, err, "%s: %s\nUnder root, PAWL_TEST_POSTGRES must be open to the user nobody.", name, out)
	}
	run("initdb", "--username", "temporal", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
	postgres := launch(&daemon{t: t, crash: syscall.SIGQUIT,
		command: func() *exec.Cmd { return command("postgres", "-h", "127.0.0.1", "-k", "") },
		ready:   func() bool { return command("pg_isready").Run() == nil }})
	run("createdb", "temporal")
	run("createdb", "visibility")
	return postgres
}

// startTemporal starts a server whose frontend is on the first of four ports, and creates a namespace.
func startTemporal(t *testing.T, database string, ports []string, namespace string) *daemon {
	home := t.TempDir()
	succeeds := func(args ...string) bool {
		cmd := exec.Command(program(t, "PAWL_TEST_TEMPORAL"), args...)
		cmd.Env = []string{"HOME=" + home, "TEMPORAL_ADDRESS=127.0.0.1:" + ports[0], "TEMPORAL_NAMESPACE=" + namespace}
		return cmd.Run() == nil
	}
	return launch(&daemon{t: t, crash: syscall.SIGKILL,
		command: func() *exec.Cmd {
			cmd := exec.Command(program(t, "PAWL_TEST_SERVER"), append([]string{"-postgres", database}, ports...)...)
			cmd.Env = []string{"HOME=" + home}
			return cmd
		},
		ready: func() bool {
			succeeds("operator", "namespace", "create", "--namespace", namespace)
			return succeeds("workflow", "count")
		}})
}
