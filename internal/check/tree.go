package check

import (
	"cmp"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/glob"
	"github.com/pawl/pawl/internal/textutil"
)

// manifestLimit bounds a file that detection reads.
const manifestLimit = 16 << 20

// aside matches folders whose manifests are samples or other people's code, and no subproject.
var aside = regexp.MustCompile(`(?i)(^|/)(testdata|test[-_]data|vendor|examples?|samples?|fixtures?|templates?|` +
	`node_modules|third[-_]?party|deps|venv|tests?|[._][^/]+)(/|$)`)

// tree is a repository's tracked files. Folders are relative to its root, which is ".".
type tree struct {
	root  string
	files []string // sorted
	// tooLarge are the files of which only the start was read.
	tooLarge []string
}

func newTree(root string, files []string) *tree {
	return &tree{root: root, files: slices.Sorted(slices.Values(files))}
}

func (t *tree) has(dir, name string) bool {
	_, found := slices.BinarySearch(t.files, path.Join(dir, name))
	return found
}

// first returns the first of the names that dir has, or "".
func (t *tree) first(dir string, names ...string) string {
	for _, name := range names {
		if t.has(dir, name) {
			return name
		}
	}
	return ""
}

// present returns the paths of those names that dir has.
func (t *tree) present(dir string, names ...string) []string {
	var files []string
	for _, name := range names {
		if t.has(dir, name) {
			files = append(files, path.Join(dir, name))
		}
	}
	return files
}

// under returns the files below dir. The caller must not change them.
func (t *tree) under(dir string) []string {
	if dir == "." {
		return t.files
	}
	from, _ := slices.BinarySearch(t.files, dir+"/")
	to, _ := slices.BinarySearch(t.files, dir+"0") // the byte after the slash
	return t.files[from:to]
}

// dirsWith returns the folders that have one of the names and are not aside, outer ones first.
func (t *tree) dirsWith(names ...string) []string {
	return slices.DeleteFunc(t.allDirsWith(names...), aside.MatchString)
}

func (t *tree) allDirsWith(names ...string) []string {
	var dirs []string
	for _, file := range t.files {
		if slices.Contains(names, path.Base(file)) {
			dirs = append(dirs, path.Dir(file))
		}
	}
	slices.SortFunc(dirs, outerFirst)
	return slices.Compact(dirs)
}

func outerFirst(a, b string) int {
	key := func(dir string) string { return strings.TrimPrefix(dir+"/", "./") }
	return cmp.Compare(key(a), key(b))
}

// read returns the start of a tracked file, or "" if there is none to read.
func (t *tree) read(dir, name string) string {
	if !t.has(dir, name) {
		return ""
	}
	f := disk.OpenIn(t.root, filepath.Join(dir, name))
	if f == nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > manifestLimit && name != "yarn.lock" { // of which the start says all
		t.tooLarge = append(t.tooLarge, path.Join(dir, name))
	}
	// What was read before an error still tells something.
	data, _ := io.ReadAll(io.LimitReader(f, manifestLimit))
	return textutil.Decode(data)
}

// ignores reports whether a .gitignore in dir or above names the folder.
func (t *tree) ignores(dir, folder string) bool {
	for at := dir; ; at = path.Dir(at) {
		below := relative(at, path.Join(dir, folder))
		for line := range strings.Lines(t.read(at, ".gitignore")) {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			line = strings.TrimSuffix(line, "/")
			if !strings.Contains(line, "/") {
				line = "**/" + line
			}
			if glob.Match(line, below+"/x") {
				return true
			}
		}
		if at == "." {
			return false
		}
	}
}

// hide returns the commands that keep git from seeing the folders that a tool makes, where the repository does not.
func (t *tree) hide(dir string, folders ...string) []string {
	var commands []string
	for _, folder := range folders {
		if !t.ignores(dir, folder) && len(t.under(path.Join(dir, folder))) == 0 {
			commands = append(commands, "mkdir -p "+textutil.Quote(folder)+" && echo '*' > "+textutil.Quote(folder+"/.gitignore"))
		}
	}
	return commands
}

// relative is file as seen from dir, which holds it.
func relative(dir, file string) string {
	if file == dir {
		return "."
	}
	return strings.TrimPrefix(file, dir+"/")
}

// listed reports whether a workspace's globs, relative to its folder, take in dir. A later !glob takes it out.
func listed(workspace string, globs []string, dir string) bool {
	in := false
	for _, entry := range globs {
		pattern, out := strings.CutPrefix(entry, "!")
		if within(workspace, dir) && dir != workspace && glob.Exact(pattern, relative(workspace, dir)) {
			in = !out
		}
	}
	return in
}
