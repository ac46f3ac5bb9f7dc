package request

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/git"
	"github.com/pawl/pawl/internal/textutil"
)

// This file finds what the work needs of the checkout beyond its tracked files.

// agentFiles are the settings, skills and instructions of any agent.
var agentFiles = strings.Fields(`.claude .mcp.json CLAUDE.md CLAUDE.local.md .codex .agents AGENTS.md AGENTS.override.md .gemini
	GEMINI.md .opencode opencode.json opencode.jsonc .pi .cursor/rules .cursorrules .aider.conf.yml`)

// notSettings matches what an agent keeps among them for one session or one checkout.
var notSettings = regexp.MustCompile(`^\.\w+/(worktrees|plans|logs?|tmp|sessions|checkpoints)/|(^|/)(node_modules|\.git)/|/$|\.(lock|log)$`)

const (
	includeFile = ".worktreeinclude"
	mostBrought = 10_000
	// mostCopied and largestCopy bound the copy of what one link leads to.
	mostCopied, largestCopy = 2000, 100 << 20
)

// ignoredFiles lists those that worktrees get: agents' own, and those that .worktreeinclude names.
func (r *resolver) ignoredFiles(ctx context.Context) (err error) {
	spec, list := r.Spec, []string{"ls-files", "-z", "--others", "--ignored"}
	var files []string
	if there := slices.DeleteFunc(slices.Clone(agentFiles), func(name string) bool { return !disk.Exists(filepath.Join(spec.Repo, name)) }); len(there) > 0 {
		files, err = r.repo.Paths(ctx, slices.Concat(list, []string{"--exclude-standard", "--"}, there)...)
		if err != nil {
			return err
		}
		files = slices.DeleteFunc(files, notSettings.MatchString)
	}
	if text, err := disk.ReadText(filepath.Join(spec.Repo, includeFile), 1); err == nil {
		for line := range strings.Lines(text) {
			if line = strings.TrimRight(line, " \t\r\n"); line != "" && line[0] != '#' {
				list = append(list, "--exclude="+line)
			}
		}
		named, err := r.ignoredAmong(ctx, list)
		if err != nil {
			return err
		}
		files = append(files, named...)
	}
	own := spec.PlanFiles(spec.Plan)
	spec.Brought = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), own.Has)
	if len(spec.Brought) > mostBrought {
		return fmt.Errorf("%s and the agents' ignored settings name %d files, and the limit is %d; have `setup` make such folders as %s",
			includeFile, len(spec.Brought), mostBrought, path.Dir(spec.Brought[len(spec.Brought)/2]))
	}
	return nil
}

// ignoredAmong returns those of the files that a command lists which git ignores too.
func (r *resolver) ignoredAmong(ctx context.Context, list []string) ([]string, error) {
	if !strings.HasPrefix(list[len(list)-1], "--exclude=") {
		return nil, nil
	}
	named, err := r.repo.Run(ctx, list...)
	if err != nil || named == "" {
		return nil, err
	}
	ignored, err := r.repo.Feed(ctx, named, "--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
	if git.Refused(err) { // none is
		err = nil
	}
	return slices.DeleteFunc(strings.Split(ignored, "\x00"), func(file string) bool {
		return file == "" || strings.HasSuffix(file, "/")
	}), err
}

var (
	manifestFile = regexp.MustCompile(`(^|/)(go\.(mod|work)|package\.json|Cargo\.toml|pyproject\.toml|requirements[\w.-]*\.txt|` +
		`composer\.json|pubspec\.yaml|mix\.exs|Gemfile|pnpm-workspace\.yaml)$`)
	// dependency matches a relative path where those files give a dependency's.
	dependency = regexp.MustCompile(`(?m)^[^#/\n]*?(?:[\w./@-]+ *(?:v[\w.-]+ *)?=> *|\b(?:file|link|portal):|(?:\bpath|"url")"? *[=:] *["']?|` +
		`^\s*(?:-e |use |- ["']?)?)(\.\./[\w./@-]*)`)
	sample = regexp.MustCompile(`(?i)(^|/)(testdata|fixtures?|examples?|vendor|node_modules|third[-_]?party)/`)
)

// outsidePaths finds the links and dependencies that lead out of the tracked files, and so nowhere from a worktree.
func (r *resolver) outsidePaths(tracked map[string]string) error {
	spec, files := r.Spec, slices.Sorted(maps.Keys(tracked))
	isTracked := func(name string) bool {
		at, _ := slices.BinarySearch(files, name+"/")
		return name == "." || tracked[name] != "" || at < len(files) && strings.HasPrefix(files[at], name+"/") ||
			slices.ContainsFunc(ancestors(name), func(dir string) bool { return tracked[dir] != "" })
	}
	var beyond []string
	for _, file := range files {
		var targets []string
		isLink := strings.HasPrefix(tracked[file], "120000 ")
		if isLink {
			target, _ := os.Readlink(filepath.Join(spec.Repo, file))
			targets = []string{target}
		} else if manifestFile.MatchString(file) && !sample.MatchString(file) {
			text, _ := disk.ReadText(filepath.Join(spec.Repo, file), 1)
			for _, found := range dependency.FindAllStringSubmatch(text, -1) {
				targets = append(targets, found[1])
			}
		}
		for _, target := range targets {
			reached := path.Join(path.Dir(file), target)
			first, _, _ := strings.Cut(strings.TrimPrefix(reached, "../"), "/")
			switch {
			case target == "" || path.IsAbs(target) || !disk.Exists(filepath.Join(spec.Repo, reached)):
			case filepath.IsLocal(reached):
				if !isTracked(reached) && !slices.Contains(ancestors(reached+"/"), ".git") && !strings.Contains(reached, "node_modules") {
					spec.Linked = append(spec.Linked, reached)
				}
			case first != ".." && first != filepath.Base(spec.Repo) && !isWorktreeName.MatchString(first):
				spec.Beside = append(spec.Beside, first)
			case isLink:
				r.notice("The link %s leads to %s, which is not there from a worktree.", file, target)
			default:
				beyond = append(beyond, file+" needs "+target)
			}
		}
	}
	spec.Linked, spec.Beside = slices.Compact(slices.Sorted(slices.Values(spec.Linked))), slices.Compact(slices.Sorted(slices.Values(spec.Beside)))
	r.copyOrLink()
	if list := textutil.Line(strings.Join(beyond, "; "), 600); len(beyond) > 0 && (spec.Settings.SetupGiven || spec.Settings.NoCheck) {
		r.notice("From a worktree these lead nowhere, unless set-up sees to it: %s.", list)
	} else if len(beyond) > 0 {
		return fmt.Errorf("%s, which is not there from a worktree. Give it by an absolute path, or set `setup` in pawl.yaml to a "+
			"command that provides it (`none` if the work does not need it)", list)
	}
	return nil
}

// copyOrLink has what links lead to copied, since a job may write there, unless it is too large.
func (r *resolver) copyOrLink() {
	spec, targets := r.Spec, r.Spec.Linked
	spec.Linked = nil
	for _, target := range targets {
		if slices.ContainsFunc(ancestors(target), func(dir string) bool { return slices.Contains(targets, dir) }) {
			continue
		}
		var files []string
		var size int64
		err := fs.WalkDir(os.DirFS(spec.Repo), target, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			if info, err := entry.Info(); err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0) {
				files, size = append(files, path), size+info.Size()
			}
			if len(files) > mostCopied || size > largestCopy {
				return fs.ErrInvalid
			}
			return nil
		})
		if err == nil {
			spec.Brought = slices.Compact(slices.Sorted(slices.Values(append(spec.Brought, files...))))
			continue
		}
		spec.Linked = append(spec.Linked, target)
		if !spec.Settings.Sandbox.On() {
			r.notice("A tracked link leads to %s, which is too large to copy. With no sandbox, jobs can change it in your checkout.", target)
		}
	}
}

// isWorktreeName matches the names of pawl's own worktrees, beside which a link would lie.
var isWorktreeName = regexp.MustCompile(`^(land|base|merge|push|lead|research|operator|(team|take|check|review|judge)-.*)$`)

func ancestors(name string) (dirs []string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}
