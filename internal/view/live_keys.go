package view

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

type (
	sentMsg struct {
		receipt string
		err     error
	}
	evidenceMsg struct {
		pager *pager
		text  string
		err   error
	}
)

// decision returns the selected decision, or nil. There is none between a command and the board that shows its effect.
func (m *model) decision() *decision {
	if !m.current() || len(m.board.decisions) == 0 {
		return nil
	}
	return &m.board.decisions[m.position()]
}

func (m *model) position() int {
	return max(0, slices.IndexFunc(m.board.decisions, func(d decision) bool { return d.key == m.chosen }))
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c":
		m.ending = Interrupted
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case m.sending && name == "q":
		return m.leave()
	case m.sending:
		return nil
	}
	m.notice = notice{}
	if m.prompt != nil {
		return m.pressInPrompt(key)
	}
	if m.pager != nil {
		if name == "q" || name == "esc" {
			m.pager = nil
			return nil
		}
		scrolled := m.pager.scroll(name)
		if !scrolled {
			return m.choose(&m.pager.decision, name)
		}
		return nil
	}
	d := m.decision()
	switch {
	case name == "q":
		return m.leave()
	case name == noteChoice.key:
		return m.choose(&decision{key: "note", choices: []choice{noteChoice}}, name)
	case d == nil:
	case name == "tab", name == "shift+tab":
		n, step := len(m.board.decisions), 1
		if name == "shift+tab" {
			step = n - 1
		}
		m.chosen = m.board.decisions[(m.position()+step)%n].key
	case name == "e", name == "enter":
		return m.read(*d)
	default:
		return m.choose(d, name)
	}
	return nil
}

// read opens a decision's whole text, or a gate's evidence.
func (m *model) read(d decision) tea.Cmd {
	opened := &pager{decision: d, text: "Gathering the evidence…"}
	m.pager = opened
	if d.commit == "" {
		opened.text = d.text()
		return nil
	}
	return func() tea.Msg {
		text, err := m.driver.Evidence(m.ctx)
		return evidenceMsg{pager: opened, text: text, err: err}
	}
}

func (m *model) showEvidence(msg evidenceMsg) {
	switch {
	case m.pager != msg.pager:
	case msg.err != nil:
		m.pager = nil
		m.tell(msg.err.Error(), true)
	default:
		m.pager = &pager{decision: msg.pager.decision, text: msg.text}
	}
}

func (m *model) choose(d *decision, key string) tea.Cmd {
	at := slices.IndexFunc(d.choices, func(c choice) bool { return c.key == key })
	if at < 0 {
		return nil
	}
	c := d.choices[at]
	if c.ask == "" {
		return m.send(c, "")
	}
	id := d.key + "/" + key
	m.prompt = &prompt{choice: c, id: id, about: *d, text: m.drafts[id], at: len(m.drafts[id])}
	return nil
}

func (m *model) pressInPrompt(key tea.KeyPressMsg) tea.Cmd {
	p, name := m.prompt, key.String()
	text := strings.TrimSpace(string(p.text))
	switch {
	case name == "esc":
		m.prompt = nil
		if !p.confirm {
			m.drafts[p.id] = p.text
		}
	case name != "enter":
		p.edit(key)
	case p.confirm && !strings.EqualFold(text, "yes"):
		m.prompt = nil
		m.tell("that was not yes, so nothing was sent", true)
	case text != "" || p.optional:
		return m.send(p.choice, text)
	}
	return nil
}

func (m *model) send(c choice, text string) tea.Cmd {
	m.sending = true
	if !c.confirm {
		c.sends.Text = text
	}
	return func() tea.Msg {
		_, err := m.driver.Decide(m.ctx, c.sends)
		return sentMsg{receipt: c.receipt, err: err}
	}
}

// sent keeps the prompt open after a failure, so that nothing that was typed is lost.
func (m *model) sent(msg sentMsg) tea.Cmd {
	m.sending = false
	if msg.err != nil {
		m.leaving = false
		if m.prompt != nil && m.prompt.confirm {
			m.prompt, m.pager = nil, nil
		}
		m.tell(msg.err.Error(), true)
		return nil
	}
	if m.prompt != nil {
		delete(m.drafts, m.prompt.id)
	}
	m.prompt, m.pager = nil, nil
	m.commands++
	m.tell(msg.receipt, false)
	if m.leaving {
		return m.leave()
	}
	return nil
}
