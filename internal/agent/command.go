package agent

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pawl/pawl/internal/cost"
	"github.com/pawl/pawl/internal/job"
)

// command is any shell command as the agent.
type command struct{}

func (command) name() string { return "command" }

func (command) models() (string, []string) { return "", nil }

func (command) invoke(l Launch) invocation {
	return invocation{argv: []string{"sh", "-c", l.Choice.Command},
		env: []string{"PAWL_BUDGET_LEFT=" + strconv.FormatFloat(l.BudgetUSD, 'f', -1, 64)}}
}

func (command) route(Choice, []string, []string) Route {
	return Route{Description: "whatever the command uses; only the cost that it reports is counted",
		Payment: cost.UnknownPayment, LoggedIn: true}
}

// footprint has the keys of the model vendors. Needs adds the built-in agents' own, since the command may run any.
func (command) footprint(_ Choice, env []string) footprint {
	var f footprint
	for variable, host := range map[string]string{"OPENROUTER": "openrouter.ai", "DEEPSEEK": "api.deepseek.com",
		"MISTRAL": "api.mistral.ai", "GROQ": "api.groq.com", "XAI": "api.x.ai", "TOGETHER": "api.together.xyz",
		"FIREWORKS": "api.fireworks.ai", "CEREBRAS": "api.cerebras.ai", "COHERE": "api.cohere.com", "MOONSHOT": "api.moonshot.ai",
		"OLLAMA": "ollama.com", "CURSOR": "*.cursor.sh", "AMP": "ampcode.com"} {
		f.Env, f.Hosts = append(f.Env, variable+"_API_KEY"), slices.Concat(f.Hosts, []string{host}, baseURLs(env, variable+"_"))
	}
	return f
}

func (command) open(l Launch, p *progress) reader {
	p.model = l.Choice.Model
	return &commandReader{progress: p, dir: l.Dir}
}

type commandReader struct {
	*progress
	dir string
	// last is the last line's verdict, if that line is a report.
	last *verdict
	// block is the output since the latest line that opened an object, which may be a report of several lines.
	block block
}

// block keeps the first maxReport bytes of some lines.
type block struct {
	text []byte
	// size is that of all the lines, and lines is their number.
	size, lines int
	// nests says that an object on the next line would be a part of this one.
	nests bool
}

func (b *block) add(text []byte, size int) {
	if text[0] == '{' && !b.nests {
		*b = block{text: b.text[:0]}
	} else if b.lines == 0 {
		return
	}
	if room := maxReport - len(b.text); room > 0 {
		b.text = append(append(b.text, text[:min(len(text), room)]...), '\n')
	}
	b.size += size
	b.lines++
	b.nests = nests(string(text[max(0, len(text)-len(`":`)):]))
}

func (r *commandReader) read(line job.Line) []Event {
	text := line.Text
	if bytes.IndexByte(text, ansi.ESC) >= 0 { // as from jq -C
		text = []byte(ansi.Strip(string(text)))
	}
	text = text[bytes.LastIndex(text, []byte("\r{"))+1:] // a progress bar ends in no line break
	text = bytes.Trim(bytes.TrimSpace(text), margin)
	if len(text) == 0 {
		return plain(line.Text)
	}
	r.working()
	r.last, r.result = nil, nil
	r.block.add(text, line.Length+min(r.block.lines, 1))
	if !line.Cut() && isReport(text) {
		r.last = new(reported(text))
		if r.last.Kind != Crash {
			r.settle(*r.last)
		}
	}
	return plain(line.Text)
}

func (*commandReader) poll() {}

// closingBlock returns the verdict of output that ends in something other than a sound report on one line.
func (r *commandReader) closingBlock() (v verdict, found bool) {
	text := string(r.block.text)
	if r.block.size <= maxReport {
		v, found = closingReport(text, true)
		if found {
			return v, true
		}
		if r.block.lines != 1 || !isReport([]byte(firstObject(text))) {
			return verdict{}, false
		}
		return unreadable("the report is followed by other text on its line", text), true
	}
	end := strings.TrimRight(job.Tail(job.Stdout(r.dir), min(r.block.size-maxReport+maxNote, maxReport)), margin)
	closes := r.block.lines == 1 || strings.HasSuffix(end, "}") && firstObject(text) == ""
	if !closes || !meantAsReport(text) && !meantAsReport(end) {
		return verdict{}, false
	}
	return unreadable(tooLarge, text+end), true
}

// firstObject returns the sound object that text starts with, or "".
func firstObject(text string) string {
	if o := objectAt(text, 0); o.broken == nil {
		return text[:o.end]
	}
	return ""
}

func (r *commandReader) finish(exit job.Exit) {
	for _, path := range []string{job.Stdout(r.dir), job.Stderr(r.dir)} {
		if end := strings.TrimSpace(job.Tail(path, maxTrail/2-10)); end != "" {
			r.step(end)
		}
	}
	if r.last == nil {
		if v, found := r.closingBlock(); found {
			r.last = &v
		}
	}
	if r.last != nil {
		r.billed = r.last.Report.CostUSD
	}
	switch {
	case exit.Ending != job.Exited:
	case !exit.OK():
		r.result = &verdict{Kind: Crash, Detail: died(exit, r.dir)}
		if r.last != nil {
			r.result.Report = r.last.Report
		}
	case r.last != nil:
		r.result = r.last
	default:
		r.result = &verdict{Kind: Done, Report: Report{Status: string(Done)}}
	}
}
