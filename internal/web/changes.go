package web

import (
	"context"
	"net/http"
	"regexp"
	"slices"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/evidence"
	"github.com/pawl/pawl/internal/view"
)

type changesView struct {
	*feature
	Diff diffView
	// AtGate says that the diff is the one that the open gate asks about, and Partial that earlier gates passed the rest.
	AtGate, Partial bool
}

// changes shows what waits at the open gate, or else all of the feature's changes.
func changes(r *http.Request) featureScreen {
	diffs := newDiffReader(r)
	var gathered *evidence.Evidence
	var of client.Comparison
	var records int
	return func(ctx context.Context, f *feature) (drawing, error) {
		v := changesView{feature: f, AtGate: f.Status.Gate != nil && !r.URL.Query().Has("all")}
		branch, err := f.client.CompareBranch(ctx)
		c := branch
		if gate := f.Status.Gate; v.AtGate {
			c = client.Comparison{From: gate.From, To: gate.Commit}
		} else if gate != nil {
			c.To = gate.Commit // which is what Approve is for
		}
		if now := len(f.snapshot.Journal.Feature().Records); err == nil && (gathered == nil || c != of || now != records) {
			gathered, err = evidence.Gather(ctx, f.client.Repo, f.client.Folder, c.From, c.To)
			of, records = c, now
		}
		if err != nil {
			v.Diff.Empty = view.Clean(err.Error())
			return draw(f.site, "changes", f.title("Changes"), v)
		}
		f.Evidence, v.Partial = gathered, gathered.From != branch.From
		v.Diff = diffs.read(ctx, f.client, client.Comparison{From: gathered.From, To: gathered.Commit}, flagsAt(gathered))
		return draw(f.site, "changes", f.title("Changes"), v)
	}
}

var lineNumber = regexp.MustCompile(`:(\d+)\b`)

// flagsAt returns the tasks' flags. A line's number is dropped from one whose file a later task changed.
func flagsAt(e *evidence.Evidence) (flags []string) {
	later := map[string]bool{}
	for _, t := range slices.Backward(e.Tasks) {
		moved := slices.ContainsFunc(t.Files, func(file string) bool { return later[file] })
		for _, flag := range t.Flags {
			if moved {
				flag = lineNumber.ReplaceAllString(flag, " (line $1 in its commit)")
			}
			flags = append(flags, t.ID+": "+flag)
		}
		for _, file := range t.Files {
			later[file] = true
		}
	}
	return flags
}
