package service

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"go.temporal.io/sdk/client"

	"github.com/pawl/pawl/activities"
	"github.com/pawl/pawl/internal/home"
	"github.com/pawl/pawl/internal/store"
)

// pagePath is where pawl's own page is, beside the Temporal Web UI.
const pagePath = "/pawl"

// Views are the parts of the service that show features. They are built on it, so its caller brings them.
type Views struct {
	Describe activities.Describe
	// Page returns the handler of pawl's page. It sees only requests that are logged in, with Inside.Path taken off.
	Page func(Inside) http.Handler
}

// Inside is what the page has of the service that it runs in.
type Inside struct {
	Home     home.Home
	Info     Info
	Temporal client.Client
	// Path is where a browser that has logged in finds the page.
	Path string
	// History returns the address of a workflow in the Temporal Web UI, or "" if that is not known.
	History func(workflowID string) string
	// EnvOf returns the environment for a feature's agents and checks, or nil if there is none to give it.
	EnvOf func(store.Claim) []string
}

// Shell is where `pawl web` ran. Its environment serves the ended features whose own is gone: those of the repository
// with this key, or with no key those of any. The service keeps it in memory only.
type Shell struct {
	Key string   `json:"key"`
	Env []string `json:"env"`
}

// shells holds the latest Shell of each key.
type shells struct {
	mu  sync.Mutex
	env map[string][]string
}

func (s *shells) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var shell Shell
	if err := json.NewDecoder(r.Body).Decode(&shell); err != nil {
		http.Error(w, "cannot read the shell's environment: "+err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.env == nil {
		s.env = map[string][]string{}
	}
	s.env[shell.Key] = shell.Env
}

// of never gives one repository's environment to another: it may hold other keys, and another account may pay.
func (s *shells) of(key string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if env, found := s.env[key]; found {
		return env
	}
	return s.env[""]
}

// Lend hands a shell's environment to the page. It starts the service if need be.
func Lend(ctx context.Context, h home.Home, shell Shell) error {
	r, err := ensureStaying(ctx, h)
	if err != nil {
		return err
	}
	body, err := json.Marshal(shell)
	if err != nil {
		return err
	}
	return r.ask(ctx, h, "/shell", body)
}

// newPage builds the page at its first request.
func (d *daemon) newPage(r record, build func(Inside) http.Handler) http.Handler {
	page := sync.OnceValue(func() http.Handler {
		return http.StripPrefix(pagePath, build(Inside{
			Home: d.home, Info: r.Info, Temporal: d.client, Path: loginPath(d.key) + pagePath, EnvOf: d.envOf,
			History: func(id string) string {
				switch {
				case !r.External:
					return loginPath(d.key) + r.workflowPage(id)
				case r.UI != "":
					return r.UI + r.workflowPage(id)
				}
				return ""
			},
		}))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { page().ServeHTTP(w, r) })
}

func (d *daemon) envOf(claim store.Claim) []string {
	if env := d.ownEnv(store.At(d.home, claim.Ref)); env != nil || claim.Ended == "" {
		return env
	}
	return d.shells.of(claim.Key)
}
