package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

const (
	// endedInPart is how many ended features a part of the list has.
	endedInPart = 30
	// keepEnded is how long an ended feature's entry is good. Only git can change it, and asking that costs.
	keepEnded = 15 * time.Second
)

// entry is one feature of the list.
type entry struct {
	view.Entry
	Name, Repo, Link, Updated string

	claim  store.Claim
	status workflows.Status
	// asked is when git was last asked about it.
	asked time.Time
}

type group struct {
	Name, Class string
	Entries     []*entry
}

type listView struct {
	Groups                []group
	Waiting, Running      int
	Spent, SpentInLastDay string
	Pager                 pager
}

// list shows the features of all repositories, those that wait for a person first.
func (s *site) list(r *http.Request) screen {
	kept := map[store.Ref]*entry{}
	return func(ctx context.Context) (drawing, error) {
		features, err := s.features.All()
		if err != nil {
			return drawing{}, err
		}
		open := slices.DeleteFunc(slices.Clone(features), func(f *client.Feature) bool { return f.Claim.Ended != "" })
		ended := slices.DeleteFunc(features, func(f *client.Feature) bool { return f.Claim.Ended == "" })
		from, to, pages := part(r, len(ended), endedInPart, "Ended features")
		features = slices.Concat(open, ended[from:to], ended[:from], ended[to:])
		shown := len(open) + to - from

		entries := make([]*entry, len(features))
		var readers errgroup.Group
		readers.SetLimit(4)
		for i, f := range features {
			readers.Go(func() error {
				entries[i] = s.entry(ctx, f, kept[f.Claim.Ref], i < shown)
				return nil
			})
		}
		_ = readers.Wait() // each entry shows its own failure
		clear(kept)
		for _, e := range entries {
			kept[e.claim.Ref] = e
		}
		v := newListView(entries, shown)
		v.Pager = pages
		title := "pawl"
		if v.Waiting > 0 {
			title = fmt.Sprintf("(%d) pawl", v.Waiting)
		}
		return draw(s, "list", title, v)
	}
}

// entry reads a feature, unless old is still good. Of one that is not shown, only the spend counts.
func (s *site) entry(ctx context.Context, f *client.Feature, old *entry, shown bool) *entry {
	claim := f.Claim
	if old != nil && claim.Ended != "" && claim.Ended == old.claim.Ended && claim.Updated.Equal(old.claim.Updated) &&
		(!shown || time.Since(old.asked) < keepEnded && !f.ChangedSince(old.asked)) {
		return old
	}
	e := &entry{Name: view.Line(claim.Name), Repo: view.Line(claim.Repo), Link: s.Path + FeaturePath(claim.Ref),
		Updated: claim.Updated.Local().Format("2 Jan 15:04"), claim: claim}
	ctx, cancel := context.WithTimeoutCause(ctx, drawLimit/4, errors.New("its workflow does not answer"))
	defer cancel()
	began := time.Now()
	status, err := f.Status(ctx)
	if err != nil {
		e.Entry = view.Entry{State: "unknown", Tone: "bad", Needs: []string{"It cannot be read: " + view.Line(err.Error())}}
		return e
	}
	if shown && claim.Ended != "" {
		status, e.asked = f.WithGit(ctx, status), began
	}
	e.Entry = view.NewEntry(status)
	status.Tasks = nil // not worth keeping
	e.status = status
	return e
}

func newListView(entries []*entry, shown int) listView {
	groups := []group{{Name: "Needs you", Class: "call"}, {Name: "Running"}, {Name: "Done, and not merged"}, {Name: "Ended"}}
	var spent, lately workflows.Spend
	for i, e := range entries {
		spent = spent.Plus(e.status.Spend)
		if e.claim.Ended == "" || time.Since(e.claim.Updated) < 24*time.Hour {
			lately = lately.Plus(e.status.Spend)
		}
		at := 3
		switch {
		case i >= shown:
			continue
		case e.Needs != nil:
			at = 0
		case !client.Ended(e.status):
			at = 1
		case e.status.State == workflows.FeatureDone && !e.status.Merged:
			at = 2
		}
		groups[at].Entries = append(groups[at].Entries, e)
	}
	v := listView{Waiting: len(groups[0].Entries), Running: len(groups[1].Entries), Spent: view.Money(spent), SpentInLastDay: view.Money(lately)}
	v.Groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.Entries) == 0 })
	return v
}
