package check

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/environ"
)

const (
	// pathEnds are the bytes before which a path may end, inside a longer word.
	pathEnds = " \t\n\"'`:;,&|()<>[]{}"
	// longestPath and longestFileName are the system's limits.
	longestPath, longestFileName = 4096, 255
)

// redirect turns the paths in a check that lead into the user's checkout into those of the worktree.
type redirect struct {
	checkout, worktree string
	// own are pawl's folders, which may lie inside the checkout.
	own []string
	// holdsHome says that the checkout is one of dotfiles, so that the user's tools lie in it too.
	holdsHome bool
	// cwd and variables are as far as they can be told without running the command.
	cwd       string
	variables map[string]string
}

// inWorktree returns the check with the worktree in place of the checkout, in its folder and in its command.
func (r Request) inWorktree(c Check) (Check, error) {
	s, err := parseCommand(c.Run)
	if err != nil {
		return c, err
	}
	if r.Checkout != "" {
		m := r.redirect()
		c.Dir = m.folder(c.Dir)
		m.cwd = filepath.Join(r.Worktree, c.Dir)
		m.command(s)
	}
	c.Run = s.edited()
	return c, nil
}

func (r Request) redirect() redirect {
	m := redirect{checkout: disk.Real(r.Checkout), worktree: r.Worktree, cwd: r.Worktree, variables: map[string]string{}}
	feature := r.Worktree
	for !within(feature, r.Dir) && feature != filepath.Dir(feature) {
		feature = filepath.Dir(feature)
	}
	for _, dir := range []string{r.Worktree, feature, environ.Get(r.Env, "PAWL_HOME")} {
		if _, holdsCheckout := below(dir, m.checkout); filepath.IsAbs(dir) && !holdsCheckout {
			m.own = append(m.own, disk.Real(dir))
		}
	}
	for _, pair := range r.Env {
		if name, text, _ := strings.Cut(pair, "="); name != "PWD" && name != "OLDPWD" && len(text) < longestPath {
			m.variables[name] = text
		}
	}
	_, m.holdsHome = below(m.checkout, m.variables["HOME"])
	return m
}

// folder returns a check's folder, relative to the worktree if it is in the checkout.
func (m redirect) folder(dir string) string {
	full := os.Expand(dir, func(name string) string { return m.variables[name] })
	if full == "~" || strings.HasPrefix(full, "~/") {
		full = m.variables["HOME"] + full[1:]
	}
	if length, target := m.find(full); length > 0 {
		dir, _ = below(m.worktree, target+full[length:])
	}
	return dir
}

func (m redirect) command(s *source) {
	m.variables = maps.Clone(m.variables)
	handled := map[*syntax.Word]bool{}
	for n := range syntax.Preorder(s.file) {
		switch n := n.(type) {
		case *syntax.Stmt:
			handled[searchPattern(n)] = true
			if word := inlineScript(n); word != nil {
				handled[word] = m.inlineScript(s, word)
			}
			if args := arguments(n); len(args) > 1 && (args[0] == "cd" || args[0] == "pushd") {
				word := n.Cmd.(*syntax.CallExpr).Args[len(args)-1]
				handled[word] = true
				m.cwd = m.absolute(m.word(s, word, 0))
			}
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				handled[n.Value] = true
				before := len(s.edits)
				// One that leads into the checkout is put right here, and needs nothing where it is used.
				m.variables[n.Name.Value] = m.word(s, n.Value, 0)
				if len(s.edits) > before {
					delete(m.variables, n.Name.Value)
				}
			}
		case *syntax.WordIter:
			delete(m.variables, n.Name.Value)
		case *syntax.Redirect:
			handled[n.Hdoc] = true
			if n.Hdoc != nil {
				m.word(s, n.Hdoc, s.quotingIn(n))
			}
		case *syntax.Word:
			if !handled[n] {
				m.word(s, n, 0)
			}
		}
	}
}

// inlineScript reports whether the word could be read as a command.
func (m redirect) inlineScript(s *source, word *syntax.Word) bool {
	script := s.valueOf(word, 0, m.variables)
	inner, err := parse(string(script.text))
	if err != nil {
		return false
	}
	m.command(inner)
	for _, e := range inner.edits {
		s.edits = append(s.edits, script.inSource(e))
	}
	return true
}

// grepSwitches matches options of grep that take no value.
var grepSwitches = regexp.MustCompile(`^-[EFPRIHLchilnoqrsvwx]+$`)

// searchPattern returns the word that grep looks for, which is no path even if it reads like one, or nil.
func searchPattern(stmt *syntax.Stmt) *syntax.Word {
	args := arguments(stmt)
	if len(args) == 0 || !strings.HasSuffix(args[0], "grep") {
		return nil
	}
	operand := slices.IndexFunc(args[1:], func(arg string) bool { return !grepSwitches.MatchString(arg) })
	if operand < 0 || strings.HasPrefix(args[operand+1], "-") {
		return nil
	}
	return stmt.Cmd.(*syntax.CallExpr).Args[operand+1]
}

// word redirects each path in a word, and returns about what the word then means.
func (m redirect) word(s *source, word *syntax.Word, quote byte) string {
	v := s.valueOf(word, quote, m.variables)
	meaning := source{text: string(v.text)}
	for i := 0; i < len(v.text); i++ {
		relative := i == 0 || v.text[i-1] == '='
		if !relative && (v.text[i] != '/' || !startsPath(v.text[:i])) {
			continue
		}
		if length, target := m.find(meaning.text[i:]); length > 0 {
			e := edit{i, i + length, target}
			meaning.edits, s.edits = append(meaning.edits, e), append(s.edits, v.inSource(e))
			i += length
		}
	}
	if text := meaning.edited(); len(text) < longestPath {
		return text
	}
	return elided
}

var beforePath = regexp.MustCompile(`(^|[=@` + regexp.QuoteMeta(pathEnds) + `]|(^|\s)-[A-Za-z]|file://)$`)

// startsPath reports whether a path may start after the text.
func startsPath(before []byte) bool {
	return beforePath.Match(before[max(0, len(before)-len(" file://")):])
}

func (m redirect) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return m.cwd + "/" + name
}

// find returns how much of text's start leads into the checkout, or 0, and the same place in the worktree.
func (m redirect) find(text string) (length int, target string) {
	if strings.HasPrefix(text, "//") { // the rest of a URL
		return 0, ""
	}
	path := m.existing(text)
	for at := 1; at <= len(path); at++ {
		if at < len(path) && path[at] != '/' {
			continue
		}
		given := m.absolute(path[:at])
		place := disk.Real(given)
		own := slices.ContainsFunc(m.own, func(dir string) bool { return within(dir, place) })
		if own || filepath.Base(given) == ".." {
			length = 0
		}
		if length == 0 && !own && within(m.checkout, place) {
			length, target = at, filepath.Join(m.worktree, relative(m.checkout, place))
		}
	}
	if length == 0 || target == filepath.Clean(m.absolute(path[:length])) {
		return 0, ""
	}
	if _, err := os.Lstat(target + path[length:]); err != nil && m.holdsHome {
		return 0, ""
	}
	return length, target
}

// existing returns the longest start of text that is the path of something. That tells `app copy` from `app && make`.
func (m redirect) existing(text string) (path string) {
	for at, name := 1, 0; at <= min(len(text), longestPath) && at-name <= longestFileName+1; at++ {
		slash := at < len(text) && text[at] == '/'
		if at < len(text) && !slash && !strings.Contains(pathEnds, text[at:at+1]) {
			continue
		}
		if _, err := os.Lstat(m.absolute(text[:at])); err == nil {
			path = text[:at]
		} else if slash {
			break
		}
		if slash {
			name = at
		}
	}
	return path
}
