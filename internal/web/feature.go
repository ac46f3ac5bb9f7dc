package web

import (
	"bytes"
	"context"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/view"
	"github.com/pawl/pawl/workflows"
)

const (
	// tasksInPart, runsDrawn and eventsShown bound a feature's view.
	tasksInPart, runsDrawn, eventsShown = 1000, 300, 8
)

// feature is what every view of a feature has.
type feature struct {
	*view.Page
	Status workflows.Status
	// Root is the address of the list, and Home that of the feature's overview.
	Root, Home string
	// Tab is the last part of the view's path.
	Tab           string
	Repo, History string
	Pager         pager
	// NoBranch says why git cannot show the work of a feature that has come to rest. Only the overview asks.
	NoBranch string

	site     *site
	client   *client.Feature
	snapshot client.Snapshot
}

// featureScreen is a screen for a feature that has been read.
type featureScreen func(context.Context, *feature) (drawing, error)

func (s *site) find(r *http.Request) (*client.Feature, error) {
	return s.features.Find(r.PathValue("key"), r.PathValue("name"))
}

// read returns a feature as it is now, building on the view's last snapshot or on another view's.
func (s *site) read(ctx context.Context, f *client.Feature, last client.Snapshot) (client.Snapshot, error) {
	if last.Folder.Ref != f.Claim.Ref {
		last = client.Snapshot{}
		if latest := s.latest.Load(); latest != nil && latest.Folder.Ref == f.Claim.Ref {
			last = *latest
		}
	}
	now, err := f.SnapshotWithGit(ctx, last)
	if err == nil {
		s.latest.Store(&now)
	}
	return now, err
}

func (s *site) showFeature(open func(*http.Request) featureScreen) http.Handler {
	return s.show(func(r *http.Request) screen {
		var last client.Snapshot
		next := open(r)
		return func(ctx context.Context) (drawing, error) {
			found, err := s.find(r)
			if err == nil {
				last, err = s.read(ctx, found, last)
			}
			if err != nil {
				return drawing{}, err
			}
			return next(ctx, s.newFeature(r, found, last))
		}
	})
}

func (s *site) newFeature(r *http.Request, found *client.Feature, snapshot client.Snapshot) *feature {
	_, tab, _ := strings.Cut(r.Pattern, "{name}/")
	f := &feature{Status: snapshot.Status, Root: s.Path + "/", Home: s.Path + FeaturePath(found.Claim.Ref), Tab: tab,
		Repo: view.Line(found.Claim.Repo), History: s.History(found.Claim.WorkflowID), site: s, client: found, snapshot: snapshot}
	f.Page = view.NewPage(view.Snapshot(snapshot), func(task string) string { return f.TaskLink("task", task) })
	f.From, f.To, f.Pager = part(r, len(f.Status.Tasks), tasksInPart, "Tasks")
	f.MostRuns = runsDrawn
	return f
}

// TaskLink returns the address of one of a task's views. The id is in the query, since it can be any text.
func (f *feature) TaskLink(tab, task string) string {
	return f.Home + "/" + tab + "?id=" + url.QueryEscape(task)
}

// title marks a feature that needs a person, for one who looks at the browser's tabs.
func (f *feature) title(lead string) string {
	title := strings.TrimPrefix(lead+" · "+f.Feature+" · pawl", " · ")
	if view.NewEntry(f.Status).Needs != nil {
		return "(!) " + title
	}
	return title
}

// Ended reports whether the feature's workflow has closed.
func (f *feature) Ended() bool { return client.Ended(f.Status) }

// CanPause reports whether there is anything to stop.
func (f *feature) CanPause() bool { return !f.Ended() && !f.Status.Settled }

// CanSync reports whether the base branch has moved on.
func (f *feature) CanSync() bool {
	return f.NoBranch == "" && !f.Status.Merged && f.Status.Base != nil && f.Status.Base.Moved > 0
}

// CanMerge reports whether there is work to merge, and nothing more is about to land.
func (f *feature) CanMerge() bool {
	st := f.Status
	return f.NoBranch == "" && !st.Merged && st.Base != nil && !st.Base.Deleted && st.Gate == nil && (st.Settled || f.Ended()) && f.Unfinished() < len(st.Tasks)
}

// Unfinished counts the tasks that a merge would lack.
func (f *feature) Unfinished() int { return client.Unfinished(f.Status) }

// plainly is a view that needs nothing but the feature.
func plainly(name string) func(*http.Request) featureScreen {
	return func(*http.Request) featureScreen {
		return func(_ context.Context, f *feature) (drawing, error) { return draw(f.site, name, f.title(""), f) }
	}
}

type overviewView struct {
	*feature
	// Events are the latest, newest first.
	Events []view.EventRow
}

func overview(*http.Request) featureScreen {
	var feed *client.Feed
	var latest []store.Event
	return func(ctx context.Context, f *feature) (drawing, error) {
		if f.Status.Settled && !f.Status.Merged && f.Status.Commit != "" {
			if _, err := f.client.CompareBranch(ctx); err != nil {
				f.NoBranch = view.Clean(err.Error())
			}
		}
		if feed == nil {
			feed = f.client.AllEvents()
		}
		err := feed.Read(func(e store.Event) { latest = append(latest[max(0, len(latest)-eventsShown+1):], e) })
		if err != nil {
			return drawing{}, err
		}
		v := overviewView{feature: f}
		for _, e := range slices.Backward(latest) {
			v.Events = append(v.Events, view.NewEventRow(e))
		}
		return draw(f.site, "overview", f.title(""), v)
	}
}

// report serves what `pawl report` writes, as a file to keep.
func (s *site) report(w http.ResponseWriter, r *http.Request) {
	var page bytes.Buffer
	var snapshot client.Snapshot
	found, err := s.find(r)
	if err == nil {
		snapshot, err = s.read(r.Context(), found, snapshot)
	}
	if err == nil {
		err = view.Report(r.Context(), &page, view.Snapshot(snapshot), found.Repo)
	}
	if err != nil {
		http.Error(w, "cannot write the report: "+view.Clean(err.Error()), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": found.Claim.Name + ".html"}))
	_, _ = page.WriteTo(w) // it fails only if the browser has gone
}
