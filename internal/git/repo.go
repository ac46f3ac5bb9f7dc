package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoRepository says that a directory is in no git repository.
var ErrNoRepository = errors.New("not in a git repository")

// Location says where a repository is.
type Location struct {
	// Root is the top of the checkout.
	Root string
	// Common is the git directory that all worktrees of the repository share.
	Common string
}

// Locate finds the repository that holds r.Dir.
func (r Repo) Locate(ctx context.Context) (Location, error) {
	out, err := r.Run(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
	if Refused(err) && strings.Contains(err.Error(), "not a git repository") {
		return Location{}, fmt.Errorf("%s is %w; run `git init` there first", r.Dir, ErrNoRepository)
	}
	if err != nil {
		return Location{}, err
	}
	root, common, _ := strings.Cut(out, "\n")
	common, err = filepath.EvalSymlinks(common)
	return Location{Root: root, Common: common}, err
}

// Resolve returns the commit that rev names, or "" if it names none.
func (r Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if r.Lookup != nil && !strings.ContainsAny(rev, "\n:@") { // those could end the process, or swallow the suffix
		return r.Point(ctx, rev+"^{commit}")
	}
	out, err := r.Run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	if no(err) {
		return "", nil
	}
	return out, err
}

// Branch returns the branch that is checked out, born or not, or "" when HEAD is detached.
func (r Repo) Branch(ctx context.Context) (string, error) {
	out, err := r.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if no(err) {
		return "", nil
	}
	return strings.TrimPrefix(out, "refs/heads/"), err
}

// Contains reports whether ancestor is tip or comes before it.
func (r Repo) Contains(ctx context.Context, tip, ancestor string) (bool, error) {
	err := r.Do(ctx, "merge-base", "--is-ancestor", ancestor, tip)
	if no(err) {
		return false, nil
	}
	return err == nil, err
}

// Refs returns what each ref under prefix points at, by the rest of its name.
func (r Repo) Refs(ctx context.Context, prefix string) (map[string]string, error) {
	out, err := r.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", prefix)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[strings.TrimPrefix(name, prefix)] = commit
	}
	return refs, err
}

// CheckedOut returns the worktree that has the branch checked out, or "".
func (r Repo) CheckedOut(ctx context.Context, commonDir, branch string) (string, error) {
	// Every landing asks, so git is spared where the files say no. A reftable repository's files all say .invalid.
	if commonDir != "" && !someFileIs(commonDir, "HEAD", "ref: refs/heads/"+branch, "ref: refs/heads/.invalid", "") {
		return "", nil
	}
	out, err := r.Run(ctx, "worktree", "list", "--porcelain")
	for record := range strings.SplitSeq(out, "\n\n") {
		record += "\n"
		if strings.Contains(record, "\nbranch refs/heads/"+branch+"\n") && !strings.Contains(record, "\nprunable") {
			first, _, _ := strings.Cut(record, "\n")
			return strings.TrimPrefix(first, "worktree "), err
		}
	}
	return "", err
}

// Rebasing reports whether some worktree is in the middle of a rebase of the branch, which it will then set.
func Rebasing(commonDir, branch string) bool {
	return someFileIs(commonDir, "rebase-*/head-name", "refs/heads/"+branch)
}

// someFileIs reports whether some worktree's git folder has such a file with one of these texts.
func someFileIs(commonDir, pattern string, texts ...string) bool {
	common := os.DirFS(commonDir)
	own, _ := fs.Glob(common, pattern)
	others, _ := fs.Glob(common, "worktrees/*/"+pattern)
	return slices.ContainsFunc(slices.Concat(own, others), func(name string) bool {
		text, _ := fs.ReadFile(common, name)
		return slices.Contains(texts, strings.TrimSpace(string(text)))
	})
}

// Ignored reports whether git ignores a path.
func (r Repo) Ignored(ctx context.Context, path string) (bool, error) {
	// check-ignore refuses the literal pathspec mode that every other command runs in.
	err := r.Do(ctx, "--no-literal-pathspecs", "check-ignore", "--quiet", "--", "./"+path)
	if no(err) {
		return false, nil
	}
	return err == nil, err
}

// Identity returns the variables that fix who makes commits: the user, as git has them now, or else pawl.
func (r Repo) Identity(ctx context.Context) (variables []string, known bool) {
	known = true
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		ident, err := r.Run(ctx, "var", who+"_IDENT")
		name, rest, _ := strings.Cut(ident, " <")
		address, _, _ := strings.Cut(rest, ">")
		if err != nil {
			name, address, known = "pawl", "pawl@localhost", false
		}
		variables = append(variables, who+"_NAME="+name, who+"_EMAIL="+address)
	}
	return variables, known
}

// no reports whether a command answered its question with no.
func no(err error) bool {
	var failed *Error
	return errors.As(err, &failed) && failed.Code == 1
}

// Points returns what each of these refs points at, or "" for one that does not exist.
func (r Repo) Points(ctx context.Context, refs ...string) ([]string, error) {
	var lines []string
	var err error
	if r.Lookup != nil && !strings.Contains(strings.Join(refs, ""), "\n") {
		lines, _ = r.Lookup.ask(r, refs) // a git of its own will say what is wrong
	}
	if lines == nil {
		var out string
		out, err = r.Feed(ctx, strings.Join(refs, "\n")+"\n", lookupArgs...)
		lines = strings.SplitN(out, "\n", len(refs))
	}
	found := make([]string, len(refs))
	for i, line := range lines {
		if !strings.Contains(line, " ") {
			found[i] = line
		}
	}
	return found, err
}

// Point is Points for one ref.
func (r Repo) Point(ctx context.Context, ref string) (string, error) {
	found, err := r.Points(ctx, ref)
	return found[0], err
}
