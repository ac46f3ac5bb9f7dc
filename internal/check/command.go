package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pawl/pawl/internal/environ"
	"github.com/pawl/pawl/internal/textutil"
)

const (
	// maxArgument is just under the length of one argument that Linux takes.
	maxArgument = 127 << 10
	// maxCommand bounds a check as it was written.
	maxCommand = 120 << 10
)

// Validate says why a command cannot be a check or a set-up command, or returns nil.
func Validate(command string) error {
	s, err := parseCommand(command)
	if err != nil {
		return err
	}
	return addNotes(s, "")
}

func parseCommand(command string) (*source, error) {
	if len(command) > maxCommand {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d KB; move it to a script", len(command), maxCommand>>10)
	}
	if err := Shallow(command); err != nil {
		return nil, err
	}
	return parse(strings.ReplaceAll(command, "\r\n", "\n"))
}

// argv is a command as the process of the job in dir. The files are the shell's arguments, so that no name is ever
// read as code.
func argv(command string, files, env []string, dir string) ([]string, error) {
	s, err := parse(withFiles(command, files))
	if err != nil {
		return nil, err
	}
	notes := notesFile(dir)
	if err := addNotes(s, notes); err != nil {
		return nil, err
	}
	script, shell := s.edited(), "sh"
	if _, err := environ.LookPath("bash", env); err == nil && s.needsBash() {
		shell = "bash"
	}
	if len(script) > maxArgument {
		script, err = fromFile(script, dir)
		if err != nil {
			return nil, err
		}
	}
	args := append([]string{shell, "-c", script, shell}, files...)
	if len(s.edits) == 0 {
		return args, nil
	}
	return append([]string{"sh", "-c", failIfNoted, "sh", notes}, args...), nil
}

// notesFile is where the parts of a command note their failures. It is all that a check may write in its job's folder.
func notesFile(dir string) string { return filepath.Join(dir, "failed") }

// fromFile stores a script, and returns a short one that runs it.
func fromFile(script, dir string) (string, error) {
	file := filepath.Join(dir, "script")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return `pawl_script=$(cat ` + textutil.Quote(file) + `) && eval "$pawl_script"`, renameio.WriteFile(file, []byte(script), 0o600)
}

// needsBash reports whether a command is written for bash. Debian's sh would refuse it or, worse, misread it: there,
// `test &>log` passes at once.
func (s *source) needsBash() bool {
	for n := range syntax.Preorder(s.file) {
		switch n := n.(type) {
		case *syntax.TestClause, *syntax.TimeClause:
			return true
		case *syntax.Stmt:
			if name := program(n); name == "source" || name == "set" && slices.Contains(arguments(n), "pipefail") {
				return true
			}
		}
	}
	_, err := parseAs(syntax.LangPOSIX, s.text)
	return err != nil
}
