package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/textutil"
)

// In the job's folder.
const (
	geminiCopies      = "copies"
	geminiSessionFile = "gemini-session.json"
	geminiStdinFile   = "gemini-stdin.md"
)

// prepare gets the prompt to the model as it is written, and lets the model read the files that it points to.
func (gemini) prepare(l Launch, in *invocation) error {
	text, err := os.ReadFile(filepath.Join(l.Dir, PromptFile))
	if err != nil {
		return err
	}
	// The file tools stay in the worktree and the included folders. They may write those too, so they get copies.
	copies := filepath.Join(l.Dir, geminiCopies)
	prompt, err := pointToCopies(string(text), l.Readable, l.Cwd, copies)
	if err != nil {
		return fmt.Errorf("copy a file that the prompt names: %w", err)
	}
	if prompt != string(text) {
		in.argv = append(in.argv, "--include-directories="+copies)
	}
	// On stdin, an @word is taken for a file and a leading slash for a command, and neither can be escaped. The messages
	// of an imported session are left alone, if they begin with a word.
	if strings.Contains(prompt, "@") || strings.HasPrefix(prompt, "/") {
		content, err := json.Marshal("Your instructions:\n\n" + prompt)
		if err != nil {
			return err
		}
		session := `{"sessionId":"pawl","projectHash":"pawl","messages":[{"id":"prompt","type":"user","content":[{"text":` +
			string(content) + "}]}]}\n"
		path := filepath.Join(l.Dir, geminiSessionFile)
		if err := os.WriteFile(path, []byte(session), 0o600); err != nil {
			return err
		}
		in.argv, prompt = append(in.argv, "--session-file="+path), "Follow the instructions above."
	}
	in.stdin = geminiStdinFile
	return os.WriteFile(filepath.Join(l.Dir, in.stdin), []byte(prompt), 0o600)
}

// pointToCopies copies into dir the files at or under places that text names, but for those in cwd. It returns text
// with the copies' paths.
func pointToCopies(text string, places []string, cwd, dir string) (string, error) {
	var patterns []string
	for _, place := range places {
		if filepath.IsAbs(place) {
			patterns = append(patterns, regexp.QuoteMeta(place))
		}
	}
	if len(patterns) == 0 {
		return text, nil
	}
	named, err := regexp.Compile("(?:" + strings.Join(patterns, "|") + ")(?:[^\\s\"'`()<>]*[^\\s\"'`()<>.,:;])?")
	if err != nil {
		return "", err
	}
	done := map[string]string{}
	text = named.ReplaceAllStringFunc(text, func(path string) string {
		if done[path] == "" && err == nil {
			done[path] = path
			if file := openUnder(path, places); file != nil {
				defer file.Close()
				if !strings.HasPrefix(path, cwd+"/") {
					done[path] = filepath.Join(dir, textutil.Digest(path), filepath.Base(path))
					err = saveCopy(file, done[path])
				}
			}
		}
		return done[path]
	})
	return text, err
}

// openUnder opens a file that is one of places or in one, by no link that leads out of it. Otherwise it returns nil.
func openUnder(path string, places []string) *os.File {
	for _, place := range places {
		if path == place {
			return disk.OpenIn(filepath.Dir(path), filepath.Base(path))
		}
		if relative, ok := strings.CutPrefix(path, place+"/"); ok && filepath.IsLocal(relative) {
			return disk.OpenIn(place, relative)
		}
	}
	return nil
}

func saveCopy(from io.Reader, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
