package view

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strconv"
	"sync"

	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/git"
)

//go:embed html/*.html
var templates embed.FS

// Style is the style sheet of the Parts.
//
//go:embed html/page.css
var Style string

// Parts returns the templates that show a Page. The report and the live page are both made of them.
func Parts() *template.Template {
	return template.Must(template.New("parts").Funcs(template.FuncMap{
		"short": evidence.Short, "money": Money, "count": evidence.Count, "duration": preciseDuration, "amount": amount,
		"share": func(part, whole float64) float64 { return percent(part / max(whole, 1e-9)) },
		"tone":  Tone, "resultTone": func(r evidence.Result) string { return Tone(string(r)) },
	}).ParseFS(templates, "html/parts.html"))
}

// reportTemplate is parsed on first use, since every command pays for what a package does at start.
var reportTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(Parts().ParseFS(templates, "html/report.html"))
})

// Source names an inline style sheet or script for a content security policy.
func Source(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type report struct {
	*Page
	Style           template.CSS
	Policy, Written string
	// Missing says why there is no Evidence.
	Missing string
}

// Report writes one HTML page on the feature. It needs no script and loads nothing.
func Report(ctx context.Context, w io.Writer, s Snapshot, repo git.Repo) error {
	// A task's place in the page is a number, since an id can be any text.
	places := map[string]string{}
	for i, t := range s.Status.Tasks {
		places[t.ID] = "#task-" + strconv.Itoa(i+1)
	}
	r := report{Page: NewPage(s, func(task string) string { return places[task] }), Style: template.CSS(Style),
		Policy: "default-src 'none'; style-src " + Source(Style), Written: s.Now.Local().Format("2 Jan 2006, 15:04 MST")}
	if s.Spec != nil && s.Spec.Plan != nil {
		var err error
		r.Evidence, err = evidence.Gather(ctx, repo, s.Folder, s.Spec.Base, cmp.Or(s.Status.Commit, s.Folder.BranchRef()))
		if err != nil {
			r.Missing = Line(err.Error())
		}
	}
	buffered := bufio.NewWriter(w)
	err := reportTemplate().ExecuteTemplate(buffered, "report.html", r)
	if err != nil {
		return err
	}
	return buffered.Flush()
}
