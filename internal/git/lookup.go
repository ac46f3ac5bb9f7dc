package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// lookupIdle is how long a Lookup's process waits for the next question.
const lookupIdle = time.Minute

var lookupArgs = []string{"cat-file", "--batch-check=%(objectname)"}

// Lookup keeps one git running that resolves names, since starting one takes ten times as long as its answer.
// git reads a ref anew each time. The zero value is ready, and is safe for concurrent use.
type Lookup struct {
	mu        sync.Mutex
	cmd       *exec.Cmd
	questions io.WriteCloser
	answers   *bufio.Reader
	idle      *time.Timer
}

func (l *Lookup) ask(r Repo, names []string) (lines []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cmd == nil || l.cmd.Dir != r.Dir {
		l.stop()
		if err := l.start(r); err != nil {
			return nil, err
		}
	}
	l.idle.Reset(lookupIdle)
	for _, name := range names {
		_, unsent := io.WriteString(l.questions, name+"\n")
		line, unread := l.answers.ReadString('\n')
		if err := errors.Join(unsent, unread); err != nil {
			l.stop()
			return nil, err
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines, nil
}

func (l *Lookup) start(r Repo) error {
	cmd, err := r.command(context.Background(), lookupArgs) // with no lock: it writes nothing
	if err != nil {
		return err
	}
	questions, noInput := cmd.StdinPipe()
	answers, noOutput := cmd.StdoutPipe()
	if err := errors.Join(noInput, noOutput, cmd.Start()); err != nil {
		return err
	}
	l.cmd, l.questions, l.answers, l.idle = cmd, questions, bufio.NewReader(answers), time.AfterFunc(lookupIdle, l.Close)
	return nil
}

// Close ends the process. The next question starts another.
func (l *Lookup) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stop()
}

func (l *Lookup) stop() {
	if l.cmd != nil {
		l.idle.Stop()
		_ = l.questions.Close()
		_ = l.cmd.Wait()
		l.cmd = nil
	}
}
