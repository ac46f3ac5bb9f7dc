// Package web is pawl's live page. It shows what the client returns, in the templates of the report, and passes a
// person's decisions back to it.
package web

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/service"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

//go:embed assets
var assets embed.FS

func asset(name string) string {
	text, _ := assets.ReadFile("assets/" + name) // it is compiled in
	return string(text)
}

// site is the page of one service.
type site struct {
	service.Inside
	features  *client.Resident
	templates *template.Template
	style     template.CSS
	script    template.JS
	policy    string
	// latest is the feature that was last drawn. A new view of it need not read its journal again.
	latest atomic.Pointer[client.Snapshot]
}

// New returns the page's handler.
func New(inside service.Inside) http.Handler {
	s := newSite(inside)
	routes := http.NewServeMux()
	const feature = "/{key}/{name}"
	routes.Handle("GET /{$}", s.show(s.list))
	routes.Handle("GET "+feature, s.showFeature(overview))
	routes.Handle("GET "+feature+"/graph", s.showFeature(plainly("graph view")))
	routes.Handle("GET "+feature+"/cost", s.showFeature(plainly("cost view")))
	routes.Handle("GET "+feature+"/changes", s.showFeature(changes))
	routes.Handle("GET "+feature+"/task", s.showFeature(taskChanges))
	routes.Handle("GET "+feature+"/steps", s.showFeature(taskSteps))
	routes.Handle("GET "+feature+"/prompt", s.showFeature(taskPrompt))
	routes.HandleFunc("GET "+feature+"/report", s.report)
	routes.HandleFunc("POST "+feature, s.decide)
	routes.Handle("GET /", s.show(func(*http.Request) screen {
		return func(context.Context) (drawing, error) { return drawing{}, missing("The page has no such view.") }
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", s.policy)
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

func newSite(inside service.Inside) *site {
	style, script := view.Style+asset("web.css"), asset("idiomorph.min.js")+"\n"+asset("drafts.js")+asset("comments.js")+asset("web.js")
	return &site{Inside: inside, features: client.Inside(inside), style: template.CSS(style), script: template.JS(script),
		templates: template.Must(view.Parts().Funcs(template.FuncMap{"id": elementID}).ParseFS(assets, "assets/*.html")),
		// By hash and not by origin: a program that takes the port while the service is away has the origin too.
		policy: "default-src 'none'; style-src " + view.Source(style) + "; script-src " + view.Source(script) +
			"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}
}

// FeaturePath is the path of a feature's view within the page.
func FeaturePath(ref store.Ref) string {
	return "/" + url.PathEscape(ref.Key) + "/" + url.PathEscape(ref.Name)
}

// elementID makes an id that stays the same through updates, whatever text it is made from.
func elementID(parts ...string) string { return "id-" + textutil.Digest(parts...) }

// number reads a place in a long list from the address. Anything else is the start.
func number(r *http.Request, name string) int {
	n, _ := strconv.ParseInt(r.URL.Query().Get(name), 10, 32)
	return int(max(n, 0))
}

// pager leads to the parts before and after the one that is shown.
type pager struct{ Label, Before, After string }

// with returns a link to the same view, with one value of its query changed.
func with(r *http.Request, name string, value int) string {
	query := r.URL.Query()
	query.Del(seenKey)
	query.Set(name, strconv.Itoa(value))
	return "?" + query.Encode()
}

// part picks the part of a list that the address asks for, or the last if it asks for too much.
func part(r *http.Request, total, size int, what string) (from, to int, p pager) {
	index := min(number(r, "part"), max(total-1, 0)/size)
	from, to = index*size, min((index+1)*size, total)
	if total > size {
		p.Label = fmt.Sprintf("%s %d to %d of %d", what, from+1, to, total)
	}
	if from > 0 {
		p.Before = with(r, "part", index-1)
	}
	if to < total {
		p.After = with(r, "part", index+1)
	}
	return from, to, p
}
