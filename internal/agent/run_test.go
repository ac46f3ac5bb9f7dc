package agent

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/disk"
	"github.com/pawl/pawl/internal/job"
	"github.com/pawl/pawl/internal/job/jobtest"
)

func TestMain(m *testing.M) {
	systemRoot = os.DevNull // so that this machine's settings have no say
	jobtest.Main(m)
}

const (
	testPrompt = "Write the greeting; $(not a command)."
	hang       = "exec sleep 300"
	sayDone    = `echo '{"status":"done","note":"ok","cost_usd":0.5}'`
)

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func newLaunch(t *testing.T, c Choice, env []string) Launch {
	l := Launch{Choice: c, Access: Full, Dir: t.TempDir(), Cwd: t.TempDir(), Env: env, Total: 2 * time.Minute}
	write(t, filepath.Join(l.Dir, PromptFile), testPrompt)
	return l
}

func shell(t *testing.T, script string) Launch {
	return newLaunch(t, Choice{Name: "command", Command: script}, []string{"PATH=/usr/bin:/bin"})
}

// imitation stands in for a built-in CLI: a script that prints stream and then runs then.
func imitation(t *testing.T, name, then string, stream ...string) Launch {
	home := t.TempDir()
	write(t, filepath.Join(home, "stream"), strings.Join(stream, "\n")+"\n")
	write(t, filepath.Join(home, name), "#!/bin/sh\ncat \"$HOME/stream\"\n"+then+"\n")
	require.NoError(t, os.Chmod(filepath.Join(home, name), 0o700))
	return newLaunch(t, Choice{Name: name}, []string{"HOME=" + home, "PATH=" + home + ":/usr/bin:/bin"})
}

// afresh works the outcome out again from the job's folder, as after a kill just before it was saved.
func afresh(t *testing.T, l Launch) Outcome {
	t.Helper()
	require.NoError(t, os.Remove(filepath.Join(l.Dir, outcomeFile)))
	o, ok := Recorded(l)
	require.True(t, ok)
	return o
}

// finish runs l, and checks that every later look at the job agrees.
func finish(t *testing.T, l Launch, want Kind) Outcome {
	t.Helper()
	o, err := Run(t.Context(), jobtest.Runner(t), l)
	require.NoError(t, err)
	require.Equal(t, want, o.Kind, o.Detail)
	require.Equal(t, o, afresh(t, l))
	l.Observe = nil
	for range 2 { // from the output, then from the saved outcome
		again, err := Run(t.Context(), jobtest.Runner(t), l)
		require.NoError(t, err)
		require.Equal(t, o, again)
	}
	return o
}

// detach starts l, and leaves it running once it has printed text.
func detach(t *testing.T, jobs *job.Runner, l Launch, text string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l.Observe = func(e Event) {
		if strings.Contains(e.Text, text) {
			cancel()
		}
	}
	_, err := Run(ctx, jobs, l)
	require.ErrorIs(t, err, context.Canceled)
}

func TestCommandReports(t *testing.T) {
	for name, c := range map[string]struct {
		script, detail string
		kind           Kind
		cost           float64 // 0 is unknown
	}{
		"no report":         {script: "echo hello", kind: Done},
		"blank lines after": {script: sayDone + `; printf '\r\n \n'; echo noise >&2`, kind: Done, cost: 0.5},
		"no line end":       {script: `printf '{"status":"question"}'`, kind: Question},
		"not the last line": {script: `echo '{"status":"blocked","cost_usd":1}'; echo bye`, kind: Done},
		"other JSON":        {script: `echo '{"result":{"status":"blocked"}}'`, kind: Done},
		"crash keeps cost": {script: sayDone + "; echo broke >&2; exit 3",
			kind: Crash, detail: "exit 3: broke", cost: 0.5},
		"killed": {script: "kill -9 $$", kind: Crash, detail: "signal 9"},
		"unknown status": {script: `echo '{"status":"ok","cost_usd":2}'`,
			kind: Crash, detail: `"ok" is unknown`, cost: 2},
		"pawl's own kind": {script: `echo '{"status":"limit"}'`, kind: Crash, detail: "unknown"},
		"mistyped field": {script: `echo '{"status":"done","learnings":"x"}'`,
			kind: Crash, detail: `"learnings" should`},
		"mistyped cost":       {script: `echo '{"status":"done","cost_usd":"1"}'`, kind: Crash, detail: "a number"},
		"negative cost":       {script: `echo '{"status":"noop","cost_usd":-4}'`, kind: Noop},
		"words about a limit": {script: "echo '429 rate limit. No space left on device' >&2; exit 1", kind: Crash},
		"after a 100 MB line": {script: `head -c 100000000 /dev/zero | tr '\0' x; echo; ` + sayDone,
			kind: Done, cost: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			o := finish(t, shell(t, c.script), c.kind)
			require.Contains(t, o.Detail, c.detail)
			require.Equal(t, Usage{CostUSD: c.cost, Known: c.cost > 0, Payment: cost.UnknownPayment}, o.Usage)
			require.LessOrEqual(t, len(o.Trail), maxTrail)
		})
	}
}

func TestPromptIsOnStdinAndSecretsAreMasked(t *testing.T) {
	l := shell(t, `cat; echo; echo '{"status":"done","note":"key hunter2hunter2"}'`)
	l.Secrets = []string{"hunter2hunter2"}
	var events []Event
	l.Observe = func(e Event) { events = append(events, e) }
	o := finish(t, l, Done)
	require.Equal(t, Event{EventText, testPrompt}, events[0])
	require.NotContains(t, o.Report.Note+o.Trail, "hunter2")
}

func TestTimeLimits(t *testing.T) {
	silent := shell(t, hang)
	silent.Idle = 100 * time.Millisecond
	require.Contains(t, finish(t, silent, Crash).Detail, "silence")

	slow := shell(t, hang)
	slow.Total = 100 * time.Millisecond
	require.Contains(t, finish(t, slow, Handoff).Report.Note, "time limit")
}

func TestResultOutlivedByItsProcessIsKept(t *testing.T) {
	l := shell(t, "trap 'echo dying; exit 1' TERM; "+sayDone+"; sleep 300 & wait")
	l.AfterResult = 50 * time.Millisecond
	o := finish(t, l, Done)
	require.Equal(t, "ok", o.Report.Note)
	require.Equal(t, 0.5, o.Usage.CostUSD)
}

func TestResultIsKeptWhenTheSupervisorIsLost(t *testing.T) {
	const killSupervisor = `until [ -e go ]; do sleep 0.05; done; kill -9 $PPID; ` + hang
	for first, want := range map[string]Kind{sayDone: Done, "echo ok": Lost} {
		l := shell(t, first+"; "+killSupervisor)
		l.Observe = func(Event) { write(t, filepath.Join(l.Cwd, "go"), "") }
		finish(t, l, want)
	}
}

func TestDetachThenAttachLaunchesOnce(t *testing.T) {
	l := shell(t, "echo x >> launches; echo begun; until [ -e go ]; do sleep 0.05; done; "+sayDone)
	detach(t, jobtest.Runner(t), l, "begun")
	write(t, filepath.Join(l.Cwd, "go"), "")
	finish(t, l, Done)
	require.Equal(t, "x\n", string(readIn(l.Cwd, "launches")))
}

func TestStoppedRunKeepsItsCost(t *testing.T) {
	l := imitation(t, "claude", hang, claudeInit, claudeCall("1", "", 100_000, "make"))
	_, started := Recorded(l)
	require.False(t, started)
	jobs := jobtest.Runner(t)
	detach(t, jobs, l, "make")
	require.NoError(t, jobs.StopUnder(t.Context(), l.Dir))
	recorded, _ := Recorded(l)
	require.Equal(t, recorded, finish(t, l, Stopped))
	require.True(t, recorded.Usage.Known && recorded.Usage.Estimated)
	require.InDelta(t, 0.4, recorded.Usage.CostUSD, 0.001)
}

func TestStopBegunBeforeARestartIsCompleted(t *testing.T) {
	l := shell(t, "echo begun; "+hang)
	detach(t, jobtest.Runner(t), l, "begun")
	require.NoError(t, disk.Save(filepath.Join(l.Dir, haltFile), halt{Verdict: verdict{Kind: Handoff, Detail: "the earlier reason"}}))
	o := finish(t, l, Handoff)
	require.Equal(t, "the earlier reason", o.Detail)
	require.Equal(t, "begun", o.Trail)
}

func TestBadLaunches(t *testing.T) {
	l := newLaunch(t, Choice{Name: "claude"}, []string{"PATH=" + t.TempDir()})
	o, err := Run(t.Context(), jobtest.Runner(t), l)
	require.NoError(t, err)
	require.Equal(t, Crash, o.Kind)
	require.Contains(t, o.Detail, "could not start")

	_, err = Run(t.Context(), nil, newLaunch(t, Choice{Name: "cursor"}, nil))
	require.ErrorContains(t, err, "choose one of claude, codex, gemini")
	l = shell(t, "true")
	l.Access = ""
	_, err = Run(t.Context(), nil, l)
	require.ErrorContains(t, err, "unknown access level")
}

func TestFullDisk(t *testing.T) {
	finish(t, imitation(t, "claude", "echo 'ENOSPC: no space left on device, write' >&2; exit 1"), Disk)
	o := replay(t, Launch{Choice: Choice{Name: "command"}}, job.Exit{Ending: job.Stopped, DiskFull: true})
	require.Equal(t, Disk, o.Kind)
}

func exited(code int) job.Exit {
	at := time.Date(2030, 3, 4, 23, 0, 0, 0, time.UTC)
	return job.Exit{Ending: job.Exited, Code: code, Started: at, Ended: at}
}

// feed reads a stream with no process behind it.
func feed(t *testing.T, l Launch, stream ...string) *run {
	t.Helper()
	l.Dir = t.TempDir()
	r, err := newRun(l)
	require.NoError(t, err)
	write(t, job.Stdout(l.Dir), strings.Join(stream, "\n"))
	require.NoError(t, job.Lines(job.Stdout(l.Dir), r.read))
	r.reader.poll()
	return r
}

func replay(t *testing.T, l Launch, exit job.Exit, stream ...string) Outcome {
	t.Helper()
	return feed(t, l, stream...).outcome(exit)
}

// dueAfter says why pawl would stop a run that has printed stream, or "".
func dueAfter(t *testing.T, l Launch, stream ...string) string {
	t.Helper()
	if h, due := feed(t, l, stream...).progress.due(l); due {
		return string(h.Verdict.Kind) + ": " + h.Verdict.Detail
	}
	return ""
}

func quoted(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}
