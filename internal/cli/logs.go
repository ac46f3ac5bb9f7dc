package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	command := &cobra.Command{
		Use:   "logs [TASK]",
		Short: "Print what agents and checks wrote, in readable form",
		Long: `Print what agents and checks wrote, for the whole feature or one task. In place of a task, name
research, lead, operator or a reviewer, as in review-code. With --json, each piece is one line of JSON.`,
		Example:           "  pawl logs T3\n  pawl logs -f",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeFirstTask,
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the feature has ended")
	return a.onFeature(command, func(ctx context.Context, t *target, args []string) error {
		journal, err := t.folder.Journal()
		if err != nil {
			return err
		}
		l := &logs{target: t, journal: journal, known: map[string]bool{}, checking: map[string]*store.Entry{}}
		if len(args) > 0 {
			if l.only = args[0]; len(journal.Of(l.only)) == 0 {
				if l.only, err = t.spelt(args[0]); err != nil {
					return err
				}
			}
		}
		if err := t.repeat(ctx, follow, l.read); err != nil {
			return err
		}
		if l.heading == "" {
			a.tell("No agent or check has run for %s yet.", cmp.Or(l.only, t.claim.Name))
		}
		return nil
	})
}

// The kinds of logLine beyond those of agent.Event.
const (
	kindOutput = "output"
	kindEnding = "ending"
)

var marks = map[string]string{agent.EventTool: "> ", agent.EventResult: "  ", agent.EventNotice: "! ", kindEnding: "= "}

// logLine is one piece of output.
type logLine struct {
	Task      string `json:"task,omitempty"`
	Iteration int    `json:"iteration,omitempty"`
	// Source names the agent or the check.
	Source string `json:"source"`
	Kind   string `json:"kind"`
	Text   string `json:"text"`
}

// logs walks a feature's journal and prints the output of each job that it names.
type logs struct {
	*target
	journal *store.Journal
	only    string
	// seen counts the journal entries that have been handled.
	seen  int
	known map[string]bool
	open  []*output
	// checking holds the commits whose checks have no entry yet, by task.
	checking map[string]*store.Entry
	heading  string
}

func (l *logs) read(last bool) error {
	if err := l.journal.Refresh(); err != nil {
		return err
	}
	entries := l.journal.Ever()
	for _, entry := range entries[l.seen:] {
		if l.only == "" || entry.Task == l.only {
			l.take(entry)
		}
	}
	l.seen = len(entries)
	for _, entry := range l.checking {
		l.findChecks(entry)
	}
	l.drain(func(o *output) bool {
		_, finished := job.Result(filepath.Dir(o.path))
		return last || finished
	})
	return nil
}

func (l *logs) take(entry *store.Entry) {
	about := logLine{Task: entry.Task, Iteration: entry.Iteration, Source: entry.Agent}
	delete(l.checking, entry.Task)
	switch entry.Kind {
	case store.Launched:
		l.watch(job.Stdout(entry.Job), about, agent.NewTranscript(entry.Agent))
		l.watch(job.Stderr(entry.Job), about, verbatim)
	case store.Returned:
		l.finish(job.Stdout(entry.Job), job.Stderr(entry.Job))
		if outcome := entry.Outcome; outcome != nil {
			why := cmp.Or(outcome.Report.Note, outcome.Detail)
			l.print(about, kindEnding, strings.TrimSuffix(string(outcome.Kind)+": "+why, ": "))
		}
	case store.Committed:
		l.checking[entry.Task] = entry
	case store.Checked:
		for _, result := range entry.Checks {
			about.Source = strings.TrimSpace(entry.Text + " check: " + result.Check.String())
			l.watch(result.Log, about, verbatim)
			l.finish(result.Log)
			if !exists(result.Log) && result.Excerpt != "" {
				l.print(about, kindOutput, result.Excerpt)
			}
			l.print(about, kindEnding, verdict(result))
		}
	case store.Failed:
		about.Source = "pawl"
		path := entry.Job
		if exists(job.Stdout(path)) {
			path = job.Stdout(path)
		}
		l.watch(path, about, verbatim)
		l.finish(path)
		l.print(about, kindEnding, "attempt failed: "+entry.Text)
	}
}

func verdict(result check.Result) string {
	switch {
	case result.Passed:
		return "passed"
	case !result.Red():
		return "failed, as on the base: " + result.Detail
	}
	return "failed: " + result.Detail
}

// findChecks watches the jobs that are running on a task's commit, which the journal names only once they have ended.
func (l *logs) findChecks(entry *store.Entry) {
	root := l.instance().Jobs(entry.Task, strconv.Itoa(entry.Iteration))
	about := logLine{Task: entry.Task, Iteration: entry.Iteration, Source: "running check"}
	_ = filepath.WalkDir(root, func(dir string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && job.Started(dir) {
			if _, finished := job.Result(dir); !finished {
				l.watch(job.Stdout(dir), about, verbatim)
			}
		}
		return nil
	})
}

func (l *logs) watch(path string, about logLine, decode func([]byte) []agent.Event) {
	if filepath.IsAbs(path) && !l.known[path] {
		l.known[path] = true
		l.open = append(l.open, &output{path: path, about: about, decode: decode})
	}
}

// finish prints the rest of these files.
func (l *logs) finish(paths ...string) {
	l.open = slices.DeleteFunc(l.open, func(o *output) bool {
		if slices.Contains(paths, o.path) {
			l.copy(o, true)
			return true
		}
		return false
	})
}

// drain prints what every open file has so far, and lets go of those that are complete.
func (l *logs) drain(complete func(*output) bool) {
	l.open = slices.DeleteFunc(l.open, func(o *output) bool {
		whole := complete(o)
		l.copy(o, whole)
		return whole
	})
}

func (l *logs) copy(o *output, whole bool) {
	err := o.read(whole, func(line job.Line) {
		for _, event := range o.decode(line.Text) {
			l.print(o.about, event.Kind, event.Text)
		}
		if line.Cut() {
			l.print(o.about, agent.EventNotice, fmt.Sprintf("a line of %d bytes was cut at the limit of %d MB; "+
				"all of it is in %s", line.Length, job.MaxLine>>20, o.path))
		}
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.print(o.about, agent.EventNotice, "cannot read the output: "+err.Error())
	}
}

func (l *logs) print(about logLine, kind, text string) {
	heading := about.Source
	if about.Iteration > 0 {
		heading = fmt.Sprintf("iteration %d, %s", about.Iteration, heading)
	}
	if about.Task != "" {
		heading = about.Task + ", " + heading
	}
	changed := heading != l.heading
	if l.heading = heading; l.json {
		about.Kind, about.Text = kind, text
		_ = newEncoder(l.out).Encode(about) // a closed pipe ends the process
		return
	}
	if changed {
		fmt.Fprintf(l.out, "── %s\n", textutil.Line(heading, 200))
	}
	for line := range strings.SplitSeq(strings.TrimRight(view.Clean(text), "\n"), "\n") {
		fmt.Fprintln(l.out, marks[kind]+line)
	}
}

func verbatim(line []byte) []agent.Event {
	return []agent.Event{{Kind: kindOutput, Text: string(line)}}
}

// output is a job's file, read as it grows.
type output struct {
	path   string
	about  logLine
	decode func([]byte) []agent.Event
	offset int64
	// partial is the start of a line whose end has not been written.
	partial job.Line
}

// read passes on each new line. Once the file is whole, its last line needs no line end.
func (o *output) read(whole bool, each func(job.Line)) error {
	file, err := os.Open(o.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(o.offset, io.SeekStart); err != nil {
		return err
	}
	for reader := bufio.NewReaderSize(file, 64<<10); ; {
		piece, err := reader.ReadSlice('\n')
		o.offset += int64(len(piece))
		if err == nil {
			piece = piece[:len(piece)-1]
		}
		o.partial.Add(piece)
		ended := errors.Is(err, io.EOF)
		if err == nil || ended && whole && o.partial.Length > 0 {
			each(o.partial)
			o.partial.Reset()
		}
		if ended {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
