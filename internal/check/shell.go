package check

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/environ"
)

// unknown stands for a word whose value only the running shell knows.
const unknown = "\x00"

// Words splits text into arguments as sh would. It refuses what would need a shell to expand.
func Words(text string) ([]string, error) {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		words = append(words, literal(word.Parts))
	}
	if slices.Contains(words, unknown) {
		return nil, errors.New("variables and commands are not expanded here")
	}
	return words, nil
}

var (
	escaped       = regexp.MustCompile(`\\(.)`)
	escapedQuoted = regexp.MustCompile("\\\\([$`\"\\\\])")
)

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escaped.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				lit, ok := inner.(*syntax.Lit)
				if !ok {
					return unknown
				}
				text.WriteString(escapedQuoted.ReplaceAllString(lit.Value, "$1"))
			}
		default:
			return unknown
		}
	}
	return text.String()
}

// call is one program that a command line starts.
type call struct {
	// dir is where it runs, from the repository's root.
	dir  string
	args []string
}

func (c call) program() string { return path.Base(c.args[0]) }

// resolve turns a path that the call uses into one from the repository's root, or "" if it leads elsewhere.
func (c call) resolve(name string) string {
	file := path.Join(c.dir, name)
	if name == "" || path.IsAbs(name) || name[0] == '~' || strings.Contains(c.dir+name, unknown) ||
		file == ".." || strings.HasPrefix(file, "../") {
		return ""
	}
	return file
}

// option returns the value of the first of the named options that is given.
func (c call) option(names ...string) (string, bool) {
	for i, arg := range c.args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case joined:
			return value, true
		case i+1 < len(c.args):
			return c.args[i+1], true
		}
	}
	return "", false
}

// operands are the arguments that are neither options nor values of the options named.
func (c call) operands(withValue ...string) []string {
	var out []string
	for i := 1; i < len(c.args); i++ {
		if slices.Contains(withValue, c.args[i]) {
			i++
		} else if !strings.HasPrefix(c.args[i], "-") {
			out = append(out, c.args[i])
		}
	}
	return out
}

func (c Check) calls() []call { return calls(c.Run, path.Clean(c.Dir)) }

// calls lists what a command line starts, seeing through cd, wrappers such as env, and sh -c.
func calls(command, dir string) []call {
	s, err := parseCommand(command)
	if err != nil {
		return nil // it would be refused as a check too
	}
	return callsIn(s.file.Stmts, dir)
}

func callsIn(stmts []*syntax.Stmt, dir string) []call {
	var found []call
	visit := func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Subshell:
			found = append(found, callsIn(n.Stmts, dir)...)
			return false
		case *syntax.CmdSubst:
			found = append(found, callsIn(n.Stmts, dir)...)
			return false
		case *syntax.CallExpr:
			c := call{dir: dir}
			for _, word := range n.Args {
				c.args = append(c.args, literal(word.Parts))
			}
			c.args = unwrap(c.args)
			if len(c.args) == 0 {
				break
			}
			if inline, ok := c.option("-c", "-ec", "-lc", "-xc", "-euc"); ok && slices.Contains(shells, c.program()) {
				found = append(found, calls(inline, dir)...)
			} else if c.args[0] != "cd" {
				found = append(found, c)
			} else {
				dir = cmp.Or(c.resolve(c.args[len(c.args)-1]), unknown)
			}
		}
		return true
	}
	for _, stmt := range stmts {
		syntax.Walk(stmt, visit)
	}
	return found
}

var (
	shells   = []string{"sh", "bash", "dash", "zsh", "ksh"}
	wrappers = []string{
		"env", "exec", "command", "time", "nice", "nohup", "timeout", "xvfb-run", "cross-env", "npx", "bunx",
		"uv run", "poetry run", "pipenv run", "pdm run", "bundle exec", "pnpm exec", "npm exec",
	}
	wrapperOptions = []string{"-u", "-s", "--with", "--group", "--extra", "--python"}
	wrapperValue   = regexp.MustCompile(`^(-|\w+=|[0-9.]+[smhd]?$)`)
)

// unwrap drops the programs that only start another, with their options.
func unwrap(args []string) []string {
	for len(args) > 1 {
		switch {
		case slices.Contains(wrappers, path.Base(args[0])):
			args = args[1:]
		case slices.Contains(wrappers, args[0]+" "+args[1]):
			args = args[2:]
		default:
			return args
		}
		for len(args) > 0 && wrapperValue.MatchString(args[0]) {
			if slices.Contains(wrapperOptions, args[0]) && len(args) > 1 {
				args = args[1:]
			}
			args = args[1:]
		}
	}
	return args
}

// MissingProgram returns the program that a simple command names and that PATH lacks, or "". Of anything less plain
// it cannot tell.
func MissingProgram(command string, env []string) string {
	words, err := Words(command)
	if err != nil || len(words) == 0 || strings.ContainsAny(words[0], "/=~") || syntax.IsKeyword(words[0]) ||
		slices.Contains(strings.Fields(builtins), words[0]) {
		return ""
	}
	if _, err := environ.LookPath(words[0], env); err != nil {
		return words[0]
	}
	return ""
}

const builtins = ": . [ alias cd command echo eval exec exit export false kill printf pwd read set test trap true type " +
	"ulimit umask unset wait"
