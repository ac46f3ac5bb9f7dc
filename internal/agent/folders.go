package agent

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/sandbox"
	"github.com/pawl/pawl/internal/textutil"
)

// Folders readies an agent's own folders for a sandbox, and returns what it needs of them. What fails here shows when
// the agent runs.
//
// The agent writes its folder, but for what the user's own sessions obey. Landlock cannot hold a file in a writable
// folder, and no back end can hold a link. There the agent gets a stand-in under dir, of links to the real entries.
func Folders(c Choice, env []string, backend, dir string) sandbox.Needs {
	var needs sandbox.Needs
	for i, f := range footprints(c, env) {
		if f.home == "" || i > 0 && !disk.Exists(f.home) {
			continue
		}
		f.make(slices.Concat(f.state, f.obeyed))
		if f.variable == "" {
			needs = needs.Plus(f.inPlace())
		} else if kept, hasLinks := f.kept(); backend == sandbox.Landlock || hasLinks || f.alwaysStandIn {
			needs = needs.Plus(f.standIn(dir, kept))
		} else {
			needs = needs.Plus(sandbox.Needs{Write: []string{f.home}, Keep: kept})
		}
	}
	return needs
}

func (f footprint) inPlace() sandbox.Needs {
	for _, dir := range append([]string{f.settings}, f.scratch...) {
		_ = os.MkdirAll(dir, 0o700)
	}
	return sandbox.Needs{Write: append([]string{f.home}, f.scratch...)}
}

// make adds those of the entries that are missing, empty.
func (f footprint) make(names []string) {
	_ = os.MkdirAll(f.home, 0o700)
	for _, name := range names {
		path := filepath.Join(f.home, name)
		if strings.HasSuffix(name, "/") {
			_ = os.Mkdir(path, 0o700)
		} else if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			if strings.HasSuffix(name, ".json") {
				_, _ = file.WriteString("{}\n")
			}
			_ = file.Close()
		}
	}
}

// scriptName matches what settings are likely to run or read, such as a status line or a profile.
var scriptName = regexp.MustCompile(`\.(sh|py|[cm]?js|ts|md|toml)$|^(bin|scripts)$`)

// kept returns the entries that the user's sessions obey, and whether any is a link.
func (f footprint) kept() (paths []string, hasLinks bool) {
	entries, _ := os.ReadDir(f.home)
	for _, entry := range entries {
		name := entry.Name()
		obeyed := slices.Contains(f.obeyed, name) || slices.Contains(f.obeyed, name+"/")
		if obeyed || slices.Contains(f.others, name) || scriptName.MatchString(name) {
			paths, hasLinks = append(paths, filepath.Join(f.home, name)), hasLinks || entry.Type()&os.ModeSymlink != 0
		}
	}
	return paths, hasLinks
}

// standInPath is one for all jobs, so that they share the CLI's lock on its login.
func (f footprint) standInPath(dir string) string {
	return filepath.Join(dir, textutil.Digest(f.home), filepath.Base(f.home))
}

func (f footprint) standIn(dir string, kept []string) sandbox.Needs {
	path := f.standInPath(dir)
	named := path
	if f.namesParent {
		named = filepath.Dir(path)
	}
	needs := sandbox.Needs{Write: []string{path}, Set: []string{f.variable + "=" + named}}
	var linked []string
	shared := f.state
	if !f.locksBesideLogin {
		shared = append([]string{f.login}, shared...)
	}
	for _, name := range shared {
		path := filepath.Join(f.home, name)
		linked = append(linked, path)
		if _, err := os.Readlink(path); err != nil { // an earlier job may have left a link to anywhere
			needs.Write = append(needs.Write, path)
		}
	}
	f.returnLogin(dir)
	_ = os.MkdirAll(path, 0o700)
	if f.locksBesideLogin {
		f.lendLogin(dir)
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return needs
	}
	defer root.Close()
	for _, target := range slices.Concat(kept, f.private, linked) {
		name := filepath.Base(target)
		if now, _ := root.Readlink(name); now != target && disk.Exists(target) {
			_ = root.RemoveAll(name)
			_ = root.Symlink(target, name)
		}
	}
	return needs
}

// ReturnLogins is for after a launch, in case the CLI has put a refreshed login in place of the link to it.
func ReturnLogins(c Choice, env []string, dir string) {
	for _, f := range footprints(c, env) {
		f.returnLogin(dir)
	}
}

func (f footprint) returnLogin(dir string) {
	file := disk.OpenIn(f.standInPath(dir), f.login)
	if file == nil {
		return
	}
	defer file.Close()
	own, err := file.Stat()
	data, unread := io.ReadAll(io.LimitReader(file, 1<<20))
	if err != nil || unread != nil {
		return
	}
	path := filepath.Join(f.home, f.login)
	if users, err := os.Lstat(path); err == nil && users.ModTime().Before(own.ModTime()) &&
		(!users.Mode().IsRegular() || renameio.WriteFile(path, data, 0o600) != nil) {
		return
	}
	if f.locksBesideLogin {
		f.lendLogin(dir)
		return
	}
	link := filepath.Join(f.standInPath(dir), f.login)
	_ = renameio.Symlink(path, link) // the next launch tries again
}

// lendLogin puts a hard link to the login in the stand-in. Across file systems it is a copy, which returnLogin takes back.
func (f footprint) lendLogin(dir string) {
	path, lent := disk.Real(filepath.Join(f.home, f.login)), filepath.Join(f.standInPath(dir), f.login)
	users, err := os.Stat(path)
	if err != nil {
		_ = os.Remove(lent) // the user has logged out
		return
	}
	if own, err := os.Lstat(lent); err == nil && !own.ModTime().Before(users.ModTime()) && own.Mode().IsRegular() {
		return
	}
	_ = os.RemoveAll(lent)
	if os.Link(path, lent) != nil && renameio.WriteFile(lent, readIn(f.home, f.login), 0o600) == nil {
		_ = os.Chtimes(lent, users.ModTime(), users.ModTime())
	}
}
