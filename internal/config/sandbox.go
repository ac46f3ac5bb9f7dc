package config

import (
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/sandbox"
)

func sandboxKeys(s *sandbox.Settings) []field {
	return []field{
		{"sandbox", oneOf(&s.Level, sandbox.Off, sandbox.Files, sandbox.Strict).marks(&s.LevelGiven),
			"files: jobs write only their worktree. strict: the network is limited too."},
		{"sandbox_backend", oneOf(&s.Backend, sandbox.Auto, sandbox.Bubblewrap, sandbox.Landlock, sandbox.Seatbelt),
			"What enforces the sandbox."},
		{"sandbox_write", added(&s.Write, list, place), "More paths that jobs may write."},
		{"sandbox_read", added(&s.Read, list, place), "Hidden paths that jobs may read."},
		{"sandbox_hide", added(&s.Hide, list, place), "More paths that jobs may not read."},
		{"sandbox_env", added(&s.Env, words, variable), "Secret variables that jobs get. A * at the end stands for any rest."},
		{"sandbox_hosts", added(&s.Hosts, words, host), "More hosts that jobs reach under strict, such as *.example.com."},
		{"sandbox_ports", added(&s.Ports, list, port), "This machine's ports that jobs reach under strict."},
	}
}

// added adds to the list of a lower layer, so that a repository's file does not drop what the user's own hides.
func added[T any](to *[]T, many func(*[]T, func(*T) rule) rule, item func(*T) rule) rule {
	var more []T
	return many(&more, item).then(func(node) error {
		*to = append(*to, more...)
		return nil
	})
}

func place(to *string) rule {
	return value(to, schema{Type: []string{"string"}}, "a path that is absolute, starts with ~/, or is in the repository, "+
		"with no * and no variable", func(s string) (string, bool) {
		if rest, ok := strings.CutPrefix(s, "$HOME/"); ok {
			s = "~/" + rest
		}
		return s, s != "" && !strings.ContainsAny(s, "\x00\n*$") && (s[0] != '~' || s == "~" || s[1] == '/')
	})
}

var (
	variableName = regexp.MustCompile(`^\w+\*?$`)
	hostName     = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)
)

func variable(to *string) rule {
	return value(to, schema{Type: []string{"string"}}, "the name of a variable", func(s string) (string, bool) {
		return s, variableName.MatchString(s)
	})
}

func host(to *string) rule {
	return value(to, schema{Type: []string{"string"}}, "another machine's name, with no scheme or port; `sandbox_ports` "+
		"is for this one", func(s string) (string, bool) {
		return s, hostName.MatchString(s) && s != "localhost" && !strings.HasPrefix(s, "127.")
	})
}

func port(to *int) rule { return count(to, 1<<16-1) }
