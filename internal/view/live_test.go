package view

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pawl/pawl/internal/agent"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// recorder is a Driver that shows one snapshot and notes its commands.
type recorder struct {
	mu        sync.Mutex
	snapshot  Snapshot
	snapshots int
	commands  []string
	refusal   error
	events    chan store.Event
}

func (r *recorder) Snapshot(context.Context) (Snapshot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.snapshots++
	return r.snapshot, nil
}

func (r *recorder) Events() <-chan store.Event { return r.events }

func (r *recorder) Decide(_ context.Context, d client.Decision) (workflows.Reply, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = append(r.commands, join("|", string(d.Command), d.Commit, d.Task, d.Text))
	return workflows.Reply{}, r.refusal
}

func (r *recorder) Evidence(context.Context) (string, error) {
	return "# Evidence\n" + strings.Repeat(hostile+"\n", 30) + "the end", nil
}

// viewer plays the terminal's part, one message at a time.
type viewer struct {
	*model
	*recorder
	quit bool
}

func watch(t testing.TB, snapshot Snapshot) *viewer {
	r := &recorder{}
	v := &viewer{model: newModel(t.Context(), r, newTheme(false)), recorder: r}
	v.see(snapshot)
	return v
}

func (v *viewer) see(snapshot Snapshot) {
	v.snapshot = snapshot
	v.Update(v.poll()())
}

func (v *viewer) deliver(msg tea.Msg) {
	_, v.quit = msg.(tea.QuitMsg)
	if v.quit {
		return
	}
	_, cmd := v.Update(msg)
	if cmd != nil {
		v.deliver(cmd())
	}
}

func (v *viewer) keys(text string) {
	special := map[rune]rune{'\r': tea.KeyEnter, '\t': tea.KeyTab, '\x1b': tea.KeyEscape, '\b': tea.KeyBackspace,
		'←': tea.KeyLeft}
	for _, c := range text {
		if code, ok := special[c]; ok {
			v.deliver(tea.KeyPressMsg{Code: code})
		} else {
			v.deliver(tea.KeyPressMsg{Code: c, Text: string(c)})
		}
	}
}

func (v *viewer) screen() string { return v.View().Content }

func waiting(t *testing.T, reason workflows.Reason) Snapshot {
	s := shop(t)
	s.wait(reason)
	if reason == workflows.ForQuestion {
		s.status.Questions = []workflows.QuestionStatus{{Task: "T2", Text: "Which currency?"}}
	}
	if reason == workflows.ForLimit {
		s.status.Until = noon.Add(26 * time.Hour)
	}
	return s.snapshot()
}

func TestLiveShowsTheRunAtAGlance(t *testing.T) {
	v := watch(t, shop(t).snapshot())
	v.Update(eventsMsg{{Time: noon, Type: "task.done", Task: "T1", Text: "landed"}})
	assertHas(t, v.screen(), `shop .*running  3m`, `Tasks .*1/4, 1 running, 1 blocked`, `Criteria .*1/3 met`,
		`Spend .*\$0.75 of \$50.00`, `✓ Cart .*1/1`, `team 2  T2  Charge the card`, `focus fixing`,
		`Edit pay.go +7s ago`,
		`task.done +T1: landed`, `Agent +\w.*command`, `T3 is blocked`, `\[r\] retry`)
	assertHas(t, watch(t, waiting(t, workflows.ForLimit)).screen(), `until Tue 5 Mar 14:00 \(in 1d01h\)`)
}

func TestAGateSumsUpItsOwnReviews(t *testing.T) {
	s := shop(t)
	s.review("security")
	store.Last(s.records).(*store.Returned).Commit = "earlier"
	s.note(0, &store.Closed{})
	s.review("code", agent.Finding{Severity: "high", Text: "a race"})
	s.note(0, &store.Returned{Header: store.Header{Task: "lead"}, Launch: store.Launch{Role: store.Lead},
		Outcome: agent.Outcome{Report: agent.Report{Note: "Mind the race"}}})
	s.wait(workflows.ForGate)
	assertHas(t, watch(t, s.snapshot()).screen(), `approval.\nReviewer code: 1 high.\nThe lead says: Mind the race`)
}

func TestEveryViewSaysWhyAGateIsOpen(t *testing.T) {
	s := shop(t)
	s.wait(workflows.ForGate)
	s.status.Detail = "the final gate waits for a decision on 1234567890. The code review did not complete"
	snapshot := s.snapshot()
	for _, text := range []string{written(Status, snapshot), written(Summary, snapshot), watch(t, snapshot).screen()} {
		assert.Contains(t, Line(text), "The code review did not complete. `pawl approve` accepts the work as it is.")
	}
}

func TestDecisionsInPlace(t *testing.T) {
	for _, c := range []struct {
		reason     workflows.Reason
		keys, want string
	}{
		{workflows.ForGate, "ayes\r", "approve|" + gateCommit},
		{workflows.ForGate, "eayes\r", "approve|" + gateCommit},
		{workflows.ForGate, "today\r", ""},
		{workflows.ForGate, "r\r  \rquite wrong\r", "reject|" + gateCommit + "|quite wrong"},
		{workflows.ForGate, "\tr\r", "retry|T3"},
		{workflows.ForGate, "\truse 日本\r", "retry|T3|use 日本"},
		{workflows.ForGate, "\tsyes\r", "skip|T3"},
		{workflows.ForGate, "\tsyes\x1bs\r", ""},
		{workflows.ForQuestion, "aerosx\b←←←u\r", "answer|T2|euros"},
		{workflows.ForQuestion, "aeu\x1bnhi\x1baros\r", "answer|T2|euros"},
		{workflows.ForBudget, "b$80.5\r", "resume|$80.5"},
		{workflows.ForPause, "r", "resume"},
		{workflows.ForLogin, "r", "resume"},
		{workflows.ForLimit, "r", "resume"},
		{workflows.ForLimit, "nprefer tabs\r", "say|prefer tabs"},
	} {
		v := watch(t, waiting(t, c.reason))
		v.keys(c.keys)
		assert.Equal(t, c.want, strings.Join(v.recorder.commands, "\n"), "%s: %q", c.reason, c.keys)
	}
}

func TestAnApprovalNamesTheCommitThatWasShown(t *testing.T) {
	for before, after := range map[string]string{"e": "ayes\r", "a": "yes\r"} {
		v := watch(t, waiting(t, workflows.ForGate))
		v.keys(before)
		moved := waiting(t, workflows.ForGate)
		moved.Status.Gate.Commit = "fedcba9"
		v.see(moved)
		v.keys(after)
		assert.Equal(t, []string{"approve|" + gateCommit}, v.recorder.commands)
	}
}

func TestPastedTextIsNeverTakenForKeys(t *testing.T) {
	v := watch(t, waiting(t, workflows.ForGate))
	v.deliver(tea.PasteMsg{Content: "ayes\r"})
	v.keys("r")
	v.deliver(tea.PasteMsg{Content: "one\rtwo\x1b[2J"})
	assert.Contains(t, v.screen(), "> one↵two")
	v.keys("\r")
	assert.Equal(t, []string{"reject|" + gateCommit + "|one\ntwo"}, v.recorder.commands)
}

func TestARefusedCommandKeepsItsText(t *testing.T) {
	v := watch(t, waiting(t, workflows.ForQuestion))
	v.refusal = errors.New("the service is busy")
	v.keys("aeuros\r")
	assertHas(t, v.screen(), "Error: the service is busy", "> euros")
	v.refusal = nil
	v.keys("\r")
	assertHas(t, v.screen(), "Answered T2")
	assert.NotContains(t, v.screen(), "Which currency?", "what was decided is not asked again by a stale snapshot")
}

func TestTheEvidenceScrolls(t *testing.T) {
	v := watch(t, waiting(t, workflows.ForGate))
	v.keys("e")
	assertHas(t, v.screen(), "# Evidence", "1-22 of")
	v.keys("G")
	assertHas(t, v.screen(), "the end")
	v.keys("q")
	assert.False(t, v.quit)
	assertHas(t, v.screen(), "waits for your approval")
}

func TestLeaving(t *testing.T) {
	for keys, want := range map[string]Ending{"q": Finished, "ayes\rq": Detached} {
		v := watch(t, waiting(t, workflows.ForGate))
		v.keys(keys)
		assert.True(t, v.quit)
		assert.Equal(t, want, v.ending, keys)
	}

	v := watch(t, waiting(t, workflows.ForPause))
	_, command := v.Update(tea.KeyPressMsg{Code: 'r', Text: "r"})
	v.keys("q")
	assert.False(t, v.quit, "a command on its way is not abandoned")
	v.deliver(command())
	assert.True(t, v.quit)
}

func TestTheViewOutlastsABriefOutageOnly(t *testing.T) {
	v := watch(t, shop(t).snapshot())
	down := snapshotMsg{err: errors.New("connection refused")}
	v.Update(down)
	assertHas(t, v.screen(), "connection refused", "Charge the card")
	require.NoError(t, v.err)
	for range maxFailures {
		v.Update(down)
	}
	assert.Equal(t, down.err, v.err)
}

func TestEveryScreenFitsItsTerminal(t *testing.T) {
	for name, snapshot := range map[string]Snapshot{"poisoned": poisoned(t).snapshot(), "crowd": crowd(t).snapshot()} {
		v := watch(t, snapshot)
		for range 50 {
			v.Update(eventsMsg{{Type: hostile, Task: hostile, Text: hostile}})
		}
		v.refusal = errors.New(strings.Repeat(hostile, 9))
		for _, keys := range []string{"", "e", "r" + strings.Repeat("日本", 70), "\r", "\x1b\x1b\t", "\t", "s", "\rn"} {
			v.keys(keys)
			for _, size := range [][2]int{{80, 24}, {80, 10}, {200, 70}, {41, 15}, {9, 3}, {1, 1}} {
				for _, colour := range []bool{true, false} {
					v.theme = newTheme(colour)
					v.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
					lines := strings.Split(v.screen(), "\n")
					require.Len(t, lines, size[1], "%s %q %v", name, keys, size)
					for _, line := range lines {
						require.LessOrEqual(t, cells(line), size[0], "%s %q %q", name, keys, line)
					}
				}
				assertNoControls(t, v.screen())
			}
		}
	}
}

func TestAHugePlanShowsThePhaseInHandAndCountsTheRest(t *testing.T) {
	v := watch(t, crowd(t).snapshot())
	assertHas(t, v.screen(), `2500/5000`, `▸ Part 50 .*0/50, 16 running`, `50 before, 49 after`, `team 1 +T2500`)
	v.Update(tea.WindowSizeMsg{Width: 80, Height: 15})
	assertHas(t, v.screen(), `and \d+ more at work`)
}

// run drives the whole program on a fake clock, and types keys after ten seconds.
func run(t *testing.T, r *recorder, keys string) (ending Ending, output string) {
	synctest.Test(t, func(t *testing.T) {
		in, typed := io.Pipe()
		var out strings.Builder
		typist := time.AfterFunc(10*time.Second, func() { _, _ = io.WriteString(typed, keys) })
		var err error
		ending, err = live(t.Context(), r, tea.WithInput(in), tea.WithOutput(&out), tea.WithoutSignalHandler())
		require.NoError(t, err)
		typist.Stop()
		typed.Close()
		time.Sleep(time.Minute)
		output = out.String()
	})
	return ending, output
}

func TestLiveFromEndToEnd(t *testing.T) {
	t.Setenv("TERM", "xterm-256color")
	t.Setenv("TTY_FORCE", "1")
	t.Setenv("NO_COLOR", "")
	const colour = `\x1b\[(\d+;)*3\d[;m]`
	r := &recorder{snapshot: shop(t).snapshot()}
	ending, output := run(t, r, "q")
	assert.Equal(t, Detached, ending)
	assertHas(t, output, "Charge", colour)
	assert.InDelta(t, 20, r.snapshots, 1, "two snapshots a second")

	t.Setenv("NO_COLOR", "please")
	ending, output = run(t, r, "\x03")
	assert.Equal(t, Interrupted, ending)
	assert.NotRegexp(t, colour, output)

	r.snapshot.Status.State = workflows.FeatureDone
	ending, _ = run(t, r, "")
	assert.Equal(t, Finished, ending)
}

func BenchmarkBoardOf5000Tasks(b *testing.B) {
	v := watch(b, crowd(b).snapshot())
	for b.Loop() {
		v.see(v.snapshot)
		v.screen()
	}
}
