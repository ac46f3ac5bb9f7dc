package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/workflows"
)

// Driver is the live view's way to a feature. Snapshot is never called twice at once, but may run beside another method.
type Driver interface {
	Snapshot(ctx context.Context) (Snapshot, error)
	// Events is called once. The channel may close.
	Events() <-chan store.Event
	Decide(context.Context, client.Decision) (workflows.Reply, error)
	// Evidence returns the open gate's evidence, and may add the diff.
	Evidence(ctx context.Context) (string, error)
}

// Ending is why the live view closed.
type Ending int

// The endings of the live view.
const (
	// Finished means that the feature ended, or that the person left one that only a person can move.
	Finished Ending = iota
	// Detached means that the person left the feature running.
	Detached
	// Interrupted is Ctrl-C.
	Interrupted
)

const (
	// pollInterval is the least time between two snapshots.
	pollInterval = 500 * time.Millisecond
	// maxFailures is how many snapshots in a row may fail before the view gives up.
	maxFailures = 20
	// keptEvents is more than any terminal shows.
	keptEvents = 200
)

// Live shows a feature in the terminal, and asks for decisions in place, until it ends or the person leaves. If ctx
// ends first, it returns Detached and ctx's error.
func Live(ctx context.Context, d Driver, in io.Reader, out io.Writer) (Ending, error) {
	return live(ctx, d, tea.WithInput(in), tea.WithOutput(out))
}

func live(ctx context.Context, d Driver, options ...tea.ProgramOption) (Ending, error) {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(inner, d, newTheme(os.Getenv("NO_COLOR") == ""))
	options = append(options, tea.WithContext(inner), tea.WithFPS(20), tea.WithWindowSize(m.width, m.height))
	_, err := tea.NewProgram(m, options...).Run()
	switch {
	case errors.Is(err, tea.ErrInterrupted):
		return Interrupted, nil
	case ctx.Err() != nil:
		return Detached, ctx.Err()
	case err != nil:
		return Detached, fmt.Errorf("the live view failed, and the feature goes on: %w", err)
	}
	return m.ending, m.err
}

// model is the live view's state.
type model struct {
	ctx           context.Context
	driver        Driver
	theme         theme
	width, height int

	// board is nil until the first snapshot has come.
	board    *board
	failures int
	pollErr  error
	source   <-chan store.Event
	events   []store.Event

	// chosen is the key of the selected decision.
	chosen string
	prompt *prompt
	pager  *pager
	// drafts keeps what was typed and not sent, by prompt.
	drafts map[string][]rune
	notice notice
	// sending says that a command is on its way, and leaving that the view closes once it has arrived.
	sending, leaving bool
	// commands counts those that have arrived. A board that was asked for before the last is out of date.
	commands int

	ending Ending
	err    error
}

// notice is a line on what the last key did.
type notice struct {
	text  string
	bad   bool
	until time.Time
}

// board is a snapshot with all that takes long to work out, so that drawing costs the same for any plan.
type board struct {
	Snapshot
	tasks     tally
	phases    []phase
	criteria  criteria
	workers   []worker
	queued    []string
	decisions []decision
	span      time.Duration
	billing   string
	commands  int
}

func newBoard(s Snapshot) *board {
	return &board{Snapshot: s, tasks: count(s.Status.Tasks), phases: s.phases(), criteria: s.criteria(),
		workers: s.workers(), queued: s.queued(), decisions: decisions(s), span: s.span(), billing: s.billing()}
}

type (
	snapshotMsg struct {
		board *board
		took  time.Duration
		err   error
	}
	pollMsg   struct{}
	eventsMsg []store.Event
)

func newModel(ctx context.Context, d Driver, t theme) *model {
	return &model{ctx: ctx, driver: d, theme: t, width: columns, height: 24, drafts: map[string][]rune{},
		ending: Detached}
}

// Init asks for the first snapshot and events.
func (m *model) Init() tea.Cmd {
	m.source = m.driver.Events()
	return tea.Batch(m.poll(), m.listen)
}

// Update takes in one message.
func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.width, m.height = msg.Width, msg.Height
		}
	case pollMsg:
		return m, m.poll()
	case snapshotMsg:
		return m, m.show(msg)
	case eventsMsg:
		m.events = last(append(m.events, msg...), keptEvents)
		return m, m.listen
	case sentMsg:
		return m, m.sent(msg)
	case evidenceMsg:
		m.showEvidence(msg)
	case tea.PasteMsg:
		if m.prompt != nil && !m.sending {
			m.prompt.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		return m, m.press(msg)
	}
	return m, nil
}

func (m *model) poll() tea.Cmd {
	commands := m.commands
	return func() tea.Msg {
		began := time.Now()
		snapshot, err := m.driver.Snapshot(m.ctx)
		if err != nil {
			return snapshotMsg{err: err}
		}
		b := newBoard(snapshot)
		b.commands = commands
		return snapshotMsg{board: b, took: time.Since(began)}
	}
}

func (m *model) show(msg snapshotMsg) tea.Cmd {
	m.pollErr = msg.err
	if msg.err != nil {
		m.failures++
		if m.failures >= maxFailures {
			m.err = msg.err
			return tea.Quit
		}
	} else {
		m.board, m.failures = msg.board, 0
		if d := m.decision(); d != nil {
			m.chosen = d.key
		}
		st := m.board.Status
		if m.board.ended() || st.Settled && st.Cause == workflows.Scope && len(m.board.decisions) == 0 {
			m.ending = Finished
			return tea.Quit
		}
	}
	// A snapshot that is slow to come is asked for less often, so that watching does not slow the work.
	return tea.Tick(min(max(pollInterval, 3*msg.took), 4*pollInterval), func(time.Time) tea.Msg { return pollMsg{} })
}

// listen waits for an event, and takes those behind it too, so that a long log costs few frames.
func (m *model) listen() tea.Msg {
	var events eventsMsg
	for len(events) == 0 || len(m.source) > 0 && len(events) < keptEvents {
		select {
		case event, open := <-m.source:
			if !open {
				return nil
			}
			events = append(events, event)
		case <-m.ctx.Done():
			return nil
		}
	}
	return events
}

// current reports whether the board shows the effect of every command.
func (m *model) current() bool { return m.board != nil && m.board.commands == m.commands }

func (m *model) leave() tea.Cmd {
	m.leaving = m.sending
	if m.leaving {
		return nil
	}
	if m.current() && m.board.Status.Settled {
		m.ending = Finished
	}
	return tea.Quit
}

func (m *model) tell(text string, bad bool) {
	m.notice = notice{text: text, bad: bad, until: time.Now().Add(8 * time.Second)}
}
