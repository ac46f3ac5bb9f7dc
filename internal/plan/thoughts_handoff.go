package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	ticketInName  = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\d[-_]|\d{6,8}[-_])?([A-Za-z][A-Za-z0-9]{0,9}-\d+)(?:[-_ ]|$)`)
	ticketInFront = regexp.MustCompile(`(?m)^(?:source_|linear_)?ticket(?:_id)?: *["']?([A-Za-z][A-Za-z0-9]*-\d+)\b`)
	notATicket    = regexp.MustCompile(`(?i)^(phase|step|part|plan|sprint|week|day|stage|round|milestone|version|v)-`)
)

// ticketOf finds the ticket that a plan is for, in its front matter or its file name.
func ticketOf(path, front string) string {
	m := ticketInFront.FindStringSubmatch(front)
	if m == nil {
		m = ticketInName.FindStringSubmatch(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	}
	if m == nil || notATicket.MatchString(m[1]) {
		return ""
	}
	return strings.ToUpper(m[1])
}

// handoffFolder is in the thoughts folder that holds the plan, else in the repository's.
func handoffFolder(p *Plan) string {
	shared := filepath.Join(cmp.Or(p.Root, filepath.Dir(p.Sources[0].Path)), "thoughts", "shared")
	for dir := filepath.Dir(p.Sources[0].Path); dir != p.Root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "plans" && filepath.Base(filepath.Dir(dir)) == "shared" {
			shared = filepath.Dir(dir)
			break
		}
		if filepath.Base(dir) == "thoughts" {
			shared = filepath.Join(dir, "shared")
			break
		}
	}
	return filepath.Join(shared, "handoffs", cmp.Or(p.Ticket, "general"))
}

// handoffDocuments has a document for each handoff. One that is on disk stays as it is.
func handoffDocuments(p *Plan, progress Progress) ([]File, error) {
	var files []File
	for t, m := range markedTasks(p, progress) {
		for _, it := range m.Iterations {
			if it.Handoff == nil {
				continue
			}
			at := cmp.Or(it.Ended, it.Started)
			name := fmt.Sprintf("%s_%s_%s-%d.md", at.Format("2006-01-02_15-04-05"), cmp.Or(p.Ticket, p.Name), t.ID,
				it.Number)
			path := filepath.Join(handoffFolder(p), name)
			data, err := p.sideFile(path)
			if err != nil {
				return nil, err
			}
			if data == nil {
				data = []byte(handoffText(p, t, it, at, progress.Feature))
			}
			files = append(files, File{Path: path, Data: data})
		}
	}
	return files, nil
}

func handoffText(p *Plan, t *Task, it Iteration, at time.Time, feature string) string {
	h := it.Handoff
	var b strings.Builder
	fmt.Fprintf(&b, "---\ndate: %s\ntype: handoff\nticket: %q\nbranch: %q\ngit_commit: %q\nplan: %q\n---\n\n",
		at.Format(time.RFC3339), p.Ticket, "pawl/"+feature, h.LastCommit, filepath.Base(p.Sources[0].Path))
	fmt.Fprintf(&b, "# Handoff: %s %s\n", t.ID, t.Title)
	for _, section := range [][2]string{
		{"Done", cmp.Or(h.Done, it.Note)},
		{"Remaining", h.Remaining},
		{"Files", bulleted(h.Files)},
		{"Decisions", bulleted(h.Decisions)},
		{"Dead ends", bulleted(h.DeadEnds)},
		{"Learnings", bulleted(it.Learnings)},
		{"Changes so far", strings.ReplaceAll("\n"+strings.TrimRight(h.DiffStat, "\n"), "\n", "\n    ")},
	} {
		if strings.TrimSpace(section[1]) != "" {
			fmt.Fprintf(&b, "\n## %s\n\n%s\n", section[0], strings.Trim(section[1], "\n"))
		}
	}
	return b.String()
}

func bulleted(items []string) string {
	var b strings.Builder
	for _, item := range items {
		b.WriteString("- " + inlineText(item) + "\n")
	}
	return b.String()
}
