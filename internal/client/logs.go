package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/check"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/store"
)

// The kinds of LogLine beyond those of agent.Event.
const (
	LogOutput = "output"
	LogEnding = "ending"
)

// LogLine is one piece of output.
type LogLine struct {
	Task      string `json:"task,omitempty"`
	Iteration int    `json:"iteration,omitempty"`
	// Source names the agent or the check.
	Source string `json:"source"`
	Kind   string `json:"kind"`
	Text   string `json:"text"`
}

// LogName returns the task, or the role such as review-code, that a person means by typed.
func (f *Feature) LogName(typed string) (string, error) {
	journal, err := f.Folder.Journal()
	if err != nil || journal.Of(typed).Known {
		return typed, err
	}
	id, err := f.TaskID(typed)
	if role, _, _ := strings.Cut(typed, "-"); err != nil &&
		slices.Contains([]string{store.Research, store.Review, store.Judge, store.Lead, store.Operator}, role) {
		err = fmt.Errorf("%s has not been launched in the feature %s", typed, f.Claim.Name)
	}
	return id, err
}

// Logs passes on what agents and checks wrote, for all or for one LogName, without the service. To follow, it goes on
// until the feature has ended.
func (f *Feature) Logs(ctx context.Context, only string, follow bool, each func(LogLine)) error {
	l, err := f.openLogs(only, each)
	if err != nil {
		return err
	}
	return f.repeat(ctx, follow, l.read)
}

// ReadLogs is Logs for a caller with a pace of its own. Each call of read passes on what is new.
func (f *Feature) ReadLogs(only string, each func(LogLine)) (read func() error, err error) {
	l, err := f.openLogs(only, each)
	return func() error { return l.read(false) }, err
}

func (f *Feature) openLogs(only string, each func(LogLine)) (*logs, error) {
	journal, err := f.Folder.Journal()
	return &logs{feature: f, each: each, journal: journal, only: only, known: map[string]bool{},
		checking: map[string]*store.Committed{}}, err
}

// logs walks a feature's journal and passes on the output of each job that it names.
type logs struct {
	feature *Feature
	each    func(LogLine)
	journal *store.Journal
	only    string
	// seen counts the journal records that have been handled.
	seen  int
	known map[string]bool
	open  []*output
	// checking holds the commits whose checks have no record yet, by task.
	checking map[string]*store.Committed
}

// output is a job's file that has not been read to its end.
type output struct {
	job.Reader
	about  LogLine
	decode func([]byte) []agent.Event
}

func (l *logs) read(last bool) error {
	err := l.journal.Refresh()
	if err != nil {
		return err
	}
	records := l.journal.Feature().Lifetime.Records
	for _, record := range records[l.seen:] {
		if l.only == "" || record.Head().Task == l.only {
			l.add(record)
		}
	}
	l.seen = len(records)
	for _, r := range l.checking {
		l.findChecks(r)
	}
	l.drain(func(o *output) bool {
		_, finished := job.Result(filepath.Dir(o.Path))
		return last || finished
	})
	return nil
}

func (l *logs) add(record store.Record) {
	about := LogLine{Task: record.Head().Task}
	delete(l.checking, about.Task)
	switch r := record.(type) {
	case *store.Launched:
		about.Iteration, about.Source = r.Iteration, r.Agent
		l.watch(job.Stdout(r.Job), about, agent.NewTranscript(r.Agent))
		l.watch(job.Stderr(r.Job), about, verbatim)
	case *store.Returned:
		about.Iteration, about.Source = r.Iteration, r.Agent
		l.finish(job.Stdout(r.Job), job.Stderr(r.Job))
		why := cmp.Or(r.Outcome.Report.Note, r.Outcome.Detail)
		l.emit(about, LogEnding, strings.TrimSuffix(string(r.Outcome.Kind)+": "+why, ": "))
	case *store.Committed:
		l.checking[r.Task] = r
	case *store.Checked:
		for _, result := range r.Results {
			about.Iteration, about.Source = r.Iteration, strings.TrimSpace(r.Occasion+" check: "+result.Check.String())
			l.watch(result.Log, about, verbatim)
			l.finish(result.Log)
			if !disk.Exists(result.Log) && result.Excerpt != "" {
				l.emit(about, LogOutput, result.Excerpt)
			}
			l.emit(about, LogEnding, verdict(result))
		}
	case *store.Failed:
		about.Iteration, about.Source = r.Iteration, "pawl"
		path := r.Log
		if disk.Exists(job.Stdout(path)) {
			path = job.Stdout(path)
		}
		l.watch(path, about, verbatim)
		l.finish(path)
		l.emit(about, LogEnding, "attempt failed: "+r.Reason)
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
func (l *logs) findChecks(r *store.Committed) {
	root := l.feature.instance().Jobs(r.Task, strconv.Itoa(r.Iteration))
	about := LogLine{Task: r.Task, Iteration: r.Iteration, Source: "running check"}
	_ = filepath.WalkDir(root, func(dir string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && job.Started(dir) {
			if _, finished := job.Result(dir); !finished {
				l.watch(job.Stdout(dir), about, verbatim)
			}
		}
		return nil
	})
}

func (l *logs) watch(path string, about LogLine, decode func([]byte) []agent.Event) {
	if filepath.IsAbs(path) && !l.known[path] {
		l.known[path] = true
		l.open = append(l.open, &output{Reader: job.Reader{Path: path}, about: about, decode: decode})
	}
}

// finish passes on the rest of these files.
func (l *logs) finish(paths ...string) {
	l.open = slices.DeleteFunc(l.open, func(o *output) bool {
		if slices.Contains(paths, o.Path) {
			l.copy(o, true)
			return true
		}
		return false
	})
}

// drain passes on what every open file has so far, and lets go of those that are complete.
func (l *logs) drain(complete func(*output) bool) {
	l.open = slices.DeleteFunc(l.open, func(o *output) bool {
		whole := complete(o)
		l.copy(o, whole)
		return whole
	})
}

func (l *logs) copy(o *output, whole bool) {
	err := o.Read(whole, func(line job.Line) {
		for _, event := range o.decode(line.Text) {
			l.emit(o.about, event.Kind, event.Text)
		}
		if line.Cut() {
			l.emit(o.about, agent.EventNotice, fmt.Sprintf("a line of %d bytes was cut at the limit of %d MB; "+
				"all of it is in %s", line.Length, job.MaxLine>>20, o.Path))
		}
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.emit(o.about, agent.EventNotice, "cannot read the output: "+err.Error())
	}
}

func (l *logs) emit(line LogLine, kind, text string) {
	line.Kind, line.Text = kind, text
	l.each(line)
}

func verbatim(line []byte) []agent.Event {
	return []agent.Event{{Kind: LogOutput, Text: string(line)}}
}
