package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/store"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

const (
	// An open page is drawn again after a pause of restFactor times the last drawing's cost, within these bounds.
	restFactor                = 8
	shortestRest, longestRest = 700 * time.Millisecond, 1400 * time.Millisecond
	// drawLimit bounds the wait for a workflow or a git that does not answer.
	drawLimit = 20 * time.Second
	// seenKey, in a stream's address, holds the digest of what the page has already.
	seenKey = "seen"
)

// missing says what an address names that does not exist.
type missing string

func (m missing) Error() string { return string(m) }

// screen draws what one address shows. It is called again for as long as the page is open, and so may keep what it has read.
type screen func(context.Context) (drawing, error)

// drawing is the part of the page that changes.
type drawing struct {
	Title string        `json:"title"`
	HTML  template.HTML `json:"html"`
	// Digest is of both.
	Digest string `json:"digest"`
}

func draw[T any](s *site, name, title string, data T) (drawing, error) {
	var text strings.Builder
	err := s.templates.ExecuteTemplate(&text, name, data)
	return drawing{title, template.HTML(text.String()), textutil.Digest(title, text.String())}, err
}

// failure is shown in place of a view.
type failure struct {
	Root, Text string
	Missing    bool
}

// current draws a screen, or else why it cannot be drawn.
func (s *site) current(ctx context.Context, next screen) (drawing, int) {
	ctx, cancel := context.WithTimeoutCause(ctx, drawLimit, fmt.Errorf("no answer came within %s", drawLimit))
	defer cancel()
	d, err := next(ctx)
	if err == nil {
		return d, http.StatusOK
	}
	f, status := failure{Root: s.Path + "/", Text: view.Clean(err.Error())}, http.StatusInternalServerError
	if _, absent := errors.AsType[missing](err); absent || errors.Is(err, client.ErrNoFeature) {
		f.Missing, status = true, http.StatusNotFound
	}
	d, _ = draw(s, "failure", "Not shown", f) // it has only text
	return d, status
}

// layout is the page around a drawing.
type layout struct {
	drawing
	Root string
	// Feature is the path of the feature that is shown, if one is.
	Feature string
	Style   template.CSS
	Script  template.JS
}

// streams reports whether a request is that of a page which is open already, and asks for its updates.
func streams(r *http.Request) bool { return r.Header.Get("Accept") == "text/event-stream" }

// show serves a screen as a page, and at the same address as a stream of updates.
func (s *site) show(open func(*http.Request) screen) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if streams(r) {
			s.stream(w, r, open(r))
			return
		}
		d, status := s.current(r.Context(), open(r))
		page := layout{drawing: d, Root: s.Path, Style: s.style, Script: s.script}
		if key := r.PathValue("key"); key != "" {
			page.Feature = FeaturePath(store.Ref{Key: key, Name: r.PathValue("name")})
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = s.templates.ExecuteTemplate(w, "layout", page) // it fails only if the browser has gone
	})
}

// stream sends each drawing that differs from the last. Between them it says that the service is still there.
func (s *site) stream(w http.ResponseWriter, r *http.Request, next screen) {
	w.Header().Set("Content-Type", "text/event-stream")
	ctx, seen, encoder := r.Context(), r.URL.Query().Get(seenKey), json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for http.NewResponseController(w).Flush() == nil {
		began := time.Now()
		d, _ := s.current(ctx, next)
		if d.Digest == seen {
			fmt.Fprint(w, "event: same\ndata:\n")
		} else {
			fmt.Fprint(w, "data: ")
			_ = encoder.Encode(d) // the next flush notices a browser that has gone
		}
		fmt.Fprint(w, "\n")
		seen = d.Digest
		_ = http.NewResponseController(w).Flush()
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest(time.Since(began))):
		}
	}
}

// rest keeps a page within 2 s of the truth, unless that would take more than half of a core from the run.
func rest(cost time.Duration) time.Duration {
	return max(cost, min(max(restFactor*cost, shortestRest), longestRest))
}
