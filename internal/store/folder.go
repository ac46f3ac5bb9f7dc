// Package store is what pawl keeps on disk about a feature: its claim on a name, its resolved settings and plan,
// the journal of texts that history holds by reference, and the event log.
package store

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/plan"
	"github.com/pawl/pawl/internal/textutil"
)

// Ref names a feature on its host, in few enough bytes for every activity's input.
type Ref struct {
	// Key stands for the repository; see RepoKey.
	Key  string `json:"key"`
	Name string `json:"name"`
	// Instance is the first run id of the workflow that acts. It keeps the jobs of successive runs apart.
	Instance string `json:"instance,omitempty"`
}

// RepoKey turns a repository's common git directory into a readable, unique name. All worktrees share it, and
// no other host does, so that its workflow ids are unique in a cluster.
func RepoKey(h home.Home, common string) (string, error) {
	host, err := h.HostID()
	if key := keyBeforeMove(h, common); key != "" {
		return key, err
	}
	name := filepath.Base(common)
	if name == ".git" {
		name = filepath.Base(filepath.Dir(common))
	}
	return plan.Slug(name) + "-" + textutil.Digest(host, common)[:6], err
}

// WorkflowID is the id under which the pawl command starts the feature. Other clients pick their own.
func (r Ref) WorkflowID() string { return ASCII(r.Key + "/" + r.Name) }

// ASCII escapes what a workflow id cannot hold, since it travels in a header.
func ASCII(id string) string {
	var escaped strings.Builder
	for _, c := range []byte(id) {
		if c < ' ' || c > '~' {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// Branch is the feature's result.
func (r Ref) Branch() string { return branchPrefix + r.Name }

const branchPrefix = "pawl/"

// FeatureOf returns the name of the feature that would have this branch, if any would.
func FeatureOf(branch string) (name string, ours bool) {
	name, ours = strings.CutPrefix(branch, branchPrefix)
	return name, ours && !strings.Contains(name, "/")
}

// BranchRef is Branch in full.
func (r Ref) BranchRef() string { return "refs/heads/" + r.Branch() }

// BaseRef remembers, in the repository itself, the commit that the feature started from.
func (r Ref) BaseRef() string { return "refs/pawl-base/" + r.Name }

// TipRef is where pawl last put the branch, should that be deleted.
func (r Ref) TipRef() string { return "refs/pawl-tip/" + r.Name }

// FetchedRef holds a commit of the pull request, which has this name there.
func (r Ref) FetchedRef(name string) string { return "refs/pawl-fetched/" + r.Name + "/" + name }

// WorkRef holds a task's work while it is in no worktree and not on the branch.
func (r Ref) WorkRef(task string) string { return "refs/pawl/" + r.Name + "/" + task }

// SavedRef keeps a commit that undo or a fresh start has set aside.
func (r Ref) SavedRef(commit string) string { return "refs/pawl-saved/" + r.Name + "/" + commit[:12] }

// Folder is a feature's place under PAWL_HOME.
type Folder struct {
	Ref
	Dir string
}

// At returns a feature's folder, which need not exist yet.
func At(h home.Home, ref Ref) Folder {
	return Folder{Ref: ref, Dir: filepath.Join(h.Repos(), ref.Key, ref.Name)}
}

// Path returns a path inside the folder.
func (f Folder) Path(parts ...string) string {
	return filepath.Join(append([]string{f.Dir}, parts...)...)
}

// RepoLock is the file whose lock makes changes to the repository's list of worktrees and to its claims serial.
func (f Folder) RepoLock() string { return filepath.Join(filepath.Dir(f.Dir), ".lock") }

// Worktrees is the folder of all the feature's worktrees.
func (f Folder) Worktrees() string { return f.Path("worktrees") }

// Worktree returns the path of the worktree with this name.
func (f Folder) Worktree(name string) string { return filepath.Join(f.Worktrees(), name) }

// Build is where a worktree builds, if the user has their tools build outside the checkout.
func (f Folder) Build(worktree string) string { return f.Path("build", worktree) }

// LandTree names the worktree in which the branch is rebuilt and checked.
const LandTree = "land"

// TeamTree names a team's worktree.
func TeamTree(team int) string { return "team-" + strconv.Itoa(team) }

// TakeTree names the worktree in which a person finishes a task.
func TakeTree(task string) string { return "take-" + task }

// Aside is the folder for the work of a task, or of a worktree, that no ref can hold. With "" it is that of all.
func (f Folder) Aside(name string) string { return f.Path("aside", name) }

// AllJobs is the folder of the jobs of every instance.
func (f Folder) AllJobs() string { return f.Path("jobs") }

// Jobs returns a folder among this instance's jobs.
func (f Folder) Jobs(parts ...string) string {
	return filepath.Join(append([]string{f.AllJobs(), f.Instance}, parts...)...)
}

// StatusFile holds the last status of a feature that has ended, which outlasts Temporal's retention.
func (f Folder) StatusFile() string { return f.Path("status.json") }

// Beside returns the folder of another feature of the same repository.
func (f Folder) Beside(name string) Folder {
	return Folder{Ref: Ref{Key: f.Key, Name: name}, Dir: filepath.Join(filepath.Dir(f.Dir), name)}
}
