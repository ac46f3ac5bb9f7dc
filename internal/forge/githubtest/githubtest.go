// Package githubtest is a stand-in for GitHub, which the real gh reaches over a Unix socket and git as bare
// repositories. Its methods are what people and CI do there, each to the latest pull request.
package githubtest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/git"
)

// The people there. User is the one who is logged in. Reader is a member who may only read.
const User, Writer, Reader, Stranger, Bot = "user", "writer", "reader", "stranger", "robot"

// Upstream is the repository that the others are forks of. User may write to it unless they have a fork.
const Upstream = "team/shop"

const token = "not-a-real-token"

var identity = []string{"GIT_AUTHOR_NAME=Writer", "GIT_AUTHOR_EMAIL=writer@example.com",
	"GIT_COMMITTER_NAME=Writer", "GIT_COMMITTER_EMAIL=writer@example.com"}

// Server is the stand-in.
type Server struct {
	t        testing.TB
	checkout git.Repo
	dir      string

	mu       sync.Mutex
	repos    []string
	pulls    []*Pull
	runs     []Run
	serial   int
	pageSize int
	calls    int
	trouble  http.HandlerFunc
	// loseAnswer has the next reply stored, and its answer lost.
	loseAnswer bool
}

// Pull is a pull request.
type Pull struct {
	URL, Repo, Base, HeadRepo, Branch, Title, Body, State string

	number                 int
	head, tried, mergeable string
	threads                []*thread
	reviews, comments      []*comment
}

// Run is a job of GitHub Actions, or with Status a commit status. Result is GitHub's word, or "" while it runs.
// A job that is Waiting needs an approval to begin.
type Run struct {
	Commit, Name, Result, Log string
	Status, Waiting           bool

	id int
}

type thread struct {
	id, path string
	line     int
	resolved bool
	comments []*comment
}

type comment struct {
	id, author, body, state string
	// posted says that it came through the API.
	posted bool
}

// New gives a checkout the remote origin, with its main, and puts a gh that is logged in on the PATH and in the HOME
// of env, which must be the test's own. It skips the test where there is no gh.
func New(t testing.TB, checkout string, env []string) *Server {
	t.Helper()
	gh, err := exec.LookPath("gh")
	if err != nil {
		t.Skip("gh is not on PATH")
	}
	dir, err := os.MkdirTemp("", "gh") // the test's own folder is too long for a socket
	require.NoError(t, err)
	s := &Server{t: t, checkout: git.Repo{Dir: checkout, Env: env}, dir: dir, pageSize: 100}
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	server := &http.Server{Handler: s.handler()}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), os.RemoveAll(dir) })

	s.configure("config.yml", "version: \"1\"\ntelemetry: disabled\nhttp_unix_socket: "+socket+"\n")
	s.LogIn(token)
	require.NoError(t, os.Symlink(gh, filepath.Join(filepath.SplitList(environ.Get(env, "PATH"))[0], "gh")))
	for _, address := range []string{"https://github.com/", "git@github.com:"} {
		s.git(checkout, "config", "--add", "url."+dir+"/.insteadOf", address)
	}
	s.add(Upstream)
	s.git(checkout, "remote", "add", "origin", "https://github.com/"+Upstream+".git")
	s.git(checkout, "fetch", "--quiet", "origin")
	return s
}

func (s *Server) configure(name, text string) {
	dir := filepath.Join(environ.Get(s.checkout.Env, "HOME"), ".config", "gh")
	require.NoError(s.t, os.MkdirAll(dir, 0o700))
	require.NoError(s.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

// LogIn gives gh a token, which GitHub will not take unless it is the first.
func (s *Server) LogIn(token string) {
	s.configure("hosts.yml", fmt.Sprintf("github.com:\n  user: %s\n  oauth_token: %s\n  users:\n    %[1]s:\n      oauth_token: %[2]s\n", User, token))
}

// LogOut takes gh's login away, until the function that it returns is called.
func (s *Server) LogOut() (logIn func()) {
	s.configure("hosts.yml", "")
	return func() { s.LogIn(token) }
}

func (s *Server) git(dir string, args ...string) string {
	s.t.Helper()
	out, err := s.checkout.In(dir).With(identity...).Run(s.t.Context(), args...)
	require.NoError(s.t, err)
	return out
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Path is where a bare repository is.
func (s *Server) Path(repo string) string { return filepath.Join(s.dir, repo+".git") }

func (s *Server) add(repo string) {
	defer s.lock()()
	s.repos = append(s.repos, repo)
	s.git(s.dir, "init", "--quiet", "--bare", "--initial-branch=main", s.Path(repo))
	s.git(s.checkout.Dir, "push", "--quiet", s.Path(repo), "main")
}

// Fork makes a fork and returns its name. User's becomes origin, and the old origin becomes upstream.
func (s *Server) Fork(owner string) string {
	repo := owner + "/shop"
	s.add(repo)
	if owner == User {
		s.git(s.checkout.Dir, "remote", "rename", "origin", "upstream")
		s.git(s.checkout.Dir, "remote", "add", "origin", "git@github.com:"+repo+".git")
	}
	return repo
}

// Tip returns a branch's commit, or "".
func (s *Server) Tip(repo, branch string) string {
	tip, _ := s.checkout.In(s.Path(repo)).Run(s.t.Context(), "rev-parse", "--verify", "--quiet", "refs/heads/"+branch)
	return tip
}

func (s *Server) clone(repo, branch string) string {
	dir, err := os.MkdirTemp(s.dir, "clone")
	require.NoError(s.t, err)
	s.git(dir, "clone", "--quiet", "--branch", branch, s.Path(repo), ".")
	return dir
}

// Push has Writer commit a file on a branch, and returns the commit. On the base, it can make a pull request conflict.
func (s *Server) Push(repo, branch, path, text string) string {
	dir := s.clone(repo, branch)
	require.NoError(s.t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o644))
	s.git(dir, "add", "--", path)
	s.git(dir, "commit", "--quiet", "--message", "Change "+path)
	s.git(dir, "push", "--quiet", "origin", branch)
	return s.git(dir, "rev-parse", "HEAD")
}

// Open opens a pull request into Upstream's main by hand, and returns its address.
func (s *Server) Open(headRepo, branch string) string {
	defer s.lock()()
	return s.open(&Pull{Repo: Upstream, Base: "main", HeadRepo: headRepo, Branch: branch}).URL
}

func (s *Server) open(p *Pull) *Pull {
	s.pulls = append(s.pulls, p)
	p.number, p.State = len(s.pulls), "OPEN"
	p.URL = fmt.Sprintf("https://github.com/%s/pull/%d", p.Repo, p.number)
	return p
}

// Pulls returns all pull requests, oldest first.
func (s *Server) Pulls() (pulls []Pull) {
	defer s.lock()()
	for _, p := range s.pulls {
		pulls = append(pulls, *p)
	}
	return pulls
}

func (s *Server) latest() *Pull { return s.pulls[len(s.pulls)-1] }

func (s *Server) headOf(p *Pull) string {
	if p.State == "OPEN" {
		p.head = s.Tip(p.HeadRepo, p.Branch)
	}
	return p.head
}

// Head returns the pull request's latest commit.
func (s *Server) Head() string {
	defer s.lock()()
	return s.headOf(s.latest())
}

// Report adds a run of CI. It takes the place of earlier ones of that name on that commit.
func (s *Server) Report(run Run) {
	defer s.lock()()
	run.id = 30_000_000_000 + len(s.runs)
	s.runs = append(s.runs, run)
}

// Red fails the job "test" on a commit, with this output.
func (s *Server) Red(commit, output string) {
	s.Report(Run{Commit: commit, Name: "test", Result: "FAILURE", Log: output})
}

// Green passes the job "test" on a commit.
func (s *Server) Green(commit string) { s.Report(Run{Commit: commit, Name: "test", Result: "SUCCESS"}) }

func (s *Server) newComment(author, body, state string) *comment {
	s.serial++
	return &comment{id: fmt.Sprint("C_", s.serial), author: author, body: body, state: state}
}

// CommentOn begins a thread on a line, and returns its id.
func (s *Server) CommentOn(author, path string, line int, text string) string {
	defer s.lock()()
	s.serial++
	t := &thread{id: fmt.Sprint("T_", s.serial), path: path, line: line}
	s.latest().threads = append(s.latest().threads, t)
	s.addTo(t, s.newComment(author, text, "SUBMITTED"))
	return t.id
}

// addTo also adds the review without text that GitHub makes for a single comment.
func (s *Server) addTo(t *thread, c *comment) {
	t.comments = append(t.comments, c)
	s.latest().reviews = append(s.latest().reviews, s.newComment(c.author, "", "COMMENTED"))
}

func (s *Server) thread(id string) *thread {
	threads := s.latest().threads
	return threads[slices.IndexFunc(threads, func(t *thread) bool { return t.id == id })]
}

// Answer adds to a thread.
func (s *Server) Answer(id, author, text string) {
	defer s.lock()()
	s.addTo(s.thread(id), s.newComment(author, text, "SUBMITTED"))
}

// Draft adds to a thread as part of a review that User has not sent.
func (s *Server) Draft(id, text string) {
	defer s.lock()()
	s.addTo(s.thread(id), s.newComment(User, text, "PENDING"))
}

// Resolve marks a thread as resolved.
func (s *Server) Resolve(id string) {
	defer s.lock()()
	s.thread(id).resolved = true
}

// Review adds a review in a state such as CHANGES_REQUESTED.
func (s *Server) Review(author, state, text string) {
	defer s.lock()()
	s.latest().reviews = append(s.latest().reviews, s.newComment(author, text, state))
}

// Comment adds a comment on the whole.
func (s *Server) Comment(author, text string) {
	defer s.lock()()
	s.latest().comments = append(s.latest().comments, s.newComment(author, text, ""))
}

// Replies returns what was posted through the API: in threads, and then on the whole.
func (s *Server) Replies() (texts []string) {
	defer s.lock()()
	var all []*comment
	for _, t := range s.latest().threads {
		all = append(all, t.comments...)
	}
	for _, c := range append(all, s.latest().comments...) {
		if c.posted {
			texts = append(texts, c.body)
		}
	}
	return texts
}

// Merge squashes the pull request into its base, and deletes its branch.
func (s *Server) Merge() {
	defer s.lock()()
	p := s.latest()
	s.squash(p)
	s.git(s.Path(p.HeadRepo), "update-ref", "-d", "refs/heads/"+p.Branch)
}

// MergeNumber squashes a pull request into its base, and leaves its branch.
func (s *Server) MergeNumber(number int) {
	defer s.lock()()
	s.squash(s.pulls[number-1])
}

// Retarget gives the pull request another base by hand.
func (s *Server) Retarget(base string) {
	defer s.lock()()
	s.latest().Base = base
}

func (s *Server) squash(p *Pull) {
	dir, head := s.clone(p.Repo, p.Base), s.headOf(p)
	s.git(dir, "fetch", "--quiet", s.Path(p.HeadRepo), p.Branch)
	s.git(dir, "merge", "--quiet", "--squash", head)
	s.git(dir, "commit", "--quiet", "--message", fmt.Sprintf("%s (#%d)", p.Title, p.number))
	s.git(dir, "push", "--quiet", "origin", p.Base)
	p.State = "MERGED"
}

// Close closes the pull request without merging it.
func (s *Server) Close() {
	defer s.lock()()
	s.headOf(s.latest())
	s.latest().State = "CLOSED"
}

// PageSize makes the pages of all lists shorter.
func (s *Server) PageSize(size int) {
	defer s.lock()()
	s.pageSize = size
}

// Calls returns how many requests have come.
func (s *Server) Calls() int {
	defer s.lock()()
	return s.calls
}

// LoseAnswer has the next reply stored, and the connection broken before gh hears of that.
func (s *Server) LoseAnswer() {
	defer s.lock()()
	s.loseAnswer = true
}

func (s *Server) answerAll(trouble http.HandlerFunc) {
	defer s.lock()()
	s.trouble = trouble
}

// Disconnect breaks every connection to the API, until Recover.
func (s *Server) Disconnect() {
	s.answerAll(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

// Limit has the primary rate limit used up, until Recover. GraphQL says so with status 200.
func (s *Server) Limit(reset time.Time) {
	s.answerAll(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(reset.Unix()))
		const message = "API rate limit exceeded for user ID 1."
		if strings.HasSuffix(r.URL.Path, "graphql") {
			send(w, http.StatusOK, object{"errors": []object{{"type": "RATE_LIMITED", "message": message}}})
		} else {
			refuse(w, http.StatusForbidden, message)
		}
	})
}

// SecondaryLimit has every request told to come back after a while, until Recover.
func (s *Server) SecondaryLimit(wait time.Duration) {
	s.answerAll(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", fmt.Sprint(int(wait.Seconds())))
		refuse(w, http.StatusForbidden, "You have exceeded a secondary rate limit.")
	})
}

// Recover ends Disconnect and the limits.
func (s *Server) Recover() { s.answerAll(nil) }
