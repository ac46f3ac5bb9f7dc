package upgrade

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/testutil"
)

// site is where fixtures are recorded and opened. It cannot move: a repository's path is part of its workflows' ids.
const site = "/tmp/pawl-fixture"

// occupy returns a rig on the emptied site, which is this test's until it ends.
func occupy(t *testing.T) *testutil.Fixture {
	if parent, err := filepath.EvalSymlinks(filepath.Dir(site)); err != nil || parent != filepath.Dir(site) {
		require.Empty(t, *release, "fixtures are recorded on Linux")
		t.Skipf("the fixtures need the real path %s, which this system does not have", site)
	}
	lock := flock.New(site+".lock", flock.SetPermissions(0o644))
	require.NoError(t, lock.Lock())
	t.Cleanup(func() { require.NoError(t, lock.Close()) })
	require.NoError(t, os.RemoveAll(site))
	require.NoError(t, os.Mkdir(site, 0o700))

	r := &testutil.Fixture{T: t, Binary: testutil.Binary(t), Root: site, Repo: site + "/repo", Home: site + "/state",
		Out: site + "/out"}
	r.Env = []string{"PATH=" + site + "/bin", "HOME=" + site + "/user", "PAWL_HOME=" + r.Home, "OUT=" + r.Out,
		"GIT_CONFIG_NOSYSTEM=1", "LANG=C.UTF-8", "TZ=UTC"}
	require.NoError(t, errors.Join(os.Symlink(testutil.Path(t), site+"/bin"), os.Mkdir(site+"/user", 0o700),
		os.Mkdir(r.Out, 0o700)))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("events:\n%s", r.Try("events").Stdout)
		}
		r.Try("service", "stop")
		// Supervisors write on until they see their folders go.
		require.Eventually(t, func() bool { return os.RemoveAll(site) == nil }, testutil.Patience, 50*time.Millisecond)
	})
	return r
}

// found returns a rig on the site with an empty repository, and a home whose id does not name this machine.
func found(t *testing.T) *testutil.Fixture {
	r := occupy(t)
	require.NoError(t, errors.Join(os.Mkdir(r.Repo, 0o755), os.Mkdir(r.Home, 0o700),
		os.WriteFile(r.Home+"/host", []byte("fixture\n"), 0o600)))
	r.Env = append(r.Env, "PAWL_SANDBOX=off") // the agents signal through files outside their worktrees
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
	return r
}

// unsaved are this machine's own: its tools, the service's key and ports, and logs. They are made anew.
var unsaved = []string{"bin", "user", "out", "state/service", "state/logs", "state/jobs/supervisor.log"}

// pack returns the site as a tar archive that names no owner.
func pack(t *testing.T) []byte {
	var packed bytes.Buffer
	archive, files := tar.NewWriter(&packed), os.DirFS(site)
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch skip := slices.Contains(unsaved, name); {
		case err != nil || name == ".":
			return err
		case skip && entry.IsDir():
			return fs.SkipDir
		case skip:
			return nil
		}
		info, err := entry.Info()
		require.NoError(t, err)
		header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Typeflag: tar.TypeDir,
			ModTime: info.ModTime()}
		var content []byte
		if entry.Type() == fs.ModeSymlink {
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = fs.ReadLink(files, name)
		} else if !entry.IsDir() {
			content, err = fs.ReadFile(files, name)
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		require.NoError(t, err)
		require.NoError(t, archive.WriteHeader(header))
		_, err = archive.Write(content)
		return err
	}))
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

// restore returns a rig on a saved site.
func restore(t *testing.T, path string) *testutil.Fixture {
	r := occupy(t)
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	root, err := os.OpenRoot(site)
	require.NoError(t, err)
	defer root.Close()
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return r
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		switch mode := header.FileInfo().Mode().Perm(); header.Typeflag {
		case tar.TypeDir:
			err = root.Mkdir(header.Name, mode)
		case tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			err = root.WriteFile(header.Name, content, mode)
		}
		require.NoError(t, err)
	}
}
