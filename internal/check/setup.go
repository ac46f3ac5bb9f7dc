package check

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
)

var lockNames = []string{
	"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "deno.lock",
	"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "mix.lock", "Cargo.lock", "go.sum", "Gemfile.lock",
	"composer.lock",
}

// lockedBy maps a manifest to the lock files that speak for it.
var lockedBy = map[string][]string{"package.json": lockNames[:7], "pyproject.toml": lockNames[7:10]}

// DetectSetup chooses the commands that make a fresh worktree usable. None of them changes a tracked file.
func DetectSetup(root string, files []string) []Step {
	var steps []Step
	for _, p := range projects(root, files) {
		if len(p.setup) == 0 {
			continue
		}
		step := Step{Run: strings.Join(p.setup, " && "), Locks: p.locks}
		if p.dir != "." {
			step.Dir = p.dir
		}
		steps = append(steps, step)
	}
	return steps
}

// LockFiles picks the files whose change repeats a `setup` that the user gave: lock files, and manifests with none.
func LockFiles(files []string) []string {
	t := newTree("", files)
	var locks []string
	for _, file := range t.files {
		dir, name := path.Dir(file), path.Base(file)
		unlocked := lockedBy[name] != nil && t.first(dir, lockedBy[name]...) == "" && t.first(".", lockedBy[name]...) == ""
		listsPackages := path.Ext(name) == ".txt" && requirementsFile.MatchString(file)
		if (slices.Contains(lockNames, name) || listsPackages || unlocked) && !aside.MatchString(dir) {
			locks = append(locks, file)
		}
	}
	return locks
}

// Stamp is a digest that changes when a step's command does, or the content of one of its lock files.
func Stamp(root string, steps []Step) string {
	sum := sha256.New()
	for _, step := range steps {
		fmt.Fprintf(sum, "%q %q\n", step.Dir, step.Run)
		for _, lock := range step.Locks {
			fmt.Fprintf(sum, "%q %s\n", lock, digest(root, lock))
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func digest(root, file string) string {
	f := disk.OpenIn(root, file)
	if f == nil {
		return "missing"
	}
	defer f.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return "unreadable"
	}
	return hex.EncodeToString(sum.Sum(nil))
}
