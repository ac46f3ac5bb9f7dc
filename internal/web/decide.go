package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/textutil"
	"github.com/pawl/pawl/internal/view"
)

// decide passes a decision on, and answers in plain text with the feature's reply or its refusal.
func (s *site) decide(w http.ResponseWriter, r *http.Request) {
	// Unlike a form's types, this one makes a browser ask before it lets another page send it.
	if r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "a decision is sent as application/json", http.StatusUnsupportedMediaType)
		return
	}
	var decision client.Decision
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&decision); err != nil {
		http.Error(w, "cannot read the decision: "+textutil.Line(err.Error(), 200), http.StatusBadRequest)
		return
	}
	found, err := s.find(r)
	if err != nil {
		http.Error(w, view.Clean(err.Error()), http.StatusNotFound)
		return
	}
	// A decision that was sent is seen through, even if its tab is closed.
	reply, err := found.Decide(context.WithoutCancel(r.Context()), decision)
	switch {
	case client.IsInvalid(err):
		http.Error(w, view.Clean(err.Error()), http.StatusBadRequest)
	case err != nil:
		http.Error(w, view.Clean(err.Error()), http.StatusConflict)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, view.Clean(reply.Text))
	}
}
